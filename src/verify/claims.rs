//! What is said of a SCoP beyond its model: which loops are free to run in any order, and its dependences.

use std::ops::Range;

use foldhash::HashMap;
use rustc_hash::FxHashSet;

use super::machine::LoopPlan;
use super::sets::Pairs;
use super::subject::Subject;
use crate::analyze::LoopReport;
use crate::ir::BlockId;
use crate::model::{AccessKind, Dependence, DependenceKind, Dependences, Parallelism, ReductionOperator, ScopInfo};

/// A loop that is called parallel, or a reduction.
pub(super) struct FreeLoop<'a> {
    pub report: &'a LoopReport,
    pub plan: LoopPlan,
    /// The arrays that it reduces into, with the positions of extrema.
    pub reduced: Vec<usize>,
    /// The arrays of which each iteration has a copy, and the parts of that list that the report names.
    pub private: Vec<usize>,
    pub first_private: Vec<usize>,
    pub last_private: Vec<usize>,
    pub counters: Vec<usize>,
    /// The index arrays that the user says hold no value twice.
    pub distinct: Vec<usize>,
}

impl<'a> FreeLoop<'a> {
    /// `None` if nothing is claimed for the loop. Fails with what is wrong with the claim's form.
    pub fn new(subject: &Subject<'a>, report: &'a LoopReport) -> Result<Option<Self>, String> {
        let reductions = match report.parallelism {
            Some(Parallelism::Parallel) => &[],
            Some(Parallelism::Reduction) => &report.reductions[..],
            _ => return Ok(None),
        };
        let arrays = |names: &[String]| names.iter().map(|name| subject.array(name)).collect::<Result<Vec<_>, _>>();
        let reduced = reductions.iter().flat_map(|reduction| reduction.positions.iter().chain([&reduction.array]));
        let reduced = reduced.map(|name| subject.array(name)).collect::<Result<Vec<_>, _>>()?;
        let (private, counters) = (arrays(&report.private)?, arrays(&report.counters_in_memory)?);
        let distinct = report.assumed.iter().filter_map(|fact| fact.strip_prefix("distinct="));
        let accesses = subject.statements.iter().flat_map(|statement| &statement.accesses);
        let counter_lines = accesses.clone().filter(|it| counters.contains(&it.array)).map(|it| it.model.line);
        let private_writes = accesses.filter(|access| {
            access.model.kind == AccessKind::Write && subject.is_memory(access.array) && private.contains(&access.array)
        });
        let header = subject.index.block(&report.header)?;
        let plan = LoopPlan {
            calls: Vec::new(),
            header,
            body: loop_body(subject, header),
            has_scalar_reduction: reduced.iter().any(|&array| !subject.is_memory(array)),
            may_round: reductions.iter().any(|reduction| {
                use ReductionOperator::{FAdd, FMax, FMin, FMul};
                matches!(reduction.operator, FAdd | FMul | FMin | FMax)
            }),
            has_positions: reductions.iter().any(|reduction| !reduction.positions.is_empty()),
            private_lines: private_writes.map(|access| access.model.line).collect(),
            lines_without_data: subject.invariants.iter().map(|load| load.line).chain(counter_lines).collect(),
        };
        Ok(Some(Self {
            report,
            plan,
            reduced,
            private,
            first_private: arrays(&report.first_private)?,
            last_private: arrays(&report.last_private)?,
            counters,
            distinct: distinct.map(|name| subject.array(name)).collect::<Result<_, _>>()?,
        }))
    }

    /// Whether each iteration uses an array only for itself.
    pub fn is_scratch(&self, array: usize) -> bool {
        self.private.contains(&array) && !self.first_private.contains(&array) && !self.last_private.contains(&array)
    }

    /// Such as `the loop at %for.cond is called parallel`.
    pub fn claim(&self) -> String {
        let verdict = if self.report.parallelism == Some(Parallelism::Parallel) { "parallel" } else { "a reduction" };
        format!("the loop at {} is called {verdict}", self.report.header)
    }

    /// Whether a NaN may tell the operators of its reductions apart.
    pub fn has_float_extremum(&self) -> bool {
        let mut operators = self.report.reductions.iter().map(|reduction| reduction.operator);
        operators.any(|operator| matches!(operator, ReductionOperator::FMin | ReductionOperator::FMax))
    }
}

/// The blocks that lead to `header`, and that the SCoP reaches only through it.
fn loop_body(subject: &Subject<'_>, header: BlockId) -> FxHashSet<BlockId> {
    let is_in_scop = |block: &BlockId| !subject.ends_at(*block);
    let successors = |block: BlockId| subject.function[block].successors.iter().copied().filter(is_in_scop);
    let before = reached(subject.entry, |block| successors(block).filter(move |_| block != header));
    let is_behind_header = |block: &BlockId| is_in_scop(block) && (*block == header || !before.contains(block));
    reached(header, |block| subject.index.predecessors[block.index()].iter().copied().filter(is_behind_header))
}

fn reached<I: Iterator<Item = BlockId>>(start: BlockId, next: impl Fn(BlockId) -> I) -> FxHashSet<BlockId> {
    let (mut reached, mut pending) = (FxHashSet::default(), vec![start]);
    while let Some(block) = pending.pop() {
        if reached.insert(block) {
            pending.extend(next(block));
        }
    }
    reached
}

/// A chain of loops that are called permutable.
pub(super) struct Band<'a> {
    pub loops: &'a [String],
    /// The statements of the innermost, and the number of loops around that.
    pub inner: Range<usize>,
    pub last_level: usize,
}

impl<'a> Band<'a> {
    pub fn new(scop: &ScopInfo, loops: &'a [String]) -> Result<Self, String> {
        let level = |statement: &crate::model::Statement| {
            (1..=statement.loops.len()).position(|depth| statement.loops[..depth].ends_with(loops))
        };
        let mut inside = scop.statements.iter().enumerate().filter_map(|(at, statement)| Some((at, level(statement)?)));
        let (first, last_level) = inside.next().ok_or_else(|| format!("no statement lies in {}", loops.join(", ")))?;
        Ok(Self { loops, inner: first..inside.next_back().map_or(first, |(at, _)| at) + 1, last_level })
    }
}

/// The kind of a dependence, its array, and the statements of its source and its sink.
pub(super) type EdgeKey<'a> = (DependenceKind, &'a str, &'a str, &'a str);

/// A SCoP's dependences, ready to be looked up.
pub(super) struct Published<'a> {
    pub parameters: Vec<&'a str>,
    raw: Pairs<'a>,
    war: Pairs<'a>,
    waw: Pairs<'a>,
    pub reduction: Pairs<'a>,
    /// Empty if the dependences are not split into edges.
    pub edges: HashMap<EdgeKey<'a>, Vec<(&'a Dependence, Pairs<'a>)>>,
}

impl<'a> Published<'a> {
    pub fn new(dependences: &'a Dependences, parameters: Vec<&'a str>) -> Result<Self, String> {
        let mut edges = HashMap::<_, Vec<_>>::default();
        for edge in &dependences.edges {
            let key = (edge.kind, edge.array.as_str(), edge.source.as_str(), edge.sink.as_str());
            edges.entry(key).or_default().push((edge, Pairs::new(&edge.relation)?));
        }
        let Dependences { raw, war, waw, reduction, .. } = dependences;
        let [raw, war, waw, reduction] = [raw, war, waw, reduction].map(|text| Pairs::new(text));
        Ok(Self { parameters, raw: raw?, war: war?, waw: waw?, reduction: reduction?, edges })
    }

    pub fn of_kind(&self, kind: DependenceKind) -> &Pairs<'a> {
        match kind {
            DependenceKind::Raw => &self.raw,
            DependenceKind::War => &self.war,
            DependenceKind::Waw => &self.waw,
        }
    }
}
