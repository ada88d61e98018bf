//! Dominators, post-dominators, loops and components against their definitions, on random graphs.

use fastrand::Rng;

use super::{Cfg, Dominators, Loops, PostDominators};
use crate::graph::{Closure, Components, Digraph};
use crate::ir::BlockId;

fn random_graphs() -> impl Iterator<Item = Cfg> {
    (0..600).map(|seed| {
        let (mut rng, len) = (Rng::with_seed(seed), 2 + seed as u32 % 15);
        Cfg::from(Digraph::new(len as usize, |block: BlockId| {
            let onward = (block.0 + 1 < len && rng.u8(..4) > 0).then_some(block.0 + 1);
            let others: Vec<_> = (0..rng.usize(..5) / 2).map(|_| rng.u32(1..len)).collect();
            onward.into_iter().chain(others).map(BlockId)
        }))
    })
}

/// Whether a path of zero or more edges leads from one block to the other, with all its blocks `allowed`.
fn has_path(cfg: &Cfg, from: BlockId, to: BlockId, allowed: impl Fn(BlockId) -> bool) -> bool {
    let (mut seen, mut stack) = (vec![false; cfg.len()], vec![from]);
    while let Some(block) = stack.pop() {
        if allowed(block) && !std::mem::replace(&mut seen[block.index()], true) {
            stack.extend_from_slice(cfg.successors(block));
        }
    }
    seen[to.index()]
}

fn pairs(cfg: &Cfg) -> impl Iterator<Item = (BlockId, BlockId)> {
    cfg.nodes().flat_map(|a| cfg.nodes().map(move |b| (a, b)))
}

#[test]
fn a_dominator_lies_on_every_path_from_the_entry() {
    for cfg in random_graphs() {
        let dominators = Dominators::new(&cfg);
        for (a, b) in pairs(&cfg) {
            let expected = cfg.is_reachable(b) && !has_path(&cfg, BlockId::ENTRY, b, |block| block != a);
            assert_eq!(dominators.dominates(a, b), expected, "{a:?} {b:?} {cfg:?}");
            assert_eq!(dominators.idom(b).is_some_and(|parent| dominators.dominates(a, parent)), expected && a != b);
        }
    }
}

#[test]
fn a_post_dominator_lies_on_every_path_to_an_end() {
    for cfg in random_graphs() {
        let tree = PostDominators::new(&cfg);
        let reaches = |from, to| has_path(&cfg, from, to, |_| true);
        let is_end = |&end: &BlockId| {
            let comes_last = |other| reaches(other, end) && (cfg.rpo_index(other), other) <= (cfg.rpo_index(end), end);
            cfg.nodes().filter(|&other| reaches(end, other)).all(comes_last)
        };
        let ends: Vec<_> = cfg.nodes().filter(is_end).collect();
        for (a, b) in pairs(&cfg) {
            let expected = !ends.iter().any(|&end| has_path(&cfg, b, end, |block| block != a));
            assert_eq!(tree.dominates(a, b), expected, "{a:?} {b:?} {cfg:?}");
        }
    }
}

#[test]
fn a_loop_holds_what_reaches_a_latch_without_its_header() {
    for cfg in random_graphs() {
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        for (header, block) in pairs(&cfg) {
            let mut latches = cfg.predecessors(header).iter().filter(|&&from| dominators.dominates(header, from));
            let expected = cfg.is_reachable(block)
                && latches.any(|&latch| block == header || has_path(&cfg, block, latch, |other| other != header));
            let id = loops.headed_by(header);
            assert_eq!(id.is_some_and(|id| loops.contains(id, block)), expected, "{header:?} {block:?} {cfg:?}");
            assert_eq!(id.is_some_and(|id| loops.blocks(id).contains(&block)), expected);
        }
        let forward = Digraph::new(cfg.len(), |from| {
            let kept = |&to: &BlockId| cfg.is_reachable(from) && !dominators.dominates(to, from);
            cfg.successors(from).iter().copied().filter(kept).collect::<Vec<_>>()
        });
        assert_eq!(loops.irreducible().is_empty(), Components::new(&forward).len() == cfg.len(), "{cfg:?}");
    }
}

#[test]
fn components_and_closures_follow_paths() {
    for cfg in random_graphs() {
        let (components, closure) = (Components::new(&cfg), Closure::new(&cfg).unwrap());
        for (a, b) in pairs(&cfg) {
            let [there, back] = [(a, b), (b, a)].map(|(from, to)| has_path(&cfg, from, to, |_| true));
            assert_eq!(closure.reaches(a, b), there);
            assert_eq!(components.of(a) == components.of(b), there && back);
        }
    }
}

#[test]
fn a_closure_that_would_outgrow_its_graph_is_not_built() {
    // Each node of a second chain reaches every other leaf of the first, from its own place on.
    const LEN: u32 = 2000;
    let graph = Digraph::new(3 * LEN as usize, |node: u32| match node / LEN {
        0 => vec![(node + 1) % LEN, LEN + node],
        1 => vec![],
        _ => vec![(node + 1).min(3 * LEN - 1), LEN + node % LEN / 2 * 2],
    });
    assert!(Closure::new(&graph).is_none());
}
