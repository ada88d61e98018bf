//! The page, with its settings, its charts and its legend.

use std::collections::BTreeSet;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::coverage::{coverage_bar, verdict_counts};
use super::notes::prose;
use super::table::table;
use crate::batch::{Counts, Row, Total};
use crate::cli::columns::{exact, in_scops};
use crate::cli::text::counted;

/// Even if a user's text did get through unescaped, the page could load nothing and send nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

const TERMS: [(&str, &str); 12] = [
    ("SCoP", "A loop nest, or a run of them, whose bounds and subscripts a polyhedral model can state."),
    ("affine", "The loop lies in a SCoP, and its iterations are known exactly."),
    ("approximated", "The loop lies inside one statement of a SCoP."),
    ("rejected", "The loop lies in no SCoP. `scopkit explain CODE` says more about its cause."),
    ("parallel", "Its iterations may run at once, under the conditions beside it."),
    ("reduction", "The same, once a sum or the like may be reordered."),
    ("sequential", "One iteration depends, or may depend, on another."),
    ("unknown", "The loop is not affine, so its dependences were not looked at."),
    ("in SCoPs", "The share of loops that are affine or approximated."),
    ("by depth", "`3/0/1` is three SCoPs one loop deep, and one three deep."),
    ("exact", "The share of accesses whose elements are known exactly."),
    ("RAW, WAR, WAW", "A plot's arrows: a read after a write, a write after a read, and a write after a write."),
];

/// Each row comes with its section from [`super::functions`], unless it was read from a saved result.
pub fn page(rows: &[(Row, Option<Markup>)], total: &Total) -> Markup {
    let commands: BTreeSet<_> = rows.iter().filter_map(|(row, _)| row.compiler()).collect();
    let settings = rows.first().map(|(row, _)| row.run.settings.join(" ")).unwrap_or_default();
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                link rel="icon" href="data:,";
                title { "scopkit report" }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                svg.definitions aria-hidden="true" { (super::plot::arrowhead()) }
                header {
                    h1 { "scopkit report" }
                    p {
                        (counted(total.files, "file")) ", " (counted(total.counts.functions, "function"))
                        @if total.failed > 0 { ", " span.rejected { (total.failed) " failed" } }
                    }
                    p #settings .faint {
                        "Settings: " @if settings.is_empty() { "the defaults" } @else { code { (settings) } }
                    }
                }
                (charts(&total.counts))
                (legend())
                (table(rows, total))
                footer {
                    @for command in &commands { p { "Compiled with " code { (command) } } }
                    p { "scopkit " (env!("CARGO_PKG_VERSION")) }
                }
                script { (PreEscaped(include_str!("report.js"))) }
            }
        }
    }
}

fn charts(counts: &Counts) -> Markup {
    let depths =
        counts.scops_by_depth.iter().enumerate().map(|(index, &scops)| (html! { "depth " (index + 1) }, scops));
    let reasons = counts.ranked_reasons().into_iter().map(|(code, loops)| {
        (html! { button.reason title=[scopkit::explain(code).map(|entry| entry.meaning)] { (code) } }, loops)
    });
    html! {
        div.charts {
            section #coverage {
                h2 { "Coverage" }
                p.figure { strong { (in_scops(counts)) } " of " (counted(counts.loops, "loop")) " lie in a SCoP" }
                (coverage_bar(counts))
                p.legend { @for (class, loops) in verdict_counts(counts) { span class=(class) { (loops) " " (class) } } }
                p { (counts.parallel) " parallel, and " (counts.reductions) " more with reductions. "
                    (exact(counts)) " of accesses are exact." }
            }
            section #depths { h2 { (counted(counts.scops, "SCoP")) " by depth" } (bars("affine", depths.collect())) }
            section #reasons { h2 { "Rejected loops by root cause" } (bars("rejected", reasons.collect())) }
        }
    }
}

fn bars(class: &str, bars: Vec<(Markup, usize)>) -> Markup {
    let most = bars.iter().map(|&(_, count)| count).max().unwrap_or(0).max(1);
    html! {
        @if bars.is_empty() { p.faint { "None" } }
        div.bars {
            @for (label, count) in bars {
                span { (label) }
                span { span.bar.(class) style={ "width:" ((count * 100).div_ceil(most)) "%" } {} }
                span { (count) }
            }
        }
    }
}

fn legend() -> Markup {
    html! {
        details #legend {
            summary { "What the terms mean" }
            dl { @for (term, meaning) in TERMS { dt class=(term) { (term) } dd { (prose(meaning)) } } }
        }
    }
}
