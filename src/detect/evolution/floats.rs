//! Floating-point arithmetic on integers, as in `i < n / 2.0`. It has a closed form for as long as nothing is rounded.

use super::{Exact, ScalarEvolution, Scope, Sign, Term};
use crate::affine::Formula;
use crate::detect::obligation::Purpose;
use crate::facts::{callee_name, is_intrinsic};
use crate::ir::{CastOp, Flags, FloatKind, FloatOp, Op, Scalar, Type, ValueId};

/// The longest chain of operations between an integer and the use.
const MAX_DEPTH: u32 = 5;
/// The most binary digits after the point in a constant. Each halves the integers for which the arithmetic is exact.
const MAX_SCALE: u32 = 4;

/// The number `numerator / 2^scale`.
pub(super) struct Dyadic {
    pub numerator: Term,
    pub scale: u32,
}

impl Scope<'_> {
    /// Whether an instruction's operands may be such arithmetic, going by their opcodes alone.
    pub(super) fn has_dyadic_operands(&self, id: ValueId) -> bool {
        self.is_inside(id) && self.function[id].operands.iter().all(|&it| self.may_be_dyadic(it, id, MAX_DEPTH))
    }

    fn may_be_dyadic(&self, id: ValueId, user: ValueId, depth: u32) -> bool {
        let (function, loops, value) = (self.function, self.facts.flow.loops, &self.function[id]);
        let operands = match value.op {
            Op::Float(bits) => return self.precision(id).and(constant(f64::from_bits(bits))).is_some(),
            Op::Cast(CastOp::SignedToFloat | CastOp::UnsignedToFloat) if self.bits(value.operands[0]) <= 64 => &[][..],
            Op::Cast(CastOp::FloatResize) | Op::FloatArithmetic(_) => &value.operands,
            Op::Call(_)
                if callee_name(self.facts.flow.module, function, id).is_some_and(|it| is_intrinsic(&it, "fmuladd")) =>
            {
                function.arguments(id)
            }
            _ => return false,
        };
        // After its loop, the value would be that of the last iteration.
        let home = value.block.filter(|_| self.is_inside(id)).and_then(|block| loops.innermost(block));
        home.is_none_or(|home| function[user].block.is_some_and(|block| loops.contains(home, block)))
            && self.precision(id).is_some()
            && !value.flags.contains(Flags::REASSOC)
            && operands.iter().all(|&it| depth > 0 && self.may_be_dyadic(it, id, depth - 1))
    }

    /// The binary digits of a floating-point value.
    fn precision(&self, id: ValueId) -> Option<u32> {
        match self.function[id].ty {
            Type::Scalar(Scalar::Float(FloatKind::Float)) => Some(f32::MANTISSA_DIGITS),
            Type::Scalar(Scalar::Float(FloatKind::Double)) => Some(f64::MANTISSA_DIGITS),
            _ => None,
        }
    }
}

impl ScalarEvolution<'_> {
    /// An operand of an instruction that [has such](Scope::has_dyadic_operands).
    pub(super) fn dyadic(&mut self, user: ValueId, position: usize) -> Option<Dyadic> {
        let function = self.scope.function;
        let id = function[user].operands[position];
        let Dyadic { mut numerator, scale } = match function[id].op {
            Op::Float(bits) => return constant(f64::from_bits(bits)),
            _ if self.failed.withdrawn.contains(&Purpose::NoRounding.at(id)) => return None,
            Op::Cast(CastOp::FloatResize) => self.dyadic(id, 0)?,
            Op::Cast(cast) => {
                let (term, bits) = (self.operand(id, 0), self.scope.bits(function[id].operands[0]));
                self.unknowns.cause_among(term.vars()).is_none().then_some(())?;
                let sign = if cast == CastOp::SignedToFloat { Sign::Signed } else { Sign::Unsigned };
                Dyadic { numerator: self.read(&term, bits, sign, id), scale: 0 }
            }
            Op::FloatArithmetic(op) => {
                let first = self.dyadic(id, 0)?;
                let second = match op {
                    FloatOp::Neg => constant(-1.0)?,
                    FloatOp::Div => reciprocal(&function[function[id].operands[1]].op)?,
                    FloatOp::Rem => return None,
                    _ => self.dyadic(id, 1)?,
                };
                match op {
                    FloatOp::Add => self.dyadic_sum(&first, &second, 1)?,
                    FloatOp::Sub => self.dyadic_sum(&first, &second, -1)?,
                    _ => self.dyadic_product(&first, &second)?,
                }
            }
            _ => {
                let (first, second, third) = (self.dyadic(id, 0)?, self.dyadic(id, 1)?, self.dyadic(id, 2)?);
                let mut product = self.dyadic_product(&first, &second)?;
                self.require_no_rounding(&mut product.numerator, id)?;
                self.dyadic_sum(&product, &third, 1)?
            }
        };
        self.require_no_rounding(&mut numerator, id)?;
        numerator.pieces.iter_mut().for_each(|piece| piece.exact = Exact::only(Sign::Signed));
        Some(Dyadic { numerator, scale })
    }

    /// `a + sign * b`.
    pub(super) fn dyadic_sum(&self, a: &Dyadic, b: &Dyadic, sign: i128) -> Option<Dyadic> {
        let scale = a.scale.max(b.scale);
        let numerator = self.combined(&a.numerator, &b.numerator, |left, right| {
            &left.scaled(1 << (scale - a.scale)) + &right.scaled(sign << (scale - b.scale))
        })?;
        Some(Dyadic { numerator, scale })
    }

    fn dyadic_product(&self, a: &Dyadic, b: &Dyadic) -> Option<Dyadic> {
        let is_constant = |factor: &Dyadic| factor.numerator.vars().next().is_none();
        let scale = Some(a.scale + b.scale).filter(|&it| it <= 2 * MAX_SCALE && (is_constant(a) || is_constant(b)))?;
        Some(Dyadic { numerator: self.combined(&a.numerator, &b.numerator, |left, right| left * right)?, scale })
    }

    fn require_no_rounding(&mut self, numerator: &mut Term, id: ValueId) -> Option<()> {
        let limit = 1 << self.scope.precision(id)?;
        let fits = numerator.pieces.iter().map(|it| (it.when.clone(), self.solver.between(-limit, &it.value, limit)));
        self.obligations.require(
            &mut numerator.obligations,
            Formula::cases(fits.collect()),
            Purpose::NoRounding.at(id),
        );
        Some(())
    }

    /// A conversion to an integer. Its result is poison unless it fits.
    pub(super) fn converted(&mut self, id: ValueId, sign: Sign) -> Option<Term> {
        (self.scope.has_dyadic_operands(id) && !self.demand.is_frozen).then_some(())?;
        let Dyadic { numerator, scale } = self.dyadic(id, 0)?;
        self.division_by_constant(id, false, sign, &numerator, 1 << scale).ok()
    }
}

fn constant(number: f64) -> Option<Dyadic> {
    let scaled = |scale: u32| number * f64::from(1 << scale);
    let scale = (0..=MAX_SCALE).find(|&scale| scaled(scale).fract() == 0.0 && number.abs() < 1e15)?;
    Some(Dyadic { numerator: Term::number(scaled(scale) as i128), scale })
}

/// Only that of a power of two is exact.
fn reciprocal(divisor: &Op) -> Option<Dyadic> {
    let &Op::Float(bits) = divisor else { return None };
    constant(f64::from_bits(bits).recip()).filter(|_| bits.trailing_zeros() >= f64::MANTISSA_DIGITS - 1)
}
