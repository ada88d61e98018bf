//! The bar that shows how many loops have each verdict.

use maud::{Markup, html};

use crate::batch::Counts;

pub(super) fn verdict_counts(counts: &Counts) -> [(&'static str, usize); 3] {
    [("affine", counts.affine), ("approximated", counts.approximated), ("rejected", counts.rejected)]
}

pub(super) fn coverage_bar(counts: &Counts) -> Markup {
    html! {
        span.stack {
            @for (class, loops) in verdict_counts(counts) {
                @if loops > 0 { span class=(class) style={ "flex:" (loops) } title={ (loops) " " (class) } {} }
            }
        }
    }
}
