//! The parts of a function.

use std::fmt;

use super::Function;
use crate::ir::{BlockId, Name, ValueId};

/// A basic block. It displays as its label, with the `%`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block<'f> {
    pub(super) function: &'f Function<'f>,
    pub(super) id: BlockId,
}

/// An instruction, and the point just before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction<'f> {
    pub(super) function: &'f Function<'f>,
    pub(super) id: ValueId,
}

/// An argument, or the result of an instruction. It displays as its name, with the `%`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value<'f> {
    pub(super) function: &'f Function<'f>,
    pub(super) id: ValueId,
}

impl<'f> Block<'f> {
    /// Its place among [`Function::blocks`].
    pub fn index(self) -> usize {
        self.id.index()
    }

    /// Its first instruction.
    pub fn start(self) -> Instruction<'f> {
        Instruction { function: self.function, id: self.function.body[self.id].instructions[0] }
    }

    /// Its instructions in order, less any debug intrinsics.
    pub fn instructions(self) -> impl Iterator<Item = Instruction<'f>> {
        self.function.body[self.id].instructions.iter().map(move |&id| Instruction { function: self.function, id })
    }

    /// The blocks that its terminator names, repeats included.
    pub fn successors(self) -> impl Iterator<Item = Block<'f>> {
        self.function.body[self.id].successors.iter().map(move |&id| Block { id, ..self })
    }
}

impl<'f> Instruction<'f> {
    /// The block that holds it.
    pub fn block(self) -> Block<'f> {
        Block { function: self.function, id: self.function.body[self.id].block.expect("every instruction has a block") }
    }

    /// The line of the IR text on which it starts, from 1.
    pub fn line(self) -> u32 {
        self.function.body[self.id].line
    }

    /// Its result, if it has one.
    pub fn value(self) -> Option<Value<'f>> {
        (self.function.body[self.id].name != Name::None).then_some(Value { function: self.function, id: self.id })
    }
}

impl Value<'_> {
    /// Its width, if it is an integer of at most 128 bits.
    pub fn bits(self) -> Option<u32> {
        self.function.body[self.id].ty.int_bits().filter(|&bits| bits <= i128::BITS)
    }
}

impl fmt::Display for Block<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.function.local_name(self.function.body[self.id].name))
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.function.local_name(self.function.body[self.id].name))
    }
}
