//! Sets of machine integers.

use crate::ir::Predicate;

/// The widest integer whose range is worked out.
pub(super) const MAX_BITS: u32 = 64;

/// Inclusive bounds on a mathematical integer. Empty if the first exceeds the second.
pub(super) type Bounds = (i128, i128);

/// An interval that may wrap, kept as its negative part and its non-negative part.
///
/// Each part is an interval whether it is read as signed or as unsigned. Unlike a single arc of the number circle,
/// two such sets have one least union and an exact intersection, so no result depends on the order of operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Interval([(i64, i64); 2]);

const NO_PART: (i64, i64) = (i64::MAX, i64::MIN);

pub(super) fn signed_limits(bits: u32) -> Bounds {
    (i128::MIN >> (128 - bits), i128::MAX >> (128 - bits))
}

pub(super) fn unsigned_limits(bits: u32) -> Bounds {
    (0, (1 << bits) - 1)
}

pub(super) fn clamp((low, high): Bounds, (min, max): Bounds) -> Bounds {
    (low.max(min), high.min(max))
}

impl Interval {
    pub const EMPTY: Self = Self([NO_PART; 2]);

    pub fn full(bits: u32) -> Self {
        Self::signed(signed_limits(bits))
    }

    /// The bounds must fit in 64 bits, unless they are empty.
    pub fn signed(bounds: Bounds) -> Self {
        let part = |(low, high): Bounds| if low <= high { (low as i64, high as i64) } else { NO_PART };
        Self([part((bounds.0, bounds.1.min(-1))), part((bounds.0.max(0), bounds.1))])
    }

    /// The integers within `bounds`, modulo 2^`bits`.
    pub fn wrapping((low, high): Bounds, bits: u32) -> Self {
        let (min, max) = signed_limits(bits);
        if low > high {
            return Self::EMPTY;
        }
        if high.abs_diff(low) >> bits != 0 {
            return Self::full(bits);
        }
        let start = low << (128 - bits) >> (128 - bits);
        let end = start + (high - low);
        Self::signed((start, end.min(max))).union(Self::signed((min, end - (1 << bits))))
    }

    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    pub fn signed_parts(self) -> impl Iterator<Item = Bounds> {
        self.0.into_iter().filter(|&part| part != NO_PART).map(|(low, high)| (low.into(), high.into()))
    }

    pub fn unsigned_parts(self, bits: u32) -> impl Iterator<Item = Bounds> {
        self.signed_parts().map(move |part| as_unsigned(part, bits))
    }

    pub fn signed_bounds(self) -> Option<Bounds> {
        self.signed_parts().reduce(hull)
    }

    pub fn union(self, other: Self) -> Self {
        Self([0, 1].map(|half| hull(self.0[half], other.0[half])))
    }

    pub fn intersection(self, other: Self) -> Self {
        Self([0, 1].map(|half| {
            let (low, high) = (self.0[half].0.max(other.0[half].0), self.0[half].1.min(other.0[half].1));
            if low <= high { (low, high) } else { NO_PART }
        }))
    }

    /// Trims the ends that lie within the signed `bounds`.
    pub fn without(self, (first, last): Bounds) -> Self {
        let rest = |part| [clamp(part, (i128::MIN, first - 1)), clamp(part, (last + 1, i128::MAX))];
        self.signed_parts().flat_map(rest).map(Self::signed).collect()
    }

    /// The members that stand in `predicate` to some member of `other`.
    pub fn satisfying(self, predicate: Predicate, other: Self, bits: u32) -> Self {
        use Predicate::*;
        let (bounds, (min, max)) = match predicate {
            Ult | Ule | Ugt | Uge => (other.unsigned_parts(bits).reduce(hull), unsigned_limits(bits)),
            _ => (other.signed_bounds(), signed_limits(bits)),
        };
        let Some((low, high)) = bounds else { return Self::EMPTY };
        let allowed = match predicate {
            Eq => return self.intersection(other),
            Ne => return if low == high { self.without((low, high)) } else { self },
            Slt | Ult => (min, high - 1),
            Sle | Ule => (min, high),
            Sgt | Ugt => (low + 1, max),
            Sge | Uge => (low, max),
        };
        self.intersection(Self::wrapping(allowed, bits))
    }

    /// The length of the longest run of integers that are not members, going round the number circle.
    pub fn widest_gap(self, bits: u32) -> i128 {
        let Some((low, high)) = self.signed_bounds() else { return 1 << bits };
        let inner = self.signed_parts().zip(self.signed_parts().skip(1)).map(|(below, above)| above.0 - below.1 - 1);
        inner.fold((1 << bits) - (high - low + 1), i128::max)
    }

    /// Grows to hold `other`. A bound that has to move goes on to the nearest of `stops`, or to the end of its half.
    pub fn widened(self, other: Self, bits: u32, stops: impl Iterator<Item = i64> + Clone) -> Self {
        let (grown, limits) = (self.union(other), Self::full(bits));
        Self([0, 1].map(|half| {
            let (old, (mut low, mut high), (min, max)) = (self.0[half], grown.0[half], limits.0[half]);
            // Stopping one short of a limit keeps a counter under a strict comparison from wrapping.
            let stops = stops.clone().chain([min.saturating_add(1), max.saturating_sub(1)]);
            if old != NO_PART && low < old.0 {
                low = stops.clone().filter(|&stop| stop <= low).fold(min, i64::max);
            }
            if old != NO_PART && high > old.1 {
                high = stops.filter(|&stop| stop >= high).fold(max, i64::min);
            }
            (low, high)
        }))
    }
}

impl FromIterator<Interval> for Interval {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        parts.into_iter().fold(Self::EMPTY, Self::union)
    }
}

/// Reads bounds of one sign as unsigned.
pub(super) fn as_unsigned((low, high): Bounds, bits: u32) -> Bounds {
    if low < 0 { (low + (1 << bits), high + (1 << bits)) } else { (low, high) }
}

fn hull<T: Ord>(a: (T, T), b: (T, T)) -> (T, T) {
    (a.0.min(b.0), a.1.max(b.1))
}
