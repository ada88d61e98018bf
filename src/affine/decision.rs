//! Turns a formula into the sets on which it holds and fails.

use super::set::MAX_DISJUNCTS;
use super::{Conjunction, Formula, Poly, Set, Solver};

/// Where a condition holds and where it fails, within what was given. Neither set repeats what was given.
#[derive(Clone, Debug, Default)]
pub(crate) struct Split {
    pub yes: Set,
    pub no: Set,
}

/// Why a formula has no [`Split`].
#[derive(Clone, Debug)]
pub(crate) enum Undecided {
    NotAffine(Poly),
    TooComplex,
}

impl Split {
    fn constant(truth: bool) -> Self {
        Self { yes: Set::universe(), no: Set::default() }.negated_if(!truth)
    }

    fn negated_if(self, negate: bool) -> Self {
        if negate { Self { yes: self.no, no: self.yes } } else { self }
    }

    /// Adds a split that holds within `when`.
    fn absorb(&mut self, when: &Conjunction, part: &Self) -> Result<(), Undecided> {
        part.yes.0.iter().for_each(|disjunct| self.yes.push(when.and(disjunct)));
        part.no.0.iter().for_each(|disjunct| self.no.push(when.and(disjunct)));
        if self.yes.0.len().max(self.no.0.len()) > MAX_DISJUNCTS { Err(Undecided::TooComplex) } else { Ok(()) }
    }
}

impl Solver {
    /// A comparison that is not affine does no harm where `given` or the rest of the formula decides the outcome.
    pub fn split(&mut self, formula: &Formula, given: &Conjunction) -> Result<Split, Undecided> {
        if !self.spend(1) {
            return Err(Undecided::TooComplex);
        }
        match formula {
            Formula::Constant(truth) => Ok(Split::constant(*truth)),
            Formula::AtLeastZero(poly) => self.split_atom(poly, given),
            Formula::Both(parts) => self.split_pair(parts, given, false),
            Formula::Either(parts) => self.split_pair(parts, given, true),
            Formula::Cases(cases) => {
                let mut whole = Split::default();
                for (when, part) in cases.iter() {
                    if let Some(within) = self.narrowed(given, when) {
                        whole.absorb(when, &self.split(part, &within)?)?;
                    }
                }
                Ok(self.tidied(whole, given))
            }
        }
    }

    fn split_atom(&mut self, poly: &Poly, given: &Conjunction) -> Result<Split, Undecided> {
        let Some(constraint) = self.constraint(poly) else {
            return match self.holds(given, poly) {
                true => Ok(Split::constant(true)),
                false if self.holds(given, &poly.subtracted_from(-1)) => Ok(Split::constant(false)),
                false => Err(Undecided::NotAffine(poly.clone())),
            };
        };
        let opposite = constraint.complement();
        let implied = [&constraint, &opposite].into_iter().position(|side| self.implies(given, side));
        Ok(match implied {
            Some(side) => Split::constant(side == 0),
            None => Split { yes: constraint.into(), no: opposite.into() },
        })
    }

    /// `decisive` is the outcome of one part that settles the pair.
    fn split_pair(&mut self, parts: &[Formula; 2], given: &Conjunction, decisive: bool) -> Result<Split, Undecided> {
        let (first, other) = match self.split(&parts[0], given) {
            Ok(first) => (first, &parts[1]),
            Err(cause) => (self.split(&parts[1], given).map_err(|_| cause)?, &parts[0]),
        };
        let Split { yes: open, no: settled } = first.negated_if(decisive);
        let mut whole = Split { yes: Set::default(), no: settled };
        for when in &open {
            whole.absorb(when, &self.split(other, &given.and(when))?.negated_if(decisive))?;
        }
        Ok(self.tidied(whole.negated_if(decisive), given))
    }

    fn tidied(&self, split: Split, given: &Conjunction) -> Split {
        match (split.yes.is_plainly_empty(), split.no.is_plainly_empty()) {
            (true, _) => Split::constant(false),
            (_, true) => Split::constant(true),
            _ => Split { yes: self.coalesced_within(split.yes, given), no: self.coalesced_within(split.no, given) },
        }
    }
}
