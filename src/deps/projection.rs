//! Fourier-Motzkin elimination that knows when it has lost nothing over the integers (Pugh's exact and dark shadows).

use smallvec::SmallVec;

use super::solver::Solver;
use crate::affine::{Conjunction, Interval, Linear, Var, VarKind};

/// An elimination that would make more constraints than this drops them instead.
const MAX_NEW_CONSTRAINTS: usize = 256;
/// How often a bound is moved inwards because no integer point lies on it.
const MAX_TIGHTENINGS: usize = 8;

/// A superset of a projection.
pub(super) struct Shadow {
    pub set: Conjunction,
    pub is_exact: bool,
}

/// How the constraints bound one variable, from below and from above.
struct Uses {
    var: Var,
    counts: [usize; 2],
    is_scaled: [bool; 2],
}

impl Solver<'_> {
    /// Projects out the variables that pass the test, and the floors over them.
    pub(super) fn project(&self, set: &Conjunction, test: impl Fn(Var) -> bool) -> Shadow {
        let is_eliminated = |var| self.space.involves(var, &|var| !self.space.is_floor(var) && test(var));
        let mut shadow = Shadow { set: set.clone(), is_exact: true };
        if set.vars().any(|var| self.space.is_floor(var)) {
            for floor in self.with_dividends(set.vars()).into_iter().filter(|&var| is_eliminated(var)) {
                self.definition(floor).into_iter().flatten().for_each(|it| shadow.set.push(it.tightened()));
            }
        }
        let mut uses = Vec::<Uses>::with_capacity(16);
        loop {
            uses.clear();
            shadow.set.constraints().iter().flat_map(Linear::terms).for_each(|&(var, scale)| {
                let own = match uses.iter_mut().find(|it| it.var == var) {
                    Some(own) => own,
                    None => uses.push_mut(Uses { var, counts: [0; 2], is_scaled: [false; 2] }),
                };
                own.counts[usize::from(scale < 0)] += 1;
                own.is_scaled[usize::from(scale < 0)] |= scale.abs() > 1;
            });
            let is_affordable = self.space.spend(shadow.set.constraints().len() * (1 + uses.len() / 32));
            uses.retain(|it| is_eliminated(it.var));
            let is_free = |it: &&Uses| it.counts.contains(&0) || !is_affordable;
            let free: SmallVec<[Var; 16]> = uses.iter().filter(is_free).map(|it| it.var).collect();
            let cost = |it: &&Uses| (it.is_scaled == [true; 2], it.counts[0] * it.counts[1]);
            match uses.iter().min_by_key(cost) {
                None => return shadow,
                Some(cheapest) if free.is_empty() => self.eliminate(&mut shadow, cheapest.var),
                Some(_) => {
                    shadow.is_exact &= is_affordable;
                    shadow.set.retain(|constraint| !constraint.vars().any(|var| free.contains(&var)));
                }
            }
        }
    }

    fn eliminate(&self, shadow: &mut Shadow, var: Var) {
        let [mut lower, mut upper]: [SmallVec<[Linear; 4]>; 2] = Default::default();
        shadow.set.retain(|constraint| {
            match constraint.coefficient(var) {
                0 => return true,
                1.. => lower.push(constraint.clone()),
                _ => upper.push(constraint.clone()),
            }
            false
        });
        // With an equality, the other combinations follow from those that substitute it.
        let is_equality = |low: &&Linear| low.coefficient(var) == 1 && upper.contains(&low.negated());
        let equality = lower.iter().find(is_equality).map(|low| (low, low.negated()));
        let count = lower.len() * upper.len();
        if !self.space.spend(count) || (count > MAX_NEW_CONSTRAINTS && equality.is_none()) {
            return shadow.is_exact = false;
        }
        for (low, high) in lower.iter().flat_map(|low| upper.iter().map(move |high| (low, high))) {
            if equality.as_ref().is_some_and(|equality| low != equality.0 && *high != equality.1) {
                continue;
            }
            let (rise, fall) = (low.coefficient(var), -high.coefficient(var));
            let sum = low.combine(fall, high, rise);
            let gap = i128::from(rise - 1) * i128::from(fall - 1);
            shadow.is_exact &= sum.as_ref().is_some_and(|sum| gap == 0 || sum.as_constant() >= Some(gap));
            sum.into_iter().for_each(|sum| shadow.set.push(sum.tightened()));
        }
    }

    /// The two constraints that define a floor.
    pub(super) fn definition(&self, var: Var) -> Option<[Linear; 2]> {
        let VarKind::Floor(dividend, divisor) = self.space.kind(var) else { return None };
        let remainder = dividend.combine(1, &Linear::var(var), -divisor)?;
        Some([remainder.negated().plus(i128::from(divisor - 1)), remainder])
    }

    /// Bounds below `farthest` in magnitude on a form, over a set and for valid parameters.
    pub(super) fn bounds(&mut self, set: &Conjunction, form: &Linear, farthest: i128) -> Interval {
        let (probe, mut found) = (self.probe, None::<Interval>);
        let Some(equality) = form.combine(1, &Linear::var(probe), -1) else { return Interval::default() };
        let set = set.clone().with(equality.negated()).with(equality);
        for case in self.valid_values(&set).disjuncts() {
            let points = set.and(case);
            let shadow = self.project(&points, |var| var != probe);
            if shadow.set.is_contradiction() || (!shadow.is_exact && !self.occurs(&points)) {
                continue;
            }
            let [min, max] = [1, -1].map(|sign| {
                let constraint = shadow.set.constraints().iter().find(|it| it.coefficient(probe) == sign)?;
                let mut bound = constraint.clone();
                for _ in (0..MAX_TIGHTENINGS).take_while(|_| !shadow.is_exact && constraint.constant.abs() < farthest) {
                    if self.occurs(&points.clone().with(bound.negated())) {
                        break;
                    }
                    bound.constant -= 1;
                }
                Some(-bound.constant * i128::from(sign)).filter(|bound| bound.abs() < farthest)
            });
            found = Some(found.unwrap_or(Interval { min, max }).hull(Interval { min, max }));
        }
        found.unwrap_or_default()
    }
}

impl Interval {
    /// The least interval that holds both.
    pub(super) fn hull(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.zip(other.max).map(|(a, b)| a.max(b)) }
    }
}
