//! The text of `deps`.

use std::fmt::{self, Write};

use scopkit::model::{BlockerCause, Dependence, LoopReduction};
use scopkit::{FunctionReport, LoopReport, ScopInfo};

use super::{LoopWords, Page, Palette, indentation, printable};

const RAISE_QUOTA: &str = "raise --max-isl-operations";

/// The dependences of each SCoP, and then the parallelism of each loop.
pub fn dependences(out: &mut String, page: &Page, function: &FunctionReport) -> fmt::Result {
    let Palette { strong, faint, .. } = page.palette;
    for (index, scop) in function.scops.iter().enumerate() {
        writeln!(out, "  {strong}Dependences of SCoP {index}{strong:#}")?;
        write_edges(out, page, scop)?;
        write_restructurings(out, page, function, scop)?;
    }
    if !function.loops.is_empty() {
        writeln!(out, "  {strong}Loops{strong:#}")?;
    }
    let label = |report: &LoopReport| {
        let place = page.place(report.source.as_ref(), report.line);
        let version = report.version.as_ref().map(|version| format!(" ({})", version.kind)).unwrap_or_default();
        let header = if page.hides_ir(function) { String::new() } else { format!(" {}", printable(&report.header)) };
        format!("{}{place}{header}{version}", indentation(report))
    };
    let labels: Vec<_> = function.loops.iter().map(label).collect();
    let width = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0);
    let mut before = None;
    for (report, label) in function.loops.iter().zip(labels) {
        page.author(out, report, before.replace(report))?;
        let verdict = LoopWords::verdict(report);
        let style = page.palette.verdict(verdict);
        let line = format!("{style}{verdict:10}{style:#}  {faint}{label:width$}{faint:#}  {}", remarks(page, report));
        writeln!(out, "    {}", line.trim_end())?;
    }
    Ok(())
}

fn write_edges(out: &mut String, page: &Page, scop: &ScopInfo) -> fmt::Result {
    let Palette { faint, bad, .. } = page.palette;
    let Some(dependences) = &scop.dependences else {
        let error = printable(scop.dependences_error.as_deref().unwrap_or_default());
        return writeln!(out, "    {bad}not computed{bad:#}: {error}");
    };
    if dependences.edges.is_empty() {
        writeln!(out, "    none")?;
    }
    for edge in &dependences.edges {
        let within = if edge.reduction { ", within a reduction" } else { "" };
        writeln!(out, "    {}{within}", described(page, edge))?;
        let pairs = edge.relation.split_once("{ ").map_or(&*edge.relation, |(_, pairs)| pairs.trim_end_matches(" }"));
        writeln!(out, "      {faint}{pairs}{faint:#}")?;
    }
    for array in &dependences.memory_based {
        writeln!(out, "    those on {array} may join all accesses to an element, as flow analysis was too costly")?;
    }
    for array in &dependences.approximated {
        writeln!(out, "    those on {array} are approximated, and may join instances that touch different elements")?;
    }
    dependences.limit.iter().try_for_each(|limit| writeln!(out, "    {limit}; {RAISE_QUOTA}"))
}

fn write_restructurings(out: &mut String, page: &Page, function: &FunctionReport, scop: &ScopInfo) -> fmt::Result {
    let Some(dependences) = &scop.dependences else { return Ok(()) };
    let place = |header: &String| page.loop_place(function, header);
    let places = |headers: &[String]| headers.iter().map(place).collect::<Vec<_>>().join(", ");
    for band in &dependences.permutable {
        writeln!(out, "    they allow interchanging and tiling the loops at {}", places(band))?;
    }
    dependences.fusable.iter().try_for_each(|pair| writeln!(out, "    they allow fusing the loops at {}", places(pair)))
}

/// A dependence with its lines in the source, where they are known.
fn described(page: &Page, dependence: &Dependence) -> String {
    dependence
        .described(|line| page.locate(line).map_or_else(|| format!("line {line}"), |at| page.place(Some(&at), line)))
}

fn remarks(page: &Page, report: &LoopReport) -> String {
    let reduction = |LoopReduction { array, operator, needs_reassociation, .. }: &LoopReduction| {
        let caveat = if *needs_reassociation { ", which needs floating-point reassociation" } else { "" };
        format!("{operator} into {array}{caveat}")
    };
    let mut remarks: Vec<_> = report.reductions.iter().map(reduction).collect();
    if !report.private.is_empty() {
        remarks.push(format!("private: {}", report.private.join(", ")));
    }
    remarks.extend(report.openmp.iter().map(|directive| format!("omp {}", printable(directive))));
    if let Some(blocker) = &report.blocked_by {
        let message = blocker.dependence.iter().fold(blocker.message.clone(), |message, dependence| {
            message.replace(&dependence.to_string(), &described(page, dependence))
        });
        remarks.push(printable(&message).into());
        remarks.extend((blocker.cause == BlockerCause::Quota).then(|| RAISE_QUOTA.into()));
    }
    remarks.join("; ")
}
