//! A sparse map of bytes, kept by aligned words so that an ordinary load or store takes one lookup.

use rustc_hash::FxHashMap;

use super::value::{Lane, Taint};

const WORD: u64 = 8;

/// Each mask has a bit for each byte.
#[derive(Clone, Copy, Default)]
struct Word {
    bits: u64,
    known: u8,
    poison: u8,
    rounded: u8,
    taints: [Taint; WORD as usize],
}

#[derive(Clone, Default)]
pub(super) struct Bytes(FxHashMap<u64, Word>);

/// Adjacent bytes of one word.
#[derive(Clone, Copy)]
pub(super) struct Field {
    word: u64,
    first: usize,
    count: usize,
}

/// What is known of a [`Field`].
pub(super) enum Lookup {
    /// Its bytes as a little-endian number.
    Whole(Lane),
    Part,
    Nothing,
}

impl Field {
    /// `None` if the bytes straddle words, or are none.
    pub fn new(address: u64, count: usize) -> Option<Self> {
        let first = (address % WORD) as usize;
        (count > 0 && first + count <= WORD as usize).then_some(Self { word: address / WORD, first, count })
    }

    /// A run of bytes, word by word.
    pub fn covering(address: u64, bytes: u64) -> impl Iterator<Item = Self> {
        let end = address + bytes;
        (address / WORD..end.div_ceil(WORD)).filter_map(move |word| {
            let start = address.max(word * WORD);
            Self::new(start, (end.min((word + 1) * WORD) - start) as usize)
        })
    }

    pub fn byte(address: u64) -> Self {
        Self { word: address / WORD, first: (address % WORD) as usize, count: 1 }
    }

    fn byte_mask(self) -> u8 {
        u8::MAX >> (8 - self.count) << self.first
    }

    fn bit_mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.count) << (8 * self.first)
    }
}

impl Bytes {
    pub fn get(&self, field: Field) -> Lookup {
        let mask = field.byte_mask();
        match self.0.get(&field.word) {
            Some(word) if word.known & mask == mask => Lookup::Whole(Lane {
                bits: ((word.bits & field.bit_mask()) >> (8 * field.first)).into(),
                poison: word.poison & mask != 0,
                rounded: word.rounded & mask != 0,
                taint: word.taints[field.first..][..field.count].iter().fold(0, |all, taint| all | taint),
            }),
            Some(word) if word.known & mask != 0 => Lookup::Part,
            _ => Lookup::Nothing,
        }
    }

    pub fn byte(&self, address: u64) -> Option<Lane> {
        if let Lookup::Whole(lane) = self.get(Field::byte(address)) { Some(lane) } else { None }
    }

    pub fn set(&mut self, field: Field, lane: Lane) {
        let (word, mask) = (self.0.entry(field.word).or_default(), field.byte_mask());
        let flagged = |flags: u8, is_set: bool| if is_set { flags | mask } else { flags & !mask };
        word.bits = word.bits & !field.bit_mask() | (lane.bits as u64) << (8 * field.first) & field.bit_mask();
        word.known |= mask;
        word.poison = flagged(word.poison, lane.poison);
        word.rounded = flagged(word.rounded, lane.rounded);
        word.taints[field.first..][..field.count].fill(lane.taint);
    }

    pub fn remove(&mut self, address: u64) {
        let field = Field::byte(address);
        if let Some(word) = self.0.get_mut(&field.word) {
            word.known &= !field.byte_mask();
        }
    }

    pub fn clear_taint(&mut self) {
        self.0.values_mut().for_each(|word| word.taints.fill(0));
    }
}
