//! A function under revision. It is copied on the first edit.

use std::borrow::Cow;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::origins::Origins;
use super::summary::CallSummary;
use crate::ir::{Block, BlockId, Flags, Function, Module, Name, Op, Scalar, Type, Value, ValueId};

pub(super) struct Draft<'m> {
    pub module: &'m Module,
    pub function: Cow<'m, Function>,
    pub origins: Origins,
    pub summaries: FxHashMap<ValueId, CallSummary>,
    /// What each value was replaced by, or the value itself. May be shorter than the table of values.
    replacements: Vec<ValueId>,
    removed: FixedBitSet,
    /// Whether a removal or replacement is still to be committed.
    pending: bool,
}

impl<'m> Draft<'m> {
    pub fn new(module: &'m Module, input: &'m Function) -> Self {
        Self {
            module,
            function: Cow::Borrowed(input),
            origins: Origins::new(input),
            summaries: FxHashMap::default(),
            replacements: Vec::new(),
            removed: FixedBitSet::new(),
            pending: false,
        }
    }

    pub fn is_edited(&self) -> bool {
        matches!(self.function, Cow::Owned(_))
    }

    pub fn edit(&mut self) -> &mut Function {
        if let Cow::Borrowed(input) = self.function {
            // Most edits add values, and the table is too large to copy twice.
            let mut values = Vec::with_capacity(2 * input.values.len());
            values.extend_from_slice(&input.values);
            let (variables, declared_ranges) = (input.variables.clone(), input.declared_ranges.clone());
            let blocks = input.blocks.clone();
            self.function = Cow::Owned(Function { values, blocks, variables, declared_ranges, ..*input });
        }
        self.function.to_mut()
    }

    pub fn add(&mut self, value: Value) -> ValueId {
        let values = &mut self.edit().values;
        values.push(value);
        ValueId(values.len() as u32 - 1)
    }

    pub fn constant(&mut self, op: Op, ty: Type) -> ValueId {
        self.add(unnamed(op, ty, &[], None, 0))
    }

    pub fn zero(&mut self, ty: Type) -> ValueId {
        let op = match ty {
            Type::Scalar(_) if ty.word_bits().is_some() => Op::Int(0),
            Type::Scalar(_) => Op::Float(0),
            _ => Op::Zero,
        };
        self.constant(op, ty)
    }

    /// A new instruction of `block`, which is not listed there yet.
    pub fn instruction(&mut self, op: Op, ty: Type, operands: &[ValueId], block: BlockId, line: u32) -> ValueId {
        self.add(unnamed(op, ty, operands, Some(block), line))
    }

    /// Lists an instruction at the end of a block.
    pub fn append(&mut self, block: BlockId, instruction: ValueId) {
        let function = self.edit();
        function[instruction].block = Some(block);
        function[block].instructions.push(instruction);
    }

    /// Ends a block that has no terminator.
    pub fn terminate(&mut self, block: BlockId, op: Op, operands: &[ValueId], successors: &[BlockId], line: u32) {
        let terminator = self.instruction(op, Type::Void, operands, block, line);
        self.append(block, terminator);
        self.edit()[block].successors = successors.into();
    }

    /// A new, empty block that is part of the same input block as `block`.
    pub fn add_part(&mut self, block: BlockId, line: u32) -> BlockId {
        self.origins.add_part(block);
        let function = self.edit();
        let name = function[block].name;
        let successors = SmallVec::new();
        function.blocks.push(Block { name, line, instructions: Vec::new(), successors, loop_metadata: None });
        BlockId(function.blocks.len() as u32 - 1)
    }

    pub fn set_incoming(&mut self, phi: ValueId, incoming: &[(BlockId, ValueId)]) {
        let phi = &mut self.edit()[phi];
        phi.op = Op::Phi(incoming.iter().map(|&(block, _)| block).collect());
        phi.operands = incoming.iter().map(|&(_, value)| value).collect();
    }

    /// Takes effect at the next commit.
    pub fn remove(&mut self, instruction: ValueId) {
        self.removed.grow_and_insert(instruction.index());
        self.pending = true;
    }

    pub fn is_removed(&self, instruction: ValueId) -> bool {
        self.removed.contains(instruction.index())
    }

    /// Removes an instruction that always equals `value`. Until the next commit, operands must be resolved.
    pub fn replace(&mut self, instruction: ValueId, value: ValueId) {
        self.replacements.extend((self.replacements.len()..=instruction.index()).map(|index| ValueId(index as u32)));
        self.replacements[instruction.index()] = value;
        self.remove(instruction);
    }

    /// What stands for a value after all replacements.
    pub fn resolve(&mut self, value: ValueId) -> ValueId {
        resolve(&mut self.replacements, value)
    }

    pub fn operand(&mut self, instruction: ValueId, position: usize) -> ValueId {
        self.resolve(self.function[instruction].operands[position])
    }

    /// Carries out the removals and replacements.
    pub fn commit(&mut self) {
        if !std::mem::take(&mut self.pending) {
            return;
        }
        self.edit();
        let function = self.function.to_mut();
        for block in &mut function.blocks {
            block.instructions.retain(|instruction| !self.removed.contains(instruction.index()));
            for instruction in &block.instructions {
                for operand in &mut function.values[instruction.index()].operands {
                    *operand = resolve(&mut self.replacements, *operand);
                }
            }
        }
    }

    /// Leaves a block with nothing but an `unreachable`.
    pub fn clear_block(&mut self, block: BlockId) {
        self.edit()[block].instructions.clear();
        self.edit()[block].loop_metadata = None;
        self.terminate(block, Op::Unreachable, &[], &[], self.function[block].line);
    }

    /// Clears the blocks that are not in `reachable`, which may use what was removed, and drops their edges from phis.
    pub fn clear_unreachable(&mut self, reachable: &[BlockId]) {
        let mut kept = FixedBitSet::with_capacity(self.function.blocks.len());
        kept.extend(reachable.iter().map(|block| block.index()));
        if kept.is_full() {
            return;
        }
        for index in kept.zeroes() {
            self.clear_block(BlockId(index as u32));
        }
        for phi in self.phis(reachable) {
            let incoming: Vec<_> = self.function.incoming(phi).filter(|(from, _)| kept[from.index()]).collect();
            self.set_incoming(phi, &incoming);
        }
    }

    pub fn phis(&self, blocks: &[BlockId]) -> Vec<ValueId> {
        blocks.iter().flat_map(|&block| self.function.phis(block)).collect()
    }

    pub fn instructions<'a>(&'a self, blocks: &'a [BlockId]) -> impl Iterator<Item = ValueId> + 'a {
        blocks.iter().flat_map(|&block| self.function[block].instructions.iter().copied())
    }

    /// Whether two values are the same, or are copies of one simple constant.
    pub fn same(&self, first: ValueId, second: ValueId) -> bool {
        let (left, right) = (&self.function[first], &self.function[second]);
        let is_simple = match (&left.op, left.ty) {
            (&Op::Float(bits), Type::Scalar(Scalar::Float(kind))) => kind.is_told_by(f64::from_bits(bits)),
            (op, _) => matches!(op, Op::Int(_) | Op::Zero | Op::Undefined | Op::Global(_)),
        };
        first == second || (is_simple && left.op == right.op && left.ty == right.ty)
    }
}

/// Follows a chain of replacements, and halves it on the way.
fn resolve(replacements: &mut [ValueId], mut value: ValueId) -> ValueId {
    while let Some(&next) = replacements.get(value.index())
        && next != value
    {
        let after = replacements.get(next.index()).copied().unwrap_or(next);
        replacements[value.index()] = after;
        value = after;
    }
    value
}

fn unnamed(op: Op, ty: Type, operands: &[ValueId], block: Option<BlockId>, line: u32) -> Value {
    Value { op, ty, operands: operands.into(), block, flags: Flags::empty(), name: Name::None, line, debug: None }
}
