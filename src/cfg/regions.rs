//! Single-entry, single-exit regions.
//!
//! The function's top level and the body of each loop are *levels*. With inner loops collapsed to one node and back
//! edges cut, each level is acyclic. A node's *element* runs from it to its nearest post-dominator in its level, and
//! a region is a chain of elements.

use std::iter;
use std::sync::OnceLock;

use fixedbitset::FixedBitSet;
use petgraph::visit::Reversed;

use super::{Cfg, Dominators, LoopId, Loops};
use crate::graph::{Digraph, DominatorTree, Lists};
use crate::ir::{BlockId, Function, Op};

/// A member of a level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Node {
    Block(BlockId),
    Loop(LoopId),
}

/// Where an element ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Block(BlockId),
    Return,
}

/// A source and a target.
pub(crate) type Edge = (BlockId, BlockId);

/// The levels of one function.
pub(crate) struct Regions<'a> {
    cfg: &'a Cfg,
    live: &'a Cfg,
    loops: &'a Loops,
    vertices: Vertices,
    dominators: DominatorTree<u32>,
    post_dominators: DominatorTree<u32>,
    single_entry: FixedBitSet,
    /// Found on demand, since one edge may leave any number of loops.
    loop_exits: Vec<OnceLock<Box<[Edge]>>>,
    levels: Lists<Node>,
    heads: Lists<Node>,
    irreducible_edges: Vec<Edge>,
}

/// Numbers the blocks, the loops, the back edge of each loop, and three more vertices.
#[derive(Clone, Copy)]
struct Vertices {
    blocks: u32,
    loops: u32,
}

impl Vertices {
    fn of(self, node: Node) -> u32 {
        match node {
            Node::Block(block) => block.0,
            Node::Loop(id) => self.blocks + id.0,
        }
    }

    fn node(self, vertex: u32) -> Option<Node> {
        match vertex.checked_sub(self.blocks) {
            None => Some(Node::Block(BlockId(vertex))),
            Some(index) => (index < self.loops).then_some(Node::Loop(LoopId(index))),
        }
    }

    fn back_edge(self, id: LoopId) -> u32 {
        self.blocks + self.loops + id.0
    }

    fn returned(self) -> u32 {
        self.blocks + 2 * self.loops
    }

    /// Follows every way out of a level.
    fn sink(self) -> u32 {
        self.returned() + 1
    }

    /// Precedes every way into a level.
    fn source(self) -> u32 {
        self.returned() + 2
    }
}

impl<'a> Regions<'a> {
    /// `live` is `cfg` without its error paths. The other arguments describe `cfg`.
    pub fn new(function: &Function, cfg: &'a Cfg, live: &'a Cfg, dominators: &Dominators, loops: &'a Loops) -> Self {
        let vertices = Vertices { blocks: cfg.len() as u32, loops: loops.len() as u32 };
        let len = vertices.source() as usize + 1;
        let (mut edges, mut nodes) = (Vec::with_capacity(2 * len), Vec::with_capacity(len));
        let (mut irreducible_edges, mut live_targets) = (Vec::new(), Vec::new());
        // For each loop, the depth of the outermost one that an edge from inside it leaves.
        let mut leaves = vec![u32::MAX; loops.len()];
        edges.extend(loops.ids().map(|id| (vertices.back_edge(id), vertices.sink())));
        edges.extend([(vertices.returned(), vertices.sink()), (vertices.source(), BlockId::ENTRY.0)]);
        for &from in cfg.reverse_postorder() {
            if let Some(id) = loops.headed_by(from) {
                nodes.push(Node::Loop(id));
                edges.push((vertices.source(), from.0));
            }
            nodes.push(Node::Block(from));
            if function[function.terminator(from)].op == Op::Return {
                edges.push((from.0, vertices.returned()));
            }
            live.successors(from).clone_into(&mut live_targets);
            live_targets.sort_unstable();
            for &to in cfg.successors(from) {
                let is_back = dominators.dominates(to, from);
                let target = if is_back { None } else { Some(vertices.of(entered(loops, to))) };
                let is_irreducible = !is_back && cfg.rpo_index(to) <= cfg.rpo_index(from);
                let is_live = live_targets.binary_search(&to).is_ok();
                edges.extend(target.filter(|_| is_irreducible || !is_live).map(|target| (vertices.source(), target)));
                if !is_live {
                    continue;
                }
                let mut holder = from.0;
                if let Some((innermost, outermost)) = loops.innermost(from).zip(loops.outermost_left(from, to)) {
                    leaves[innermost.index()] = leaves[innermost.index()].min(loops.depth(outermost));
                    edges.push((holder, vertices.sink()));
                    holder = vertices.of(Node::Loop(outermost));
                }
                irreducible_edges.extend(is_irreducible.then_some((from, to)));
                let back_edge = || loops.headed_by(to).map_or(vertices.sink(), |id| vertices.back_edge(id));
                edges.push((holder, if is_irreducible { vertices.sink() } else { target.unwrap_or_else(back_edge) }));
            }
        }
        for id in loops.ids().rev() {
            if let Some(parent) = loops.parent(id).filter(|_| leaves[id.index()] < loops.depth(id)) {
                edges.push((vertices.of(Node::Loop(id)), vertices.sink()));
                leaves[parent.index()] = leaves[parent.index()].min(leaves[id.index()]);
            }
        }
        let successors = Lists::group(len, edges.iter().map(|&(from, to)| (from as usize, to)));
        let graph = Digraph::new(len, |vertex: u32| {
            let is_dead_end = successors[vertex as usize].is_empty() && vertex != vertices.sink();
            successors[vertex as usize].iter().copied().chain(is_dead_end.then_some(vertices.sink()))
        });
        let level_index = |node| level(loops, node).map_or(loops.len(), LoopId::index);
        let by_level =
            |nodes: &[Node]| Lists::group(loops.len() + 1, nodes.iter().map(|&node| (level_index(node), node)));
        let dominators = DominatorTree::new(&graph, vertices.source());
        let heads: Vec<_> = dominators.children(vertices.source()).iter().filter_map(|&v| vertices.node(v)).collect();
        let mut regions = Self {
            cfg,
            live,
            loops,
            vertices,
            post_dominators: DominatorTree::new(Reversed(&graph), vertices.sink()),
            dominators,
            single_entry: FixedBitSet::with_capacity(len),
            loop_exits: loops.ids().map(|_| OnceLock::new()).collect(),
            levels: by_level(&nodes),
            heads: by_level(&heads),
            irreducible_edges,
        };
        regions.find_single_entries(&graph, &nodes);
        regions
    }

    /// An element has one entry if no node in it has an immediate dominator above its head.
    fn find_single_entries(&mut self, graph: &Digraph<u32>, nodes: &[Node]) {
        let number = |vertex: u32| self.dominators.subtree(vertex).start;
        let mut highest = vec![u32::MAX; graph.len()];
        for vertex in nodes.iter().rev().map(|&node| self.vertices.of(node)) {
            let Some(end) = self.post_dominators.idom(vertex).filter(|&end| end != self.vertices.sink()) else {
                continue;
            };
            for &next in graph.successors(vertex) {
                for inner in iter::successors(Some(next), |&v| self.post_dominators.idom(v)).take_while(|&v| v != end) {
                    let above = self.dominators.idom(inner).map_or(0, number);
                    highest[vertex as usize] = highest[vertex as usize].min(highest[inner as usize]).min(above);
                }
            }
            self.single_entry.set(vertex as usize, highest[vertex as usize] >= number(vertex));
        }
    }

    /// The loop in whose body the node lies.
    pub fn level(&self, node: Node) -> Option<LoopId> {
        level(self.loops, node)
    }

    /// The nodes of a level, each after all that lead to it.
    pub fn nodes(&self, level: Option<LoopId>) -> &[Node] {
        &self.levels[level.map_or(self.loops.len(), LoopId::index)]
    }

    /// The nodes of a level that no other dominates.
    pub fn heads(&self, level: Option<LoopId>) -> &[Node] {
        &self.heads[level.map_or(self.loops.len(), LoopId::index)]
    }

    /// The node of a level that holds a block.
    pub fn holder(&self, level: Option<LoopId>, block: BlockId) -> Node {
        let around = iter::successors(self.loops.innermost(block), |&id| self.loops.parent(id));
        around.take_while(|&id| Some(id) != level).last().map_or(Node::Block(block), Node::Loop)
    }

    /// The node that a forward edge to this block leads to.
    pub fn entered(&self, block: BlockId) -> Node {
        entered(self.loops, block)
    }

    pub fn first_block(&self, node: Node) -> BlockId {
        match node {
            Node::Block(block) => block,
            Node::Loop(id) => self.loops.header(id),
        }
    }

    /// The successors of a block that are not error paths.
    pub fn successors(&self, block: BlockId) -> &'a [BlockId] {
        self.live.successors(block)
    }

    /// The edges that lead to a node from the rest of its level. For a loop's header, its back edges.
    pub fn ways_in(&self, node: Node) -> impl Iterator<Item = Edge> + use<'a> {
        let (cfg, loops, to) = (self.cfg, self.loops, self.first_block(node));
        let counts = move |from| match (node, loops.headed_by(to)) {
            (Node::Loop(id), _) => !loops.contains(id, from),
            (Node::Block(_), headed) => headed.is_none_or(|id| loops.contains(id, from)),
        };
        let sources = self.live.predecessors(to).iter().copied();
        sources.filter(move |&from| cfg.is_reachable(from) && counts(from)).map(move |from| (from, to))
    }

    /// The edges that leave a loop and are no error paths, in the reverse postorder of their sources.
    pub fn loop_exits(&self, id: LoopId) -> &[Edge] {
        self.loop_exits[id.index()].get_or_init(|| {
            let edges = |&from: &BlockId| self.live.successors(from).iter().map(move |&to| (from, to));
            let all = self.loops.blocks(id).iter().flat_map(edges);
            let mut exits: Box<[_]> = all.filter(|&(_, to)| !self.loops.contains(id, to)).collect();
            exits.sort_by_key(|&(from, _)| self.cfg.rpo_index(from));
            exits
        })
    }

    /// The block that all of a loop's exits lead to.
    pub fn sole_exit(&self, id: LoopId) -> Option<BlockId> {
        let (first, others) = self.loop_exits(id).split_first()?;
        others.iter().all(|other| other.1 == first.1).then_some(first.1)
    }

    /// Edges that close a cycle with several entries.
    pub fn irreducible_edges(&self) -> &[Edge] {
        &self.irreducible_edges
    }

    /// Where the node's element ends, if it has one entry and one exit.
    pub fn exit(&self, node: Node) -> Option<Exit> {
        let vertex = self.vertices.of(node);
        let end = self.post_dominators.idom(vertex).filter(|_| self.single_entry[vertex as usize])?;
        Some(match (self.vertices.node(end), self.level(node)) {
            (Some(next), _) => Exit::Block(self.first_block(next)),
            (None, Some(id)) => Exit::Block(self.loops.header(id)),
            (None, None) => Exit::Return,
        })
    }

    /// The head of the following element, if nothing else leads to it. The two heads always run together.
    pub fn next(&self, node: Node) -> Option<Node> {
        let vertex = self.vertices.of(node);
        let end = self.post_dominators.idom(vertex).filter(|_| self.single_entry[vertex as usize])?;
        self.vertices.node(end).filter(|_| self.dominators.idom(end) == Some(vertex))
    }

    pub fn previous(&self, node: Node) -> Option<Node> {
        self.dominator(node).filter(|&above| self.next(above) == Some(node))
    }

    /// The node's immediate dominator in its level.
    pub fn dominator(&self, node: Node) -> Option<Node> {
        self.vertices.node(self.dominators.idom(self.vertices.of(node))?)
    }

    /// The heads of the chains directly below a node.
    pub fn branches(&self, node: Node) -> impl Iterator<Item = Node> {
        let next = self.next(node);
        let children = self.dominators.children(self.vertices.of(node));
        children.iter().filter_map(|&child| self.vertices.node(child)).filter(move |&child| Some(child) != next)
    }

    /// The nodes of an element, each after all that lead to it.
    pub fn members(&self, head: Node) -> Vec<Node> {
        let (mut members, mut chains) = (vec![head], self.branches(head).collect::<Vec<_>>());
        while let Some(node) = chains.pop() {
            members.push(node);
            chains.extend(self.branches(node).chain(self.next(node)));
        }
        members.sort_unstable_by_key(|&node| self.cfg.rpo_index(self.first_block(node)));
        members
    }

    /// The head of the smallest element that holds the node and has one entry and one exit.
    pub fn owner(&self, mut node: Node) -> Option<Node> {
        let mut below = None;
        while self.exit(node).is_none() || (below.is_some() && self.next(node) == below) {
            below = Some(node);
            node = self.dominator(node)?;
        }
        Some(node)
    }

    /// Whether a node of the same level lies in the element of `head`.
    pub fn holds(&self, head: Node, node: Node) -> bool {
        let dominates = |above| self.dominators.dominates(self.vertices.of(above), self.vertices.of(node));
        dominates(head) && !self.next(head).is_some_and(dominates)
    }

    pub fn blocks<'n>(&self, node: &'n Node) -> &'n [BlockId]
    where
        'a: 'n,
    {
        match node {
            Node::Block(block) => std::slice::from_ref(block),
            Node::Loop(id) => self.loops.blocks(*id),
        }
    }

    /// A number below [`Self::node_count`], for tables.
    pub fn index(&self, node: Node) -> usize {
        self.vertices.of(node) as usize
    }

    pub fn node_count(&self) -> usize {
        (self.vertices.blocks + self.vertices.loops) as usize
    }
}

fn level(loops: &Loops, node: Node) -> Option<LoopId> {
    match node {
        Node::Block(block) => loops.innermost(block),
        Node::Loop(id) => loops.parent(id),
    }
}

fn entered(loops: &Loops, block: BlockId) -> Node {
    loops.headed_by(block).map_or(Node::Block(block), Node::Loop)
}
