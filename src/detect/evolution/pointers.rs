//! Addresses, and the distances between bases.

use std::rc::Rc;

use super::parameters::Role;
use super::{Exact, Piece, Pieces, ScalarEvolution, Sign, Term, Truth};
use crate::affine::{Formula, Interval, Poly, Var};
use crate::detect::obligation::Purpose;
use crate::detect::{Cause, Flaw};
use crate::expression::{Expression, Operator};
use crate::facts::Effect;
use crate::ir::{Attributes, Flags, Function, Gep, Op, Predicate, Value, ValueId};

impl ScalarEvolution<'_> {
    pub(super) fn address(&mut self, id: ValueId, gep: &Gep) -> Result<Term, Cause> {
        let start = Rc::unwrap_or_clone(self.operand(id, 0));
        self.offset(start, id, gep)
    }

    /// What a `getelementptr` makes of an address.
    pub(super) fn offset(&mut self, mut address: Term, id: ValueId, gep: &Gep) -> Result<Term, Cause> {
        let (bits, in_bounds) = (self.scope.bits(id), self.flags(id).contains(Flags::NSW));
        if gep.offset != 0 {
            address = self
                .advanced(address, &Term::number(gep.offset.into()), 1, in_bounds)
                .ok_or(Flaw::TooComplex.of(id))?;
        }
        for (position, &scale) in (1..).zip(&gep.scales) {
            let index = self.scope.function[id].operands[position];
            if self.scope.function.constant(index) == Some(0) {
                continue;
            }
            let mut term = self.operand(id, position);
            if self.scope.bits(index) < bits {
                term = self.read(&term, self.scope.bits(index), Sign::Signed, id).into();
            }
            let stays_exact = in_bounds && self.scope.bits(index) <= bits;
            address = self.advanced(address, &term, scale, stays_exact).ok_or_else(|| self.blame(id, &[&term]))?;
        }
        for piece in address.pieces.iter_mut().filter(|piece| !piece.exact.signed) {
            piece.value = piece.value.reduced(bits);
        }
        Ok(address)
    }

    fn advanced(&self, address: Term, index: &Term, scale: u64, in_bounds: bool) -> Option<Term> {
        let step = |(when, from, by): (_, &Piece, &Piece)| Piece {
            when,
            value: &from.value + &by.value.scaled(scale.into()),
            exact: Exact {
                signed: in_bounds && address.base.is_some() && from.exact.signed && by.exact.signed,
                unsigned: false,
            },
        };
        let pieces: Pieces = self.pairs(&address, index).into_iter().map(step).collect();
        Some(Term { pieces: self.merged(pieces)?, ..address }.requiring(&index.obligations))
    }

    /// A pointer that is loaded anew is the base of a row. As a number, that base is unknown.
    pub(super) fn row(&mut self, load: ValueId, cause: Cause) -> Result<Term, Cause> {
        if !self.scope.function[load].ty.is_pointer()
            || self.scope.facts.effect(load) != Effect::Load
            || cause.flaw != Flaw::Data
        {
            return Err(cause);
        }
        Ok(Term { base: Some(self.unknowns.row(&mut self.solver, load, cause)), ..Term::number(0) })
    }

    /// A pointer as a number, in which its base is a parameter like any other.
    pub(super) fn as_integer(&self, pointer: &Term) -> Term {
        let mut number = Term { base: None, ..pointer.clone() };
        if let Some(base) = pointer.base {
            for piece in &mut number.pieces {
                (piece.value, piece.exact) = (&piece.value + &Poly::var(base), Exact::NEITHER);
            }
        }
        number
    }

    /// The same polynomial modulo `2^bits`, with one parameter for each pair of opposed addresses, if it has any.
    pub(super) fn with_distances(&mut self, poly: &Poly, bits: u32) -> Option<Poly> {
        let addresses = poly.terms().iter().filter_map(|(monomial, coefficient)| match *monomial.factors() {
            [var] if bits <= 64 && self.parameters.role(var) == Some(Role::Address) => Some((var, *coefficient)),
            _ => None,
        });
        let opposed = |(a, scale): (Var, i128)| Some((a, addresses.clone().find(|other| other.1 == -scale)?.0, scale));
        let (a, b, scale) = addresses.clone().find_map(opposed)?;
        let folded = poly + &(&self.distance(a, b, Role::Distance) - &(&Poly::var(a) - &Poly::var(b))).scaled(scale);
        Some(self.with_distances(&folded, bits).unwrap_or(folded))
    }

    /// One base less another. The parameter runs from the likelier start to the likelier end.
    pub(in crate::detect) fn distance(&mut self, a: Var, b: Var, role: Role) -> Poly {
        let [first, second] = [a, b].map(|var| self.parameters.get(var).expect("bases are parameters"));
        let rank = |source: ValueId| (field_offset(self.scope.function, source), source);
        if rank(first.source) < rank(second.source) {
            return -&self.distance(b, a, role);
        }
        let (bits, bounds) =
            if role == Role::Distance { (64, Interval::signed(64)) } else { (128, Interval::signed(65)) };
        let [end, start] =
            [first, second].map(|base| Expression::clone(&base.expression).resized(bits, Operator::ZExt));
        let distance = self.parameter(end.with(Operator::Sub, start).into(), first.source, role, bounds);
        self.distances.add(distance, role, [a, b]);
        Poly::var(distance)
    }

    pub(super) fn compare_pointers(
        &mut self,
        predicate: Predicate,
        a: &Term,
        b: &Term,
        bits: u32,
        site: ValueId,
    ) -> Truth {
        use Predicate::*;
        let is_equality = matches!(predicate, Eq | Ne);
        match (a.base, b.base) {
            _ if a.base != b.base && self.unknowns.row_load(a).or(self.unknowns.row_load(b)).is_some() => {}
            (Some(left), Some(right))
                if is_equality && left != right && !(self.is_invariant(a) && self.is_invariant(b)) =>
            {
                self.distances.related_bases.push((left, right, Role::Distance));
            }
            (Some(left), Some(right)) if matches!(predicate, Ult | Ule | Ugt | Uge) => {
                let distance =
                    if left == right { Poly::default() } else { self.distance(left, right, Role::ExactDistance) };
                let (mut from_right, b) = (self.unwrapped(a, bits, site), self.unwrapped(b, bits, site));
                from_right.pieces.iter_mut().for_each(|piece| piece.value = &piece.value + &distance);
                return self.conditions().ordered(predicate, &from_right, &b);
            }
            (Some(base), None) if is_equality && b.only().is_some_and(Poly::is_zero) => {
                if let Some(is_null) = self.is_null(a, base, bits, site) {
                    return if predicate == Eq { is_null } else { is_null.negated() };
                }
            }
            _ => {}
        }
        let (a, b) = (self.as_integer(a), self.as_integer(b));
        self.conditions().compare(predicate, &a, &b, bits, site)
    }

    /// An address within an object is null only if its base is, which a loop that walks the object rules out.
    fn is_null(&mut self, pointer: &Term, base: Var, bits: u32, site: ValueId) -> Option<Truth> {
        let null = -&Poly::var(base);
        let walks = !self.is_invariant(pointer) && self.unknowns.cause_among(pointer.vars()).is_none();
        let mut truth = Truth { formula: Formula::FALSE, obligations: pointer.obligations.clone() };
        let mut cases = Vec::new();
        for piece in &pointer.pieces {
            if !piece.exact.signed && piece.value != null {
                // No flag keeps the address from wrapping round to null.
                let limit = (1 << (bits - 1)) - 1;
                let is_ahead = walks.then(|| self.solver.between(0, &piece.value, limit))?;
                let fits = is_ahead.and(self.solver.between(1, &Poly::var(base), limit));
                let formula = (!&self.solver.within(&piece.when)).or(fits);
                self.obligations.require(&mut truth.obligations, formula, Purpose::NotNull.at(site));
            }
            cases.push((piece.when.clone(), Formula::Constant(piece.value == null)));
        }
        truth.formula = Formula::cases(cases);
        let source = &self.scope.function[self.parameters.get(base)?.source];
        if matches!(source.op, Op::Argument(attributes) if attributes.contains(Attributes::NONNULL)) {
            return Some(truth);
        } else if self.is_invariant(pointer) {
            truth.formula = truth.formula.or(self.solver.between(0, &Poly::var(base), 0));
        } else {
            self.obligations.require(
                &mut truth.obligations,
                self.solver.at_least_zero(Poly::var(base).plus(-1)),
                Purpose::NotNull.at(site),
            );
        }
        Some(truth)
    }

    /// The pointer, with the obligation that adding its offset to its base does not wrap.
    fn unwrapped(&mut self, pointer: &Term, bits: u32, site: ValueId) -> Term {
        let mut term = pointer.clone();
        let Some(base) = pointer.base.map(Poly::var) else { return term };
        let half = (1 << (bits - 1)) - 1;
        for piece in pointer.pieces.iter().filter(|piece| !piece.exact.signed) {
            let bounds =
                [base.clone(), base.subtracted_from(half), &base + &piece.value, piece.value.subtracted_from(half)];
            let fits = bounds.into_iter().fold(Formula::TRUE, |all, bound| all.and(self.solver.at_least_zero(bound)));
            let formula = (!&self.solver.within(&piece.when)).or(fits);
            self.obligations.require(&mut term.obligations, formula, Purpose::NoWrap.at(site));
        }
        term
    }
}

/// For a pointer that is loaded from a struct, roughly where in it.
fn field_offset(function: &Function, pointer: ValueId) -> i128 {
    let address =
        function[pointer].operands.first().filter(|_| function[pointer].op == Op::Load).map(|&id| &function[id]);
    match address {
        Some(Value { op: Op::Gep(gep), operands, .. }) => i128::from(gep.offset)
            .saturating_add(operands.last().and_then(|&index| function.constant(index)).unwrap_or(0)),
        _ => 0,
    }
}
