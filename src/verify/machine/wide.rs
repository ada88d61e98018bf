//! Integers of over 128 bits, in which new code checks its assumptions. A lane holds one as a signed number of 128
//! bits, and a run stops at a number that needs more.

use super::value::Lane;
use super::{Stop, arithmetic};
use crate::ir::{BinaryOp, CastOp, Flags, Function, Op, Scalar, Type, Value};

const BITS: u32 = 128;
const TOO_LARGE: Stop = Stop::Unsupported("computes a number of over 128 bits");

pub(super) fn is_wide(ty: Type) -> bool {
    ty.int_bits().is_some_and(|bits| bits > BITS)
}

/// Whether a value is such an integer, or is computed from one.
pub(super) fn is_involved(function: &Function, value: &Value) -> bool {
    let takes_one = || value.operands.first().is_some_and(|&first| is_wide(function[first].ty));
    is_wide(value.ty) || matches!(value.op, Op::ICmp(_) | Op::Cast(_)) && takes_one()
}

pub(super) fn compute(function: &Function, value: &Value, operands: &[Lane]) -> Result<Lane, Stop> {
    let is_negative = |lane: Lane| (lane.bits as i128) < 0;
    let narrowed = |ty: Type| ty.int_bits().map(|bits| Scalar::Int(bits.min(BITS)));
    Ok(match (&value.op, operands) {
        (Op::Int(number), _) => Lane::new(*number as u128),
        (Op::WideInt(number), _) => Lane::new(**number as u128),
        (Op::Zero, _) => Lane::new(0),
        (Op::Undefined, _) => Lane::POISON,
        (Op::Freeze, &[lane]) => Lane { poison: false, ..lane },
        (Op::Select, &[when, then, otherwise]) => if when.bits == 1 { then } else { otherwise }.and(when),
        // An extension by the sign keeps the unsigned order too.
        (Op::ICmp(predicate), &[a, b]) => arithmetic::compare(*predicate, value.flags, BITS, a, b),
        (Op::Binary(op), &[a, b]) if !value.flags.contains(Flags::NUW) => match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul => {
                let defined = |lane| Lane { poison: false, ..lane };
                let result = arithmetic::binary(*op, Flags::NSW, BITS, defined(a), defined(b))?;
                Some(result).filter(|it| !it.poison).ok_or(TOO_LARGE)?.and(a).and(b)
            }
            BinaryOp::AShr if b.bits < value.ty.int_bits().unwrap_or(0).into() => {
                arithmetic::binary(*op, value.flags, BITS, a, b.with(b.bits.min(127)))?
            }
            BinaryOp::SDiv | BinaryOp::SRem if a.bits as i128 == i128::MIN => return Err(TOO_LARGE),
            BinaryOp::UDiv | BinaryOp::URem if is_negative(a) || is_negative(b) => return Err(TOO_LARGE),
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => return Err(TOO_LARGE),
            _ => arithmetic::binary(*op, value.flags, BITS, a, b)?,
        },
        (Op::Cast(op @ (CastOp::SExt | CastOp::ZExt | CastOp::Trunc)), &[lane]) if value.flags.is_empty() => {
            let (from, to) = narrowed(function[value.operands[0]].ty).zip(narrowed(value.ty)).ok_or(TOO_LARGE)?;
            if *op == CastOp::ZExt && is_negative(lane) {
                return Err(TOO_LARGE);
            }
            arithmetic::cast(*op, value.flags, from, to, lane)
        }
        _ => return Err(Stop::Unsupported("has a type that is too wide")),
    })
}
