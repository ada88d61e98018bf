//! Adds dependences and each loop's parallelism to a report.

use std::cell::LazyCell;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::user_facts::UserFact;
use super::{Audit, FunctionReport, LoopReport, LoopStatus, Options, conditions};
use crate::deps::{
    Conflict, Directive, LoopUpdate, Private, Publisher, Reordering, Site, Solver, Verdict, written_arrays,
};
use crate::detect::Code;
use crate::model::{Blocker, BlockerCause, Dependence, Dependences, Limit, LoopReduction, Parallelism, ScopInfo};
use crate::scop::{ArrayId, LoopId, ReductionOperator, Scop};

/// Which dependences are computed beside the verdicts.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    None,
    /// Those that keep a loop sequential, or make a directive race.
    Blocking,
    All,
}

impl FunctionReport {
    /// Fills [`ScopInfo::dependences`](crate::ScopInfo::dependences) of every SCoP, and gives every loop its [`LoopReport::parallelism`] with its
    /// reductions, its private scalars and what blocks it. SCoPs run in parallel on the current rayon pool.
    pub fn compute_dependences(&mut self, options: &Options) {
        self.judge_loops(options, Wanted::All);
    }

    /// Gives every loop the verdict that [`Self::compute_dependences`] would, many times faster. It computes no
    /// dependences, so a [`Blocker`] only names the array.
    pub fn classify_loops(&mut self, options: &Options) {
        self.judge_loops(options, Wanted::None);
    }

    /// As [`Self::classify_loops`], and each [`Blocker`] has its dependence.
    #[cfg(feature = "cli")]
    pub(crate) fn explain_loops(&mut self, options: &Options) {
        self.judge_loops(options, Wanted::Blocking);
    }

    fn judge_loops(&mut self, options: &Options, dependences: Wanted) {
        let with_dependences = dependences == Wanted::All;
        let mut loops_by_scop: Vec<Vec<&mut LoopReport>> = self.scops.iter().map(|_| Vec::new()).collect();
        for report in &mut self.loops {
            match (report.status, report.scop.and_then(|scop| loops_by_scop.get_mut(scop))) {
                (LoopStatus::Affine, Some(loops)) => loops.push(report),
                (LoopStatus::Approximated, _) => {
                    report.block(BlockerCause::Approximated, "it is approximated inside one statement".into());
                }
                _ => report.block(BlockerCause::Rejected, "it lies in no SCoP".into()),
            }
        }
        self.scops.par_iter_mut().zip(loops_by_scop).for_each(|(info, mut loops)| match info.typed() {
            Ok(scop) => {
                let dependences = judge_scop((info, &scop), &mut loops, options, dependences);
                if with_dependences {
                    (info.dependences, info.dependences_error) = (dependences, None);
                }
            }
            Err(error) => {
                loops.iter_mut().for_each(|report| report.block(BlockerCause::InvalidModel, error.to_string()));
                if with_dependences {
                    (info.dependences, info.dependences_error) = (None, Some(error.to_string()));
                }
            }
        });
    }
}

fn judge_scop(
    (info, scop): (&ScopInfo, &Scop),
    loops: &mut [&mut LoopReport],
    options: &Options,
    dependences: Wanted,
) -> Option<Dependences> {
    let (mut solver, arrays) = (Solver::new(scop, options.max_isl_operations), written_arrays(scop));
    let is_distinct = |id: &ArrayId| options.facts().any(|fact| fact == UserFact::Distinct(&scop[*id].name));
    solver.distinct = (0..scop.arrays.len()).map(ArrayId).filter(is_distinct).collect();
    // A collapsed loop goes by the first of its dimensions.
    let ids: FxHashMap<_, _> = scop.loops.iter().enumerate().rev().map(|(at, it)| (&*it.header, LoopId(at))).collect();
    let ids: Vec<_> = loops.iter().map(|report| ids.get(&*report.header).copied()).collect();
    // The verdicts come first, so that what they get of the budget does not depend on `dependences`.
    let judge = |id: &Option<LoopId>| match *id {
        Some(id) => (solver.judge(&arrays, id), solver.limit()),
        None => (Verdict::Reorderable(Reordering::default()), None),
    };
    let verdicts: Vec<_> = ids.iter().map(judge).collect();
    let (mut directives, mut wanted) = (FxHashMap::default(), vec![Vec::new(); loops.len()]);
    for (at, (verdict, _)) in verdicts.iter().enumerate() {
        match verdict {
            Verdict::Reorderable(reordering) => {
                directives.extend(ids[at].map(|id| (id, solver.directive(id, reordering))))
            }
            Verdict::Blocked(conflict) => wanted[at] = solver.wanted_distinct(&arrays, conflict),
        }
    }
    let blocks = |site: &Site| {
        let mut judged = ids.iter().zip(&verdicts).zip(loops.iter());
        judged.any(|((id, (verdict, _)), report)| {
            let is_cause = matches!(verdict, Verdict::Blocked(conflict) if conflict.array() == site.access.array);
            (is_cause || report.worksharing.is_some()) && id.is_some_and(|id| site.is_in(id))
        })
    };
    let flow =
        (dependences != Wanted::None).then(|| solver.flow_among(|site| dependences == Wanted::All || blocks(site)));
    let of_model = LazyCell::new(|| conditions::of_model(info));
    let mut scratch = FxHashSet::default();
    let distinct = |array: &ArrayId| UserFact::Distinct(&scop[*array].name);
    for (((report, (verdict, limit)), id), wanted) in loops.iter_mut().zip(verdicts).zip(ids).zip(wanted) {
        match verdict {
            Verdict::Reorderable(reordering) => {
                report.allow(scop, &reordering);
                let own = reordering.private.iter().filter(|it| !it.is_first && !it.is_last);
                scratch.extend(own.filter_map(|it| Some((id?, it.array))));
                let checks = info.assumes_checks_pass.then_some(UserFact::ChecksPass);
                let facts: Vec<_> = reordering.distinct.iter().map(distinct).chain(checks).collect();
                report.assumed = facts.iter().map(UserFact::to_string).collect();
                report.conditions.extend(facts.into_iter().map(UserFact::in_words));
                report.conditions.extend(id.into_iter().flat_map(|id| conditions::of_aliasing(scop, id)));
                report.conditions.extend_from_slice(&of_model);
                report.advise(scop, id, &directives);
            }
            Verdict::Blocked(conflict) => {
                let edge = flow.as_ref().and_then(|flow| solver.explain(&conflict, flow));
                let dependence = edge.map(|edge| Publisher::new(&mut solver).describe(&edge));
                let limit = limit.filter(|_| conflict.is_undecided);
                let cause = if limit.is_some() { BlockerCause::Quota } else { BlockerCause::Dependence };
                let message = describe(&conflict, dependence.as_ref(), limit);
                let assume = wanted.iter().map(|array| distinct(array).to_string()).collect();
                report.set_blocker(Blocker { cause, message, dependence, uncertain: !conflict.is_exact, assume });
            }
        }
        report.audit(&mut solver, &arrays, id, flow.as_ref());
    }
    let flow = flow.filter(|_| dependences == Wanted::All)?;
    let mut dependences = Publisher::new(&mut solver).summary(&flow);
    let header = |id: LoopId| scop[id].header.clone();
    let bands = solver.bands(&flow, |id, array| scratch.contains(&(id, array)));
    // What holds for one dimension of a collapsed loop says nothing of the source's loop.
    let is_whole = |id: &LoopId| {
        scop.dimensions(*id).len() == 1 && id.0.checked_sub(1).is_none_or(|it| scop.dimensions(LoopId(it)).len() == 1)
    };
    let bands = bands.into_iter().filter(|band| band.iter().all(is_whole));
    dependences.permutable = bands.map(|band| band.into_iter().map(header).collect()).collect();
    let fusions = solver.fusions(&flow).into_iter().filter(|pair| pair.iter().all(is_whole));
    dependences.fusable = fusions.map(|pair| pair.map(header)).collect();
    Some(dependences)
}

fn describe(conflict: &Conflict<'_>, dependence: Option<&Dependence>, limit: Option<Limit>) -> String {
    let verb = if conflict.is_exact { "carries" } else { "may carry" };
    let cause = limit.map(|limit| format!(", as {limit}")).unwrap_or_default();
    match dependence {
        Some(dependence) => format!("it {verb} {dependence}{cause}"),
        None => format!("it {verb} a dependence on {}{cause}", conflict.sites[0].array.name),
    }
}

impl LoopReport {
    fn allow(&mut self, scop: &Scop, Reordering { reductions, private, counters, .. }: &Reordering) {
        self.clear_verdict();
        self.parallelism = Some(if reductions.is_empty() { Parallelism::Parallel } else { Parallelism::Reduction });
        let reduction = |LoopUpdate { array, mark, positions }: &LoopUpdate| LoopReduction {
            array: scop[*array].name.clone(),
            operator: mark.operator,
            needs_reassociation: mark.needs_reassociation,
            positions: positions.iter().map(|&it| scop[it].name.clone()).collect(),
        };
        self.reductions = reductions.iter().map(reduction).collect();
        let names = |test: fn(&Private) -> bool| {
            private.iter().filter(|it| test(it)).map(|it| scop[it.array].name.clone()).collect()
        };
        (self.private, self.first_private, self.last_private) =
            (names(|_| true), names(|it| it.is_first), names(|it| it.is_last));
        let rounded = self.reductions.iter().filter(|it| {
            it.needs_reassociation && matches!(it.operator, ReductionOperator::FAdd | ReductionOperator::FMul)
        });
        self.conditions = rounded.map(|it| format!("`{}` may be rounded differently", it.array)).collect();
        let positions = self.reductions.iter().flat_map(|it| &it.positions);
        self.conditions.extend(positions.map(|position| format!("`{position}` may be that of any tie")));
        self.counters_in_memory = counters.iter().map(|&it| scop[it].name.clone()).collect();
    }

    fn advise(&mut self, scop: &Scop, id: Option<LoopId>, directives: &FxHashMap<LoopId, Result<Directive, String>>) {
        match id.map(|id| (id, &directives[&id])) {
            Some((id, Ok(directive))) => {
                self.openmp = Some(directive.text(scop, id, |inner| directives.get(&inner)?.as_ref().ok()));
                self.conditions.extend_from_slice(&directive.conditions);
            }
            Some((_, Err(reason))) => self.no_openmp_because = Some(reason.clone()),
            None => self.no_openmp_because = Some("it never runs".into()),
        }
    }

    /// For a loop that was not analysed.
    fn block(&mut self, cause: BlockerCause, message: String) {
        let has_check = self.reasons.first().is_some_and(|it| it.code == Code::DataDependentCheck.explanation().code);
        let assume = has_check.then(|| UserFact::ChecksPass.to_string()).into_iter().collect();
        self.audit = self.worksharing.as_ref().map(|_| Audit::unknown(&message));
        self.set_blocker(Blocker { cause, message, dependence: None, uncertain: false, assume });
    }

    fn set_blocker(&mut self, blocker: Blocker) {
        self.clear_verdict();
        (self.parallelism, self.blocked_by) = (Some(Parallelism::Sequential), Some(blocker));
    }

    fn clear_verdict(&mut self) {
        (self.reductions, self.private, self.first_private, self.last_private, self.counters_in_memory) =
            Default::default();
        (self.openmp, self.no_openmp_because, self.conditions, self.assumed, self.blocked_by) = Default::default();
    }
}
