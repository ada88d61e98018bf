//! Which term stands for a value at each place in a function.
//!
//! A value starts as the term of its definition. Each branch that tests it gives it a narrower term, which lasts for
//! the blocks that the branch's edge dominates. This is the e-SSA form of Bodík, Gupta and Sarkar's ABCD (2000).

use std::iter;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::equation::Term;
use crate::graph::NONE;
use crate::ir::{BlockId, Function, ValueId};

/// Filled by one preorder walk of the dominator tree.
#[derive(Debug)]
pub(super) struct Scopes {
    definition: Vec<Term>,
    /// For each value that is ever narrowed, the times at which its term changes.
    history: FxHashMap<ValueId, SmallVec<[(u32, Term); 4]>>,
    /// A tree of stacks that share their older parts.
    facts: Vec<Fact>,
    ends: Vec<Option<BlockEnd>>,
    /// Those of each block together, sorted by their targets.
    edges: Vec<Edge>,
    current: Vec<Term>,
    newest: u32,
    time: u32,
}

#[derive(Clone, Copy, Debug)]
struct Fact {
    value: ValueId,
    term: Term,
    replaced: Term,
    older: u32,
}

#[derive(Clone, Debug)]
struct BlockEnd {
    time: u32,
    newest: u32,
    reached: Term,
    edges: Range<u32>,
}

#[derive(Clone, Debug)]
struct Edge {
    to: BlockId,
    taken: Term,
    facts: Range<u32>,
}

/// Looking up.
impl Scopes {
    pub fn definition(&self, value: ValueId) -> Option<Term> {
        Some(self.definition[value.index()]).filter(|&term| term != NONE)
    }

    /// A term that is empty if no run gets to the end of `block`. `None` if the walk has not been there.
    pub fn reached(&self, block: BlockId) -> Option<Term> {
        Some(self.ends[block.index()].as_ref()?.reached)
    }

    /// A term that is empty if no run takes the edge.
    pub fn taken(&self, from: BlockId, to: BlockId) -> Option<Term> {
        Some(self.edge(from, to)?.taken)
    }

    pub fn at_end(&self, value: ValueId, block: BlockId) -> Option<Term> {
        let time = self.ends[block.index()].as_ref()?.time;
        let changes = self.history.get(&value).map_or(&[][..], SmallVec::as_slice);
        let past = &changes[..changes.partition_point(|&(since, _)| since <= time)];
        past.last().map(|&(_, term)| term).or_else(|| self.definition(value))
    }

    pub fn on_edge(&self, value: ValueId, from: BlockId, to: BlockId) -> Option<Term> {
        let fact = self.edge_facts(from, to).iter().rfind(|fact| fact.value == value);
        fact.map(|fact| fact.term).or_else(|| self.at_end(value, from))
    }

    /// The values narrowed on the way from the end of `dominator` to an edge, latest first.
    pub fn narrowed_since(&self, dominator: BlockId, from: BlockId, to: BlockId) -> impl Iterator<Item = ValueId> {
        let (last, first) = (self.newest_at(from), self.newest_at(dominator));
        let pending = move |index: u32| (index != first).then(|| &self.facts[index as usize]);
        let inherited = iter::successors(pending(last), move |fact| pending(fact.older));
        self.edge_facts(from, to).iter().rev().chain(inherited).map(|fact| fact.value)
    }

    fn edge(&self, from: BlockId, to: BlockId) -> Option<&Edge> {
        let places = &self.ends[from.index()].as_ref()?.edges;
        let edges = &self.edges[places.start as usize..places.end as usize];
        edges.binary_search_by_key(&to, |edge| edge.to).ok().map(|at| &edges[at])
    }

    fn edge_facts(&self, from: BlockId, to: BlockId) -> &[Fact] {
        self.edge(from, to).map_or(&[], |edge| &self.facts[edge.facts.start as usize..edge.facts.end as usize])
    }

    fn newest_at(&self, block: BlockId) -> u32 {
        self.ends[block.index()].as_ref().map_or(NONE, |end| end.newest)
    }
}

/// Walking.
impl Scopes {
    pub fn new(function: &Function) -> Self {
        Self {
            definition: vec![NONE; function.values.len()],
            history: FxHashMap::with_capacity_and_hasher(function.blocks.len(), Default::default()),
            facts: Vec::with_capacity(4 * function.blocks.len()),
            ends: vec![None; function.blocks.len()],
            edges: Vec::with_capacity(2 * function.blocks.len()),
            current: vec![NONE; function.values.len()],
            newest: NONE,
            time: 0,
        }
    }

    pub fn current(&self, value: ValueId) -> Option<Term> {
        Some(self.current[value.index()]).filter(|&term| term != NONE)
    }

    pub fn define(&mut self, value: ValueId, term: Term) {
        self.definition[value.index()] = term;
        self.current[value.index()] = term;
    }

    pub fn narrow(&mut self, value: ValueId, term: Term) {
        let replaced = std::mem::replace(&mut self.current[value.index()], term);
        self.facts.push(Fact { value, term, replaced, older: self.newest });
        self.newest = self.facts.len() as u32 - 1;
    }

    /// Starts a block with what was known at the end of its immediate dominator.
    pub fn enter_below(&mut self, dominator: BlockId) {
        self.time += 1;
        while self.newest != self.newest_at(dominator) {
            let fact = self.forget_newest();
            self.history.entry(fact.value).or_default().push((self.time, fact.replaced));
        }
    }

    /// Takes on the facts of the only edge by which the current block is entered.
    pub fn inherit(&mut self, from: BlockId, to: BlockId) {
        for index in self.edge(from, to).map_or(0..0, |edge| edge.facts.clone()) {
            let Fact { value, term, .. } = self.facts[index as usize];
            self.narrow(value, term);
        }
    }

    /// The place of the next fact, to be given to `end_block` or `end_edge`.
    pub fn mark(&self) -> u32 {
        self.facts.len() as u32
    }

    /// Keeps the facts since `mark` for all that `block` dominates.
    pub fn end_block(&mut self, block: BlockId, reached: Term, mark: u32) {
        for fact in &self.facts[mark as usize..] {
            self.history.entry(fact.value).or_default().push((self.time, fact.term));
        }
        self.ends[block.index()] = Some(BlockEnd { time: self.time, newest: self.newest, reached, edges: 0..0 });
    }

    /// Sets the facts since `mark` aside for one edge.
    pub fn end_edge(&mut self, from: BlockId, to: BlockId, taken: Term, mark: u32) {
        self.edges.push(Edge { to, taken, facts: mark..self.mark() });
        while self.newest != self.newest_at(from) {
            self.forget_newest();
        }
    }

    /// Makes the last `count` edges those of `block`.
    pub fn end_edges(&mut self, block: BlockId, count: usize) {
        let places = self.edges.len() - count..self.edges.len();
        self.edges[places.clone()].sort_unstable_by_key(|edge| edge.to);
        self.ends[block.index()].as_mut().expect("the block has ended").edges = places.start as u32..places.end as u32;
    }

    fn forget_newest(&mut self) -> Fact {
        let fact = self.facts[self.newest as usize];
        self.current[fact.value.index()] = fact.replaced;
        self.newest = fact.older;
        fact
    }
}
