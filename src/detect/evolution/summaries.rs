//! The bytes that a summarised call may touch, in the region's terms.

use std::ops::Range;

use super::term::Pieces;
use super::{Exact, Piece, ScalarEvolution, Sign, Term};
use crate::affine::Poly;
use crate::ir::ValueId;
use crate::normalize::Reading;

impl ScalarEvolution<'_> {
    /// The first address and the length of `bytes`, which are offsets from `base`, a pointer of so many `bits`. A length
    /// below 1 stands for no bytes.
    pub(in crate::detect) fn summarised_bytes(
        &mut self,
        call: ValueId,
        (base, bits): (&Term, u32),
        bytes: &Range<Poly>,
    ) -> Option<(Term, Term)> {
        let (offset, length) = (self.at_call(call, &bytes.start)?, self.at_call(call, &(&bytes.end - &bytes.start))?);
        let start = self.combined(base, &offset, |a, b| a + b)?;
        let mut start = Term { base: base.base, ..self.read(&start, bits, Sign::Signed, call) };
        // The summary holds modulo the size of the address space, so the bytes must end before addresses wrap.
        let end = self.combined(&start, &length, |a, b| a + b)?;
        let as_read = self.read(&end, bits, Sign::Signed, call);
        start.obligations.add_all(&as_read.obligations);
        let is_unchanged = end.pieces.iter().zip(&as_read.pieces).all(|(exact, read)| exact.value == read.value);
        is_unchanged.then_some((start, length))
    }

    /// The value of a polynomial in the operands that the call has gained.
    fn at_call(&mut self, call: ValueId, poly: &Poly) -> Option<Term> {
        let function = self.scope.function;
        let mut sum = (!poly.is_overflowed()).then(|| Term::number(0))?;
        for (monomial, coefficient) in poly.terms() {
            let mut product = Term::number(*coefficient);
            for Reading { value, is_signed } in monomial.factors().iter().map(|&var| Reading::of(var)) {
                let position = function.arguments(call).len() + value;
                let bits = function[function[call].operands[position]].ty.int_bits().filter(|&bits| bits <= 64)?;
                let factor = self.operand(call, position);
                let factor = self.read(&factor, bits, if is_signed { Sign::Signed } else { Sign::Unsigned }, call);
                product = self.combined(&product, &factor, |a, b| a * b).filter(|_| factor.base.is_none())?;
            }
            sum = self.combined(&sum, &product, |a, b| a + b)?;
        }
        Some(sum)
    }

    /// Arithmetic on unbounded integers, which no width reduces.
    pub(super) fn combined(&self, a: &Term, b: &Term, operation: impl Fn(&Poly, &Poly) -> Poly) -> Option<Term> {
        let piece = |(when, left, right): (_, &Piece, &Piece)| Piece {
            when,
            value: operation(&left.value, &right.value),
            exact: Exact::NEITHER,
        };
        let pieces: Pieces = self.pairs(a, b).into_iter().map(piece).collect();
        Some(Term { pieces: self.merged(pieces)?, base: None, obligations: a.obligations.union(&b.obligations) })
    }
}
