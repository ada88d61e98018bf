//! What it takes to write the instructions of a working copy as IR that runs in the input's place.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::copy::Normalized;
use super::names::Start;
use crate::ir::{BlockId, CastOp, Flags, Function, ModuleText, Op, Span, Type, ValueId};

/// Bytes of one of the input's stack slots that became an SSA variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PromotedField {
    /// The `alloca`.
    pub slot: ValueId,
    pub offset: u64,
    pub ty: Type,
    timeline: usize,
}

impl<'m> Normalized<'m> {
    /// The function of the module, and the value in it, that a value of the copy is or copies. Except in a phi, their
    /// operands correspond by position. `None` for what normalisation made, such as a phi of a promoted slot.
    pub fn original(&self, value: ValueId) -> Option<(&'m Function, ValueId)> {
        let (global, value) = self
            .origins
            .original(value)
            .filter(|_| !self.function[value].flags.intersects(Flags::FORWARDED | Flags::IMPORTED))?;
        Some((self.module.body(global)?, value))
    }

    /// The value of the copy that stands for one of the input: for a load of a promoted slot, what the slot held.
    pub fn replacement(&self, input: ValueId) -> ValueId {
        self.names.as_ref().and_then(|names| names.replacements.get(input.index()).copied()).unwrap_or(input)
    }

    /// The values that the input needs where the copy does not, each with the input's blocks that do: the addresses of
    /// promoted accesses, and what may be declared `noundef` or `nonnull` on its way into an inlined callee.
    pub fn hidden_uses(&self) -> FxHashMap<ValueId, Vec<BlockId>> {
        let function = &*self.function;
        let present: FxHashSet<_> = function.blocks.iter().flat_map(|block| &block.instructions).collect();
        let mut uses = FxHashMap::<_, Vec<_>>::default();
        for (id, value) in (0..).map(ValueId).zip(&function.values).filter(|(id, _)| !present.contains(id)) {
            let Some(block) = value.block else { continue };
            let mut pending = match value.op {
                Op::Call(_) => function.arguments(id).to_vec(),
                Op::Load if value.flags.contains(Flags::NOUNDEF) || !self.origins.is_input(id) => {
                    vec![value.operands[0], id]
                }
                Op::Load => vec![value.operands[0]],
                Op::Store => vec![value.operands[1]],
                _ => continue,
            };
            let mut seen = FxHashSet::default();
            while let Some(used) = pending.pop().map(|used| self.replacement(used)) {
                if function[used].block.is_some() && seen.insert(used) {
                    uses.entry(used).or_default().push(self.input_block(block));
                    pending.extend(function[used].operands.iter().filter(|_| !present.contains(&used)));
                }
            }
        }
        uses
    }

    /// Whether a value is an argument, a constant, or an instruction that the copy still runs.
    pub fn is_present(&self, value: ValueId) -> bool {
        self.function[value].block.is_none_or(|block| self.function[block].instructions.contains(&value))
    }

    /// The fields that the chosen blocks of the copy store to, or whose lifetime they start or end.
    pub fn fields_written(&self, is_chosen: impl Fn(BlockId) -> bool) -> Vec<PromotedField> {
        let history = self.names.iter().flat_map(|names| &names.history);
        (history.flat_map(|history| history.timelines.iter().enumerate()))
            .filter(|(_, it)| self.origins.is_input(it.field.alloca))
            .filter(|(_, it)| it.writers.iter().any(|&block| is_chosen(self.origins.survivor(block))))
            .map(|(timeline, it)| PromotedField {
                slot: it.field.alloca,
                offset: it.field.offset,
                ty: it.field.ty,
                timeline,
            })
            .collect()
    }

    /// What a field holds just after the phis of a block, which may be one of those phis. `None` if it is undefined.
    /// The value need not be [present](Self::is_present).
    pub fn held_at(&self, field: PromotedField, block: BlockId) -> Option<ValueId> {
        let history = self.names.as_ref()?.history.as_ref()?;
        let value = history.timelines[field.timeline].at(history.top(block))?;
        (self.function[value].op != Op::Undefined).then_some(value)
    }

    /// The values of the copy for which a load from a stack slot stands at `start`.
    pub fn loaded_at(&self, slot: ValueId, offset: u64, start: Start) -> impl Iterator<Item = ValueId> {
        self.names.iter().flat_map(move |names| {
            (names.history.iter().flat_map(|history| &history.timelines))
                .filter(move |it| (it.field.alloca, it.field.offset) == (slot, offset))
                .flat_map(move |timeline| names.held(&self.function, timeline, start).into_iter().flatten())
        })
    }

    /// An instruction from its opcode to its alignment, so without its name and metadata. `name` spells each operand
    /// that the text does not give as a constant, though normalisation may have made it one.
    ///
    /// `None` for a phi or a terminator, if `name` fails, and for a part of an aggregate that normalisation made.
    pub fn spell_instruction(
        &self,
        text: &ModuleText<'m>,
        value: ValueId,
        mut name: impl FnMut(ValueId) -> Option<String>,
    ) -> Option<String> {
        let instruction = &self.function[value];
        if matches!(instruction.op, Op::Phi(_)) || self.function.terminator(instruction.block?) == value {
            return None;
        }
        let Some((function, original)) = self.original(value) else { return self.spell_made(text, value, name) };
        let written = text.instruction(function, original)?;
        let between = |start, end| match text.get(Span { start, end }) {
            // A call may have been moved out of a branch, off whose path its operands can be poison.
            part if matches!(instruction.op, Op::Call(_)) => part.replace(" noundef ", " "),
            part => part.to_owned(),
        };
        let (mut spelling, mut done) = (String::new(), written.operation.start);
        for &(span, local) in &written.locals {
            let position = function[original].operands.iter().position(|&operand| operand == local)?;
            spelling += &between(done, span.start);
            spelling += &name(instruction.operands[position])?;
            done = span.end;
        }
        spelling += &between(done, written.operation.end);
        // A tail call promises not to touch the stack of its function, and the caller's is another one.
        let unmarked = ["tail ", "musttail "].iter().find_map(|marker| spelling.strip_prefix(marker));
        Some(unmarked.map(str::to_owned).unwrap_or(spelling))
    }

    fn spell_made(
        &self,
        text: &ModuleText<'m>,
        value: ValueId,
        mut name: impl FnMut(ValueId) -> Option<String>,
    ) -> Option<String> {
        let ty = self.spell_type(text, value)?;
        let cast = match (&self.function[value].op, &self.function[value].operands[..]) {
            (Op::Select, &[condition, if_true, if_false]) => {
                return Some(format!(
                    "select i1 {}, {ty} {}, {ty} {}",
                    name(condition)?,
                    name(if_true)?,
                    name(if_false)?
                ));
            }
            (Op::Gep(gep), &[base]) => {
                return Some(format!("getelementptr i8, {ty} {}, i64 {}", name(base)?, gep.offset));
            }
            (Op::Load, &[address]) => {
                return Some(format!("load {ty}, {} {}, align 1", self.spell_type(text, address)?, name(address)?));
            }
            (Op::Cast(CastOp::Bitcast), _) => "bitcast",
            (Op::Cast(CastOp::PtrToInt), _) => "ptrtoint",
            (Op::Cast(CastOp::IntToPtr), _) => "inttoptr",
            _ => return None,
        };
        let operand = self.function[value].operands[0];
        Some(format!("{cast} {} {} to {ty}", self.spell_type(text, operand)?, name(operand)?))
    }

    /// `None` for an aggregate whose type the text does not give.
    pub fn spell_type(&self, text: &ModuleText<'m>, value: ValueId) -> Option<Cow<'m, str>> {
        match self.original(value) {
            Some((function, original)) => text.type_of(function, original),
            None => self.function[value].ty.spelling().map(Cow::Owned),
        }
    }

    /// A constant without its type. `None` for any other value.
    pub fn spell_constant(&self, text: &ModuleText<'m>, value: ValueId) -> Option<Cow<'m, str>> {
        Some(match self.function[value].op {
            Op::Undefined => "undef".into(),
            Op::Int(number) if self.function[value].ty.int_bits().is_some() => number.to_string().into(),
            Op::Int(0) | Op::Zero => "zeroinitializer".into(),
            Op::Float(0) if self.original(value).is_none() => "zeroinitializer".into(),
            _ => self.original(value).and_then(|(function, original)| text.constant(function, original))?.into(),
        })
    }
}
