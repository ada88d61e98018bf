//! Array contraction: how many copies of an expanded scalar a schedule keeps alive at once.

use super::{Extent, Generator};
use crate::isl::{Dim, Error, Map, Result, Val};
use crate::schedule::by_statement;
use crate::scop::{AccessId, ArrayId};

/// Where the copies of one expanded scalar or array lie.
#[derive(Clone, Debug)]
pub(crate) struct Storage {
    /// For each dimension, whether copies that differ in it need places of their own.
    pub is_kept: Vec<bool>,
    /// Present if any dimension is kept.
    pub extent: Option<Extent>,
}

impl<'c> Generator<'_, '_, 'c> {
    /// One for each array, which is `None` for those that stay in the program's own memory. `copied` do not, and
    /// need a schedule.
    pub fn storage(&self, copied: &[ArrayId]) -> Result<Vec<Option<Storage>>> {
        let scop = self.polyhedra.scop;
        let is_expanded = !copied.is_empty() || scop.arrays.iter().any(|array| array.base.is_none() && array.rank > 0);
        let times = match self.schedule.filter(|_| is_expanded) {
            Some(schedule) => by_statement(scop, &schedule.flat()?)?,
            // In the original order, one copy is alive at a time.
            None => vec![None; scop.statements.len()],
        };
        let storage = |(index, array): (usize, &crate::scop::Array)| {
            if array.base.is_some() && !copied.contains(&ArrayId(index)) {
                return Ok(None);
            }
            let lives = if array.rank > 0 { self.lives(ArrayId(index), &times)? } else { None };
            let is_kept = lives.map_or_else(|| Ok(vec![false; array.rank]), kept_dimensions)?;
            let unbounded = || Error::Invalid(format!("{} needs copies without end", array.name));
            let extent =
                is_kept.contains(&true).then(|| self.extent(ArrayId(index))?.ok_or_else(unbounded)).transpose()?;
            Ok(Some(Storage { is_kept, extent }))
        };
        scop.arrays.iter().enumerate().map(storage).collect()
    }

    /// The map from each element to the times at which it is accessed, by the statements that have times.
    pub(super) fn lives(&self, array: ArrayId, times: &[Option<Map<'c>>]) -> Result<Option<Map<'c>>> {
        let (scop, mut lives) = (self.polyhedra.scop, None::<Map>);
        for (index, access) in scop.accesses.iter().enumerate().filter(|(_, access)| access.array == array) {
            let Some(times) = &times[access.statement.0] else { continue };
            let relation = scop.isl_access(self.polyhedra.context, AccessId(index))?;
            let own = relation
                .intersect_domain(self.polyhedra.domain(access.statement)?)?
                .reverse()?
                .apply_range(times.clone())?;
            lives = Some(match lives {
                Some(lives) => lives.union(own)?.coalesce()?,
                None => own,
            });
        }
        Ok(lives)
    }
}

/// Each copy lives within one iteration of some outer loops. Those of different iterations may share a place.
fn kept_dimensions(lives: Map) -> Result<Vec<bool>> {
    let (rank, mut outer) = (lives.dim(Dim::Out)?, 0);
    let spans = lives.clone().reverse()?.apply_range(lives.clone())?;
    while outer < rank && !differ_in(&spans, outer)? {
        outer += 1;
    }
    let iterations = lives.project_out(Dim::Out, outer, rank - outer)?;
    let together = iterations.clone().apply_range(iterations.reverse()?)?;
    (0..together.dim(Dim::In)?).map(|at| differ_in(&together, at)).collect()
}

/// Whether the two sides of a symmetric relation can differ in a dimension.
fn differ_in(pairs: &Map, at: usize) -> Result<bool> {
    Ok(!pairs.clone().order_lt(Dim::In, at, Dim::Out, at)?.is_empty()?)
}

impl Storage {
    /// Whether one iteration of a loop uses a place that another does too. `lives` has the counters up to that loop's.
    pub(super) fn is_reused(&self, lives: Map) -> Result<bool> {
        let dropped = self.is_kept.iter().enumerate().rev().filter(|(_, is_kept)| !**is_kept);
        let places = dropped.into_iter().try_fold(lives, |lives, (at, _)| lives.project_out(Dim::In, at, 1))?;
        let (last, context) = (places.dim(Dim::Out)? - 1, places.context());
        let distances = places.clone().reverse()?.apply_range(places)?.deltas()?;
        let same_run = (0..last).try_fold(distances, |set, at| set.fix(Dim::SET, at, Val::new(context, 0)?))?;
        Ok(!same_run.at_least(Dim::SET, last, Val::new(context, 1)?)?.is_empty()?)
    }
}
