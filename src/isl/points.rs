//! Single points: sampling, enumeration and membership.

use std::ffi::{c_int, c_void};

use super::binding::{Outcome, Raw};
use super::{Context, Dim, Error, Result, Set, Val};

unsafe extern "C" {
    fn isl_set_foreach_point(set: Raw, visit: extern "C" fn(Raw, *mut c_void) -> c_int, user: *mut c_void) -> c_int;
}

object!(Point, free isl_point_free);

methods! { Point:
    fn is_void(&self) -> bool = isl_point_is_void;
    fn coordinate(&self, dim: Dim, position: usize) -> Val<'c> = isl_point_get_coordinate_val;
}

methods! { Set:
    fn sample_point(self) -> Point<'c> = isl_set_sample_point;
}

impl Point<'_> {
    fn coordinates(&self, dim: Dim, count: usize) -> Result<Vec<i128>> {
        (0..count).map(|position| self.coordinate(dim, position)?.to_i128()).collect()
    }
}

/// The state of [`Set::points`], which isl hands to [`collect_point`].
struct Enumeration<'c> {
    context: &'c Context,
    dimensions: usize,
    limit: usize,
    points: Result<Vec<Vec<i128>>>,
}

extern "C" fn collect_point(point: Raw, user: *mut c_void) -> c_int {
    // SAFETY: `user` is the enumeration that `Set::points` lends, and the callback owns the point.
    let state = unsafe { &mut *user.cast::<Enumeration<'_>>() };
    let point = unsafe { Point::from_raw(state.context, point) };
    match (point.and_then(|point| point.coordinates(Dim::SET, state.dimensions)), &mut state.points) {
        (Ok(coordinates), Ok(points)) => points.push(coordinates),
        (Err(error), points) => *points = Err(error),
        (Ok(_), Err(_)) => {}
    }
    if state.points.as_ref().is_ok_and(|points| points.len() <= state.limit) { 0 } else { -1 }
}

impl<'c> Set<'c> {
    /// The `dim` coordinates of some point, or `None` if the set is empty.
    pub(crate) fn sample(&self, dim: Dim) -> Result<Option<Vec<i128>>> {
        let point = self.clone().sample_point()?;
        if point.is_void()? { Ok(None) } else { point.coordinates(dim, self.dim(dim)?).map(Some) }
    }

    /// Every point in lexicographic order, or `None` if there are more than `limit`. The set must have no parameters.
    pub(crate) fn points(&self, limit: usize) -> Result<Option<Vec<Vec<i128>>>> {
        if self.dim(Dim::Param)? > 0 {
            return Err(Error::Invalid("cannot enumerate a set with parameters".into()));
        }
        if !self.is_bounded()? {
            return Ok(self.is_empty()?.then(Vec::new));
        }
        let mut state =
            Enumeration { context: self.context, dimensions: self.dim(Dim::SET)?, limit, points: Ok(Vec::new()) };
        // SAFETY: the set and the state outlive the call.
        let status = unsafe { isl_set_foreach_point(self.raw, collect_point, (&raw mut state).cast()) };
        let stopped = state.points.as_ref().is_ok_and(|points| points.len() > limit);
        let checked = self.context.check(status == 0 || stopped);
        let mut points = state.points?;
        checked?;
        points.sort_unstable();
        Ok((!stopped).then_some(points))
    }
}

#[cfg(test)]
impl<'c> super::Map<'c> {
    /// What `point` maps to.
    pub(crate) fn image(&self, point: &[i128]) -> Result<Set<'c>> {
        let fix = |map: Self, (at, &value)| map.fix(Dim::In, at, Val::new(self.context, value)?);
        point.iter().enumerate().try_fold(self.clone(), fix)?.range()
    }
}
