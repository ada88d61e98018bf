//! How far a function and its loops reach, in the IR and in the source.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::LoopReport;
use crate::cfg::{Cfg, Dominators, LoopId, Loops};
use crate::facts::location;
use crate::ir::{BlockId, Function, Module};

/// The lines that hold the instructions of one function.
pub(crate) struct Extents<'m> {
    module: &'m Module,
    function: &'m Function,
    loops: Loops,
    /// By the IR line of its header, each loop and its last IR line.
    by_line: FxHashMap<u32, (LoopId, u32)>,
    /// For each debug location, the function, the file and the line of each of its frames.
    frames: FxHashMap<u32, Vec<(u32, String, u32)>>,
}

impl<'m> Extents<'m> {
    /// Of the function that holds an IR line.
    pub fn at(module: &'m Module, line: u32) -> Option<Self> {
        let function = module.function_at(line)?;
        let cfg = Cfg::new(function);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let frame = |node| {
            let place = module.source_location(node)?;
            Some((module.subprogram(node)?, place.file, place.line))
        };
        let mut frames = FxHashMap::default();
        for node in function.values.iter().filter_map(|value| value.debug) {
            frames.entry(node).or_insert_with(|| module.frames(node).filter_map(frame).collect());
        }
        let mut ends = vec![0; loops.len()];
        for (block, id) in function.block_ids().filter_map(|block| Some((block, loops.innermost(block)?))) {
            ends[id.index()] = ends[id.index()].max(function[function.terminator(block)].line);
        }
        for (id, parent) in loops.ids().rev().filter_map(|id| Some((id, loops.parent(id)?))) {
            ends[parent.index()] = ends[parent.index()].max(ends[id.index()]);
        }
        let by_line = loops.ids().map(|id| (function[loops.header(id)].line, (id, ends[id.index()]))).collect();
        Some(Self { module, function, loops, by_line, frames })
    }

    /// From a loop's header to the last line of its blocks.
    pub fn in_ir(&self, report: &LoopReport) -> RangeInclusive<u32> {
        report.line..=self.by_line.get(&report.line).map_or(report.line, |&(_, end)| end.max(report.line))
    }

    /// The last line with an instruction of a loop, in the function of the source that has the loop.
    pub fn last_source_line(&self, report: &LoopReport) -> Option<u32> {
        let start = report.source.as_ref()?;
        let frames = || self.frames_in(self.blocks(report).iter().copied()).filter(|(_, file, _)| *file == start.file);
        let (author, ..) = frames().find(|&&(.., line)| line == start.line)?;
        frames().filter(|frame| frame.0 == *author).map(|frame| frame.2).max()
    }

    /// The last line with an instruction of the function itself.
    pub fn last_line_of_function(&self) -> Option<u32> {
        let (own, start) = (self.function.debug?, location(self.module, self.function.debug)?);
        let frames = self.frames_in(self.function.block_ids());
        frames.filter(|frame| frame.0 == own && frame.1 == start.file).map(|frame| frame.2).max()
    }

    fn blocks(&self, report: &LoopReport) -> &[BlockId] {
        self.by_line.get(&report.line).map_or(&[], |&(id, _)| self.loops.blocks(id))
    }

    fn frames_in(&self, blocks: impl Iterator<Item = BlockId>) -> impl Iterator<Item = &(u32, String, u32)> {
        let instructions = blocks.flat_map(|block| &self.function[block].instructions);
        instructions.filter_map(|&id| self.frames.get(&self.function[id].debug?)).flatten()
    }
}
