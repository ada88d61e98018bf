//! Dominance frontiers in linear space.

use std::ops::Range;

use crate::cfg::{Cfg, Dominators};
use crate::graph::NONE;
use crate::ir::BlockId;

/// The edges that leave each subtree of the dominator tree, less the back edges of loops.
///
/// A list for each block can take quadratic space, so the edges are kept once, in the preorder of their sources. An
/// edge from within a subtree leaves it just if its target's immediate dominator comes before the subtree's root.
#[derive(Debug)]
pub(super) struct Frontiers {
    /// The first edge of each preorder number.
    starts: Vec<u32>,
    targets: Vec<BlockId>,
    /// A tree of minima, whose leaves are the preorder numbers of the targets' immediate dominators.
    least: Vec<u32>,
}

impl Frontiers {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let (mut starts, mut targets) = (vec![0], Vec::new());
        for from in dominators.preorder() {
            let leaves = |&&to: &&BlockId| dominators.idom(to) != Some(from) && !dominators.dominates(to, from);
            targets.extend(cfg.successors(from).iter().filter(leaves));
            starts.push(targets.len() as u32);
        }
        let mut least = vec![NONE; targets.len()];
        least.extend(targets.iter().map(|&to| dominators.idom(to).map_or(0, |above| dominators.subtree(above).start)));
        for node in (1..targets.len()).rev() {
            least[node] = least[2 * node].min(least[2 * node + 1]);
        }
        Self { starts, targets, least }
    }

    /// Appends the targets of the edges that start in `sources` and leave the subtree whose root is numbered `root`.
    pub fn collect(&self, sources: Range<u32>, root: u32, found: &mut Vec<BlockId>) {
        let leaves = self.targets.len();
        let [mut low, mut high] =
            [sources.start, sources.end].map(|number| leaves + self.starts[number as usize] as usize);
        let mut nodes = smallvec::SmallVec::<[usize; 64]>::new();
        while low < high {
            nodes.extend((low % 2 == 1).then_some(low));
            nodes.extend((high % 2 == 1).then_some(high - 1));
            (low, high) = (low.div_ceil(2), high / 2);
        }
        while let Some(node) = nodes.pop() {
            match node.checked_sub(leaves) {
                _ if self.least[node] >= root => {}
                Some(edge) => found.push(self.targets[edge]),
                None => nodes.extend([2 * node, 2 * node + 1]),
            }
        }
    }
}
