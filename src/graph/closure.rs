//! The transitive closure of a graph, as runs of component numbers.
//!
//! Components are numbered along a depth-first search, so what one reaches is a few long runs: the bit set of the
//! textbook closure, run-length coded (Agrawal, Borgida and Jagadish, 1989). Compilers' graphs need one or two each.

use std::ops::Range;

use super::{Components, Digraph, Node};

/// Building gives up once it has copied this many runs for each node and edge, beyond a fixed allowance.
const RUNS_PER_ITEM: usize = 8;
const FREE_RUNS: usize = 1 << 16;

/// Answers whether one node reaches another without a search.
#[derive(Clone, Debug)]
pub(crate) struct Closure<N> {
    components: Components<N>,
    /// Each component's part of `runs`.
    rows: Vec<Range<u32>>,
    /// Inclusive, and within one row sorted and apart.
    runs: Vec<(u32, u32)>,
}

impl<N: Node> Closure<N> {
    /// `None` if the closure would take more than linear time or memory.
    pub fn new(graph: &Digraph<N>) -> Option<Self> {
        let components = Components::new(graph);
        let size: usize = graph.nodes().map(|node| 1 + graph.successors(node).len()).sum();
        let mut allowance = (FREE_RUNS + RUNS_PER_ITEM * size).min(u32::MAX as usize);
        let mut rows = vec![0..0; components.len()];
        let mut runs: Vec<(u32, u32)> = Vec::with_capacity(components.len());
        let mut gathered = Vec::new();
        for component in (0..components.len() as u32).rev() {
            for &next in components.members(component).iter().flat_map(|&node| graph.successors(node)) {
                let row: &Range<u32> = &rows[components.of(next) as usize];
                allowance = allowance.checked_sub(row.len())?;
                gathered.extend_from_slice(&runs[row.start as usize..row.end as usize]);
            }
            gathered.sort_unstable();
            let start = runs.len() as u32;
            let mut open = (component, component);
            for (first, last) in gathered.drain(..) {
                if first <= open.1 + 1 {
                    open.1 = open.1.max(last);
                } else {
                    runs.push(std::mem::replace(&mut open, (first, last)));
                }
            }
            runs.push(open);
            rows[component as usize] = start..runs.len() as u32;
        }
        Some(Self { components, rows, runs })
    }

    /// Whether a path of zero or more edges leads from one node to the other.
    pub fn reaches(&self, from: N, to: N) -> bool {
        let (row, goal) = (&self.rows[self.components.of(from) as usize], self.components.of(to));
        let runs = &self.runs[row.start as usize..row.end as usize];
        runs.get(runs.partition_point(|&(_, last)| last < goal)).is_some_and(|&(first, _)| first <= goal)
    }
}
