//! The tests of data under which loops keep their dimensions.
//!
//! The domain of a block under such a test holds the instances that may run.

use super::Blocked;
use super::speculation::Stop;
use super::{DetectionContext, DomainId};
use crate::cfg::{Edge, Node};
use crate::ir::BlockId;

/// An index into [`DetectionContext::guards`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GuardId(pub usize);

/// Blocks that data let run, or skip, together.
#[derive(Clone, Debug)]
pub(crate) struct Guard {
    edge: Edge,
    /// A guard that is passed whenever this one is.
    pub outer: Option<GuardId>,
    /// The blocks whose branches decide it, outermost first.
    pub tests: Vec<BlockId>,
}

impl DetectionContext<'_> {
    pub fn guard_of(&self, domain: DomainId) -> Option<GuardId> {
        self.domain_guards[domain.0]
    }

    /// A guard and those around it.
    pub fn guards_around(&self, guard: Option<GuardId>) -> impl Iterator<Item = GuardId> {
        std::iter::successors(guard, |inner| self.guards[inner.0].outer)
    }

    /// The guard of a node whose path has this edge, in a level that runs on `entry`.
    pub(super) fn guard(&mut self, edge: Edge, node: Node, entry: DomainId) -> GuardId {
        if let Some(known) = self.guards.iter().position(|guard| guard.edge == edge) {
            return GuardId(known);
        }
        let regions = &self.scope.facts.regions;
        let tested_on = self.domain_of.get(&Node::Block(edge.0)).filter(|_| edge.0 != edge.1);
        let outer = self.guard_of(tested_on.copied().unwrap_or(entry));
        let mut tests = self.guard_of(entry).map(|guard| self.guards[guard.0].tests.clone()).unwrap_or_default();
        let decides = |&test: &BlockId| {
            let test = Node::Block(test);
            regions.level(test) == regions.level(node)
                && regions.owner(test).is_some_and(|owner| regions.holds(owner, node))
        };
        tests.extend(self.data_tests.iter().map(|test| test.block).filter(decides));
        self.guards.push(Guard { edge, outer, tests });
        GuardId(self.guards.len() - 1)
    }

    /// Starts again with each test boxed under which no loop turned out to be affine.
    pub(super) fn box_idle_tests(&mut self) -> Result<(), Stop> {
        let loops = self.scope.facts.flow.loops;
        let guards = self
            .affine_loops
            .iter()
            .filter_map(|&id| self.guard_of(*self.domain_of.get(&Node::Block(loops.header(id)))?));
        let useful: Vec<_> = guards.flat_map(|guard| &self.guards[guard.0].tests).collect();
        let idle: Vec<Blocked> =
            self.data_tests.iter().filter(|test| !useful.contains(&&test.block)).copied().collect();
        self.failed.boxes.extend(idle.iter().map(|&test| (Node::Block(test.block), test)));
        if idle.is_empty() { Ok(()) } else { Err(Stop::Retry) }
    }
}
