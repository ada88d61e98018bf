//! The facade: from a module to its verdicts and models. Knows nothing of files or terminals.

mod audit;
mod conditions;
mod drawing;
#[cfg(feature = "cli")]
mod extent;
mod function;
mod options;
mod parallelism;
mod report;
mod search;
mod sketch;
mod survey;
mod timings;
mod user_facts;
mod verdicts;
mod versions;
mod worksharing;

pub use crate::facts::Location;
pub use audit::{Audit, AuditOutcome};
pub use options::Options;
pub use report::{FileReport, FunctionReport, InlinedLoop, LoopReport, LoopStatus, LoopVersion, Reason, Report};
pub use sketch::{Sketch, SourceCounter};
pub use timings::Timings;
pub use worksharing::Worksharing;
#[cfg(feature = "cli")]
pub(crate) use {conditions::remoteness, extent::Extents};

use std::cmp::Reverse;

use rayon::prelude::*;

use self::function::Analysis;
use self::user_facts::UserFact;
use crate::affine::NamedConstraint;
use crate::detect::{KeepGoing, Settings};
use crate::facts::location;
use crate::ir::{GlobalId, Module, ParseError, demangle};
use crate::normalize::Callees;

/// Finds and models the SCoPs of every function, in parallel on the current rayon pool.
pub fn analyze(module: &Module, options: &Options) -> Vec<FunctionReport> {
    analyze_matching(module, options, |_| true)
}

/// As [`analyze`], for the functions whose IR name or demangled name passes `wanted`.
pub fn analyze_matching(
    module: &Module,
    options: &Options,
    wanted: impl Fn(&str) -> bool + Sync,
) -> Vec<FunctionReport> {
    analyze_timed(module, options, wanted).0
}

/// As [`analyze_matching`], with the time that each phase took.
pub fn analyze_timed(
    module: &Module,
    options: &Options,
    wanted: impl Fn(&str) -> bool + Sync,
) -> (Vec<FunctionReport>, Timings) {
    analyze_selected(module, options, |name, demangled| wanted(name) || demangled.is_some_and(&wanted), |report| report)
}

/// As [`analyze_timed`], where `is_selected` gets both names of a function at once. Each report goes to `finish` as soon
/// as it is made, so that the next can reuse its memory.
pub(crate) fn analyze_selected<T: Send>(
    module: &Module,
    options: &Options,
    is_selected: impl Fn(&str, Option<&str>) -> bool + Sync,
    finish: impl Fn(FunctionReport) -> T + Sync,
) -> (Vec<T>, Timings) {
    let context =
        options.context.iter().flat_map(|text| NamedConstraint::parse_all(text).unwrap_or_default()).collect();
    let checks_pass = options.facts().any(|fact| fact == UserFact::ChecksPass);
    let settings = Settings {
        exact: options.exact,
        keep_going: if options.keep_going { KeepGoing::Always } else { KeepGoing::Never },
        checks_pass,
        context,
        max_work: options.max_work,
        source_statements: options.source_statements,
        bodies: options.bodies,
        published_only: options.published_only,
    };
    let analysis = Analysis { module, callees: Callees::new(module), options, settings, timings: Timings::default() };
    let blank = |id: GlobalId| {
        let global = module.global(id);
        let name = module.plain_name(global.name).into_owned();
        let demangled = match worksharing::outlined_from(&name) {
            Some(parent) => Some(demangle(parent).unwrap_or_else(|| parent.into())),
            None => module.demangled(id).map(String::from),
        };
        is_selected(&name, demangled.as_deref()).then(|| FunctionReport {
            name,
            demangled,
            line: global.line,
            ..FunctionReport::default()
        })
    };
    // The longest start first, so that none of them is left to run alone at the end.
    let mut functions: Vec<_> = module.own_functions().iter().enumerate().collect();
    functions.sort_by_key(|(_, function)| Reverse(function.blocks.len()));
    let reports = functions.into_iter().par_bridge().filter_map(|(place, function)| {
        let mut report = blank(function.global)?;
        report.source = location(module, function.debug);
        analysis.fill(function, &mut report);
        Some(((report.line, place), finish(report)))
    });
    let mut reports: Vec<_> = reports.collect();
    let unread =
        |(id, error): &(GlobalId, ParseError)| Some(FunctionReport { error: Some(error.to_string()), ..blank(*id)? });
    reports.extend(module.unread.iter().filter_map(unread).map(|report| ((report.line, usize::MAX), finish(report))));
    reports.sort_by_key(|&(place, _)| place);
    (reports.into_iter().map(|(_, finished)| finished).collect(), analysis.timings)
}
