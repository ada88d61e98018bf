//! The variables of one region, what is known of them, and the budget for reasoning about them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::failures::FailedProofs;
use super::linear::{Signs, times};
use super::slack::Ties;
use super::{Conjunction, Linear, Monomial, Poly, gcd};

/// A variable of a [`Solver`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Var(pub(super) u32);

impl Var {
    /// For polynomials that no solver sees.
    pub fn new(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a variable stands for. The numbers are the client's own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum VarKind {
    Parameter(u32),
    /// The number of iterations that a loop has completed.
    Counter(u32),
    /// A value that is being solved for. It varies like a counter.
    Placeholder(u32),
    /// A value of which only an interval is known. It never enters a constraint.
    Unknown(u32),
    /// A subscript of an access that touches several elements.
    Subscript(u32),
    /// The floor of a form over a constant above 1.
    Floor(Box<Linear>, i64),
    /// A parameter that equals a product of parameters.
    Product(Monomial),
    /// A parameter that equals the floor of one polynomial over another, wherever that is positive.
    Quotient(Poly, Poly),
    /// A parameter that equals the greatest, over some lists, of the least polynomial in the list.
    Margin(Vec<Vec<Poly>>),
}

/// Inclusive bounds, each of which may be missing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Interval {
    pub min: Option<i128>,
    pub max: Option<i128>,
}

impl Interval {
    pub const NATURAL: Self = Self { min: Some(0), max: None };

    pub fn new(min: i128, max: i128) -> Self {
        Self { min: Some(min), max: Some(max) }
    }

    /// The values of a signed integer. Very wide ones get no bounds.
    pub fn signed(bits: u32) -> Self {
        if bits > 120 { Self::default() } else { Self::new(-1 << (bits - 1), (1 << (bits - 1)) - 1) }
    }

    pub fn unsigned(bits: u32) -> Self {
        if bits > 120 { Self::NATURAL } else { Self::new(0, (1 << bits) - 1) }
    }

    pub fn is_at_least(self, bound: i128) -> bool {
        self.min.is_some_and(|min| min >= bound)
    }

    pub fn is_at_most(self, bound: i128) -> bool {
        self.max.is_some_and(|max| max <= bound)
    }

    pub fn is_within(self, other: Self) -> bool {
        other.min.is_none_or(|min| self.is_at_least(min)) && other.max.is_none_or(|max| self.is_at_most(max))
    }

    fn checked(min: Option<i128>, max: Option<i128>) -> Self {
        let modest = |bound: &i128| bound.unsigned_abs() < 1 << 124;
        Self { min: min.filter(modest), max: max.filter(modest) }
    }

    fn plus(self, other: Self) -> Self {
        let sum = |a: Option<i128>, b: Option<i128>| a?.checked_add(b?);
        Self::checked(sum(self.min, other.min), sum(self.max, other.max))
    }

    fn scaled(self, factor: i128) -> Self {
        let (min, max) = (self.min.and_then(|min| times(min, factor)), self.max.and_then(|max| times(max, factor)));
        if factor < 0 { Self::checked(max, min) } else { Self::checked(min, max) }
    }

    fn times(self, other: Self) -> Self {
        if let (Some(min), Some(max)) = (other.min, other.max) {
            let (a, b) = (self.scaled(min), self.scaled(max));
            if let (Some(low), Some(high)) = (a.min.zip(b.min), a.max.zip(b.max)) {
                return Self::new(low.0.min(low.1), high.0.max(high.1));
            }
        }
        match (self.min, other.min) {
            (Some(a @ 0..), Some(b @ 0..)) => Self::checked(times(a, b).or(Some(0)), None),
            _ => Self::default(),
        }
    }
}

#[derive(Clone, Debug)]
struct VarInfo {
    /// The depth of the innermost loop that changes it; 0 for a parameter.
    depth: u32,
    /// Bounds that hold by its nature.
    inherent: Interval,
    /// Bounds that hold under the facts learnt so far.
    known: Interval,
}

/// The variables of one region. Equal definitions share a variable.
#[derive(Clone, Debug)]
pub(crate) struct Solver {
    vars: IndexMap<VarKind, VarInfo, FxBuildHasher>,
    /// Facts on several parameters. Those on one are bounds.
    pub(super) relations: Conjunction,
    pub(super) ties: Ties,
    /// Facts on several parameters about the limits of types. They are only looked up, as they would slow every
    /// elimination down.
    pub(super) limits: Conjunction,
    pub(super) failed_proofs: FailedProofs,
    work_left: Budget,
}

/// Steps left. It is atomic only so that a finished model can be shared; each task spends a copy of its own.
#[derive(Debug)]
struct Budget(AtomicU64);

impl Clone for Budget {
    fn clone(&self) -> Self {
        Self(self.0.load(Relaxed).into())
    }
}

impl Solver {
    /// Deeper than any loop.
    pub const INNERMOST: u32 = u32::MAX;

    pub fn new(work: u64) -> Self {
        Self {
            vars: IndexMap::default(),
            relations: Conjunction::default(),
            ties: Ties::default(),
            limits: Conjunction::default(),
            failed_proofs: FailedProofs::default(),
            work_left: Budget(work.into()),
        }
    }

    /// The variable of this kind. The depth and bounds count only when it is new.
    pub fn var(&mut self, kind: VarKind, depth: u32, inherent: Interval) -> Var {
        let entry = self.vars.entry(kind);
        let var = Var::new(entry.index());
        entry.or_insert_with_key(|kind| {
            match kind {
                VarKind::Floor(dividend, _) => self.ties.add_floor(var, dividend),
                VarKind::Unknown(_) => {}
                _ => self.ties.add_bounds(var, inherent),
            }
            VarInfo { depth, inherent, known: inherent }
        });
        var
    }

    /// Makes room for so many more variables.
    pub fn reserve(&mut self, more: usize) {
        self.vars.reserve(more);
    }

    /// A copy for work that must not be cut short by what was spent before.
    pub fn with_fresh_budget(&self) -> Self {
        Self { work_left: Budget(u64::MAX.into()), ..self.clone() }
    }

    pub fn find(&self, kind: &VarKind) -> Option<Var> {
        self.vars.get_index_of(kind).map(Var::new)
    }

    pub fn vars(&self) -> impl ExactSizeIterator<Item = Var> + use<> {
        (0..self.vars.len() as u32).map(Var)
    }

    pub fn kind(&self, var: Var) -> &VarKind {
        self.vars.get_index(var.index()).expect("variables come from their own solver").0
    }

    pub fn depth(&self, var: Var) -> u32 {
        self.vars[var.0 as usize].depth
    }

    pub fn inherent_bounds(&self, var: Var) -> Interval {
        self.vars[var.0 as usize].inherent
    }

    pub fn bounds(&self, var: Var) -> Interval {
        self.vars[var.0 as usize].known
    }

    pub fn is_invariant(&self, poly: &Poly) -> bool {
        !poly.is_overflowed() && poly.vars().all(|var| self.depth(var) == 0)
    }

    pub fn is_floor(&self, var: Var) -> bool {
        matches!(self.kind(var), VarKind::Floor(..))
    }

    /// Whether the variable is 0 or 1.
    pub fn is_flag(&self, var: Var) -> bool {
        self.inherent_bounds(var) == Interval::new(0, 1)
    }

    pub fn varies(&self, monomial: &Monomial) -> bool {
        monomial.factors().iter().any(|&var| self.depth(var) > 0)
    }

    /// Whether `var`, or a variable under its floors, passes `test`.
    #[inline]
    pub fn involves(&self, var: Var, test: &impl Fn(Var) -> bool) -> bool {
        test(var) || self.ties.may_have_floor(Signs::of(var, true, true).support()) && self.has_under(var, test)
    }

    fn has_under(&self, floor: Var, test: &impl Fn(Var) -> bool) -> bool {
        matches!(self.kind(floor), VarKind::Floor(form, _) if form.vars().any(|var| self.involves(var, test)))
    }

    pub fn mentions(&self, mut vars: impl Iterator<Item = Var>, sought: Var) -> bool {
        vars.any(|var| self.involves(var, &|found| found == sought))
    }

    /// Takes some steps from the budget. False once that is spent.
    pub fn spend(&self, steps: usize) -> bool {
        self.work_left.0.store(self.work_left().saturating_sub(steps as u64), Relaxed);
        !self.is_exhausted()
    }

    /// Lowers the budget to what another solver has left of it.
    pub fn keep_only(&self, steps: u64) {
        self.work_left.0.fetch_min(steps, Relaxed);
    }

    pub fn work_left(&self) -> u64 {
        self.work_left.0.load(Relaxed)
    }

    pub fn is_exhausted(&self) -> bool {
        self.work_left() == 0
    }

    /// Takes a constraint on parameters as true from now on.
    pub fn learn(&mut self, fact: &Linear) {
        self.failed_proofs.forget();
        match *fact.terms() {
            [(var, sign @ (1 | -1))] => {
                let known = &mut self.vars[var.index()].known;
                match sign {
                    1 => known.min = known.min.max(Some(-fact.constant)),
                    _ => known.max = Some(known.max.map_or(fact.constant, |max| max.min(fact.constant))),
                }
                self.ties.add_bounds(var, *known);
            }
            _ if fact.constant >= 1 << 24 => self.limits.push(fact.clone()),
            _ => {
                self.ties.add_relation(fact);
                self.relations.push(fact.clone());
            }
        }
    }

    /// Bounds on a polynomial from those of its variables alone.
    pub fn interval(&self, poly: &Poly) -> Interval {
        self.interval_by(poly, Self::bounds)
    }

    /// As [`Self::interval`], without what has been learnt.
    pub fn inherent_interval(&self, poly: &Poly) -> Interval {
        self.interval_by(poly, Self::inherent_bounds)
    }

    fn interval_by(&self, poly: &Poly, bounds: impl Fn(&Self, Var) -> Interval) -> Interval {
        if poly.is_overflowed() {
            return Interval::default();
        }
        poly.terms().iter().fold(Interval::new(0, 0), |sum, &(monomial, coefficient)| {
            sum.plus(match (monomial == Monomial::ONE, coefficient) {
                (true, constant) => Interval::new(constant, constant),
                (false, 1) => self.product_interval(monomial, &bounds),
                (false, scale) => self.product_interval(monomial, &bounds).scaled(scale),
            })
        })
    }

    pub(super) fn product_interval(&self, monomial: Monomial, bounds: impl Fn(&Self, Var) -> Interval) -> Interval {
        let factors = monomial.factors().iter().map(|&var| bounds(self, var));
        factors.reduce(Interval::times).unwrap_or(Interval::new(1, 1))
    }

    /// The polynomial as an affine form, in which each product of parameters is a parameter of its own.
    pub fn linear(&mut self, poly: &Poly) -> Option<Linear> {
        let is_affine = |monomial: &Monomial| match monomial.factors() {
            &[var] => !matches!(self.kind(var), VarKind::Unknown(_)),
            factors => factors.iter().all(|&var| self.depth(var) == 0),
        };
        if poly.is_overflowed() || !poly.terms().iter().all(|term| is_affine(&term.0)) {
            return None;
        }
        let terms = poly.terms().iter().filter_map(|&(monomial, coefficient)| match monomial.factors() {
            [] => None,
            &[var] => Some((var, coefficient)),
            _ => Some((self.product(monomial), coefficient)),
        });
        Linear::from_terms(terms, poly.constant())
    }

    fn product(&mut self, monomial: Monomial) -> Var {
        let kind = VarKind::Product(monomial);
        self.find(&kind).unwrap_or_else(|| self.var(kind, 0, self.product_interval(monomial, Self::inherent_bounds)))
    }

    /// The inverse of [`Self::linear`].
    pub fn poly(&self, form: &Linear) -> Poly {
        let terms = form.terms().iter().map(|&(var, coefficient)| match self.kind(var) {
            VarKind::Product(monomial) => (*monomial, coefficient.into()),
            _ => (Monomial::of(var), coefficient.into()),
        });
        let mut all = Vec::with_capacity(form.terms().len() + 1);
        all.extend(terms);
        all.push((Monomial::ONE, form.constant));
        Poly::from_terms(all)
    }

    /// The constraint `poly >= 0`.
    pub fn constraint(&mut self, poly: &Poly) -> Option<Linear> {
        self.linear(poly).map(|form| self.normalized(form))
    }

    /// Tightens a constraint and multiplies out its floors where that loses nothing.
    pub fn normalized(&self, form: Linear) -> Linear {
        let form = form.tightened();
        if !self.ties.may_have_floor(form.signs().support()) {
            return form;
        }
        let unwrapped = form.terms().iter().rev().find_map(|&(var, sign)| match self.kind(var) {
            VarKind::Floor(inner, divisor) if sign.abs() == 1 => {
                let slack = if sign < 0 { divisor - 1 } else { 0 };
                Some(form.without(var).combine(*divisor, inner, sign)?.plus(slack.into()))
            }
            _ => None,
        });
        unwrapped.map_or(form, |form| self.normalized(form))
    }

    /// `floor(poly / divisor)` for a positive divisor, in a canonical form.
    pub fn floor(&mut self, poly: &Poly, divisor: i128) -> Option<Poly> {
        if divisor == 1 {
            return (!poly.is_overflowed()).then(|| poly.clone());
        }
        let common = gcd(poly.filter(|monomial, _| *monomial != Monomial::ONE).content(), divisor);
        let poly = poly.filter_map(|term| Some((term.0, term.1.div_euclid(common))));
        let divisor = divisor / common;
        let whole = poly.filter_map(|&(monomial, coefficient)| {
            (monomial == Monomial::ONE || coefficient % divisor == 0)
                .then(|| (monomial, coefficient.div_euclid(divisor)))
        });
        let rest = &poly - &whole.scaled(divisor);
        let range = self.inherent_interval(&rest);
        let range =
            Interval { min: range.min.map(|x| x.div_euclid(divisor)), max: range.max.map(|x| x.div_euclid(divisor)) };
        if let Some(only) = range.min.filter(|_| range.min == range.max) {
            return Some(whole.plus(only));
        }
        if rest.content() > 1 && gcd(rest.content(), divisor) > 1 {
            return Some(&whole + &self.floor(&rest, divisor)?);
        }
        let form = self.linear(&rest)?;
        if form.terms()[0].1 < 0 {
            return Some(&whole - &self.floor(&rest.subtracted_from(divisor - 1), divisor)?);
        }
        if let &[(var, 1)] = form.terms()
            && let VarKind::Floor(inner, first) = self.kind(var)
        {
            let merged = self.poly(inner).plus(form.constant.checked_mul((*first).into())?);
            return Some(&whole + &self.floor(&merged, divisor.checked_mul((*first).into())?)?);
        }
        let depth = form.vars().map(|var| self.depth(var)).max().unwrap_or(0);
        let divisor = i64::try_from(divisor).ok().filter(|&divisor| divisor < 1 << 61)?;
        Some(&whole + &Poly::var(self.var(VarKind::Floor(form.into(), divisor), depth, range)))
    }

    /// As [`Self::floor`], for an affine form.
    pub fn floor_of_form(&mut self, form: &Linear, divisor: i128) -> Option<Linear> {
        if divisor == 1 {
            return Some(form.clone());
        }
        let quotient = self.floor(&self.poly(form), divisor)?;
        self.linear(&quotient)
    }

    /// `poly mod divisor`, which is never negative.
    pub fn modulo(&mut self, poly: &Poly, divisor: i128) -> Option<Poly> {
        Some(poly - &self.floor(poly, divisor)?.scaled(divisor))
    }

    /// Replaces a variable, under floors too.
    pub fn substitute(&mut self, poly: &Poly, var: Var, value: &Poly) -> Option<Poly> {
        let mut result = poly.filter(|monomial, _| !self.mentions(monomial.factors().iter().copied(), var));
        for (monomial, coefficient) in poly.terms() {
            if !self.mentions(monomial.factors().iter().copied(), var) {
                continue;
            }
            let mut product = Poly::number(*coefficient);
            for &factor in monomial.factors() {
                product = match self.kind(factor) {
                    _ if factor == var => &product * value,
                    VarKind::Floor(inner, divisor) if self.mentions(inner.vars(), var) => {
                        let (inner, divisor) = (self.poly(inner), *divisor);
                        let inner = self.substitute(&inner, var, value)?;
                        &product * &self.floor(&inner, divisor.into())?
                    }
                    _ => &product * &Poly::var(factor),
                };
            }
            result = &result + &product;
        }
        Some(result)
    }

    /// Replaces a variable in each constraint. `None` if one stops being affine.
    pub fn substitute_in(&mut self, set: &Conjunction, var: Var, value: &Poly) -> Option<Conjunction> {
        let mut result = Conjunction::default();
        for constraint in set {
            if self.mentions(constraint.vars(), var) {
                let replaced = self.substitute(&self.poly(constraint), var, value)?;
                result.push(self.constraint(&replaced)?);
            } else {
                result.push(constraint.clone());
            }
        }
        Some(result)
    }
}
