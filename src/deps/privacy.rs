//! Whether each iteration of a loop can have a copy of its own of a scalar or an array.

use std::ops::Range;

use super::piece::Order;
use super::site::Site;
use super::solver::{Side, Solver};
use crate::affine::Set;
use crate::scop::{AccessId, ArrayId, Footprint, LoopId, Statement};

/// A search for what is not overwritten gives up beyond this many regions.
const MAX_REGIONS: usize = 48;

/// An array through which no value passes from one iteration of a loop to another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Private {
    pub array: ArrayId,
    /// Whether some read may see a value from before the loop.
    pub is_first: bool,
    /// Whether later code may read what the loop wrote.
    pub is_last: bool,
}

impl<'a> Solver<'a> {
    /// `all` are the accesses to one array.
    pub(super) fn privacy(&mut self, all: &[Site<'a>], id: LoopId) -> Option<Private> {
        let (level, levels) = (self.scop[id].level, self.scop.levels(id));
        let (writes, reads): (Vec<Site>, Vec<Site>) =
            all.iter().filter(|it| it.is_in(id)).partition(|it| it.is_write());
        // A running copy is only right if the last to write it is the last to add to its reduction.
        if writes
            .iter()
            .any(|write| write.is_running_copy() && write.reduction_scope(write).is_some_and(|it| it <= level))
        {
            return None;
        }
        if all[0].array.lags_in.contains(&self.scop[id].header) {
            return None;
        }
        let mut is_first = false;
        for &read in &reads {
            for part in self.dataflow(read, &writes, Side::Source, levels.end)?.exposed {
                if self.occurs(&part.when) {
                    is_first = true;
                    let mut elsewhere =
                        |write| levels.clone().any(|it| self.is_written_elsewhere(&part, read, write, it));
                    if writes.iter().any(|&write| elsewhere(write)) {
                        return None;
                    }
                }
            }
        }
        let is_last = self.is_live_after(all, id, is_first);
        let has_last_value = match all[0].is_ssa() {
            _ if !is_last => true,
            // After a may-write, nobody knows which iteration's copy is the last.
            true => writes.iter().all(|write| write.access.is_exact),
            false => (!reads.is_empty() || all[0].array.rank == 0) && self.is_rewritten(&writes, id),
        };
        has_last_value.then_some(Private { array: all[0].access.array, is_first, is_last })
    }

    /// Whether another iteration may write the elements of a part of a read.
    fn is_written_elsewhere(&mut self, part: &Footprint, read: Site<'a>, write: Site<'a>, level: usize) -> bool {
        let unknowns = self.unknowns(Side::Sink, read.array.rank, read.depth());
        let delta = self.delta(level);
        self.access(write.id, Side::Source).parts.iter().any(|written| {
            let Some(pairs) = self.conflict([written, part], Order { level, is_carried: false }, &unknowns, None)
            else {
                return true;
            };
            [delta.complement(), delta.clone().plus(-1)].iter().any(|differ| {
                let mut when = pairs.when.clone();
                self.constrain(&mut when, [differ], &pairs.values).is_none() || self.occurs(&when)
            })
        })
    }

    /// Whether a value that one run of a loop writes may be read after it.
    fn is_live_after(&mut self, all: &[Site<'a>], id: LoopId, is_first: bool) -> bool {
        let array = all[0].array;
        if array.escapes || !(all[0].is_ssa() || array.is_temporary) {
            return true;
        }
        let (level, writes) = (self.scop[id].level, all.iter().copied().filter(Site::is_write).collect::<Vec<_>>());
        all.iter().filter(|site| !site.is_write() && (is_first || !site.is_in(id))).any(|&read| {
            self.dataflow(read, &writes, Side::Source, 0).is_none_or(|found| {
                let mut links = found.links.iter().filter(|link| link.write.is_in(id));
                // Memory keeps its values for the SCoP's next run.
                links.any(|link| (!read.is_in(id) || link.order.level < level) && self.occurs(&link.piece.when))
                    || (array.is_temporary && found.exposed.iter().any(|part| self.occurs(&part.when)))
            })
        })
    }

    /// Whether all that an iteration writes is sure to be written by each later one, so that the last leaves the result.
    pub(super) fn is_rewritten(&mut self, writes: &[Site<'a>], id: LoopId) -> bool {
        let iterations = self.iterations(id);
        let mut parts = Vec::new();
        for write in writes {
            parts.extend(self.access(write.id, Side::Source).parts.iter().cloned());
        }
        let end = self.scop.levels(id).end;
        self.scop.levels(id).all(|level| {
            parts.iter().all(|part| self.is_part_rewritten(part, writes, &iterations, level..end) == Some(true))
        })
    }

    /// The iterations of a loop in which something happens, or more, as sinks.
    fn iterations(&mut self, id: LoopId) -> Set {
        let (scop, mut iterations) = (self.scop, Set::default());
        // The test that ends a loop reads a counter in memory once more than the body runs.
        let is_test = |it: &Statement| {
            !it.accesses.is_empty() && it.accesses.clone().all(|at| scop.idioms.counter_reads.contains(&AccessId(at)))
        };
        for statement in scop.statement_ids().filter(|&it| scop[it].loops.contains(&id) && !is_test(&scop[it])) {
            for part in &self.domain(statement, Side::Sink).parts {
                let inner = &self.counters(Side::Sink)[scop.levels(id).end..];
                iterations.push(self.project(&part.when, |var| inner.contains(&var)).set);
            }
        }
        iterations
    }

    /// `levels` tell the iterations apart, and the first of them is later.
    fn is_part_rewritten(
        &mut self,
        part: &Footprint,
        writes: &[Site<'a>],
        iterations: &Set,
        levels: Range<usize>,
    ) -> Option<bool> {
        let level = levels.start;
        let (order, outer) = (Order { level, is_carried: true }, self.unknowns(Side::Sink, 0, level));
        let mut open = Vec::new();
        for when in iterations {
            let later = Footprint { when: when.clone(), subscripts: Vec::new() };
            open.push(self.conflict([part, &later], order, &outer, None)?.when);
        }
        for write in writes {
            if open.is_empty() || !self.is_exact(write.id) || write.depth() < levels.end {
                continue;
            }
            let mut counters = self.counters(Side::Sink)[..write.depth()].to_vec();
            counters.drain(levels.clone());
            for later in &self.access(write.id, Side::Sink).parts {
                let pairs = self.touching(later, Side::Sink, part, order, &counters)?;
                for cell in self.nearest(&pairs, &counters, Side::Sink)? {
                    open = Some(self.subtract(open, &cell.when)).filter(|rest| rest.len() <= MAX_REGIONS)?;
                }
            }
        }
        Some(!open.iter().any(|region| self.occurs(region)))
    }
}
