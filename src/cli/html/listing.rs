//! Lines of a file, with the loops among them coloured and annotated.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use maud::{Markup, html};

/// A listing shows this many lines on either side of a loop, and leaves out no gap that is as short.
const CONTEXT: u32 = 3;
/// As in report.css.
const TAB_WIDTH: usize = 8;

/// One loop of a listing. Lines count from 1.
pub struct Annotation {
    pub lines: RangeInclusive<u32>,
    /// The class that colours them.
    pub class: &'static str,
    /// What stands under the first of them.
    pub note: Markup,
}

/// Shows all the lines of each loop, and those in `also`. A notice stands for each gap.
pub fn listing(lines: &[impl AsRef<str>], mut loops: Vec<Annotation>, also: impl Iterator<Item = u32>) -> Markup {
    let text = |number: u32| lines.get((number as usize).checked_sub(1)?).map(AsRef::as_ref);
    let mut shown = BTreeSet::from_iter(also);
    let mut notes = BTreeMap::<_, Vec<_>>::new();
    loops.sort_by_key(|each| *each.lines.start());
    // Beyond these may lie another function.
    let ends = shown.iter().chain(loops.iter().flat_map(|each| [each.lines.start(), each.lines.end()])).copied();
    let hull = ends.clone().min().unwrap_or(0)..=ends.max().unwrap_or(0);
    let classes = classes(&loops, lines.len() as u32);
    let mut next = 0;
    for Annotation { lines: own, note, .. } in loops {
        let (first, end) = (*own.start(), (*own.end()).min(lines.len() as u32) + CONTEXT + 1);
        shown.extend(first.saturating_sub(CONTEXT).max(next)..end);
        next = next.max(end);
        notes.entry(first).or_default().push(note);
    }
    let shown: Vec<_> = shown.into_iter().filter(|&number| hull.contains(&number) && text(number).is_some()).collect();
    let line = |number: u32| {
        html! {
            div.line.(classes.get(&number).unwrap_or(&"plain")) {
                span.number { (number) }
                code { (text(number).unwrap_or_default()) }
            }
            @for note in notes.get(&number).into_iter().flatten() { (note) }
        }
    };
    html! {
        div.listing {
            @for (index, &number) in shown.iter().enumerate() {
                @let next = index.checked_sub(1).map_or(number, |before| shown[before] + 1);
                @if number - next > CONTEXT {
                    div.gap { "⋯ lines " (next) " to " (number - 1) " are left out" }
                } @else {
                    @for between in next..number { (line(between)) }
                }
                (line(number))
            }
        }
    }
}

/// For each line of some loops, which are sorted, the class of the innermost.
fn classes(loops: &[Annotation], last_line: u32) -> BTreeMap<u32, &'static str> {
    let (mut classes, mut open) = (BTreeMap::new(), Vec::<&Annotation>::new());
    for (at, each) in loops.iter().enumerate() {
        open.push(each);
        let mut number = *each.lines.start();
        let end = loops.get(at + 1).map_or(last_line + 1, |next| (last_line + 1).min(*next.lines.start()));
        while let Some(innermost) = open.last().filter(|_| number < end) {
            if innermost.lines.contains(&number) {
                classes.insert(number, innermost.class);
                number += 1;
            } else {
                open.pop();
            }
        }
    }
    classes
}

/// The last line of a loop of the source, whose instructions come from the lines `known`. The lines after those may
/// have left no instruction, so they count while they are indented further than the first, up to a `}` or an `end do`.
pub fn closing_line(lines: &[String], known: RangeInclusive<u32>) -> u32 {
    let text = |number: u32| lines.get((number as usize).checked_sub(1)?);
    let depth = |number: u32| indentation(text(number)?);
    let (first, mut last) = known.into_inner();
    let is_inside = |number: u32| depth(number) > depth(first);
    if last > first && !is_inside(last) {
        return last;
    }
    for number in (last + 1..=lines.len() as u32).filter(|&number| depth(number).is_some()) {
        if !is_inside(number) {
            let start = text(number).map(|line| line.to_ascii_lowercase().replace([' ', '\t'], "")).unwrap_or_default();
            let closes = start.starts_with('}') || start.starts_with("enddo");
            return if closes && last > first && depth(number) == depth(first) { number } else { last };
        }
        last = number;
    }
    last
}

/// The column of the first letter, unless the line is blank.
fn indentation(line: &str) -> Option<usize> {
    let blanks = &line[..line.find(|letter: char| !letter.is_whitespace())?];
    Some(
        blanks.chars().fold(0, |column, blank| column + if blank == '\t' { TAB_WIDTH - column % TAB_WIDTH } else { 1 }),
    )
}
