//! Polynomials with integer coefficients.

use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg, Sub};

use super::linear::times;
use super::{Var, gcd};

const MAX_DEGREE: usize = 6;
const MAX_TERMS: usize = 96;
const COEFFICIENT_LIMIT: u128 = 1 << 125;
const NO_FACTOR: Var = Var(u32::MAX);

/// A product of variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Monomial([Var; MAX_DEGREE]);

impl Monomial {
    pub const ONE: Self = Self([NO_FACTOR; MAX_DEGREE]);

    pub fn of(var: Var) -> Self {
        let mut monomial = Self::ONE;
        monomial.0[0] = var;
        monomial
    }

    fn is_one(&self) -> bool {
        self.0[0] == NO_FACTOR
    }

    pub fn degree(&self) -> usize {
        self.0.iter().position(|&var| var == NO_FACTOR).unwrap_or(MAX_DEGREE)
    }

    /// In ascending order, with repeats.
    pub fn factors(&self) -> &[Var] {
        &self.0[..self.degree()]
    }

    fn times(mut self, other: &Self) -> Option<Self> {
        if self.is_one() || other.is_one() {
            return Some(self.min(*other));
        }
        let (mine, theirs) = (self.degree(), other.factors());
        self.0.get_mut(mine..mine + theirs.len())?.copy_from_slice(theirs);
        self.0[..mine + theirs.len()].sort_unstable();
        Some(self)
    }

    /// The product of the factors that pass `test`, and that of the others.
    pub(super) fn partition(&self, test: impl Fn(Var) -> bool) -> (Self, Self) {
        let (mut parts, mut degrees) = ([Self::ONE; 2], [0; 2]);
        for &factor in self.factors() {
            let side = usize::from(!test(factor));
            parts[side].0[degrees[side]] = factor;
            degrees[side] += 1;
        }
        parts.into()
    }

    /// The quotient, if `divisor` divides this monomial.
    pub fn over(mut self, divisor: &Self) -> Option<Self> {
        for factor in divisor.factors() {
            let at = self.0.iter().position(|var| var == factor)?;
            self.0 = std::array::from_fn(|to| *self.0.get(to + usize::from(to >= at)).unwrap_or(&NO_FACTOR));
        }
        Some(self)
    }
}

/// A polynomial. One that has outgrown the limits on coefficients, degree or length stays marked as overflowed
/// through all further arithmetic, and never becomes a constraint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Poly {
    /// Sorted by monomial, which puts the constant last. No coefficient is zero.
    terms: Vec<(Monomial, i128)>,
    overflowed: bool,
}

impl Poly {
    const OVERFLOWED: Self = Self { terms: Vec::new(), overflowed: true };

    pub fn number(constant: i128) -> Self {
        Self::term(Monomial::ONE, constant)
    }

    pub fn var(var: Var) -> Self {
        Self::term(Monomial::of(var), 1)
    }

    pub fn term(monomial: Monomial, coefficient: i128) -> Self {
        match coefficient.unsigned_abs() {
            0 => Self::default(),
            COEFFICIENT_LIMIT.. => Self::OVERFLOWED,
            _ => Self { terms: vec![(monomial, coefficient)], overflowed: false },
        }
    }

    pub fn from_terms(mut terms: Vec<(Monomial, i128)>) -> Self {
        let mut overflowed = terms.iter().any(|term| term.1.unsigned_abs() >= COEFFICIENT_LIMIT);
        if !terms.is_sorted_by(|first, second| first.0 < second.0) {
            terms.sort_unstable_by_key(|term| term.0);
            terms.dedup_by(|next, kept| {
                if next.0 == kept.0 {
                    kept.1 = kept.1.saturating_add(next.1);
                    overflowed |= kept.1.unsigned_abs() >= COEFFICIENT_LIMIT;
                }
                next.0 == kept.0
            });
        }
        terms.retain(|term| term.1 != 0);
        if overflowed || terms.len() > MAX_TERMS { Self::OVERFLOWED } else { Self { terms, overflowed } }
    }

    pub fn is_overflowed(&self) -> bool {
        self.overflowed
    }

    pub fn terms(&self) -> &[(Monomial, i128)] {
        &self.terms
    }

    /// Its variables, with repeats.
    pub fn vars(&self) -> impl Iterator<Item = Var> {
        self.terms.iter().flat_map(|term| term.0.factors().iter().copied())
    }

    pub fn is_zero(&self) -> bool {
        self.as_constant() == Some(0)
    }

    pub fn as_constant(&self) -> Option<i128> {
        (!self.overflowed && self.terms.first().is_none_or(|term| term.0.is_one())).then(|| self.constant())
    }

    pub fn as_var(&self) -> Option<Var> {
        match self.terms[..] {
            [(monomial, 1)] if monomial.degree() == 1 => Some(monomial.0[0]),
            _ => None,
        }
    }

    pub fn constant(&self) -> i128 {
        self.terms.last().filter(|term| term.0.is_one()).map_or(0, |term| term.1)
    }

    pub fn coefficient(&self, monomial: &Monomial) -> i128 {
        self.terms.iter().find(|term| term.0 == *monomial).map_or(0, |term| term.1)
    }

    /// The term of the highest degree.
    pub fn leading(&self) -> Option<(Monomial, i128)> {
        self.terms.iter().copied().max_by_key(|term| (term.0.degree(), term.0))
    }

    /// The greatest common divisor of the coefficients.
    pub fn content(&self) -> i128 {
        self.terms.iter().fold(0, |divisor, term| gcd(divisor, term.1))
    }

    /// Rewrites or drops each term.
    pub fn filter_map(&self, change: impl FnMut(&(Monomial, i128)) -> Option<(Monomial, i128)>) -> Self {
        if self.overflowed {
            return Self::OVERFLOWED;
        }
        let mut terms = Vec::new();
        for term in self.terms.iter().filter_map(change).filter(|term| term.1 != 0) {
            terms.reserve_exact(self.terms.len() - terms.len());
            terms.push(term);
        }
        Self::from_terms(terms)
    }

    pub fn filter(&self, mut keep: impl FnMut(&Monomial, i128) -> bool) -> Self {
        Self { terms: self.terms.iter().filter(|term| keep(&term.0, term.1)).copied().collect(), ..*self }
    }

    pub fn plus(&self, constant: i128) -> Self {
        match constant.unsigned_abs() {
            0 => self.clone(),
            COEFFICIENT_LIMIT.. => Self::OVERFLOWED,
            _ => self.merged(&[(Monomial::ONE, constant)], |coefficient| coefficient),
        }
    }

    pub fn subtracted_from(&self, constant: i128) -> Self {
        let mut opposite = self.plus(constant.saturating_neg());
        opposite.terms.iter_mut().for_each(|term| term.1 = -term.1);
        opposite
    }

    /// The sum with some sorted terms within the limits, each of whose coefficients is `signed` first.
    fn merged(&self, mut theirs: &[(Monomial, i128)], signed: impl Fn(i128) -> i128) -> Self {
        let (mut mine, mut overflowed) = (&self.terms[..], self.overflowed);
        let mut terms = Vec::with_capacity(mine.len() + theirs.len());
        while let ([own, own_rest @ ..], [other, other_rest @ ..]) = (mine, theirs) {
            let term;
            (term, mine, theirs) = match own.0.cmp(&other.0) {
                Ordering::Less => (*own, own_rest, theirs),
                Ordering::Equal => ((own.0, own.1 + signed(other.1)), own_rest, other_rest),
                Ordering::Greater => ((other.0, signed(other.1)), mine, other_rest),
            };
            overflowed |= term.1.unsigned_abs() >= COEFFICIENT_LIMIT;
            if term.1 != 0 {
                terms.push(term);
            }
        }
        mine.iter().for_each(|&term| terms.push(term));
        theirs.iter().for_each(|term| terms.push((term.0, signed(term.1))));
        if overflowed || terms.len() > MAX_TERMS { Self::OVERFLOWED } else { Self { terms, overflowed } }
    }

    pub fn scaled(&self, factor: i128) -> Self {
        self.filter_map(|term| Some((term.0, times(term.1, factor).unwrap_or(i128::MAX))))
    }

    /// Divides by a number that divides every coefficient.
    pub fn divided(&self, divisor: i128) -> Self {
        self.filter_map(|term| Some((term.0, term.1 / divisor)))
    }

    /// The same polynomial modulo `2^bits`, with each coefficient as near to zero as it can be.
    pub fn reduced(&self, bits: u32) -> Self {
        let spare = 128u32.saturating_sub(bits);
        self.filter_map(|term| Some((term.0, term.1 << spare >> spare)))
    }

    /// `(c, r)` such that this is `c * var + r` and `r` is free of `var`.
    pub fn split(&self, var: Var) -> (Self, Self) {
        let factor = Monomial::of(var);
        (self.filter_map(|term| Some((term.0.over(&factor)?, term.1))), self.filter(|m, _| m.over(&factor).is_none()))
    }

    /// `(q, r)` such that this is `q * divisor + r`, with every term that the divisor's leading term divides in `q`.
    pub fn divided_by(&self, divisor: &Self) -> (Self, Self) {
        let (mut quotient, mut remainder) = (Self::default(), self.clone());
        let Some((lead, factor)) = divisor.leading() else { return (quotient, remainder) };
        for _ in 0..MAX_DEGREE {
            let part = remainder.filter_map(|&(m, c)| Some((m.over(&lead).filter(|_| c % factor == 0)?, c / factor)));
            if part.terms.is_empty() {
                break;
            }
            remainder = &remainder - &(&part * divisor);
            quotient = &quotient + &part;
        }
        (quotient, remainder)
    }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: Self) -> Poly {
        if other.overflowed { Poly::OVERFLOWED } else { self.merged(&other.terms, |coefficient| coefficient) }
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: Self) -> Poly {
        if other.overflowed { Poly::OVERFLOWED } else { self.merged(&other.terms, |coefficient| -coefficient) }
    }
}

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        Poly { terms: self.terms.iter().map(|term| (term.0, -term.1)).collect(), overflowed: self.overflowed }
    }
}

impl Mul for &Poly {
    type Output = Poly;

    fn mul(self, other: Self) -> Poly {
        let mut terms = Vec::with_capacity(self.terms.len() * other.terms.len());
        for (a, b) in self.terms.iter().flat_map(|a| other.terms.iter().map(move |b| (a, b))) {
            let Some(term) = a.0.times(&b.0).zip(times(a.1, b.1)) else { return Poly::OVERFLOWED };
            terms.push(term);
        }
        if self.overflowed || other.overflowed { Poly::OVERFLOWED } else { Poly::from_terms(terms) }
    }
}
