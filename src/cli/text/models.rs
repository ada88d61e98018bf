//! The text of `model`.

use std::collections::HashSet;
use std::fmt::{self, Write};

use scopkit::model::{AccessKind, Array, Parameter, Statement};
use scopkit::{FunctionReport, LoopStatus, ScopInfo};

use super::assumptions::{assumptions, disjoint_groups, without_remote_bounds};
use super::style::shortened;
use super::{Page, Palette, counted, printable};
use crate::batch::source_loops;

const NAMES_PER_LINE: usize = 6;
const LONGEST_FORMULA: usize = 80;
/// A statement is shown with this many of its source lines.
const MOST_QUOTED: usize = 4;

/// Each SCoP of a function, and a word on the loops that lie in none.
pub fn models(out: &mut String, page: &Page, function: &FunctionReport) -> fmt::Result {
    let Palette { strong, faint, bad, .. } = page.palette;
    for (index, scop) in function.scops.iter().enumerate() {
        let (entry, exit) = (printable(&scop.entry), printable(scop.exit.as_deref().unwrap_or("return")));
        let first_loop = function.loops.iter().find(|report| report.scop == Some(index));
        let place = first_loop.map(|report| page.place(report.source.as_ref(), report.line)).unwrap_or_default();
        let blocks = if page.hides_ir(function) { String::new() } else { format!("{entry} to {exit}  ") };
        writeln!(out, "  {strong}SCoP {index}{strong:#}  {blocks}{faint}{place}{faint:#}")?;
        write_scop(out, page, scop, page.hides_ir(function))?;
    }
    let rejected = source_loops(function).iter().filter(|each| each.verdict().status == LoopStatus::Rejected).count();
    if rejected > 0 {
        writeln!(out, "  {bad}{} rejected{bad:#}; `scopkit detect` says why", counted(rejected, "loop"))?;
    }
    Ok(())
}

fn write_scop(out: &mut String, page: &Page, scop: &ScopInfo, hides_ir: bool) -> fmt::Result {
    let faint = page.palette.faint;
    let mut field = |label: &str, values: Vec<String>| {
        let labels = [label].into_iter().chain(std::iter::repeat(""));
        labels
            .zip(values)
            .try_for_each(|(label, value)| writeln!(out, "    {faint}{label:12}{faint:#}{}", printable(&value)))
    };
    let definition = |each: &Parameter| {
        let formula = if hides_ir {
            shortened(each.text.as_deref()?, LONGEST_FORMULA, "…, which the JSON has whole")
        } else {
            each.value.to_string()
        };
        Some(format!("{} = {formula}", each.name))
    };
    let names: Vec<_> =
        scop.parameters.iter().filter(|each| definition(each).is_none()).map(|each| &*each.name).collect();
    let definitions = scop.parameters.iter().filter_map(definition);
    field("parameters", names.chunks(NAMES_PER_LINE).map(|line| line.join(", ")).chain(definitions).collect())?;
    let context = condition(&scop.context).map(|formula| without_remote_bounds(&formula));
    field("context", context.into_iter().filter(|formula| !formula.is_empty()).collect())?;
    field("assumptions", assumptions(page, &scop.assumed_because))?;
    field("disjoint", disjoint_groups(&scop.assumed_disjoint))?;
    field("arrays", scop.arrays.iter().map(|array| declaration(array, hides_ir)).collect())?;
    let mut seen = HashSet::new();
    let loads = scop.invariant_loads.iter().filter(|load| seen.insert(&load.elements));
    let loads: Vec<_> = loads.map(|load| body(&load.elements)).collect();
    field("invariant", loads.chunks(NAMES_PER_LINE).map(|line| line.join("; ")).collect())?;
    scop.statements.iter().try_for_each(|statement| write_statement(out, page, statement))
}

fn write_statement(out: &mut String, page: &Page, statement: &Statement) -> fmt::Result {
    let Palette { strong, faint, doubtful, .. } = page.palette;
    writeln!(out, "    {strong}{}{strong:#}", body(&statement.domain))?;
    write_source(out, page, statement)?;
    let counters = statement.counters.iter().filter(|(name, formula)| name != formula);
    let counters: Vec<_> = counters.map(|(name, formula)| format!("{name} = {formula}")).collect();
    if !counters.is_empty() {
        writeln!(out, "      {faint}counters{faint:#}  {}", printable(&counters.join(", ")))?;
    }
    // Each map starts from the instance that the domain has just named, so that part is left out.
    let instance = format!("{} -> ", body(&statement.domain).split(" : ").next().unwrap_or_default());
    let target = |map: &str| body(map).replace(&instance, "");
    if let Some(text) = statement.text.as_deref().filter(|text| !text.is_empty()) {
        writeln!(out, "      {faint}computes{faint:#}  {}", printable(text))?;
    }
    writeln!(out, "      {faint}schedule{faint:#}  {}", target(&statement.schedule))?;
    let accesses: Vec<_> = statement.accesses.iter().filter(|access| !access.repeated).collect();
    // An access that is not exact may be made many times over, with nothing to tell the copies apart.
    for copies in accesses.chunk_by(|a, b| (a.kind, a.exact, &a.relation) == (b.kind, b.exact, &b.relation)) {
        let access = copies[0];
        let (style, kind) = match (access.kind, access.exact) {
            (AccessKind::Read, true) => (faint, "read"),
            (AccessKind::Read, false) => (doubtful, "may read"),
            (_, true) => (faint, "write"),
            (_, false) => (doubtful, "may write"),
        };
        let times = if copies.len() > 1 { format!("  ({} times)", copies.len()) } else { String::new() };
        writeln!(out, "      {style}{kind:9}{style:#} {}{times}", target(&access.relation))?;
    }
    Ok(())
}

/// The lines on which a statement writes, or else those on which it reads.
fn write_source(out: &mut String, page: &Page, statement: &Statement) -> fmt::Result {
    let quoted = |kind: AccessKind| {
        let mut lines = Vec::new();
        for access in statement.accesses.iter().filter(|access| access.kind == kind) {
            let line = page
                .locate(access.line)
                .and_then(|place| Some((page.place(Some(&place), access.line), page.sources.source_line(&place)?)));
            lines.extend(line.filter(|line| !lines.contains(line)));
        }
        lines
    };
    let lines = Some(quoted(AccessKind::Write)).filter(|it| !it.is_empty()).unwrap_or_else(|| quoted(AccessKind::Read));
    let faint = page.palette.faint;
    for (place, text) in lines.iter().take(MOST_QUOTED) {
        writeln!(out, "      {faint}source{faint:#}    {}  {faint}{place}{faint:#}", printable(text.trim()))?;
    }
    if lines.len() > MOST_QUOTED {
        writeln!(out, "      {faint}source    and {}{faint:#}", counted(lines.len() - MOST_QUOTED, "more line"))?;
    }
    Ok(())
}

/// An isl set or map without its list of parameters and its braces.
fn body(isl: &str) -> String {
    isl.split_once('{').and_then(|(_, rest)| rest.rsplit_once('}')).map_or(isl, |(body, _)| body.trim()).into()
}

/// The formula of a set of parameter values, unless it holds them all.
fn condition(isl: &str) -> Option<String> {
    Some(body(isl).trim_start_matches([':', ' ']).to_owned()).filter(|formula| !formula.is_empty())
}

/// As in `double A[*][n] at %A, strides 8 * %n, 8`.
fn declaration(array: &Array, hides_ir: bool) -> String {
    let size = |dimension: usize| array.sizes.get(dimension).and_then(Option::as_deref).unwrap_or("*");
    let shape: String = (0..array.rank()).map(|dimension| format!("[{}]", size(dimension))).collect();
    let strides: Vec<_> = array.strides.iter().map(ToString::to_string).collect();
    let storage = match &array.base {
        None if let Some(rows) = &array.rows => format!("in the rows that {} points to", rows.pointers),
        None if array.escapes => "in a register, used afterwards".into(),
        None => "in a register".into(),
        Some(_) if hides_ir => String::new(),
        Some(base) if strides.is_empty() => format!("at {base}"),
        Some(base) => format!("at {base}, byte strides [{}]", strides.join(", ")),
    };
    format!("{} {}{shape} {storage}", array.element_type, array.name).trim().into()
}
