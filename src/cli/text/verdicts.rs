//! The text of `detect`.

use std::collections::HashMap;
use std::fmt::{self, Write};

use annotate_snippets::{Group, Level, Renderer};
use scopkit::{FunctionReport, LoopReport, LoopStatus, Reason};

use super::diagnostics::quote;
use super::style::shortened;
use super::{Page, Palette, indentation, printable, status_name};
use crate::batch::{SourceLoop, source_loops};

/// A loop's line of source is cut to this many characters.
const EXCERPT_LENGTH: usize = 70;
const REASON_INDENT: &str = "      ";

/// One line for each source loop, and under it the reasons why it is not affine.
pub fn verdicts(out: &mut String, page: &Page, function: &FunctionReport) -> fmt::Result {
    let (loops, inner_loops) = (source_loops(function), InnerLoops::of(function));
    let places: Vec<_> = loops.iter().map(|each| page.place(each.first().source.as_ref(), each.first().line)).collect();
    let width = places.iter().map(|place| place.chars().count()).max().unwrap_or(0);
    let Palette { faint, bad, .. } = page.palette;
    let mut before = None;
    for (each, place) in loops.iter().zip(&places) {
        page.author(out, each.first(), before.replace(each.first()))?;
        let verdict = each.verdict();
        let (style, status) = (page.palette.status(verdict.status), status_name(verdict.status));
        let scop = verdict.scop.map(|index| format!("SCoP {index}")).unwrap_or_default();
        let indent = indentation(each.first());
        write!(out, "  {style}{status:12}{style:#}  {scop:7}  {faint}{place:width$}{faint:#}  {indent}")?;
        writeln!(out, "{}{faint}{}{faint:#}", excerpt(page, each), versions(each))?;
        for reason in &verdict.reasons {
            match inner_loops.explaining(reason) {
                Some(inner) => {
                    let place = page.place(inner.source.as_ref(), inner.line);
                    let (code, message) = (&reason.code, printable(&reason.message));
                    writeln!(
                        out,
                        "{REASON_INDENT}{faint}because of the inner loop at {place} [{code}]: {message}{faint:#}"
                    )?;
                }
                None => write_reason(out, page, verdict, reason)?,
            }
        }
    }
    function.irreducible.iter().try_for_each(|blocks| {
        writeln!(out, "  {bad}irreducible{bad:#}   a cycle with several entries: {}", printable(&blocks.join(" ")))
    })
}

/// A function's loops, by their headers.
pub struct InnerLoops<'f>(HashMap<&'f str, &'f LoopReport>);

impl<'f> InnerLoops<'f> {
    pub fn of(function: &'f FunctionReport) -> Self {
        Self(function.loops.iter().map(|report| (&*report.header, report)).collect())
    }

    /// The inner loop that has the same obstacle, and under which it is shown in full. An inner loop may well be affine
    /// on its own, if what is in the way changes only in the outer one.
    pub fn explaining(&self, reason: &Reason) -> Option<&'f LoopReport> {
        let inner = self.0.get(reason.inner_loop.as_deref()?)?;
        inner.reasons.iter().any(|own| (&own.code, own.line) == (&reason.code, reason.line)).then_some(inner)
    }
}

/// The loop's line of source, or else its header.
fn excerpt(page: &Page, each: &SourceLoop) -> String {
    let line = each.first().source.as_ref().and_then(|source| page.sources.source_line(source));
    let text = printable(line.as_deref().map_or(&each.first().header, str::trim));
    shortened(&text, EXCERPT_LENGTH, "..")
}

/// The loops that the optimiser made of this one, with their verdicts where they differ.
fn versions(each: &SourceLoop) -> String {
    let agree = each.versions.iter().all(|version| version.status == each.first().status);
    let kinds = each.versions.iter().filter_map(|report| {
        let kind = &report.version.as_ref()?.kind;
        Some(if agree { kind.clone() } else { format!("{kind}: {}", status_name(report.status)) })
    });
    let kinds = kinds.collect::<Vec<_>>().join(", ");
    if kinds.is_empty() { kinds } else { format!("  ({kinds})") }
}

fn write_reason(out: &mut String, page: &Page, of_loop: &LoopReport, reason: &Reason) -> fmt::Result {
    let level = if of_loop.status == LoopStatus::Rejected { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.with_name("cause").primary_title(&reason.message).id(&reason.code));
    // IR that a compiler made on the way is nothing that the user could look up.
    let source = reason.source.as_ref().or(of_loop.source.as_ref().filter(|_| page.ir_name.is_none()));
    let source = source.and_then(|source| Some((source, page.sources.source_line(source)?)));
    let ir = page.sources.ir_line(reason.line).unwrap_or_default();
    let instruction = ir.split(", !").next().unwrap_or(ir);
    if let Some((source, text)) = &source {
        let note = format!("line {}: {}", reason.line, instruction.trim());
        group = group.element(quote(&source.file, source.line, source.column, text));
        group =
            group.elements(page.ir_name.map(|_| Level::NOTE.with_name("IR").message(printable(&note).into_owned())));
    } else {
        let column = instruction.len() - instruction.trim_start().len() + 1;
        group = group.element(quote(page.ir_name.unwrap_or("IR"), reason.line, column as u32, instruction));
        if let Some(source) = &reason.source {
            let note = format!("{}:{}", printable(&source.file), source.line);
            group = group.element(Level::NOTE.with_name("source").message(note));
        }
    }
    let group = group.elements(reason.remedy.iter().map(|remedy| Level::HELP.with_name("remedy").message(remedy)));
    let renderer = if page.palette.is_plain() { Renderer::plain() } else { Renderer::styled() };
    renderer.render(&[group]).lines().try_for_each(|line| writeln!(out, "{REASON_INDENT}{line}"))
}
