//! The variables and the budget of one SCoP's analysis, and whether a set has a point for valid parameters.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::parts::Parts;
use crate::affine::{self, Conjunction, Interval, Linear, Set, Var, VarKind};
use crate::isl::{self, Context};
use crate::model::Limit;
use crate::scop::{ArrayId, Scop};

/// The steps on machine integers that take about as long as one operation of isl.
const STEPS_PER_OPERATION: u64 = 8;
/// isl's numbers grow as it works, and its operations get slower. So one question gets only a share of the budget,
/// and one that needs more counts several times.
const QUESTION_SHARE: u64 = 16;
const CUT_OFF_WEIGHT: u64 = 4;
/// Places the sink's counters after all of the source's, so that a constraint is printed as a bound on them.
const SINK_DEPTH: u32 = 1 << 16;

/// The earlier or the later of two instances.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Source,
    Sink,
}

impl Side {
    pub fn other(self) -> Self {
        if self == Self::Source { Self::Sink } else { Self::Source }
    }

    /// `own` and `other`, with the source's first.
    pub fn pair<T>(self, own: T, other: T) -> [T; 2] {
        if self == Self::Source { [own, other] } else { [other, own] }
    }
}

/// Answers questions about pairs of instances of one SCoP, within one budget.
pub(crate) struct Solver<'a> {
    pub(super) scop: &'a Scop,
    /// The model's variables and those below. It has learnt what all valid parameters have in common.
    pub(super) space: affine::Solver,
    /// For each side, a variable for each level of a nest.
    counters: [Vec<Var>; 2],
    deltas: Vec<Linear>,
    /// The subscripts of the element that both sides touch.
    pub(super) elements: Vec<Var>,
    /// Stands for a form whose bounds are sought.
    pub(super) probe: Var,
    pub(super) parts: Parts,
    /// The arrays on which something was taken to conflict that may not.
    pub(super) approximated: Vec<ArrayId>,
    /// The number of questions so far that could not be decided.
    pub(super) doubts: usize,
    /// The arrays that are taken to hold no value twice.
    pub distinct: Vec<ArrayId>,
    facts: Conjunction,
    cases: Set,
    /// The valid values of some parameters.
    shadows: FxHashMap<Vec<Var>, Rc<Set>>,
    quota: u64,
    isl: OnceCell<Context>,
    has_cut_isl_off: bool,
}

/// The same variables with nothing learnt about them.
pub(super) fn unlearnt(space: &affine::Solver, work: u64) -> affine::Solver {
    let mut copy = affine::Solver::new(work);
    copy.reserve(space.vars().len());
    for var in space.vars() {
        copy.var(space.kind(var).clone(), space.depth(var), space.inherent_bounds(var));
    }
    copy
}

impl<'a> Solver<'a> {
    /// `quota` is the budget in isl's operations, or 0 for none.
    pub fn new(scop: &'a Scop, quota: u64) -> Self {
        let mut space = unlearnt(&scop.solver, steps(quota));
        let mut var = |kind, depth| space.var(kind, depth, Interval::default());
        let depth = scop.statements.iter().map(|statement| statement.loops.len()).max().unwrap_or(0) as u32;
        let rank = scop.arrays.iter().map(|array| array.rank).max().unwrap_or(0) as u32;
        let counters: [Vec<_>; 2] = [0, 1].map(|side| {
            (0..depth).map(|level| var(VarKind::Placeholder(2 * level + side), side * SINK_DEPTH + level + 1)).collect()
        });
        let delta = |(&source, &sink)| Linear::from_terms([(source, -1), (sink, 1)], 0).expect("its numbers are small");
        let deltas = counters[0].iter().zip(&counters[1]).map(delta).collect();
        let elements =
            (0..rank).map(|dimension| var(VarKind::Subscript(dimension), affine::Solver::INNERMOST)).collect();
        let probe = var(VarKind::Placeholder(u32::MAX), affine::Solver::INNERMOST);
        let (known, assumed) = (scop.context.disjuncts(), scop.assumptions.1.disjuncts());
        let facts = scop.assumptions.0.and(&scop.context.hull()).and(&scop.assumptions.1.hull());
        let cases = match known {
            [_] => scop.assumptions.1.clone(),
            _ => known.iter().flat_map(|first| assumed.iter().map(|second| first.and(second))).collect(),
        };
        facts.constraints().iter().for_each(|fact| space.learn(fact));
        let (approximated, shadows, isl) = Default::default();
        let parts = Parts::new(scop);
        Self {
            scop,
            space,
            counters,
            deltas,
            elements,
            probe,
            parts,
            approximated,
            doubts: 0,
            distinct: Vec::new(),
            facts,
            cases,
            shadows,
            quota,
            isl,
            has_cut_isl_off: false,
        }
    }

    pub(super) fn counters(&self, side: Side) -> &[Var] {
        &self.counters[side as usize]
    }

    /// How many iterations of the loop at `level` the sink runs after the source.
    pub(super) fn delta(&self, level: usize) -> Linear {
        self.deltas[level].clone()
    }

    /// Lets isl answer one question, with its share of the budget. Each operation counts `weight` times.
    pub(super) fn with_isl<T>(&mut self, weight: u64, question: impl FnOnce(&Context) -> isl::Result<T>) -> Option<T> {
        let context = self.isl.get_or_init(|| Context::with_deadline(self.quota));
        let (answer, operations) = context.metered(self.quota.div_ceil(QUESTION_SHARE * weight), || question(context));
        let is_cut_off = matches!(answer, Err(isl::Error::Quota));
        self.has_cut_isl_off |= is_cut_off;
        let weight = weight * if is_cut_off { CUT_OFF_WEIGHT } else { 1 };
        self.space.spend(operations.saturating_mul(weight * STEPS_PER_OPERATION).try_into().unwrap_or(usize::MAX));
        answer.ok()
    }

    /// Whether more than half of the steps are left. The rest is kept for the coarser answers.
    pub(super) fn is_affluent(&self) -> bool {
        self.space.work_left() > steps(self.quota) / 2
    }

    /// What has made an answer coarser, if a limit has.
    pub fn limit(&self) -> Option<Limit> {
        match self.isl.get() {
            Some(context) if context.has_missed_deadline() => Some(Limit::Deadline),
            _ if !self.is_affluent() || self.has_cut_isl_off => Some(Limit::Budget),
            _ => None,
        }
    }

    /// Whether a set may have a point for valid parameters. Only if it adds to [`Self::doubts`] may it have none.
    pub(super) fn occurs(&mut self, set: &Conjunction) -> bool {
        if set.is_contradiction() {
            return false;
        }
        let valid = self.valid_values(set);
        valid.disjuncts().iter().any(|case| {
            let points = set.and(case);
            let shadow = self.project(&points, |_| true);
            let answer = match shadow.set.is_contradiction() {
                true => Some(false),
                false if shadow.is_exact => Some(true),
                false => self.has_point_by_isl(&points),
            };
            self.doubts += usize::from(answer.is_none());
            answer.unwrap_or(true)
        })
    }

    /// The valid values of the parameters that a set mentions, or somewhat more.
    pub(super) fn valid_values(&mut self, set: &Conjunction) -> Rc<Set> {
        let mut used = self.with_dividends(set.vars());
        used.retain(|&var| matches!(self.space.kind(var), VarKind::Parameter(_)));
        if let Some(known) = self.shadows.get(&used) {
            return known.clone();
        }
        let is_other = |var| !used.contains(&var);
        let shadow = |case| self.project(&self.facts.and(case), is_other).set;
        let valid = Rc::new(self.cases.disjuncts().iter().map(shadow).collect::<Set>());
        self.shadows.insert(used, valid.clone());
        valid
    }

    /// The variables and all that lie under their floors, in order.
    pub(super) fn with_dividends(&self, vars: impl Iterator<Item = Var>) -> Vec<Var> {
        let (mut found, mut next) = (Vec::with_capacity(16), 0);
        let add = |found: &mut Vec<Var>, var| found.extend((!found.contains(&var)).then_some(var));
        vars.for_each(|var| add(&mut found, var));
        while let Some(&var) = found.get(next) {
            if let VarKind::Floor(dividend, _) = self.space.kind(var) {
                dividend.vars().for_each(|var| add(&mut found, var));
            }
            next += 1;
        }
        found.sort_unstable();
        found
    }
}

fn steps(quota: u64) -> u64 {
    if quota == 0 { u64::MAX } else { quota.saturating_mul(STEPS_PER_OPERATION) }
}
