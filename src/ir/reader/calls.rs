//! Calls, and the debug intrinsics and records that tie values to variables.

use smallvec::SmallVec;

use super::attributes::Place;
use super::body::{BodyReader, Draft};
use super::intrinsics;
use super::shapes::Form;
use crate::ir::cursor::Cursor;
use crate::ir::error::{Parsed, fail};
use crate::ir::{Attributes, Call, Flags, Op, Type, ValueId};

impl BodyReader<'_> {
    /// Reads from after the opcode's flags. A debug intrinsic gives `None`.
    pub fn call(&mut self) -> Parsed<Option<Draft>> {
        let layout = &self.outline.types.layout;
        let result = self.attributes(Place::BeforeType(layout))?;
        let ty = self.shape()?.ty;
        let mut name = self.cursor;
        let start = name.offset;
        let intrinsic = (name.rest().starts_with(b"@llvm.") && name.eat(b'@')).then(|| &name.word()["llvm.".len()..]);
        if intrinsic.is_some_and(|name| name.starts_with(b"dbg.")) {
            self.debug_record()?;
            self.attributes(Place::AfterCall)?;
            return Ok(None);
        }
        let assembly = (ty == Type::Void && self.cursor.peek() == b'a').then_some(self.cursor);
        // The callee's address space is not always written.
        let callee = match self.cursor.peek() {
            b'%' => self.local(None)?,
            _ => self.operand(layout.pointer(0).into())?,
        };
        let (mut operands, mut arguments) = (SmallVec::new(), SmallVec::new());
        let mut types = SmallVec::<[Type; 4]>::new();
        self.cursor.expect(b'(')?;
        while !self.cursor.eat(b')') {
            if !operands.is_empty() {
                self.cursor.expect(b',')?;
            }
            if self.cursor.peek() == b'.' {
                self.cursor.expect_word("...")?;
                continue;
            }
            let (ty, value, attributes) = self.argument()?;
            types.push(ty);
            operands.push(value);
            arguments.push(attributes);
        }
        if intrinsic.is_some_and(|name| !intrinsics::fits(name, ty, &types)) {
            return fail(start, "this call does not fit the signature of its intrinsic");
        }
        let mut attributes = result.attributes | self.attributes(Place::AfterCall)?.attributes;
        if self.cursor.eat(b'[') {
            self.bundles(&mut operands)?;
            attributes |= Attributes::BUNDLES;
        }
        attributes.set(Attributes::COMMENT, operands.is_empty() && assembly.is_some_and(is_comment));
        operands.push(callee);
        self.range = result.range;
        let flags = if attributes.contains(Attributes::NOUNDEF) { Flags::NOUNDEF } else { Flags::empty() };
        Ok(Some(Draft { op: Op::Call(Box::new(Call { attributes, arguments })), ty, operands, flags }))
    }

    fn argument(&mut self) -> Parsed<(Type, ValueId, Attributes)> {
        let shape = self.shape()?;
        if shape.form == Form::Metadata {
            self.cursor.skip_item()?;
            return Ok((shape.ty, self.opaque(Type::Unsized), Attributes::empty()));
        }
        let attributes = self.attributes(Place::BeforeValue)?.attributes;
        Ok((shape.ty, self.operand(shape)?, attributes))
    }

    /// Reads the operands of `[ "tag"(..), .. ]`.
    fn bundles(&mut self, operands: &mut SmallVec<[ValueId; 4]>) -> Parsed<()> {
        while !self.cursor.eat(b']') {
            self.cursor.string()?;
            self.cursor.expect(b'(')?;
            while !self.cursor.eat(b')') {
                operands.push(self.argument()?.1);
                self.cursor.eat(b',');
            }
            self.cursor.eat(b',');
        }
        Ok(())
    }

    /// Reads `#dbg_value(..)`, `@llvm.dbg.value(..)` or one of their kin.
    pub fn debug_record(&mut self) -> Parsed<()> {
        self.cursor.advance(1);
        let is_assignment = self.cursor.take_word().ends_with(b"assign");
        self.cursor.expect(b'(')?;
        self.cursor.eat_word("metadata");
        if self.cursor.peek() != b'!' && self.cursor.peek() != b')' {
            self.shape()?;
            if self.cursor.peek() == b'%' {
                let value = self.cursor.name(b'%')?;
                let variable = self.described_variable()?;
                self.references.variables.extend(variable.map(|variable| (value, variable)));
            } else if is_assignment && (self.cursor.eat_word("poison") || self.cursor.eat_word("undef")) {
                // Optimised code declares a stack slot by this assignment, whose address follows its identifier.
                if let Some(variable) = self.described_variable()? {
                    self.next_debug_operand()?;
                    self.cursor.skip_item()?;
                    self.next_debug_operand()?;
                    if self.cursor.eat_word("ptr") && self.cursor.peek() == b'%' {
                        self.references.variables.push((self.cursor.name(b'%')?, variable));
                    }
                }
            }
        }
        self.cursor.close_group(b'(', b')')
    }

    /// Reads a record's variable and expression. Gives the variable, unless the value is only a part of it or a step
    /// towards it.
    fn described_variable(&mut self) -> Parsed<Option<u32>> {
        self.next_debug_operand()?;
        // Hand-written tests still have the offset that `llvm.dbg.value` once took.
        if self.cursor.eat_word("i64 0") {
            self.next_debug_operand()?;
        }
        let variable = self.attached_node()?;
        self.next_debug_operand()?;
        let is_whole = self.cursor.eat_word("!DIExpression()") || self.cursor.eat_word("!DIExpression(DW_OP_deref)");
        Ok(variable.filter(|_| is_whole))
    }

    fn next_debug_operand(&mut self) -> Parsed<()> {
        self.cursor.expect(b',')?;
        self.cursor.eat_word("metadata");
        Ok(())
    }
}

/// Whether a callee is inline assembly of one comment, which clobbers only what clang lists for all on x86.
fn is_comment(mut cursor: Cursor<'_>) -> bool {
    let is_assembly = cursor.eat_word("asm");
    cursor.eat_word("sideeffect");
    // A line break would be an escape.
    is_assembly
        && cursor.string().is_ok_and(|text| text.starts_with(b"#") && !text.contains(&b'\\') && !text.contains(&b'\n'))
        && cursor.eat(b',')
        && cursor.string().is_ok_and(|constraints| matches!(constraints, b"" | b"~{dirflag},~{fpsr},~{flags}"))
}
