//! The values of numbers.

use crate::ir::cursor::{Cursor, decimal};

/// Wraps a number to `bits`, and sign-extends it.
fn wrapped(number: i128, bits: u32) -> i128 {
    let unused = 128u32.saturating_sub(bits);
    (number << unused) >> unused
}

/// A decimal integer of a type `bits` wide, sign-extended. `None` if it is no integer or needs more than 128 bits.
#[inline]
pub(super) fn integer(word: &[u8], bits: u32) -> Option<i128> {
    let number = match decimal(word) {
        Some(small) => small.into(),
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

/// Reads a floating-point number, as the nearest `f64`.
pub(super) fn float(cursor: &mut Cursor<'_>) -> Option<f64> {
    let rest = cursor.rest();
    let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
    let literal = str::from_utf8(&rest[..length]).ok()?;
    let number = match literal.strip_prefix("0x") {
        Some(digits) => hexadecimal_float(digits)?,
        None => literal.parse().ok()?,
    };
    cursor.advance(length);
    Some(number)
}

/// A letter before the digits names a format other than `double`.
fn hexadecimal_float(digits: &str) -> Option<f64> {
    let bits = u128::from_str_radix(digits.trim_start_matches(['H', 'R', 'K', 'L', 'M']), 16).ok()?;
    Some(match digits.as_bytes()[0] {
        b'H' => ieee(bits, 5, 10),
        b'R' => ieee(bits, 8, 7),
        // x87 stores the leading bit that the other formats imply.
        b'K' => ieee((bits >> 64 << 63) | (bits & (u128::from(u64::MAX) >> 1)), 15, 63),
        // The low half is written first.
        b'L' => ieee(bits.rotate_left(64), 15, 112),
        b'M' => f64::from_bits((bits >> 64) as u64) + f64::from_bits(bits as u64),
        _ => f64::from_bits(bits.try_into().ok()?),
    })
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
