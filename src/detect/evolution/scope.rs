//! A region within its function, and what can be said of it without evaluating anything.

use crate::affine::Interval;
use crate::cfg::{LoopId, Node};
use crate::detect::{Blocked, Flaw, Region};
use crate::facts::{Effect, FunctionFacts};
use crate::ir::{BlockId, Flags, Function, Op, ValueId};
use crate::normalize::Start;

/// How many instructions before the region are searched for a load.
const MAX_LOOKBACK: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub facts: &'a FunctionFacts<'a>,
    pub function: &'a Function,
    pub region: &'a Region,
}

impl<'a> Scope<'a> {
    pub fn new(facts: &'a FunctionFacts<'a>, region: &'a Region) -> Self {
        Self { facts, function: facts.flow.function, region }
    }

    /// The blocks that lie wholly in the region.
    pub fn blocks(self) -> impl Iterator<Item = BlockId> + Clone + 'a {
        let all = self.region.nodes.iter().flat_map(move |node| self.facts.regions.blocks(node));
        all.copied().filter(move |&block| self.region.contains(block))
    }

    pub fn is_inside(&self, id: ValueId) -> bool {
        self.function[id].block.is_some_and(|block| self.region.contains(block))
    }

    /// The number of the region's loops around and including this one.
    pub fn loop_depth(&self, id: LoopId) -> u32 {
        let loops = self.facts.flow.loops;
        loops.depth(id) - self.region.level.map_or(0, |level| loops.depth(level))
    }

    pub fn bits(&self, id: ValueId) -> u32 {
        self.function[id].ty.word_bits().unwrap_or(u32::MAX)
    }

    /// Whether the value is the same whether or not flags are believed.
    pub fn is_leaf(&self, id: ValueId) -> bool {
        !self.is_inside(id) || matches!(self.function[id].op, Op::Phi(_) | Op::Load | Op::Freeze)
    }

    /// The value that a phi takes from all the predecessors that pass `is_way`, if they agree.
    pub fn sole_incoming(&self, phi: ValueId, is_way: impl Fn(BlockId) -> bool) -> Option<ValueId> {
        let mut values = self.function.incoming(phi).filter(|way| is_way(way.0)).map(|way| way.1);
        values.next().filter(|&first| values.all(|other| other == first))
    }

    /// Whether every run of the region executes the instruction.
    pub fn always_runs(&self, instruction: ValueId) -> bool {
        let first = match self.region.start {
            Start::Header(block) => self.function[block].instructions[0],
            Start::Terminator(block) => self.function.terminator(block),
        };
        !self.function[instruction].flags.contains(Flags::SUMMARY)
            && self.facts.must_execute.always_reaches(first, instruction)
    }

    /// Whether the vectoriser made the loop, so that another runs where it does not.
    pub fn is_version(&self, id: LoopId) -> bool {
        self.has_hint(id, "llvm.loop.isvectorized")
    }

    /// Whether the loop has been unrolled, as the remainder loop beside it shows, which may not be.
    pub fn is_unrolled(&self, id: LoopId) -> bool {
        let is_remainder = |id| self.has_hint(id, "llvm.loop.unroll.disable");
        let nodes = self.facts.regions.nodes(self.facts.flow.loops.parent(id));
        let siblings: Vec<_> =
            nodes.iter().filter_map(|&node| if let Node::Loop(id) = node { Some(id) } else { None }).collect();
        !is_remainder(id)
            && siblings.windows(2).any(|pair| pair.contains(&id) && pair.iter().any(|&it| is_remainder(it)))
    }

    fn has_hint(&self, id: LoopId, name: &str) -> bool {
        self.facts.loop_hints(id).properties.iter().any(|hint| hint == name)
    }

    /// Whether a value follows from those before the region by plain arithmetic.
    pub fn is_computed_before(&self, id: ValueId, depth: u32) -> bool {
        let value = &self.function[id];
        let is_plain = depth > 0 && matches!(value.op, Op::Binary(_) | Op::Cast(_) | Op::ICmp(_));
        !self.is_inside(id) || (is_plain && value.operands.iter().all(|&used| self.is_computed_before(used, depth - 1)))
    }

    /// The branch condition, and its outcome, on the only edge by which a block is first reached.
    pub fn condition_into(&self, block: BlockId) -> Option<(ValueId, bool)> {
        let from = self.only_way_into(block)?;
        let terminator = &self.function[self.function.terminator(from)];
        match self.function[from].successors[..] {
            [yes, no] if terminator.op == Op::Branch && yes != no => Some((terminator.operands[0], yes == block)),
            _ => None,
        }
    }

    fn only_way_into(&self, block: BlockId) -> Option<BlockId> {
        let flow = self.facts.flow;
        let is_forward = |&&from: &&BlockId| flow.cfg.is_reachable(from) && !flow.dominators.dominates(block, from);
        let mut ways = flow.cfg.predecessors(block).iter().filter(is_forward);
        ways.next().copied().filter(|_| ways.next().is_none())
    }

    /// A load just before the region that reads what this one does on entry, as nothing is written in between.
    pub fn same_load_before(&self, load: ValueId) -> Option<ValueId> {
        let (function, cfg) = (self.function, self.facts.flow.cfg);
        let last = match self.region.start {
            Start::Header(block) => self.only_way_into(block)?,
            Start::Terminator(block) => block,
        };
        let sole_predecessor = |&block: &BlockId| if let [only] = *cfg.predecessors(block) { Some(only) } else { None };
        let blocks = std::iter::successors(Some(last), sole_predecessor);
        let earlier = blocks.flat_map(|block| function[block].instructions.iter().rev().copied()).take(MAX_LOOKBACK);
        earlier.take_while(|&id| matches!(self.facts.effect(id), Effect::None | Effect::Load)).find(|&id| {
            self.facts.effect(id) == Effect::Load
                && (function[id].ty, function[id].operands[0]) == (function[load].ty, function[load].operands[0])
        })
    }

    /// The signed bounds of a value from before the region.
    pub fn entry_range(&self, id: ValueId) -> Interval {
        let (ranges, entry) = (&self.facts.ranges, self.region.entry());
        let place = match (self.region.nodes[0], self.only_way_into(entry)) {
            _ if self.is_inside(id) || self.function[id].ty.is_pointer() || self.bits(id) == 1 => None,
            (Node::Block(_), _) => Some((entry, None)),
            (Node::Loop(_), Some(from)) => Some((from, Some(entry))),
            (Node::Loop(_), None) => self.facts.flow.dominators.idom(entry).map(|above| (above, None)),
        };
        let range = place.and_then(|place| ranges.if_reached(id, place));
        range.map_or(Interval::signed(self.bits(id)), |range| Interval::new(*range.start(), *range.end()))
    }

    pub(in crate::detect) fn too_complex(&self, block: BlockId) -> Blocked {
        Blocked { block, cause: Some(Flaw::TooComplex.of(self.function.terminator(block))) }
    }
}
