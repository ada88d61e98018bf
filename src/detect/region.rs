//! A candidate for a SCoP.

use fixedbitset::FixedBitSet;

use crate::cfg::{Exit, LoopId, Node, Regions};
use crate::ir::BlockId;
use crate::normalize::Start;

/// Nodes of one level with a single entry. If the first is a block, only its terminator is in the region.
#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub level: Option<LoopId>,
    /// Each after all that lead to it.
    pub nodes: Vec<Node>,
    /// `None` for a loop that does not have exactly one place to go to, which is examined only to be explained.
    pub exit: Option<Exit>,
    pub start: Start,
    /// Counted from `lowest_block`, as one function may have many regions.
    whole_blocks: FixedBitSet,
    lowest_block: usize,
}

impl Region {
    pub fn of_loop(regions: &Regions, id: LoopId) -> Self {
        Self::new(regions, vec![Node::Loop(id)], regions.sole_exit(id).map(Exit::Block))
    }

    /// The elements with these heads, which follow each other.
    pub fn of_elements(regions: &Regions, heads: &[Node]) -> Self {
        let nodes = heads.iter().flat_map(|&head| regions.members(head)).collect();
        Self::new(regions, nodes, heads.last().and_then(|&last| regions.exit(last)))
    }

    fn new(regions: &Regions, nodes: Vec<Node>, exit: Option<Exit>) -> Self {
        let (start, whole) = match nodes[0] {
            Node::Block(block) => (Start::Terminator(block), &nodes[1..]),
            first => (Start::Header(regions.first_block(first)), &nodes[..]),
        };
        let blocks = whole.iter().flat_map(|node| regions.blocks(node)).map(|block| block.index());
        let (lowest_block, highest) = (blocks.clone().min().unwrap_or(0), blocks.clone().max().unwrap_or(0));
        let mut whole_blocks = FixedBitSet::with_capacity(highest + 1 - lowest_block);
        blocks.for_each(|block| whole_blocks.insert(block - lowest_block));
        Self { level: regions.level(nodes[0]), nodes, exit, start, whole_blocks, lowest_block }
    }

    pub fn entry(&self) -> BlockId {
        let (Start::Header(block) | Start::Terminator(block)) = self.start;
        block
    }

    /// Whether all of the block lies in the region.
    pub fn contains(&self, block: BlockId) -> bool {
        self.whole_blocks.contains(block.index().wrapping_sub(self.lowest_block))
    }
}
