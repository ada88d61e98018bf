//! Analyses programs, verifies their models, verdicts and dependences, and exports them.

use scopkit::export::{ExportOptions, Format};
use scopkit::model::Parallelism;
use scopkit::{FunctionReport, LoopStatus, Options, Verdict, VerifyOptions, verify_function};

use super::tally::{Subject, Tally};

/// Many programs find more faults than many runs of each.
const RUNS_PER_SCOP: u32 = 6;
/// A few programs would take most of the time, so only the sampled ones get the full budgets.
const STEPS_PER_SCOP: u64 = 16_000;
const ISL_OPERATIONS: u64 = 200_000;

pub fn judge(subject: &Subject, tally: &mut Tally) {
    let (mut analysis, mut options) = (Options::default(), VerifyOptions::default());
    (options.seed, options.runs) = (subject.seed, RUNS_PER_SCOP);
    if !subject.is_sampled() {
        (analysis.max_isl_operations, options.max_steps) = (ISL_OPERATIONS, Some(STEPS_PER_SCOP));
    }
    for mut function in subject.analyze(&analysis) {
        let mut faults = add_dependences(&mut function, &analysis);
        if subject.is_sampled() {
            faults.extend(export_faults(&function));
        }
        faults.into_iter().for_each(|fault| tally.fail(fault));
        for report in &function.loops {
            tally.add("loops", 1);
            tally.add("loops affine", (report.status == LoopStatus::Affine).into());
            tally.add("loops parallel", (report.parallelism == Some(Parallelism::Parallel)).into());
            tally.add("loops with reductions", (report.parallelism == Some(Parallelism::Reduction)).into());
        }
        for verdict in verify_function(subject.module, &function, &options) {
            match verdict {
                Verdict::Confirmed { dependences, reordered_loops, .. } => {
                    tally.add("SCoPs confirmed", 1);
                    tally.add("loops reordered", reordered_loops.len() as u64);
                    tally.add("dependences", dependences);
                }
                Verdict::Mismatch { parameters, difference, .. } => {
                    tally.fail(format!("{difference}\n  for {parameters:?}"));
                }
                _ => tally.add("SCoPs not run", 1),
            }
        }
    }
}

/// Computes a function's dependences and verdicts, and returns what went wrong.
pub fn add_dependences(function: &mut FunctionReport, options: &Options) -> Vec<String> {
    function.compute_dependences(options);
    let errors = function.scops.iter().filter_map(|scop| scop.dependences_error.as_ref());
    errors.map(|error| format!("there are no dependences: {error}")).collect()
}

/// Exports each SCoP in each format, and returns what went wrong.
pub fn export_faults(function: &FunctionReport) -> Vec<String> {
    let formats = [Format::Isl, Format::Iscc, Format::Jscop, Format::OpenScop, Format::C];
    let exports =
        function.scops.iter().flat_map(|scop| formats.map(|it| (it, scop.export(it, &ExportOptions::default()))));
    let errors = exports.filter_map(|(format, export)| Some((format.extension(), export.err()?)));
    errors.map(|(format, error)| format!("the export to {format} fails: {error}")).collect()
}
