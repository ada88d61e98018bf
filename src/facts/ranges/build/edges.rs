//! What branches, switches and assumptions say about the values that they test.

use super::{Builder, Terms};
use crate::cfg::LiveSuccessors;
use crate::facts::FlowGraph;
use crate::facts::conditions::{alternatives, comparison, implied};
use crate::facts::ranges::equation::{ALWAYS, Rule, Term, tracked_bits};
use crate::ir::{BinaryOp, BlockId, CastOp, Flags, Op, Predicate, ValueId};

/// How many casts and constant offsets a test is traced back through.
const MAX_TRACED_STEPS: usize = 4;

impl Builder<'_> {
    /// Works out when each edge of `block` is taken, and what then holds.
    pub(super) fn leave(&mut self, block: BlockId, reached: Term) {
        let FlowGraph { module, function, cfg, .. } = self.flow;
        let live = LiveSuccessors::of_block(module, function, block);
        let (terminator, successors) = (&function[function.terminator(block)], &function[block].successors);
        let cases = self.cases(block);
        for &target in cfg.successors(block) {
            let mark = self.scopes.mark();
            let taken = if !live.leads_to(function, block, target) {
                self.union(Terms::new(), 1)
            } else if terminator.op == Op::Branch && successors[0] != successors[1] {
                self.learn(terminator.operands[0], target == successors[0], reached)
            } else if let Some((cases, bits)) = &cases {
                let tested = self.switched(terminator.operands[0], cases, target, successors[0], *bits);
                self.gate(reached, tested)
            } else {
                reached
            };
            self.scopes.end_edge(block, target, taken, mark);
        }
        self.scopes.end_edges(block, cfg.successors(block).len());
    }

    /// The cases of a `switch`, sorted by their targets, and their width.
    fn cases(&self, block: BlockId) -> Option<(Vec<(BlockId, i64)>, u8)> {
        let function = self.flow.function;
        let terminator = Some(&function[function.terminator(block)]).filter(|value| value.op == Op::Switch)?;
        let cases = function[block].successors.iter().zip(&terminator.operands).skip(1);
        let cases = cases.map(|(&target, &case)| Some((target, function.constant(case)? as i64)));
        let mut cases: Vec<_> = cases.collect::<Option<_>>()?;
        cases.sort_unstable();
        Some((cases, tracked_bits(function, terminator.operands[0])?))
    }

    /// Narrows `value` to what sends a `switch` to `target`.
    fn switched(
        &mut self,
        value: ValueId,
        cases: &[(BlockId, i64)],
        target: BlockId,
        default: BlockId,
        bits: u8,
    ) -> Term {
        let mut term = self.term(value, bits);
        if target == default {
            let mut others: Vec<_> = cases.iter().filter(|case| case.0 != default).map(|case| case.1).collect();
            others.sort_unstable();
            for run in others.chunk_by(|&a, &b| a.checked_add(1) == Some(b)) {
                term = self.push_certain(Rule::Outside(run[0], run[run.len() - 1]), [term, ALWAYS], bits);
            }
        } else {
            let own = cases[cases.partition_point(|case| case.0 < target)..].iter().take_while(|case| case.0 == target);
            let tested = term;
            let matches = own.map(|&(_, case)| {
                let case = self.constant(case, bits);
                self.push_certain(Rule::Satisfying(Predicate::Eq), [tested, case], bits)
            });
            let matches = matches.collect();
            term = self.union(matches, bits);
        }
        self.narrow(value, term);
        term
    }

    /// Narrows values to those for which `condition` is `outcome`. The result is `reached`, or empty if there are none.
    pub(super) fn learn(&mut self, condition: ValueId, outcome: bool, mut reached: Term) -> Term {
        let function = self.flow.function;
        for (part, outcome) in implied(function, condition, outcome) {
            let test = [self.term(part, 1), self.constant(-i64::from(outcome), 1)];
            let bit = self.push_certain(Rule::Satisfying(Predicate::Eq), test, 1);
            self.narrow(part, bit);
            reached = self.gate(reached, bit);
            if let Some((left, predicate, right)) = comparison(function, part, outcome)
                && let Some(bits) = tracked_bits(function, left)
            {
                for (tested, predicate, other) in [(left, predicate, right), (right, predicate.swapped(), left)] {
                    if function.constant(tested).is_none() {
                        let inputs = [self.term(tested, bits), self.term(other, bits)];
                        let narrowed = self.push_certain(Rule::Satisfying(predicate), inputs, bits);
                        self.narrow(tested, narrowed);
                        reached = self.gate(reached, narrowed);
                    }
                }
            } else if let Some(either) = alternatives(function, part, outcome) {
                self.learn_either(either, outcome);
            }
        }
        reached
    }

    /// Narrows a value that both conditions test, given that one of them is `outcome`.
    fn learn_either(&mut self, conditions: [ValueId; 2], outcome: bool) {
        let function = self.flow.function;
        if let [Some(first), Some(second)] = conditions.map(|condition| comparison(function, condition, outcome))
            && first.0 == second.0
            && let Some(bits) = tracked_bits(function, first.0)
        {
            let cases = [first, second].map(|(tested, predicate, other)| {
                let inputs = [self.term(tested, bits), self.term(other, bits)];
                self.push(Rule::Satisfying(predicate), inputs, bits)
            });
            let narrowed = self.push_certain(Rule::Union, cases, bits);
            self.narrow(first.0, narrowed);
        }
    }

    /// Narrows a value that is not poison, and the values from which it follows one to one.
    fn narrow(&mut self, mut value: ValueId, mut term: Term) {
        let FlowGraph { module, function, .. } = self.flow;
        for step in 0..=MAX_TRACED_STEPS {
            if function[value].block.is_none() && value.0 >= function.argument_count {
                return;
            }
            self.scopes.narrow(value, term);
            let Some((rule, [source, other])) = Rule::of_instruction(module, function, value) else { return };
            let (Some(bits), Some(before)) = (tracked_bits(function, source), self.scopes.current(source)) else {
                return;
            };
            let from = self.equations[term as usize].bits;
            let (inverse, second) = match (rule, function.constant(other)) {
                _ if step == MAX_TRACED_STEPS => return,
                (Rule::Binary(BinaryOp::Add, _), Some(_)) => {
                    (Rule::Binary(BinaryOp::Sub, Flags::empty()), self.term(other, bits))
                }
                (Rule::Binary(BinaryOp::Sub, _), Some(_)) => {
                    (Rule::Binary(BinaryOp::Add, Flags::empty()), self.term(other, bits))
                }
                (Rule::Cast(CastOp::ZExt | CastOp::SExt, ..), _) => {
                    (Rule::Cast(CastOp::Trunc, Flags::empty(), from), ALWAYS)
                }
                _ => return,
            };
            let traced = self.push_certain(inverse, [term, second], bits);
            (value, term) = (source, self.push_certain(Rule::Satisfying(Predicate::Eq), [before, traced], bits));
        }
    }
}
