//! What the report says beside one loop.

use std::collections::HashMap;

use maud::{Markup, html};
use scopkit::LoopStatus;

use crate::batch::{SourceLoop, Verdict};
use crate::cli::text::{InnerLoops, LoopWords, Page, status_name};

/// Gives each loop of a function an address: its source line, or else its header.
#[derive(Default)]
pub struct Anchors(HashMap<String, usize>);

impl Anchors {
    /// The second loop on line 12 is `12-2`.
    fn next(&mut self, line: Option<u32>, header: &str) -> String {
        let name = line.map_or_else(|| header.into(), |line| line.to_string());
        let count = self.0.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count == 1 { name } else { format!("{name}-{count}") }
    }
}

pub fn note(page: &Page, inner_loops: &InnerLoops, each: &SourceLoop, anchors: &mut Anchors) -> Markup {
    let (first, verdict) = (each.first(), each.verdict());
    let words = LoopWords::of(page, each.least_parallel());
    let kinds: Vec<_> = each.versions.iter().filter_map(|report| Some(&*report.version.as_ref()?.kind)).collect();
    let body = html! {
        (parallelism(&words, verdict.status))
        @if let Some(author) = &first.written_in { span.faint { "in " (author) ", inlined " } }
        @if !kinds.is_empty() { span.faint { "(" (kinds.join(", ")) ") " } }
        @for reason in &verdict.reasons {
            p.cause {
                code { (reason.code) } " " (prose(&reason.message)) " "
                span.faint { (page.place(reason.source.as_ref(), reason.line)) }
            }
            @if let Some(remedy) = reason.remedy.as_ref().filter(|_| inner_loops.explaining(reason).is_none()) {
                p.remedy { em { "Remedy: " } (prose(remedy)) }
            }
        }
    };
    let anchor = anchors.next(first.source.as_ref().map(|source| source.line), &first.header);
    frame(&anchor, verdict.status, verdict.reasons.first().map(|reason| &reason.code), body)
}

pub fn saved_note(verdict: &Verdict, anchors: &mut Anchors) -> Markup {
    let body = html! {
        (parallelism(&LoopWords::saved(verdict), verdict.status))
        span.faint { (verdict.place()) }
        @if let Some(code) = &verdict.reason {
            p.cause { code { (code) } " " (prose(scopkit::explain(code).map_or("", |entry| entry.meaning))) }
        }
    };
    let anchor = anchors.next(verdict.source.as_ref().map(|&(_, line, _)| line), &verdict.header);
    frame(&anchor, verdict.status, verdict.reason.as_ref(), body)
}

/// The first remark on a loop that is not affine would repeat its cause.
fn parallelism(LoopWords { verdict, directive, remarks }: &LoopWords, status: LoopStatus) -> Markup {
    let remarks = remarks.get(usize::from(status != LoopStatus::Affine)..).unwrap_or_default();
    html! {
        span.badge.(verdict) { (verdict) } " "
        @if let Some(directive) = directive { code.directive { (directive) } " " }
        @if !remarks.is_empty() { span.remarks { (prose(&remarks.join("; "))) } " " }
    }
}

/// As in the chart of root causes, only a rejected loop counts for its `cause`.
fn frame(anchor: &str, status: LoopStatus, cause: Option<&String>, body: Markup) -> Markup {
    html! {
        div.loop data-loop=(anchor) data-cause=[cause.filter(|_| status == LoopStatus::Rejected)] {
            (address_link()) " " span.badge.(status_name(status)) { (status_name(status)) } " " (body)
        }
    }
}

/// A message whose backticks mark code.
pub fn prose(message: &str) -> Markup {
    html! { @for (index, part) in message.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
}

/// report.js gives it the address of the function or the loop around it.
pub(super) fn address_link() -> Markup {
    html! { a.address title="Link to this place" { "#" } }
}
