//! Calls, and the debug intrinsics and records that tie values to variables.

use smallvec::SmallVec;

use super::attributes::Place;
use super::body::{BodyReader, Draft};
use super::shapes::Form;
use crate::ir::error::Parsed;
use crate::ir::{Attributes, Call, Flags, Op, Type, ValueId};

impl BodyReader<'_> {
    /// Reads from after the opcode's flags. A debug intrinsic gives `None`.
    pub fn call(&mut self) -> Parsed<Option<Draft>> {
        let layout = &self.outline.types.layout;
        let result = self.attributes(Place::BeforeType(layout))?;
        let ty = self.shape()?.ty;
        if self.cursor.rest().starts_with(b"@llvm.dbg.") {
            self.debug_record()?;
            self.attributes(Place::AfterCall)?;
            return Ok(None);
        }
        // The callee's address space is not always written.
        let callee = match self.cursor.peek() {
            b'%' => self.local(None)?,
            _ => self.operand(layout.pointer(0).into())?,
        };
        let (mut operands, mut arguments) = (SmallVec::new(), SmallVec::new());
        self.cursor.expect(b'(')?;
        while !self.cursor.eat(b')') {
            if !operands.is_empty() {
                self.cursor.expect(b',')?;
            }
            if self.cursor.peek() == b'.' {
                self.cursor.expect_word("...")?;
                continue;
            }
            let (value, attributes) = self.argument()?;
            operands.push(value);
            arguments.push(attributes);
        }
        operands.push(callee);
        let mut attributes = result.attributes | self.attributes(Place::AfterCall)?.attributes;
        if self.cursor.eat(b'[') {
            self.bundles()?;
            attributes |= Attributes::BUNDLES;
        }
        self.range = result.range;
        let flags = if attributes.contains(Attributes::NOUNDEF) { Flags::NOUNDEF } else { Flags::empty() };
        Ok(Some(Draft { op: Op::Call(Box::new(Call { attributes, arguments })), ty, operands, flags }))
    }

    fn argument(&mut self) -> Parsed<(ValueId, Attributes)> {
        let shape = self.shape()?;
        if shape.form == Form::Metadata {
            self.cursor.skip_item()?;
            return Ok((self.opaque(Type::Unsized), Attributes::empty()));
        }
        let attributes = self.attributes(Place::BeforeValue)?.attributes;
        Ok((self.operand(shape)?, attributes))
    }

    /// Checks the operands of `[ "tag"(..), .. ]`, and keeps none.
    fn bundles(&mut self) -> Parsed<()> {
        while !self.cursor.eat(b']') {
            self.cursor.string()?;
            self.cursor.expect(b'(')?;
            while !self.cursor.eat(b')') {
                self.argument()?;
                self.cursor.eat(b',');
            }
            self.cursor.eat(b',');
        }
        Ok(())
    }

    /// Reads `#dbg_value(..)`, `@llvm.dbg.value(..)` or one of their kin.
    pub fn debug_record(&mut self) -> Parsed<()> {
        self.cursor.advance(1);
        self.cursor.take_word();
        self.cursor.expect(b'(')?;
        self.cursor.eat_word("metadata");
        if self.cursor.peek() != b'!' && self.cursor.peek() != b')' {
            self.shape()?;
            if self.cursor.peek() == b'%' {
                let value = self.cursor.name(b'%')?;
                self.next_debug_operand()?;
                // Hand-written tests still have the offset that `llvm.dbg.value` once took.
                if self.cursor.eat_word("i64 0") {
                    self.next_debug_operand()?;
                }
                let variable = self.attached_node()?;
                self.next_debug_operand()?;
                // Any other expression makes the value a part of the variable, or a step towards it.
                let is_whole =
                    self.cursor.eat_word("!DIExpression()") || self.cursor.eat_word("!DIExpression(DW_OP_deref)");
                self.references.variables.extend(variable.filter(|_| is_whole).map(|variable| (value, variable)));
            }
        }
        self.cursor.close_group(b'(', b')')
    }

    fn next_debug_operand(&mut self) -> Parsed<()> {
        self.cursor.expect(b',')?;
        self.cursor.eat_word("metadata");
        Ok(())
    }
}
