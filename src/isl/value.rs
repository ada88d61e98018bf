//! Integers of any size.

use std::ffi::c_int;

use super::binding::{Outcome, Raw};
use super::{Context, Error, Result};

unsafe extern "C" {
    fn isl_val_int_from_chunks(context: Raw, count: usize, size: usize, chunks: *const u64) -> Raw;
    fn isl_val_get_abs_num_chunks(value: Raw, size: usize, chunks: *mut u64) -> c_int;
    fn isl_val_n_abs_num_chunks(value: Raw, size: usize) -> c_int;
}

object! {
    /// A number.
    Val, free isl_val_free, copy isl_val_copy, print isl_val_to_str
}

methods! { Val:
    pub(super) fn negate(self) -> Val<'c> = isl_val_neg;
    pub(crate) fn is_integer(&self) -> bool = isl_val_is_int;
    pub(super) fn is_zero(&self) -> bool = isl_val_is_zero;
    pub(super) fn is_negative(&self) -> bool = isl_val_is_neg;
}

impl<'c> Val<'c> {
    pub(crate) fn new(context: &'c Context, value: i128) -> Result<Self> {
        let magnitude = value.unsigned_abs();
        Self::from_words(context, value < 0, &[magnitude as u64, (magnitude >> 64) as u64])
    }

    /// The integer with this sign and magnitude, least significant word first.
    pub(crate) fn from_words(context: &'c Context, negative: bool, words: &[u64]) -> Result<Self> {
        let words = if words.is_empty() { &[0] } else { words };
        // SAFETY: isl reads exactly the words of the slice.
        let magnitude = unsafe {
            Self::from_raw(
                context,
                isl_val_int_from_chunks(context.raw(), words.len(), size_of::<u64>(), words.as_ptr()),
            )
        }?;
        if negative { magnitude.negate() } else { Ok(magnitude) }
    }

    /// Fails for a fraction, an infinity or an integer that does not fit.
    pub(crate) fn to_i128(&self) -> Result<i128> {
        let unfit = || Error::Invalid("a number is not a 128-bit integer".into());
        let mut words = [0; 2];
        // SAFETY: the value is live, and isl writes no more words than it has just counted.
        unsafe {
            if !self.is_integer()?
                || usize::from_raw(self.context, isl_val_n_abs_num_chunks(self.raw, size_of::<u64>()))? > words.len()
            {
                return Err(unfit());
            }
            self.context.check(isl_val_get_abs_num_chunks(self.raw, size_of::<u64>(), words.as_mut_ptr()) == 0)?;
        }
        let magnitude = u128::from(words[1]) << 64 | u128::from(words[0]);
        if self.is_negative()? { 0_i128.checked_sub_unsigned(magnitude) } else { i128::try_from(magnitude).ok() }
            .ok_or_else(unfit)
    }
}
