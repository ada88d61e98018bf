//! The report's section on one file: each function's source, verdicts, models and plots.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use maud::{Markup, html};
use rayon::prelude::*;
use scopkit::{FunctionReport, Location, LoopStatus, Options};

use super::coverage::coverage_bar;
use super::listing::{Annotation, closing_line, listing};
use super::notes::{Anchors, address_link, note, saved_note};
use super::plot::plot;
use crate::analyze::Extents;
use crate::batch::{Counts, SourceLoop, Verdict, source_loops};
use crate::cli::text::{self, InnerLoops, Page, Palette, counted, status_name};
use crate::input::Loaded;

/// Further plots of one function would add more bytes than insight.
const MOST_PLOTS: usize = 6;
/// The functions of a file with no more than this start out open.
const MOST_OPEN: usize = 4;

/// A file's functions that have loops, whose parallelism has been classified.
pub fn functions(loaded: &Loaded, functions: &[FunctionReport], options: &Options) -> Markup {
    let page = Page::new(loaded, Palette::default());
    let with_loops: Vec<_> = functions.iter().filter(|function| !function.loops.is_empty()).collect();
    let open = with_loops.len() <= MOST_OPEN;
    let parts: Vec<_> = with_loops.par_iter().map(|each| function(loaded, &page, each, options, open)).collect();
    html! { @for part in parts { (part) } }
}

/// What a saved row knows of its functions, which is no source and no model.
pub fn saved_functions(verdicts: &[Verdict]) -> Markup {
    html! {
        @for loops in verdicts.chunk_by(|a, b| a.function == b.function) {
            @let (name, mut anchors) = (&loops[0].function, Anchors::default());
            details.function data-function=(name) open {
                summary { strong { (name) } " " (address_link()) }
                div.listing { @for each in loops { (saved_note(each, &mut anchors)) } }
            }
        }
    }
}

fn function(loaded: &Loaded, page: &Page, function: &FunctionReport, options: &Options, open: bool) -> Markup {
    // Only dependences say which two accesses keep a loop sequential.
    let mut function = Cow::Borrowed(function);
    if function.loops.iter().any(|each| each.status == LoopStatus::Affine && each.blocked_by.is_some()) {
        function.to_mut().explain_loops(options);
    }
    let function = &*function;
    let loops = source_loops(function);
    let mut model = String::new();
    text::models(&mut model, page, function).expect("a string takes any text");
    html! {
        details.function data-function=(function.name) open[open] {
            summary {
                (coverage_bar(&Counts::of(function, &loops)))
                strong { (function.demangled.as_ref().unwrap_or(&function.name)) }
                span.faint { " " (page.place(function.source.as_ref(), function.line)) " " }
                (address_link())
            }
            div.columns {
                div { (listings(page, function, &loops, Extents::at(&loaded.module, function.line))) }
                div.plots { (plots(page, function, options)) }
            }
            @if !function.scops.is_empty() {
                details.model { summary { "Model: " (counted(function.scops.len(), "SCoP")) } pre { (model) } }
            }
        }
    }
}

fn plots(page: &Page, function: &FunctionReport, options: &Options) -> Markup {
    let mut sketches = Vec::new();
    for scop in &function.scops {
        sketches.extend(scop.sketches(MOST_PLOTS - sketches.len(), options));
    }
    let place = |header: &String| page.loop_place(function, header);
    let statements = function.scops.iter().flat_map(|scop| &scop.statements);
    let nests: HashSet<_> = statements.map(|statement| &statement.loops).filter(|nest| nest.len() >= 2).collect();
    let missing = nests.len().saturating_sub(sketches.len());
    html! {
        @for sketch in &sketches { (plot(sketch, sketch.loops.each_ref().map(place))) }
        @if missing > 0 {
            p.faint {
                "No plot of " (counted(missing, "nest")) ": "
                @if sketches.len() == MOST_PLOTS { "a function gets at most " (MOST_PLOTS) "." }
                @else { "a plot needs iterations at small sizes, and must fit within an eighth of --max-isl-operations." }
            }
        }
    }
}

/// One listing for each source file that holds some of the loops, and one of the IR for the other loops.
fn listings(page: &Page, function: &FunctionReport, loops: &[SourceLoop], extents: Option<Extents>) -> Markup {
    let (mut by_file, mut anchors) = (BTreeMap::<_, (Option<&Location>, Vec<_>, Vec<_>)>::new(), Anchors::default());
    let inner_loops = InnerLoops::of(function);
    for each in loops {
        let source = each.first().source.as_ref().filter(|source| page.sources.source_line(source).is_some());
        let reasons = each.verdict().reasons.iter();
        let (lines, cited): (_, Vec<_>) = match source {
            Some(source) => {
                let ends = each.versions.iter().filter_map(|version| extents.as_ref()?.last_source_line(version));
                let last = closing_line(&page.sources.file(source), source.line..=ends.fold(source.line, u32::max));
                let places = reasons.filter_map(|reason| reason.source.as_ref());
                (source.line..=last, places.filter(|place| place.file == source.file).map(|place| place.line).collect())
            }
            None => {
                let (first, header) = (each.first(), each.first().line);
                let lines = extents.as_ref().map_or(header..=header, |extents| extents.in_ir(first));
                (lines, reasons.map(|reason| reason.line).collect())
            }
        };
        let (_, annotations, also) =
            by_file.entry(source.map(|source| &source.file)).or_insert((source, Vec::new(), Vec::new()));
        let class = status_name(each.verdict().status);
        annotations.push(Annotation { lines, class, note: note(page, &inner_loops, each, &mut anchors) });
        also.extend(cited);
    }
    // With the function's first and last lines shown, all that is left out of it lies in a gap.
    let ends = |source: &Location| {
        let start = function.source.as_ref().filter(|start| start.file == source.file);
        start
            .into_iter()
            .flat_map(|start| [Some(start.line), extents.as_ref().and_then(Extents::last_line_of_function)])
    };
    html! {
        @for (source, annotations, also) in by_file.into_values() {
            @match source {
                Some(source) => {
                    p.faint { (source.file) }
                    (listing(&page.sources.file(source), annotations, also.into_iter().chain(ends(source).flatten())))
                }
                None => {
                    p.faint { "IR" }
                    (listing(page.sources.ir(), annotations, also.into_iter().chain([function.line])))
                }
            }
        }
    }
}
