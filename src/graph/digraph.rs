//! A graph that never changes, with its edges listed in both directions.

use std::iter::Copied;
use std::slice;

use fixedbitset::FixedBitSet;
use petgraph::Direction;
use petgraph::visit::{GraphBase, IntoNeighbors, IntoNeighborsDirected, NodeCount, NodeIndexable};

use super::{Lists, NONE, Node};

/// A directed graph without parallel edges.
#[derive(Clone, Debug)]
pub(crate) struct Digraph<N> {
    successors: Lists<N>,
    predecessors: Lists<N>,
}

impl<N: Node> Digraph<N> {
    /// A graph on the nodes `0..len`. A successor that is named again is dropped.
    pub fn new<I: IntoIterator<Item = N>>(len: usize, mut successors_of: impl FnMut(N) -> I) -> Self {
        let mut last_source = vec![NONE; len];
        let successors = Lists::build(len, |source, list| {
            for target in successors_of(N::from_index(source)) {
                if std::mem::replace(&mut last_source[target.index()], source as u32) != source as u32 {
                    list.push(target);
                }
            }
        });
        let reversed = successors.pairs().map(|(source, target)| (target.index(), N::from_index(source)));
        Self { predecessors: Lists::group(len, reversed), successors }
    }

    pub fn len(&self) -> usize {
        self.successors.len()
    }

    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = N> + Clone + use<N> {
        (0..self.len()).map(N::from_index)
    }

    pub fn successors(&self, node: N) -> &[N] {
        &self.successors[node.index()]
    }

    /// In ascending order.
    pub fn predecessors(&self, node: N) -> &[N] {
        &self.predecessors[node.index()]
    }

    /// The nodes that `roots` reach, in the order in which a depth-first search finishes them.
    ///
    /// It takes the last successor first, so that the reverse order tends to put the first successor first.
    pub fn postorder(&self, roots: impl IntoIterator<Item = N>) -> Vec<N> {
        let mut order = Vec::with_capacity(self.len());
        let mut seen = FixedBitSet::with_capacity(self.len());
        let mut stack = Vec::with_capacity(self.len());
        for root in roots {
            if !seen.put(root.index()) {
                stack.push((root, self.successors(root).iter()));
            }
            while let Some((node, rest)) = stack.last_mut() {
                if let Some(&next) = rest.rfind(|next| !seen.put(next.index())) {
                    stack.push((next, self.successors(next).iter()));
                } else {
                    order.push(*node);
                    stack.pop();
                }
            }
        }
        order
    }
}

impl<N: Node> GraphBase for Digraph<N> {
    type NodeId = N;
    type EdgeId = (N, N);
}

impl<N: Node> NodeCount for Digraph<N> {
    fn node_count(&self) -> usize {
        self.len()
    }
}

impl<N: Node> NodeIndexable for Digraph<N> {
    fn node_bound(&self) -> usize {
        self.len()
    }

    fn to_index(&self, node: N) -> usize {
        node.index()
    }

    fn from_index(&self, index: usize) -> N {
        N::from_index(index)
    }
}

impl<'g, N: Node> IntoNeighbors for &'g Digraph<N> {
    type Neighbors = Copied<slice::Iter<'g, N>>;

    fn neighbors(self, node: N) -> Self::Neighbors {
        self.successors(node).iter().copied()
    }
}

impl<N: Node> IntoNeighborsDirected for &Digraph<N> {
    type NeighborsDirected = Self::Neighbors;

    fn neighbors_directed(self, node: N, direction: Direction) -> Self::Neighbors {
        match direction {
            Direction::Outgoing => self.neighbors(node),
            Direction::Incoming => self.predecessors(node).iter().copied(),
        }
    }
}
