//! One run: from the function's entry to the SCoP, through it, and a little way beyond.

use rustc_hash::FxHashMap;

use super::binding::Binding;
use super::machine::{Effects, Exit, Flow, Frame, Inputs, Lane, Machine, Reordering, Stage, Stop, Taint, Touch, Trace};
use super::subject::Subject;
use crate::ir::{BlockId, Op, Type, ValueId};
use crate::model::AccessKind;

/// The steps after which loops and calls ahead of the SCoP are cut short.
const PATIENCE: u64 = 3000;
/// The same, for inputs that are to be impatient.
const IMPATIENCE: u64 = 300;
/// How many instructions deep a value that was skipped is computed from others, and not made up.
const SUPPLY_DEPTH: u32 = 12;
/// The steps that a call gets once patience has run out, and that are followed after the SCoP.
const GLANCE: u64 = 300;

/// A run that stands at the start of the SCoP.
pub(super) struct Run<'a> {
    pub subject: &'a Subject<'a>,
    pub machine: Machine<'a>,
    pub frame: Frame<'a>,
    /// How often it went against a branch, or past undefined behaviour, to get here.
    pub forced: u32,
    /// Whether it left a long loop or call early, or took a shortcut.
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
        let mut machine = Machine::new(subject.index.module, inputs, subject.index.pointer_bits);
        let frame = machine.start(function);
        let mut run = Self { subject, machine, frame, forced: 0, hurried: false, obstacles: 0 };
        let mut entries = FxHashMap::<BlockId, u32>::default();
        let (mut block, mut visits, mut inside) = (BlockId::ENTRY, 0, false);
        if let Some((from, to)) = subject.route.shortcut {
            // A long function has many slots, and those that are needed are supplied.
            let others = function[block].instructions.iter().filter(|&&id| !matches!(function[id].op, Op::Alloca(_)));
            run.push_through(&others.copied().collect::<Vec<_>>());
            run.take_edge(from, to);
            (block, run.hurried) = (to, true);
        }
        loop {
            inside &= !subject.ends_at(block);
            if block == subject.entry && !inside {
                if visits == inputs.earlier_visits {
                    run.push_through(run.split_entry().0);
                    run.supply_scop();
                    return Some(run);
                }
                (visits, inside) = (visits + 1, true);
            }
            let entries = entries.entry(block).or_default();
            *entries += 1;
            let natural = run.push_through(&function[block].instructions);
            let leads_there = |next: &BlockId| subject.route.distance(*next).is_some();
            let lingers = run.machine.steps > run.patience() && *entries > 2;
            let next = match natural.filter(leads_there) {
                Some(next) if !lingers => next,
                _ if visits > 0 => return None,
                onward => {
                    let ways = function[block].successors.iter().copied().filter(leads_there);
                    let shortest = ways.min_by_key(|next| subject.route.distance(*next))?;
                    if onward != Some(shortest) {
                        run.obstacles |= run.frame.operand_taint(function.terminator(block));
                        run.forced += u32::from(!lingers);
                        run.hurried |= lingers;
                    }
                    shortest
                }
            };
            run.take_edge(block, next);
            block = next;
        }
    }

    fn patience(&self) -> u64 {
        if self.machine.memory.inputs.is_impatient { IMPATIENCE } else { PATIENCE }
    }

    fn take_edge(&mut self, from: BlockId, to: BlockId) {
        let function = self.subject.function;
        if self.subject.route.shortcut.is_some() {
            let incoming = function.phis(to).flat_map(|phi| function.incoming(phi));
            incoming.filter(|&(block, _)| block == from).for_each(|(_, value)| self.supply(value, SUPPLY_DEPTH));
        }
        self.machine.take_edge(&mut self.frame, from, to);
    }

    /// Gives a value to an instruction that the shortcut has skipped.
    fn supply(&mut self, id: ValueId, depth: u32) {
        let value = &self.subject.function[id];
        if value.block.is_none() || self.frame.scalar(id).is_some() {
            return;
        }
        if depth > 0 && !matches!(value.op, Op::Phi(_) | Op::Call(_)) || matches!(value.op, Op::Alloca(_)) {
            value.operands.iter().for_each(|&operand| self.supply(operand, depth.saturating_sub(1)));
            self.machine.step_limit = self.machine.steps + GLANCE;
            if self.machine.step(&mut self.frame, id).is_ok() {
                if let Op::Alloca(_) = value.op {
                    self.machine.expose_latest_slot(&self.frame);
                }
                return;
            }
        }
        self.machine.make_up(&mut self.frame, id);
    }

    /// Supplies all that the SCoP and its model take from the code before them.
    fn supply_scop(&mut self) {
        let (subject, function) = (self.subject, self.subject.function);
        if subject.route.shortcut.is_none() {
            return;
        }
        let instructions = subject.blocks.iter().flat_map(|&block| &function[block].instructions);
        let operands = instructions.flat_map(|&id| &function[id].operands).copied();
        let is_earlier = |id: &ValueId| function[*id].block.is_some_and(|block| !subject.blocks.contains(&block));
        let mut needed: Vec<_> = operands.chain(subject.expressions.locals()).filter(is_earlier).collect();
        needed.sort_unstable();
        needed.into_iter().for_each(|id| self.supply(id, SUPPLY_DEPTH));
    }

    pub fn fork(&self) -> Self {
        Self { machine: self.machine.fork(), frame: self.frame.clone(), ..*self }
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
            let value = &self.subject.function[id];
            if self.subject.route.shortcut.is_some() && !matches!(value.op, Op::Phi(_)) {
                value.operands.iter().for_each(|&operand| self.supply(operand, SUPPLY_DEPTH));
            }
            self.machine.step_limit = self.patience().max(self.machine.steps + GLANCE);
            match self.machine.step(&mut self.frame, id) {
                Ok(Some(Flow::Goto(next, _))) => return Some(next),
                Ok(_) => {}
                Err(stop) => {
                    self.hurried |= stop == Stop::OutOfSteps;
                    let is_branch = matches!(value.op, Op::Branch | Op::Switch);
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

    /// Runs the SCoP for at most `steps`, and tells `binding` where its rows lie.
    pub fn finish(&mut self, binding: &mut Binding, steps: u64, seed: u64) -> (Trace, Ending) {
        let subject = self.subject;
        let zones = binding.zones(&self.machine).into_iter().collect();
        let loads = subject.sites.keys().filter(|site| site.1 == AccessKind::Read);
        let loads: Vec<_> = loads.map(|site| site.0).collect();
        self.machine.trace = Some(Trace::new(zones, subject.call_chains.clone(), &loads, seed));
        let left = self.go_through(steps);
        let trace = self.machine.trace.take().expect("only this function ends a trace");
        // The code that follows may overwrite the pointers.
        binding.find_rows(subject, &mut self.machine, &trace);
        let arrays = subject.scop.arrays.iter().zip(&binding.arrays);
        let temporary = arrays.filter(|(array, _)| array.temporary).filter_map(|(_, layout)| layout.as_ref()?.base());
        let zones: Vec<_> = temporary.map(|base| self.machine.memory.zone(base)).collect();
        let is_dead = |touch: &&Touch| {
            touch.kind == AccessKind::Write && zones.contains(&self.machine.memory.zone(touch.address))
        };
        self.machine.dead = trace.touches().filter(is_dead).map(|touch| touch.address).collect();
        (trace, self.go_beyond(left))
    }

    /// Whether two of the elements that a run has read of an array are equal, which the user has ruled out.
    pub fn repeats_an_index(&mut self, trace: &Trace) -> bool {
        let subject = self.subject;
        subject.distinct_arrays().any(|array| {
            let is_own = |&(statement, at): &(usize, usize)| subject.statements[statement].accesses[at].array == array;
            let is_index =
                |touch: &&Touch| subject.sites.get(&(touch.line, touch.kind)).is_some_and(|it| it.iter().any(is_own));
            let (size, mut holders) = (subject.scop.arrays[array].element_size, FxHashMap::default());
            let elements = |touch: &Touch| (touch.address..touch.address + touch.bytes).step_by(size as usize);
            trace.touches().filter(is_index).flat_map(elements).any(|address| {
                let value = self.machine.peek(Lane::new(address.into()), Type::int(8 * size.min(16) as u32));
                *holders.entry(value.bits).or_insert(address) != address
            })
        })
    }

    /// Runs the SCoP for its effects. With a `reordering`, it goes beyond only if that has changed a value.
    pub fn replay(&mut self, reordering: Option<Reordering<'a>>, steps: u64) -> Option<Reordering<'a>> {
        (self.machine.effects, self.machine.reordering) = (Some(Effects::default()), reordering.map(Box::new));
        let left = self.go_through(steps);
        let reordering = self.machine.reordering.take().map(|reordering| *reordering);
        if reordering.as_ref().is_none_or(|reordering| !reordering.adopted.is_empty()) {
            self.go_beyond(left);
        }
        reordering
    }

    fn go_through(&mut self, steps: u64) -> Result<Option<BlockId>, Stop> {
        let subject = self.subject;
        self.machine.enter_scop(&mut self.frame);
        self.machine.step_limit = self.machine.steps + steps;
        let left = self.follow(subject.entry, self.split_entry().1, |block| subject.ends_at(block));
        self.machine.stage = Stage::Outside;
        left
    }

    fn go_beyond(&mut self, left: Result<Option<BlockId>, Stop>) -> Ending {
        let subject = self.subject;
        let block = match left {
            Ok(Some(block)) => block,
            Ok(None) => return Ending::Finished { escaped: std::mem::take(&mut self.machine.observed), doomed: false },
            Err(stop) => return Ending::Stopped(stop, self.machine.line),
        };
        self.machine.step_limit = self.machine.steps + GLANCE;
        let is_entry = |block| block == subject.entry;
        let instructions = &subject.function[block].instructions;
        let after = if is_entry(block) { Ok(None) } else { self.follow(block, instructions, is_entry) };
        match after {
            Err(stop @ Stop::Undefined(_)) if Some(block) != subject.exit => Ending::Stopped(stop, self.machine.line),
            _ if Some(block) != subject.exit => Ending::Strayed(block),
            _ => Ending::Finished {
                escaped: std::mem::take(&mut self.machine.observed),
                doomed: matches!(after, Err(Stop::Undefined(_))),
            },
        }
    }

    /// Executes from `instructions` of `block` until the function returns, or control goes to a block that `ends`.
    fn follow(
        &mut self,
        block: BlockId,
        instructions: &'a [ValueId],
        mut ends: impl Fn(BlockId) -> bool,
    ) -> Result<Option<BlockId>, Stop> {
        Ok(match self.machine.run(&mut self.frame, block, instructions, &mut ends)? {
            Exit::Edge(from, to) => {
                self.machine.take_edge(&mut self.frame, from, to);
                Some(to)
            }
            Exit::Return(result) => {
                self.machine.observed.extend(result);
                None
            }
        })
    }
}
