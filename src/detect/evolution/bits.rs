//! Shifts and masks by constants, as products, floors and remainders.

use super::patterns::MAX_DISTANCE;
use super::{Exact, ScalarEvolution, Sign, Term};
use crate::affine::{Interval, Poly};
use crate::detect::Cause;
use crate::ir::{BinaryOp, Op, Predicate, ValueId};

/// A mask that reaches this high is there to cut a type down, not to take a remainder.
const TRUNCATING_BITS: u32 = 28;
/// No stride in bytes or elements needs more.
const SIZE_BITS: u32 = 48;
const MAX_MASK_RUNS: u32 = 3;

impl ScalarEvolution<'_> {
    pub(super) fn bitwise(&mut self, id: ValueId, op: BinaryOp, a: &Term, b: &Term) -> Result<Term, Cause> {
        let bits = self.scope.bits(id);
        let constant = |term: &Term| term.only().and_then(Poly::as_constant).map(|number| number & ((1 << bits) - 1));
        let commutes = matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor);
        let (term, number) = match (constant(a), constant(b)) {
            (_, Some(number)) => (a.clone().requiring(&b.obligations), number),
            (Some(number), _) if commutes => (b.clone().requiring(&a.obligations), number),
            _ => return Err(self.blame(id, &[a, b])),
        };
        match op {
            BinaryOp::And => self.masked(term, number, id),
            BinaryOp::Xor if number == (1 << bits) - 1 => self.mapped(&term, id, |_, piece| {
                Some((piece.value.subtracted_from(-1), piece.exact.and(Exact::only(Sign::Signed))))
            }),
            BinaryOp::Or | BinaryOp::Xor => self.mapped(&term, id, |this, piece| {
                let common = this.mask(&piece.value, number, bits)?.scaled(if op == BinaryOp::Or { 1 } else { 2 });
                let stays_signed = piece.exact.signed && number >> (bits - 1) == 0;
                Some((&piece.value.plus(number) - &common, Exact { signed: stays_signed, ..piece.exact }))
            }),
            _ if number >= bits.into() => Err(self.blame(id, &[a, b])),
            BinaryOp::Shl => {
                let flags = self.no_wrap(id);
                self.mapped(&term, id, |_, piece| Some((piece.value.scaled(1 << number), piece.exact.and(flags))))
            }
            _ => self.shifted_right(
                &term,
                number as u32,
                if op == BinaryOp::AShr { Sign::Signed } else { Sign::Unsigned },
                id,
            ),
        }
    }

    fn shifted_right(&mut self, term: &Term, amount: u32, sign: Sign, id: ValueId) -> Result<Term, Cause> {
        let bits = self.scope.bits(id);
        if let Some((narrow, lost)) = self.shifted_left(id, term, amount, sign) {
            let read = self.read(&narrow, bits - lost, sign, id);
            return self.floored(&read, amount as i32 - lost as i32, sign, id);
        }
        if amount == bits - 1 {
            let is_negative = self.conditions().compare(Predicate::Slt, term, &Term::number(0), bits, id);
            return self.choice(
                &is_negative,
                &Term::number(if sign == Sign::Signed { -1 } else { 1 }),
                &Term::number(0),
                id,
            );
        }
        let read = self.read(term, bits, sign, id);
        self.floored(&read, amount as i32, sign, id)
    }

    /// A shift left and back is how the optimiser spells an extension from a narrower type. Gives that narrow value,
    /// and the number of bits that were shifted out.
    fn shifted_left(&mut self, id: ValueId, shifted: &Term, amount: u32, sign: Sign) -> Option<(Term, u32)> {
        let source = self.scope.function[id].operands[0];
        let (term, lost) = match self.scope.function[source].op {
            _ if shifted.is_exact(sign) && self.scope.is_inside(source) => return None,
            Op::Binary(BinaryOp::Shl) if self.scope.function[source].block == self.scope.function[id].block => {
                let lost = self.scope.function.constant(self.scope.function[source].operands[1])?;
                (
                    Term::clone(&self.operand(source, 0)),
                    u32::try_from(lost).ok().filter(|&lost| lost < self.scope.bits(id))?,
                )
            }
            _ => {
                let lost = shifted.pieces.iter().map(|piece| piece.value.content().trailing_zeros()).min()?;
                let lost = Some(lost.min(self.scope.bits(id) / 2)).filter(|&lost| lost >= 8 && amount > 0)?;
                let mut term = shifted.clone();
                term.pieces.iter_mut().for_each(|piece| piece.value = piece.value.divided(1 << lost));
                (term, lost)
            }
        };
        let narrow =
            |piece: super::Piece| self.piece(piece.when, piece.value, Exact::NEITHER, self.scope.bits(id) - lost);
        Some((Term { pieces: term.pieces.into_iter().map(narrow).collect(), ..term }, lost))
    }

    /// Divides by `2^amount`, which may be negative.
    fn floored(&mut self, term: &Term, amount: i32, sign: Sign, id: ValueId) -> Result<Term, Cause> {
        self.mapped(term, id, |this, piece| {
            let value = match this.unknowns.cause_among(piece.value.vars()) {
                _ if amount <= 0 => piece.value.scaled(1 << -amount),
                None => this.solver.floor(&piece.value, 1 << amount)?,
                Some(cause) => {
                    let (range, (min, max)) = (this.solver.interval(&piece.value), sign.limits(this.scope.bits(id)));
                    let bounds = Interval::new(range.min.unwrap_or(min) >> amount, range.max.unwrap_or(max) >> amount);
                    this.unknowns.add(&mut this.solver, cause, bounds)
                }
            };
            Some((
                value,
                Exact {
                    signed: sign == Sign::Signed || amount > 0,
                    unsigned: sign == Sign::Unsigned || piece.exact.unsigned,
                },
            ))
        })
    }

    fn masked(&mut self, mut term: Term, mut mask: i128, id: ValueId) -> Result<Term, Cause> {
        let bits = self.scope.bits(id);
        let top = 128 - mask.leading_zeros();
        if let Some(cause) = self.unknowns.cause_among(term.vars()).filter(|_| term.only().is_some()) {
            return Ok(Term::plain(
                self.unknowns.add(&mut self.solver, cause, Interval::new(0, mask)),
                Exact { signed: top < bits, unsigned: true },
            ));
        }
        // The vectoriser tests the top bits of a stride for overflow, and then leaves them out of its masks.
        let high = mask >> SIZE_BITS;
        let is_stride = || {
            self.is_invariant(&term) && self.scope.scales_a_counter(self.scope.function[id].operands[0], MAX_DISTANCE)
        };
        let is_one_high_bit = bits == 64
            && (high.count_ones() == 1 || high.count_ones() == 63 - SIZE_BITS)
            && high >> (63 - SIZE_BITS) == (mask >> (SIZE_BITS - 1)) & 1;
        if is_one_high_bit && !self.failed.wrapping.contains(&id) && is_stride() {
            self.require_below(&mut term, SIZE_BITS, id);
            mask = if high.count_ones() == 1 {
                mask & ((1 << SIZE_BITS) - 1)
            } else {
                mask | (((1 << (64 - SIZE_BITS)) - 1) << SIZE_BITS)
            };
            return self.mapped(&term, id, |this, piece| Some((this.mask(&piece.value, mask, bits)?, Exact::BOTH)));
        }
        let keeps_most = mask.count_ones() + mask.trailing_zeros() == top && mask.count_ones() >= top / 2;
        let truncates = (TRUNCATING_BITS..bits).contains(&top) && keeps_most && !self.failed.wrapping.contains(&id);
        if truncates {
            term.pieces.iter_mut().for_each(|piece| piece.value = piece.value.reduced(top));
            self.require_below(&mut term, top, id);
            mask |= (1 << bits) - (1 << top);
        }
        self.mapped(&term, id, |this, piece| {
            Some((this.mask(&piece.value, mask, bits)?, if top < bits { Exact::BOTH } else { piece.exact }))
        })
    }

    /// `value & mask`. A run of ones up to the top bit is taken to go on beyond it.
    fn mask(&mut self, value: &Poly, mut mask: i128, bits: u32) -> Option<Poly> {
        let mut sum = Poly::default();
        for _ in 0..MAX_MASK_RUNS {
            if mask == 0 {
                break;
            }
            let low = mask.trailing_zeros();
            let high = low + (mask >> low).trailing_ones();
            let upper = if high == bits { value.clone() } else { self.remainder(value, high)? };
            sum = &sum + &(&upper - &self.remainder(value, low)?);
            mask &= -1 << high;
        }
        (mask == 0).then_some(sum)
    }

    fn remainder(&mut self, value: &Poly, bits: u32) -> Option<Poly> {
        let reduced = value.filter(|_, coefficient| coefficient.trailing_zeros() < bits);
        self.solver.modulo(&reduced, 1 << bits)
    }
}
