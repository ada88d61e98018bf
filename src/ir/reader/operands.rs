//! Operands: local names, globals and constants.

use smallvec::{SmallVec, smallvec};

use super::body::{BodyReader, Draft, Leaf};
use super::literals;
use super::opcode::{self, Operation};
use super::shapes::{Described, Form, Shape, check_nesting};
use crate::ir::error::{Parsed, fail};
use crate::ir::names::quote;
use crate::ir::{Name, Op, Scalar, Type, ValueId};

/// A longer `splat` is left opaque, so that a few bytes of text cannot take much memory.
const MAX_SPLAT_LANES: u32 = 1024;

impl BodyReader<'_> {
    /// Reads a type and a value.
    #[inline]
    pub fn typed(&mut self) -> Parsed<(Shape, ValueId)> {
        let shape = self.shape()?;
        Ok((shape, self.operand(shape)?))
    }

    /// Reads a type, which must be what `accepts` takes and `wanted` describes, and a value.
    #[inline]
    pub fn typed_if(&mut self, wanted: &str, accepts: impl FnOnce(Shape) -> bool) -> Parsed<(Shape, ValueId)> {
        let (start, shape) = (self.cursor.offset, self.shape()?);
        if !accepts(shape) {
            return fail(start, format!("expected {wanted}, found {}", Described(shape.ty)));
        }
        Ok((shape, self.operand(shape)?))
    }

    /// Reads the type `ty` and a value.
    pub fn typed_as(&mut self, ty: Type) -> Parsed<ValueId> {
        let (start, shape) = (self.cursor.offset, self.shape()?);
        if shape.ty != ty {
            return fail(start, format!("expected {}, found {}", Described(ty), Described(shape.ty)));
        }
        self.operand(shape)
    }

    #[inline]
    pub fn address(&mut self) -> Parsed<ValueId> {
        Ok(self.typed_if("a pointer", |shape| shape.ty.is_pointer())?.1)
    }

    /// Reads a value whose type is known.
    #[inline]
    pub fn operand(&mut self, shape: Shape) -> Parsed<ValueId> {
        let start = self.cursor.offset;
        let is_local = self.cursor.peek() == b'%' && self.nesting == 0;
        let value = if is_local { self.local(Some(shape.ty)) } else { self.constant(shape) }?;
        let is_outermost = self.nesting == 0;
        self.record(|recorder, cursor| {
            if !is_local {
                recorder.constant(value, cursor.since(start));
            }
            if is_outermost {
                recorder.typed_uses.push((value, recorder.last_type));
            }
        });
        Ok(value)
    }

    pub fn global(&mut self, ty: Type) -> Parsed<ValueId> {
        let (start, name) = (self.cursor.offset, self.cursor.name(b'@')?);
        match self.outline.globals.get(name) {
            Some(global) => Ok(self.leaf(ty, Leaf::Global(global))),
            None if !self.outline.is_complete => Ok(self.opaque(ty)),
            None => fail(start, format!("{} is not defined", quote(self.cursor.text(), '@', name))),
        }
    }

    fn constant(&mut self, shape: Shape) -> Parsed<ValueId> {
        let ty = shape.ty;
        let leaf = match (self.cursor.peek(), ty) {
            (b'0'..=b'9' | b'-', Type::Scalar(Scalar::Int(bits))) => return self.integer(bits),
            (b'u' | b's', Type::Scalar(Scalar::Int(bits))) if self.cursor.peek_at(1) == b'0' => {
                return self.integer(bits);
            }
            (b'0'..=b'9' | b'-' | b'+' | b'f', Type::Scalar(Scalar::Float(kind))) if !self.is_float_expression() => {
                match literals::float(&mut self.cursor, kind) {
                    Some(number) if !kind.is_told_by(number) => {
                        return Ok(self.add_constant(Draft::new(Op::Float(number.to_bits()), ty, [])));
                    }
                    Some(number) => Leaf::Float(number.to_bits()),
                    None => return self.expected_value(ty),
                }
            }
            (b'@', _) if ty.is_pointer() => return self.global(ty),
            (_, Type::Void) => return fail(self.cursor.offset, "a value cannot be void"),
            _ => {
                let word = self.cursor.word();
                let leaf = match (word, ty) {
                    (b"true", Type::BOOL) => Leaf::Int(-1),
                    (b"false", Type::BOOL) => Leaf::Int(0),
                    (b"null", _) if ty.is_pointer() => Leaf::Int(0),
                    (b"undef" | b"poison", _) => Leaf::Undefined,
                    (b"zeroinitializer", Type::Scalar(Scalar::Float(_))) => Leaf::Float(0),
                    (b"zeroinitializer", Type::Scalar(_)) => Leaf::Int(0),
                    (b"zeroinitializer", _) => Leaf::Zero,
                    _ => return self.compound_constant(shape),
                };
                self.cursor.advance(word.len());
                leaf
            }
        };
        Ok(self.leaf(ty, leaf))
    }

    /// Whether an operation such as `fneg` is next, rather than a literal such as `f0x3C00`.
    fn is_float_expression(&self) -> bool {
        self.cursor.peek() == b'f' && self.cursor.peek_at(1) != b'0'
    }

    fn expected_value<T>(&self, ty: Type) -> Parsed<T> {
        let kind = if self.nesting > 0 { "constant" } else { "value" };
        self.cursor.expected(&format!("a {kind} of type {}", Described(ty)))
    }

    fn integer(&mut self, bits: u32) -> Parsed<ValueId> {
        let (ty, word) = (Type::int(bits), self.cursor.word());
        let id = match literals::integer(word, bits) {
            Some(number) if let Ok(small) = number.try_into() => self.leaf(ty, Leaf::Int(small)),
            Some(wide) => self.add_constant(Draft::new(Op::WideInt(wide.into()), ty, [])),
            None if bits > 128 && word[1..].iter().all(|&digit| digit.is_ascii_hexdigit() || digit == b'x') => {
                self.opaque(ty)
            }
            None => return self.expected_value(ty),
        };
        self.cursor.advance(word.len());
        Ok(id)
    }

    fn leaf(&mut self, ty: Type, leaf: Leaf) -> ValueId {
        let next = self.next_value();
        let id = *self.leaves.entry((ty, leaf)).or_insert(next);
        if id == next {
            let op = match leaf {
                Leaf::Int(number) => Op::Int(number),
                Leaf::Float(bits) => Op::Float(bits),
                Leaf::Global(global) => Op::Global(global),
                Leaf::Zero => Op::Zero,
                Leaf::Undefined => Op::Undefined,
            };
            self.add_constant(Draft::new(op, ty, []));
        }
        id
    }

    pub fn opaque(&mut self, ty: Type) -> ValueId {
        self.add_constant(Draft::new(Op::OpaqueConstant, ty, []))
    }

    fn add_constant(&mut self, draft: Draft) -> ValueId {
        self.add_value(draft, Name::None, self.cursor.line)
    }

    fn compound_constant(&mut self, shape: Shape) -> Parsed<ValueId> {
        let start = self.cursor.offset;
        self.nesting += 1;
        check_nesting(self.nesting, start)?;
        let draft = self.compound_draft(shape)?;
        self.nesting -= 1;
        match draft {
            Some(Draft { ty, .. }) if ty != shape.ty => {
                fail(start, format!("expected {}, but this constant is {}", Described(shape.ty), Described(ty)))
            }
            Some(draft) if draft.op != Op::Unknown => Ok(self.add_constant(draft)),
            _ => Ok(self.opaque(shape.ty)),
        }
    }

    /// `None` for a constant whose value is not kept.
    fn compound_draft(&mut self, shape: Shape) -> Parsed<Option<Draft>> {
        let ty = shape.ty;
        match (self.cursor.peek(), ty, shape.form) {
            (b'<', Type::Vector { lanes, element }, _) => return self.constant_vector(lanes, element).map(Some),
            (b'[', _, Form::Array { .. }) => return self.constant_aggregate(shape, b']').map(Some),
            (b'{' | b'<', _, Form::Struct { .. }) => {
                let is_packed = self.cursor.eat(b'<');
                let draft = self.constant_aggregate(shape, b'}')?;
                if is_packed {
                    self.cursor.expect(b'>')?;
                }
                return Ok(Some(draft));
            }
            _ => {}
        }
        let start = self.cursor;
        match self.cursor.take_word() {
            word if let Some(operation) = Operation::from_word(word) => {
                let flags = opcode::flags(&mut self.cursor);
                let draft = self.operation(operation, flags)?;
                self.cursor.expect(b')')?;
                return Ok(Some(Draft { flags, ..draft }));
            }
            b"splat" if let Some(element) = self.types.element(shape) => {
                self.cursor.expect(b'(')?;
                let lane = self.typed_as(element.ty)?;
                self.cursor.expect(b')')?;
                if let Type::Vector { lanes: lanes @ ..=MAX_SPLAT_LANES, .. } = ty {
                    return Ok(Some(Draft::with_operands(Op::ConstantVector, ty, smallvec![lane; lanes as usize])));
                }
            }
            b"none" => {}
            b"c" | b"blockaddress" | b"ptrauth" => self.cursor.skip()?,
            b"dso_local_equivalent" | b"no_cfi" => drop(self.cursor.name(b'@')?),
            b"asm" => {
                while !self.cursor.take_word().is_empty() {}
                self.cursor.string()?;
                self.cursor.expect(b',')?;
                self.cursor.string()?;
            }
            _ => {
                self.cursor = start;
                self.nesting -= 1;
                return self.expected_value(ty);
            }
        }
        Ok(None)
    }

    fn constant_vector(&mut self, lanes: u32, element: Scalar) -> Parsed<Draft> {
        let mut operands = SmallVec::new();
        for lane in 0..lanes {
            self.cursor.expect(if lane == 0 { b'<' } else { b',' })?;
            operands.push(self.typed_as(Type::Scalar(element))?);
        }
        self.cursor.expect(b'>')?;
        Ok(Draft::with_operands(Op::ConstantVector, Type::Vector { lanes, element }, operands))
    }

    fn constant_aggregate(&mut self, shape: Shape, close: u8) -> Parsed<Draft> {
        self.cursor.expect(if close == b']' { b'[' } else { b'{' })?;
        let (mut operands, mut offsets) = (SmallVec::new(), Vec::new());
        while let Some(member) = self.types.member(shape, offsets.len() as u64) {
            if !offsets.is_empty() {
                self.cursor.expect(b',')?;
            }
            operands.push(self.typed_as(member.shape.ty)?);
            offsets.push(member.offset);
        }
        self.cursor.expect(close)?;
        let op = if shape.ty == Type::Unsized { Op::Unknown } else { Op::ConstantAggregate(offsets.into()) };
        Ok(Draft::with_operands(op, shape.ty, operands))
    }
}
