//! Affine forms. As a constraint, a form says that it is at least zero.

use std::cmp::Ordering;

use tinyvec::TinyVec;

use super::Var;

/// Magnitudes stay below these, so that negating a form and adding one cannot overflow.
pub(super) const COEFFICIENT_LIMIT: u128 = 1 << 62;
pub(super) const CONSTANT_LIMIT: u128 = 1 << 126;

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

/// A bit for each variable whose coefficient is positive, and one for each whose is negative. As a constraint holds the
/// first from below and the others from above, these settle most comparisons of two. Variables may share a bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Signs {
    pub positive: u64,
    pub negative: u64,
}

impl Signs {
    pub fn of(var: Var, positive: bool, negative: bool) -> Self {
        Self { positive: u64::from(positive) << (var.0 % 64), negative: u64::from(negative) << (var.0 % 64) }
    }

    pub fn and(self, other: Self) -> Self {
        Self { positive: self.positive | other.positive, negative: self.negative | other.negative }
    }

    pub fn support(self) -> u64 {
        self.positive | self.negative
    }

    fn reversed(self) -> Self {
        Self { positive: self.negative, negative: self.positive }
    }

    /// Whether each variable has its other sign in `all`.
    pub fn is_opposed_by(self, all: Self) -> bool {
        self.positive & !all.negative | self.negative & !all.positive == 0
    }
}

/// A sum of multiples of variables, and a constant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Linear {
    signs: Signs,
    /// Sorted by variable, with no zero coefficient.
    terms: Terms,
    pub constant: i128,
}

/// Forms are cloned all the time, which this does with a plain copy and a `SmallVec` term by term.
type Terms = TinyVec<[(Var, i64); 4]>;

impl Linear {
    #[inline]
    fn new(terms: Terms, constant: i128) -> Self {
        let signs = terms.iter().map(|&(var, scale)| Signs::of(var, scale > 0, scale < 0));
        Self { signs: signs.fold(Signs::default(), Signs::and), terms, constant }
    }

    pub fn number(constant: i128) -> Self {
        Self { constant, ..Self::default() }
    }

    pub fn var(var: Var) -> Self {
        Self::new(Terms::from_array_len([(var, 1); _], 1), 0)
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
        let mut sorted = Terms::new();
        for (var, coefficient) in terms.into_iter().filter(|term| term.1 != 0) {
            sorted.push((var, narrow(coefficient)?));
        }
        if !sorted.is_sorted_by_key(|term| term.0) {
            sorted.sort_unstable();
        }
        (constant.unsigned_abs() < CONSTANT_LIMIT).then(|| Self::new(sorted, constant))
    }

    pub(super) fn signs(&self) -> Signs {
        self.signs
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
        self.filter(|own| own != var)
    }

    /// The constant, and the terms of some variables.
    #[inline]
    pub fn filter(&self, keep: impl Fn(Var) -> bool) -> Self {
        let mut rest = Terms::new();
        self.terms.iter().filter(|term| keep(term.0)).for_each(|&term| rest.push(term));
        Self::new(rest, self.constant)
    }

    pub fn plus(mut self, constant: i128) -> Self {
        self.constant += constant;
        self
    }

    #[inline]
    pub fn negated(&self) -> Self {
        let negated = |&(var, scale): &(Var, i64)| (var, -scale);
        let terms = match &self.terms {
            // Negating the spare places too costs less than a loop.
            Terms::Inline(own) => Terms::from_array_len(own.as_inner().each_ref().map(negated), own.len()),
            Terms::Heap(own) => Terms::Heap(own.iter().map(negated).collect()),
        };
        Self { signs: self.signs.reversed(), terms, constant: -self.constant }
    }

    /// The constraint that holds just where this one does not.
    pub fn complement(&self) -> Self {
        self.negated().plus(-1)
    }

    /// `self * mine + other * theirs`, unless that overflows.
    pub fn combine(&self, mine: i64, other: &Self, theirs: i64) -> Option<Self> {
        let (mine, theirs) = (i128::from(mine), i128::from(theirs));
        let mut terms = Terms::new();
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
        (constant.unsigned_abs() < CONSTANT_LIMIT).then(|| Self::new(terms, constant))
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

    #[inline]
    pub fn is_parallel_to(&self, other: &Self) -> bool {
        self.signs == other.signs && self.terms == other.terms
    }

    #[inline]
    pub fn is_opposite_to(&self, other: &Self) -> bool {
        self.signs == other.signs.reversed()
            && self.terms.len() == other.terms.len()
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
        !(1 - (1 << 24)..1 << 24).contains(&self.constant)
    }
}

fn narrow(coefficient: i128) -> Option<i64> {
    (coefficient.unsigned_abs() < COEFFICIENT_LIMIT).then_some(coefficient as i64)
}

/// A checked product, which avoids the slow 128-bit overflow test for the usual small numbers.
#[inline]
pub(super) fn times(a: i128, b: i128) -> Option<i128> {
    #[cold]
    fn wide(a: i128, b: i128) -> Option<i128> {
        a.checked_mul(b)
    }
    let narrow = |number: i128| i128::from(number as i64);
    if narrow(a) == a && narrow(b) == b { Some(narrow(a) * narrow(b)) } else { wide(a, b) }
}
