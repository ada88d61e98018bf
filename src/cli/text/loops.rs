//! The text of `loops`, and the words for one loop that other output shares.

use std::fmt::{self, Write};

use scopkit::model::{Blocker, BlockerCause, Dependence, DependenceKind, LoopReduction, Parallelism};
use scopkit::{Audit, AuditOutcome, FunctionReport, LoopReport, LoopStatus};

use super::{Page, Palette, counted, indentation, printable};
use crate::batch::{Counts, SourceLoop, Verdict, source_loops};

/// What is said of a loop's parallelism, as plain text.
pub struct LoopWords {
    /// `parallel`, `reduction`, `sequential` or `unknown`; under a directive `confirmed`, `race` or `unknown`.
    pub verdict: &'static str,
    /// The whole line to put before the loop.
    pub directive: Option<String>,
    /// Its conditions, or what is in the way.
    pub remarks: Vec<String>,
}

/// One line for each source loop.
pub fn loops(out: &mut String, page: &Page, function: &FunctionReport) -> fmt::Result {
    let Palette { strong, faint, .. } = page.palette;
    let loops = source_loops(function);
    let label = |each: &SourceLoop| {
        let first = each.first();
        format!("{}{}", indentation(first), page.place(first.source.as_ref(), first.line))
    };
    let labels: Vec<_> = loops.iter().map(label).collect();
    let width = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0);
    let mut before = None;
    for (each, label) in loops.iter().zip(labels) {
        page.author(out, each.first(), before.replace(each.first()))?;
        let LoopWords { verdict, directive, remarks } = LoopWords::of(page, each.least_parallel());
        let style = page.palette.verdict(verdict);
        let directive = directive.map(|it| format!("{strong}{}{strong:#}  ", printable(&it))).unwrap_or_default();
        let line = format!(
            "{style}{verdict:10}{style:#}  {faint}{label:width$}{faint:#}  {directive}{}",
            printable(&remarks.join("; "))
        );
        writeln!(out, "  {}", line.trim_end())?;
    }
    Ok(())
}

/// The sentence that closes the text.
pub fn loops_summary(counts: &Counts) -> String {
    let Counts { parallel, reductions, .. } = counts;
    let (loops, functions) = (counted(counts.loops, "loop"), counted(counts.functions, "function"));
    let (sequential, unknown) =
        (counts.affine.saturating_sub(parallel + reductions), counts.approximated + counts.rejected);
    let Counts { confirmed, races, .. } = counts;
    let audit = match counts.directives {
        0 => String::new(),
        count => format!("; {}: {confirmed} confirmed, {races} with a race", counted(count, "directive")),
    };
    format!(
        "{loops} in {functions}: {parallel} parallel, {reductions} reduction, {sequential} sequential, {unknown} unknown{audit}"
    )
}

impl LoopWords {
    pub fn verdict(report: &LoopReport) -> &'static str {
        verdict(report.parallelism, report.blocked_by.as_ref().map(|blocker| blocker.cause))
    }

    /// As much as a batch's row tells. One of release 0.1.0 has no blocker.
    pub fn saved(row: &Verdict) -> Self {
        let implied =
            (row.status == LoopStatus::Affine && row.parallelism.is_some()).then_some(BlockerCause::Dependence);
        let cause = row.blocked_by.as_ref().map(|blocker| blocker.cause).or(implied);
        let remarks = row.blocked_by.iter().map(|blocker| blocker.message.clone()).chain(proviso(&row.conditions));
        Self {
            verdict: verdict(row.parallelism, cause),
            directive: row.openmp.as_deref().map(directive),
            remarks: remarks.collect(),
        }
    }

    pub fn of(page: &Page, report: &LoopReport) -> Self {
        match &report.audit {
            Some(audit) if report.status == LoopStatus::Affine => Self::of_audit(page, report, audit),
            _ => Self::of_verdict(page, report),
        }
    }

    fn of_audit(page: &Page, report: &LoopReport, audit: &Audit) -> Self {
        let mut remarks: Vec<_> = audit.message.iter().cloned().collect();
        let is_uncertain = audit.outcome != AuditOutcome::Race;
        remarks.extend(audit.dependence.iter().map(|dependence| accesses(page, report, dependence, is_uncertain)));
        remarks.extend(report.blocked_by.as_ref().and_then(wanted_facts));
        let verdict = match audit.outcome {
            AuditOutcome::Confirmed => "confirmed",
            AuditOutcome::Race => "race",
            AuditOutcome::Unknown => "unknown",
        };
        remarks.extend(proviso(&report.conditions).filter(|_| audit.outcome == AuditOutcome::Confirmed));
        Self { verdict, directive: None, remarks }
    }

    fn of_verdict(page: &Page, report: &LoopReport) -> Self {
        let directive = report.openmp.as_deref().map(directive);
        let mut remarks = Vec::new();
        if let Some(blocker) = &report.blocked_by {
            remarks.push(obstacle(page, report, blocker));
            remarks.extend(wanted_facts(blocker));
        } else if directive.is_none() {
            let reduction = |it: &LoopReduction| format!("{} into `{}`", it.operator, it.array);
            remarks.extend(report.reductions.iter().map(reduction));
            remarks.extend((!report.private.is_empty()).then(|| format!("private `{}`", report.private.join("`, `"))));
        }
        remarks.extend(proviso(&report.conditions));
        remarks.extend(report.no_openmp_because.iter().map(|reason| format!("no directive: {reason}")));
        Self { verdict: Self::verdict(report), directive, remarks }
    }
}

fn verdict(parallelism: Option<Parallelism>, cause: Option<BlockerCause>) -> &'static str {
    match (parallelism, cause) {
        (Some(Parallelism::Parallel), _) => "parallel",
        (Some(Parallelism::Reduction), _) => "reduction",
        (_, Some(BlockerCause::Dependence)) => "sequential",
        _ => "unknown",
    }
}

fn directive(text: &str) -> String {
    format!("{} {text}", if text.starts_with("parallel do") { "!$omp" } else { "#pragma omp" })
}

fn proviso(conditions: &[String]) -> Option<String> {
    (!conditions.is_empty()).then(|| format!("if {}", conditions.join(", ")))
}

fn wanted_facts(blocker: &Blocker) -> Option<String> {
    (!blocker.assume.is_empty()).then(|| format!("if true, give --assume {}", blocker.assume.join(" --assume ")))
}

fn obstacle(page: &Page, report: &LoopReport, blocker: &Blocker) -> String {
    let (BlockerCause::Dependence, Some(dependence)) = (blocker.cause, &blocker.dependence) else {
        return match (blocker.cause, report.reasons.first()) {
            (BlockerCause::Quota, _) => format!("{}; raise --max-isl-operations", blocker.message),
            (_, Some(reason)) => {
                format!("{} at {} [{}]", reason.message, page.place(reason.source.as_ref(), reason.line), reason.code)
            }
            (_, None) => blocker.message.clone(),
        };
    };
    accesses(page, report, dependence, blocker.uncertain)
}

/// The two accesses of a dependence that a loop carries.
fn accesses(page: &Page, report: &LoopReport, dependence: &Dependence, is_uncertain: bool) -> String {
    let at = |line| match page.locate(line) {
        // A value that only passes from one iteration to the next has no place in the source.
        None if report.source.is_some() => String::new(),
        source => format!(" at {}", page.place(source.as_ref(), line)),
    };
    let (source, sink) = (at(dependence.source_line), at(dependence.sink_line));
    let (first, second) = match dependence.kind {
        DependenceKind::Raw => ("written", "read"),
        DependenceKind::War => ("read", "overwritten"),
        _ => ("written", "overwritten"),
    };
    let own = dependence.distance.iter().find(|it| it.min != Some(0) || it.max != Some(0));
    let when = match own.and_then(|it| it.min.filter(|_| it.min == it.max && !is_uncertain && !report.is_collapsed)) {
        Some(1) => "in the next iteration".into(),
        Some(distance) => format!("{distance} iterations later"),
        None => "in a later iteration".into(),
    };
    let verb = if is_uncertain { "may be" } else { "is" };
    format!("`{}` is {first}{source} and {verb} {second}{sink} {when}", dependence.array)
}
