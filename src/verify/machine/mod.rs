//! An interpreter for the input's own instructions. It tracks poison, stops at undefined behaviour, and follows which
//! values are computed from which. Its caller decides where control goes in the outermost function.

mod access;
pub(super) mod arithmetic;
mod bytes;
mod calls;
mod effects;
mod frame;
mod inputs;
mod instructions;
mod intrinsics;
mod memory;
mod openmp;
mod reorder;
mod tampering;
#[cfg(test)]
mod tests;
mod trace;
mod value;
mod wide;

use std::collections::BTreeSet;
use std::hash::BuildHasher;

pub(super) use effects::{Effects, Likeness, Output};
pub(super) use frame::Frame;
pub(super) use inputs::{Input, Inputs, Origin};
use memory::{Memory, Storage};
use openmp::Team;
use reorder::Noise;
pub(super) use reorder::{LoopPlan, Reordering};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
pub(super) use tampering::Tampering;
pub(super) use trace::{Event, Spot, Touch, Trace};
use value::{Data, Shape};
pub(super) use value::{Lane, Taint, signed, truncate};

use crate::ir::{Attributes, BlockId, Function, GlobalId, GlobalKind, Module, Name, Op, Scalar, Type, ValueId};

/// Why a run cannot go on. The words complete "line N ...".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Undefined(&'static str),
    Unsupported(&'static str),
    /// It lies in the SCoP, and has unknown effects.
    Opaque,
    /// It aborts, panics or throws.
    Failed,
    OutOfSteps,
}

impl Stop {
    pub const POISON: Self = Self::Undefined("uses poison or an undefined value");
}

/// Where a terminator sends control.
pub(super) enum Flow {
    /// The taint is that of the condition.
    Goto(BlockId, Taint),
    Return(Data),
}

/// How [`Machine::run`] ended.
pub(super) enum Exit {
    /// At an edge, which has not been taken.
    Edge(BlockId, BlockId),
    Return(Data),
}

/// Where a run is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// Before or after the SCoP that is checked.
    Outside,
    InScop,
    /// In a run of a whole function, where `malloc` and `free` have their meaning.
    Whole,
}

pub(super) struct Machine<'a> {
    module: &'a Module,
    pub memory: Memory<'a>,
    pub stage: Stage,
    /// Present while the SCoP runs to be compared with its model.
    pub trace: Option<Trace>,
    /// Present while results are kept to be compared with another run's.
    pub effects: Option<Effects>,
    /// Present while loops are tried in other orders.
    pub reordering: Option<Box<Reordering<'a>>>,
    noise: Option<Noise<'a>>,
    /// The threads that a parallel region gets.
    pub team_size: u32,
    /// Present in a parallel region.
    team: Option<Team>,
    /// The bounds and the step of a dynamically scheduled loop, until they are handed out.
    dispatched: Option<[Lane; 3]>,
    /// The tainted values that have been stored outside the stack, or handed to unknown code, while there was no trace.
    pub observed: Vec<Lane>,
    /// The addresses of values that nothing is to read any more, and the line of the first load that does.
    pub dead: BTreeSet<u64>,
    pub late_read: Option<u32>,
    pub tampering: Option<Tampering>,
    pub steps: u64,
    pub step_limit: u64,
    /// The line of the latest instruction.
    pub line: u32,
    /// The lines of the calls in progress, outermost first.
    calls: Vec<u32>,
    /// How many objects and results each instruction has made up.
    serials: FxHashMap<u64, u64>,
}

impl<'a> Machine<'a> {
    pub fn new(module: &'a Module, inputs: &'a Inputs, pointer_bits: u32) -> Self {
        Self {
            module,
            memory: Memory::new(inputs, pointer_bits, module.big_endian),
            stage: Stage::Outside,
            trace: None,
            effects: None,
            reordering: None,
            noise: None,
            team_size: 1,
            dispatched: None,
            team: None,
            observed: Vec::new(),
            dead: BTreeSet::new(),
            late_read: None,
            tampering: None,
            steps: 0,
            step_limit: u64::MAX,
            line: 0,
            calls: Vec::new(),
            serials: FxHashMap::default(),
        }
    }

    /// A machine in the same state, which has recorded nothing.
    pub fn fork(&self) -> Self {
        Self {
            memory: self.memory.clone(),
            trace: None,
            effects: None,
            reordering: None,
            noise: None,
            tampering: None,
            team: None,
            observed: Vec::new(),
            dead: BTreeSet::new(),
            calls: self.calls.clone(),
            serials: self.serials.clone(),
            ..*self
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
        let origin = self.next_origin(frame.function, value);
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

    fn next_origin(&mut self, function: &Function, value: ValueId) -> Origin {
        let key = self.hash(self.module.global(function.global).name).rotate_left(1) ^ self.hash(function[value].name);
        let serial = self.serials.entry(key).or_default();
        *serial += 1;
        Origin::Result(key, *serial)
    }

    fn hash(&self, name: Name) -> u64 {
        match name {
            Name::Number(number) => FxBuildHasher.hash_one(number),
            _ => FxBuildHasher.hash_one(self.module.spelling(name)),
        }
    }

    /// Lets code that is skipped initialise the stack slot that was made last.
    pub fn expose_latest_slot(&mut self, frame: &Frame<'a>) {
        frame.stack_objects.last().into_iter().for_each(|&slot| self.memory.expose(slot, false));
    }

    /// Until now taint has marked inputs, and from now on it marks loads.
    pub fn enter_scop(&mut self, frame: &mut Frame<'a>) {
        self.memory.forget_inputs();
        frame.clear_taint();
        self.observed.clear();
        self.stage = Stage::InScop;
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
        Ok(Lane::new(self.memory.object(Origin::Global(self.hash(declared.name)), storage, bytes)?.into()))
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
            frame.set(phi, data);
        }
    }

    /// Executes from `instructions` of `block` until the function returns, or control comes to an edge that `ends`.
    pub fn run(
        &mut self,
        frame: &mut Frame<'a>,
        mut block: BlockId,
        mut instructions: &'a [ValueId],
        ends: &mut dyn FnMut(BlockId) -> bool,
    ) -> Result<Exit, Stop> {
        let mut previous = None;
        loop {
            if let Some(trace) = &mut self.trace {
                trace.enter(block, &self.calls);
            }
            if self.reordering.is_some() {
                self.reorder_loop_at(frame, previous, block);
            }
            let mut flow = None;
            for &id in instructions {
                flow = self.step(frame, id)?;
            }
            let next = match flow.ok_or(Stop::Unsupported("ends a block in an unknown way"))? {
                Flow::Return(result) => return Ok(Exit::Return(result)),
                Flow::Goto(next, 0) => next,
                Flow::Goto(next, taint) => {
                    if let Some(trace) = self.trace.as_mut().filter(|_| self.calls.is_empty()) {
                        trace.events.push(Event::Decide(block, taint));
                    }
                    next
                }
            };
            if self.reordering.is_some() {
                self.adopt_reordered_values(frame, block, next);
            }
            if ends(next) {
                return Ok(Exit::Edge(block, next));
            }
            self.take_edge(frame, block, next);
            (previous, block, instructions) = (Some(block), next, &frame.function[next].instructions);
        }
    }

    /// The bits of a value that decides where control goes.
    fn decide(&mut self, condition: Lane) -> Result<u128, Stop> {
        if let Some(effects) = &mut self.effects {
            effects.rests_on_rounding |= condition.rounded;
        }
        condition.defined()
    }

    /// Notes a value that leaves the run.
    fn put_out(&mut self, ty: Scalar, data: &[Lane]) {
        if let Some(effects) = &mut self.effects {
            effects.outputs.extend(data.iter().map(|&value| Output { line: self.line, ty, value }));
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
                (usize::from(self.decide(condition)? == 0), condition.taint)
            }
            Op::Switch => {
                let selector = self.scalar(frame, value.operands[0])?;
                let bits = self.decide(selector)?;
                let mut cases = value.operands.iter().skip(1);
                let case = cases.position(|&case| self.scalar(frame, case).is_ok_and(|case| case.bits == bits));
                (case.map_or(0, |case| case + 1), selector.taint)
            }
            Op::Return => {
                let Some(&operand) = value.operands.first() else { return Ok(Some(Flow::Return(Data::new()))) };
                let result = self.operand(frame, operand)?;
                if self.calls.is_empty() {
                    self.put_out(Shape::of(function[operand].ty)?.element, &result);
                }
                return Ok(Some(Flow::Return(result)));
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
