//! Solves the equations, one strongly connected component at a time: up from empty with widening, then down.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter;

use super::Poison;
use super::equation::{ALWAYS, Equation, Rule, Term};
use super::interval::Interval;
use crate::graph::{Components, Digraph, Lists};

/// A cycle's head grows exactly this often before it is widened, which is enough for a flag.
const EXACT_CHANGES: u8 = 2;

/// After this many changes any term is widened without thresholds. That bounds the work for each equation.
const MAX_CHANGES: u8 = 40;

const NARROWING_ROUNDS: usize = 4;

/// The range of each term's values that are not poison.
pub(super) fn without_poison(equations: &[Equation]) -> Vec<Interval> {
    // Edges lead from a term to its inputs, so inputs are in later components.
    let graph = Digraph::new(equations.len(), |term: Term| {
        equations[term as usize].inputs.into_iter().filter(|&input| input != ALWAYS)
    });
    let components = Components::new(&graph);
    let mut solver = Solver {
        equations,
        thresholds: Thresholds::new(equations),
        ranges: vec![Interval::EMPTY; equations.len()],
        changes: vec![0; equations.len()],
        queued: vec![false; equations.len()],
    };
    solver.ranges[ALWAYS as usize] = Interval::full(1);
    for members in components.iter().rev() {
        if let &[term] = members {
            solver.ranges[term as usize] = evaluate(equations, &solver.ranges, term, Poison::Excluded);
        } else {
            let component = components.of(members[0]);
            solver.ascend(members, |term| {
                graph.predecessors(term).iter().copied().filter(|&user| components.of(user) == component)
            });
            descend(equations, &mut solver.ranges, members.iter().copied(), Poison::Excluded);
        }
    }
    solver.ranges
}

/// The range of each term when arithmetic wraps in place of making poison.
pub(super) fn wrapping(equations: &[Equation], without_poison: &[Interval]) -> Vec<Interval> {
    let start = |(equation, &range): (&Equation, _)| match equation.never_poison {
        true => range,
        false => Interval::full(equation.bits.into()),
    };
    let mut ranges: Vec<_> = equations.iter().zip(without_poison).map(start).collect();
    let doubtful = (0..equations.len() as Term).filter(|&term| !equations[term as usize].never_poison);
    descend(equations, &mut ranges, doubtful, Poison::Wraps);
    ranges
}

fn evaluate(equations: &[Equation], ranges: &[Interval], term: Term, poison: Poison) -> Interval {
    let Equation { rule, inputs, bits, .. } = equations[term as usize];
    rule.apply(inputs.map(|input| ranges[input as usize]), bits.into(), poison)
}

/// Tightens ranges that already hold every value. Each step keeps that true, so it may stop anywhere.
fn descend(equations: &[Equation], ranges: &mut [Interval], terms: impl Iterator<Item = Term> + Clone, poison: Poison) {
    let mut changed_at = 0;
    for round in 0..NARROWING_ROUNDS {
        for term in terms.clone() {
            let range = evaluate(equations, ranges, term, poison).intersection(ranges[term as usize]);
            if std::mem::replace(&mut ranges[term as usize], range) != range {
                changed_at = round + 1;
            }
        }
        if changed_at <= round {
            return;
        }
    }
}

struct Solver<'a> {
    equations: &'a [Equation],
    thresholds: Thresholds,
    ranges: Vec<Interval>,
    changes: Vec<u8>,
    queued: Vec<bool>,
}

impl Solver<'_> {
    /// Grows the ranges of `members` until they satisfy their equations, in sweeps that skip what has not changed.
    fn ascend<I: Iterator<Item = Term>>(&mut self, members: &[Term], users: impl Fn(Term) -> I) {
        let mut queue: BinaryHeap<_> = members.iter().map(|&term| Reverse((0u32, term))).collect();
        members.iter().for_each(|&term| self.queued[term as usize] = true);
        while let Some(Reverse((sweep, term))) = queue.pop() {
            self.queued[term as usize] = false;
            let range = self.grown(term);
            if std::mem::replace(&mut self.ranges[term as usize], range) != range {
                self.changes[term as usize] += 1;
                for user in users(term) {
                    if !std::mem::replace(&mut self.queued[user as usize], true) {
                        queue.push(Reverse((sweep + u32::from(user <= term), user)));
                    }
                }
            }
        }
    }

    fn grown(&self, term: Term) -> Interval {
        let Equation { rule, inputs: [entering, returning], bits, .. } = self.equations[term as usize];
        let (old, changes) = (self.ranges[term as usize], self.changes[term as usize]);
        let new = evaluate(self.equations, &self.ranges, term, Poison::Excluded);
        if changes >= MAX_CHANGES {
            old.widened(new, bits.into(), iter::empty())
        } else if rule == Rule::Cycle && changes >= EXACT_CHANGES {
            // What enters from outside the cycle is taken as it is.
            let stops = self.thresholds.near(term).chain(self.thresholds.near(returning));
            old.union(self.ranges[entering as usize]).widened(new, bits.into(), stops)
        } else {
            old.union(new)
        }
    }
}

/// The constants with which each cycle's values are compared.
struct Thresholds {
    /// For each term, the latest cycle head whose value flows into it.
    head: Vec<Term>,
    constants: Lists<i64>,
}

impl Thresholds {
    fn new(equations: &[Equation]) -> Self {
        let mut head = vec![ALWAYS; equations.len()];
        let mut compared = Vec::new();
        for (term, &Equation { rule, inputs: [first, second], .. }) in equations.iter().enumerate() {
            head[term] = match rule {
                Rule::Cycle => term as Term,
                Rule::Gate | Rule::Satisfying(_) => head[first as usize],
                _ => head[first as usize].max(head[second as usize]),
            };
            if let (Rule::Satisfying(_), Rule::Between(low, high)) | (Rule::Outside(low, high), _) =
                (rule, equations[second as usize].rule)
                && head[term] != ALWAYS
                && equations[term].bits > 1
            {
                compared.extend([low, high].map(|constant| (head[term] as usize, constant)));
            }
        }
        compared.sort_unstable();
        compared.dedup();
        Self { constants: Lists::group(equations.len(), compared.into_iter()), head }
    }

    fn near(&self, term: Term) -> impl Iterator<Item = i64> + Clone {
        let constants = &self.constants[self.head[term as usize] as usize];
        // No range changes often enough to pass more than this many, from either end.
        let (first, rest) = constants.split_at(constants.len().min(MAX_CHANGES.into()));
        let last = &rest[rest.len().saturating_sub(MAX_CHANGES.into())..];
        first
            .iter()
            .chain(last)
            .flat_map(|&constant| [constant.saturating_sub(1), constant, constant.saturating_add(1)])
    }
}
