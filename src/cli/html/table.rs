//! The table of files, with what report.js needs to sort and filter it.

use maud::{Markup, html};

use super::coverage::{coverage_bar, verdict_counts};
use super::functions::saved_functions;
use crate::batch::{Counts, Row, Total};
use crate::cli::columns::{COLUMNS, Figure};

/// The columns that a narrow screen keeps.
const MAIN_COLUMNS: [&str; 2] = ["loops", "in SCoPs"];

pub fn table(rows: &[(Row, Option<Markup>)], total: &Total) -> Markup {
    let is_timed = total.seconds.is_some();
    let headings = COLUMNS.iter().map(|&(heading, _)| heading).chain(is_timed.then_some("seconds"));
    let width = headings.clone().count() + 2;
    html! {
        section {
            div.toolbar {
                h2 { "Files" }
                input #filter type="search" placeholder="Filter by file or function" aria-label="Filter by name";
                select #cause aria-label="Filter by root cause" {
                    option value="" { "any cause" }
                    @for (code, _) in total.counts.ranked_reasons() { option { (code) } }
                }
                span #shown .faint role="status" {}
            }
            table #files {
                thead { tr {
                    th { button { "file" } }
                    th.minor { "verdicts" }
                    @for heading in headings { th.minor[!MAIN_COLUMNS.contains(&heading)] { button { (heading) } } }
                } }
                @for (row, section) in rows {
                    tbody data-file=(row.path) {
                        tr.file {
                            th { button aria-expanded="false" { (row.path) } }
                            @match &row.error {
                                Some(error) => td.error colspan=(width - 1) { (first_line(error)) },
                                None => (cells(&row.counts, is_timed.then_some(row.seconds))),
                            }
                        }
                        // A template costs the browser no layout until its row is opened.
                        tr.details hidden { td colspan=(width) { template { (details(row, section.as_ref())) } } }
                    }
                }
                tfoot { tr { th { "total" } (cells(&total.counts, is_timed.then_some(total.seconds))) } }
            }
        }
    }
}

/// `seconds` is present if the table has that column.
fn cells(counts: &Counts, seconds: Option<Option<f64>>) -> Markup {
    html! {
        td.minor data-parts=(spaced(verdict_counts(counts).map(|(_, loops)| loops))) { (coverage_bar(counts)) }
        @for (heading, figure) in COLUMNS { (cell(heading, &figure(counts))) }
        @match seconds {
            Some(Some(seconds)) => (cell("seconds", &Figure::Seconds(seconds))),
            Some(None) => td.minor {},
            None => {},
        }
    }
}

fn cell(heading: &str, figure: &Figure) -> Markup {
    let (kind, parts) = match figure {
        Figure::Count(count) => ("count", spaced([count])),
        Figure::Share(part, whole) => ("share", spaced([part, whole])),
        Figure::Depths(scops) => ("depths", spaced(scops)),
        Figure::Seconds(seconds) => ("seconds", spaced([seconds])),
    };
    html! {
        td.minor[!MAIN_COLUMNS.contains(&heading)] data-kind=(kind) data-parts=[(!parts.is_empty()).then_some(parts)] {
            (figure)
        }
    }
}

fn spaced(numbers: impl IntoIterator<Item = impl ToString>) -> String {
    numbers.into_iter().map(|number| number.to_string()).collect::<Vec<_>>().join(" ")
}

fn first_line(message: &str) -> Markup {
    let mut lines = message.lines();
    html! {
        (lines.next().unwrap_or_default())
        @if lines.next().is_some() { span.faint { " … open the row for the rest" } }
    }
}

fn details(row: &Row, section: Option<&Markup>) -> Markup {
    html! {
        @for error in &row.unread { pre.rejected { (error) } }
        @if let Some(error) = &row.error {
            pre.rejected { (error) }
        } @else if row.verdicts.is_empty() {
            p.faint { "No loops" }
        } @else if let Some(section) = section {
            (section)
        } @else {
            (saved_functions(&row.verdicts))
        }
    }
}
