//! Gives each iteration its own copy of a private scalar or array, which removes the dependences that only reuse its
//! storage.

use super::Polyhedra;
use super::privacy::Private;
use super::site::{Site, written_arrays};
use super::solver::Solver;
use crate::affine::{self, Conjunction, Interval, Linear, Var, VarKind};
use crate::isl::Result;
use crate::scop::{ArrayId, Footprint, Scop};

/// The model in which each scalar is subscripted by the counters of the loops that it is private to, and those scalars.
pub(crate) fn expand_scalars(polyhedra: &Polyhedra<'_, '_>) -> Result<(Scop, Vec<ArrayId>)> {
    let (scop, expanded) = expand(polyhedra, |site| site.is_ssa() && !site.array.escapes);
    Ok((scop, expanded.into_iter().map(|(private, _)| private.array).collect()))
}

/// The same for memory, whose own subscripts follow those counters. Each array comes with the number of the counters.
pub(crate) fn expand_arrays(
    polyhedra: &Polyhedra<'_, '_>,
    is_wanted: impl Fn(ArrayId) -> bool,
) -> (Scop, Vec<(Private, usize)>) {
    let is_read_once = |array| polyhedra.scop.invariant_loads.iter().any(|load| load.array == array);
    expand(polyhedra, |site| {
        !site.is_ssa() && site.array.rows.is_none() && !is_read_once(site.access.array) && is_wanted(site.access.array)
    })
}

fn expand(polyhedra: &Polyhedra<'_, '_>, is_wanted: impl Fn(&Site) -> bool) -> (Scop, Vec<(Private, usize)>) {
    let (mut scop, mut expanded) = (polyhedra.scop.clone(), Vec::new());
    let mut solver = Solver::new(polyhedra.scop, polyhedra.context.quota());
    for sites in written_arrays(polyhedra.scop).iter().filter(|sites| is_wanted(&sites[0])) {
        let Some((depth, private)) = innermost_privacy(&mut solver, sites) else { continue };
        let loops = &sites[0].statement.loops[..depth];
        // An array that the iterations do not share has nothing to gain.
        if !sites[0].is_ssa() && loops.iter().all(|&id| solver.plain_conflict(sites, id).is_none()) {
            continue;
        }
        let every = || polyhedra.sites.iter().copied().filter(|site| site.access.array == private.array).collect();
        let sites: Vec<_> = if sites[0].is_ssa() { sites.clone() } else { every() };
        let counters: Vec<_> = loops.iter().map(|&id| Linear::var(scop[id].counter)).collect();
        let mut all =
            |site: &Site| site.access.footprints.iter().map(|it| prefixed(&mut scop, it, &counters)).collect();
        let Some(footprints) = sites.iter().map(&mut all).collect::<Option<Vec<Vec<_>>>>() else { continue };
        sites.iter().zip(footprints).for_each(|(site, footprints)| scop[site.id].footprints = footprints);
        scop[private.array].rank += depth;
        expanded.push((private, depth));
    }
    (scop, expanded)
}

/// A footprint with more subscripts before its own. The variable that ranges over a dimension moves with it, unless it
/// lies under a floor.
fn prefixed(scop: &mut Scop, footprint: &Footprint, prefix: &[Linear]) -> Option<Footprint> {
    let mut moved = |form: &Linear| {
        form.terms().iter().try_fold(Linear::number(form.constant), |sum, &(var, scale)| {
            let is_element = |it: Var| matches!(scop.solver.kind(it), VarKind::Subscript(_));
            let var = match *scop.solver.kind(var) {
                VarKind::Subscript(dimension) => element(scop, dimension as usize + prefix.len()),
                _ if scop.solver.involves(var, &is_element) => return None,
                _ => var,
            };
            sum.combine(1, &Linear::var(var), scale)
        })
    };
    let when =
        footprint.when.constraints().iter().try_fold(Conjunction::default(), |all, it| Some(all.with(moved(it)?)))?;
    let own = footprint.subscripts.iter().map(moved);
    Some(Footprint { when, subscripts: prefix.iter().cloned().map(Some).chain(own).collect::<Option<_>>()? })
}

/// The variable that ranges over a dimension.
fn element(scop: &mut Scop, dimension: usize) -> Var {
    scop.element_names.resize(scop.element_names.len().max(dimension + 1), String::new());
    if scop.element_names[dimension].is_empty() {
        // No name of a model starts with an underscore.
        scop.element_names[dimension] = format!("_o{dimension}");
    }
    scop.solver.var(VarKind::Subscript(dimension as u32), affine::Solver::INNERMOST, Interval::default())
}

/// The depth of the innermost loop around all accesses to an array in whose iterations it is written before it is read.
fn innermost_privacy<'a>(solver: &mut Solver<'a>, sites: &[Site<'a>]) -> Option<(usize, Private)> {
    let depth = sites.iter().map(|site| site.shared_depth(&sites[0])).min()?;
    let loops = sites[0].statement.loops[..depth].iter().enumerate().rev();
    loops.into_iter().find_map(|(level, &id)| Some((level + 1, solver.privacy(sites, id).filter(|it| !it.is_first)?)))
}
