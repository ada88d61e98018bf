//! Keeps a polynomial away from the limits of a type by bounding each of its terms, with no elimination.
//!
//! The exact condition for each access of a nest would be a long inequality of its own. A few round bounds serve
//! them all, and no real size comes near them.

use super::{Conjunction, Linear, Monomial, Poly, Solver, Var, VarKind, Violation};

/// A polynomial has fewer than 2^7 terms, so terms below `2^TERM_BITS` sum to less than `2^62`.
const TERM_BITS: u32 = 55;
/// A tighter bound on a size could exclude real runs.
const MIN_BOUND_BITS: u32 = 32;

impl Solver {
    /// Whether the constant of `goal >= 0` outweighs all its other terms together.
    pub(super) fn is_outweighed_by_constant(&self, domain: &Conjunction, goal: &Poly) -> bool {
        let term = |&(monomial, scale): &(Monomial, i128)| {
            let (below, above) = self.reach(monomial);
            below.zip(above).and_then(|(below, above)| below.max(above).checked_mul(scale))
        };
        let total = |envelope: Poly| envelope.terms().iter().try_fold(0i128, |sum, own| sum.checked_add(term(own)?));
        self.envelope(domain, &self.harmful_terms(goal)).and_then(total).is_some_and(|total| total <= goal.constant())
    }

    /// Bounds on single parameters under which a goal with a constant of at least 2^62 holds.
    pub(super) fn oversized(&mut self, domain: &Conjunction, goal: &Poly) -> Option<Vec<Violation>> {
        let envelope = self.envelope(domain, &self.harmful_terms(goal)).filter(|_| goal.constant() >= 1 << 62)?;
        let mut found = Vec::new();
        for &(monomial, scale) in envelope.terms() {
            let bits = TERM_BITS.checked_sub(128 - (scale - 1).leading_zeros())?;
            let (below, above) = self.reach(monomial);
            for (reach, sign) in [(below, -1), (above, 1)] {
                if reach.is_none_or(|reach| reach > 1 << bits) {
                    let excess = self
                        .linear(&Poly::term(monomial, sign))
                        .filter(|_| bits >= MIN_BOUND_BITS)?
                        .plus(-(1 << bits) - 1);
                    found.push(Violation { causes: vec![excess], guards: Vec::new() });
                }
            }
        }
        Some(found)
    }

    /// The terms that may be negative.
    fn harmful_terms(&self, goal: &Poly) -> Poly {
        let is_natural = |monomial: &Monomial| monomial.factors().iter().all(|&var| self.bounds(var).is_at_least(0));
        goal.filter(|monomial, scale| *monomial != Monomial::ONE && !(scale > 0 && is_natural(monomial)))
    }

    /// How far below and above zero a product of parameters can be.
    fn reach(&self, monomial: Monomial) -> (Option<i128>, Option<i128>) {
        let of_factors = self.interval(&Poly::term(monomial, 1));
        let learnt = self.find(&VarKind::Product(monomial)).map(|product| self.bounds(product)).unwrap_or_default();
        let max = of_factors.max.into_iter().chain(learnt.max).min();
        (of_factors.min.max(learnt.min).map(|min| (-min).max(0)), max.map(|max| max.max(0)))
    }

    /// A polynomial with positive coefficients that, at the parameters' magnitudes, is at least this one's magnitude.
    fn envelope(&self, domain: &Conjunction, poly: &Poly) -> Option<Poly> {
        let mut terms = Vec::with_capacity(poly.terms().len());
        for &(monomial, scale) in poly.terms() {
            if !self.varies(&monomial) {
                terms.push((monomial, scale.abs()));
                continue;
            }
            let times = |product: Poly, &var: &Var| Some(&product * &self.var_envelope(domain, var)?);
            let product = monomial.factors().iter().try_fold(Poly::number(scale.abs()), times)?;
            terms.extend_from_slice((!product.is_overflowed()).then(|| product.terms())?);
        }
        Some(Poly::from_terms(terms)).filter(|sum| !sum.is_overflowed() && !poly.is_overflowed())
    }

    fn var_envelope(&self, domain: &Conjunction, var: Var) -> Option<Poly> {
        let depth = self.depth(var);
        match self.kind(var) {
            _ if depth == 0 => Some(Poly::var(var)),
            VarKind::Floor(inner, _) => self.envelope(domain, &self.poly(inner)),
            VarKind::Counter(_) => {
                let is_limit = |bound: &&Linear| {
                    bound.coefficient(var) < 0 && bound.vars().all(|other| other == var || self.depth(other) < depth)
                };
                let limit =
                    domain.0.iter().filter(is_limit).min_by_key(|bound| (bound.is_extreme(), bound.terms().len()))?;
                self.envelope(
                    domain,
                    &self.harmful_terms(&-&self.poly(&limit.without(var))).plus(limit.constant.max(0)),
                )
            }
            _ => None,
        }
    }
}
