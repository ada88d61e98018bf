//! Draws two loops' iterations and dependences as SVG.

use std::collections::BTreeSet;

use maud::{Markup, html};
use scopkit::Sketch;
use scopkit::model::DependenceKind;

/// Pixels between two iterations, and around the grid.
const STEP: f64 = 26.0;
const MARGIN: f64 = 30.0;
const RADIUS: f64 = 3.5;

/// The marker that all plots of a page share.
pub fn arrowhead() -> Markup {
    html! {
        marker #arrow viewBox="0 0 8 8" refX="7" refY="4" markerWidth="5" markerHeight="5" orient="auto" {
            path d="M0 0L8 4L0 8z" fill="context-stroke" {}
        }
    }
}

/// The outer counter runs down the page and the inner one across it, as in a matrix. Each loop goes by its place.
pub fn plot(sketch: &Sketch, [outer, inner]: [String; 2]) -> Markup {
    let values = |axis: usize| sketch.iterations.iter().map(|iteration| iteration[axis]).collect::<BTreeSet<_>>();
    let (rows, columns) = (values(0), values(1));
    let along = |values: &BTreeSet<i64>, value: i64| MARGIN + STEP * (value - values.first().unwrap_or(&value)) as f64;
    let at = |[outer, inner]: [i64; 2]| (along(&columns, inner), along(&rows, outer));
    let size = |values: &BTreeSet<i64>| values.last().map_or(0.0, |&last| along(values, last)) + MARGIN / 2.0;
    let class = |kind: DependenceKind| kind.to_string().to_lowercase();
    let kinds: BTreeSet<_> = sketch.dependences.iter().map(|&(kind, ..)| kind).collect();
    let mut notes: Vec<_> = sketch.parameters.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    if !sketch.enclosing.is_empty() {
        notes.push(format!("outer loops at {:?}", sketch.enclosing));
    }
    notes.extend(sketch.cropped.then(|| "first corner".into()));
    html! {
        figure {
            svg width=(size(&columns)) height=(size(&rows)) role="img" aria-label="Iterations and their dependences" {
                @for &row in &rows { text x=(MARGIN / 2.5) y=(along(&rows, row) + 3.0) { (row) } }
                @for &column in &columns { text x=(along(&columns, column)) y=(MARGIN / 2.0) { (column) } }
                @for &(kind, source, sink) in &sketch.dependences { path class=(class(kind)) d=(arrow(kind, at(source), at(sink))) {} }
                @for (x, y) in sketch.iterations.iter().map(|&iteration| at(iteration)) { circle cx=(x) cy=(y) r=(RADIUS) {} }
            }
            figcaption {
                "↓ " (outer) " → " (inner) br;
                @if !notes.is_empty() { (notes.join(", ")) br; }
                @for &kind in &kinds { span class=(class(kind)) { "— " (kind) " " } }
                @if kinds.is_empty() { "no dependences among these" }
            }
        }
    }
}

/// A curve between two dots. Each kind bends its own way, and so does a long arrow, so that none hides another.
fn arrow(kind: DependenceKind, (x0, y0): (f64, f64), (x1, y1): (f64, f64)) -> String {
    let length = (x1 - x0).hypot(y1 - y0);
    let (dx, dy) = ((x1 - x0) / length, (y1 - y0) / length);
    let bend = match kind {
        DependenceKind::Raw => 0.0,
        DependenceKind::War => 9.0,
        _ => -9.0,
    } + (length - 1.5 * STEP).max(0.0) / 6.0;
    let gap = RADIUS + 1.0;
    let (control_x, control_y) = ((x0 + x1) / 2.0 + dy * bend, (y0 + y1) / 2.0 - dx * bend);
    format!(
        "M{:.0} {:.0}Q{control_x:.0} {control_y:.0} {:.0} {:.0}",
        x0 + dx * gap,
        y0 + dy * gap,
        x1 - dx * gap,
        y1 - dy * gap
    )
}
