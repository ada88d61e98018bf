//! The parameter values for which a set has a point with some property.
//!
//! Elimination works over the rationals, and so forgets that a stepped or unrolled loop skips values. That would
//! exclude the very sizes that fill a row, so two repairs bring the integers back.

use super::{Conjunction, Linear, Poly, Solver, VarKind, Violation};

/// How far a cause is tightened, one value at a time. It covers the widest vector loops.
const MAX_TIGHTENING: u32 = 64;

impl Solver {
    /// Parameter values outside which no point of `domain` satisfies `event`. `None` if none ever does.
    pub fn occurrence(&mut self, domain: &Conjunction, event: &Conjunction) -> Option<Violation> {
        if self.exclude_each_other(&domain.0, &event.0) {
            return None;
        }
        let mut found = self.plainest_projection(domain, event)?;
        let skips = |&(var, scale): &(_, i64)| self.is_floor(var) || (scale.abs() > 1 && self.depth(var) > 0);
        let constraints = || domain.0.iter().chain(&event.0);
        if found.causes.iter().any(Linear::is_extreme) || !constraints().flat_map(Linear::terms).any(skips) {
            return Some(found);
        }
        if let [cause] = &mut found.causes[..] {
            *cause = self.tightest(cause.clone(), &domain.and(event));
        }
        let excludes_equal_sizes =
            matches!(&found.causes[..], [cause] if cause.terms().len() > 1 && cause.constant >= 0);
        if (excludes_equal_sizes || found.is_unavoidable() || self.is_trivialising(&found))
            && let Some(stepped) = self.with_whole_steps(domain)
        {
            let exact = self.projected(&stepped, event, |var| self.depth(var) > 0)?;
            return Some(if exact.is_unavoidable() { found } else { exact });
        }
        Some(found)
    }

    fn plainest_projection(&self, domain: &Conjunction, event: &Conjunction) -> Option<Violation> {
        let exact = self.projected(domain, event, |var| self.depth(var) > 0)?;
        // The versions of an unrolled loop each fail in a way of their own, but all of those come down to one.
        if exact.guards.iter().flat_map(Linear::vars).any(|var| self.is_floor(var)) {
            let plain = self.projected(domain, event, |var| self.depth(var) > 0 || self.is_floor(var))?;
            if !plain.is_unavoidable() && !self.is_trivialising(&plain) {
                return Some(plain);
            }
        }
        Some(exact)
    }

    fn projected(
        &self,
        domain: &Conjunction,
        event: &Conjunction,
        eliminated: impl Fn(super::Var) -> bool,
    ) -> Option<Violation> {
        let rows = self.shadow(&domain.0, &event.0, eliminated)?;
        let of_kind =
            |marked| rows.iter().filter(move |row| row.marked == marked).map(|row| self.normalized(row.form.clone()));
        let guards: Conjunction = of_kind(false).collect();
        let causes = self.gist(&of_kind(true).collect(), &guards);
        let guards = self.gist(&guards, &causes);
        (!self.is_empty(&causes.and(&guards))).then_some(Violation { causes: causes.0, guards: guards.0 })
    }

    /// Tightens a constraint that holds all over `points` while none of them lies on its border.
    fn tightest(&mut self, mut bound: Linear, points: &Conjunction) -> Linear {
        let is_solvable = |&&(var, scale): &&(_, i64)| {
            let is_alone = || !self.mentions(bound.without(var).vars(), var);
            scale.abs() == 1 && matches!(self.kind(var), VarKind::Parameter(_)) && is_alone()
        };
        let Some(&(var, sign)) = bound.terms().iter().find(is_solvable) else { return bound };
        for _ in 0..MAX_TIGHTENING {
            let on_border = self.poly(&bound.without(var)).scaled((-sign).into());
            if !self
                .substitute_in(points, var, &on_border)
                .is_some_and(|it| it.is_contradiction() || self.is_empty(&it))
            {
                break;
            }
            bound = bound.plus(-1);
        }
        bound
    }

    /// The same set, with each bound `s * i <= n` of a counter as `i <= floor(n / s)`. `None` if it has none.
    fn with_whole_steps(&mut self, domain: &Conjunction) -> Option<Conjunction> {
        let mut rounded = |bound: &Linear| {
            let mut counters = bound.terms().iter().filter(|term| self.depth(term.0) > 0);
            let (Some(&(counter, step @ ..-1)), None) = (counters.next(), counters.next()) else { return None };
            let last = self.floor(&self.poly(&bound.without(counter)), (-step).into())?;
            self.linear(&(&last - &Poly::var(counter)))
        };
        let stepped: Conjunction =
            domain.0.iter().map(|bound| rounded(bound).unwrap_or_else(|| bound.clone())).collect();
        (stepped != *domain).then_some(stepped)
    }
}
