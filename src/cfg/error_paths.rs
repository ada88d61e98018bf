//! The view of a function without the paths that can only abort, panic or throw.

use fixedbitset::FixedBitSet;

use super::{Cfg, LiveSuccessors};
use crate::graph::Digraph;
use crate::ir::{BlockId, Function, Module, Op};

/// The graph less its unwind edges, and less the edges from a block that can return to one that cannot.
pub(crate) fn without_error_paths(module: &Module, function: &Function, cfg: &Cfg) -> Cfg {
    let ends_in = |block, test: fn(&Op) -> bool| test(&function[function.terminator(block)].op);
    let is_normal = |block, place| place == 0 || !ends_in(block, |op| matches!(op, Op::Call(_)));
    let completes: Vec<bool> =
        function.block_ids().map(|id| LiveSuccessors::of_block(module, function, id) != LiveSuccessors::None).collect();
    let backwards = Digraph::new(cfg.len(), |block: BlockId| {
        let completes = &completes;
        cfg.predecessors(block).iter().copied().filter(move |&from| {
            completes[from.index()] && (is_normal(from, 1) || function[from].successors[0] == block)
        })
    });
    let returns = function.block_ids().filter(|&id| completes[id.index()] && ends_in(id, |op| *op == Op::Return));
    let mut can_return = FixedBitSet::with_capacity(cfg.len());
    can_return.extend(backwards.postorder(returns).into_iter().map(BlockId::index));
    Cfg::filtered(function, |block, place| {
        let target = function[block].successors[place];
        is_normal(block, place) && (can_return[target.index()] || !can_return[block.index()])
    })
}
