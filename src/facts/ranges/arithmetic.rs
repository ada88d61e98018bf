//! LLVM's integer instructions on intervals.

use super::Poison;
use super::interval::{Bounds, Interval, as_unsigned, clamp, signed_limits, unsigned_limits};
use crate::ir::{BinaryOp, CastOp, Flags};

pub(super) fn binary(op: BinaryOp, flags: Flags, a: Interval, b: Interval, bits: u32, poison: Poison) -> Interval {
    let mut b = b;
    if matches!(op, BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr) {
        let in_range = b.intersection(Interval::signed((0, i128::from(bits) - 1)));
        if in_range != b && poison == Poison::Wraps {
            return Interval::full(bits);
        }
        b = in_range;
    }
    let flags = poison.usable(flags);
    let result: Interval =
        a.signed_parts().flat_map(|a| b.signed_parts().map(move |b| on_parts(op, flags, a, b, bits))).collect();
    if op == BinaryOp::Or && flags.contains(Flags::DISJOINT) {
        return result.intersection(binary(BinaryOp::Add, Flags::NSW | Flags::NUW, a, b, bits, poison));
    }
    result
}

/// `from` and `to` are the widths of the operand and of the result.
pub(super) fn cast(op: CastOp, flags: Flags, mut a: Interval, from: u32, to: u32) -> Interval {
    if flags.contains(Flags::NNEG) {
        a = a.intersection(Interval::signed((0, signed_limits(from).1)));
    }
    if op == CastOp::Trunc && flags.contains(Flags::NSW) {
        a = a.intersection(Interval::full(to));
    }
    if op == CastOp::Trunc && flags.contains(Flags::NUW) {
        a = a.intersection(Interval::signed(unsigned_limits(to)));
    }
    let read = |part| if op == CastOp::ZExt { as_unsigned(part, from) } else { part };
    a.signed_parts().map(|part| Interval::wrapping(read(part), to)).collect()
}

pub(super) fn absolute(a: Interval, bits: u32) -> Interval {
    a.signed_parts().map(|part| Interval::wrapping(magnitude(part), bits)).collect()
}

/// Each of `a` and `b` has one sign, so every operation but the bitwise ones is monotonic in both.
fn on_parts(op: BinaryOp, flags: Flags, a: Bounds, b: Bounds, bits: u32) -> Interval {
    let (unsigned_a, unsigned_b) = (as_unsigned(a, bits), as_unsigned(b, bits));
    let overflowing = |apply: fn(i128, i128) -> i128| {
        let exact = corners(a, b, apply);
        let kept = if flags.contains(Flags::NSW) { clamp(exact, signed_limits(bits)) } else { exact };
        let result = Interval::wrapping(kept, bits);
        if !flags.contains(Flags::NUW) {
            return result;
        }
        let unsigned = clamp(corners(unsigned_a, unsigned_b, apply), unsigned_limits(bits));
        result.intersection(Interval::wrapping(unsigned, bits))
    };
    let nonzero = |(low, high): Bounds| (if low == 0 { 1 } else { low }, high);
    let bounds = match op {
        BinaryOp::Add => return overflowing(|a, b| a + b),
        BinaryOp::Sub => return overflowing(|a, b| a - b),
        BinaryOp::Mul => return overflowing(i128::saturating_mul),
        BinaryOp::Shl => return overflowing(|a, b| a << b),
        BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem if b == (0, 0) => return Interval::EMPTY,
        BinaryOp::SDiv => clamp(corners(a, nonzero(b), |a, b| a / b), signed_limits(bits)),
        BinaryOp::UDiv => corners(unsigned_a, nonzero(unsigned_b), |a, b| a / b),
        BinaryOp::SRem => {
            let (low, high) = remainder(magnitude(a), nonzero(magnitude(b)));
            if a.0 < 0 { (-high, -low) } else { (low, high) }
        }
        BinaryOp::URem => remainder(unsigned_a, nonzero(unsigned_b)),
        BinaryOp::LShr => corners(unsigned_a, b, |a, b| a >> b),
        BinaryOp::AShr => corners(a, b, |a, b| a >> b),
        BinaryOp::Xor if b == (-1, -1) => (!a.1, !a.0),
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => bitwise(op, unsigned_a, unsigned_b),
    };
    Interval::wrapping(bounds, bits)
}

fn corners(a: Bounds, b: Bounds, apply: fn(i128, i128) -> i128) -> Bounds {
    let [p, q, r, s] = [apply(a.0, b.0), apply(a.0, b.1), apply(a.1, b.0), apply(a.1, b.1)];
    (p.min(q).min(r).min(s), p.max(q).max(r).max(s))
}

fn magnitude((low, high): Bounds) -> Bounds {
    if low < 0 { (-high, -low) } else { (low, high) }
}

/// Of a non-negative number by a positive one.
fn remainder(a: Bounds, b: Bounds) -> Bounds {
    let quotient = a.0 / b.1;
    if quotient == a.1 / b.0 { (a.0 - quotient * b.1, a.1 - quotient * b.0) } else { (0, a.1.min(b.1 - 1)) }
}

/// Of non-negative numbers, from the leading bits that all members of each operand share.
fn bitwise(op: BinaryOp, a: Bounds, b: Bounds) -> Bounds {
    let varying = |(low, high): Bounds| (1 << (128 - (low ^ high).leading_zeros())) - 1;
    let (free_a, free_b): (i128, i128) = (varying(a), varying(b));
    let (surely_a, surely_b, maybe_a, maybe_b) = (a.0 & !free_a, b.0 & !free_b, a.0 | free_a, b.0 | free_b);
    match op {
        BinaryOp::And => (surely_a & surely_b, (maybe_a & maybe_b).min(a.1).min(b.1)),
        BinaryOp::Or => ((surely_a | surely_b).max(a.0).max(b.0), (maybe_a | maybe_b).min(a.1 + b.1)),
        _ => ((a.0 ^ b.0) & !(free_a | free_b), (a.0 ^ b.0) | free_a | free_b),
    }
}
