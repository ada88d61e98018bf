//! Cuts stack slots into the fields that become SSA variables.

use std::ops::Range;

use smallvec::SmallVec;

use super::slots::{Place, Slots};
use crate::ir::{CastOp, Scalar, Type, ValueId};

/// A slot with more fields is an array in all but name, and stays in memory.
const MAX_FIELDS: usize = 64;

/// Bytes of a slot that are always accessed together. Padding that is only ever copied has an aggregate type.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub alloca: ValueId,
    pub offset: u64,
    pub ty: Type,
}

pub(super) struct Fields {
    pub all: Vec<Field>,
    /// Each slot's part of `all`, in the order of their offsets.
    of_slot: Vec<Range<usize>>,
}

/// The sorted offsets at which an access to one slot starts or ends, each with the type that starts there.
type Cuts = SmallVec<[(u64, Option<Type>); 2]>;

impl Fields {
    /// Pins the slots whose accesses do not agree on their fields.
    pub fn new(slots: &mut Slots) -> Self {
        let cuts = cut(slots);
        for index in 0..slots.touches.len() {
            let touch = &slots.touches[index];
            let splits = |&(offset, _): &(u64, _)| touch.bytes.start < offset && offset < touch.bytes.end;
            if touch.ty.is_some() && cuts[touch.slot].iter().any(splits) {
                slots.pin(touch.slot);
            }
        }
        let mut fields = Self { all: Vec::new(), of_slot: Vec::with_capacity(cuts.len()) };
        for (slot, cuts) in cuts.iter().enumerate() {
            let first = fields.all.len();
            if slots.is_promoted(slot) {
                fields.all.extend(cuts.array_windows().map(|&[(offset, ty), (end, _)]| Field {
                    alloca: slots.allocas[slot].0,
                    offset,
                    ty: ty.unwrap_or(Type::Aggregate { bytes: end - offset }),
                }));
            }
            fields.of_slot.push(first..fields.all.len());
        }
        fields
    }

    /// The fields that make up some accessed bytes.
    pub fn within(&self, start: Place, bytes: u64) -> Range<usize> {
        let range = self.of_slot[start.slot].clone();
        let position = |offset| range.start + self.all[range.clone()].partition_point(|field| field.offset < offset);
        position(start.offset)..position(start.offset + bytes)
    }
}

/// The cast that reads the bits of one type as another's.
pub(super) fn reinterpretation(from: Type, to: Type) -> Option<CastOp> {
    let bits = |ty| match ty {
        Type::Scalar(Scalar::Pointer { .. }) | Type::Vector { element: Scalar::Pointer { .. }, .. } => None,
        Type::Scalar(scalar) => Some(u64::from(scalar.bits())),
        Type::Vector { lanes, element } => Some(u64::from(lanes) * u64::from(element.bits())),
        _ => None,
    };
    if from.is_pointer() {
        (from.word_bits() == to.int_bits()).then_some(CastOp::PtrToInt)
    } else if to.is_pointer() {
        (from.int_bits() == to.word_bits()).then_some(CastOp::IntToPtr)
    } else {
        (bits(from)? == bits(to)?).then_some(CastOp::Bitcast)
    }
}

/// A copy carries the cuts within it to the other slot, in both directions.
fn cut(slots: &mut Slots) -> Vec<Cuts> {
    let mut partners = vec![Vec::new(); slots.allocas.len()];
    for &(source, target, bytes) in &slots.copies {
        partners[source.slot].push((source.offset..source.offset + bytes, target));
        partners[target.slot].push((target.offset..target.offset + bytes, source));
    }
    let mut all_cuts = vec![Cuts::new(); slots.allocas.len()];
    let mut work: Vec<_> = (slots.touches.iter().rev())
        .flat_map(|touch| [(touch.slot, touch.bytes.end, None), (touch.slot, touch.bytes.start, touch.ty)])
        .collect();
    while let Some((slot, offset, ty)) = work.pop() {
        let cuts = &mut all_cuts[slot];
        match cuts.binary_search_by_key(&offset, |&(offset, _)| offset) {
            Err(_) if cuts.len() > MAX_FIELDS => {
                slots.pin(slot);
                continue;
            }
            Err(position) => cuts.insert(position, (offset, ty)),
            Ok(position) => match (cuts[position].1, ty) {
                (None, Some(_)) => cuts[position].1 = ty,
                (Some(known), Some(ty)) if known != ty && reinterpretation(known, ty).is_none() => {
                    slots.pin(slot);
                    continue;
                }
                _ => continue,
            },
        }
        let carriers = partners[slot].iter().filter(|(bytes, _)| bytes.contains(&offset));
        work.extend(carriers.map(|(bytes, other)| (other.slot, other.offset.saturating_add(offset - bytes.start), ty)));
    }
    all_cuts
}
