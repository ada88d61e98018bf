//! The signatures of the intrinsics whose arguments later stages pick by position.

use crate::ir::{Scalar, Type};

/// Whether a call of `llvm.<name>` may have these types. Any call of an intrinsic that is not listed may.
pub(super) fn fits(name: &[u8], result: Type, arguments: &[Type]) -> bool {
    let is_integer = |ty: &Type| ty.int_bits().is_some();
    let has_integers =
        |ty: &Type| is_integer(ty) || matches!(ty, Type::Vector { element: Scalar::Int(_), .. } | Type::Unsized);
    let is_uniform = |count| arguments.len() == count && arguments.iter().all(|&ty| ty == result);
    let mut parts = name.split(|&byte| byte == b'.');
    match (parts.next().unwrap_or_default(), parts.next().unwrap_or_default()) {
        (b"memcpy" | b"memmove", _) => {
            matches!(arguments, [to, from, length, _, ..] if to.is_pointer() && from.is_pointer() && is_integer(length))
        }
        (b"memset", _) => {
            matches!(arguments, [to, byte, length, _, ..] if to.is_pointer() && is_integer(byte) && is_integer(length))
        }
        (b"assume", _) => arguments == [Type::BOOL],
        (b"smin" | b"smax" | b"umin" | b"umax", _) | (b"sadd" | b"uadd" | b"ssub" | b"usub", b"sat") => {
            is_uniform(2) && has_integers(&result)
        }
        (b"abs" | b"ctlz" | b"cttz", _) => arguments == [result, Type::BOOL] && has_integers(&result),
        (b"ctpop" | b"bswap" | b"bitreverse", _) => is_uniform(1) && has_integers(&result),
        (b"fshl" | b"fshr", _) => is_uniform(3) && has_integers(&result),
        (b"fmuladd" | b"fma", _) => is_uniform(3),
        (b"expect", _) => arguments.starts_with(&[result, result]),
        (b"sadd" | b"uadd" | b"ssub" | b"usub" | b"smul" | b"umul", b"with") => {
            matches!(arguments, [left, right] if left == right && has_integers(left))
        }
        (b"masked", b"load" | b"gather") => arguments.len() >= 3,
        (b"masked", b"store" | b"scatter") => arguments.len() >= 3 && result == Type::Void,
        _ => true,
    }
}
