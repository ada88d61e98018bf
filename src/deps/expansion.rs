//! Gives each iteration its own copy of a private scalar, which removes the dependences that only reuse its storage.

use super::polyhedra::within_iteration;
use super::{LoopAnalysis, Polyhedra};
use crate::isl::{Dim, Map, Result};
use crate::model::ScopInfo;

/// The model in which each scalar is subscripted by the counters of the loops that it is private to, and the name and
/// the new rank of each such scalar.
pub(crate) fn expand_scalars(polyhedra: &Polyhedra<'_, '_>) -> Result<(ScopInfo, Vec<(String, usize)>)> {
    let analysis = LoopAnalysis::new(polyhedra);
    let mut relations = vec![None; polyhedra.sites.len()];
    let mut expanded = Vec::new();
    for sites in polyhedra.written_arrays.iter().filter(|sites| sites[0].is_ssa && !sites[0].escapes) {
        polyhedra.context.renew_quota();
        let mut rank = sites.iter().map(|site| site.shared_depth(&sites[0])).min().unwrap_or(0);
        while rank > 0 && !analysis.is_private(sites, sites.len(), rank - 1)? {
            rank -= 1;
        }
        if rank == 0 {
            continue;
        }
        let name = &sites[0].access.array;
        for site in sites {
            let widened = Map::parse(polyhedra.context, &site.access.relation)?.insert_dims(Dim::Out, 0, rank)?;
            let relation = within_iteration(widened, rank)?.with_tuple_name(Dim::Out, name)?;
            relations[site.id] = Some(relation.to_text()?);
        }
        expanded.push((name.clone(), rank));
    }
    let mut scop = polyhedra.scop.clone();
    let accesses = scop.statements.iter_mut().flat_map(|statement| &mut statement.accesses);
    for (access, relation) in accesses.zip(relations).filter_map(|(access, relation)| Some((access, relation?))) {
        access.relation = relation;
    }
    Ok((scop, expanded))
}
