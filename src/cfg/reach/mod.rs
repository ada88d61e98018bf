//! Whether a path leads from one instruction to another. Every answer is exact: no search has a budget.

mod frontiers;
mod search;

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use search::Shortcuts;

use super::{Cfg, LiveSuccessors, Positions, never_returns};
use crate::graph::{Closure, Digraph};
use crate::ir::{BlockId, Function, Module, ValueId};

/// A set of exclusions gets an index of its own after this many walks, which cost about as much as building it.
const WALKS_BEFORE_INDEX: u32 = 8;

/// The cache is emptied at this size, so that a client that keeps changing its restrictions needs bounded memory.
const MAX_CACHED_VIEWS: usize = 32;

/// Which paths count.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Restrictions {
    /// Whether to drop what [`LiveSuccessors`] rules out, and the step after each `noreturn` call.
    pub live_only: bool,
    pub dead_edges: BTreeSet<(BlockId, BlockId)>,
    /// Blocks that a path may enter but not leave.
    pub excluded: BTreeSet<BlockId>,
}

/// The reachability of one function, with what was worked out for each set of restrictions.
#[derive(Debug)]
pub(crate) struct Reachability<'a> {
    module: &'a Module,
    function: &'a Function,
    indexed: bool,
    positions: OnceLock<Positions>,
    /// With all edges and with the live ones. These need no lock.
    common_views: [OnceLock<Arc<View>>; 2],
    other_views: Mutex<HashMap<Restrictions, Arc<View>>>,
}

#[derive(Debug)]
struct View {
    /// Shared by views that differ only in their exclusions.
    graph: Arc<Graph>,
    closure: OnceLock<Option<Closure<BlockId>>>,
    walks: AtomicU32,
}

#[derive(Debug)]
struct Graph {
    cfg: Cfg,
    shortcuts: OnceLock<Shortcuts>,
}

impl<'a> Reachability<'a> {
    /// Unless `indexed`, every query is a search.
    pub fn new(module: &'a Module, function: &'a Function, indexed: bool) -> Self {
        Self {
            module,
            function,
            indexed,
            positions: OnceLock::new(),
            common_views: Default::default(),
            other_views: Mutex::default(),
        }
    }

    /// Whether a path of zero or more steps leads from one instruction to the other.
    pub fn reaches(&self, from: ValueId, to: ValueId, restrictions: &Restrictions) -> bool {
        let (module, function) = (self.module, self.function);
        let (Some(start), Some(goal)) = (function[from].block, function[to].block) else { return false };
        let positions = self.positions.get_or_init(|| {
            let is_terminator = |id: ValueId| function[id].block.is_some_and(|block| function.terminator(block) == id);
            Positions::new(function, |id| never_returns(module, function, id) && !is_terminator(id))
        });
        let stops_before = |id| if restrictions.live_only { positions.stops_before(id) } else { 0 };
        if start == goal && positions.of(from) <= positions.of(to) {
            return stops_before(from) == stops_before(to);
        }
        let is_stopped = restrictions.live_only && !positions.runs_to_end(from);
        if is_stopped || stops_before(to) > 0 || restrictions.excluded.contains(&start) {
            return false;
        }
        if start != goal && stops_before(from) == 0 {
            return self.reaches_block(&[start], goal, restrictions);
        }
        // The path must take an edge, or it starts after a `noreturn` call, for which the view has dropped the edges.
        let live = match restrictions.live_only {
            true => LiveSuccessors::of_terminator(module, function, start),
            false => LiveSuccessors::All,
        };
        let sources: Vec<_> = self.successors(start, live, restrictions).collect();
        self.reaches_block(&sources, goal, restrictions)
    }

    fn reaches_block(&self, sources: &[BlockId], goal: BlockId, restrictions: &Restrictions) -> bool {
        let excluded = &restrictions.excluded;
        let cached;
        let view = if excluded.is_empty() && restrictions.dead_edges.is_empty() {
            self.common_view(restrictions)
        } else {
            cached = self.other_view(restrictions);
            &cached
        };
        let Graph { cfg, shortcuts } = &*view.graph;
        let deserves_index = || excluded.is_empty() || view.walks.fetch_add(1, Ordering::Relaxed) >= WALKS_BEFORE_INDEX;
        let index = || {
            if excluded.is_empty() {
                return Closure::new(cfg);
            }
            let leaving = |block| if excluded.contains(&block) { &[] } else { cfg.successors(block) };
            Closure::new(&Digraph::new(cfg.len(), |block| leaving(block).iter().copied()))
        };
        if self.indexed
            && (view.closure.get().is_some() || deserves_index())
            && let Some(closure) = view.closure.get_or_init(index)
        {
            return sources.iter().any(|&source| closure.reaches(source, goal));
        }
        let shortcuts = shortcuts.get_or_init(|| Shortcuts::new(cfg));
        match excluded.is_empty() {
            true => shortcuts.through_tree(cfg, sources.to_vec(), goal),
            false => shortcuts.around(cfg, excluded, sources.to_vec(), goal),
        }
    }

    /// For restrictions that name no block and no edge.
    fn common_view(&self, restrictions: &Restrictions) -> &Arc<View> {
        self.common_views[usize::from(restrictions.live_only)].get_or_init(|| View::of(self.graph(restrictions)))
    }

    fn other_view(&self, restrictions: &Restrictions) -> Arc<View> {
        let views = || self.other_views.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(view) = views().get(restrictions) {
            return Arc::clone(view);
        }
        let edges_only = Restrictions { excluded: BTreeSet::new(), ..restrictions.clone() };
        let graph = match (restrictions.excluded.is_empty(), restrictions.dead_edges.is_empty()) {
            (true, _) => self.graph(restrictions),
            (false, true) => Arc::clone(&self.common_view(&edges_only).graph),
            (false, false) => Arc::clone(&self.other_view(&edges_only).graph),
        };
        let mut views = views();
        if views.len() >= MAX_CACHED_VIEWS {
            views.clear();
        }
        Arc::clone(views.entry(restrictions.clone()).or_insert_with(|| View::of(graph)))
    }

    fn graph(&self, restrictions: &Restrictions) -> Arc<Graph> {
        let cfg = Cfg::from(Digraph::new(self.function.blocks.len(), |block| {
            let live = match restrictions.live_only {
                true => LiveSuccessors::of_block(self.module, self.function, block),
                false => LiveSuccessors::All,
            };
            self.successors(block, live, restrictions)
        }));
        Arc::new(Graph { cfg, shortcuts: OnceLock::new() })
    }

    fn successors(
        &self,
        block: BlockId,
        live: LiveSuccessors,
        restrictions: &Restrictions,
    ) -> impl Iterator<Item = BlockId> {
        let edges = self.function[block].successors.iter().copied().enumerate();
        edges
            .filter(move |&(place, to)| live.contains(place) && !restrictions.dead_edges.contains(&(block, to)))
            .map(|(_, to)| to)
    }
}

impl View {
    fn of(graph: Arc<Graph>) -> Arc<Self> {
        Arc::new(Self { graph, closure: OnceLock::new(), walks: AtomicU32::new(0) })
    }
}
