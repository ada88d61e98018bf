//! Plans that keep data close: strips, tiles for the cache, and tiles for registers.

use std::cmp::Ordering::{Equal, Greater, Less};

use super::{Axis, FORK_CYCLES, Group, MOST_UNITS, Plan, Search, THREADED, WORTH_THREADS};
use crate::isl::Result;
use crate::schedule::nest::Part;
use crate::schedule::steps::{jam, nested};

/// The iterations of a loop that stay together when its body is distributed, so that each part finds the data of the one
/// before in the cache.
const STRIP: u32 = 8;
/// How often the loops around an innermost one may be unrolled.
const UNROLLINGS: [[u32; 2]; 6] = [[1, 1], [1, 4], [4, 1], [4, 2], [2, 4], [4, 4]];
const MOST_UNROLLED_NODES: usize = 400;

impl Search<'_, '_, '_, '_> {
    /// Distributes the body of the input's next loop only within short runs of its iterations.
    pub(super) fn in_strips(&mut self, group: &Group) -> Result<Option<Plan>> {
        let next = |&unit: &usize| (unit, (self.free(group, unit)[0], self.row(unit, self.free(group, unit)[0])));
        let (axis, leader): (Axis, _) = (group.levels.keys().map(next).collect(), self.leader(group));
        if group.levels.len() > MOST_UNITS
            || self.units[leader].trips[axis[&leader].0] < 4.0 * f64::from(STRIP)
            || !self.pairs_along(&group.pairs, &axis, Greater)?.is_empty()
        {
            return Ok(None);
        }
        let is_parallel = self.pairs_along(&group.pairs, &axis, Less)?.is_empty();
        let mut inner = Group { is_tiled: true, ..self.inside(group, &axis, STRIP, false, is_parallel) };
        self.with_threads(group, is_parallel, |this, forks| {
            inner.has_threads = group.has_threads || forks;
            let Some(Plan { nests, cycles }) = this.sequence(&inner)? else { return Ok(None) };
            Ok(Some(Plan { nests: vec![this.new_loop(group, &axis, Part::Tile(STRIP), nests).into()], cycles }))
        })
    }

    /// Tiles a permutable band. Its parallel loops go outside; if it has none, threads take the tiles of a wavefront.
    pub(super) fn in_tiles(
        &mut self,
        group: &Group,
        band: &[Axis],
        (along_rows, across): (u32, u32),
    ) -> Result<Option<Plan>> {
        let (leader, mut tiles) = (self.leader(group), Vec::new());
        let unit = &self.units[leader];
        let walks_rows = |axis: &&Axis| {
            let contiguous =
                unit.references.iter().filter(|it| it.is_contiguous_in(axis[&leader].0) && !it.is_temporary);
            contiguous.map(|it| 1 + it.writes.len()).sum::<usize>()
        };
        let row_walker = band.iter().max_by_key(walks_rows);
        for axis in band {
            let size = if Some(axis) == row_walker { along_rows } else { across };
            if unit.trips[axis[&leader].0] > f64::from(size) {
                tiles.push((axis, size, self.pairs_along(&group.pairs, axis, Less)?.is_empty()));
            }
        }
        if tiles.len() < band.len() {
            return Ok(None);
        }
        let has_parallel_loop = tiles.iter().any(|&(.., is_parallel)| is_parallel);
        if self.threads && !group.has_threads {
            tiles.sort_by_key(|&(.., is_parallel)| !is_parallel);
        }
        let mut inner = tiles.iter().fold(group.clone(), |inner, &(axis, size, is_parallel)| {
            self.inside(&inner, axis, size, false, is_parallel)
        });
        inner.is_tiled = true;
        let chain = |this: &Self, body| {
            let mut chain: Vec<_> =
                tiles.iter().map(|&(axis, size, _)| this.new_loop(group, axis, Part::Tile(size), Vec::new())).collect();
            chain.last_mut().expect("a band has loops").body = body;
            chain
        };
        if self.threads && !group.has_threads && !has_parallel_loop {
            inner.has_threads = true;
            let Some(Plan { nests, cycles }) = self.sequence(&inner)? else { return Ok(None) };
            let counts = tiles
                .iter()
                .take(2)
                .map(|&(axis, size, _)| self.units[leader].trips[axis[&leader].0] / f64::from(size));
            let threaded = (THREADED + 0.1) * cycles + FORK_CYCLES * self.runs(group) * counts.sum::<f64>();
            let mut chain = chain(self, nests);
            if threaded < WORTH_THREADS * cycles {
                chain[0].part = Part::Wavefront(tiles[0].1, vec![(chain[1].rows.clone(), tiles[1].1)]);
                chain[1].is_parallel = true;
            }
            return Ok(Some(Plan {
                cycles: if chain[1].is_parallel { threaded } else { cycles },
                nests: vec![nested(chain)],
            }));
        }
        self.with_threads(group, tiles[0].2, |this, forks| {
            inner.has_threads = group.has_threads || forks;
            Ok(this
                .sequence(&inner)?
                .map(|Plan { nests, cycles }| Plan { nests: vec![nested(chain(this, nests))], cycles }))
        })
    }

    /// The best order of a unit's last loops, which are permutable, with some unrolled and jammed into the innermost.
    pub(super) fn register_tile(&mut self, group: &Group, band: &[Axis]) -> Result<Option<Plan>> {
        let (unit, mut best) = (self.leader(group), None::<Plan>);
        let orders: &[&[usize]] = if band.len() == 2 {
            &[&[0, 1], &[1, 0]]
        } else {
            &[&[0, 1, 2], &[1, 0, 2], &[0, 2, 1], &[2, 0, 1], &[1, 2, 0], &[2, 1, 0]]
        };
        for (order, unrolling) in
            orders.iter().flat_map(|order| UNROLLINGS.iter().map(move |unrolling| (order, unrolling)))
        {
            let (ignored, factors) = unrolling.split_at(3 - band.len());
            let is_long = |(&at, &factor): (&usize, &u32)| {
                factor == 1 || self.units[unit].trips[band[at][&unit].0] >= 4.0 * f64::from(factor)
            };
            if ignored.iter().any(|&factor| factor > 1)
                || !order.iter().zip(factors).all(is_long)
                || factors.iter().product::<u32>() as usize * self.units[unit].size > MOST_UNROLLED_NODES
            {
                continue;
            }
            let (mut inner, mut may_fork) = (group.clone(), false);
            for (depth, (&at, &factor)) in order.iter().zip(factors.iter().chain(&[1])).enumerate() {
                let is_parallel = self.pairs_along(&inner.pairs, &band[at], Less)?.is_empty();
                may_fork |= is_parallel && depth == 0;
                // The copies of an unrolled loop share an iteration, so its dependences reach the loops inside.
                let pairs =
                    if factor > 1 { inner.pairs.clone() } else { self.pairs_along(&inner.pairs, &band[at], Equal)? };
                inner = Group { pairs, ..self.inside(&inner, &band[at], factor, factor > 1, is_parallel) };
            }
            let Plan { nests, cycles } = self.leaf(&inner);
            let mut chain: Vec<_> =
                order.iter().map(|&at| self.new_loop(group, &band[at], Part::Whole, Vec::new())).collect();
            chain[band.len() - 1].body = nests;
            for (depth, &factor) in factors.iter().enumerate().filter(|&(_, &factor)| factor > 1) {
                jam(&mut chain[depth..], factor);
            }
            let plan = Plan { nests: vec![nested(chain)], cycles };
            let plan = self.with_threads(group, may_fork, |_, _| Ok(Some(plan.clone())))?;
            best = best.into_iter().chain(plan).min_by(|a, b| a.cycles.total_cmp(&b.cycles));
        }
        Ok(best)
    }
}
