//! Dominator trees, by Semi-NCA (Georgiadis, "Linear-Time Algorithms for Dominators and Related Problems", 2005).

use std::ops::Range;

use petgraph::Direction;
use petgraph::visit::{IntoNeighborsDirected, NodeIndexable};

use super::{Lists, NONE, Node};

/// Which nodes lie on every path from a root to another node. A node that the root does not reach is not in the tree.
#[derive(Clone, Debug)]
pub(crate) struct DominatorTree<N> {
    idom: Vec<u32>,
    subtree: Vec<Range<u32>>,
    children: Lists<N>,
}

impl<N: Node> DominatorTree<N> {
    pub fn new<G: IntoNeighborsDirected<NodeId = N> + NodeIndexable>(graph: G, root: N) -> Self {
        let search = Search::new(graph, root);
        let dominator = search.immediate_dominators(graph);

        // A dominator is numbered before all that it dominates, so one sweep sizes subtrees and one places them.
        let mut size = vec![1; dominator.len()];
        for number in (1..dominator.len()).rev() {
            size[dominator[number] as usize] += size[number];
        }
        let mut idom = vec![NONE; graph.node_bound()];
        let mut subtree = vec![NONE..NONE; graph.node_bound()];
        let mut next_free = vec![1; dominator.len()];
        subtree[root.index()] = 0..size[0];
        for (number, node) in search.nodes.iter().enumerate().skip(1) {
            let parent = dominator[number] as usize;
            let start = next_free[parent];
            next_free[parent] += size[number];
            next_free[number] = start + 1;
            subtree[node.index()] = start..start + size[number];
            idom[node.index()] = search.nodes[parent].index() as u32;
        }
        let edges = idom.iter().enumerate().filter(|&(_, &parent)| parent != NONE);
        let children = Lists::group(idom.len(), edges.map(|(node, &parent)| (parent as usize, N::from_index(node))));
        Self { idom, subtree, children }
    }

    /// The nearest strict dominator. `None` for the root and outside the tree.
    pub fn idom(&self, node: N) -> Option<N> {
        let parent = self.idom[node.index()];
        (parent != NONE).then(|| N::from_index(parent as usize))
    }

    /// Reflexive, and false if either node is outside the tree. Takes constant time.
    pub fn dominates(&self, dominator: N, node: N) -> bool {
        self.subtree[dominator.index()].contains(&self.subtree[node.index()].start)
    }

    /// In ascending order.
    pub fn children(&self, node: N) -> &[N] {
        &self.children[node.index()]
    }

    /// The nodes of the tree, each before all that it dominates.
    pub fn preorder(&self) -> Vec<N> {
        let placed = self.subtree.iter().enumerate().filter(|(_, subtree)| !subtree.is_empty());
        let mut order = vec![N::from_index(0); placed.clone().count()];
        placed.for_each(|(node, subtree)| order[subtree.start as usize] = N::from_index(node));
        order
    }

    /// The preorder numbers of the nodes that `node` dominates, its own first. Empty outside the tree.
    pub fn subtree(&self, node: N) -> Range<u32> {
        self.subtree[node.index()].clone()
    }
}

/// A depth-first spanning tree, on preorder numbers.
struct Search<N> {
    nodes: Vec<N>,
    number: Vec<u32>,
    parent: Vec<u32>,
}

impl<N: Node> Search<N> {
    fn new<G: IntoNeighborsDirected<NodeId = N> + NodeIndexable>(graph: G, root: N) -> Self {
        let len = graph.node_bound();
        let mut search =
            Self { nodes: Vec::with_capacity(len), number: vec![NONE; len], parent: Vec::with_capacity(len) };
        let mut stack = Vec::with_capacity(len);
        stack.push((root, 0));
        while let Some((node, parent)) = stack.pop() {
            if search.number[node.index()] == NONE {
                let number = search.nodes.len() as u32;
                search.number[node.index()] = number;
                search.nodes.push(node);
                search.parent.push(parent);
                graph.neighbors(node).for_each(|next| stack.push((next, number)));
            }
        }
        search
    }

    fn immediate_dominators<G: IntoNeighborsDirected<NodeId = N>>(&self, graph: G) -> Vec<u32> {
        let len = self.nodes.len();
        let mut forest = Forest { ancestor: self.parent.clone(), least: (0..len as u32).collect(), path: Vec::new() };
        let mut semidominator = self.parent.clone();
        for number in (1..len).rev() {
            for predecessor in graph.neighbors_directed(self.nodes[number], Direction::Incoming) {
                let from = self.number[predecessor.index()];
                if from != NONE {
                    semidominator[number] = semidominator[number].min(forest.least_above(from, number as u32));
                }
            }
            forest.least[number] = semidominator[number];
        }

        // The immediate dominator is the nearest dominator of the parent that is numbered no later than the
        // semidominator. Skew-binary jump pointers keep that climb logarithmic.
        let mut idom = self.parent.clone();
        let (mut jump, mut depth) = (forest.ancestor, forest.least);
        for number in 1..len {
            let mut above = idom[number] as usize;
            while above > semidominator[number] as usize {
                above = if jump[above] >= semidominator[number] { jump[above] } else { idom[above] } as usize;
            }
            let far = jump[above] as usize;
            let doubles = depth[above] - depth[far] == depth[far] - depth[jump[far] as usize];
            idom[number] = above as u32;
            depth[number] = depth[above] + 1;
            jump[number] = if doubles { jump[far] } else { above as u32 };
        }
        idom
    }
}

/// The part of the spanning tree whose semidominators are known, with its paths compressed.
struct Forest {
    ancestor: Vec<u32>,
    least: Vec<u32>,
    path: Vec<u32>,
}

impl Forest {
    /// The least semidominator among `node` and its ancestors numbered after `current`, or else `node` itself.
    fn least_above(&mut self, node: u32, current: u32) -> u32 {
        let mut top = node;
        while self.ancestor[top as usize] > current {
            self.path.push(top);
            top = self.ancestor[top as usize];
        }
        while let Some(below) = self.path.pop() {
            self.least[below as usize] = self.least[below as usize].min(self.least[top as usize]);
            self.ancestor[below as usize] = self.ancestor[top as usize];
            top = below;
        }
        self.least[node as usize]
    }
}
