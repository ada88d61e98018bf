//! Dominators and post-dominators of blocks.

use std::ops::Deref;

use petgraph::visit::Reversed;

use super::Cfg;
use crate::graph::{Components, Digraph, DominatorTree};
use crate::ir::BlockId;

/// The dominator tree of the blocks that the entry reaches.
#[derive(Clone, Debug)]
pub(crate) struct Dominators(DominatorTree<BlockId>);

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        Self(DominatorTree::new(&**cfg, BlockId::ENTRY))
    }
}

impl Deref for Dominators {
    type Target = DominatorTree<BlockId>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// The post-dominators of every block, whether the entry reaches it or not.
///
/// A path ends at a block without successors. In a cycle that nothing leaves, it may end at the block that comes last.
#[derive(Clone, Debug)]
pub(crate) struct PostDominators {
    tree: DominatorTree<BlockId>,
    /// A node beyond the last block, which follows every end.
    exit: BlockId,
}

impl PostDominators {
    pub fn new(cfg: &Cfg) -> Self {
        let exit = BlockId(cfg.len() as u32);
        let components = Components::new(cfg);
        let mut is_end = vec![false; cfg.len()];
        for members in components.iter() {
            let stays = |&block| cfg.successors(block).iter().all(|&next| components.of(next) == components.of(block));
            if members.iter().all(stays)
                && let Some(last) = members.iter().max_by_key(|&&block| cfg.rpo_index(block))
            {
                is_end[last.index()] = true;
            }
        }
        let graph = Digraph::new(cfg.len() + 1, |block| {
            let successors = if block == exit { &[] } else { cfg.successors(block) };
            successors.iter().copied().chain((block != exit && is_end[block.index()]).then_some(exit))
        });
        Self { tree: DominatorTree::new(Reversed(&graph), exit), exit }
    }

    /// The nearest other block that lies on every path from `block` to an end.
    pub fn idom(&self, block: BlockId) -> Option<BlockId> {
        self.tree.idom(block).filter(|&parent| parent != self.exit)
    }

    /// Whether `later` lies on every path from `block` to an end. Reflexive.
    pub fn dominates(&self, later: BlockId, block: BlockId) -> bool {
        self.tree.dominates(later, block)
    }

    /// Every block, each before all that it post-dominates.
    pub fn preorder(&self) -> Vec<BlockId> {
        self.tree.preorder().split_off(1)
    }

    pub fn children(&self, block: BlockId) -> &[BlockId] {
        self.tree.children(block)
    }
}
