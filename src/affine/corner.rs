//! Settles a question from the bounds of single variables, which is enough for most.
//!
//! Those bounds make a box, and each constraint is greatest at one of its corners. If it fails there, the set is empty.
//! If all the constraints hold at one corner, it is not.

use smallvec::SmallVec;

use super::linear::{Signs, times};
use super::{Linear, Solver, Var};

/// Stated bounds: the variable, whether it is held from above, and the greatest value of it or else of its negation.
type Sides = SmallVec<[(Var, bool, i128); 16]>;

impl Solver {
    /// Whether the constraints contradict each other, unless that takes an elimination.
    pub(super) fn decided_at_corner(&self, constraints: &[&Linear]) -> Option<bool> {
        let (mut support, mut box_sides) = (0, Sides::new());
        for &constraint in constraints {
            support |= constraint.signs().support();
            if let &[(var, sign @ (1 | -1))] = constraint.terms() {
                box_sides.push((var, sign < 0, constraint.constant));
            }
        }
        let relations = self.relations.constraints().iter().filter(|it| it.signs().support() & support != 0);
        let mut pulls = Signs::default();
        for constraint in constraints.iter().copied().chain(relations) {
            if self.greatest(constraint, &box_sides).is_some_and(|greatest| greatest < 0) {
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
    fn greatest(&self, form: &Linear, box_sides: &Sides) -> Option<i128> {
        form.terms().iter().try_fold(form.constant, |sum, &(var, scale)| {
            let known = if scale > 0 { self.bounds(var).max } else { self.bounds(var).min.map(|min| -min) };
            let stated = box_sides.iter().filter(|side| (side.0, side.1) == (var, scale > 0)).map(|side| side.2);
            let reach = Some(stated.fold(known.unwrap_or(i128::MAX), i128::min)).filter(|&it| it < i128::MAX)?;
            sum.checked_add(if scale.abs() == 1 { reach } else { times(reach, scale.abs().into())? })
        })
    }
}
