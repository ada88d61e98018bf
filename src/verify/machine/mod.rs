//! An interpreter for the input's own instructions. It tracks poison, stops at undefined behaviour, and follows which
//! values are computed from which. Its caller decides where control goes in the outermost function.

mod access;
pub(super) mod arithmetic;
mod calls;
mod inputs;
mod instructions;
mod intrinsics;
mod memory;
#[cfg(test)]
mod tests;
mod trace;
mod value;

pub(super) use inputs::{Input, Inputs, Origin};
pub(super) use trace::{Event, Touch, Trace};
pub(super) use value::{Lane, Taint, signed, truncate};

use memory::{Memory, Storage};
use smallvec::SmallVec;
use value::{Data, Shape};

use crate::ir::{Attributes, BlockId, Function, GlobalId, GlobalKind, Module, Op, Type, ValueId};

/// Why a run cannot go on. The words complete "line N ...".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Undefined(&'static str),
    Unsupported(&'static str),
    /// It aborts, panics or throws.
    Failed,
    OutOfSteps,
}

/// Where a terminator sends control.
pub(super) enum Flow {
    /// The taint is that of the condition.
    Goto(BlockId, Taint),
    Return(Data),
}

/// Changes what one load of the SCoP reads, to see what depends on it.
#[derive(Clone, Copy)]
pub(super) struct Tampering {
    pub mark: Taint,
    /// The bits to invert, from the most significant down.
    pub flip: u128,
}

/// One call in progress.
pub(super) struct Frame<'a> {
    function: &'a Function,
    /// Empty until computed.
    values: Vec<Data>,
    stack_objects: Vec<u64>,
}

impl<'a> Frame<'a> {
    fn new(function: &'a Function) -> Self {
        Self { function, values: vec![Data::new(); function.values.len()], stack_objects: Vec::new() }
    }

    /// The latest value of an argument or an instruction, if it has one.
    pub fn scalar(&self, value: ValueId) -> Option<Lane> {
        self.values[value.index()].first().copied()
    }

    /// The taint of an instruction's operands.
    pub fn operand_taint(&self, value: ValueId) -> Taint {
        self.function[value]
            .operands
            .iter()
            .filter_map(|&operand| self.scalar(operand))
            .fold(0, |all, lane| all | lane.taint)
    }

    fn declared_range(&self, value: ValueId) -> Option<(i128, i128)> {
        self.function.declared_ranges.iter().find(|range| range.0 == value).map(|&(_, low, high)| (low, high))
    }

    /// Sets a value, which is poison outside its declared range.
    fn define(&mut self, value: ValueId, mut data: Data) {
        if let Op::Argument(_) | Op::Load | Op::Call(_) = self.function[value].op
            && let Some((low, high)) = self.declared_range(value)
            && let Some(width) = self.function[value].ty.int_bits()
        {
            data.iter_mut().for_each(|lane| lane.poison |= !(low..=high).contains(&signed(lane.bits, width)));
        }
        self.values[value.index()] = data;
    }
}

pub(super) struct Machine<'a> {
    module: &'a Module,
    pub memory: Memory<'a>,
    /// Present while the SCoP runs.
    pub trace: Option<Trace>,
    /// The tainted values that have been stored outside the stack while there was no trace.
    pub observed: Vec<Lane>,
    pub tampering: Option<Tampering>,
    pub steps: u64,
    pub step_limit: u64,
    /// The line of the latest instruction.
    pub line: u32,
    /// The lines of the calls in progress, outermost first.
    calls: Vec<u32>,
    /// Counts the objects and results that instructions have made up.
    serial: u64,
}

impl<'a> Machine<'a> {
    pub fn new(module: &'a Module, inputs: &'a Inputs, pointer_bits: u32) -> Self {
        Self {
            module,
            memory: Memory::new(inputs, pointer_bits, module.big_endian),
            trace: None,
            observed: Vec::new(),
            tampering: None,
            steps: 0,
            step_limit: u64::MAX,
            line: 0,
            calls: Vec::new(),
            serial: 0,
        }
    }

    /// Starts a function on made-up arguments.
    pub fn start(&mut self, function: &'a Function) -> Frame<'a> {
        let mut frame = Frame::new(function);
        for argument in (0..function.argument_count).map(ValueId) {
            let Op::Argument(attributes) = function[argument].op else { continue };
            let unique = attributes.intersects(Attributes::NOALIAS | Attributes::BYVAL);
            let storage = if unique { Storage::Private } else { Storage::Shared };
            self.make_up_from(&mut frame, argument, Origin::Argument(argument.0), storage);
        }
        frame
    }

    /// Gives an instruction a result without executing it.
    pub fn make_up(&mut self, frame: &mut Frame<'a>, value: ValueId) {
        let origin = self.next_origin();
        self.make_up_from(frame, value, origin, Storage::Private);
    }

    /// A value that cannot be represented stays unset, and stops the first instruction that uses it.
    fn make_up_from(&mut self, frame: &mut Frame<'a>, value: ValueId, origin: Origin, storage: Storage) {
        if let Ok(shape) = Shape::of(frame.function[value].ty)
            && let Ok(lane) = self.memory.make_up(origin, shape.element, frame.declared_range(value), storage)
        {
            frame.define(value, shape.filled(lane));
        }
    }

    fn next_origin(&mut self) -> Origin {
        self.serial += 1;
        Origin::Result(self.line, self.serial)
    }

    /// Starts to trace. Until now taint has marked inputs, and from now on it marks loads.
    pub fn begin_trace(&mut self, frame: &mut Frame<'a>, trace: Trace) {
        self.memory.forget_inputs();
        frame.values.iter_mut().flatten().for_each(|lane| lane.taint = 0);
        self.observed.clear();
        self.trace = Some(trace);
    }

    pub fn global_address(&mut self, global: GlobalId) -> Result<Lane, Stop> {
        let declared = self.module.global(global);
        let (storage, bytes) = match declared.kind {
            // An array declared without a size has size 0, and a definition that can be replaced may grow.
            GlobalKind::Variable { constant, bytes } => (
                if constant { Storage::Constant } else { Storage::Shared },
                bytes.filter(|&bytes| bytes > 0 && !declared.interposable),
            ),
            _ => (Storage::Private, None),
        };
        Ok(Lane::new(self.memory.object(Origin::Global(global), storage, bytes)?.into()))
    }

    /// Reads memory without leaving a trace. Poison if the address is invalid.
    pub fn peek(&mut self, address: Lane, ty: Type) -> Lane {
        let data = Shape::of(ty).and_then(|shape| self.load(address, shape, None));
        data.ok().and_then(|data| data.first().copied()).unwrap_or(Lane::POISON)
    }

    /// Takes an edge, which sets the phis at its end all at once.
    pub fn take_edge(&mut self, frame: &mut Frame<'a>, from: BlockId, to: BlockId) {
        let function = frame.function;
        let mut incoming = SmallVec::<[(ValueId, Data); 4]>::new();
        for phi in function.phis(to) {
            let operand = function.incoming(phi).find(|&(block, _)| block == from);
            incoming.push((phi, operand.and_then(|(_, value)| self.operand(frame, value).ok()).unwrap_or_default()));
        }
        for (phi, data) in incoming {
            frame.values[phi.index()] = data;
        }
    }

    /// Executes one instruction. Only a terminator gives a flow.
    pub fn step(&mut self, frame: &mut Frame<'a>, id: ValueId) -> Result<Option<Flow>, Stop> {
        let function = frame.function;
        let value = &function[id];
        self.line = value.line;
        self.steps += 1;
        if self.steps > self.step_limit {
            return Err(Stop::OutOfSteps);
        }
        let block = &function[value.block.unwrap_or(BlockId::ENTRY)];
        let (choice, taint) = match value.op {
            Op::Phi(_) => return Ok(None),
            Op::Jump => (0, 0),
            Op::Branch => {
                let condition = self.scalar(frame, value.operands[0])?;
                (usize::from(condition.defined()? == 0), condition.taint)
            }
            Op::Switch => {
                let selector = self.scalar(frame, value.operands[0])?;
                let bits = selector.defined()?;
                let mut cases = value.operands.iter().skip(1);
                let case = cases.position(|&case| self.scalar(frame, case).is_ok_and(|case| case.bits == bits));
                (case.map_or(0, |case| case + 1), selector.taint)
            }
            Op::Return => {
                let result = value.operands.first().map(|&result| self.operand(frame, result)).transpose()?;
                return Ok(Some(Flow::Return(result.unwrap_or_default())));
            }
            Op::Resume => return Err(Stop::Failed),
            Op::Unreachable => return Err(Stop::Undefined("is marked unreachable")),
            _ => {
                let data = self.compute(frame, id, 0)?;
                frame.define(id, data);
                if block.instructions.last() != Some(&id) {
                    return Ok(None);
                }
                (0, 0)
            }
        };
        let target = block.successors.get(choice).ok_or(Stop::Unsupported("ends a block in an unknown way"))?;
        Ok(Some(Flow::Goto(*target, taint)))
    }
}
