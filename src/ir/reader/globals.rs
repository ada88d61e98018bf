//! Global variables, aliases and the headers of functions.

use super::attributes::{Linkage, Place};
use super::body::BodyReader;
use super::outline::{Entry, EntryKind, Outline, skip_header_token};
use super::recorder::FunctionText;
use super::shapes::TypeReader;
use crate::ir::error::{Parsed, fail};
use crate::ir::{Function, Global, GlobalId, GlobalKind, Name, Type};

/// Room is reserved by a body's lines, but only for so many, since they may all be blank.
const MAX_LINES_EXPECTED: u32 = 1 << 20;

/// Reads a global, and its body if it has one.
pub(super) fn read(outline: &Outline<'_>, id: GlobalId, entry: &Entry<'_>) -> Parsed<(Global, Option<Function>)> {
    match entry.kind {
        EntryKind::Data => Ok((data(outline, entry)?, None)),
        EntryKind::Declaration => Ok((BodyReader::new(outline, id, entry.start, 0).signature(entry)?, None)),
        EntryKind::Definition { lines } => {
            let mut reader = BodyReader::new(outline, id, entry.start, lines.min(MAX_LINES_EXPECTED) as usize);
            let global = reader.signature(entry)?;
            reader.rest_of_header()?;
            reader.body()?;
            Ok((global, Some(reader.function)))
        }
    }
}

/// Reads a defined function again, to learn where its parts are written.
pub(super) fn spell(outline: &Outline<'_>, id: GlobalId) -> Parsed<FunctionText> {
    let entry = &outline.entries[id.0 as usize];
    let mut reader = BodyReader::new(outline, id, entry.start, 0);
    reader.signature(entry)?;
    reader.rest_of_header()?;
    let header = reader.cursor.since(entry.start.offset);
    reader.recorder = Some(Box::default());
    reader.body()?;
    let mut text = reader.recorder.unwrap_or_default().text;
    (text.header, text.end) = (header, reader.cursor.offset as u32);
    Ok(text)
}

/// The initialiser is not read.
fn data(outline: &Outline<'_>, entry: &Entry<'_>) -> Parsed<Global> {
    let (mut cursor, mut linkage, mut strides) = (entry.start, Linkage::default(), Box::default());
    let kind = loop {
        match cursor.take_word() {
            word @ (b"global" | b"constant") => {
                let mut types = TypeReader::new(&outline.types);
                let shape = types.read(&mut cursor)?;
                let elements = std::iter::successors(types.element(shape), |&outer| types.element(outer));
                strides = elements.map_while(|element| types.size(element)).collect();
                break GlobalKind::Variable { constant: word == b"constant", bytes: types.size(shape) };
            }
            b"alias" | b"ifunc" => break GlobalKind::Alias,
            b"" if cursor.peek() == b'(' => cursor.skip()?,
            b"" => return cursor.expected("`global`, `constant` or `alias`"),
            keyword => linkage.note(keyword),
        }
    };
    Ok(Global {
        name: entry.name,
        line: entry.line,
        kind,
        interposable: linkage.is_interposable(outline.semantic_interposition),
        strides,
        thread_local: linkage.is_thread_local,
        is_local: linkage.is_local,
        demangled: Default::default(),
    })
}

impl BodyReader<'_> {
    fn signature(&mut self, entry: &Entry<'_>) -> Parsed<Global> {
        while self.cursor.eat(b'!') {
            self.cursor.take_word();
            self.skip_metadata()?;
        }
        let result = self.attributes(Place::BeforeType(&self.outline.types.layout))?;
        self.return_type = self.shape()?.ty;
        self.cursor.name(b'@')?;
        self.cursor.expect(b'(')?;
        let (mut parameters, mut variadic) = (Vec::new(), false);
        while !self.cursor.eat(b')') {
            if !parameters.is_empty() {
                self.cursor.expect(b',')?;
            }
            variadic = self.cursor.eat_word("...");
            if variadic {
                self.cursor.expect(b')')?;
                break;
            }
            let (start, ty) = (self.cursor.offset, self.shape()?.ty);
            if ty == Type::Void {
                return fail(start, "a parameter cannot be void");
            }
            let list = self.attributes(Place::BeforeValue)?;
            let name = if self.cursor.peek() == b'%' { self.cursor.name(b'%')? } else { Name::None };
            if let EntryKind::Definition { .. } = entry.kind {
                self.add_argument(name, ty, &list, start)?;
            }
            parameters.push(list.attributes);
        }
        let attributes = result.attributes | self.attributes(Place::AfterParameters)?.attributes;
        let kind = GlobalKind::Function { attributes, parameters: parameters.into(), variadic, body: None };
        Ok(Global {
            name: entry.name,
            line: entry.line,
            kind,
            interposable: result.linkage.is_interposable(self.outline.semantic_interposition),
            strides: Box::default(),
            thread_local: false,
            is_local: result.linkage.is_local,
            demangled: Default::default(),
        })
    }

    /// Reads up to and including the brace that opens the body.
    fn rest_of_header(&mut self) -> Parsed<()> {
        while !self.cursor.eat(b'{') {
            if self.cursor.eat_word("!dbg") {
                self.function.debug = self.attached_node()?;
            } else {
                skip_header_token(&mut self.cursor)?;
            }
        }
        Ok(())
    }
}
