//! What holds whenever the region is entered. It comes from the whole graph, error paths included.

use std::iter;

use super::{Evolution, Term, Truth};
use crate::affine::{Conjunction, Interval, Linear, Poly};
use crate::cfg::Node;
use crate::expression::Operator;
use crate::ir::{BlockId, Op, ValueId};
use crate::normalize::Start;

/// How many dominators of the entry are searched for conditions.
const MAX_DOMINATORS: usize = 12;

impl Evolution<'_> {
    pub(super) fn learn_entry_facts(&mut self) {
        let (flow, entry) = (self.facts.flow, self.region.entry());
        let chain: Vec<_> =
            iter::successors(Some(entry), |&block| flow.dominators.idom(block)).take(MAX_DOMINATORS).collect();
        for &block in chain.iter().rev() {
            if let Some((condition, outcome)) = self.condition_into(block) {
                let truth = self.truth(condition);
                self.learn_truth(&if outcome { truth } else { truth.negated() });
            }
            if !self.region.contains(block) {
                self.facts.assumes(block).iter().for_each(|&call| self.learn_assume(call));
            }
        }
        let (facts, region) = (self.facts, self.region);
        let blocks =
            region.nodes.iter().flat_map(|node| facts.regions.blocks(node)).filter(|&&block| region.contains(block));
        for &call in blocks.flat_map(|&block| facts.assumes(block)) {
            if self.always_runs(call) && self.is_computed_before(self.function[call].operands[0], 4) {
                self.learn_assume(call);
            }
        }
    }

    /// Whether every run of the region executes the instruction.
    pub fn always_runs(&self, instruction: ValueId) -> bool {
        let first = match self.region.start {
            Start::Header(block) => self.function[block].instructions[0],
            Start::Terminator(block) => self.function.terminator(block),
        };
        self.facts.must_execute.always_reaches(first, instruction)
    }

    /// Whether a value follows from those before the region by plain arithmetic.
    fn is_computed_before(&self, id: ValueId, depth: u32) -> bool {
        let value = &self.function[id];
        let is_plain = depth > 0 && matches!(value.op, Op::Binary(_) | Op::Cast(_) | Op::ICmp(_));
        !self.is_inside(id) || (is_plain && value.operands.iter().all(|&used| self.is_computed_before(used, depth - 1)))
    }

    /// The branch condition, and its outcome, on the only edge by which a block is first reached.
    fn condition_into(&self, block: BlockId) -> Option<(ValueId, bool)> {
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

    /// A parameter that is a minimum or a maximum keeps that relation to its operands.
    pub(super) fn learn_bounds_of_extremum(&mut self, id: ValueId, parameter: &Term) {
        let Some((operator, positions)) =
            self.extremum(id).filter(|_| self.assumptions.excluded().is_empty() || self.has_plain_operands(id))
        else {
            return;
        };
        for position in positions {
            let Some(operand) = self.expanded(|this| Some(this.operand(id, position))).filter(|it| it.needs.is_empty())
            else {
                continue;
            };
            let (Some(own), Some(other)) = (parameter.only(), operand.only()) else { continue };
            let is_natural = |poly: &Poly| self.space.inherent_interval(poly).is_at_least(0);
            let is_plain = self.space.inherent_interval(other).is_within(Interval::signed(self.bits(id)));
            let slack = match operator {
                Operator::SMax if is_plain => own - other,
                Operator::SMin if is_plain => other - own,
                Operator::UMin if is_plain && is_natural(other) => other - own,
                Operator::UMax if is_plain && is_natural(own) => own - other,
                _ => continue,
            };
            if let Some(fact) = self.space.constraint(&slack).filter(|_| self.space.is_invariant(other)) {
                self.learn(fact);
            }
        }
    }

    /// Whether the operands are parameters themselves, so that no assumption can have shaped their closed forms.
    fn has_plain_operands(&self, id: ValueId) -> bool {
        let is_plain = |&operand: &ValueId| {
            !matches!(self.function[operand].op, Op::Binary(_) | Op::Cast(_) | Op::Select | Op::Call(_))
        };
        self.function[id].operands.iter().all(is_plain)
    }

    fn learn_assume(&mut self, call: ValueId) {
        let truth = self.truth(self.function[call].operands[0]);
        self.learn_truth(&truth);
    }

    fn learn_truth(&mut self, truth: &Truth) {
        if let Some(split) = truth.needs.is_empty().then(|| self.space.split(&truth.formula, &Conjunction::default()))
            && let Ok(split) = split
            && !split.yes.is_void()
        {
            split.yes.hull().constraints().iter().for_each(|fact| self.learn(fact.clone()));
        }
    }

    pub(super) fn learn(&mut self, fact: Linear) {
        self.space.learn(&fact);
        self.context.push(fact);
    }

    /// The signed bounds of a value from before the region.
    pub(super) fn entry_range(&self, id: ValueId) -> Interval {
        let (ranges, entry) = (&self.facts.ranges, self.region.entry());
        let range = match (self.region.nodes[0], self.only_way_into(entry)) {
            _ if self.is_inside(id) || self.function[id].ty.is_pointer() || self.bits(id) == 1 => None,
            (Node::Block(_), _) => ranges.at_block_end(id, entry),
            (Node::Loop(_), Some(from)) => ranges.on_edge(id, from, entry),
            (Node::Loop(_), None) => {
                self.facts.flow.dominators.idom(entry).and_then(|above| ranges.at_block_end(id, above))
            }
        };
        range.map_or(Interval::signed(self.bits(id)), |range| Interval::new(*range.start(), *range.end()))
    }
}
