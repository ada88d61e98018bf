//! Complete searches that step over whole loops and dominator subtrees.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::frontiers::Frontiers;
use crate::cfg::{Cfg, Dominators, Loops};
use crate::graph::Lists;
use crate::ir::BlockId;

/// The shortcuts through one graph. They take linear space.
#[derive(Debug)]
pub(super) struct Shortcuts {
    dominators: Dominators,
    frontiers: Frontiers,
    /// The header of the outermost loop round each block, or else the block itself.
    leader: Vec<BlockId>,
    /// For each leader, where control goes from the blocks that it leads.
    exits: Lists<BlockId>,
}

impl Shortcuts {
    pub fn new(cfg: &Cfg) -> Self {
        let dominators = Dominators::new(cfg);
        let loops = Loops::new(cfg, &dominators);
        let mut leader: Vec<_> = cfg.nodes().collect();
        for id in loops.ids().filter(|&id| loops.parent(id).is_none()) {
            loops.blocks(id).iter().for_each(|block| leader[block.index()] = loops.header(id));
        }
        let edges = cfg.nodes().flat_map(|from| cfg.successors(from).iter().map(move |&to| (from, to)));
        let leaving = edges.filter(|(from, to)| leader[from.index()] != leader[to.index()]);
        let exits = Lists::group(cfg.len(), leaving.map(|(from, to)| (leader[from.index()].index(), to)));
        Self { frontiers: Frontiers::new(cfg, &dominators), dominators, leader, exits }
    }

    /// Whether one of `pending` reaches `target`, by way of the dominator tree.
    pub fn through_tree(&self, cfg: &Cfg, mut pending: Vec<BlockId>, target: BlockId) -> bool {
        // The outermost subtrees that have been left, as intervals of preorder numbers. A loop lies within the subtree
        // of its header, so it is recorded whole.
        let mut visited: BTreeMap<u32, u32> = BTreeMap::new();
        let mut visited_orphans = FxHashSet::default();
        while let Some(block) = pending.pop() {
            let block = self.leader[block.index()];
            if block == target || self.dominators.dominates(block, target) {
                return true;
            }
            if !cfg.is_reachable(block) {
                if visited_orphans.insert(block) {
                    pending.extend_from_slice(cfg.successors(block));
                }
                continue;
            }
            let subtree = self.dominators.subtree(block);
            if visited.range(..=subtree.start).next_back().is_some_and(|(_, &end)| subtree.start < end) {
                continue;
            }
            let mut unseen = subtree.start;
            for (start, end) in visited.extract_if(subtree.clone(), |_, _| true) {
                self.frontiers.collect(unseen..start, subtree.start, &mut pending);
                unseen = end;
            }
            self.frontiers.collect(unseen..subtree.end, subtree.start, &mut pending);
            visited.insert(subtree.start, subtree.end);
        }
        false
    }

    /// Whether one of `pending` reaches `target` without leaving an excluded block.
    ///
    /// A subtree may hide an excluded block, so only loops are stepped over, and only those with no such hole.
    pub fn around(&self, cfg: &Cfg, excluded: &BTreeSet<BlockId>, mut pending: Vec<BlockId>, target: BlockId) -> bool {
        let holed: FxHashSet<_> = excluded.iter().map(|block| self.leader[block.index()]).collect();
        let mut visited = FixedBitSet::with_capacity(cfg.len());
        while let Some(block) = pending.pop() {
            let leader = self.leader[block.index()];
            let has_hole = holed.contains(&leader);
            if block == target || (!has_hole && leader == self.leader[target.index()]) {
                return true;
            }
            if !has_hole && !visited.put(leader.index()) {
                pending.extend_from_slice(&self.exits[leader.index()]);
            } else if has_hole && !visited.put(block.index()) && !excluded.contains(&block) {
                pending.extend_from_slice(cfg.successors(block));
            }
        }
        false
    }
}
