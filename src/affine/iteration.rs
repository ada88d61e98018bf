//! The iterations of a loop, from the condition under which it exits.

use super::{Conjunction, Linear, Poly, Set, Space, Var};

/// The values of a counter for which a loop's header runs.
#[derive(Clone, Debug)]
pub(crate) struct Iterations {
    /// Right wherever the loop ends.
    pub runs: Set,
    /// Where it never does.
    pub endless: Set,
}

impl Space {
    /// The iterations up to and including the first that satisfies `exits`. `None` if the counter lies under a floor
    /// there, or the result has too many disjuncts.
    pub fn iterations(&mut self, counter: Var, exits: &Set) -> Option<Iterations> {
        let mut runs = Set::from(Linear::at_least(counter, 0));
        for exit in exits {
            let earlier = self.holds_earlier(counter, exit)?;
            if !self.is_empty(&earlier) {
                runs = self.subtract(&runs, &self.gist(&earlier, &Conjunction::default()))?;
            }
        }
        let is_bounded =
            |disjunct: &Conjunction| disjunct.0.iter().any(|constraint| constraint.coefficient(counter) < 0);
        let (bounded, mut endless): (Vec<_>, Vec<_>) = runs.0.into_iter().partition(is_bounded);
        endless.iter_mut().for_each(|disjunct| disjunct.retain(|constraint| constraint.coefficient(counter) == 0));
        Some(Iterations { runs: Set(bounded), endless: Set(endless) })
    }

    /// Exactly where `set` holds for some value of the counter from 0 to just below its own.
    fn holds_earlier(&mut self, counter: Var, set: &Conjunction) -> Option<Conjunction> {
        let mut result = Conjunction::default();
        let (mut lower, mut upper) = (vec![(1, Linear::default())], vec![(1, Linear::var(counter).plus(-1))]);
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
                let highest = self.floor(&self.poly(high), (*high_scale).into())?;
                let room = &highest.scaled((*low_scale).into()) - &self.poly(low);
                result.push(self.constraint(&room)?);
            }
        }
        Some(result)
    }

    /// The counter's value in the loop's last iteration, by cases that are free of the counter.
    pub fn last_iteration(&mut self, counter: Var, runs: &Set, exits: &Set) -> Option<Vec<(Conjunction, Poly)>> {
        let mut cases = Vec::new();
        for last in &self.intersect(runs, exits)? {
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
