//! Notes where the parts of a function are written, while it is read again.

use rustc_hash::FxHashMap;

use crate::ir::cursor::Cursor;
use crate::ir::{BlockId, Span, ValueId};

/// Where the parts of one function are written.
#[derive(Default)]
pub(crate) struct FunctionText {
    /// From after `define` up to, and with, the brace that opens the body.
    pub header: Span,
    /// The offset of the brace that closes the body.
    pub end: u32,
    /// For each block, the offset of its first instruction or debug record.
    pub block_starts: Vec<u32>,
    pub(super) instructions: FxHashMap<ValueId, InstructionText>,
    pub(super) constants: FxHashMap<ValueId, Span>,
    /// The type that is written with one use of a value.
    pub(super) types: FxHashMap<ValueId, Span>,
}

/// Where the parts of one instruction are written. Each list is in the order of the text.
#[derive(Default)]
pub(crate) struct InstructionText {
    /// From the name of its result to the end of its metadata.
    pub whole: Span,
    /// From its opcode to the end of its alignment.
    pub operation: Span,
    /// Each piece of metadata, such as `!tbaa !5`.
    pub attachments: Vec<Span>,
    /// Each `%name` of a value, with that value.
    pub locals: Vec<(Span, ValueId)>,
    /// Each `%name` of a successor or of a phi's predecessor, with that block.
    pub labels: Vec<(Span, BlockId)>,
}

/// Takes notes while a function is read again.
#[derive(Default)]
pub(super) struct Recorder {
    pub text: FunctionText,
    /// The instruction being read.
    pub current: InstructionText,
    /// The type that was read last, outside any constant.
    pub last_type: Span,
    pub typed_uses: Vec<(ValueId, Span)>,
}

impl Recorder {
    pub fn constant(&mut self, value: ValueId, span: Span) {
        self.text.constants.entry(value).or_insert(span);
    }

    /// Ends the statement that began at `start`, and is the instruction `id` unless it is a debug record.
    pub fn finish_statement(&mut self, id: Option<ValueId>, start: usize, cursor: &Cursor<'_>) {
        let instruction = InstructionText { whole: cursor.since(start), ..std::mem::take(&mut self.current) };
        self.text.instructions.extend(id.map(|id| (id, instruction)));
    }

    /// Replaces what stood for forward references by what they turned out to be.
    pub fn link(&mut self, value: impl Fn(ValueId) -> ValueId, block: impl Fn(BlockId) -> BlockId) {
        for instruction in self.text.instructions.values_mut() {
            instruction.locals.iter_mut().for_each(|(_, local)| *local = value(*local));
            instruction.labels.iter_mut().for_each(|(_, label)| *label = block(*label));
        }
        self.text.types.extend(self.typed_uses.drain(..).map(|(used, span)| (value(used), span)));
    }
}
