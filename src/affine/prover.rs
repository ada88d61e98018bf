//! Decides whether a polynomial is at least zero on a set, or finds the parameter values for which it may not be.

use super::{Conjunction, Linear, Poly, Solver, Var, VarKind};

/// How many counters and signs one proof may bound in turn.
const MAX_STEPS: u32 = 12;
/// How many sizes in a row are tried, as a violation in an unrolled loop occurs only for some remainders.
const CAP_PERIOD: i128 = 8;

/// Parameter values for which a goal may fail: those that satisfy all of `causes` and all of `guards`.
#[derive(Clone, Debug)]
pub(crate) struct Violation {
    /// What the failure itself demands. With none, the goal fails whenever it is reached.
    pub causes: Vec<Linear>,
    /// What it takes to reach the goal at all.
    pub guards: Vec<Linear>,
}

impl Violation {
    pub fn is_unavoidable(&self) -> bool {
        self.causes.is_empty()
    }

    pub fn needs_a_negative_parameter(&self) -> bool {
        self.causes.iter().any(Linear::says_negative)
    }

    pub fn set(&self) -> Conjunction {
        self.causes.iter().chain(&self.guards).cloned().collect()
    }
}

impl Solver {
    /// Whether ruling a violation out would also rule out the runs that matter, by leaving some size at most 1.
    pub fn is_trivialising(&self, violation: &Violation) -> bool {
        let is_far_fetched = |c: &Linear| c.constant < 0 && (c.is_extreme() || c.terms().iter().all(|term| term.1 < 0));
        let is_outweighed = |cause: &Linear, small: Var| {
            let is_multiple =
                |var| matches!(self.kind(var), VarKind::Product(product) if product.factors().contains(&small));
            cause.terms().iter().any(|&(var, scale)| scale > 0 && is_multiple(var))
        };
        let is_usual =
            |c: &Linear| c.constant >= -2 && c.terms().iter().all(|term| term.1 > 0 || is_outweighed(c, term.0));
        let is_corner = |low: &Linear| {
            let is_near = |high: &Linear| high.is_opposite_to(low) && (1..8).contains(&(low.constant + high.constant));
            violation.guards.iter().any(is_near)
        };
        violation.causes.iter().all(is_usual)
            && !violation.guards.iter().any(is_corner)
            && !violation.guards.iter().any(is_far_fetched)
    }

    /// Whether ruling a violation out keeps some size below `size`, however large the others are.
    pub fn caps_sizes_below(&self, violation: &Violation, size: i128) -> bool {
        let fails_near = |size: i128| {
            (0..CAP_PERIOD).any(|less| {
                let point = self.point(|_| size - less);
                violation.causes.iter().all(|cause| point.satisfies(cause))
            })
        };
        let only_grows = |cause: &Linear| {
            let first = cause.vars().find(|&var| !self.is_floor(var));
            let is_other = |var| !self.is_floor(var) && first.is_some_and(|first| first != var);
            cause.terms().iter().all(|term| term.1 > 0) || !cause.vars().any(|var| self.involves(var, &is_other))
        };
        let is_near =
            |cause: &Linear| cause.constant.abs() < 1 << 20 || cause.terms().iter().any(|term| term.1.abs() > 1 << 16);
        !violation.is_unavoidable()
            && violation.causes.iter().all(|cause| is_near(cause) && only_grows(cause))
            && !violation.guards.iter().any(|guard| guard.says_negative() || (guard.is_extreme() && guard.constant < 0))
            && fails_near(size)
            && fails_near(size << 8)
    }

    /// Parameter values outside which `goal >= 0` holds all over `domain`: none if it is proven.
    /// `None` if the prover cannot tell.
    pub fn violations(&mut self, domain: &Conjunction, goal: &Poly) -> Option<Vec<Violation>> {
        if goal.constant() >= 1 << 24 {
            let is_implied = |this: &mut Self| this.multiplied(goal).is_none() && this.holds(domain, goal);
            let threat = self.threat(domain, goal);
            if threat.as_ref().is_some_and(|threat| self.is_outweighed(threat, goal.constant())) || is_implied(self) {
                return Some(Vec::new());
            } else if let Some(found) = threat.filter(|_| goal.constant() >= 1 << 62).and_then(|it| self.oversized(&it))
            {
                return Some(found);
            }
        }
        let mut found = Vec::new();
        self.collect_violations(domain, goal, MAX_STEPS, &mut found).map(|()| found)
    }

    /// Whether `goal >= 0` is proven all over `domain`.
    pub fn holds(&mut self, domain: &Conjunction, goal: &Poly) -> bool {
        self.holds_within(domain, goal, MAX_STEPS)
    }

    fn collect_violations(
        &mut self,
        domain: &Conjunction,
        goal: &Poly,
        steps: u32,
        found: &mut Vec<Violation>,
    ) -> Option<()> {
        if self.interval(goal).is_at_least(0) {
            return Some(());
        }
        let steps = steps.checked_sub(1).filter(|_| self.spend(1))?;
        let Some(var) = self.multiplied(goal).filter(|&var| self.depth(var) > 0) else {
            if self.multiplied(goal).is_none() || !self.holds_within(domain, goal, steps) {
                let failure = Conjunction::default().with(self.constraint(goal)?.complement());
                found.extend(self.occurrence(domain, &failure));
            }
            return Some(());
        };
        let (slope, _) = goal.split(var);
        let falling = -&slope;
        let mut cases = Vec::new();
        if self.holds_within(domain, &slope, steps) {
            cases.push((domain.clone(), true));
        } else if self.holds_within(domain, &falling, steps) {
            cases.push((domain.clone(), false));
        } else if let Some(rising) = [true, false].into_iter().find(|&up| slope.terms().iter().all(|t| (t.1 > 0) == up))
        {
            // Sizes and strides are seldom negative.
            self.collect_violations(domain, if rising { &slope } else { &falling }, steps, found)?;
            cases.push((domain.clone(), rising));
        } else {
            let rises = self.constraint(&slope)?;
            cases.extend([(domain.clone().with(rises.complement()), false), (domain.clone().with(rises), true)]);
        }
        for (domain, rising) in cases {
            let extremes = self.at_extremes(&domain, goal, var, rising)?;
            if extremes.len() == 1 || !extremes.iter().any(|least| self.holds_within(&domain, least, steps)) {
                self.collect_violations(&domain, extremes.first()?, steps, found)?;
            }
        }
        Some(())
    }

    fn holds_within(&mut self, domain: &Conjunction, goal: &Poly, steps: u32) -> bool {
        if self.interval(goal).is_at_least(0) {
            return true;
        }
        if self.constraint(goal).is_some_and(|constraint| self.implies(domain, &constraint)) {
            return true;
        }
        let (Some(var), Some(steps)) = (self.multiplied(goal), steps.checked_sub(1)) else { return false };
        let (slope, _) = goal.split(var);
        let rising = self.spend(1) && self.holds_within(domain, &slope, steps);
        (rising || !self.is_exhausted() && self.holds_within(domain, &-&slope, steps))
            && (self.at_extremes(domain, goal, var, rising))
                .is_some_and(|extremes| extremes.iter().any(|least| self.holds_within(domain, least, steps)))
    }

    /// The order in which variables are bounded by each other: inner ones by outer ones.
    fn rank(&self, var: Var) -> (u32, bool, Var) {
        (self.depth(var), matches!(self.kind(var), VarKind::Floor(..) | VarKind::Product(_)), var)
    }

    /// The innermost variable that is multiplied by another.
    fn multiplied(&self, goal: &Poly) -> Option<Var> {
        let products = goal.terms().iter().filter(|term| term.0.degree() > 1);
        products.flat_map(|term| term.0.factors().iter().copied()).max_by_key(|&var| self.rank(var))
    }

    /// Polynomials free of `var`, the most promising first, any of which being at least zero makes `goal` so too.
    /// `rising` says whether the goal grows with `var`.
    fn at_extremes(&mut self, domain: &Conjunction, goal: &Poly, var: Var, rising: bool) -> Option<Vec<Poly>> {
        let (slope, rest) = goal.split(var);
        if slope.vars().any(|other| other == var) || matches!(self.kind(var), VarKind::Unknown(_)) {
            return None;
        }
        let own = self.bounds(var);
        let own = [own.min.map(|min| Linear::at_least(var, min)), own.max.map(|max| Linear::at_most(var, max))];
        let mut given: Vec<Linear> = domain.0.iter().cloned().chain(own.into_iter().flatten()).collect();
        if let VarKind::Floor(inner, divisor) = self.kind(var) {
            let remainder = inner.combine(1, &Linear::var(var), -divisor)?;
            given.extend([remainder.negated().plus(i128::from(divisor - 1)), remainder]);
        }
        let Some(rows) = self.shadow(&given, &[], |other| self.rank(other) > self.rank(var)) else {
            return Some(vec![Poly::default()]);
        };
        let mut bounds: Vec<Linear> = rows.into_iter().map(|row| row.form).collect();
        bounds.retain(|bound| bound.coefficient(var).signum() == if rising { 1 } else { -1 });
        let reach = |bound: &Linear| bound.without(var).vars().map(|other| self.depth(other)).max();
        bounds.sort_by_key(|bound| (bound.is_extreme(), reach(bound).unwrap_or(u32::from(!rising))));
        let mut extremes = Vec::new();
        for bound in bounds.iter().take(3) {
            let scale = i128::from(bound.coefficient(var).abs());
            let limit = self.poly(&bound.without(var));
            let (limit, scale) = match self.depth(var) > 0 && self.is_invariant(&limit) {
                true => (self.floor(&limit, scale)?, 1),
                false => (limit, scale),
            };
            extremes.push(&(&slope * &if rising { -&limit } else { limit }) + &rest.scaled(scale));
        }
        Some(extremes)
    }
}
