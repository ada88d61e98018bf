//! Calls: of functions with a body, of intrinsics that touch memory, and of unknown code.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::instructions::lane;
use super::intrinsics::{self, Argument};
use super::memory::Storage;
use super::value::{Data, Lane, Shape, truncate};
use super::{Exit, Frame, Machine, Origin, Stage, Stop};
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
        let is_hint = intrinsic.is_some_and(|name| HINTS.iter().any(|hint| name.starts_with(hint)));
        if is_hint || attributes.contains(Attributes::COMMENT) {
            return Ok(shape.filled(Lane::new(0)));
        }
        if attributes.contains(Attributes::NORETURN) {
            return Err(Stop::Failed);
        }
        let mut arguments = SmallVec::<[Argument; 4]>::new();
        for &operand in function.arguments(id) {
            if function[operand].op != Op::OpaqueConstant {
                arguments
                    .push(Argument { shape: Shape::of(function[operand].ty)?, data: self.operand(frame, operand)? });
            }
        }
        let always_returns = intrinsic.is_some() || attributes.contains(Attributes::WILLRETURN | Attributes::NOUNWIND);
        let is_solitary = !attributes.intersects(Attributes::CONVERGENT | Attributes::BUNDLES);
        let is_pure = attributes.contains(Attributes::READNONE) && always_returns && is_solitary;
        if let Some((callee, body)) = callee.and_then(|callee| Some((callee, module.body(callee)?))) {
            if self.stage == Stage::InScop && module.global(callee).interposable && !is_pure {
                return Err(Stop::Opaque);
            }
            return self.run_callee(body, &arguments, shape);
        }
        let stem = intrinsic.unwrap_or(&name);
        if let Some(result) = self.memory_intrinsic(stem, &arguments, shape)? {
            return Ok(result);
        }
        if let Some(result) = self.openmp_call(&name, function, id, &arguments, shape)? {
            return Ok(result);
        }
        let is_builtin = intrinsic.is_some() || !attributes.contains(Attributes::NOBUILTIN);
        if is_builtin && let Some(result) = intrinsics::evaluate(stem, &arguments, shape, module.big_endian)? {
            return Ok(result);
        }
        let is_pointer = |shape: Shape| matches!(shape.element, Scalar::Pointer { .. });
        let takes_pointer = arguments.iter().any(|argument| is_pointer(argument.shape));
        let takes_float = arguments.iter().any(|argument| matches!(argument.shape.element, Scalar::Float(_)));
        let may_be_mathematics =
            is_builtin && is_solitary && !takes_pointer && shape.lanes > 0 && (takes_float || intrinsic.is_some());
        let is_in_scop = self.stage == Stage::InScop;
        if is_pure && is_pointer(shape) && intrinsic.is_none() {
            let origin = Origin::Result(FxBuildHasher.hash_one(&name), 0);
            return Ok(shape.filled(self.memory.make_up(origin, shape.element, None, Storage::Private)?));
        }
        if is_pure || may_be_mathematics {
            return Ok(self.pure_function(&name, &arguments, shape, frame.declared_range(id)));
        }
        match intrinsic {
            None if is_in_scop => Err(Stop::Opaque),
            Some(_) if is_in_scop && takes_pointer => Err(Stop::Unsupported("hands a pointer to an unknown intrinsic")),
            _ => self.unknown_call(frame, id, &name, &arguments, attributes),
        }
    }

    /// A call outside the SCoP, whose result is an input of the run.
    fn unknown_call(
        &mut self,
        frame: &mut Frame<'a>,
        id: ValueId,
        name: &str,
        arguments: &[Argument],
        attributes: Attributes,
    ) -> Result<Data, Stop> {
        match (self.stage, name, arguments) {
            (Stage::Whole, "malloc", [size]) => {
                let (origin, bytes) = (self.next_origin(frame.function, id), lane(&size.data, 0).defined()? as u64);
                let address = self.memory.object(origin, Storage::Private, Some(bytes))?;
                return Ok(Data::from_buf([Lane::new(address.into())]));
            }
            (Stage::Whole, "free", [pointer]) => {
                self.memory.free(lane(&pointer.data, 0).defined()? as u64)?;
                return Ok(Data::new());
            }
            _ => {}
        }
        let Op::Call(site) = &frame.function[id].op else { unreachable!("only calls come here") };
        // The operands of bundles follow the arguments, and escape as they do.
        let function = frame.function;
        for (at, &operand) in function[id].operands.iter().enumerate().rev().skip(1).rev() {
            let (Ok(shape), Ok(data)) = (Shape::of(function[operand].ty), self.operand(frame, operand)) else {
                continue;
            };
            self.put_out(shape.element, &data);
            self.observed.extend(data.iter().filter(|lane| lane.taint != 0));
            if let Scalar::Pointer { .. } = shape.element {
                let promises = attributes | site.arguments.get(at).copied().unwrap_or_default();
                let may_write = !promises.intersects(Attributes::READONLY | Attributes::READNONE | Attributes::BYVAL);
                self.memory.expose(lane(&data, 0).bits as u64, may_write);
            }
        }
        self.make_up(frame, id);
        Ok(Data::from_slice(frame.get(id)))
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

    pub(super) fn run_callee(
        &mut self,
        function: &'a Function,
        arguments: &[Argument],
        shape: Shape,
    ) -> Result<Data, Stop> {
        if self.calls.len() == MAX_CALL_DEPTH {
            return Err(Stop::Unsupported("nests calls too deeply"));
        }
        let mut frame = Frame::new(function);
        self.steps += function.values.len() as u64 / 16;
        for (parameter, argument) in (0..function.argument_count).map(ValueId).zip(arguments) {
            frame.define(parameter, fit(&argument.data, Shape::of(function[parameter].ty)?));
        }
        self.calls.push(self.line);
        let exit = self.run(&mut frame, BlockId::ENTRY, &function[BlockId::ENTRY].instructions, &mut |_| false);
        self.calls.pop();
        frame.stack_objects.into_iter().for_each(|object| self.memory.release(object));
        let Exit::Return(result) = exit? else { unreachable!("no edge ends the run of a callee") };
        Ok(fit(&result, shape))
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
