//! isl's array dataflow analysis, for accesses in a loop nest.

use std::ffi::{c_int, c_void};

use super::binding::{Argument, Outcome, Raw};
use super::{Error, Map, Result};

type LevelBefore = extern "C" fn(first: *mut c_void, second: *mut c_void) -> c_int;
type Visit = extern "C" fn(dependence: Raw, must: c_int, source: *mut c_void, user: *mut c_void) -> c_int;

unsafe extern "C" {
    fn isl_access_info_alloc(sink: Raw, token: *mut c_void, order: LevelBefore, sources: c_int) -> Raw;
    fn isl_access_info_add_source(info: Raw, source: Raw, must: c_int, token: *mut c_void) -> Raw;
    fn isl_access_info_compute_flow(info: Raw) -> Raw;
    fn isl_flow_foreach(flow: Raw, visit: Visit, user: *mut c_void) -> c_int;
}

object!(Flow, free isl_flow_free);

/// An access and its place in the program's text.
#[derive(Clone)]
pub(crate) struct FlowAccess<'c> {
    /// From the counters of the enclosing loops to elements.
    pub relation: Map<'c>,
    /// Its place, or its loop's, at each depth, and then its place within its statement.
    pub place: Vec<i64>,
    /// Whether it hides the sources before it.
    pub kills: bool,
}

extern "C" fn level_before(first: *mut c_void, second: *mut c_void) -> c_int {
    // SAFETY: every token is a `FlowAccess` that `flow` borrows.
    let [first, second] = [first, second].map(|token| unsafe { &(*token.cast::<FlowAccess<'_>>()).place });
    let loops = first.len().min(second.len()).saturating_sub(2);
    let shared = first.iter().zip(second).take(loops).take_while(|(a, b)| a == b).count();
    2 * shared as c_int + c_int::from(first < second)
}

extern "C" fn collect(dependence: Raw, _must: c_int, source: *mut c_void, user: *mut c_void) -> c_int {
    // SAFETY: `user` is the vector that `flow` lends.
    unsafe { &mut *user.cast::<Vec<(Raw, *mut c_void)>>() }.push((dependence, source));
    0
}

/// For each source, the map from its instances to those of `sink` that touch the same element later, with no killing
/// source between them. `None` stands for an empty map.
pub(crate) fn flow<'c>(sink: &FlowAccess<'c>, sources: &[FlowAccess<'c>]) -> Result<Vec<Option<Map<'c>>>> {
    let context = sink.relation.context;
    for access in sources.iter().chain([sink]) {
        if access.relation.dim(super::Dim::In)? + 2 != access.place.len() {
            return Err(Error::Invalid("an access does not have one dimension for each loop".into()));
        }
    }
    // Unlike the rest of isl, this interface wants the same parameters everywhere.
    let sink_map = sources.iter().try_fold(sink.relation.clone(), |map, it| map.align_params(it.relation.space()?))?;
    let aligned = sources.iter().map(|source| source.relation.clone().align_params(sink_map.space()?));
    let aligned = aligned.collect::<Result<Vec<_>>>()?;
    let token = |access: &FlowAccess<'c>| std::ptr::from_ref(access).cast_mut().cast::<c_void>();
    let mut found: Vec<(Raw, *mut c_void)> = Vec::new();
    // SAFETY: the tokens outlive `flow` and are only read. Each call takes its arguments and passes a null on.
    let (status, found) = unsafe {
        let mut info =
            isl_access_info_alloc(sink_map.into_raw(), token(sink), level_before, sources.len().max(1) as c_int);
        for (source, map) in sources.iter().zip(aligned) {
            info = isl_access_info_add_source(info, map.into_raw(), source.kills.into(), token(source));
        }
        let flow = Flow::from_raw(context, isl_access_info_compute_flow(info))?;
        let status = isl_flow_foreach(flow.raw, collect, (&raw mut found).cast());
        (status, found.into_iter().map(|(raw, source)| (Map::from_raw(flow.context, raw), source)).collect::<Vec<_>>())
    };
    context.check(status == 0)?;
    let mut maps: Vec<Option<Map<'c>>> = sources.iter().map(|_| None).collect();
    for (map, source) in found {
        let slot = &mut maps[(source.addr() - sources.as_ptr().addr()) / size_of::<FlowAccess<'_>>()];
        *slot = Some(match slot.take() {
            Some(earlier) => earlier.union(map?)?,
            None => map?,
        });
    }
    Ok(maps)
}
