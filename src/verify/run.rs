//! One run: from the function's entry to the SCoP, through it, and a little way beyond.

use super::binding::Binding;
use super::machine::{Event, Flow, Frame, Inputs, Lane, Machine, Stop, Taint, Trace};
use super::subject::Subject;
use crate::ir::{BlockId, Op, ValueId};
use crate::model::AccessKind;

/// The steps after which loops and calls ahead of the SCoP are cut short.
const PATIENCE: u64 = 3000;
/// The steps that a call gets once patience has run out, and that are followed after the SCoP.
const GLANCE: u64 = 300;

/// A run that stands at the start of the SCoP.
pub(super) struct Run<'a> {
    subject: &'a Subject<'a>,
    pub machine: Machine<'a>,
    pub frame: Frame<'a>,
    /// How often it went against a branch, or past undefined behaviour, to get here.
    pub forced: u32,
    /// Whether it left a long loop or call early.
    pub hurried: bool,
    /// The inputs that the forced steps depend on.
    pub obstacles: Taint,
}

/// How a run of the SCoP ended.
pub(super) enum Ending {
    Finished {
        /// The tainted values that the code after the SCoP stores or returns.
        escaped: Vec<Lane>,
        /// Whether that code has undefined behaviour, which lets the SCoP do anything.
        doomed: bool,
    },
    /// It went to a block that is neither in the SCoP nor its exit.
    Strayed(BlockId),
    /// The line is that of the last instruction.
    Stopped(Stop, u32),
}

impl<'a> Run<'a> {
    /// Runs the function up to the SCoP, steering there wherever the inputs would not. `None` if that fails too.
    pub fn approach(subject: &'a Subject<'a>, inputs: &'a Inputs) -> Option<Self> {
        let function = subject.function;
        let mut machine = Machine::new(subject.module, inputs, subject.pointer_bits);
        let frame = machine.start(function);
        let mut run = Self { subject, machine, frame, forced: 0, hurried: false, obstacles: 0 };
        let mut entries = vec![0_u32; function.blocks.len()];
        let (mut block, mut visits, mut inside) = (BlockId::ENTRY, 0, false);
        loop {
            inside &= !subject.ends_at(block);
            if block == subject.entry && !inside {
                if visits == inputs.earlier_visits {
                    run.push_through(run.split_entry().0);
                    return Some(run);
                }
                (visits, inside) = (visits + 1, true);
            }
            entries[block.index()] += 1;
            let natural = run.push_through(&function[block].instructions);
            let leads_there = |next: &BlockId| subject.distance[next.index()].is_some();
            let lingers = run.machine.steps > PATIENCE && entries[block.index()] > 2;
            let next = match natural.filter(leads_there) {
                Some(next) if !lingers => next,
                _ if visits > 0 => return None,
                onward => {
                    let ways = function[block].successors.iter().copied().filter(leads_there);
                    let shortest = ways.min_by_key(|next| subject.distance[next.index()])?;
                    if onward != Some(shortest) {
                        run.obstacles |= run.frame.operand_taint(function.terminator(block));
                        run.forced += u32::from(!lingers);
                        run.hurried |= lingers;
                    }
                    shortest
                }
            };
            run.machine.take_edge(&mut run.frame, block, next);
            block = next;
        }
    }

    /// Whether it needed help to get here, so that no real run may start like it.
    pub fn was_helped(&self) -> bool {
        self.forced > 0 || self.hurried
    }

    /// The instructions of the entry block that precede the SCoP, and the others.
    fn split_entry(&self) -> (&'a [ValueId], &'a [ValueId]) {
        let (function, first_line) = (self.subject.function, self.subject.scop.entry_line.unwrap_or(0));
        let instructions = &function[self.subject.entry].instructions;
        instructions
            .split_at(instructions[..instructions.len() - 1].partition_point(|&id| function[id].line < first_line))
    }

    /// Executes instructions, making up the result of any that fails. Returns where a terminator among them leads.
    fn push_through(&mut self, instructions: &[ValueId]) -> Option<BlockId> {
        for &id in instructions {
            self.machine.step_limit = PATIENCE.max(self.machine.steps + GLANCE);
            match self.machine.step(&mut self.frame, id) {
                Ok(Some(Flow::Goto(next, _))) => return Some(next),
                Ok(_) => {}
                Err(stop) => {
                    self.hurried |= stop == Stop::OutOfSteps;
                    let is_branch = matches!(self.subject.function[id].op, Op::Branch | Op::Switch);
                    if matches!(stop, Stop::Undefined(_) | Stop::Failed) && !is_branch {
                        self.forced += 1;
                        self.obstacles |= self.frame.operand_taint(id);
                    }
                    self.machine.make_up(&mut self.frame, id);
                }
            }
        }
        None
    }

    /// Runs the SCoP for at most `steps`.
    pub fn finish(&mut self, binding: &Binding, steps: u64, seed: u64) -> (Trace, Ending) {
        let subject = self.subject;
        let zones = binding.arrays.iter().flatten().map(|layout| self.machine.memory.zone(layout.base)).collect();
        let loads = subject.sites.keys().filter(|site| site.1 == AccessKind::Read);
        let loads: Vec<_> = loads.map(|site| site.0).collect();
        self.machine.begin_trace(&mut self.frame, Trace::new(zones, &loads, seed));
        self.machine.step_limit = self.machine.steps + steps;
        let left = self.follow(subject.entry, self.split_entry().1, |block| subject.ends_at(block));
        let trace = self.machine.trace.take().expect("only this function ends a trace");
        let ending = match left {
            Err(stop) => Ending::Stopped(stop, self.machine.line),
            Ok(None) => Ending::Finished { escaped: std::mem::take(&mut self.machine.observed), doomed: false },
            Ok(Some(block)) => {
                self.machine.step_limit = self.machine.steps + GLANCE;
                let is_entry = |block| block == subject.entry;
                let instructions = &subject.function[block].instructions;
                let after = if is_entry(block) { Ok(None) } else { self.follow(block, instructions, is_entry) };
                match after {
                    Err(stop @ Stop::Undefined(_)) if Some(block) != subject.exit => {
                        Ending::Stopped(stop, self.machine.line)
                    }
                    _ if Some(block) != subject.exit => Ending::Strayed(block),
                    _ => Ending::Finished {
                        escaped: std::mem::take(&mut self.machine.observed),
                        doomed: matches!(after, Err(Stop::Undefined(_))),
                    },
                }
            }
        };
        (trace, ending)
    }

    /// Executes from `instructions` of `block` until the function returns, or control goes to a block that `ends`.
    fn follow(
        &mut self,
        mut block: BlockId,
        mut instructions: &'a [ValueId],
        ends: impl Fn(BlockId) -> bool,
    ) -> Result<Option<BlockId>, Stop> {
        loop {
            self.note(Event::Enter(block));
            for &id in instructions {
                match self.machine.step(&mut self.frame, id)? {
                    None => {}
                    Some(Flow::Return(result)) => {
                        self.machine.observed.extend(result);
                        return Ok(None);
                    }
                    Some(Flow::Goto(next, taint)) => {
                        if taint != 0 {
                            self.note(Event::Decide(block, taint));
                        }
                        self.machine.take_edge(&mut self.frame, block, next);
                        block = next;
                    }
                }
            }
            if ends(block) {
                return Ok(Some(block));
            }
            instructions = &self.subject.function[block].instructions;
        }
    }

    fn note(&mut self, event: Event) {
        if let Some(trace) = &mut self.machine.trace {
            trace.events.push(event);
        }
    }
}
