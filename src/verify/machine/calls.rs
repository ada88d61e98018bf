//! Calls: of functions with a body, of intrinsics that touch memory, and of unknown code.

use smallvec::SmallVec;

use super::instructions::lane;
use super::intrinsics::{self, Argument};
use super::value::{Data, Lane, Shape, truncate};
use super::{Flow, Frame, Machine, Stop};
use crate::ir::{Attributes, BlockId, Function, Op, Scalar, ValueId};

const MAX_CALL_DEPTH: usize = 24;

/// Intrinsics that only inform the optimiser or the debugger.
const HINTS: [&str; 9] = [
    "lifetime.",
    "dbg.",
    "experimental.noalias.",
    "invariant.",
    "prefetch",
    "donothing",
    "sideeffect",
    "var.annotation",
    "stack",
];

impl<'a> Machine<'a> {
    pub(super) fn call(&mut self, frame: &mut Frame<'a>, id: ValueId) -> Result<Data, Stop> {
        let (module, function) = (self.module, frame.function);
        let callee = function.callee(id);
        let name = callee.map(|callee| module.spelling(module.global(callee).name)).unwrap_or_default();
        let (shape, attributes) = (Shape::of(function[id].ty)?, module.call_attributes(function, id));
        let intrinsic = name.strip_prefix("llvm.");
        if intrinsic.is_some_and(|name| HINTS.iter().any(|hint| name.starts_with(hint))) {
            return Ok(shape.filled(Lane::new(0)));
        }
        if attributes.contains(Attributes::NORETURN) {
            return Err(Stop::Failed);
        }
        let mut arguments = SmallVec::<[Argument; 4]>::new();
        for &operand in function[id].operands.split_last().map_or(&[][..], |(_, arguments)| arguments) {
            if function[operand].op != Op::OpaqueConstant {
                arguments
                    .push(Argument { shape: Shape::of(function[operand].ty)?, data: self.operand(frame, operand)? });
            }
        }
        if let Some(body) = callee.and_then(|callee| module.body(callee)) {
            return self.run_callee(body, &arguments, shape);
        }
        let stem = intrinsic.unwrap_or(&name);
        if let Some(result) = self.memory_intrinsic(stem, &arguments, shape)? {
            return Ok(result);
        }
        if let Some(result) = intrinsics::evaluate(stem, &arguments, shape, module.big_endian)? {
            return Ok(result);
        }
        let pointers = arguments.iter().filter(|argument| matches!(argument.shape.element, Scalar::Pointer { .. }));
        let pointers: SmallVec<[u64; 4]> = pointers.map(|pointer| lane(&pointer.data, 0).bits as u64).collect();
        if self.trace.is_some() || attributes.contains(Attributes::READNONE) && intrinsic.is_some() {
            if !attributes.contains(Attributes::READNONE) && !pointers.is_empty() {
                return Err(Stop::Unsupported("hands a pointer to a function with no body"));
            }
            return Ok(self.pure_function(&name, &arguments, shape, frame.declared_range(id)));
        }
        pointers.into_iter().for_each(|pointer| self.memory.expose(pointer));
        self.make_up(frame, id);
        Ok(frame.values[id.index()].clone())
    }

    /// A made-up result that depends on the arguments alone.
    fn pure_function(&self, name: &str, arguments: &[Argument], shape: Shape, range: Option<(i128, i128)>) -> Data {
        let result = |at| {
            let lanes = || arguments.iter().map(|argument| lane(&argument.data, at));
            let key: SmallVec<[u128; 4]> = lanes().map(|lane| lane.bits).collect();
            let bits = self.memory.inputs.number((name, key), shape.element, range);
            lanes().fold(Lane::new(truncate(bits, shape.width())), Lane::and)
        };
        (0..shape.lanes).map(result).collect()
    }

    fn run_callee(&mut self, function: &'a Function, arguments: &[Argument], shape: Shape) -> Result<Data, Stop> {
        if self.calls.len() == MAX_CALL_DEPTH {
            return Err(Stop::Unsupported("nests calls too deeply"));
        }
        let mut frame = Frame::new(function);
        self.steps += function.values.len() as u64 / 16;
        for (parameter, argument) in (0..function.argument_count).map(ValueId).zip(arguments) {
            frame.define(parameter, fit(&argument.data, Shape::of(function[parameter].ty)?));
        }
        self.calls.push(self.line);
        let result = self.run_to_return(&mut frame);
        self.calls.pop();
        frame.stack_objects.into_iter().for_each(|object| self.memory.release(object));
        Ok(fit(&result?, shape))
    }

    fn run_to_return(&mut self, frame: &mut Frame<'a>) -> Result<Data, Stop> {
        let (function, mut block) = (frame.function, BlockId::ENTRY);
        loop {
            for &instruction in &function[block].instructions {
                match self.step(frame, instruction)? {
                    Some(Flow::Return(result)) => return Ok(result),
                    Some(Flow::Goto(next, _)) => self.take_edge(frame, std::mem::replace(&mut block, next), next),
                    None => {}
                }
            }
        }
    }

    /// `None` if `name` is no such intrinsic. The C library's `memset`, `memcpy` and `memmove` count too.
    fn memory_intrinsic(&mut self, name: &str, arguments: &[Argument], shape: Shape) -> Result<Option<Data>, Stop> {
        let first = |argument: &Argument| lane(&argument.data, 0);
        let mut words = name.split('.');
        match (words.next().unwrap_or_default(), words.next().unwrap_or_default(), arguments) {
            ("memset", _, [to, byte, length, ..]) => self.fill(first(to), first(byte), first(length))?,
            (kind @ ("memcpy" | "memmove"), _, [to, from, length, ..]) => {
                self.copy(first(to), first(from), first(length), kind == "memmove")?;
            }
            // Before LLVM 22, an alignment precedes the mask.
            ("masked", "load" | "gather", [from, .., mask, fallback]) => {
                let mut result = fit(&fallback.data, shape);
                for (pointer, lanes) in enabled_runs(from, mask, shape)? {
                    let run = self.load(pointer, Shape { lanes: lanes.len(), ..shape }, None)?;
                    result[lanes].copy_from_slice(&run);
                }
                return Ok(Some(result));
            }
            ("masked", "store" | "scatter", [value, to, .., mask]) => {
                for (pointer, lanes) in enabled_runs(to, mask, value.shape)? {
                    let run = lanes.clone().map(|at| lane(&value.data, at)).collect();
                    self.store(pointer, Shape { lanes: lanes.len(), ..value.shape }, run)?;
                }
            }
            _ => return Ok(None),
        }
        Ok(Some(fit(&arguments[0].data, shape)))
    }
}

/// Data in a given shape, since a call need not agree with its callee's type.
fn fit(data: &[Lane], shape: Shape) -> Data {
    (0..shape.lanes).map(|at| lane(data, at)).map(|lane| lane.with(truncate(lane.bits, shape.width()))).collect()
}

/// The runs of enabled lanes that are adjacent in memory, each with its address.
fn enabled_runs(
    pointers: &Argument,
    mask: &Argument,
    shape: Shape,
) -> Result<Vec<(Lane, std::ops::Range<usize>)>, Stop> {
    let contiguous = pointers.data.len() == 1;
    let mut runs: Vec<(Lane, std::ops::Range<usize>)> = Vec::new();
    for at in 0..shape.lanes {
        let (enabled, pointer) = (lane(&mask.data, at), lane(&pointers.data, at));
        match runs.last_mut() {
            _ if enabled.defined()? == 0 => {}
            Some((_, run)) if contiguous && run.end == at => run.end += 1,
            _ => {
                let offset = if contiguous { Shape { lanes: at, ..shape }.bytes() } else { 0 };
                runs.push((pointer.with(pointer.bits + offset as u128).and(enabled), at..at + 1));
            }
        }
    }
    Ok(runs)
}
