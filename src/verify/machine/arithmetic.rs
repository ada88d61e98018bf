//! Operations on single lanes, with the poison rules of LLVM's language reference.

use std::cmp::Ordering;

use super::Stop;
use super::value::{Lane, from_float, signed, to_float, truncate};
use crate::ir::{BinaryOp, CastOp, Flags, FloatOp, Predicate, Scalar};

pub(in crate::verify) fn binary(op: BinaryOp, flags: Flags, width: u32, left: Lane, right: Lane) -> Result<Lane, Stop> {
    use BinaryOp::*;
    let (a, b) = (left.bits, right.bits);
    let (signed_a, signed_b) = (signed(a, width), signed(b, width));
    let wraps = |as_signed: Option<i128>, as_unsigned: Option<u128>| {
        flags.contains(Flags::NSW) && as_signed.is_none_or(|exact| signed(exact as u128, width) != exact)
            || flags.contains(Flags::NUW) && as_unsigned.is_none_or(|exact| truncate(exact, width) != exact)
    };
    let exact = flags.contains(Flags::EXACT);
    if matches!(op, SDiv | UDiv | SRem | URem) && right.defined()? == 0 {
        return Err(Stop::Undefined("divides by zero"));
    }
    if matches!(op, SDiv | SRem) && signed_b == -1 && a == 1 << (width - 1) {
        return Err(Stop::Undefined("overflows in a division"));
    }
    let (bits, poison) = match op {
        Add => (a.wrapping_add(b), wraps(signed_a.checked_add(signed_b), a.checked_add(b))),
        Sub => (a.wrapping_sub(b), wraps(signed_a.checked_sub(signed_b), a.checked_sub(b))),
        Mul => (a.wrapping_mul(b), wraps(signed_a.checked_mul(signed_b), a.checked_mul(b))),
        SDiv => ((signed_a / signed_b) as u128, exact && signed_a % signed_b != 0),
        UDiv => (a / b, exact && a % b != 0),
        SRem => ((signed_a % signed_b) as u128, false),
        URem => (a % b, false),
        And => (a & b, false),
        Or => (a | b, flags.contains(Flags::DISJOINT) && a & b != 0),
        Xor => (a ^ b, false),
        Shl | LShr | AShr if b >= width.into() => (0, true),
        Shl => {
            let shifted = truncate(a << b, width);
            let lost_sign = flags.contains(Flags::NSW) && signed(shifted, width) >> b != signed_a;
            (shifted, lost_sign || flags.contains(Flags::NUW) && shifted >> b != a)
        }
        LShr => (a >> b, exact && a >> b << b != a),
        AShr => ((signed_a >> b) as u128, exact && a >> b << b != a),
    };
    Ok(left.with(truncate(bits, width)).and(right).poison_if(poison))
}

pub(in crate::verify) fn compare(predicate: Predicate, flags: Flags, width: u32, left: Lane, right: Lane) -> Lane {
    use Predicate::*;
    let (a, b) = (signed(left.bits, width), signed(right.bits, width));
    let order = if matches!(predicate, Slt | Sle | Sgt | Sge) { a.cmp(&b) } else { left.bits.cmp(&right.bits) };
    let outcome = match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Slt | Ult => order.is_lt(),
        Sle | Ule => order.is_le(),
        Sgt | Ugt => order.is_gt(),
        Sge | Uge => order.is_ge(),
    };
    left.with(outcome.into()).and(right).poison_if(flags.contains(Flags::SAMESIGN) && (a < 0) != (b < 0))
}

/// `left` if it stands in the relation to `right`, and otherwise `right`: a minimum or a maximum.
pub(in crate::verify) fn extreme(predicate: Predicate, width: u32, left: Lane, right: Lane) -> Lane {
    let first = compare(predicate, Flags::empty(), width, left, right);
    first.with(if first.bits == 1 { left.bits } else { right.bits })
}

pub(super) fn float(op: FloatOp, ty: Scalar, left: Lane, right: Lane) -> Lane {
    let (a, b) = (to_float(left.bits, ty), to_float(right.bits, ty));
    let (value, error) = match op {
        FloatOp::Add => (a + b, error_of_sum(a, b)),
        FloatOp::Sub => (a - b, error_of_sum(a, -b)),
        FloatOp::Mul => (a * b, error_of_product(a, b)),
        FloatOp::Div => (a / b, 0.0),
        FloatOp::Rem => (a % b, 0.0),
        FloatOp::Neg => (-a, 0.0),
    };
    rounded(left.and(right), value, error, ty)
}

/// `left * right + addend`, rounded once.
pub(super) fn fused(ty: Scalar, [left, right, addend]: [Lane; 3]) -> Lane {
    let [a, b, c] = [left, right, addend].map(|lane| to_float(lane.bits, ty));
    let error = error_of_product(a, b).abs() + error_of_sum(a * b, c).abs();
    rounded(left.and(right).and(addend), a.mul_add(b, c), error, ty)
}

/// Not zero if the product was rounded. Near an underflow the error itself would be lost.
fn error_of_product(a: f64, b: f64) -> f64 {
    let is_tiny = a != 0.0 && b != 0.0 && (a * b).abs() < f64::MIN_POSITIVE / f64::EPSILON;
    if is_tiny { f64::MIN_POSITIVE } else { a.mul_add(b, -(a * b)) }
}

/// Knuth's two-sum.
fn error_of_sum(a: f64, b: f64) -> f64 {
    let part_of_b = (a + b) - a;
    (a - ((a + b) - part_of_b)) + (b - part_of_b)
}

/// A result that is off by `error` before it is fitted to its type. A negative zero counts as rounded, since the order
/// of a minimum's operands may decide its sign.
fn rounded(operands: Lane, value: f64, error: f64, ty: Scalar) -> Lane {
    let bits = from_float(value, ty);
    let is_exact = error == 0.0 && to_float(bits, ty) == value && value.to_bits() != (-0.0_f64).to_bits();
    Lane { rounded: operands.rounded || !is_exact, ..operands.with(bits) }
}

pub(super) fn compare_floats(outcomes: u8, ty: Scalar, left: Lane, right: Lane) -> Lane {
    let outcome = match to_float(left.bits, ty).partial_cmp(&to_float(right.bits, ty)) {
        Some(Ordering::Equal) => 1,
        Some(Ordering::Greater) => 2,
        Some(Ordering::Less) => 4,
        None => 8,
    };
    left.with((outcomes & outcome != 0).into()).and(right)
}

pub(super) fn cast(op: CastOp, flags: Flags, from: Scalar, to: Scalar, lane: Lane) -> Lane {
    let (bits, value, width) = (lane.bits, signed(lane.bits, from.bits()), to.bits());
    let negative = flags.contains(Flags::NNEG) && value < 0;
    let (result, poison) = match op {
        CastOp::Trunc => {
            let lost_sign = flags.contains(Flags::NSW) && signed(bits, width) != value;
            (bits, lost_sign || flags.contains(Flags::NUW) && truncate(bits, width) != bits)
        }
        CastOp::ZExt => (bits, negative),
        CastOp::SExt => (value as u128, false),
        CastOp::PtrToInt | CastOp::IntToPtr | CastOp::Bitcast | CastOp::AddressSpace => (bits, false),
        CastOp::FloatResize => return rounded(lane, to_float(bits, from), 0.0, to),
        CastOp::FloatToSigned | CastOp::FloatToUnsigned => {
            let real = to_float(bits, from);
            let whole = real as i128;
            let kept = match op {
                CastOp::FloatToSigned => signed(whole as u128, width),
                _ => truncate(whole as u128, width) as i128,
            };
            (whole as u128, !real.is_finite() || kept != whole)
        }
        CastOp::SignedToFloat => (from_float(value as f64, to), false),
        CastOp::UnsignedToFloat => (from_float(bits as f64, to), negative),
    };
    lane.with(truncate(result, width)).poison_if(poison)
}
