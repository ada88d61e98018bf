//! The last or the first of some instances, as a piecewise formula in all other variables.

use smallvec::SmallVec;

use super::piece::{Piece, Values};
use super::solver::{Side, Solver};
use crate::affine::{Conjunction, Linear, Var};

/// A variable with more bounds on one side than this is left to isl.
const MAX_BOUNDS: usize = 6;

impl Side {
    /// The direction in which its counters come nearer to the other side.
    pub(super) fn sign(self) -> i64 {
        if self == Self::Source { 1 } else { -1 }
    }
}

impl Solver<'_> {
    /// Disjoint pieces that give `vars` their lexicographically greatest values for a source, or least for a sink.
    /// `None` if that could not be found.
    pub(super) fn nearest(&mut self, set: &Piece, vars: &[Var], side: Side) -> Option<Vec<Piece>> {
        let free: SmallVec<[Var; 8]> =
            vars.iter().copied().filter(|&var| set.values.iter().all(|it| it.0 != var)).collect();
        let mut cells = match self.by_elimination(set.when.clone(), &free, side.sign()) {
            Some(cells) => cells,
            None => self.nearest_by_isl(&set.when, &free, side)?,
        };
        for cell in &mut cells {
            let solved = set.values.iter().map(|(var, value)| Some((*var, self.substituted(value, &cell.values)?)));
            let solved = solved.collect::<Option<Values>>()?;
            cell.values.extend(solved);
        }
        Some(cells)
    }

    /// Eliminates from the innermost variable outwards, by putting each of its bounds in its place. On the way back,
    /// each takes the tightest of those bounds.
    fn by_elimination(&mut self, mut set: Conjunction, vars: &[Var], sign: i64) -> Option<Vec<Piece>> {
        let Some((&var, outer)) = vars.split_last() else { return Some(vec![Piece { values: Vec::new(), when: set }]) };
        if set.is_contradiction() {
            return Some(Vec::new());
        }
        if set.vars().any(|other| other != var && self.space.involves(other, &|found| found == var)) {
            return None;
        }
        let (mut bounds, mut opposite) = (SmallVec::<[Linear; 2]>::new(), SmallVec::<[Linear; 2]>::new());
        for constraint in &set {
            match constraint.coefficient(var) * sign {
                0 => {}
                1.. => opposite.push(constraint.clone()),
                scale => {
                    let bound = self.space.floor_of_form(&constraint.without(var), (-scale).into())?;
                    bounds.push(if sign > 0 { bound } else { bound.negated() });
                }
            }
        }
        if !(1..=MAX_BOUNDS).contains(&bounds.len()) {
            return None;
        }
        set.retain(|constraint| constraint.coefficient(var) == 0);
        bounds.iter().try_for_each(|bound| self.constrain(&mut set, &opposite, &[(var, bound.clone())]))?;
        let mut cells = Vec::new();
        for cell in self.by_elimination(set, outer, sign)? {
            let bounds =
                bounds.iter().map(|bound| self.substituted(bound, &cell.values)).collect::<Option<Vec<_>>>()?;
            for (at, bound) in bounds.iter().enumerate() {
                let mut cell = cell.clone();
                for (place, other) in bounds.iter().enumerate().filter(|it| it.0 != at) {
                    let is_tighter = other.combine(sign, bound, -sign)?.plus(-i128::from(place < at));
                    cell.when.push(self.space.normalized(is_tighter));
                }
                cell.values.push((var, bound.clone()));
                cells.extend((bounds.len() == 1 || !self.space.is_empty(&cell.when)).then_some(cell));
            }
        }
        Some(cells)
    }
}
