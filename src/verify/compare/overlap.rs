//! Distinct elements must share no memory where one is written, and what is loaded once must not be written.

use super::accesses::Matching;
use super::{Comparison, Fault};
use crate::model::AccessKind;
use crate::verify::layout::Layout;
use crate::verify::machine::Touch;

const LISTED_INVARIANT_ELEMENTS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Read,
    Write,
    /// By the invariant load on this line.
    Hoisted(u32),
}

/// Bytes of one array.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Span {
    start: u64,
    end: u64,
    array: usize,
    usage: Use,
}

impl Span {
    fn of(touch: &Touch, array: usize) -> Self {
        let usage = if touch.kind == AccessKind::Write { Use::Write } else { Use::Read };
        Self { start: touch.address, end: touch.address + touch.bytes, array, usage }
    }
}

/// A written span and another that it overlaps, for which `matters` holds.
fn find_clash(mut spans: Vec<Span>, matters: impl Fn(Span, Span) -> bool) -> Option<(Span, Span)> {
    spans.sort_unstable();
    // Of the spans that have begun, the one that reaches furthest for each array and use.
    let mut open: Vec<Span> = Vec::new();
    for span in spans {
        open.retain(|other| other.end > span.start);
        let mut pairs = open.iter().flat_map(|&other| [(span, other), (other, span)]);
        if let Some(clash) = pairs.find(|&(written, other)| written.usage == Use::Write && matters(written, other)) {
            return Some(clash);
        }
        match open.iter_mut().find(|other| (other.array, other.usage) == (span.array, span.usage)) {
            Some(other) => other.end = other.end.max(span.end),
            None => open.push(span),
        }
    }
    None
}

impl Comparison<'_> {
    pub(super) fn invariant_spans(&self) -> Result<Vec<Span>, Fault> {
        let mut spans = Vec::new();
        for load in &self.subject.invariants {
            let Some(layout) = &self.binding.arrays[load.array] else { continue };
            for element in load.elements.image(&self.binding.parameters).take(LISTED_INVARIANT_ELEMENTS) {
                let element = element?;
                // Only a load that never runs can name such an element.
                if layout.is_out_of_reach(&element) {
                    continue;
                }
                let start = layout.address(&element);
                let end = start.saturating_add(layout.element_size);
                spans.push(Span { start, end, array: load.array, usage: Use::Hoisted(load.line) });
            }
        }
        Ok(spans)
    }

    /// Whether arrays that are assumed disjoint overlap. Such a run may stray from the model, so this goes by lines.
    pub(super) fn is_excused(&self, invariants: &[Span]) -> bool {
        if self.subject.disjoint.is_empty() {
            return false;
        }
        let spans = self.trace.touches().flat_map(|touch| {
            let distance = |layout: &Layout| layout.distance(touch.address);
            let nearest = self.sites(touch).map(|(_, _, layout)| distance(layout)).min();
            let sites = self.sites(touch).filter(move |(_, _, layout)| Some(distance(layout)) == nearest);
            sites.map(|(_, access, _)| Span::of(touch, access.array))
        });
        let assumed = |a: Span, b: Span| a.array != b.array && self.subject.assumes_disjoint(a.array, b.array);
        find_clash(spans.chain(invariants.iter().copied()).collect(), assumed).is_some()
    }

    pub(super) fn check_overlap(&self, mut spans: Vec<Span>, matching: &Matching<'_>) -> Result<(), Fault> {
        spans.extend(matching.matches.iter().map(|found| Span::of(found.touch, found.array)));
        let is_forbidden =
            |written: Span, other: Span| written.array != other.array || matches!(other.usage, Use::Hoisted(_));
        if let Some((written, other)) = find_clash(spans, is_forbidden) {
            let (first, second) = (self.array_name(written.array), self.array_name(other.array));
            return Err(Fault::Differs(match other.usage {
                Use::Hoisted(line) => {
                    format!("the load on line {line} is called invariant, but a write to {first} changes it")
                }
                _ => format!("{first} and {second} share memory, and are not assumed disjoint"),
            }));
        }
        self.check_elements(matching)
    }

    /// Pairs of addresses in different objects that the model holds apart without assuming so. One of each is written,
    /// and the first lies in the object that the run comes to first.
    pub(super) fn unguarded_pairs(&self, matching: &Matching<'_>, zone: impl Fn(u64) -> u64) -> Vec<(u64, u64)> {
        // The first write, or else the first read, of each array in each of its first few objects.
        let mut firsts: Vec<Span> = Vec::new();
        for span in matching.matches.iter().map(|found| Span::of(found.touch, found.array)) {
            let objects = firsts.iter().filter(|first| first.array == span.array).count();
            match firsts.iter_mut().find(|first| first.array == span.array && zone(first.start) == zone(span.start)) {
                Some(first) if first.usage == Use::Read && span.usage == Use::Write => *first = span,
                None if objects < 3 => firsts.push(span),
                _ => {}
            }
        }
        let pairs = (0..firsts.len()).flat_map(|later| firsts[..later].iter().zip(std::iter::repeat(&firsts[later])));
        let is_unguarded = |(a, b): &(&Span, &Span)| {
            (a.usage == Use::Write || b.usage == Use::Write)
                && (a.array != b.array || self.subject.row_pointers[a.array].is_some())
                && zone(a.start) != zone(b.start)
                && !self.subject.assumes_disjoint(a.array, b.array)
        };
        pairs.filter(is_unguarded).map(|(earlier, later)| (earlier.start, later.start)).collect()
    }

    fn check_elements(&self, matching: &Matching<'_>) -> Result<(), Fault> {
        let mut elements = Vec::new();
        for found in &matching.matches {
            let Some(layout) = &self.binding.arrays[found.array] else { continue };
            let is_read = found.touch.kind == AccessKind::Read;
            elements
                .extend(found.elements.iter().map(|element| (found.array, layout.address(element), element, is_read)));
        }
        elements.sort_unstable();
        elements.dedup_by_key(|&mut (array, _, element, _)| (array, element));
        // The elements of an array have one size, so a written one that overlaps any overlaps a neighbour.
        for [(array, address, first, first_is_read), (other, next, second, second_is_read)] in elements.array_windows()
        {
            let overlaps = array == other && next - address < self.subject.scop.arrays[*array].element_size;
            if overlaps && !(*first_is_read && *second_is_read) {
                let rank = self.binding.arrays[*array].as_ref().map_or(0, Layout::row_rank);
                if first[..rank] != second[..rank] && self.subject.assumes_disjoint(*array, *array) {
                    return Err(Fault::Excused);
                }
                let name = self.array_name(*array);
                return Err(Fault::Differs(format!("{name}{first:?} and {name}{second:?} share memory")));
            }
        }
        Ok(())
    }
}
