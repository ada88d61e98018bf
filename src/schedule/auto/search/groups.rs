//! Groups of units: their parts, and the loops that stand around them so far.

use petgraph::algo::has_path_connecting;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Axis, Group, Search};
use crate::schedule::Nest;
use crate::schedule::auto::cost::Level;
use crate::schedule::nest::{Loop, Part, Row, Rows};

impl Search<'_, '_, '_, '_> {
    pub(super) fn whole(&self) -> Group {
        let levels = (0..self.units.len()).map(|unit| (unit, Vec::new())).collect();
        Group { levels, pairs: self.pairs.all.clone(), is_tiled: false, has_threads: false }
    }

    pub(super) fn part_of(&self, group: &Group, has: impl Fn(usize) -> bool) -> Group {
        let levels =
            group.levels.iter().filter(|(unit, _)| has(**unit)).map(|(unit, levels)| (*unit, levels.clone())).collect();
        let pairs = group.pairs.iter().copied().filter(|&id| self.pairs.units(id).into_iter().all(&has)).collect();
        Group { levels, pairs, ..*group }
    }

    /// Each after those that it depends on, and otherwise in the order of the text.
    pub(super) fn components(&self, group: &Group) -> Vec<Vec<usize>> {
        let mut graph = DiGraph::<(), ()>::from_edges(
            group
                .pairs
                .iter()
                .map(|&id| self.pairs.units(id).map(|unit| unit as u32).into())
                .collect::<Vec<(u32, u32)>>(),
        );
        (graph.node_count()..self.units.len()).for_each(|_| _ = graph.add_node(()));
        let leads =
            |from: usize, to: usize| has_path_connecting(&graph, NodeIndex::new(from), NodeIndex::new(to), None);
        let (mut left, mut components): (Vec<_>, _) = (group.levels.keys().copied().collect(), Vec::new());
        while let Some(&first) =
            left.iter().find(|&&unit| left.iter().all(|&other| !leads(other, unit) || leads(unit, other)))
        {
            let members;
            (members, left) = left.iter().partition(|&&other| leads(other, first));
            components.push(members);
        }
        components
    }

    /// The unit's loops whose counters are not fixed yet.
    pub(super) fn free(&self, group: &Group, unit: usize) -> Vec<usize> {
        let is_fixed =
            |dimension| group.levels[&unit].iter().any(|level| level.dimension == Some(dimension) && level.step == 1.0);
        (0..self.units[unit].loops.len()).filter(|&dimension| !is_fixed(dimension)).collect()
    }

    /// The unit with the most loops still to place, and of those with the most instances.
    pub(super) fn leader(&self, group: &Group) -> usize {
        let weight = |&unit: &usize| (self.free(group, unit).len(), self.units[unit].instances() as u128);
        group.levels.keys().copied().rev().max_by_key(weight).expect("a group has a unit")
    }

    pub(super) fn row(&self, unit: usize, dimension: usize) -> Row {
        (0..self.units[unit].loops.len()).map(|at| i64::from(at == dimension)).collect()
    }

    /// The group inside one more loop, of which one iteration covers `step` of the axis.
    pub(super) fn inside(&self, group: &Group, axis: &Axis, step: u32, is_unrolled: bool, is_parallel: bool) -> Group {
        let (mut inner, first_unit) = (group.clone(), group.levels.keys().next().copied().unwrap_or(0));
        for (unit, levels) in &mut inner.levels {
            let dimension = axis[unit].0;
            let outer = levels.iter().rev().find(|level| level.dimension == Some(dimension));
            let span = outer.map_or(self.units[*unit].trips[dimension], |level| level.step);
            let dimension = outer.is_none_or(|level| level.step > 1.0).then_some(dimension);
            levels.push(Level { dimension, span, step: step.into(), is_unrolled, is_parallel, first_unit });
        }
        inner
    }

    pub(super) fn new_loop(&self, group: &Group, axis: &Axis, part: Part, body: Vec<Nest>) -> Loop {
        let leader = self.leader(group);
        Loop {
            origin: self.units[leader].loops[axis[&leader].0],
            rows: self.rows(axis),
            part,
            is_parallel: false,
            body,
        }
    }

    pub(super) fn rows(&self, axis: &Axis) -> Rows {
        axis.iter()
            .flat_map(|(&unit, (_, row))| self.units[unit].statements.iter().map(|&id| (id, row.clone())))
            .collect()
    }

    /// How often the loops around a group start it.
    pub(super) fn runs(&self, group: &Group) -> f64 {
        let leader = self.leader(group);
        let trips = |level: &Level| {
            level.dimension.map_or(1.0, |at| (level.span.min(self.units[leader].trips[at]) / level.step).ceil())
        };
        group.levels[&leader].iter().map(trips).product()
    }
}
