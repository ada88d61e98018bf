//! Makes a branch condition affine at the price of an assumption.

use super::conditions::Conditions;
use super::parameters::Role;
use super::{ScalarEvolution, Truth};
use crate::affine::{Formula, Interval, Monomial, Poly, Var, VarKind};
use crate::detect::obligation::{Obligations, Purpose};
use crate::ir::ValueId;

/// A comparison against a constant this large is a test for overflow.
const TYPE_LIMIT: u128 = 1 << 30;

impl Conditions<'_, '_> {
    /// Takes each test of whether two arrays overlap to say that they do not.
    pub(super) fn without_overlap_tests(&mut self, mut truth: Truth, site: ValueId) -> Truth {
        if self
            .evolution
            .solver
            .formula_involves(&truth.formula, &|var| self.evolution.parameters.role(var) == Some(Role::ExactDistance))
        {
            truth.formula = self.decide_overlaps(&truth.formula, Role::ExactDistance, &mut truth.obligations, site);
        }
        truth
    }

    /// Rewrites the comparisons that are not affine, as far as that is possible.
    pub(super) fn made_affine(&mut self, mut truth: Truth, site: ValueId) -> Truth {
        let formula = self.decide_overlaps(&truth.formula, Role::Distance, &mut truth.obligations, site);
        truth.formula = self.linearized(&formula, &mut truth.obligations, site);
        truth
    }

    /// An overlap test bounds the distance between two bases from both sides.
    fn decide_overlaps(
        &mut self,
        formula: &Formula,
        role: Role,
        obligations: &mut Obligations,
        site: ValueId,
    ) -> Formula {
        if let Formula::Both(parts) | Formula::Either(parts) = formula
            && let [Formula::AtLeastZero(first), Formula::AtLeastZero(second)] = &**parts
            && let Some(distance) =
                first.vars().find(|&var| self.evolution.parameters.role(var) == Some(role)).map(Monomial::of)
            && first.coefficient(&distance) == -second.coefficient(&distance)
            && (first + second).as_constant().is_none_or(|width| !(-2..=0).contains(&width))
            && (role == Role::ExactDistance || self.evolution.solver.linear(first).is_none())
        {
            return self.presumed(formula, matches!(formula, Formula::Either(_)), obligations, site);
        }
        formula.map_parts(|part| self.decide_overlaps(part, role, obligations, site))
    }

    fn presumed(&mut self, formula: &Formula, outcome: bool, obligations: &mut Obligations, site: ValueId) -> Formula {
        if self.evolution.failed.withdrawn.contains(&Purpose::RuntimeCheck.at(site))
            || formula.any_atom(&mut |poly| self.evolution.unknowns.cause_among(poly.vars()).is_some())
        {
            return formula.clone();
        }
        self.evolution.obligations.require(
            obligations,
            if outcome { formula.clone() } else { !formula },
            Purpose::RuntimeCheck.at(site),
        );
        Formula::Constant(outcome)
    }

    pub(super) fn linearized(&mut self, formula: &Formula, obligations: &mut Obligations, site: ValueId) -> Formula {
        let Formula::AtLeastZero(poly) = formula else {
            return formula.map_parts(|part| self.linearized(part, obligations, site));
        };
        if self.evolution.solver.linear(poly).is_some() || self.evolution.unknowns.cause_among(poly.vars()).is_some() {
            formula.clone()
        } else if poly.constant().unsigned_abs() >= TYPE_LIMIT {
            self.presumed(formula, poly.constant() > 0, obligations, site)
        } else {
            self.in_strips(poly, obligations, site)
                .or_else(|| self.in_steps(poly, obligations, site))
                .unwrap_or_else(|| formula.clone())
        }
    }

    /// `step * q + r >= 0`, for an invariant and positive step, as a condition on `q`.
    fn in_steps(&mut self, poly: &Poly, obligations: &mut Obligations, site: ValueId) -> Option<Formula> {
        let (step, mut quotient, rest) = self.evolution.in_multiples(poly)?;
        match rest.as_constant() {
            Some(0) => {}
            Some(-1) => quotient = quotient.plus(-1),
            _ => {
                // floor((-r - 1) / s) is -floor(r / s) - 1, so a condition and its opposite share one parameter.
                let is_opposite = rest.leading()?.1 < 0;
                let dividend = if is_opposite { rest.subtracted_from(-1) } else { rest };
                let steps = Poly::var(self.evolution.quotient(dividend, step.clone()));
                quotient = if is_opposite { (&quotient - &steps).plus(-1) } else { &quotient + &steps };
            }
        }
        self.evolution.solver.linear(&quotient)?;
        self.evolution.obligations.require(
            obligations,
            self.evolution.solver.at_least_zero(step.plus(-1)),
            Purpose::PositiveStep.at(site),
        );
        Some(self.evolution.solver.at_least_zero(quotient))
    }
}

impl ScalarEvolution<'_> {
    /// A polynomial as `step * q + r`, where only `q` varies and the step is no constant.
    pub(super) fn in_multiples(&self, poly: &Poly) -> Option<(Poly, Poly, Poly)> {
        let solver = &self.solver;
        let is_scaled = |var: &Var| solver.depth(*var) > 0 && poly.split(*var).0.as_constant().is_none();
        let (factor, _) = poly.split(poly.vars().find(is_scaled)?);
        let unit = factor.divided(factor.content() * factor.leading()?.1.signum());
        let scale = poly.divided_by(&unit).0.filter(|monomial, _| solver.varies(monomial)).content();
        let step = Some(unit.scaled(scale)).filter(|step| solver.is_invariant(step))?;
        let (quotient, rest) = poly.divided_by(&step);
        solver.is_invariant(&rest).then_some((step, quotient, rest))
    }

    pub(super) fn quotient(&mut self, dividend: Poly, step: Poly) -> Var {
        self.solver.var(VarKind::Quotient(dividend, step), 0, Interval::default())
    }
}
