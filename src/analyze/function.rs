//! The analysis of one function, from its blocks to its report.

use super::search::Search;
use super::survey::Survey;
use super::timings::{Phase, Timings};
use super::{FunctionReport, Options, verdicts};
use crate::cfg::{Cfg, Dominators, Loops, without_error_paths};
use crate::detect::Settings;
use crate::facts::{FlowGraph, FunctionFacts, Poison, Ranges};
use crate::ir::{BlockId, Function, Module};
use crate::normalize::Callees;

/// How often counters in memory are tried again in loops further in.
const MAX_FORWARDING_ROUNDS: usize = 4;
/// With so many loops, some region is sure to need ranges, and all the others would wait while they are set up.
const MANY_LOOPS: usize = 64;

/// What the analyses of all the functions of a module share.
pub(super) struct Analysis<'a> {
    pub module: &'a Module,
    pub callees: Callees<'a>,
    pub options: &'a Options,
    pub settings: Settings,
    pub timings: Timings,
}

fn shape(function: &Function) -> (Cfg, Dominators, Loops) {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    (cfg, dominators, loops)
}

impl<'a> Analysis<'a> {
    /// Fills in the loops and SCoPs of a function's report.
    pub fn fill(&self, input: &'a Function, report: &mut FunctionReport) {
        let (module, timings) = (self.module, &self.timings);
        if !input.may_have_cycle() {
            return;
        }
        let (cfg, dominators, loops) = timings.measure(Phase::ControlFlow, || shape(input));
        let names = |cycle: &Vec<BlockId>| {
            cycle.iter().map(|&block| format!("%{}", module.spelling(input[block].name))).collect()
        };
        report.irreducible = loops.irreducible().iter().map(names).collect();
        if loops.len() == 0 {
            return;
        }
        let mut refused = Vec::new();
        for _ in 0..MAX_FORWARDING_ROUNDS {
            let failed = self.search(input, (&cfg, &dominators, &loops), &refused, report);
            if failed.is_empty() {
                return;
            }
            refused.extend(failed);
        }
        let headers: Vec<_> = loops.ids().map(|id| loops.header(id)).collect();
        self.search(input, (&cfg, &dominators, &loops), &headers, report);
    }

    /// Fills in the report, unless no SCoP holds some loops with forwarded counters or strips. It then returns their headers.
    fn search(
        &self,
        input: &'a Function,
        (cfg, dominators, loops): (&Cfg, &Dominators, &Loops),
        refused: &[BlockId],
        report: &mut FunctionReport,
    ) -> Vec<BlockId> {
        let (module, timings) = (self.module, &self.timings);
        let normalized =
            timings.measure(Phase::Normalize, || self.callees.normalize(input, cfg, dominators, loops, refused));
        let function = normalized.function();
        let changed = (!normalized.is_unchanged()).then(|| timings.measure(Phase::ControlFlow, || shape(function)));
        let (cfg, dominators, loops) =
            changed.as_ref().map_or((cfg, dominators, loops), |(cfg, dominators, loops)| (cfg, dominators, loops));
        let ranges = Ranges::new(FlowGraph { module, function, cfg, dominators, loops }, Poison::Wraps);
        rayon::in_place_scope(|scope| {
            if loops.len() >= MANY_LOOPS {
                scope.spawn(|_| ranges.prepare());
            }
            let live = timings.measure(Phase::ControlFlow, || without_error_paths(module, function, cfg));
            let facts = timings.measure(Phase::ControlFlow, || FunctionFacts::new(&ranges, &normalized, &live));
            let survey = timings.measure(Phase::ControlFlow, || Survey::new(&facts, self.options.max_depth));
            let findings = Search { facts: &facts, survey, settings: &self.settings, timings }.run();
            let failed = findings.unconfirmed(&normalized);
            if failed.is_empty() {
                timings.measure(Phase::Explain, || verdicts::fill(report, &facts, findings, self.options));
            }
            failed
        })
    }
}
