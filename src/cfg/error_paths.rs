//! The view of a function without the paths that can only abort, panic or throw.

use std::borrow::Cow;

use fixedbitset::FixedBitSet;

use super::{Cfg, LiveSuccessors};
use crate::ir::{BlockId, Function, Module, Op};

/// The graph less its unwind edges, and less the edges from a block that can return to one that cannot.
pub(crate) fn without_error_paths<'c>(module: &Module, function: &Function, cfg: &'c Cfg) -> Cow<'c, Cfg> {
    let ends_in = |block, test: fn(&Op) -> bool| test(&function[function.terminator(block)].op);
    let is_normal = |block, place| place == 0 || !ends_in(block, |op| matches!(op, Op::Call(_)));
    let completes = |block| LiveSuccessors::of_block(module, function, block) != LiveSuccessors::None;
    let mut can_return = FixedBitSet::with_capacity(cfg.len());
    let mut pending: Vec<_> = function.block_ids().filter(|&id| ends_in(id, |op| *op == Op::Return)).collect();
    let mut seen = can_return.clone();
    while let Some(block) = pending.pop() {
        if !seen.put(block.index()) && completes(block) {
            can_return.insert(block.index());
            let is_normal_way = |&&from: &&BlockId| is_normal(from, 1) || function[from].successors[0] == block;
            pending.extend(cfg.predecessors(block).iter().filter(is_normal_way));
        }
    }
    let stays = |block: BlockId, place: usize| {
        let target = function[block].successors[place];
        is_normal(block, place) && (can_return[target.index()] || !can_return[block.index()])
    };
    match function.block_ids().all(|block| (0..function[block].successors.len()).all(|place| stays(block, place))) {
        true => Cow::Borrowed(cfg),
        false => Cow::Owned(Cfg::filtered(function, stays)),
    }
}
