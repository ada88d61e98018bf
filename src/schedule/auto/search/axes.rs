//! The legal loops around a group of units.

use std::cmp::Ordering::Greater;

use super::{Axis, Group, Search};
use crate::isl::Result;
use crate::schedule::auto::pairs::PairsId;

impl Search<'_, '_, '_, '_> {
    /// A loop that follows one of the leader's, along which no dependence runs backwards. Each other unit takes a loop of
    /// its own that `earlier` axes have not, or else one that is taken.
    pub(super) fn axis(
        &mut self,
        group: &Group,
        leader: usize,
        dimension: usize,
        earlier: &[Axis],
    ) -> Result<Option<Axis>> {
        let mut order: Vec<_> = group.levels.keys().copied().collect();
        order.sort_by_key(|&unit| (unit != leader, std::cmp::Reverse(self.units[unit].loops.len())));
        let own_loop = self.units[leader].loops[dimension];
        let candidates = |&unit: &usize| {
            let (free, loops) = (self.free(group, unit), &self.units[unit].loops);
            let is_taken = |at: &usize| !free.contains(at) || earlier.iter().any(|axis| axis[&unit].0 == *at);
            let mut all: Vec<_> = (0..loops.len()).filter(|&at| unit != leader || at == dimension).collect();
            all.retain(|at| free.contains(at) || free.len() < self.free(group, leader).len());
            all.sort_by_key(|at| (loops[*at] != own_loop, is_taken(at)));
            (unit, all)
        };
        let (candidates, mut axis): (Vec<_>, _) = (order.iter().map(candidates).collect(), Axis::new());
        Ok(self.assign(group, &candidates, &mut axis, &mut (8 * order.len()))?.then_some(axis))
    }

    fn assign(
        &mut self,
        group: &Group,
        left: &[(usize, Vec<usize>)],
        axis: &mut Axis,
        tries: &mut usize,
    ) -> Result<bool> {
        let Some(((unit, dimensions), later)) = left.split_first() else { return Ok(true) };
        for &dimension in dimensions {
            let Some(fewer) = tries.checked_sub(1) else { break };
            *tries = fewer;
            axis.insert(*unit, (dimension, self.row(*unit, dimension)));
            if self.pairs_along(&group.pairs, axis, Greater)?.is_empty() && self.assign(group, later, axis, tries)? {
                return Ok(true);
            }
        }
        axis.remove(unit);
        Ok(false)
    }

    /// The inner of a unit's last two loops plus a multiple of the outer, if that makes the two permutable.
    pub(super) fn skewed(
        &mut self,
        group: &Group,
        outer: &Axis,
        (unit, dimension): (usize, usize),
    ) -> Result<Option<Axis>> {
        for factor in [1, 2].into_iter().filter(|_| outer[&unit].0 != dimension) {
            let row = self
                .row(unit, dimension)
                .iter()
                .zip(&outer[&unit].1)
                .map(|(own, other)| own + factor * other)
                .collect();
            let axis = Axis::from([(unit, (dimension, row))]);
            if self.pairs_along(&group.pairs, &axis, Greater)?.is_empty() {
                return Ok(Some(axis));
            }
        }
        Ok(None)
    }

    /// The parts of some pairs whose sources compare so to their sinks along an axis. Units that it lacks are left out.
    pub(super) fn pairs_along(
        &mut self,
        pairs: &[PairsId],
        axis: &Axis,
        order: std::cmp::Ordering,
    ) -> Result<Vec<PairsId>> {
        let mut found = Vec::new();
        for &id in pairs {
            if let [Some(source), Some(sink)] = self.pairs.units(id).map(|unit| axis.get(&unit)) {
                found.extend(self.pairs.those(id, [&source.1, &sink.1], order)?);
            }
        }
        Ok(found)
    }
}
