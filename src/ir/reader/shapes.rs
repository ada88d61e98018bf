//! Types as they are written, with the members that addresses and aggregate operations select.

use std::fmt;

use smallvec::SmallVec;

use super::data_layout::DataLayout;
use crate::ir::cursor::{Cursor, decimal};
use crate::ir::error::{FirstFault, Parsed, fail};
use crate::ir::names::{Names, quote};
use crate::ir::{FloatKind, Name, Scalar, Type};

/// How deep types and constants may nest. The reader recurses on nothing else.
const MAX_NESTING: u32 = 256;
/// LLVM's own limit.
const MAX_INT_BITS: u64 = 1 << 23;
const MAX_LANES: u64 = 1 << 16;

/// A type, with what [`Type`] leaves out. That of a function has its result's `ty`.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub ty: Type,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Plain,
    /// `element` is the index of a [`Member`] whose `offset` holds the array's length.
    Array {
        element: u32,
        alignment_log: u8,
    },
    Struct {
        first: u32,
        count: u32,
        alignment_log: u8,
    },
    Scalable(Scalar),
    Metadata,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub shape: Shape,
    pub offset: u64,
}

impl From<Type> for Shape {
    fn from(ty: Type) -> Self {
        Self { ty, form: Form::Plain }
    }
}

impl Shape {
    /// The type of a scalar, or of each lane of a vector.
    pub fn lane(self) -> Option<Scalar> {
        match (self.ty, self.form) {
            (Type::Scalar(lane) | Type::Vector { element: lane, .. }, _) | (_, Form::Scalable(lane)) => Some(lane),
            _ => None,
        }
    }

    /// A type with as many lanes as this one, each of type `element`.
    pub fn with_lane(self, element: Scalar) -> Type {
        match self.ty {
            Type::Vector { lanes, .. } => Type::Vector { lanes, element },
            Type::Scalar(_) => Type::Scalar(element),
            _ => Type::Unsized,
        }
    }
}

/// The module's named types.
pub(super) struct TypeTable<'t> {
    pub layout: DataLayout,
    names: Names<'t, u32>,
    definitions: Vec<Cursor<'t>>,
    resolved: Vec<Option<Shape>>,
    members: Vec<Member>,
    is_complete: bool,
}

impl<'t> TypeTable<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        Self {
            layout: DataLayout::default(),
            names: Names::new(text, 0),
            definitions: Vec::new(),
            resolved: Vec::new(),
            members: Vec::new(),
            is_complete: false,
        }
    }

    /// Notes where a type is defined, and returns whether its name is new.
    pub fn declare(&mut self, name: Name, definition: Cursor<'t>) -> bool {
        self.definitions.push(definition);
        self.resolved.push(None);
        self.names.insert(name, self.definitions.len() as u32 - 1)
    }

    pub fn contains(&self, name: Name) -> bool {
        self.names.get(name).is_some()
    }

    /// Lays out each type after those that it holds, reading it at most twice. One that holds itself has no size.
    pub fn resolve(&mut self, is_complete: bool) -> Parsed<()> {
        self.is_complete = is_complete;
        let mut first = FirstFault::default();
        let mut was_tried = vec![false; self.definitions.len()];
        let mut stack: Vec<_> = (0..self.definitions.len()).rev().collect();
        while let Some(index) = stack.pop() {
            if self.resolved[index].is_some() {
                continue;
            }
            let (mut reader, mut cursor) = (TypeReader::new(self), self.definitions[index]);
            let shape = if cursor.eat_word("opaque") { None } else { first.note(reader.read(&mut cursor)) };
            let TypeReader { members, unresolved, .. } = reader;
            if unresolved.is_empty() || std::mem::replace(&mut was_tried[index], true) {
                self.members.extend(members);
                self.resolved[index] = Some(shape.unwrap_or(Type::Unsized.into()));
            } else {
                stack.push(index);
                stack.extend(unresolved);
            }
        }
        first.finish()
    }
}

/// Reads types, and holds the members of those that have no name.
pub(super) struct TypeReader<'m> {
    table: &'m TypeTable<'m>,
    /// Numbered after the table's.
    members: Vec<Member>,
    /// Named types whose layout was needed before it was known.
    unresolved: Vec<usize>,
}

impl<'m> TypeReader<'m> {
    pub fn new(table: &'m TypeTable<'m>) -> Self {
        Self { table, members: Vec::new(), unresolved: Vec::new() }
    }

    /// Frees the members of the shapes read so far.
    pub fn forget(&mut self) {
        self.members.clear();
    }

    #[inline]
    pub fn read(&mut self, cursor: &mut Cursor<'_>) -> Parsed<Shape> {
        // Most types are one of three, and have no suffix.
        let ty = match cursor.rest() {
            [b'p', b't', b'r', b' ', b'%' | b'@', ..] | [b'p', b't', b'r', b',', ..] => self.table.layout.pointer(0),
            [b'i', b'3', b'2', b' ', b'%' | b'0'..=b'9', ..] | [b'i', b'3', b'2', b',', ..] => Type::int(32),
            [b'i', b'6', b'4', b' ', b'%' | b'0'..=b'9', ..] | [b'i', b'6', b'4', b',', ..] => Type::int(64),
            _ => return self.nested(cursor, 0),
        };
        cursor.advance(3);
        Ok(ty.into())
    }

    fn nested(&mut self, cursor: &mut Cursor<'_>, depth: u32) -> Parsed<Shape> {
        let unresolved = self.unresolved.len();
        let word = cursor.word();
        let mut shape = match keyword_type(word, &self.table.layout) {
            Some(shape) => {
                cursor.advance(word.len());
                shape
            }
            None => self.composite(cursor, depth + 1)?,
        };
        loop {
            let space = match cursor.peek() {
                b'*' => 0,
                b'a' if let Some(space) = self.table.layout.address_space(cursor)? => space,
                b'(' => {
                    cursor.skip()?;
                    continue;
                }
                _ => return Ok(shape),
            };
            cursor.eat(b'*');
            self.unresolved.truncate(unresolved);
            shape = self.table.layout.pointer(space).into();
        }
    }

    fn composite(&mut self, cursor: &mut Cursor<'_>, depth: u32) -> Parsed<Shape> {
        let start = cursor.offset;
        check_nesting(depth, start)?;
        if cursor.peek() == b'%' {
            let name = cursor.name(b'%')?;
            match self.table.names.get(name).map(|index| index as usize) {
                Some(index) if let Some(shape) = self.table.resolved[index] => return Ok(shape),
                Some(index) => self.unresolved.push(index),
                None if self.table.is_complete => {
                    return fail(start, format!("the type {} is not defined", quote(cursor.text(), '%', name)));
                }
                None => {}
            }
            Ok(Type::Unsized.into())
        } else if cursor.eat(b'[') {
            self.array(cursor, depth)
        } else if cursor.eat(b'{') {
            self.structure(cursor, depth, false)
        } else if cursor.eat(b'<') {
            let shape =
                if cursor.eat(b'{') { self.structure(cursor, depth, true) } else { self.vector(cursor, depth) }?;
            cursor.expect(b'>')?;
            Ok(shape)
        } else {
            cursor.expected("a type")
        }
    }

    fn array(&mut self, cursor: &mut Cursor<'_>, depth: u32) -> Parsed<Shape> {
        let length: u64 = cursor.number()?;
        cursor.expect_word("x")?;
        let shape = self.nested(cursor, depth)?;
        cursor.expect(b']')?;
        let bytes = self.size(shape).and_then(|size| size.checked_mul(length));
        let form = Form::Array { element: self.next_member(), alignment_log: self.alignment(shape).ilog2() as u8 };
        self.members.push(Member { shape, offset: length });
        Ok(Shape { ty: aggregate(bytes), form })
    }

    fn vector(&mut self, cursor: &mut Cursor<'_>, depth: u32) -> Parsed<Shape> {
        let is_scalable = cursor.eat_word("vscale") && cursor.eat_word("x");
        let (start, lanes) = (cursor.offset, cursor.number::<u64>()?);
        cursor.expect_word("x")?;
        let Type::Scalar(element) = self.nested(cursor, depth)?.ty else {
            return fail(start, "a vector holds only integers, floating-point numbers or pointers");
        };
        match lanes {
            1..=MAX_LANES if is_scalable => Ok(Shape { ty: Type::Unsized, form: Form::Scalable(element) }),
            1..=MAX_LANES => Ok(Type::Vector { lanes: lanes as u32, element }.into()),
            _ => fail(start, format!("a vector must have 1 to {MAX_LANES} lanes")),
        }
    }

    fn structure(&mut self, cursor: &mut Cursor<'_>, depth: u32, is_packed: bool) -> Parsed<Shape> {
        let mut fields = SmallVec::<[Member; 4]>::new();
        let (mut end, mut alignment) = (Some(0u64), 1);
        while !cursor.eat(b'}') {
            if !fields.is_empty() {
                cursor.expect(b',')?;
            }
            let shape = self.nested(cursor, depth)?;
            let field_alignment = if is_packed { 1 } else { self.alignment(shape) };
            let offset = end.and_then(|end| end.checked_next_multiple_of(field_alignment));
            end = offset.and_then(|offset| offset.checked_add(self.size(shape)?));
            alignment = alignment.max(field_alignment);
            fields.push(Member { shape, offset: offset.unwrap_or(0) });
        }
        let bytes = end.and_then(|end| end.checked_next_multiple_of(alignment));
        if !is_packed {
            alignment = alignment.max(self.table.layout.struct_alignment);
        }
        let (first, count) = (self.next_member(), fields.len() as u32);
        self.members.extend(fields);
        Ok(Shape { ty: aggregate(bytes), form: Form::Struct { first, count, alignment_log: alignment.ilog2() as u8 } })
    }

    /// The type `{ T, i1 }`, which `cmpxchg` gives.
    pub fn with_flag(&self, shape: Shape) -> Type {
        aggregate(self.size(shape).and_then(|size| size.checked_add(self.alignment(shape))))
    }

    fn next_member(&self) -> u32 {
        (self.table.members.len() + self.members.len()) as u32
    }

    fn stored_member(&self, index: u32) -> Member {
        let (index, shared) = (index as usize, &self.table.members);
        if index < shared.len() { shared[index] } else { self.members[index - shared.len()] }
    }

    /// The type of each element of an array or a vector.
    pub fn element(&self, shape: Shape) -> Option<Shape> {
        match (shape.ty, shape.form) {
            (_, Form::Array { element, .. }) => Some(self.stored_member(element).shape),
            (Type::Vector { element, .. }, _) | (_, Form::Scalable(element)) => Some(Type::Scalar(element).into()),
            _ => None,
        }
    }

    /// A field of a struct or an element of an array, if `index` is within it.
    pub fn member(&self, shape: Shape, index: u64) -> Option<Member> {
        match shape.form {
            Form::Struct { first, count, .. } if index < count.into() => Some(self.stored_member(first + index as u32)),
            Form::Array { element, .. } => {
                let Member { shape, offset: length } = self.stored_member(element);
                (index < length).then(|| Member { shape, offset: self.size(shape).unwrap_or(0).wrapping_mul(index) })
            }
            _ => None,
        }
    }

    /// The distance between neighbours of this type in an array.
    pub fn size(&self, shape: Shape) -> Option<u64> {
        let padding = self.alignment(shape) - 1;
        Some((shape.ty.store_size()? + padding) & !padding)
    }

    fn alignment(&self, shape: Shape) -> u64 {
        match shape.form {
            Form::Array { alignment_log, .. } | Form::Struct { alignment_log, .. } => 1 << alignment_log,
            _ => self.table.layout.alignment(shape.ty),
        }
    }
}

pub(super) fn check_nesting(depth: u32, offset: usize) -> Parsed<()> {
    if depth > MAX_NESTING {
        return fail(offset, format!("this nests too deep: the limit is {MAX_NESTING} levels"));
    }
    Ok(())
}

/// A type too large for a signed offset counts as having no size.
fn aggregate(bytes: Option<u64>) -> Type {
    bytes.filter(|&bytes| i64::try_from(bytes).is_ok()).map_or(Type::Unsized, |bytes| Type::Aggregate { bytes })
}

/// The type that one word names.
#[inline]
pub(super) fn keyword_type(word: &[u8], layout: &DataLayout) -> Option<Shape> {
    let ty = match word {
        b"ptr" => layout.pointer(0),
        // Bytes hold what an integer of their width does, and can also be cast to and from pointers.
        [b'i' | b'b', bits @ ..] if word != b"bfloat" => {
            Type::int(decimal(bits).filter(|bits| (1..=MAX_INT_BITS).contains(bits))? as u32)
        }
        b"void" => Type::Void,
        b"x86_mmx" => Type::Vector { lanes: 1, element: Scalar::Int(64) },
        b"metadata" => return Some(Shape { ty: Type::Unsized, form: Form::Metadata }),
        b"label" | b"token" | b"x86_amx" | b"target" => Type::Unsized,
        _ => Type::Scalar(Scalar::Float(FloatKind::named(word)?)),
    };
    Some(ty.into())
}

/// Shows a type in a message.
pub(super) struct Described(pub Type);

impl fmt::Display for Described {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Type::Void => write!(out, "void"),
            Type::Scalar(Scalar::Int(bits)) => write!(out, "i{bits}"),
            Type::Scalar(Scalar::Pointer { address_space: 0, .. }) => write!(out, "ptr"),
            Type::Scalar(Scalar::Pointer { address_space, .. }) => write!(out, "ptr addrspace({address_space})"),
            Type::Scalar(Scalar::Float(kind)) => out.write_str(kind.name()),
            Type::Vector { lanes, element } => write!(out, "<{lanes} x {}>", Self(Type::Scalar(element))),
            Type::Aggregate { bytes } => write!(out, "an aggregate of {bytes} bytes"),
            Type::Unsized => write!(out, "a type with no size"),
        }
    }
}
