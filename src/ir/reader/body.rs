//! A function body: its blocks, the names in it, and the metadata attached to its instructions.

use foldhash::{HashMap, HashMapExt, HashSet};
use smallvec::SmallVec;

use super::attributes::{self, AttributeList, Place};
use super::literals;
use super::outline::Outline;
use super::recorder::Recorder;
use super::references::References;
use super::shapes::{Shape, TypeReader};
use crate::ir::cursor::Cursor;
use crate::ir::debug::node_items;
use crate::ir::error::{Parsed, fail};
use crate::ir::names::{Names, quote};
use crate::ir::{Attributes, Block, BlockId, Flags, Function, GlobalId, Name, Op, Type, Value, ValueId};

/// A `!range` with more intervals is ignored, so that the many loads which may share it stay cheap.
const MAX_RANGE_INTERVALS: usize = 8;
const LEAVES_EXPECTED: usize = 100;

/// The state of reading one function.
pub(super) struct BodyReader<'m> {
    pub outline: &'m Outline<'m>,
    pub cursor: Cursor<'m>,
    pub types: TypeReader<'m>,
    pub function: Function,
    pub return_type: Type,
    pub locals: Names<'m, Local>,
    pub references: References,
    /// Each constant without operands is stored once.
    pub leaves: HashMap<(Type, Leaf), ValueId>,
    /// Results of unknown instructions, which take their type from their first use.
    pub untyped: HashSet<ValueId>,
    /// How many constants enclose the cursor.
    pub nesting: u32,
    /// The successors of the block being read, once its terminator has been met.
    pub successors: Option<SmallVec<[BlockId; 2]>>,
    /// The declared bounds of the instruction being read.
    pub range: Option<(i128, i128)>,
    /// Present only when the function is read again for its spelling.
    pub recorder: Option<Box<Recorder>>,
    next_number: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Local {
    Value(ValueId),
    Block(BlockId),
}

/// A constant without operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Leaf {
    Int(i64),
    Float(u64),
    Global(GlobalId),
    Zero,
    Undefined,
}

/// An operation as the text gives it, before it has a name and a place.
pub(super) struct Draft {
    pub op: Op,
    pub ty: Type,
    pub operands: SmallVec<[ValueId; 4]>,
    pub flags: Flags,
}

impl Draft {
    #[inline]
    pub fn new<const N: usize>(op: Op, ty: Type, operands: [ValueId; N]) -> Self {
        let mut inline = [ValueId(0); 4];
        inline[..N].copy_from_slice(&operands);
        Self { op, ty, operands: SmallVec::from_buf_and_len(inline, N), flags: Flags::empty() }
    }

    pub fn with_operands(op: Op, ty: Type, operands: SmallVec<[ValueId; 4]>) -> Self {
        Self { op, ty, operands, flags: Flags::empty() }
    }
}

impl<'m> BodyReader<'m> {
    pub fn new(outline: &'m Outline<'m>, global: GlobalId, cursor: Cursor<'m>, lines: usize) -> Self {
        let function = Function {
            global,
            argument_count: 0,
            values: Vec::with_capacity(lines + lines / 8),
            blocks: Vec::with_capacity(lines / 10 + 1),
            variables: Vec::new(),
            declared_ranges: Vec::new(),
            debug: None,
        };
        Self {
            outline,
            cursor,
            types: TypeReader::new(&outline.types),
            function,
            return_type: Type::Void,
            locals: Names::new(cursor.text(), lines),
            references: References::new(lines),
            leaves: HashMap::with_capacity((lines / 4).min(LEAVES_EXPECTED)),
            untyped: HashSet::default(),
            nesting: 0,
            successors: None,
            range: None,
            recorder: None,
            next_number: 0,
        }
    }

    /// Reads from after the opening brace.
    pub fn body(&mut self) -> Parsed<()> {
        let mut instructions = Vec::with_capacity(64);
        while self.function.blocks.is_empty() || self.cursor.peek() != b'}' {
            if self.cursor.eat_word("uselistorder") {
                self.cursor.skip_line()?;
            } else {
                self.block(&mut instructions)?;
            }
        }
        self.link()
    }

    #[inline]
    pub fn shape(&mut self) -> Parsed<Shape> {
        let start = self.cursor.offset;
        let shape = self.types.read(&mut self.cursor);
        if self.recorder.is_some() && self.nesting == 0 {
            self.record(|recorder, cursor| recorder.last_type = cursor.since(start));
        }
        shape
    }

    #[inline]
    pub fn record(&mut self, note: impl FnOnce(&mut Recorder, &Cursor<'_>)) {
        if let Some(recorder) = &mut self.recorder {
            note(recorder, &self.cursor);
        }
    }

    pub fn attributes(&mut self, place: Place<'_>) -> Parsed<AttributeList> {
        attributes::read(&mut self.cursor, &self.outline.attribute_groups, place)
    }

    pub fn current_block(&self) -> BlockId {
        BlockId(self.function.blocks.len() as u32)
    }

    /// The id that the next value will have.
    pub fn next_value(&self) -> ValueId {
        ValueId(self.function.values.len() as u32)
    }

    /// Adds a value that is in no block.
    pub fn add_value(&mut self, Draft { op, ty, operands, flags }: Draft, name: Name, line: u32) -> ValueId {
        let id = self.next_value();
        self.function.values.push(Value { op, ty, operands, block: None, flags, name, line, debug: None });
        id
    }

    pub fn add_argument(&mut self, name: Name, ty: Type, list: &AttributeList, offset: usize) -> Parsed<()> {
        let name = self.define(name, Local::Value(self.next_value()), offset)?;
        let mut draft = Draft::new(Op::Argument(list.attributes), ty, []);
        draft.flags.set(Flags::NOUNDEF, list.attributes.contains(Attributes::NOUNDEF));
        let id = self.add_value(draft, name, self.cursor.line);
        self.declare_range(id, list.range);
        self.function.argument_count += 1;
        Ok(())
    }

    fn declare_range(&mut self, id: ValueId, range: Option<(i128, i128)>) {
        if let Some((least, greatest)) = range
            && self.function[id].ty.int_bits().is_some()
        {
            self.function.declared_ranges.push((id, least, greatest));
        }
    }

    /// Binds a name, or else the next number.
    #[inline]
    fn define(&mut self, name: Name, local: Local, offset: usize) -> Parsed<Name> {
        let name = if name == Name::None { Name::Number(self.next_number) } else { name };
        if let Name::Number(number) = name {
            self.next_number = number.wrapping_add(1);
        }
        if !self.locals.insert(name, local) {
            return fail(offset, format!("{} is defined twice", self.quote(name)));
        }
        Ok(name)
    }

    pub fn quote(&self, name: Name) -> String {
        quote(self.cursor.text(), '%', name)
    }

    /// `instructions` is scratch space.
    fn block(&mut self, instructions: &mut Vec<ValueId>) -> Parsed<()> {
        let start = self.cursor;
        let label = (start.peek() != b'%').then(|| self.cursor.bare_name().ok()).flatten();
        let label = label.filter(|_| self.cursor.eat(b':'));
        if label.is_none() {
            self.cursor = start;
        }
        let name = self.define(label.unwrap_or(Name::None), Local::Block(self.current_block()), start.offset)?;
        self.record(|recorder, cursor| recorder.text.block_starts.push(cursor.offset as u32));
        let mut loop_metadata = None;
        instructions.clear();
        let successors = loop {
            let offset = self.cursor.offset;
            let id = self.statement(&mut loop_metadata)?;
            self.record(|recorder, cursor| recorder.finish_statement(id, offset, cursor));
            let Some(id) = id else { continue };
            let is_phi = |id: ValueId| matches!(self.function[id].op, Op::Phi(_));
            if is_phi(id) {
                if self.function.blocks.is_empty() || instructions.last().is_some_and(|&last| !is_phi(last)) {
                    return fail(offset, "a phi must be at the start of a block, and not of the entry block");
                }
                self.references.phis.push((id, offset));
            }
            instructions.push(id);
            if let Some(successors) = self.successors.take() {
                break successors;
            }
        };
        let instructions = instructions.clone();
        self.function.blocks.push(Block { name, line: start.line, instructions, successors, loop_metadata });
        Ok(())
    }

    /// Reads an instruction, or a debug record, which gives no value.
    #[inline]
    fn statement(&mut self, loop_metadata: &mut Option<u32>) -> Parsed<Option<ValueId>> {
        let Cursor { offset, line, .. } = self.cursor;
        self.types.forget();
        let mut name = Name::None;
        match self.cursor.peek() {
            b'%' => {
                name = self.cursor.name(b'%')?;
                self.cursor.expect(b'=')?;
            }
            b'#' => return self.debug_record().map(|()| None),
            _ => {}
        }
        let opcode = self.cursor.offset;
        let draft = self.instruction(name != Name::None)?;
        self.record(|recorder, cursor| recorder.current.operation = cursor.since(opcode));
        let (mut flags, mut debug) = (Flags::empty(), None);
        while self.cursor.eat(b',') {
            if self.cursor.eat_word("align") {
                self.cursor.number::<u64>()?;
                self.record(|recorder, cursor| recorder.current.operation = cursor.since(opcode));
                continue;
            }
            let attachment = self.cursor.offset;
            if !self.cursor.eat(b'!') {
                return self.cursor.expected("`align` or metadata");
            }
            match (self.cursor.take_word(), self.attached_node()?) {
                (b"dbg", node) => debug = node,
                (b"llvm.loop", node) if self.successors.is_some() => *loop_metadata = node,
                (b"noundef", _) => flags = Flags::NOUNDEF,
                (b"range", Some(node)) => self.range = self.range.or_else(|| self.range_node(node)),
                _ => {}
            }
            self.record(|recorder, cursor| recorder.current.attachments.push(cursor.since(attachment)));
        }
        let range = self.range.take();
        let Some(Draft { op, ty, operands, flags: keywords }) = draft else { return Ok(None) };
        let id = self.next_value();
        if ty != Type::Void {
            name = self.define(name, Local::Value(id), offset)?;
        } else if name != Name::None {
            return fail(offset, format!("{} names an instruction that has no result", self.quote(name)));
        }
        let (block, flags) = (Some(self.current_block()), flags | keywords);
        self.function.values.push(Value { op, ty, operands, block, flags, name, line, debug });
        self.declare_range(id, range);
        Ok(Some(id))
    }

    /// Reads the node of an attachment. One that is written in place has no number.
    #[inline]
    pub fn attached_node(&mut self) -> Parsed<Option<u32>> {
        let offset = self.cursor.offset;
        let Some(node) = self.cursor.node() else { return self.skip_metadata().map(|()| None) };
        if self.outline.metadata.get(node).is_none() && self.outline.is_complete {
            return fail(offset, format!("the metadata `!{node}` is not defined"));
        }
        Ok(Some(node))
    }

    pub fn skip_metadata(&mut self) -> Parsed<()> {
        self.cursor.expect(b'!')?;
        if self.cursor.peek().is_ascii_alphabetic() {
            self.cursor.take_word();
        }
        self.cursor.skip()
    }

    /// The signed hull of the intervals of a `!range` node.
    fn range_node(&self, node: u32) -> Option<(i128, i128)> {
        let mut items = node_items(self.outline.text, self.outline.metadata.get(node)?);
        let mut hull = None;
        for _ in 0..=MAX_RANGE_INTERVALS {
            let Some(mut item) = items.next() else { return hull };
            let (bits, start) = literals::typed_integer(&mut item)?;
            let (least, greatest) =
                literals::signed_bounds(bits, start, literals::typed_integer(&mut items.next()?)?.1)?;
            hull = Some(hull.map_or((least, greatest), |(low, high)| (least.min(low), greatest.max(high))));
        }
        None
    }
}
