//! The values that an integer can have at the end of a block, or on an edge.
//!
//! The first query sets up the function's equations. Each query solves those that it needs and that are still open.

mod arithmetic;
mod build;
mod equation;
mod interval;
mod scopes;
mod solve;

use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use equation::{Rule, tracked_bits};
use interval::{Interval, signed_limits};
use scopes::Scopes;
use solve::Solution;

use super::FlowGraph;
use crate::ir::{BlockId, Flags, ValueId};

/// How many instructions deep a query looks for operands that were narrowed after they were used.
const OPERAND_DEPTH: u32 = 3;

/// What a range says about a value that is poison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Poison {
    /// Nothing: the range holds the other values. Flags and declared ranges are believed.
    Excluded,
    /// The range also holds the result of wrapping arithmetic, which is what the machine computes. Flags and declared
    /// ranges are believed only of a value that is `noundef` or has been branched on.
    Wraps,
}

impl Poison {
    fn usable(self, flags: Flags) -> Flags {
        if self == Self::Excluded { flags } else { Flags::empty() }
    }
}

/// The ranges of one function's integers, in runs free of undefined behaviour. Clones share their work.
#[derive(Clone, Debug)]
pub(crate) struct Ranges<'a> {
    flow: FlowGraph<'a>,
    poison: Poison,
    solution: Arc<OnceLock<(Scopes, Solution)>>,
}

/// The end of a block, or with a second block, the edge to it.
type Place = (BlockId, Option<BlockId>);

impl<'a> Ranges<'a> {
    /// Does no work until the first query.
    pub fn new(flow: FlowGraph<'a>, poison: Poison) -> Self {
        Self { flow, poison, solution: Arc::default() }
    }

    /// Sets up the equations ahead of the first query.
    pub fn prepare(&self) {
        self.solution();
    }

    /// The signed bounds of `value` at the end of `block`, or `None` if it never has a value there.
    ///
    /// A pointer, or an integer of more than 64 bits, gets the bounds of its type; any other type those of an `i128`.
    pub fn at_block_end(&self, value: ValueId, block: BlockId) -> Option<RangeInclusive<i128>> {
        self.bounds(value, (block, None))
    }

    /// The same as control passes from one block to another, before the phis of `to` take their new values.
    pub fn on_edge(&self, value: ValueId, from: BlockId, to: BlockId) -> Option<RangeInclusive<i128>> {
        self.bounds(value, (from, Some(to)))
    }

    /// Whether some run may take the edge.
    pub fn is_feasible(&self, from: BlockId, to: BlockId) -> bool {
        self.may_run((from, Some(to)))
    }

    pub(super) fn flow(&self) -> FlowGraph<'a> {
        self.flow
    }

    /// The same solution, read with another view of poison.
    pub fn with(&self, poison: Poison) -> Self {
        Self { poison, ..self.clone() }
    }

    /// The length of the longest run of numbers that `value` never has on any of `edges`.
    pub(super) fn widest_gap(&self, value: ValueId, edges: impl Iterator<Item = (BlockId, BlockId)>) -> i128 {
        let Some(bits) = tracked_bits(self.flow.function, value) else { return 0 };
        let places = edges.map(|(from, to)| (from, Some(to))).filter(|&place| self.may_run(place));
        let seen: Interval = places.map(|place| self.interval(value, bits, place, OPERAND_DEPTH)).collect();
        seen.widest_gap(bits.into())
    }

    fn bounds(&self, value: ValueId, place: Place) -> Option<RangeInclusive<i128>> {
        self.may_run(place).then(|| self.if_reached(value, place))?
    }

    /// The bounds in the runs that get to a place. Whether any does would take all the conditions on the way.
    pub fn if_reached(&self, value: ValueId, place: Place) -> Option<RangeInclusive<i128>> {
        let function = self.flow.function;
        let (low, high) = match (function.constant(value), tracked_bits(function, value)) {
            (Some(number), _) => (number, number),
            (None, Some(bits)) => self.interval(value, bits, place, OPERAND_DEPTH).signed_bounds()?,
            (None, None) => signed_limits(function[value].ty.word_bits().map_or(128, |bits| bits.clamp(1, 128))),
        };
        Some(low..=high)
    }

    fn may_run(&self, (block, target): Place) -> bool {
        let (scopes, solution) = self.solution();
        let term = target.map_or_else(|| scopes.reached(block), |target| scopes.taken(block, target));
        term.is_some_and(|term| !solution.range(term, Poison::Excluded).is_empty())
    }

    fn interval(&self, value: ValueId, bits: u8, place @ (block, target): Place, depth: u32) -> Interval {
        let FlowGraph { module, function, dominators, .. } = self.flow;
        if let Some(number) = function.constant(value) {
            return Interval::signed((number, number));
        }
        let (scopes, solution) = self.solution();
        let term = target.map_or_else(|| scopes.at_end(value, block), |target| scopes.on_edge(value, block, target));
        let range = term.map_or(Interval::full(bits.into()), |term| solution.range(term, self.poison));
        if depth > 0
            && function[value].block.is_some_and(|home| dominators.dominates(home, block))
            && let Some((rule, operands)) = Rule::of_instruction(module, function, value)
            && let Some(operand_bits) = tracked_bits(function, operands[0])
        {
            let inputs = operands.map(|operand| self.interval(operand, operand_bits, place, depth - 1));
            return range.intersection(rule.apply(inputs, bits.into(), self.poison));
        }
        range
    }

    fn solution(&self) -> &(Scopes, Solution) {
        self.solution.get_or_init(|| {
            let (equations, scopes) = build::equations(self.flow);
            (scopes, Solution::new(equations))
        })
    }
}
