//! The iterations of a loop, from the condition under which it exits.

use smallvec::{SmallVec, smallvec};

use super::set::Disjuncts;
use super::{Conjunction, Linear, Poly, Set, Solver, Var, VarKind, gcd};

/// The longest cycle of remainders that an exit condition may go through.
const MAX_PERIOD: i64 = 32;

/// Bounds on one side of a counter, each with the multiple of it that is bounded.
type Bounds = SmallVec<[(i64, Linear); 3]>;

/// The values of a counter for which a loop's header runs.
#[derive(Clone, Debug)]
pub(crate) struct Iterations {
    /// Right wherever the loop ends.
    pub runs: Set,
    /// Where it never does.
    pub endless: Set,
}

impl Solver {
    /// The iterations up to and including the first that satisfies `exits`. `None` if that takes too many disjuncts.
    pub fn iterations(&mut self, counter: Var, exits: &Set) -> Option<Iterations> {
        let mut runs = Set::from(Linear::at_least(counter, 0));
        for exit in exits {
            // Along each residue class of the counter, the floors over it are affine.
            let period = self.period(counter, &mut exit.vars()).filter(|&period| period <= MAX_PERIOD)?;
            for residue in 0..period {
                let in_class = Poly::var(counter).scaled(period.into()).plus(residue.into());
                let exit = if period == 1 { exit.clone() } else { self.substitute_in(exit, counter, &in_class)? };
                let earlier = self.holds_earlier(counter, &exit, period, residue)?;
                if !self.is_empty(&earlier) {
                    runs = self.subtract(&runs, &self.gist(&earlier, &Conjunction::default()))?;
                }
            }
        }
        let is_bounded =
            |disjunct: &Conjunction| disjunct.0.iter().any(|constraint| constraint.coefficient(counter) < 0);
        let (bounded, mut endless): (Disjuncts, Disjuncts) = runs.0.into_iter().partition(is_bounded);
        endless.iter_mut().for_each(|disjunct| disjunct.retain(|constraint| constraint.coefficient(counter) == 0));
        Some(Iterations { runs: Set(bounded), endless: Set(endless) })
    }

    /// A step of the counter that moves each of these floors by a whole number.
    fn period(&self, counter: Var, mut vars: &mut dyn Iterator<Item = Var>) -> Option<i64> {
        (&mut vars).try_fold(1, |period: i64, var| match self.kind(var) {
            VarKind::Floor(inner, divisor) if self.mentions(inner.vars(), counter) => {
                let own = self.period(counter, &mut inner.vars())?.checked_mul(*divisor)?;
                period.checked_mul(own / gcd(period.into(), own.into()) as i64)
            }
            _ => Some(period),
        })
    }

    /// Exactly where `set` holds for some `q >= 0` in the counter's place, with `period * q + residue` below the counter.
    fn holds_earlier(&mut self, counter: Var, set: &Conjunction, period: i64, residue: i64) -> Option<Conjunction> {
        let mut result = Conjunction::default();
        let below = Linear::var(counter).plus(-1 - i128::from(residue));
        let (mut lower, mut upper): (Bounds, Bounds) = (smallvec![(1, Linear::default())], smallvec![(period, below)]);
        for constraint in set {
            let rest = constraint.without(counter);
            if self.mentions(rest.vars(), counter) {
                return None;
            }
            match constraint.coefficient(counter) {
                0 => result.push(rest),
                scale @ 1.. => lower.push((scale, rest.negated())),
                scale => upper.push((-scale, rest)),
            }
        }
        for (low_scale, low) in &lower {
            for (high_scale, high) in &upper {
                let highest = self.floor_of_form(high, (*high_scale).into())?;
                result.push(self.normalized(highest.combine(*low_scale, low, -1)?));
            }
        }
        Some(result)
    }

    /// The counter's value in the loop's last iteration, by cases that are free of the counter.
    pub fn last_iteration(&mut self, counter: Var, runs: &Set, exits: &Set) -> Option<Vec<(Conjunction, Poly)>> {
        let mut cases = Vec::new();
        for last in &self.intersect(runs, exits)? {
            // A simplified set leaves this out, as it holds of the counter, but it need not hold of a bound.
            let last = &last.clone().with(Linear::at_least(counter, 0));
            if self.mentions(last.vars().filter(|&var| var != counter), counter) {
                return None;
            }
            // Only one iteration is the last, so it is whichever of its upper bounds satisfies all the constraints.
            for bound in last.0.iter().filter(|constraint| constraint.coefficient(counter) < 0) {
                let value = self.floor(&self.poly(&bound.without(counter)), (-bound.coefficient(counter)).into())?;
                let when = self.substitute_in(last, counter, &value)?;
                if !self.is_empty(&when) {
                    cases.push((self.gist(&when, &Conjunction::default()), value));
                }
            }
        }
        Some(cases)
    }
}
