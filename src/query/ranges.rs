//! The ranges of integers.

use std::ops::RangeInclusive;

use super::{Block, Function, Value};
use crate::facts::{self, Poison};

/// Signed, inclusive bounds on one function's integers, in every run that is free of undefined behaviour.
///
/// The first query solves the whole function, and the rest are look-ups. An integer of more than 64 bits gets the
/// bounds of its type. The bounds of a value that has no [`Value::bits`] mean nothing.
pub struct Ranges<'f> {
    pub(super) function: &'f Function<'f>,
    pub(super) solution: facts::Ranges<'f>,
}

impl<'f> Ranges<'f> {
    /// Ranges that hold every value except poison, so `nsw`, `nuw` and declared ranges are believed.
    pub fn new(function: &'f Function<'f>) -> Self {
        Self { function, solution: facts::Ranges::new(function.flow(), Poison::Excluded) }
    }

    /// Ranges that also hold what wrapping arithmetic gives where the IR has poison. They share their work with `self`.
    #[must_use]
    pub fn wrapping(&self) -> Self {
        Self { function: self.function, solution: self.solution.with(Poison::Wraps) }
    }

    /// The range of `value` at the end of `block`. `None` if the block never runs, or the value is always poison there.
    pub fn at_block_end(&self, value: Value<'_>, block: Block<'_>) -> Option<RangeInclusive<i128>> {
        [value.function, block.function].into_iter().for_each(|other| self.function.assert_is(other));
        self.solution.at_block_end(value.id, block.id)
    }

    /// The same on an edge, before the phis of `to` take their new values. `None` if no run takes such an edge.
    pub fn on_edge(&self, value: Value<'_>, from: Block<'_>, to: Block<'_>) -> Option<RangeInclusive<i128>> {
        [value.function, from.function, to.function].into_iter().for_each(|other| self.function.assert_is(other));
        self.solution.on_edge(value.id, from.id, to.id)
    }

    /// The edges that the ranges show no run to take.
    pub fn dead_edges(&self) -> impl Iterator<Item = (Block<'f>, Block<'f>)> {
        let edges = self.function.blocks().flat_map(|from| from.successors().map(move |to| (from, to)));
        edges.filter(|(from, to)| !self.solution.is_feasible(from.id, to.id))
    }
}
