//! All that the regions of one function share.

use std::sync::OnceLock;

use super::{Effect, FlowGraph, MustExecute, Opaque, Ranges, callee_name, effect, is_intrinsic};
use crate::cfg::{Cfg, LoopId, Regions};
use crate::graph::Lists;
use crate::ir::{BlockId, LoopHints, Op, ValueId};
use crate::normalize::Normalized;

/// The facts about the working copy of one function. They are `Sync`, and never change once known.
pub(crate) struct FunctionFacts<'a> {
    pub flow: FlowGraph<'a>,
    pub normalized: &'a Normalized<'a>,
    pub regions: Regions<'a>,
    pub ranges: Ranges<'a>,
    pub must_execute: MustExecute<'a>,
    /// The calls of `llvm.assume` in each block.
    assumes: Lists<ValueId>,
    effects: Vec<Effect>,
    users: Lists<ValueId>,
    loop_hints: Vec<OnceLock<LoopHints>>,
}

impl<'a> FunctionFacts<'a> {
    /// `ranges` are those of the working copy, and `live` is its graph without error paths.
    pub fn new(ranges: &Ranges<'a>, normalized: &'a Normalized<'a>, live: &'a Cfg) -> Self {
        let flow @ FlowGraph { module, function, cfg, dominators, loops } = ranges.flow();
        let instructions =
            cfg.reverse_postorder().iter().flat_map(|&block| function[block].instructions.iter().copied());
        let mut effects = vec![Effect::None; function.values.len()];
        instructions.clone().for_each(|id| effects[id.index()] = effect(module, function, id));
        let uses = instructions.flat_map(|user| function[user].operands.iter().map(move |used| (used.index(), user)));
        let is_assume = |&id: &ValueId| {
            matches!(function[id].op, Op::Call(_))
                && function[id].operands.len() == 2
                && callee_name(module, function, id).is_some_and(|name| is_intrinsic(&name, "assume"))
        };
        let assumes = Lists::build(function.blocks.len(), |block, list| {
            list.extend(function.blocks[block].instructions.iter().copied().filter(is_assume));
        });
        Self {
            flow,
            normalized,
            regions: Regions::new(function, cfg, live, dominators, loops),
            must_execute: MustExecute::new(ranges),
            ranges: ranges.clone(),
            assumes,
            effects,
            users: Lists::group(function.values.len(), uses),
            loop_hints: loops.ids().map(|_| OnceLock::new()).collect(),
        }
    }

    pub fn effect(&self, instruction: ValueId) -> Effect {
        self.effects[instruction.index()]
    }

    /// The instructions of a block that no model can hold.
    pub fn opaque_instructions(&self, block: BlockId) -> impl Iterator<Item = (ValueId, Opaque)> {
        self.flow.function[block].instructions.iter().filter_map(|&id| match self.effect(id) {
            Effect::Opaque(cause) => Some((id, cause)),
            _ => None,
        })
    }

    /// Once for each use.
    pub fn users(&self, value: ValueId) -> &[ValueId] {
        &self.users[value.index()]
    }

    /// The `!llvm.loop` metadata on a loop's back edges.
    pub fn loop_hints(&self, id: LoopId) -> &LoopHints {
        self.loop_hints[id.index()].get_or_init(|| {
            let node = self.flow.loops.latches(id).iter().find_map(|&latch| self.flow.function[latch].loop_metadata);
            node.map(|node| self.flow.module.loop_hints(node)).unwrap_or_default()
        })
    }

    /// Whether a loop is one of the strips that a collapsed loop was cut into.
    pub fn is_strip(&self, id: LoopId) -> bool {
        self.normalized.strips.iter().any(|strip| strip.header == self.flow.loops.header(id))
    }

    /// The loop whose header has the input's instructions: the innermost strip of a collapsed loop, or else itself.
    pub fn innermost_strip(&self, id: LoopId) -> LoopId {
        let (loops, header) = (self.flow.loops, self.normalized.input_block(self.flow.loops.header(id)));
        let last = self.normalized.strips.iter().rfind(|strip| strip.collapsed == header);
        last.filter(|_| !self.is_inlined(id) || self.is_strip(id))
            .and_then(|it| loops.headed_by(it.header))
            .unwrap_or(id)
    }

    /// The number of loops around and including one, other than strips.
    pub fn input_depth(&self, id: LoopId) -> u32 {
        let loops = self.flow.loops;
        let strips = self.normalized.strips.iter().filter_map(|strip| loops.headed_by(strip.header));
        loops.depth(id) - strips.filter(|&strip| loops.encloses(strip, id)).count() as u32
    }

    /// Whether a loop is a callee's, or a strip. Each such loop lies inside one of the function's own.
    pub fn is_inlined(&self, id: LoopId) -> bool {
        self.normalized.is_appended(self.flow.loops.header(id))
    }

    pub fn assumes(&self, block: BlockId) -> &[ValueId] {
        &self.assumes[block.index()]
    }
}
