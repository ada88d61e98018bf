//! Where each instruction stands in its block.

use fixedbitset::FixedBitSet;

use crate::ir::{BlockId, Function, ValueId};

/// The place of each instruction, among all in its block and among the *stops*: those that control may not get past.
#[derive(Clone, Debug)]
pub(crate) struct Positions {
    places: Vec<Place>,
    /// The blocks that have a stop.
    pub stopping_blocks: FixedBitSet,
}

#[derive(Clone, Copy, Debug, Default)]
struct Place {
    index: u32,
    stops_before: u32,
    runs_to_end: bool,
}

impl Positions {
    pub fn new(function: &Function, is_stop: impl Fn(ValueId) -> bool) -> Self {
        let mut places = vec![Place::default(); function.values.len()];
        let mut stopping_blocks = FixedBitSet::with_capacity(function.blocks.len());
        for block in function.block_ids().map(BlockId::index) {
            let instructions = &function.blocks[block].instructions;
            let mut stops = 0;
            for (index, &id) in instructions.iter().enumerate() {
                places[id.index()] = Place { index: index as u32, stops_before: stops, runs_to_end: false };
                stops += u32::from(is_stop(id));
            }
            for id in instructions {
                places[id.index()].runs_to_end = places[id.index()].stops_before == stops;
            }
            stopping_blocks.set(block, stops > 0);
        }
        Self { places, stopping_blocks }
    }

    /// Its index among its block's instructions.
    pub fn of(&self, instruction: ValueId) -> usize {
        self.places[instruction.index()].index as usize
    }

    pub fn stops_before(&self, instruction: ValueId) -> u32 {
        self.places[instruction.index()].stops_before
    }

    /// Whether neither it nor anything after it in its block is a stop.
    pub fn runs_to_end(&self, instruction: ValueId) -> bool {
        self.places[instruction.index()].runs_to_end
    }
}
