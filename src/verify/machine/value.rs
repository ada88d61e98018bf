//! Run-time values.

use smallvec::SmallVec;

use super::Stop;
use crate::ir::{FloatKind, Scalar, Type};

const MAX_LANES: u64 = 4096;

/// A set of up to 64 origins that a value was computed from.
pub(in crate::verify) type Taint = u64;

/// A scalar, an element of a vector, or a byte of an aggregate.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::verify) struct Lane {
    /// Zero-extended. Poison keeps the bits that wrapping arithmetic gives.
    pub bits: u128,
    pub poison: bool,
    /// Whether floating-point rounding had a part in it, so that another order of operations may change it.
    pub rounded: bool,
    pub taint: Taint,
}

pub(in crate::verify) type Data = SmallVec<[Lane; 1]>;

impl Lane {
    pub const POISON: Self = Self { bits: 0, poison: true, rounded: false, taint: 0 };

    pub fn new(bits: u128) -> Self {
        Self { bits, ..Self::default() }
    }

    /// A result computed from this lane.
    pub fn with(self, bits: u128) -> Self {
        Self { bits, ..self }
    }

    /// This lane, as a result that also depends on `other`.
    pub fn and(self, other: Self) -> Self {
        let (poison, rounded) = (self.poison | other.poison, self.rounded | other.rounded);
        Self { bits: self.bits, poison, rounded, taint: self.taint | other.taint }
    }

    pub fn poison_if(self, condition: bool) -> Self {
        Self { poison: self.poison || condition, ..self }
    }

    /// A digest of some lanes, with all their taint.
    pub fn summary(lanes: impl IntoIterator<Item = Self>) -> Self {
        let mix =
            |all: Self, lane: Self| all.with(all.bits.wrapping_mul(0x0100_0000_01b3).wrapping_add(lane.bits)).and(lane);
        lanes.into_iter().fold(Self::default(), mix)
    }

    /// The bits, for a use that poison makes undefined.
    pub fn defined(self) -> Result<u128, Stop> {
        if self.poison { Err(Stop::POISON) } else { Ok(self.bits) }
    }
}

pub(in crate::verify) fn truncate(bits: u128, width: u32) -> u128 {
    bits & u128::MAX >> (128 - width)
}

pub(in crate::verify) fn signed(bits: u128, width: u32) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}

/// How a type is split into lanes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Shape {
    pub lanes: usize,
    pub element: Scalar,
}

impl Shape {
    pub fn of(ty: Type) -> Result<Self, Stop> {
        let (lanes, element) = match ty {
            Type::Void => (0, Scalar::Int(8)),
            Type::Scalar(scalar) => (1, scalar),
            Type::Vector { lanes, element } => (lanes.into(), element),
            Type::Aggregate { bytes } => (bytes, Scalar::Int(8)),
            Type::Unsized => return Err(Stop::Unsupported("has a type of no fixed size")),
        };
        if lanes > MAX_LANES || !(1..=128).contains(&element.bits()) {
            return Err(Stop::Unsupported("has a type that is too wide"));
        }
        Ok(Self { lanes: lanes as usize, element })
    }

    /// A run of bytes.
    pub fn of_bytes(count: u64) -> Self {
        Self { lanes: count as usize, element: Scalar::Int(8) }
    }

    pub fn width(self) -> u32 {
        self.element.bits()
    }

    pub fn bytes(self) -> usize {
        (self.lanes as u128 * u128::from(self.width())).div_ceil(8) as usize
    }

    /// The data whose lanes `lane` gives.
    #[inline]
    pub fn each(self, mut lane: impl FnMut(usize) -> Lane) -> Data {
        if self.lanes == 1 { Data::from_buf([lane(0)]) } else { (0..self.lanes).map(lane).collect() }
    }

    pub fn filled(self, lane: Lane) -> Data {
        self.each(|_| lane)
    }
}

/// The same bits in `count` lanes of another width, as a `bitcast` sees them.
pub(super) fn regroup(
    lanes: &[Lane],
    from: u32,
    to: u32,
    count: usize,
    big_endian: bool,
) -> impl Iterator<Item = Lane> {
    let (from, to) = (from as usize, to as usize);
    let significance = move |at: usize, count: usize| if big_endian { count - 1 - at } else { at };
    (0..count).map(move |at| {
        let start = significance(at, count) * to;
        let parts = start / from..(start + to).div_ceil(from).min(lanes.len());
        parts.fold(Lane::default(), |whole, part| {
            let (lane, offset) = (lanes[significance(part, lanes.len())], part * from);
            let bits = if offset >= start { lane.bits << (offset - start) } else { lane.bits >> (start - offset) };
            whole.with(truncate(whole.bits | bits, to as u32)).and(lane)
        })
    })
}

/// No model depends on a float's exact value, so formats other than `float` and `double` borrow their encodings.
pub(super) fn to_float(bits: u128, ty: Scalar) -> f64 {
    match ty {
        Scalar::Float(FloatKind::Half | FloatKind::BFloat) => f32::from_bits((bits as u32) << 16).into(),
        Scalar::Float(FloatKind::Float) => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits as u64),
    }
}

/// Every NaN gets the same bits.
pub(super) fn from_float(value: f64, ty: Scalar) -> u128 {
    let value = if value.is_nan() { f64::NAN } else { value };
    let bits = match ty {
        Scalar::Float(FloatKind::Half | FloatKind::BFloat) => ((value as f32).to_bits() >> 16).into(),
        Scalar::Float(FloatKind::Float) => (value as f32).to_bits().into(),
        _ => value.to_bits().into(),
    };
    truncate(bits, ty.bits())
}
