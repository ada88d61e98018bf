//! The box around the elements of an array that a SCoP touches.

use super::{Generator, with_vocabulary};
use crate::affine::Conjunction;
use crate::integer::{Expr, Function};
use crate::isl::{Dim, Result, Set};
use crate::scop::{ArrayId, Footprint, Tuple};

/// The least and the greatest subscript in each dimension, in the parameters. They mean nothing unless `is_touched`.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub is_touched: Expr,
    pub bounds: Vec<(Expr, Expr)>,
}

impl Generator<'_, '_, '_> {
    /// `None` if there is no bound, as with a subscript from data.
    pub fn extent(&self, id: ArrayId) -> Result<Option<Extent>> {
        let (scop, context, rank) = (self.polyhedra.scop, self.polyhedra.context, self.polyhedra.scop[id].rank);
        if rank == 0 {
            return Ok(Some(Extent { is_touched: Expr::TRUE, bounds: Vec::new() }));
        }
        let (tuple, mut parts, mut seen) = (Tuple { name: None, rank }, Vec::new(), Vec::new());
        for access in scop.accesses.iter().filter(|access| access.array == id) {
            // A scalar is read also in the instances that do not use it.
            let always = |it: &Footprint| Footprint { when: Conjunction::default(), subscripts: it.subscripts.clone() };
            let footprints = if scop[id].base.is_some() {
                access.footprints.clone()
            } else {
                access.footprints.iter().map(always).collect()
            };
            if !seen.contains(&(access.statement, footprints.clone())) {
                let relation = scop.isl_relation(context, access.statement, tuple, &footprints)?;
                parts
                    .push(relation.intersect_domain(self.polyhedra.domain(access.statement)?)?.range()?.remove_divs()?);
                seen.push((access.statement, footprints));
            }
        }
        for load in scop.invariant_loads.iter().filter(|load| load.array == id) {
            parts.push(scop.isl_elements(context, tuple, &load.footprints)?.remove_divs()?);
        }
        let Some(first) = parts.pop() else {
            return Ok(Some(Extent {
                is_touched: Expr::Number(0),
                bounds: vec![(Expr::Number(0), Expr::Number(0)); rank],
            }));
        };
        let elements =
            parts.into_iter().try_fold(first, Set::union)?.intersect_params(self.known.clone())?.coalesce()?;
        if !elements.is_bounded()? {
            return Ok(None);
        }
        let touched = elements.clone().params()?.remove_divs()?.coalesce()?;
        let is_touched = with_vocabulary(scop, |vocabulary| touched.to_condition(self.known.clone(), vocabulary))?;
        let bounds = (0..rank).map(|at| {
            let line = elements.clone().project_out(Dim::SET, at + 1, rank - at - 1)?.project_out(Dim::SET, 0, at)?;
            self.bounds(line.remove_divs()?.coalesce()?)
        });
        Ok(Some(Extent { is_touched, bounds: bounds.collect::<Result<_>>()? }))
    }

    /// Each convex part of a set of one dimension is asked on its own, as the cases of all together would multiply. One
    /// that is empty offers a bound that every other beats.
    fn bounds(&self, line: Set) -> Result<(Expr, Expr)> {
        let (parts, mut bounds) = (line.convex_parts()?, [Vec::new(), Vec::new()]);
        for part in &parts {
            let exists = part.clone().params()?.remove_divs()?;
            with_vocabulary(self.polyhedra.scop, |vocabulary| {
                let when =
                    if parts.len() > 1 { exists.to_condition(self.known.clone(), vocabulary)? } else { Expr::TRUE };
                for (side, value, beaten) in
                    [(0, part.clone().extreme(false)?, i64::MAX), (1, part.clone().extreme(true)?, -i64::MAX)]
                {
                    let value = if value.is_empty()? {
                        Expr::Number(beaten.into())
                    } else {
                        value.to_expr(value.clone().domain()?, vocabulary)?
                    };
                    let bound = match when == Expr::TRUE {
                        true => value,
                        false => Expr::Apply(Function::Select, vec![when.clone(), value, Expr::Number(beaten.into())]),
                    };
                    if !bounds[side].contains(&bound) {
                        bounds[side].push(bound);
                    }
                }
                Ok::<_, crate::isl::Error>(())
            })?;
        }
        let [least, greatest] = bounds;
        let fold = |bounds: Vec<Expr>, function| {
            bounds.into_iter().reduce(|a, b| a.with(function, b)).unwrap_or(Expr::Number(0))
        };
        Ok((fold(least, Function::Min), fold(greatest, Function::Max)))
    }
}
