//! The [`DetectionContext`], and the order in which it is filled.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::accesses::{ByteAccess, Span};
use super::evolution::{ScalarEvolution, Scope};
use super::guards::{Guard, GuardId};
use super::obligation::Ledger;
use super::speculation::{FailedSpeculation, Stop};
use super::{ArrayShape, Blocked, Code, DomainId, MemoryAccess, Obstacle, Region, Step};
use crate::affine::{Conjunction, Linear, NamedConstraint, Point, Poly, Set};
use crate::cfg::{LoopId, Node};
use crate::facts::FunctionFacts;
use crate::ir::{BlockId, ValueId};

/// How often a region is started again without a guess that failed.
const MAX_ATTEMPTS: usize = 16;
/// The steps of work from which a copy of the context costs less than it is likely to save.
const MIN_CHECKPOINT_WORK: u64 = 2000;

/// The options that detection obeys.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub exact: bool,
    pub keep_going: KeepGoing,
    /// Whether the user vouches that no test of data leads to an error path.
    pub checks_pass: bool,
    pub context: Vec<NamedConstraint>,
    pub max_work: u64,
    /// Whether each assignment is a statement of its own.
    pub source_statements: bool,
    /// Whether the published model has the statements' bodies.
    pub bodies: bool,
    /// Whether the typed model is dropped once it is published, and so needs nothing for verdicts or new code.
    pub published_only: bool,
}

/// The obstacles after which an attempt goes on, only to find more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum KeepGoing {
    Never,
    /// Those that are found once the domains are known. Another attempt would have to find all those again.
    PastAccesses,
    Always,
}

/// All that was learnt about one region. Nothing in it is shared, because the same instruction may have different
/// subscripts in another region.
#[derive(Clone)]
pub(crate) struct DetectionContext<'a> {
    pub scope: Scope<'a>,
    pub evolution: ScalarEvolution<'a>,
    /// The region's code, in the original order.
    pub steps: Vec<Step>,
    pub domains: Vec<Set>,
    /// The [hull](Set::hull) of each of `domains`.
    pub(super) hulls: Vec<Rc<Conjunction>>,
    pub guards: Vec<Guard>,
    /// The branches on data that are not boxed.
    pub(super) data_tests: Vec<Blocked>,
    /// One for each of `domains`.
    pub(super) domain_guards: Vec<Option<GuardId>>,
    /// The accesses of each instruction, reads before writes. An array's enter together, once all fit its shape.
    pub accesses: FxHashMap<ValueId, SmallVec<[MemoryAccess; 1]>>,
    pub arrays: Vec<ArrayShape>,
    /// The loads that must be invariant.
    pub invariant_loads: Vec<ValueId>,
    /// The arrays that may alias, by index.
    pub alias_pairs: Vec<(usize, usize)>,
    pub affine_loops: Vec<LoopId>,
    /// The loops inside one statement, and what put them there.
    pub boxed_loops: Vec<(LoopId, Obstacle)>,
    /// The parameter values that the assumptions allow: those that satisfy the first and lie in the second.
    pub allowed: (Conjunction, Set),
    /// Values for all variables that one input gives, which meet the assumptions and make the loops go round.
    pub example: Option<Point>,
    /// Whether accesses that are affine on their own were approximated, as no shape fits them all.
    pub has_shapeless_array: bool,
    /// For each loop whose source counts up in steps of 1, that variable and its first value.
    pub source_counters: FxHashMap<LoopId, (ValueId, Poly)>,
    /// What each iteration adds to the phis of loop headers that grow by a constant. Only with debug information.
    pub constant_steps: FxHashMap<ValueId, i128>,
    /// Whether it rests on [`Settings::checks_pass`].
    pub assumes_checks_pass: bool,
    pub(super) recomputable: FxHashSet<ValueId>,
    pub settings: &'a Settings,
    pub(super) log: Vec<Obstacle>,
    pub(super) failed: FailedSpeculation,
    pub(super) domain_of: FxHashMap<Node, DomainId>,
    /// The loops that could go round twice before the last assumptions were made.
    pub(super) repeating_loops: Vec<LoopId>,
    pub(super) ledger: Ledger,
}

impl<'a> DetectionContext<'a> {
    /// The context of a region that can be modelled, or else the rejection log, with the root cause first.
    pub fn detect(
        facts: &'a FunctionFacts<'a>,
        region: &'a Region,
        settings: &'a Settings,
    ) -> Result<Self, Vec<Obstacle>> {
        let (mut failed, mut work, mut checkpoint) = (FailedSpeculation::default(), settings.max_work, None);
        for _ in 0..MAX_ATTEMPTS {
            let (mut context, accesses) = match checkpoint.take() {
                Some((context, accesses)) => (Self::resumed(context, failed, work), Ok(accesses)),
                None => {
                    let mut context = Self::new(facts, region, settings, failed, work);
                    let accesses = context.find_domains_and_accesses();
                    let kept = accesses.as_ref().ok().filter(|accesses| context.is_worth_a_checkpoint(accesses, work));
                    checkpoint = kept.map(|accesses| (context.clone(), accesses.clone()));
                    (context, accesses)
                }
            };
            match accesses.and_then(|accesses| context.find_arrays_and_example(accesses)) {
                _ if context.evolution.solver.is_exhausted() => break,
                Err(Stop::Retry) => checkpoint = None,
                Err(Stop::Reshape) => {}
                Ok(()) if context.log.is_empty() => return Ok(context),
                _ => return Err(context.log),
            }
            (failed, work) = (context.failed, context.evolution.solver.work_left());
        }
        Err(vec![Obstacle::at_end(facts, Code::TooComplex, region.entry())])
    }

    fn new(
        facts: &'a FunctionFacts<'a>,
        region: &'a Region,
        settings: &'a Settings,
        failed: FailedSpeculation,
        work: u64,
    ) -> Self {
        let scope = Scope::new(facts, region);
        Self {
            scope,
            evolution: ScalarEvolution::new(scope, settings, failed.clone(), work),
            steps: Vec::new(),
            domains: Vec::new(),
            hulls: Vec::new(),
            guards: Vec::new(),
            data_tests: Vec::new(),
            domain_guards: Vec::new(),
            accesses: FxHashMap::default(),
            arrays: Vec::new(),
            invariant_loads: Vec::new(),
            alias_pairs: Vec::new(),
            affine_loops: Vec::new(),
            boxed_loops: Vec::new(),
            allowed: Default::default(),
            example: None,
            has_shapeless_array: false,
            source_counters: FxHashMap::default(),
            constant_steps: FxHashMap::default(),
            assumes_checks_pass: false,
            recomputable: FxHashSet::default(),
            settings,
            log: Vec::new(),
            failed,
            domain_of: FxHashMap::default(),
            repeating_loops: Vec::new(),
            ledger: Ledger::default(),
        }
    }

    /// A checkpoint, with what the attempt after it has learnt and spent.
    fn resumed(self, failed: FailedSpeculation, work: u64) -> Self {
        self.evolution.solver.keep_only(work);
        Self { failed, ..self }
    }

    fn find_domains_and_accesses(&mut self) -> Result<Vec<ByteAccess>, Stop> {
        self.find_domains()?;
        let accesses = self.find_accesses()?;
        if self.log.is_empty() || self.settings.exact { Ok(accesses) } else { Err(Stop::Rejected) }
    }

    /// Whether a copy is cheap beside the work so far, and may well be needed: writes on different domains often have
    /// rows that no one length fits.
    fn is_worth_a_checkpoint(&self, accesses: &[ByteAccess], budget: u64) -> bool {
        let solver = &self.evolution.solver;
        let has_stride = |span: &Span| span.offset.terms().iter().any(|it| it.0.degree() > 1 && solver.varies(&it.0));
        let mut writes = accesses.iter().filter(|access| access.is_write && access.spans().iter().any(has_stride));
        budget - solver.work_left() >= MIN_CHECKPOINT_WORK
            && writes.next().is_some_and(|first| writes.any(|other| other.domain != first.domain))
    }

    fn find_arrays_and_example(&mut self, accesses: Vec<ByteAccess>) -> Result<(), Stop> {
        self.find_arrays(accesses)?;
        self.evolution.premises.may_assume = false;
        self.allowed = self.evolution.premises.assumptions.allowed(&self.evolution.solver);
        self.find_recomputable_values();
        self.find_example()
    }

    /// Logs an obstacle. The attempt goes on only to find more.
    pub(super) fn reject(&mut self, obstacle: Obstacle) -> Result<(), Stop> {
        if obstacle.code == Code::DataDependentCheck && self.settings.checks_pass {
            self.assumes_checks_pass = true;
            return Ok(());
        } else if !self.log.contains(&obstacle) {
            self.log.push(obstacle);
        }
        match self.settings.keep_going {
            KeepGoing::Always => Ok(()),
            KeepGoing::PastAccesses if !self.steps.is_empty() => Ok(()),
            _ => Err(Stop::Rejected),
        }
    }

    /// The headers of the collapsed loops that were worth cutting: all their strips are affine, and each array has a shape.
    pub fn collapsed_loops(&self) -> impl Iterator<Item = BlockId> {
        let (loops, strips) = (self.scope.facts.flow.loops, &self.scope.facts.normalized.strips);
        let is_affine = |header| loops.headed_by(header).is_some_and(|id| self.affine_loops.contains(&id));
        let innermost = strips.chunk_by(|outer, inner| outer.collapsed == inner.collapsed).filter_map(<[_]>::last);
        innermost.filter(move |it| is_affine(it.header) && !self.has_shapeless_array).map(|it| it.collapsed)
    }

    pub fn domain(&self, id: DomainId) -> &Set {
        &self.domains[id.0]
    }

    /// Whether a loop's header can run a second time for some of these parameter values.
    pub(super) fn can_repeat(&mut self, id: LoopId, domain: DomainId, cases: &Set) -> bool {
        let second = Linear::at_least(self.evolution.counter(id), 1);
        let points = self
            .domain(domain)
            .disjuncts()
            .iter()
            .flat_map(|runs| cases.disjuncts().iter().map(move |case| runs.and(case)));
        points.into_iter().any(|points| !self.evolution.solver.is_empty(&points.with(second.clone())))
    }
}
