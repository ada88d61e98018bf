//! Finds an array's parametric strides: the invariant factors by which its accesses multiply their counters.

use std::cmp::Reverse;

use crate::affine::{Poly, Solver, gcd};

const MAX_DIMENSIONS: usize = 8;

/// The strides of some offsets in bytes, outermost first. `None` if no few strides account for all the factors.
pub(super) fn parametric(solver: &Solver, mut rests: Vec<Poly>) -> Option<Vec<Poly>> {
    rests.dedup();
    let mut strides = Vec::new();
    while let Some(unit) = outermost_factor(solver, &rests) {
        if strides.len() == MAX_DIMENSIONS {
            return None;
        }
        let parts: Vec<_> = rests.iter().map(|rest| rest.divided_by(&unit)).collect();
        let scale = parts.iter().fold(0, |divisor, (quotient, _)| gcd(divisor, quotient.content()));
        strides.push(Some(unit.scaled(scale)).filter(|stride| !stride.is_zero() && !stride.is_overflowed())?);
        rests = parts.into_iter().map(|(_, remainder)| remainder).collect();
    }
    Some(strides)
}

/// The factor of the highest degree, with coprime coefficients. Of `n` and `n + 1` it is the plainer, so that a
/// diagonal shares the rows of the other accesses. Of unrelated ones it is that of the outer loop.
fn outermost_factor(solver: &Solver, offsets: &[Poly]) -> Option<Poly> {
    let scaled = offsets.iter().flat_map(|offset| {
        let products = offset.terms().iter().filter(|term| term.0.degree() > 1).flat_map(|term| term.0.factors());
        products.filter(|&&var| solver.depth(var) > 0).map(|&var| (offset.split(var).0, solver.depth(var)))
    });
    let factors: Vec<_> = scaled.filter_map(|(factor, depth)| Some((factor.leading()?, factor, depth))).collect();
    let ((lead, _), ..) = factors.iter().min_by_key(|((lead, _), _, depth)| (Reverse(lead.degree()), *depth))?;
    let ((_, sign), plainest, _) = factors.iter().filter(|it| it.0.0 == *lead).min_by_key(|it| it.1.terms().len())?;
    // An extent such as `high - low + 1` keeps its sign, whichever of its terms leads.
    let is_extent = plainest.constant() > 0 && plainest.terms().iter().any(|term| term.0.degree() > 0 && term.1 > 0);
    Some(plainest.divided(plainest.content() * if is_extent { 1 } else { sign.signum() }))
}
