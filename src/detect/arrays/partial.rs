//! Keeps the affine subscripts of an access that has another from data.
//!
//! Subscripts further in than the data are unaffected by it. Those further out hold only if it stays within its row,
//! which is assumed where the language demands it: in Fortran, and of an index into one of C's array types.

use super::layout::Layout;
use super::{ArrayShape, Footprint};
use crate::affine::{Conjunction, Formula, Monomial, Poly};
use crate::detect::DetectionContext;
use crate::detect::accesses::ByteAccess;
use crate::detect::obligation::Purpose;

impl DetectionContext<'_> {
    /// The offsets that tell an array's parametric strides.
    pub(super) fn telling_offsets(&self, group: &[ByteAccess]) -> Vec<Poly> {
        let mut offsets: Vec<_> = group.iter().flat_map(ByteAccess::spans).map(|span| span.offset.clone()).collect();
        // An affine access that shows no rows would have to be assumed to stay in the first.
        let has_others = !offsets.is_empty();
        for partial in group.iter().filter_map(|access| access.partial.as_ref()) {
            let is_in_rows = |term: &(Monomial, i128)| term.0.degree() > 1;
            let has_columns = partial.known.terms().iter().any(|term| self.evolution.solver.varies(&term.0));
            let selects_row = partial.is_exact && has_columns && partial.data.terms().iter().all(is_in_rows);
            if (selects_row && !has_others) || (has_columns && self.is_fortran()) {
                offsets.push(&partial.known + &partial.data);
            }
        }
        offsets
    }

    pub(super) fn is_fortran(&self) -> bool {
        let module = self.scope.facts.flow.module;
        let name = module.plain_name(module.global(self.scope.function.global).name);
        (name.starts_with("_Q") || name.ends_with('_')) && module.is_from_flang()
    }

    /// The elements that such an access may touch, and whether that rests on the data staying within its row.
    pub(super) fn partial_footprint(
        &mut self,
        layout: &Layout,
        shape: &ArrayShape,
        at: usize,
    ) -> Option<(Footprint, bool)> {
        let (access, solver) = (&layout.group[at], &self.evolution.solver);
        let partial = access.partial.as_ref().filter(|_| shape.strides.len() > 1)?;
        let known = subscripts(&(&partial.known - &shape.origin), &shape.strides)?;
        let data = subscripts(&partial.data, &shape.strides)?;
        let (first, last) = (data.iter().position(|it| !it.is_zero())?, data.iter().rposition(|it| !it.is_zero())?);
        let varies = |subscript: &Poly| subscript.vars().any(|var| solver.depth(var) > 0);
        // A constant beside the data could belong to either of two subscripts, unless it is a lower bound of 1.
        let is_declared = || match (shape.strides[first - 1].as_constant(), known[first].as_constant()) {
            (Some(row), Some(0)) if layout.hints[at].aligned.contains(&row) => true,
            (Some(_), Some(-1 | 0)) | (None, _) => self.is_fortran(),
            _ => false,
        };
        let is_assumed = known[..first].iter().any(varies) && is_declared();
        let fills_element = access.scalar.map(super::layout::scalar_size) == Some(shape.element_size);
        let is_kept = |dimension: usize| if dimension < first { is_assumed } else { dimension > last };
        if !fills_element
            || !(is_assumed || partial.is_exact)
            || !(0..known.len()).any(|it| is_kept(it) && varies(&known[it]))
        {
            return None;
        }
        let mut fits = Formula::TRUE;
        for dimension in (1..known.len()).filter(|&it| is_kept(it)) {
            let room = (&shape.size(dimension)? - &known[dimension]).plus(-1);
            fits = fits.and(solver.at_least_zero(known[dimension].clone())).and(solver.at_least_zero(room));
        }
        let mut footprint = Footprint::default();
        for (dimension, subscript) in known.iter().enumerate() {
            match dimension {
                _ if is_kept(dimension) => self.push_run(&mut footprint, subscript, &Poly::number(1))?,
                0 => footprint.subscripts.push(self.subscript(0)),
                _ => self.push_run(&mut footprint, &Poly::default(), &shape.size(dimension)?)?,
            }
        }
        let reason = Purpose::WithinRow.at(access.instruction);
        self.ensure(&fits, access.domain, &Conjunction::default(), reason).then_some((footprint, is_assumed))
    }
}

/// Divides an offset by each stride in turn, which must leave nothing. A constant goes to the nearest row.
fn subscripts(offset: &Poly, strides: &[Poly]) -> Option<Vec<Poly>> {
    let mut rest = offset.clone();
    let subscript = |stride: &Poly| {
        let (mut steps, _) = rest.filter(|monomial, _| *monomial != Monomial::ONE).divided_by(stride);
        if let Some(bytes) = stride.as_constant() {
            steps = steps.plus((rest.constant() + bytes / 2).div_euclid(bytes));
        }
        rest = &rest - &(&steps * stride);
        steps
    };
    let all = strides.iter().map(subscript).collect();
    rest.is_zero().then_some(all)
}
