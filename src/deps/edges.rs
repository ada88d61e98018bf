//! The dependences between each two accesses: value-based if the budget allows, or else memory-based, or else the
//! order of their statements.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::piece::{Order, Piece};
use super::site::{Site, written_arrays};
use super::solver::{Side, Solver};
use crate::affine::{Conjunction, Var};
use crate::model::DependenceKind;
use crate::scop::{AccessId, ArrayId};

/// What a copy of a piece takes from the budget, which also bounds the size of the result.
const STEPS_PER_COPY: usize = 64;

/// The dependences from one access to another.
pub(crate) struct Edge<'a> {
    pub source: Site<'a>,
    pub sink: Site<'a>,
    pub kind: DependenceKind,
    /// Whether both are updates of one reduction.
    pub reduction: bool,
    /// In each, the sink's counters are solved for where they can be.
    pub(super) pieces: Vec<(Order, Piece)>,
}

/// Edges under construction, in the order in which they are published.
#[derive(Default)]
pub(super) struct Edges<'a>(BTreeMap<(DependenceKind, AccessId, AccessId, bool), Edge<'a>>);

impl<'a> Edges<'a> {
    fn add(&mut self, [source, sink]: [Site<'a>; 2], order: Order, piece: Piece, may_commute: bool) {
        let Some(kind) = source.dependence_to(&sink) else { return };
        let reduction = may_commute && source.reduction_scope(&sink).is_some_and(|scope| scope <= order.level);
        let new = || Edge { source, sink, kind, reduction, pieces: Vec::new() };
        self.0.entry((kind, source.id, sink.id, reduction)).or_insert_with(new).pieces.push((order, piece));
    }

    pub fn into_values(self) -> impl Iterator<Item = Edge<'a>> {
        self.0.into_values()
    }
}

/// All the dependences of a SCoP.
#[derive(Default)]
pub(crate) struct Flow<'a> {
    pub edges: Vec<Edge<'a>>,
    /// Orders each update against every access that is not part of its reduction.
    pub(super) reduction_bounds: Vec<Edge<'a>>,
    pub(super) memory_based: Vec<ArrayId>,
}

/// An array with exact dependences, and where a [`Flow`] has them. Unrolling leaves many whose accesses match its own.
struct Solved<'a> {
    sites: Vec<Site<'a>>,
    edges: Range<usize>,
    bounds: Range<usize>,
}

impl<'a> Flow<'a> {
    /// Gives some accesses the edges of those that they match one by one. Returns the number of pieces.
    fn add_copy(&mut self, twin: &Solved<'a>, sites: &[Site<'a>]) -> usize {
        let own = |theirs: Site<'a>| sites[twin.sites.partition_point(|it| it.id < theirs.id)];
        let mut pieces = 0;
        for (edges, range) in [(&mut self.edges, &twin.edges), (&mut self.reduction_bounds, &twin.bounds)] {
            for at in range.clone() {
                let edge = &edges[at];
                pieces += edge.pieces.len();
                edges.push(Edge {
                    source: own(edge.source),
                    sink: own(edge.sink),
                    pieces: edge.pieces.clone(),
                    ..*edge
                });
            }
        }
        pieces
    }
}

impl<'a> Solver<'a> {
    /// Computes every dependence.
    pub fn flow(&mut self) -> Flow<'a> {
        self.flow_among(|_| true)
    }

    /// The dependences among some accesses. Those that a loop carries are right if all of an array's in it are wanted.
    pub fn flow_among(&mut self, is_wanted: impl Fn(&Site<'a>) -> bool) -> Flow<'a> {
        let (mut flow, mut solved) = (Flow::default(), FxHashMap::<Vec<_>, Solved>::default());
        for mut sites in written_arrays(self.scop) {
            sites.retain(&is_wanted);
            if !sites.iter().any(Site::is_write) {
                continue;
            }
            let pattern = sites.iter().map(Site::pattern).collect();
            if let Some(twin) = solved.get(&pattern).filter(|_| self.is_affluent()) {
                self.space.spend(STEPS_PER_COPY * flow.add_copy(twin, &sites));
                continue;
            }
            let (array, first) = (sites[0].access.array, (flow.edges.len(), flow.reduction_bounds.len()));
            self.add_array(&sites, &mut flow);
            if !self.approximated.contains(&array) && flow.memory_based.last() != Some(&array) {
                let (edges, bounds) = (first.0..flow.edges.len(), first.1..flow.reduction_bounds.len());
                solved.insert(pattern, Solved { sites, edges, bounds });
            }
        }
        flow
    }

    fn add_array(&mut self, sites: &[Site<'a>], flow: &mut Flow<'a>) {
        let (array, doubts) = (sites[0].access.array, self.doubts);
        let (mut is_value_based, mut bounds) = (true, Edges::default());
        let precise = self.array_edges(sites, &mut is_value_based).filter(|edges| {
            !edges.0.values().any(|edge| edge.reduction) || self.reduction_bounds(sites, &mut bounds).is_some()
        });
        if precise.is_none() || self.doubts > doubts {
            self.approximated.push(array);
        }
        flow.memory_based.extend((precise.is_none() || !is_value_based).then_some(array));
        flow.edges.extend(precise.unwrap_or_else(|| self.statement_edges(sites)).into_values());
        flow.reduction_bounds.extend(bounds.into_values().filter(|edge| !edge.reduction));
    }

    /// `None` if the budget is spent.
    fn array_edges(&mut self, sites: &[Site<'a>], is_value_based: &mut bool) -> Option<Edges<'a>> {
        let writes: Vec<_> = sites.iter().copied().filter(Site::is_write).collect();
        let mut edges = Edges::default();
        // The next write after a read is the last one before it when time runs backwards. Finding it so is cheaper than
        // making every read a source.
        let reads = sites.iter().filter(|site| !site.is_write()).map(|&site| (site, Side::Sink));
        for (anchor, side) in sites.iter().map(|&site| (site, Side::Source)).chain(reads) {
            let Some(found) = self.is_affluent().then(|| self.dataflow(anchor, &writes, side, 0)).flatten() else {
                *is_value_based = false;
                writes.iter().try_for_each(|&write| self.add_conflicts(side.pair(write, anchor), None, &mut edges))?;
                continue;
            };
            for link in found.links {
                let ends = side.pair(link.write, anchor);
                let unknowns = self.unknowns(Side::Sink, anchor.array.rank, ends[1].depth());
                if !ends[0].is_within_instance(&ends[1], link.order) {
                    let counters = link.piece.values.iter().zip(link.piece.equalities());
                    let equalities = counters.filter(|it| !self.elements.contains(&it.0.0)).map(|it| it.1);
                    let piece = self.solve(equalities.collect::<Vec<_>>(), &link.piece.when, &unknowns)?;
                    self.add_piece(ends, link.order, piece, &mut edges)?;
                }
            }
        }
        Some(edges)
    }

    fn reduction_bounds(&mut self, sites: &[Site<'a>], bounds: &mut Edges<'a>) -> Option<()> {
        for (&source, &sink) in sites.iter().flat_map(|source| sites.iter().map(move |sink| (source, sink))) {
            if source.access.reduction.or(sink.access.reduction).is_some() && source.reduction_scope(&sink) != Some(0) {
                self.add_conflicts([source, sink], None, bounds)?;
            }
        }
        Some(())
    }

    /// Adds all pairs of instances that touch one element, whatever happens between them, in one order or in any.
    pub(super) fn add_conflicts(
        &mut self,
        ends: [Site<'a>; 2],
        only: Option<Order>,
        edges: &mut Edges<'a>,
    ) -> Option<()> {
        let [source, sink] = ends;
        if !self.space.spend(1) {
            return None;
        } else if source.dependence_to(&sink).is_none() || source.never_meets(&sink) {
            return Some(());
        }
        let (sources, sinks) = (self.access(source.id, Side::Source), self.access(sink.id, Side::Sink));
        let unknowns = self.unknowns(Side::Sink, source.array.rank, sink.depth());
        let is_wanted = |&order: &Order| !source.is_within_instance(&sink, order) && only.is_none_or(|it| it == order);
        for order in source.orders_before(&sink).filter(is_wanted) {
            for parts in sources.parts.iter().flat_map(|first| sinks.parts.iter().map(move |second| [first, second])) {
                let piece = self.conflict(parts, order, &unknowns, None)?;
                self.add_piece(ends, order, piece, edges)?;
            }
        }
        Some(())
    }

    /// Adds pairs of instances with their elements, if they occur.
    fn add_piece(&mut self, ends: [Site<'a>; 2], order: Order, mut piece: Piece, edges: &mut Edges<'a>) -> Option<()> {
        if !self.occurs(&piece.when) {
            return Some(());
        }
        let elements = self.elements[..ends[0].array.rank].to_vec();
        piece.values.retain(|(var, _)| !elements.contains(var));
        let is_element = |var: Var| self.space.involves(var, &|found| elements.contains(&found));
        if !piece.when.vars().chain(piece.values.iter().flat_map(|it| it.1.vars())).any(is_element) {
            edges.add(ends, order, piece, true);
            return Some(());
        }
        let unknowns = self.unknowns(Side::Sink, 0, ends[1].depth());
        for set in self.without(piece.conjunction(), &elements) {
            let piece = self.solve([], &set, &unknowns)?;
            edges.add(ends, order, piece, true);
        }
        Some(())
    }

    /// The projection of a set, or more if that adds to the doubts.
    fn without(&mut self, set: Conjunction, vars: &[Var]) -> Vec<Conjunction> {
        let shadow = self.project(&set, |var| vars.contains(&var));
        if shadow.is_exact {
            return vec![shadow.set];
        }
        let used: Vec<_> = vars.iter().copied().filter(|&var| self.space.mentions(set.vars(), var)).collect();
        let cells = self.nearest(&Piece { values: Vec::new(), when: set }, &used, Side::Sink);
        self.doubts += usize::from(cells.is_none());
        cells.map_or(vec![shadow.set], |cells| cells.into_iter().map(|cell| cell.when).collect())
    }

    /// Keeps all instances of the statements that touch an array in their order. One read and one write stand for all
    /// of a statement's.
    fn statement_edges(&mut self, sites: &[Site<'a>]) -> Edges<'a> {
        let (mut sites, mut edges) = (sites.to_vec(), Edges::default());
        sites.sort_by_key(|site| (site.access.statement, site.is_write()));
        sites.dedup_by_key(|site| (site.access.statement, site.is_write()));
        for (&source, &sink) in sites.iter().flat_map(|source| sites.iter().map(move |sink| (source, sink))) {
            let sources = self.domain(source.access.statement, Side::Source);
            let sinks = self.domain(sink.access.statement, Side::Sink);
            let unknowns = self.unknowns(Side::Sink, 0, sink.depth());
            for order in source.orders_before(&sink).filter(|&order| !source.is_within_instance(&sink, order)) {
                for parts in
                    sources.parts.iter().flat_map(|first| sinks.parts.iter().map(move |second| [first, second]))
                {
                    let piece = self.conflict(parts, order, &unknowns, None);
                    let piece = piece.or_else(|| self.conflict([&Default::default(); 2], order, &unknowns, None));
                    let piece = piece.expect("an order alone has small numbers");
                    if !piece.when.is_contradiction() {
                        edges.add([source, sink], order, piece, false);
                    }
                }
            }
        }
        edges
    }
}
