//! Blocks and the edges between them.

use std::ops::Deref;

use crate::graph::{Digraph, NONE, Node};
use crate::ir::{BlockId, Function};

impl Node for BlockId {
    fn from_index(index: usize) -> Self {
        Self(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

/// A function's control-flow graph, or a view of it that lacks some edges.
///
/// `len`, `successors`, `predecessors` and petgraph's traits come from the [`Digraph`] that it dereferences to.
/// Neither list has repeats, and predecessors include blocks that the entry does not reach.
#[derive(Clone, Debug)]
pub(crate) struct Cfg {
    graph: Digraph<BlockId>,
    reverse_postorder: Vec<BlockId>,
    rpo_index: Vec<u32>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        Self::filtered(function, |_, _| true)
    }

    /// Has only the edges that `keep` accepts, each named by its block and its place among that block's successors.
    pub fn filtered(function: &Function, keep: impl Fn(BlockId, usize) -> bool) -> Self {
        let keep = &keep;
        Self::from(Digraph::new(function.blocks.len(), |block: BlockId| {
            let edges = function[block].successors.iter().enumerate();
            edges.filter(move |&(place, _)| keep(block, place)).map(|(_, &target)| target)
        }))
    }

    /// The blocks that the entry reaches. Only an edge that closes a cycle leads to an earlier one.
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.reverse_postorder
    }

    pub fn rpo_index(&self, block: BlockId) -> Option<u32> {
        Some(self.rpo_index[block.index()]).filter(|&index| index != NONE)
    }

    /// Whether the entry reaches `block`.
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.rpo_index(block).is_some()
    }
}

impl From<Digraph<BlockId>> for Cfg {
    fn from(graph: Digraph<BlockId>) -> Self {
        let mut reverse_postorder = graph.postorder([BlockId::ENTRY]);
        reverse_postorder.reverse();
        let mut rpo_index = vec![NONE; graph.len()];
        for (index, block) in reverse_postorder.iter().enumerate() {
            rpo_index[block.index()] = index as u32;
        }
        Self { graph, reverse_postorder, rpo_index }
    }
}

impl Deref for Cfg {
    type Target = Digraph<BlockId>;

    fn deref(&self) -> &Self::Target {
        &self.graph
    }
}
