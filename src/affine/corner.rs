//! Settles a question from the bounds of single variables, which is enough for most.
//!
//! Those bounds make a box, and each constraint is greatest at one of its corners. If it fails there, the set is empty.
//! If all the constraints hold at one corner, it is not.

use super::linear::{Signs, times};
use super::{Linear, Solver, Var};

impl Solver {
    /// Whether the constraints contradict each other, unless that takes an elimination.
    pub(super) fn decided_at_corner(&self, constraints: &[&Linear]) -> Option<bool> {
        let support = constraints.iter().fold(0, |all, it| all | it.signs().support());
        let relations = self.relations.constraints().iter().filter(|it| it.signs().support() & support != 0);
        let mut pulls = Signs::default();
        for constraint in constraints.iter().copied().chain(relations) {
            if self.greatest(constraint, constraints).is_some_and(|greatest| greatest < 0) {
                return Some(true);
            } else if !matches!(constraint.terms(), [(_, 1 | -1)]) {
                if constraints.iter().any(|other| other.contradicts(constraint)) {
                    return Some(true);
                }
                pulls = pulls.and(constraint.signs());
            }
        }
        (pulls.positive & pulls.negative == 0 && !self.ties.may_have_floor(support | pulls.support())).then_some(false)
    }

    /// The greatest value of a form within the box.
    fn greatest(&self, form: &Linear, constraints: &[&Linear]) -> Option<i128> {
        form.terms().iter().try_fold(form.constant, |sum, &(var, scale)| {
            sum.checked_add(times(self.greatest_of(var, scale.signum(), constraints)?, scale.abs().into())?)
        })
    }

    /// The greatest value of `sign * var` within the box.
    fn greatest_of(&self, var: Var, sign: i64, constraints: &[&Linear]) -> Option<i128> {
        let known = if sign > 0 { self.bounds(var).max } else { self.bounds(var).min.map(|min| -min) };
        let signs = Signs::of(var, sign < 0, sign > 0);
        let stated = constraints.iter().filter(|it| it.signs() == signs && it.terms() == [(var, -sign)]);
        stated.map(|bound| bound.constant).chain(known).min()
    }
}
