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
    /// An [envelope](Self::envelope) of the terms that may make a goal negative.
    pub(super) fn threat(&self, domain: &Conjunction, goal: &Poly) -> Option<Poly> {
        self.envelope(domain, &self.harmful_terms(goal))
    }

    /// Whether a goal's constant outweighs its threat.
    pub(super) fn is_outweighed(&self, threat: &Poly, constant: i128) -> bool {
        let term = |&(monomial, scale): &(Monomial, i128)| {
            let (below, above) = self.reach(monomial);
            below.zip(above).and_then(|(below, above)| below.max(above).checked_mul(scale))
        };
        let total = threat.terms().iter().try_fold(0i128, |sum, own| sum.checked_add(term(own)?));
        total.is_some_and(|total| total <= constant)
    }

    /// Bounds on single parameters under which a constant of at least 2^62 outweighs a threat.
    pub(super) fn oversized(&mut self, threat: &Poly) -> Option<Vec<Violation>> {
        let mut found = Vec::new();
        for &(monomial, scale) in threat.terms() {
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
        let of_factors = self.product_interval(monomial, Self::bounds);
        let product = (monomial.degree() > 1).then(|| self.find(&VarKind::Product(monomial))).flatten();
        let learnt = product.map(|product| self.bounds(product)).unwrap_or_default();
        let max = of_factors.max.into_iter().chain(learnt.max).min();
        (of_factors.min.max(learnt.min).map(|min| (-min).max(0)), max.map(|max| max.max(0)))
    }

    /// A polynomial with positive coefficients that, at the parameters' magnitudes, is at least this one's magnitude.
    fn envelope(&self, domain: &Conjunction, poly: &Poly) -> Option<Poly> {
        let mut terms = Vec::with_capacity(2 * poly.terms().len());
        for &(monomial, scale) in poly.terms() {
            let (fixed, varying) = monomial.partition(|var| self.depth(var) == 0);
            if varying == Monomial::ONE {
                terms.push((monomial, scale.abs()));
                continue;
            }
            let times = |product: Poly, &var: &Var| Some(&product * &self.var_envelope(domain, var)?);
            let product = varying.factors().iter().try_fold(Poly::term(fixed, scale.abs()), times)?;
            terms.extend_from_slice((!product.is_overflowed()).then(|| product.terms())?);
        }
        Some(Poly::from_terms(terms)).filter(|sum| !sum.is_overflowed() && !poly.is_overflowed())
    }

    fn var_envelope(&self, domain: &Conjunction, var: Var) -> Option<Poly> {
        let depth = self.depth(var);
        match self.kind(var) {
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
