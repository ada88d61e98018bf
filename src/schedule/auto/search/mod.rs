//! Searches the orders of one nest. At each depth it distributes as far as the dependences allow, as Allen and Kennedy do,
//! and tries each legal loop, and tiles of a permutable band, around each strongly connected component.

mod axes;
mod groups;
mod tiles;

use std::cmp::Ordering::{Equal, Less};
use std::collections::BTreeMap;

use super::cost::{Level, cycles};
use super::pairs::{Pairs, PairsId};
use super::units::Unit;
use crate::isl::Result;
use crate::schedule::Nest;
use crate::schedule::nest::{Part, Row};

/// With more loops still to place, the outermost stays where it is.
const MOST_PERMUTED: usize = 4;
/// A component with more units keeps the order of its loops.
const MOST_UNITS: usize = 12;
/// The sizes of a tile: along the loop that walks rows, and along the others.
const TILES: [(u32, u32); 2] = [(256, 64), (64, 64)];
/// The share of the time that is left with threads, and the cycles to start and join them.
const THREADED: f64 = 0.55;
const FORK_CYCLES: f64 = 6000.0;
/// Threads must leave less than this share of the time.
const WORTH_THREADS: f64 = 0.8;
/// A plan that departs from the order of the text, or from a simpler one, must gain at least this.
const MARGIN: f64 = 0.95;

pub(super) struct Search<'s, 'p, 'a, 'c> {
    pub units: &'s [Unit],
    pub pairs: Pairs<'p, 'a, 'c>,
    pub threads: bool,
}

#[derive(Clone, Default)]
pub(super) struct Plan {
    pub nests: Vec<Nest>,
    pub cycles: f64,
}

/// Some units, the loops that have been put around each, and the dependences that those leave.
#[derive(Clone)]
struct Group {
    levels: BTreeMap<usize, Vec<Level>>,
    pairs: Vec<PairsId>,
    is_tiled: bool,
    has_threads: bool,
}

/// One loop: for each unit, its own loop that this follows, and the row that it counts.
type Axis = BTreeMap<usize, (usize, Row)>;

impl Plan {
    fn keep_better(best: &mut Option<Self>, other: Option<Self>) {
        if other.as_ref().is_some_and(|other| best.as_ref().is_none_or(|best| other.cycles < MARGIN * best.cycles)) {
            *best = other;
        }
    }

    fn append(&mut self, mut later: Self) {
        self.nests.append(&mut later.nests);
        self.cycles += later.cycles;
    }
}

impl Search<'_, '_, '_, '_> {
    pub fn best_order(&mut self) -> Result<Option<Plan>> {
        self.sequence(&self.whole())
    }

    /// The original order, with threads where they pay.
    pub fn as_written(&mut self, nest: &Nest) -> Result<Plan> {
        self.written(std::slice::from_ref(nest), &self.whole(), 0)
    }

    fn written(&mut self, nests: &[Nest], group: &Group, depth: usize) -> Result<Plan> {
        let mut plan = Plan::default();
        for part in nests.chunk_by(|a, b| a.as_loop().is_none() && b.as_loop().is_none()) {
            let statements = part[0].statements();
            let own = self.part_of(group, |unit| statements.contains(&self.units[unit].statements[0]));
            let Some(it) = part[0].as_loop() else {
                plan.append(self.leaf(&own));
                continue;
            };
            let axis = own.levels.keys().map(|&unit| (unit, (depth, self.row(unit, depth)))).collect();
            plan.append(
                self.in_loop(&own, &axis, |this, inner| this.written(&it.body, inner, depth + 1).map(Some))?
                    .unwrap_or_default(),
            );
        }
        Ok(plan)
    }

    fn leaf(&self, group: &Group) -> Plan {
        let nests =
            group.levels.keys().flat_map(|&unit| &self.units[unit].statements).map(|&id| Nest::Statement(id)).collect();
        Plan { nests, cycles: group.levels.iter().map(|(&unit, levels)| cycles(self.units, unit, levels)).sum() }
    }

    /// `None`, here and below, if the loops around leave no legal order of this kind.
    fn sequence(&mut self, group: &Group) -> Result<Option<Plan>> {
        let (mut plan, components) = (Plan::default(), self.components(group));
        let next_loop =
            |&unit: &usize| self.free(group, unit).first().map(|&dimension| self.units[unit].loops[dimension]);
        let in_one_loop = |a: &Vec<usize>, b: &Vec<usize>| {
            a.iter().chain(b).all(|unit| next_loop(unit).is_some() && next_loop(unit) == next_loop(&a[0]))
        };
        for run in components.chunk_by(in_one_loop).collect::<Vec<_>>() {
            let mut apart = Some(Plan::default());
            for members in run {
                let part = self.component(&self.part_of(group, |unit| members.contains(&unit)))?;
                apart = apart.zip(part).map(|(mut before, part)| {
                    before.append(part);
                    before
                });
            }
            if run.len() > 1 && !group.is_tiled {
                let together =
                    self.in_strips(&self.part_of(group, |unit| run.iter().any(|members| members.contains(&unit))))?;
                Plan::keep_better(&mut apart, together);
            }
            let Some(part) = apart else { return Ok(None) };
            plan.append(part);
        }
        Ok(Some(plan))
    }

    fn component(&mut self, group: &Group) -> Result<Option<Plan>> {
        let leader = self.leader(group);
        let free = self.free(group, leader);
        if free.is_empty() {
            return Ok((group.levels.len() == 1).then(|| self.leaf(group)));
        }
        let is_small = free.len() <= MOST_PERMUTED && group.levels.len() <= MOST_UNITS;
        let (mut band, mut best) = (Vec::new(), None);
        for &dimension in &free[..if is_small { free.len() } else { 1 }] {
            band.extend(self.axis(group, leader, dimension, &band)?);
        }
        for axis in &band {
            let plan = self.in_loop(group, axis, Self::sequence)?;
            Plan::keep_better(&mut best, plan);
        }
        if let (1, [outer], &[_, dimension]) = (group.levels.len(), &band[..], &free[..]) {
            let skewed = self.skewed(group, outer, (leader, dimension))?;
            band.extend(skewed);
        }
        if group.levels.len() == 1 && band.len() == free.len() && (2..=3).contains(&band.len()) {
            let plan = self.register_tile(group, &band)?;
            Plan::keep_better(&mut best, plan);
        }
        for sizes in TILES.into_iter().filter(|_| !group.is_tiled && band.len() > 1) {
            let plan = self.in_tiles(group, &band, sizes)?;
            Plan::keep_better(&mut best, plan);
        }
        Ok(best)
    }

    /// The better of a plan and, if `may_fork`, the same with threads for its outermost loop.
    fn with_threads(
        &mut self,
        group: &Group,
        may_fork: bool,
        mut plan: impl FnMut(&mut Self, bool) -> Result<Option<Plan>>,
    ) -> Result<Option<Plan>> {
        if may_fork
            && self.threads
            && !group.has_threads
            && let Some(mut threaded) = plan(self, true)?
            && let [Nest::Loop(it)] = &mut threaded.nests[..]
        {
            let cycles = THREADED * threaded.cycles + FORK_CYCLES * self.runs(group);
            if cycles < WORTH_THREADS * threaded.cycles {
                (it.is_parallel, threaded.cycles) = (true, cycles);
                return Ok(Some(threaded));
            }
        }
        plan(self, false)
    }

    fn in_loop(
        &mut self,
        group: &Group,
        axis: &Axis,
        mut body: impl FnMut(&mut Self, &Group) -> Result<Option<Plan>>,
    ) -> Result<Option<Plan>> {
        let is_parallel = self.pairs_along(&group.pairs, axis, Less)?.is_empty();
        let mut inner = self.inside(group, axis, 1, false, is_parallel);
        inner.pairs = self.pairs_along(&group.pairs, axis, Equal)?;
        let is_outer = group.levels.keys().any(|&unit| !self.free(&inner, unit).is_empty()) || self.runs(group) == 1.0;
        self.with_threads(group, is_parallel && is_outer, |this, forks| {
            inner.has_threads = group.has_threads || forks;
            let Some(Plan { nests, cycles }) = body(this, &inner)? else { return Ok(None) };
            Ok(Some(Plan { nests: vec![this.new_loop(group, axis, Part::Whole, nests).into()], cycles }))
        })
    }
}
