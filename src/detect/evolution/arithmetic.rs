//! The closed forms of arithmetic, casts and choices.

use std::rc::Rc;

use super::patterns::EXTREMA;
use super::{Exact, Piece, Pieces, ScalarEvolution, Sign, Term, Truth};
use crate::affine::{Interval, Poly};
use crate::detect::obligation::Purpose;
use crate::detect::{Cause, Flaw};
use crate::facts::{callee_name, is_intrinsic};
use crate::ir::{BinaryOp, CastOp, Flags, Op, Predicate, ValueId};

impl ScalarEvolution<'_> {
    /// The value of any instruction but a load or a phi, from its operands.
    pub(super) fn operation(&mut self, id: ValueId) -> Result<Term, Cause> {
        let value = &self.scope.function[id];
        match value.op {
            _ if self.scope.bits(id) == 1 && self.scope.is_logic(id) => {
                let truth = self.conditions().computed_truth(id);
                self.choice(&truth, &Term::number(-1), &Term::number(0), id)
            }
            Op::Binary(op) => self.binary(id, op),
            Op::Cast(cast) => self.cast(id, cast),
            Op::Gep(ref gep) => self.address(id, gep),
            Op::Select => {
                let (truth, then, otherwise) =
                    (self.conditions().operand_truth(id, 0), self.operand(id, 1), self.operand(id, 2));
                if let Some(remainder) = self.positive_remainder(id, &then, &otherwise) {
                    return Ok(remainder.requiring(&truth.obligations));
                } else if then.only().is_some_and(|value| self.in_multiples(value).is_some()) {
                    self.presume_no_sentinel(id);
                }
                self.choice(&truth, &then, &otherwise, id)
            }
            Op::Freeze if self.scope.is_inside(id) => Ok(Rc::unwrap_or_clone(self.frozen(|this| this.operand(id, 0)))),
            Op::ExtractValue(0) => {
                let (call, op, _) = self.scope.checked_operation(id).ok_or(Flaw::Data.of(id))?;
                let (a, b) = (self.operand(call, 0), self.operand(call, 1));
                self.ring(op, &a, &b, Exact::NEITHER, id)
            }
            Op::Call(_) => self.intrinsic(id),
            _ => Err(Flaw::Data.of(id)),
        }
    }

    /// `r == 0 ? k : r` for a remainder by `k`, in one piece. It is what a vector loop leaves to its scalar version
    /// if that must run.
    fn positive_remainder(&mut self, select: ValueId, then: &Term, otherwise: &Term) -> Option<Term> {
        let (function, operands) = (self.scope.function, &self.scope.function[select].operands);
        let test = &function[operands[0]];
        let divisor = then.only()?.as_constant().filter(|&divisor| {
            divisor > 1
                && test.op == Op::ICmp(Predicate::Eq)
                && test.operands[0] == operands[2]
                && function.constant(test.operands[1]) == Some(0)
                && test.block == function[select].block
        })?;
        let term = self.mapped(otherwise, select, |this, piece| {
            let is_remainder = this.solver.floor(&piece.value, divisor)?.is_zero();
            Some((this.solver.modulo(&piece.value.plus(-1), divisor).filter(|_| is_remainder)?.plus(1), Exact::BOTH))
        });
        Some(term.ok()?.requiring(&then.obligations))
    }

    /// Takes a size not to be the -1 that stands for "all the rest", as `std::dynamic_extent` and `npos` do.
    fn presume_no_sentinel(&mut self, select: ValueId) {
        let (function, test) = (self.scope.function, self.scope.function[select].operands[0]);
        if function[test].op == Op::ICmp(Predicate::Eq) && function.constant(function[test].operands[1]) == Some(-1) {
            let size = self.operand(test, 0);
            self.presume_natural(&size, self.scope.bits(function[test].operands[0]), select);
        }
    }

    pub(super) fn frozen<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.demand.is_frozen, true);
        let result = evaluate(self);
        self.demand.is_frozen = before;
        result
    }

    pub(super) fn flags(&self, id: ValueId) -> Flags {
        if self.demand.is_frozen { Flags::empty() } else { self.scope.function[id].flags }
    }

    pub(super) fn no_wrap(&self, id: ValueId) -> Exact {
        Exact { signed: self.flags(id).contains(Flags::NSW), unsigned: self.flags(id).contains(Flags::NUW) }
    }

    fn binary(&mut self, id: ValueId, op: BinaryOp) -> Result<Term, Cause> {
        let (mut a, mut b) = (self.operand(id, 0), self.operand(id, 1));
        match op {
            BinaryOp::Add | BinaryOp::Sub => self.ring(op, &a, &b, self.no_wrap(id), id),
            BinaryOp::Or if self.flags(id).contains(Flags::DISJOINT) => {
                self.ring(BinaryOp::Add, &a, &b, Exact::BOTH, id)
            }
            BinaryOp::Mul => {
                if !self.is_invariant(&a) {
                    b = self.as_factor(self.scope.function[id].operands[1], b);
                } else if !self.is_invariant(&b) {
                    a = self.as_factor(self.scope.function[id].operands[0], a);
                }
                self.ring(op, &a, &b, self.no_wrap(id), id)
            }
            BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem => self.division(id, op, &a, &b),
            _ => self.bitwise(id, op, &a, &b),
        }
    }

    /// An invariant factor in one piece, so that it can serve as a stride.
    fn as_factor(&mut self, id: ValueId, term: Rc<Term>) -> Rc<Term> {
        let is_worthwhile = term.pieces.len() > 1 && self.is_invariant(&term);
        is_worthwhile
            .then(|| if self.scope.is_inside(id) { self.invariant_operation(id) } else { self.named(id) })
            .flatten()
            .map_or(term, Rc::new)
    }

    /// A sum, a difference or a product. `flags` names the readings under which it cannot wrap.
    pub(super) fn ring(&mut self, op: BinaryOp, a: &Term, b: &Term, flags: Exact, id: ValueId) -> Result<Term, Cause> {
        let bits = self.scope.bits(id);
        let mut pieces = Pieces::new();
        for (when, left, right) in self.pairs(a, b) {
            let (value, exact) = (apply(op, &left.value, &right.value), flags.and(left.exact).and(right.exact));
            pieces.push(match self.with_distances(&value, bits) {
                Some(folded) => self.piece(when, folded, Exact::NEITHER, bits),
                None => self.piece(when, value, exact, bits),
            });
        }
        let pieces = self.merged(pieces).ok_or_else(|| self.blame(id, &[a, b]))?;
        Ok(Term { pieces, base: None, obligations: a.obligations.union(&b.obligations) })
    }

    /// Changes each piece. `change` gives the new polynomial and its exactness at the width of `id`.
    pub(super) fn mapped(
        &mut self,
        term: &Term,
        id: ValueId,
        mut change: impl FnMut(&mut Self, &Piece) -> Option<(Poly, Exact)>,
    ) -> Result<Term, Cause> {
        let pieces = term.pieces.iter().map(|piece| {
            let (value, exact) = change(self, piece)?;
            Some(self.piece(piece.when.clone(), value, exact, self.scope.bits(id)))
        });
        let pieces = pieces.collect::<Option<_>>().and_then(|pieces| self.merged(pieces));
        Ok(Term {
            pieces: pieces.ok_or_else(|| self.blame(id, &[term]))?,
            base: None,
            obligations: term.obligations.clone(),
        })
    }

    fn cast(&mut self, id: ValueId, cast: CastOp) -> Result<Term, Cause> {
        let source = self.scope.function[id].operands[0];
        let (from, to) = (self.scope.bits(source), self.scope.bits(id));
        if let CastOp::FloatToSigned | CastOp::FloatToUnsigned = cast {
            let sign = if cast == CastOp::FloatToSigned { Sign::Signed } else { Sign::Unsigned };
            return self.converted(id, sign).ok_or(Flaw::Data.of(id));
        } else if from > super::MAX_BITS {
            return Err(Flaw::Data.of(id));
        }
        if cast == CastOp::ZExt
            && let Some(number) = self.guard_as_number(source, id)
        {
            return Ok(number);
        }
        let term = self.operand(id, 0);
        match cast {
            CastOp::Bitcast => Ok(Rc::unwrap_or_clone(term)),
            CastOp::Trunc => {
                let kept = self.no_wrap(id);
                self.mapped(&term, id, |_, piece| Some((piece.value.clone(), piece.exact.and(kept))))
            }
            CastOp::PtrToInt if to <= from => {
                self.mapped(&self.as_integer(&term), id, |_, piece| Some((piece.value.clone(), Exact::NEITHER)))
            }
            CastOp::SExt | CastOp::ZExt => {
                let is_natural = cast == CastOp::ZExt && self.flags(id).contains(Flags::NNEG);
                let as_signed = cast == CastOp::SExt || (is_natural && !term.is_exact(Sign::Unsigned));
                let read = self.read(&term, from, if as_signed { Sign::Signed } else { Sign::Unsigned }, id);
                let exact =
                    |piece: &Piece| Exact { signed: true, unsigned: cast == CastOp::ZExt || piece.exact.unsigned };
                self.mapped(&read, id, |_, piece| Some((piece.value.clone(), exact(piece))))
            }
            _ => Err(Flaw::Data.of(id)),
        }
    }

    /// A comparison from before the region that also guards code. As a flag of its own it would be unrelated to that.
    fn guard_as_number(&mut self, test: ValueId, id: ValueId) -> Option<Term> {
        let function = self.scope.function;
        let is_guard = matches!(function[test].op, Op::ICmp(_))
            && !self.scope.is_inside(test)
            && self.scope.facts.users(test).iter().any(|&user| function[user].op == Op::Branch);
        let truth = is_guard.then(|| self.conditions().truth(test))?;
        let is_related = !self.solver.formula_involves(&truth.formula, &|var| self.solver.is_flag(var));
        is_related.then(|| self.choice(&truth, &Term::number(1), &Term::number(0), id).ok())?
    }

    fn division(&mut self, id: ValueId, op: BinaryOp, a: &Term, b: &Term) -> Result<Term, Cause> {
        let bits = self.scope.bits(id);
        let sign = if matches!(op, BinaryOp::SDiv | BinaryOp::SRem) { Sign::Signed } else { Sign::Unsigned };
        let is_remainder = matches!(op, BinaryOp::SRem | BinaryOp::URem);
        let divisor = self.read(b, bits, sign, id);
        let Some(by) = divisor.only().and_then(Poly::as_constant).filter(|&by| by != 0) else {
            return self
                .division_by_parameter(id, is_remainder, sign, a, &divisor)
                .ok_or_else(|| self.blame(id, &[a, b]));
        };
        let dividend = self.read(a, bits, sign, id).requiring(&b.obligations);
        if let Some(cause) =
            self.unknowns.cause_among(dividend.vars()).filter(|_| is_remainder && dividend.only().is_some())
        {
            let least = if dividend.is_exact(Sign::Unsigned) { 0 } else { 1 - by.abs() };
            return Ok(Term::plain(
                self.unknowns.add(&mut self.solver, cause, Interval::new(least, by.abs() - 1)),
                Exact::only(sign),
            ));
        }
        self.division_by_constant(id, is_remainder, sign, &dividend, by)
    }

    /// Divides an exact value, rounding towards zero.
    pub(super) fn division_by_constant(
        &mut self,
        id: ValueId,
        is_remainder: bool,
        sign: Sign,
        dividend: &Term,
        by: i128,
    ) -> Result<Term, Cause> {
        let rounded = |this: &mut Self, direction: i128| {
            this.mapped(dividend, id, |this, piece| {
                let whole = this.solver.floor(&piece.value.scaled(direction), by.abs())?.scaled(direction);
                let value =
                    if is_remainder { &piece.value - &whole.scaled(by.abs()) } else { whole.scaled(by.signum()) };
                Some((value, Exact::only(sign)))
            })
        };
        let down = rounded(self, 1)?;
        if dividend.is_exact(Sign::Unsigned) || self.flags(id).contains(Flags::EXACT) {
            return Ok(down);
        }
        let up = rounded(self, -1)?;
        let is_natural = self.conditions().ordered(Predicate::Sge, dividend, &Term::number(0));
        self.choice(&is_natural, &down, &up, id)
    }

    /// Outside a collapsed loop the quotient is unknown, but the same for a division and its remainder, so `a / n * n + a % n` is `a`.
    fn division_by_parameter(
        &mut self,
        id: ValueId,
        is_remainder: bool,
        sign: Sign,
        a: &Term,
        b: &Term,
    ) -> Option<Term> {
        let divisor = b.only().filter(|it| self.solver.is_invariant(it) && !it.is_zero() && !self.is_invariant(a))?;
        let (bits, cause) = (self.scope.bits(id), self.blame(id, &[a]));
        let dividend = self.read(a, bits, sign, id).requiring(&b.obligations);
        if let Some(term) = self.row_or_column(id, is_remainder, sign, &dividend, divisor) {
            return Some(term);
        }
        let key = (dividend.only()?.clone(), divisor.clone(), sign);
        if !self.unknowns.quotients.contains_key(&key) {
            let (min, max) = sign.limits(bits);
            let quotient = self.unknowns.add(&mut self.solver, cause, Interval::new(min, max));
            self.unknowns.quotients.insert(key.clone(), quotient);
        }
        let quotient = &self.unknowns.quotients[&key];
        let value = if is_remainder { &key.0 - &(quotient * divisor) } else { quotient.clone() };
        (!value.is_overflowed()).then(|| Term::plain(value, Exact::only(sign)).requiring(&dividend.obligations))
    }

    /// `then` where the condition holds, and `otherwise` elsewhere.
    pub(super) fn choice(&mut self, truth: &Truth, then: &Term, otherwise: &Term, id: ValueId) -> Result<Term, Cause> {
        if then == otherwise {
            return Ok(then.clone());
        }
        let given = self.given_at(id);
        let split = match self.solver.split(&truth.formula, &given) {
            Ok(split) => split,
            Err(why) => {
                let cause = self.conditions().undecided(&why, id);
                return self.clipped_chunk(truth, then, otherwise, id).ok_or(cause);
            }
        };
        let arms = [(&split.yes, then), (&split.no, otherwise)];
        let arms: Vec<_> =
            arms.iter().flat_map(|(set, term)| set.disjuncts().iter().map(|when| (when.clone(), *term))).collect();
        Ok(self.joined(&arms, &given, id)?.requiring(&truth.obligations))
    }

    fn intrinsic(&mut self, id: ValueId) -> Result<Term, Cause> {
        let (bits, data) = (self.scope.bits(id), Flaw::Data.of(id));
        let name = callee_name(self.scope.facts.flow.module, self.scope.function, id).ok_or(data)?;
        let is = |family| is_intrinsic(&name, family);
        let extremum = EXTREMA.iter().find(|entry| is(entry.0));
        let operands = &self.scope.function[id].operands;
        let is_known = extremum.is_some() || is("abs") || is("usub.sat") || is("expect");
        if !is_known || operands.len() < 3 || self.scope.function[operands[0]].ty != self.scope.function[id].ty {
            return Err(data);
        }
        if let Some(count) = self.uncut_count(id) {
            return Ok(count);
        }
        let (a, zero) = (self.operand(id, 0), Term::number(0));
        if is("expect") {
            return Ok(Rc::unwrap_or_clone(a));
        } else if is("abs") {
            let (is_natural, negated) = (
                self.conditions().compare(Predicate::Sge, &a, &zero, bits, id),
                self.ring(BinaryOp::Sub, &zero, &a, Exact::NEITHER, id)?,
            );
            return self.choice(&is_natural, &a, &negated, id);
        }
        let b = self.operand(id, 1);
        let predicate = extremum.map_or(Predicate::Uge, |entry| entry.2);
        if matches!(predicate, Predicate::Ult | Predicate::Ugt | Predicate::Uge) {
            [&a, &b].into_iter().for_each(|term| self.presume_natural(term, bits, id));
        }
        let picks_first = self.conditions().compare(predicate, &a, &b, bits, id);
        let picks_first = self.within_length(&picks_first, &a, &b, id).unwrap_or(picks_first);
        if extremum.is_some() {
            return self.choice(&picks_first, &a, &b, id);
        }
        let excess = self.ring(BinaryOp::Sub, &a, &b, Exact::only(Sign::Unsigned), id)?;
        self.choice(&picks_first, &excess, &zero, id)
    }

    /// Requires that `0 <= term < 2^bits`.
    pub(super) fn require_below(&mut self, term: &mut Term, bits: u32, site: ValueId) {
        for piece in &term.pieces {
            let fits = self.solver.between(0, &piece.value, (1 << bits) - 1);
            let formula = (!&self.solver.within(&piece.when)).or(fits);
            self.obligations.require(&mut term.obligations, formula, Purpose::NoWrap.at(site));
        }
    }
}

pub(super) fn apply(op: BinaryOp, a: &Poly, b: &Poly) -> Poly {
    match op {
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        _ => a + b,
    }
}
