//! Reads a value, known modulo `2^w`, as an integer.

use super::parameters::Role;
use super::{Exact, Piece, ScalarEvolution, Sign, Term};
use crate::affine::{Interval, Linear, Poly};
use crate::detect::Flaw;
use crate::detect::obligation::{Obligations, Purpose};
use crate::expression::Operator;
use crate::ir::ValueId;

/// Narrower values use their whole range too often for an assumption to be made about it.
pub(super) const WIDE_BITS: u32 = 32;

impl Sign {
    pub(super) fn limits(self, bits: u32) -> (i128, i128) {
        if self == Self::Signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) }
    }
}

impl ScalarEvolution<'_> {
    /// The same value, with each piece exact under `sign`.
    pub(in crate::detect) fn read(&mut self, term: &Term, bits: u32, sign: Sign, site: ValueId) -> Term {
        let mut result = term.clone();
        for piece in result.pieces.iter_mut().filter(|piece| !piece.exact.has(sign)) {
            let value = self.read_piece(piece, bits, sign, site, &mut result.obligations);
            *piece = self.piece(std::mem::take(&mut piece.when), value, Exact::only(sign), bits);
        }
        result
    }

    fn read_piece(
        &mut self,
        piece: &Piece,
        bits: u32,
        sign: Sign,
        site: ValueId,
        obligations: &mut Obligations,
    ) -> Poly {
        let ((min, max), modulus) = (sign.limits(bits), 1 << bits);
        let (value, limits) = (&piece.value, Interval::new(min, max));
        let range = self.solver.interval(value);
        let lap = |bound: Option<i128>| bound.map(|bound| (bound - min).div_euclid(modulus));
        if let Some(laps) = lap(range.min).filter(|&first| lap(range.max) == Some(first)) {
            return value.plus(-laps * modulus);
        }
        if let Some(cause) = self.unknowns.cause_among(value.vars()) {
            return self.unknowns.add(&mut self.solver, cause, limits);
        }
        if bits == 1 && piece.exact != Exact::NEITHER {
            return -value;
        }
        let wraps = self.failed.wrapping.contains(&site);
        if (bits < WIDE_BITS || wraps) && self.solver.is_invariant(value) {
            let extension = if sign == Sign::Signed { Operator::SExt } else { Operator::ZExt };
            let expression = self.parameters.expression(&self.solver, value, bits);
            let expression = expression.resized((2 * bits).next_power_of_two().max(WIDE_BITS), extension);
            let source = value.as_var().and_then(|var| self.parameters.get(var)).map_or(site, |it| it.source);
            return Poly::var(self.parameter(expression.into(), source, Role::Integer, limits));
        }
        if wraps || bits < 8 {
            return match self.solver.modulo(&value.plus(-min), modulus) {
                Some(remainder) => remainder.plus(min),
                None => self.unknowns.add(&mut self.solver, Flaw::Wraps.of(site), limits),
            };
        }
        // A large unsigned constant is spelled as a negative one, as is the complement of a size.
        let is_high = range.is_at_most(-1) || (bits < WIDE_BITS && value.constant() < -(modulus / 8));
        let value = if sign == Sign::Unsigned && is_high { value.plus(modulus) } else { value.clone() };
        let formula = match (sign, is_high) {
            (Sign::Unsigned, false) if piece.exact.signed => self.solver.at_least_zero(value.clone()),
            (Sign::Signed, _) if piece.exact.unsigned => self.solver.at_least_zero(value.subtracted_from(max)),
            _ => self.solver.between(min, &value, max),
        };
        let formula = (!&self.solver.within(&piece.when)).or(formula);
        self.obligations.require(obligations, formula, Purpose::NoWrap.at(site));
        value
    }

    /// A phi's value with no reliance on the flags that made it exact.
    pub(super) fn without_flags(&self, term: &Term, id: ValueId) -> Term {
        let mut plain = term.clone();
        for piece in &mut plain.pieces {
            *piece = self.piece(
                piece.when.clone(),
                piece.value.clone(),
                Exact::NEITHER,
                self.scope.bits(id).min(super::MAX_BITS),
            );
            piece.exact = if term.base.is_some() { Exact::NEITHER } else { piece.exact };
        }
        plain
    }

    /// Takes a plain unsigned size to be below the sign bit, which spares the model the cases where it is not.
    pub(super) fn presume_natural(&mut self, term: &Term, bits: u32, site: ValueId) {
        if let Some(var) = term.only().and_then(Poly::as_var)
            && self.premises.may_assume
            && bits >= WIDE_BITS
            && self.scope.is_inside(site)
            && self.solver.depth(var) == 0
            && !self.solver.bounds(var).is_at_most(0)
            && !self.failed.withdrawn.contains(&Purpose::NotNegative.at(site))
        {
            self.premises.assumptions.assume(
                &mut self.solver,
                &Linear::at_least(var, 0),
                Purpose::NotNegative.at(site),
            );
        }
    }
}
