//! What has been worked out so far. Results that rest on a guess can be taken back.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::paths::{Branch, LastIteration, Outcome, Path};
use super::{Term, Truth};
use crate::affine::Conjunction;
use crate::cfg::{Edge, LoopId, Node};
use crate::ir::{BlockId, ValueId};

/// A table that remembers the order of its entries, and the block that each is about.
#[derive(Clone)]
pub(super) struct Table<K, V> {
    entries: FxHashMap<K, V>,
    trail: Vec<(K, Option<BlockId>)>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { entries: FxHashMap::default(), trail: Vec::new() }
    }
}

impl<K: Copy + Eq + std::hash::Hash, V: Clone> Table<K, V> {
    fn reserve(&mut self, more: usize) {
        self.entries.reserve(more);
        self.trail.reserve(more);
    }

    pub fn get(&self, key: K) -> Option<&V> {
        self.entries.get(&key)
    }

    pub fn put(&mut self, key: K, block: Option<BlockId>, value: V) -> V {
        self.entries.insert(key, value.clone());
        self.trail.push((key, block));
        value
    }

    fn forget(&mut self, since: usize, is_stale: &impl Fn(BlockId) -> bool) {
        for (key, _) in self.trail.extract_if(since.., |(_, block)| block.is_some_and(is_stale)) {
            self.entries.remove(&key);
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Memo {
    pub terms: Table<ValueId, Rc<Term>>,
    pub truths: Table<ValueId, Truth>,
    pub branches: Table<BlockId, Outcome<Rc<Branch>>>,
    pub paths: Table<Node, Outcome<Rc<Path>>>,
    pub iterations: Table<LoopId, Outcome<Rc<Path>>>,
    pub last_iterations: Table<(LoopId, Edge), Outcome<Rc<LastIteration>>>,
    /// What holds whenever a node runs, once its domain is known. It rests on no guess.
    pub known: FxHashMap<Node, Rc<Conjunction>>,
}

/// A moment in the life of a [`Memo`]. The default is its start.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark([usize; 6]);

impl Memo {
    /// Makes room for a region of so many instructions and blocks.
    pub fn reserve(&mut self, instructions: usize, blocks: usize) {
        self.terms.reserve(instructions);
        self.truths.reserve(blocks);
        self.branches.reserve(blocks / 2);
        self.paths.reserve(blocks * 3 / 2);
        self.known.reserve(blocks * 3 / 2);
    }

    pub fn mark(&self) -> Mark {
        let Self { terms, truths, branches, paths, iterations, last_iterations, .. } = self;
        Mark([
            terms.trail.len(),
            truths.trail.len(),
            branches.trail.len(),
            paths.trail.len(),
            iterations.trail.len(),
            last_iterations.trail.len(),
        ])
    }

    /// Drops the later entries about some blocks.
    pub fn forget(&mut self, Mark(since): Mark, is_stale: impl Fn(BlockId) -> bool) {
        self.terms.forget(since[0], &is_stale);
        self.truths.forget(since[1], &is_stale);
        self.branches.forget(since[2], &is_stale);
        self.paths.forget(since[3], &is_stale);
        self.iterations.forget(since[4], &is_stale);
        self.last_iterations.forget(since[5], &is_stale);
    }
}
