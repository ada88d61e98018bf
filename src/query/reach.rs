//! Reachability between instructions.

use super::{Block, Function, Instruction};
use crate::cfg::{self, Restrictions};

/// Exact reachability between the instructions of one function, cached for each kind of [`Paths`].
pub struct Reachability<'f> {
    function: &'f Function<'f>,
    cache: cfg::Reachability<'f>,
}

/// Whether one instruction reaches another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reach {
    /// A path exists. That does not show that any run takes it.
    Reachable,
    /// Paths exist, but each takes an edge that is assumed dead. Ask again if one of those edges revives.
    AssumedUnreachable,
    /// It is known that no path exists.
    Unreachable,
}

/// Which paths through a function count.
#[derive(Clone, Debug)]
#[must_use]
pub struct Paths<'f> {
    function: &'f Function<'f>,
    known: Restrictions,
    /// The same with the edges that are only assumed dead, if there are any.
    assumed: Option<Restrictions>,
}

impl<'f> Reachability<'f> {
    /// Answers from an index, or through the dominator tree where the index would outgrow the function.
    pub fn new(function: &'f Function<'f>) -> Self {
        Self { function, cache: cfg::Reachability::new(function.module, function.body, true) }
    }

    /// Gives the same answers, but never builds the index.
    pub fn without_index(function: &'f Function<'f>) -> Self {
        Self { function, cache: cfg::Reachability::new(function.module, function.body, false) }
    }

    /// Whether one of `paths` leads from `from` to `to`, in zero or more steps.
    pub fn query(&self, from: Instruction<'_>, to: Instruction<'_>, paths: &Paths<'_>) -> Reach {
        [from.function, to.function, paths.function].into_iter().for_each(|other| self.function.assert_is(other));
        let reaches = |restrictions| self.cache.reaches(from.id, to.id, restrictions);
        if !reaches(&paths.known) {
            Reach::Unreachable
        } else if paths.assumed.as_ref().is_none_or(reaches) {
            Reach::Reachable
        } else {
            Reach::AssumedUnreachable
        }
    }
}

impl<'f> Paths<'f> {
    /// Every path of the control-flow graph, whether the entry leads to it or not.
    pub fn all(function: &'f Function<'f>) -> Self {
        Self { function, known: Restrictions::default(), assumed: None }
    }

    /// Drops the untaken edges of a `br` or `switch` on a constant, the step after a `noreturn` call, and the unwind
    /// edge of a `nounwind` invoke.
    pub fn live_edges(self) -> Self {
        self.restrict(|restrictions| restrictions.live_only = true)
    }

    /// Lets a path enter `block`, but not leave it.
    pub fn exclude(self, block: Block<'_>) -> Self {
        self.function.assert_is(block.function);
        self.restrict(|restrictions| _ = restrictions.excluded.insert(block.id))
    }

    /// Drops an edge that the caller has proven dead, such as one of [`Ranges::dead_edges`](super::Ranges::dead_edges).
    pub fn known_dead(self, from: Block<'_>, to: Block<'_>) -> Self {
        [from, to].into_iter().for_each(|block| self.function.assert_is(block.function));
        self.restrict(|restrictions| _ = restrictions.dead_edges.insert((from.id, to.id)))
    }

    /// Drops an edge that the caller only believes dead. An answer that rests on it is [`Reach::AssumedUnreachable`].
    pub fn assume_dead(mut self, from: Block<'_>, to: Block<'_>) -> Self {
        [from, to].into_iter().for_each(|block| self.function.assert_is(block.function));
        self.assumed.get_or_insert_with(|| self.known.clone()).dead_edges.insert((from.id, to.id));
        self
    }

    fn restrict(mut self, change: impl Fn(&mut Restrictions)) -> Self {
        self.assumed.iter_mut().chain([&mut self.known]).for_each(change);
        self
    }
}
