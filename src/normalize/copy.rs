//! A finished working copy, and what it can tell of the input.

use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::draft::Draft;
use super::forwarding::Forwarding;
use super::names::{EntryName, Names, Start, Versions};
use super::openmp::Dealing;
use super::origins::Origins;
use super::promote::History;
use super::strip_mining::Strip;
use super::summary::CallSummary;
use super::variables::Variables;
use crate::cfg::{Cfg, Dominators};
use crate::ir::{BlockId, Function, GlobalId, Module, Name, Op, Value, ValueId};

/// The working copy of one function, and the way back to the input.
pub(crate) struct Normalized<'m> {
    pub(super) module: &'m Module,
    pub(super) input: &'m Function,
    pub(super) function: Cow<'m, Function>,
    pub(super) origins: Origins,
    pub(super) summaries: FxHashMap<ValueId, CallSummary>,
    /// `None` if the copy is the input.
    pub(super) names: Option<Names>,
    pub(super) variables: OnceLock<Variables>,
    /// A model may hold part of one of these loops only if it holds all of it, and finds no other write to its counters.
    pub forwardings: Vec<Forwarding>,
    /// A loop that has any is modelled with all of them, or else is left whole.
    pub strips: Vec<Strip>,
    /// Whether the copy does the work of a whole OpenMP team, of which each thread of the input does only a part.
    pub is_serialised: bool,
    /// The header of each loop whose iterations OpenMP's runtime deals out.
    pub dealt_loops: Vec<(BlockId, Dealing)>,
}

impl<'m> Normalized<'m> {
    /// `cfg` and `dominators` describe the input.
    pub(super) fn new(
        mut draft: Draft<'m>,
        input: &'m Function,
        cfg: &Cfg,
        dominators: &Dominators,
        history: Option<History>,
    ) -> Self {
        let names = draft.is_edited().then(|| Names::new(&mut draft, input, cfg, dominators, history));
        Self {
            module: draft.module,
            input,
            function: draft.function,
            origins: draft.origins,
            summaries: draft.summaries,
            names,
            variables: OnceLock::new(),
            forwardings: Vec::new(),
            strips: Vec::new(),
            is_serialised: false,
            dealt_loops: Vec::new(),
        }
    }

    /// The copy. Ids of the input's values and blocks keep their meaning, and new ones are appended. A removed
    /// instruction is in no block's list, and a removed block is unreachable.
    pub fn function(&self) -> &Function {
        &self.function
    }

    pub fn is_unchanged(&self) -> bool {
        self.names.is_none()
    }

    /// The headers of the input's loops whose counters in memory were forwarded, or that were cut into strips.
    pub fn reshaped_loops(&self) -> impl Iterator<Item = BlockId> {
        self.forwardings.iter().map(|it| it.header).chain(self.strips.iter().map(|it| it.collapsed))
    }

    /// The input block that a block is part of. When inlining splits a block, the first part keeps the id.
    pub fn input_block(&self, block: BlockId) -> BlockId {
        self.origins.input_block(block)
    }

    /// Input blocks that were folded into this one as arms of a `select`.
    pub fn absorbed(&self, block: BlockId) -> &[BlockId] {
        self.origins.absorbed(block)
    }

    /// Whether the block ends in its input block's own terminator.
    pub fn has_input_terminator(&self, block: BlockId) -> bool {
        self.function.terminator(block) == self.input.terminator(self.input_block(block))
    }

    /// Lines of the calls that an instruction was inlined through, innermost first.
    pub fn inlined_at(&self, value: ValueId) -> Vec<u32> {
        self.origins.inlined_at(value)
    }

    /// What a call may touch, if its effect is to have a summary.
    pub fn summary(&self, call: ValueId) -> Option<&CallSummary> {
        self.summaries.get(&call)
    }

    /// How OpenMP's runtime deals out the iterations of the loop with this header, if it does.
    pub fn dealing(&self, header: BlockId) -> Option<Dealing> {
        self.dealt_loops.iter().find(|dealt| dealt.0 == header).map(|dealt| dealt.1)
    }

    /// Whether a block is, or continues, one of a callee. A loop with such a header is that callee's, or a strip.
    pub fn is_appended(&self, block: BlockId) -> bool {
        block.index() >= self.input.blocks.len()
    }

    /// For the header of a callee's loop: that callee, and the lines of the calls that lead to it, innermost first.
    pub fn call_path(&self, header: BlockId) -> Option<(GlobalId, Vec<u32>)> {
        self.origins.call_path(header)
    }

    /// What the source calls a value: its debug variable, or else a stack slot that holds it.
    pub fn variable_name(&self, value: ValueId) -> Option<String> {
        let promoted = || self.names.as_ref()?.holders(value).find_map(|(slot, offset)| self.slot_name(slot, offset));
        let loaded = || match self.function[value] {
            Value { op: Op::Load, ref operands, .. } => self.slot_name(operands[0], 0),
            _ => None,
        };
        self.debug_name(value).or_else(promoted).or_else(loaded).or_else(|| self.origins.variables.get(&value).cloned())
    }

    /// How the input program can name `value` at `start`. In the copy, the value must dominate the start or be a phi
    /// of the header. Constants have no name.
    pub fn name_on_entry(&self, value: ValueId, start: Start) -> Option<EntryName> {
        match (&self.function[value], &self.names) {
            (Value { op: Op::Argument(_), .. }, _) => Some(EntryName::Value(value)),
            (Value { block: None, .. }, _) => None,
            (_, None) => Some(EntryName::Value(value)),
            (_, Some(names)) => names.on_entry(
                Versions { input: self.input, copy: &self.function, origins: &self.origins },
                value,
                start,
            ),
        }
    }

    /// The `DILocalVariable` of a value, or else of a stack slot that holds just that value.
    pub fn debug_variable(&self, value: ValueId) -> Option<u32> {
        let mut slots = self.names.iter().flat_map(|names| names.holders(value)).filter(|&(_, offset)| offset == 0);
        self.own_debug_variable(value).or_else(|| slots.find_map(|(slot, _)| self.own_debug_variable(slot)))
    }

    /// A variable of an inlined method or of a library means nothing to the reader of this function.
    fn own_debug_variable(&self, value: ValueId) -> Option<u32> {
        let module = self.module;
        let is_telling = |&variable: &u32| {
            let is_receiver = || module.variable_name(variable).is_some_and(|name| name == "this" || name == "self");
            (module.subprogram(variable) == self.input.debug || !(is_receiver() || module.is_in_library(variable)))
                && !module.variable_name(variable).is_some_and(|name| is_of_range_for(&name))
        };
        match &self.names {
            Some(names) => names.debug_variables(value).find(is_telling),
            None => self.input.variables.iter().filter(|entry| entry.0 == value).map(|entry| entry.1).find(is_telling),
        }
    }

    fn debug_name(&self, value: ValueId) -> Option<String> {
        self.module.variable_name(self.own_debug_variable(value)?).filter(|name| !is_made_up(name))
    }

    /// A member of a slot is told from its neighbours by its offset.
    fn slot_name(&self, slot: ValueId, offset: u64) -> Option<String> {
        let Op::Alloca(_) = self.function[slot].op else { return None };
        let name = self.debug_name(slot).or_else(|| {
            let name @ Name::Text(_) = self.function[slot].name else { return None };
            let spelling = self.module.spelling(name);
            let spelling = spelling.trim_matches('"');
            Some(spelling.strip_suffix(".addr").unwrap_or(spelling).to_owned())
                .filter(|name| !(is_made_up(name) || self.input.debug.is_some() && is_of_range_for(name)))
        })?;
        Some(if offset == 0 { name } else { format!("{name}.{offset}") })
    }
}

/// Whether clang made a variable for a bound of an OpenMP loop, whose name hides the source's.
fn is_made_up(variable: &str) -> bool {
    variable.starts_with(".capture_expr.")
}

/// Whether clang made a variable for a range-based `for`, such as `__begin1`, whose name hides the container's.
fn is_of_range_for(variable: &str) -> bool {
    ["__range", "__begin", "__end"].contains(&variable.trim_end_matches(|c: char| c.is_ascii_digit()))
}
