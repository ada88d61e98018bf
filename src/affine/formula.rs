//! Conditions over polynomials, which need not be affine.

use std::ops::Not;
use std::rc::Rc;

use super::{Conjunction, Poly, Set, Solver, Var};

/// A condition. Its shape follows the code that it came from, so that idioms can still be recognised.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Formula {
    Constant(bool),
    AtLeastZero(Poly),
    Both(Rc<[Formula; 2]>),
    Either(Rc<[Formula; 2]>),
    /// The sets cover every point of interest, and agree where they overlap.
    Cases(Rc<[(Conjunction, Formula)]>),
}

impl Formula {
    pub const TRUE: Self = Self::Constant(true);
    pub const FALSE: Self = Self::Constant(false);

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Constant(false), _) | (_, Self::Constant(false)) => Self::FALSE,
            (Self::Constant(true), rest) | (rest, Self::Constant(true)) => rest,
            (a, b) => Self::Both(Rc::new([a, b])),
        }
    }

    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Constant(true), _) | (_, Self::Constant(true)) => Self::TRUE,
            (Self::Constant(false), rest) | (rest, Self::Constant(false)) => rest,
            (a, b) => Self::Either(Rc::new([a, b])),
        }
    }

    pub fn cases(mut cases: Vec<(Conjunction, Self)>) -> Self {
        if cases.windows(2).all(|pair| pair[0].1 == pair[1].1) {
            return cases.pop().map_or(Self::FALSE, |only| only.1);
        }
        Self::Cases(cases.into())
    }

    /// `then` where `self` holds, and `otherwise` elsewhere.
    pub fn choose(self, then: Self, otherwise: Self) -> Self {
        let opposite = !&self;
        match (then, otherwise) {
            (then, Self::Constant(false)) => self.and(then),
            (then, Self::Constant(true)) => opposite.or(then),
            (Self::Constant(true), otherwise) => self.or(otherwise),
            (Self::Constant(false), otherwise) => opposite.and(otherwise),
            (then, otherwise) => self.and(then).or(opposite.and(otherwise)),
        }
    }

    /// Whether some comparison in it passes `test`.
    pub fn any_atom(&self, test: &mut impl FnMut(&Poly) -> bool) -> bool {
        match self {
            Self::Constant(_) => false,
            Self::AtLeastZero(poly) => test(poly),
            Self::Both(parts) | Self::Either(parts) => parts.iter().any(|part| part.any_atom(test)),
            Self::Cases(cases) => cases.iter().any(|case| case.1.any_atom(test)),
        }
    }

    /// The same connective over other parts.
    pub fn map_parts(&self, mut change: impl FnMut(&Self) -> Self) -> Self {
        match self {
            Self::Constant(_) | Self::AtLeastZero(_) => self.clone(),
            Self::Both(parts) => change(&parts[0]).and(change(&parts[1])),
            Self::Either(parts) => change(&parts[0]).or(change(&parts[1])),
            Self::Cases(cases) => Self::cases(cases.iter().map(|(when, part)| (when.clone(), change(part))).collect()),
        }
    }
}

impl Not for &Formula {
    type Output = Formula;

    fn not(self) -> Formula {
        match self {
            Formula::Constant(truth) => Formula::Constant(!truth),
            Formula::AtLeastZero(poly) => Formula::AtLeastZero(poly.subtracted_from(-1)),
            Formula::Both(parts) => (!&parts[0]).or(!&parts[1]),
            Formula::Either(parts) => (!&parts[0]).and(!&parts[1]),
            Formula::Cases(_) => self.map_parts(|part| !part),
        }
    }
}

impl Solver {
    /// `poly >= 0`, decided at once if the bounds of its variables allow.
    pub fn at_least_zero(&self, poly: Poly) -> Formula {
        match self.interval(&poly) {
            range if range.is_at_least(0) => Formula::TRUE,
            range if range.is_at_most(-1) => Formula::FALSE,
            _ => Formula::AtLeastZero(poly),
        }
    }

    pub fn at_least(&self, left: &Poly, right: &Poly) -> Formula {
        self.at_least_zero(left - right)
    }

    pub fn between(&self, min: i128, poly: &Poly, max: i128) -> Formula {
        let range = self.interval(poly);
        let low = if range.is_at_least(min) { Formula::TRUE } else { Formula::AtLeastZero(poly.plus(-min)) };
        match (range.is_at_most(min - 1) || range.is_at_least(max + 1), range.is_at_most(max)) {
            (true, _) => Formula::FALSE,
            (false, true) => low,
            (false, false) => low.and(Formula::AtLeastZero(poly.subtracted_from(max))),
        }
    }

    pub fn within(&self, set: &Conjunction) -> Formula {
        set.0.iter().fold(Formula::TRUE, |all, constraint| all.and(Formula::AtLeastZero(self.poly(constraint))))
    }

    pub fn within_any(&self, set: &Set) -> Formula {
        set.0.iter().fold(Formula::FALSE, |any, disjunct| any.or(self.within(disjunct)))
    }

    /// Whether some variable of the formula, under floors and in the sets of its cases too, passes `test`.
    pub fn formula_involves(&self, formula: &Formula, test: &impl Fn(Var) -> bool) -> bool {
        match formula {
            Formula::Constant(_) => false,
            Formula::AtLeastZero(poly) => poly.vars().any(|var| self.involves(var, test)),
            Formula::Both(parts) | Formula::Either(parts) => parts.iter().any(|part| self.formula_involves(part, test)),
            Formula::Cases(cases) => cases.iter().any(|(when, part)| {
                when.vars().any(|var| self.involves(var, test)) || self.formula_involves(part, test)
            }),
        }
    }

    /// Replaces a variable. `None` if a floor or a case stops being affine.
    pub fn substitute_in_formula(&mut self, formula: &Formula, var: Var, value: &Poly) -> Option<Formula> {
        Some(match formula {
            Formula::Constant(_) => formula.clone(),
            Formula::AtLeastZero(poly) => {
                let replaced = self.substitute(poly, var, value)?;
                self.at_least_zero(replaced)
            }
            Formula::Both(parts) | Formula::Either(parts) => {
                let first = self.substitute_in_formula(&parts[0], var, value)?;
                let second = self.substitute_in_formula(&parts[1], var, value)?;
                if matches!(formula, Formula::Both(_)) { first.and(second) } else { first.or(second) }
            }
            Formula::Cases(cases) => {
                let replace = |(when, part): &(Conjunction, Formula)| {
                    Some((self.substitute_in(when, var, value)?, self.substitute_in_formula(part, var, value)?))
                };
                Formula::cases(cases.iter().map(replace).collect::<Option<_>>()?)
            }
        })
    }
}
