//! Says what became of a nest, in words and as steps.

use super::Choice;
use crate::schedule::nest::{Loop, Part};
use crate::schedule::steps::{Kind, Step};
use crate::schedule::{Nest, Steps};
use crate::scop::Scop;

/// `is_legal` judges an order that takes the place of `original`.
pub(super) fn choice(
    scop: &Scop,
    lines: &[u32],
    original: &Nest,
    planned: &[Nest],
    cycles: f64,
    is_legal: impl Fn(&[Nest]) -> bool,
) -> Choice {
    let line = original.as_loop().map_or(0, |it| lines[it.origin.0]);
    if planned == std::slice::from_ref(original) {
        return Choice { line, cycles, loops: None, steps: None };
    }
    let loops = describe(planned, lines);
    // The steps are a guess, which counts only if it gives the deepest statements these very loops.
    let all = guess(scop, lines, original, planned, &deepest_chains(planned));
    let undistributed = all.iter().filter(|step| step.0 != Kind::Distribute).cloned().collect();
    let is_right = |steps: &Steps| {
        let nests = steps.apply(vec![original.clone()], lines);
        !steps.is_empty()
            && nests.is_ok_and(|nests| nests == planned || (describe(&nests, lines) == loops && is_legal(&nests)))
    };
    let steps = [undistributed, all].map(Steps).into_iter().find(is_right);
    Choice { line, cycles, steps: steps.map(|steps| steps.to_string()), loops: Some(loops) }
}

/// The loops around the deepest statements. Those that two bodies share are named once.
fn describe(nests: &[Nest], lines: &[u32]) -> String {
    let (chains, mut text) = (deepest_chains(nests), String::new());
    for (at, chain) in chains.iter().enumerate() {
        let before = chains[..at].last().map_or(&[][..], Vec::as_slice);
        let shared = before.iter().zip(chain).take_while(|(a, b)| std::ptr::eq(**a, **b)).count();
        if at > 0 {
            text += &shared
                .checked_sub(1)
                .map_or("; then ".into(), |last| format!("; then, within {}, ", lines[chain[last].origin.0]));
        }
        text += &in_words(chain, lines)[shared..].join(", ");
    }
    text
}

fn deepest_chains(nests: &[Nest]) -> Vec<Vec<&Loop>> {
    let mut chains = Vec::new();
    add_chains(nests, &mut Vec::new(), &mut chains);
    let depth = |chain: &Vec<&Loop>| chain.last().and_then(|it| it.rows.values().map(Vec::len).max());
    let deepest = chains.iter().map(depth).max();
    chains.retain(|chain| Some(depth(chain)) == deepest);
    chains
}

/// The loops around each innermost body.
fn add_chains<'n>(nests: &'n [Nest], around: &mut Vec<&'n Loop>, chains: &mut Vec<Vec<&'n Loop>>) {
    for it in nests.iter().filter_map(Nest::as_loop) {
        around.push(it);
        if it.has_loops() {
            add_chains(&it.body, around, chains)
        } else {
            chains.push(around.clone())
        }
        around.pop();
    }
}

/// The input's loops that some of a chain's come from, each once.
fn origins(chain: &[&Loop], is_wanted: impl Fn(usize) -> bool) -> Vec<usize> {
    let mut found = Vec::new();
    for (_, it) in chain.iter().enumerate().filter(|&(at, _)| is_wanted(at)) {
        if !found.contains(&it.origin.0) {
            found.push(it.origin.0);
        }
    }
    found
}

/// Whether a loop steps over tiles, as opposed to being unrolled into the innermost.
fn is_over_tiles(chain: &[&Loop], at: usize) -> bool {
    let mut copies = std::iter::successors(chain[chain.len() - 1].only_loop(), |it| it.only_loop());
    let is_copy = |it: &Loop| matches!(it.part, Part::Unrolled(size) if it.origin == chain[at].origin && chain[at].part == Part::Tile(size));
    chain[at].part != Part::Whole && !copies.any(is_copy)
}

fn in_words(chain: &[&Loop], lines: &[u32]) -> Vec<String> {
    let one = |(at, it): (usize, &&Loop)| {
        let part = match it.part {
            Part::Tile(size) if is_over_tiles(chain, at) => format!(" in tiles of {size}"),
            Part::Tile(size) => format!(" unrolled {size} times"),
            Part::Wavefront(size, _) => format!(" in wavefronts of tiles of {size}"),
            _ => String::new(),
        };
        let is_skewed = it.rows.values().any(|row| row.iter().filter(|&&factor| factor != 0).count() > 1);
        format!(
            "{}{}{part}{}",
            lines[it.origin.0],
            if is_skewed { " skewed" } else { "" },
            if it.is_parallel { " on threads" } else { "" }
        )
    };
    chain.iter().enumerate().map(one).collect()
}

fn guess(scop: &Scop, lines: &[u32], original: &Nest, planned: &[Nest], chains: &[Vec<&Loop>]) -> Vec<Step> {
    let (line, mut steps) = (|origin: usize| i64::from(lines[origin]), Vec::new());
    add_distributions(original, planned, 0, lines, &mut steps);
    for chain in chains {
        let Some(&first) = chain[chain.len() - 1].rows.keys().next() else { continue };
        let mut order: Vec<_> = scop[first].loops.iter().map(|id| id.0).collect();
        for it in chain.iter().filter(|it| it.rows.contains_key(&first)) {
            let others =
                it.rows[&first].iter().zip(&order).filter(|&(&factor, &other)| factor != 0 && other != it.origin.0);
            steps
                .extend(others.map(|(&factor, &other)| Step(Kind::Skew, vec![line(it.origin.0), line(other), factor])));
        }
        let mut reorder = |wanted: Vec<usize>, steps: &mut Vec<Step>| {
            for (at, origin) in wanted.into_iter().enumerate() {
                if let Some(now) = order.iter().position(|&it| it == origin).filter(|&now| now > at) {
                    steps.push(Step(Kind::Interchange, vec![line(order[at]), line(origin)]));
                    order.swap(at, now);
                }
            }
        };
        let tiles: Vec<_> = (0..chain.len()).filter(|&at| is_over_tiles(chain, at)).collect();
        if let Some(&start) = tiles.first() {
            reorder(origins(chain, |_| true), &mut steps);
            let sizes = tiles.iter().map(|&at| if let Part::Tile(size) = chain[at].part { size.into() } else { 1 });
            steps.push(Step(Kind::Tile, [line(chain[start].origin.0)].into_iter().chain(sizes).collect()));
        }
        reorder(origins(chain, |at| !tiles.contains(&at)), &mut steps);
        for (at, it) in chain.iter().enumerate() {
            if let (Part::Tile(size), false) = (&it.part, tiles.contains(&at)) {
                steps.push(Step(Kind::Jam, vec![line(it.origin.0), (*size).into()]));
            }
        }
    }
    steps.extend(
        chains.iter().flatten().filter(|it| it.is_parallel).map(|it| Step(Kind::Parallel, vec![line(it.origin.0)])),
    );
    let mut unique = Vec::new();
    steps.into_iter().for_each(|step| unique.extend((!unique.contains(&step)).then_some(step)));
    unique
}

/// Distributes, from the inside out, each loop whose statements no longer share as many loops.
fn add_distributions(original: &Nest, planned: &[Nest], depth: usize, lines: &[u32], steps: &mut Vec<Step>) {
    let Some(it) = original.as_loop() else { return };
    it.body.iter().for_each(|inner| add_distributions(inner, planned, depth + 1, lines, steps));
    let (statements, mut level, mut shared) = (original.statements(), planned, 0);
    while let Some(around) =
        level.iter().filter_map(Nest::as_loop).find(|it| statements.iter().all(|id| it.rows.contains_key(id)))
    {
        (level, shared) = (&around.body, shared + usize::from(around.part == Part::Whole));
    }
    if shared <= depth && it.has_loops() && level.len() > 1 {
        steps.push(Step(Kind::Distribute, vec![lines[it.origin.0].into()]));
    }
}
