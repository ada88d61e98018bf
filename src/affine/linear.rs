//! Affine forms. As a constraint, a form says that it is at least zero.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::Var;

/// Magnitudes stay below these, so that negating a form and adding one cannot overflow.
pub(super) const COEFFICIENT_LIMIT: u128 = 1 << 62;
pub(super) const CONSTANT_LIMIT: u128 = 1 << 126;

const INLINE_TERMS: usize = 4;

pub(crate) fn gcd(a: i128, b: i128) -> i128 {
    let (mut a, mut b) = (a.unsigned_abs(), b.unsigned_abs());
    while b != 0 {
        (a, b) = match (u64::try_from(a), u64::try_from(b)) {
            (Ok(a), Ok(b)) => (b.into(), (a % b).into()),
            _ => (b, a % b),
        };
    }
    a as i128
}

/// A sum of multiples of variables, and a constant.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Linear {
    /// Sorted by variable, with no zero coefficient.
    pub(super) terms: SmallVec<[(Var, i64); INLINE_TERMS]>,
    pub constant: i128,
}

/// A `SmallVec` clones through an iterator, which costs several times as much.
impl Clone for Linear {
    #[inline]
    fn clone(&self) -> Self {
        let mut inline = [(Var(0), 0); INLINE_TERMS];
        let terms = match self.terms() {
            terms if terms.len() > INLINE_TERMS => SmallVec::from_slice(terms),
            terms => {
                inline.iter_mut().zip(terms).for_each(|(copy, term)| *copy = *term);
                SmallVec::from_buf_and_len(inline, terms.len())
            }
        };
        Self { terms, constant: self.constant }
    }
}

impl Linear {
    pub fn number(constant: i128) -> Self {
        Self { terms: SmallVec::new(), constant }
    }

    pub fn var(var: Var) -> Self {
        Self { terms: SmallVec::from_buf_and_len([(var, 1); _], 1), constant: 0 }
    }

    /// The constraint `var >= bound`.
    pub fn at_least(var: Var, bound: i128) -> Self {
        Self::var(var).plus(-bound)
    }

    /// The constraint `var <= bound`.
    pub fn at_most(var: Var, bound: i128) -> Self {
        Self::var(var).negated().plus(bound)
    }

    pub fn from_terms(terms: impl IntoIterator<Item = (Var, i128)>, constant: i128) -> Option<Self> {
        let mut sorted = SmallVec::<[_; INLINE_TERMS]>::new();
        for (var, coefficient) in terms.into_iter().filter(|term| term.1 != 0) {
            sorted.push((var, narrow(coefficient)?));
        }
        sorted.sort_unstable();
        (constant.unsigned_abs() < CONSTANT_LIMIT).then_some(Self { terms: sorted, constant })
    }

    pub fn terms(&self) -> &[(Var, i64)] {
        &self.terms
    }

    pub fn vars(&self) -> impl Iterator<Item = Var> {
        self.terms.iter().map(|term| term.0)
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn coefficient(&self, var: Var) -> i64 {
        self.terms.iter().find(|term| term.0 == var).map_or(0, |term| term.1)
    }

    pub fn without(&self, var: Var) -> Self {
        let mut rest = self.clone();
        if let Some(at) = self.vars().position(|own| own == var) {
            rest.terms.remove(at);
        }
        rest
    }

    pub fn plus(mut self, constant: i128) -> Self {
        self.constant += constant;
        self
    }

    pub fn negated(&self) -> Self {
        let mut opposite = Self { constant: -self.constant, ..self.clone() };
        opposite.terms.iter_mut().for_each(|term| term.1 = -term.1);
        opposite
    }

    /// The constraint that holds just where this one does not.
    pub fn complement(&self) -> Self {
        self.negated().plus(-1)
    }

    /// `self * mine + other * theirs`, unless that overflows.
    pub fn combine(&self, mine: i64, other: &Self, theirs: i64) -> Option<Self> {
        let (mine, theirs) = (i128::from(mine), i128::from(theirs));
        let mut terms = SmallVec::new();
        let (mut left, mut right) = (self.terms.as_slice(), other.terms.as_slice());
        loop {
            let order = match (left.first(), right.first()) {
                (None, None) => break,
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some(a), Some(b)) => a.0.cmp(&b.0),
            };
            let var = if order.is_le() { left[0].0 } else { right[0].0 };
            let mut sum = 0;
            if order.is_le() {
                sum += i128::from(left[0].1) * mine;
                left = &left[1..];
            }
            if order.is_ge() {
                sum += i128::from(right[0].1) * theirs;
                right = &right[1..];
            }
            if sum != 0 {
                terms.push((var, narrow(sum)?));
            }
        }
        let constant = times(self.constant, mine)?.checked_add(times(other.constant, theirs)?)?;
        (constant.unsigned_abs() < CONSTANT_LIMIT).then_some(Self { terms, constant })
    }

    /// The same constraint over the integers, with coprime coefficients.
    pub fn tightened(mut self) -> Self {
        if self.terms.iter().any(|term| term.1.abs() == 1) {
            return self;
        }
        let divisor = self.terms.iter().fold(0, |divisor, term| gcd(divisor, term.1.into()));
        if divisor > 1 {
            self.terms.iter_mut().for_each(|term| term.1 /= divisor as i64);
            self.constant = self.constant.div_euclid(divisor);
        }
        self
    }

    /// Whether their variables are the same, as those of parallel and of opposite forms are.
    #[inline]
    pub(super) fn has_vars_of(&self, other: &Self) -> bool {
        self.terms.len() == other.terms.len() && self.vars().zip(other.vars()).all(|(mine, theirs)| mine == theirs)
    }

    pub fn is_parallel_to(&self, other: &Self) -> bool {
        self.terms == other.terms
    }

    pub fn is_opposite_to(&self, other: &Self) -> bool {
        self.terms.len() == other.terms.len()
            && self.terms.iter().zip(&other.terms).all(|(a, b)| a.0 == b.0 && a.1 == -b.1)
    }

    /// Whether two constraints bound one form from opposite sides, and leave it no value.
    #[inline]
    pub(super) fn contradicts(&self, other: &Self) -> bool {
        self.is_opposite_to(other) && self.constant + other.constant < 0
    }

    /// Whether the constraint says that one variable is below zero.
    pub fn says_negative(&self) -> bool {
        matches!(self.terms(), [(_, -1)]) && self.constant < 0
    }

    /// Whether the constant is so large that the constraint can only be about the limits of a type.
    pub fn is_extreme(&self) -> bool {
        self.constant.unsigned_abs() >= 1 << 24
    }
}

fn narrow(coefficient: i128) -> Option<i64> {
    (coefficient.unsigned_abs() < COEFFICIENT_LIMIT).then_some(coefficient as i64)
}

/// A checked product, which avoids the slow 128-bit overflow test for the usual small numbers.
pub(super) fn times(a: i128, b: i128) -> Option<i128> {
    if i64::try_from(a).is_ok() && i64::try_from(b).is_ok() { Some(a * b) } else { a.checked_mul(b) }
}
