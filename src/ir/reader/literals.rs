//! The values of numbers.

use crate::ir::FloatKind;
use crate::ir::cursor::{Cursor, decimal};

/// Wraps a number to `bits`, and sign-extends it.
fn wrapped(number: i128, bits: u32) -> i128 {
    let unused = 128u32.saturating_sub(bits);
    (number << unused) >> unused
}

/// An integer of a type `bits` wide, sign-extended. `None` if it is no integer or needs more than 128 bits.
#[inline]
pub(super) fn integer(word: &[u8], bits: u32) -> Option<i128> {
    let number = match decimal(word) {
        Some(small) => small.into(),
        None if let [sign @ (b'u' | b's'), b'0', b'x', digits @ ..] = word => {
            let number = u128::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?.cast_signed();
            // The highest bit that is set counts as the sign of a signed literal.
            match sign {
                b's' if number != 0 => wrapped(number, 128 - number.leading_zeros()),
                _ => Some(number).filter(|&number| number >= 0 || bits <= 128)?,
            }
        }
        None => {
            let word = str::from_utf8(word).ok()?;
            word.parse().ok().or_else(|| word.parse().ok().filter(|_| bits <= 128).map(u128::cast_signed))?
        }
    };
    Some(wrapped(number, bits))
}

/// Reads a constant such as `i32 7`, and gives its width and value.
pub(super) fn typed_integer(cursor: &mut Cursor<'_>) -> Option<(u32, i128)> {
    let bits = decimal(cursor.take_word().strip_prefix(b"i")?).filter(|bits| (1..=128).contains(bits))? as u32;
    Some((bits, integer(cursor.take_word(), bits)?))
}

/// The least and greatest signed value in the half-open range `start..end`, unless it wraps as a signed range.
pub(super) fn signed_bounds(bits: u32, start: i128, end: i128) -> Option<(i128, i128)> {
    let last = wrapped(end.wrapping_sub(1), bits);
    (start != end && start <= last).then_some((start, last))
}

/// Reads a number of some floating-point format, as the nearest `f64`.
pub(super) fn float(cursor: &mut Cursor<'_>, kind: FloatKind) -> Option<f64> {
    let rest = cursor.rest();
    let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
    let literal = str::from_utf8(&rest[..length]).ok()?;
    let magnitude = literal.strip_prefix(['+', '-']).unwrap_or(literal);
    let signed = |number: f64| if literal.starts_with('-') { -number } else { number };
    let number = match (literal.strip_prefix("f0x"), magnitude.strip_prefix("0x")) {
        (Some(digits), _) => from_bits(u128::from_str_radix(digits, 16).ok()?, kind),
        (_, Some(digits)) if digits.contains(['p', 'P']) => signed(rounded(hexadecimal_fraction(digits)?, kind)),
        (_, Some(digits)) => signed(lettered_bits(digits)?),
        _ if matches!(magnitude, "qnan" | "snan" | "nan") => signed(f64::NAN),
        _ if kind == FloatKind::Float => literal.parse::<f32>().ok()?.into(),
        _ => rounded(literal.parse().ok()?, kind),
    };
    cursor.advance(length);
    // A NaN's payload.
    if number.is_nan() && cursor.peek() == b'(' {
        cursor.skip().ok()?;
    }
    Some(number)
}

/// Bits as LLVM 22 and earlier write them. A letter before the digits names a format other than `double`.
fn lettered_bits(digits: &str) -> Option<f64> {
    let bits = u128::from_str_radix(digits.trim_start_matches(['H', 'R', 'K', 'L', 'M']), 16).ok()?;
    Some(match digits.as_bytes()[0] {
        b'H' => from_bits(bits, FloatKind::Half),
        b'R' => from_bits(bits, FloatKind::BFloat),
        b'K' => from_bits(bits, FloatKind::X86Fp80),
        // The low half is written first.
        b'L' => from_bits(bits.rotate_left(64), FloatKind::Fp128),
        b'M' => from_bits(bits, FloatKind::PpcFp128),
        _ => f64::from_bits(bits.try_into().ok()?),
    })
}

fn from_bits(bits: u128, kind: FloatKind) -> f64 {
    match kind {
        FloatKind::Half => ieee(bits, 5, 10),
        FloatKind::BFloat => ieee(bits, 8, 7),
        FloatKind::Float => f32::from_bits(bits as u32).into(),
        FloatKind::Double => f64::from_bits(bits as u64),
        // x87 stores the leading bit that the other formats imply.
        FloatKind::X86Fp80 => ieee((bits >> 64 << 63) | (bits & (u128::from(u64::MAX) >> 1)), 15, 63),
        FloatKind::Fp128 => ieee(bits, 15, 112),
        FloatKind::PpcFp128 => f64::from_bits((bits >> 64) as u64) + f64::from_bits(bits as u64),
    }
}

/// The value of `1.8p3`, as C writes it after `0x`.
fn hexadecimal_fraction(literal: &str) -> Option<f64> {
    let (digits, exponent) = literal.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let significand = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent = exponent.parse::<i32>().ok()?.saturating_sub(4 * i32::try_from(fraction.len()).ok()?);
    // In two steps, since the power alone may lie outside the range of `f64`.
    Some(significand as f64 * f64::from(exponent / 2).exp2() * f64::from(exponent - exponent / 2).exp2())
}

/// The nearest number of a format that is narrower than `f64`. From LLVM 23 on, a literal need not be exact.
fn rounded(number: f64, kind: FloatKind) -> f64 {
    let (fraction_bits, top_exponent) = match kind {
        FloatKind::Half => (10, 15),
        FloatKind::BFloat => (7, 127),
        FloatKind::Float => (23, 127),
        _ => return number,
    };
    let exponent = ((number.to_bits() >> 52) as i32 & 0x7ff) - 1023;
    let unit = f64::from(exponent.clamp(1 - top_exponent, top_exponent) - fraction_bits).exp2();
    let nearest = (number / unit).round_ties_even() * unit;
    if nearest.abs() < f64::from(top_exponent + 1).exp2() { nearest } else { f64::INFINITY.copysign(number) }
}

fn ieee(bits: u128, exponent_bits: u32, fraction_bits: u32) -> f64 {
    let top_exponent = (1 << exponent_bits) - 1;
    let exponent = (bits >> fraction_bits) as i32 & top_exponent;
    let fraction = (bits & ((1 << fraction_bits) - 1)) as f64 / (1u128 << fraction_bits) as f64;
    let scale = f64::from(exponent.max(1) - top_exponent / 2).exp2();
    let magnitude = match exponent {
        0 => fraction * scale,
        _ if exponent < top_exponent => (1.0 + fraction) * scale,
        _ if fraction == 0.0 => f64::INFINITY,
        _ => f64::NAN,
    };
    if (bits >> (exponent_bits + fraction_bits)) & 1 == 1 { -magnitude } else { magnitude }
}

/// Whether a word that is no opcode starts a constant.
pub(super) fn is_constant_keyword(word: &[u8]) -> bool {
    matches!(word, b"true" | b"false" | b"null" | b"undef" | b"poison" | b"zeroinitializer" | b"splat" | b"none")
        || matches!(word, b"c" | b"asm" | b"blockaddress" | b"ptrauth" | b"dso_local_equivalent" | b"no_cfi")
        || matches!(word, [b'u' | b's' | b'f', b'0', b'x', ..])
}
