//! The SSA values that pass between statements, and the scalar that holds each.
//!
//! A phi shares a scalar with its operands wherever their lives do not overlap, so that an accumulator is one variable.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::statements::Outlines;
use crate::cfg::Edge;
use crate::detect::DetectionContext;
use crate::facts::Effect;
use crate::ir::{BlockId, Flags, Function, Op, ValueId};

/// Beyond this many values in one scalar, copies are cheaper than more tests for overlap.
const MAX_SHARERS: usize = 32;

/// The scalars of one region.
pub(super) struct Scalars<'c> {
    context: &'c DetectionContext<'c>,
    outlines: &'c Outlines<'c>,
    function: &'c Function,
    /// The values that some store, boxed branch or later code depends on, and that cannot be recomputed.
    live: FxHashSet<ValueId>,
    escaping: FxHashSet<ValueId>,
    /// The index in `sharers` of each value that is kept in a scalar.
    scalar_of: FxHashMap<ValueId, usize>,
    sharers: Vec<Vec<ValueId>>,
    live_in: FxHashMap<ValueId, FxHashSet<BlockId>>,
}

impl<'c> Scalars<'c> {
    pub fn new(context: &'c DetectionContext<'c>, outlines: &'c Outlines<'c>) -> Self {
        let (live, escaping, scalar_of, sharers, live_in) = Default::default();
        let function = context.scope.function;
        let mut scalars = Self { context, outlines, function, live, escaping, scalar_of, sharers, live_in };
        let instructions: Vec<_> =
            outlines.list.iter().flat_map(|outline| outline.inside(context)).map(|(id, _)| id).collect();
        scalars.find_live(&instructions);
        for &id in &instructions {
            scalars.keep_crossing(id);
        }
        for &test in context.guards.iter().flat_map(|guard| &guard.tests) {
            scalars.inputs(function.terminator(test)).into_iter().for_each(|condition| _ = scalars.keep(condition));
        }
        for &phi in &instructions {
            scalars.share_with_operands(phi);
        }
        scalars
    }

    pub fn of(&self, value: ValueId) -> Option<usize> {
        self.scalar_of.get(&value).copied()
    }

    pub fn sharers(&self, scalar: usize) -> &[ValueId] {
        &self.sharers[scalar]
    }

    pub fn escapes(&self, scalar: usize) -> bool {
        self.sharers[scalar].iter().any(|value| self.escaping.contains(value))
    }

    pub fn statement(&self, value: ValueId) -> Option<usize> {
        self.outlines.of_instruction(value, self.function[value].block.filter(|_| self.context.scope.is_inside(value))?)
    }

    /// Whether some store, boxed branch or later code depends on a value that cannot be recomputed.
    pub fn is_live(&self, value: ValueId) -> bool {
        self.live.contains(&value)
    }

    /// Whether the value is a live phi whose operands are written to it on the way into its statement.
    pub fn is_inbound_phi(&self, value: ValueId) -> bool {
        matches!(self.function[value].op, Op::Phi(_))
            && self.live.contains(&value)
            && self
                .statement(value)
                .is_some_and(|statement| self.outlines.list[statement].head == self.function[value].block)
    }

    /// The operands whose data an instruction needs, beyond what the domains and exact subscripts say.
    pub fn inputs(&self, id: ValueId) -> SmallVec<[ValueId; 4]> {
        let (context, value) = (self.context, &self.function[id]);
        let operands = &value.operands[..];
        let needed = match context.scope.facts.effect(id) {
            Effect::None if matches!(value.op, Op::Branch | Op::Switch) => {
                let is_affine = |block| {
                    self.outlines.of(block).map(|at| &self.outlines.list[at]).is_some_and(|outline| {
                        !outline.ways.is_empty() && outline.blocks.last().is_some_and(|last| last.0 == block)
                    })
                };
                let is_decided = |block| is_affine(block) || context.scope.facts.regions.successors(block).len() < 2;
                if value.block.is_some_and(is_decided) { &[] } else { operands }
            }
            Effect::None if !self.live.contains(&id) => &[],
            Effect::None => operands,
            Effect::Load if value.flags.contains(Flags::SUMMARY) => &[],
            Effect::Summarised => &operands[..self.function.arguments(id).len()],
            effect if context.accesses.get(&id).is_none_or(|both| both.iter().all(|access| access.is_exact)) => {
                match effect {
                    Effect::Store => &operands[..1],
                    Effect::Fill => &operands[1..2],
                    _ => &[],
                }
            }
            _ => operands,
        };
        let mut inputs = SmallVec::new();
        let is_data = |&&input: &&ValueId| !context.is_recomputable(input) && self.statement(input).is_some();
        needed.iter().filter(is_data).for_each(|&input| inputs.push(input));
        inputs
    }

    fn find_live(&mut self, instructions: &[ValueId]) {
        let evolution = &self.context.evolution;
        let is_used_later = |&user: &ValueId| !evolution.scope.is_inside(user) || self.function[user].op == Op::Return;
        let escapes = |&id: &ValueId| {
            !self.context.is_recomputable(id) && evolution.scope.facts.users(id).iter().any(is_used_later)
        };
        self.escaping = instructions.iter().copied().filter(escapes).collect();
        let mut stack: Vec<_> =
            instructions.iter().flat_map(|&id| self.inputs(id)).chain(self.escaping.iter().copied()).collect();
        while let Some(id) = stack.pop() {
            if self.live.insert(id) {
                stack.extend(self.inputs(id));
            }
        }
    }

    fn keep(&mut self, value: ValueId) -> usize {
        *self.scalar_of.entry(value).or_insert_with(|| {
            self.sharers.push(vec![value]);
            self.sharers.len() - 1
        })
    }

    fn keep_crossing(&mut self, id: ValueId) {
        if self.escaping.contains(&id) || self.is_inbound_phi(id) {
            self.keep(id);
        }
        for input in self.inputs(id) {
            let crosses = match self.is_inbound_phi(id) {
                true => self
                    .function
                    .incoming(id)
                    .any(|(from, value)| value == input && self.outlines.of(from) != self.statement(input)),
                false => self.statement(input) != self.statement(id),
            };
            if crosses {
                self.keep(input);
            }
        }
    }

    fn share_with_operands(&mut self, phi: ValueId) {
        for input in if self.is_inbound_phi(phi) { self.inputs(phi) } else { SmallVec::new() } {
            let target = self.scalar_of[&phi];
            let theirs = self.of(input).map_or_else(|| vec![input], |scalar| self.sharers[scalar].clone());
            if self.of(input) == Some(target) || theirs.len() + self.sharers[target].len() > MAX_SHARERS {
                continue;
            }
            let pairs: Vec<_> =
                self.sharers[target].iter().flat_map(|&ours| theirs.iter().map(move |&other| (ours, other))).collect();
            if !pairs.into_iter().any(|(a, b)| self.outlives(a, b) || self.outlives(b, a)) {
                self.scalar_of.extend(theirs.iter().map(|&value| (value, target)));
                self.sharers[target].extend(theirs);
            }
        }
    }

    /// Whether `value` is still needed just after `other` is defined.
    fn outlives(&mut self, value: ValueId, other: ValueId) -> bool {
        let (function, facts) = (self.function, self.context.scope.facts);
        let Some(block) = function[other].block else { return false };
        if !self.live_in.contains_key(&value) {
            self.live_in.insert(value, self.blocks_needing(value));
        }
        let is_phi = |id: ValueId| matches!(function[id].op, Op::Phi(_));
        let later = function[block]
            .instructions
            .iter()
            .copied()
            .skip_while(|&id| id != other)
            .skip(1)
            .filter(|&id| !is_phi(id));
        let is_defined = match function[value].block == Some(block) {
            true if is_phi(value) && is_phi(other) => return true,
            true => !later.clone().any(|id| id == value) && !is_phi(other),
            false => self.live_in[&value].contains(&block),
        };
        let is_needed_on = |&to: &BlockId| self.live_in[&value].contains(&to) || self.is_used_on(value, (block, to));
        is_defined
            && (facts.regions.successors(block).iter().any(is_needed_on)
                || (self.escaping.contains(&value) && function[function.terminator(block)].op == Op::Return)
                || later.into_iter().any(|id| function[id].operands.contains(&value)))
    }

    /// Whether a phi takes the value along an edge, or the edge leaves the region and the value is used later.
    fn is_used_on(&self, value: ValueId, (from, to): Edge) -> bool {
        let (evolution, function) = (&self.context.evolution, self.function);
        let is_read_later = |&user: &ValueId| {
            let is_exit_phi = function[user].block == Some(to) && matches!(function[user].op, Op::Phi(_));
            !evolution.scope.is_inside(user) && !is_exit_phi
        };
        function.phis(to).any(|phi| function.incoming(phi).any(|way| way == (from, value)))
            || (!evolution.scope.region.contains(to)
                && function[value]
                    .block
                    .is_some_and(|home| evolution.scope.facts.flow.dominators.dominates(home, from))
                && evolution.scope.facts.users(value).iter().any(is_read_later))
    }

    /// The blocks at whose start the value is still needed.
    fn blocks_needing(&self, value: ValueId) -> FxHashSet<BlockId> {
        let (evolution, function) = (&self.context.evolution, self.function);
        let mut stack = Vec::new();
        for &user in evolution.scope.facts.users(value) {
            match function[user].op {
                Op::Phi(_) => stack.extend(function.incoming(user).filter(|way| way.1 == value).map(|way| way.0)),
                _ => stack.extend(function[user].block),
            }
        }
        if self.escaping.contains(&value) {
            let blocks = self.outlines.list.iter().flat_map(|outline| &outline.blocks).map(|&(block, _)| block);
            stack.extend(blocks.filter(|&from| {
                evolution
                    .scope
                    .facts
                    .regions
                    .successors(from)
                    .iter()
                    .any(|&to| !evolution.scope.region.contains(to) && self.is_used_on(value, (from, to)))
            }));
        }
        let mut blocks = FxHashSet::default();
        while let Some(block) = stack.pop() {
            if Some(block) != function[value].block && evolution.scope.region.contains(block) && blocks.insert(block) {
                stack.extend_from_slice(evolution.scope.facts.flow.cfg.predecessors(block));
            }
        }
        blocks
    }
}
