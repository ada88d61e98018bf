//! Solves the equations, one strongly connected component at a time: up from empty with widening, then down.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter;
use std::sync::{Mutex, PoisonError};

use super::Poison;
use super::equation::{ALWAYS, Equation, Rule, Term};
use super::interval::Interval;
use crate::graph::Lists;

/// A cycle's head grows exactly this often before it is widened, which is enough for a flag.
const EXACT_CHANGES: u8 = 2;

/// After this many changes any term is widened without thresholds. That bounds the work for each equation.
const MAX_CHANGES: u8 = 40;

const NARROWING_ROUNDS: usize = 4;

const UNSEEN: u32 = u32::MAX - 1;
const SOLVED: u32 = u32::MAX;

/// The ranges of terms, each found when it is first needed. None depends on the order of the questions.
#[derive(Debug)]
pub(super) struct Solution(Mutex<Solver>);

impl Solution {
    pub fn new(equations: Vec<Equation>) -> Self {
        let count = equations.len();
        let mut ranges = vec![Interval::EMPTY; count];
        ranges[ALWAYS as usize] = Interval::full(1);
        let mut earliest = vec![UNSEEN; count];
        earliest[ALWAYS as usize] = SOLVED;
        let solver = Solver {
            thresholds: Thresholds::new(&equations),
            equations,
            wrapping: ranges.clone(),
            ranges,
            changes: vec![0; count],
            earliest,
        };
        Self(solver.into())
    }

    pub fn range(&self, term: Term, poison: Poison) -> Interval {
        let mut solver = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        solver.solve(term);
        (if poison == Poison::Wraps { &solver.wrapping } else { &solver.ranges })[term as usize]
    }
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

#[derive(Debug)]
struct Solver {
    equations: Vec<Equation>,
    thresholds: Thresholds,
    /// Without poison, and when arithmetic wraps in place of making it.
    ranges: Vec<Interval>,
    wrapping: Vec<Interval>,
    changes: Vec<u8>,
    /// For a term that a search has open, the earliest place among those of any open term that it depends on.
    earliest: Vec<u32>,
}

impl Solver {
    /// Solves the components that a term depends on, as far as they are new. Tarjan's search finds each after those of
    /// its inputs, and sees no others.
    fn solve(&mut self, root: Term) {
        let (mut open, mut path, mut next) = (Vec::new(), Vec::new(), Some(root));
        loop {
            if let Some(term) = next.filter(|&term| self.earliest[term as usize] == UNSEEN) {
                self.earliest[term as usize] = open.len() as u32;
                path.push((term, open.len()));
                open.push(term);
            }
            let Some(&(term, place)) = path.last() else { break };
            let inputs = self.equations[term as usize].inputs;
            next = inputs.into_iter().find(|&input| self.earliest[input as usize] == UNSEEN);
            if next.is_none() {
                path.pop();
                let earliest = inputs.iter().fold(place as u32, |least, &it| least.min(self.earliest[it as usize]));
                self.earliest[term as usize] = earliest;
                if earliest as usize == place {
                    open[place..].sort_unstable();
                    self.settle(&open[place..]);
                    open.drain(place..).for_each(|member| self.earliest[member as usize] = SOLVED);
                }
            }
        }
    }

    /// Solves one component, whose inputs have been.
    fn settle(&mut self, members: &[Term]) {
        if let &[term] = members {
            let (equations, at) = (&self.equations, term as usize);
            self.ranges[at] = evaluate(equations, &self.ranges, term, Poison::Excluded);
            let Equation { rule, inputs, never_poison, .. } = equations[at];
            let agrees = |input: &Term| self.ranges[*input as usize] == self.wrapping[*input as usize];
            self.wrapping[at] = match never_poison || !rule.may_make_poison() && inputs.iter().all(agrees) {
                true => self.ranges[at],
                false => evaluate(equations, &self.wrapping, term, Poison::Wraps),
            };
            return;
        }
        self.ascend(members);
        let equations = &self.equations;
        descend(equations, &mut self.ranges, members.iter().copied(), Poison::Excluded);
        for at in members.iter().map(|&term| term as usize) {
            let Equation { never_poison, bits, .. } = equations[at];
            self.wrapping[at] = if never_poison { self.ranges[at] } else { Interval::full(bits.into()) };
        }
        let doubtful = members.iter().copied().filter(|&term| !equations[term as usize].never_poison);
        descend(equations, &mut self.wrapping, doubtful, Poison::Wraps);
    }

    /// Grows the ranges of `members` until they satisfy their equations, in sweeps that skip what has not changed.
    fn ascend(&mut self, members: &[Term]) {
        // No search needs these places any more, so they can say where each member stands among the others.
        members.iter().zip(0..).for_each(|(&term, place)| self.earliest[term as usize] = place);
        let mut uses = Vec::with_capacity(2 * members.len());
        for (user, &term) in members.iter().enumerate() {
            let places = self.equations[term as usize].inputs.map(|input| self.earliest[input as usize]);
            uses.extend(places.into_iter().filter(|&place| place != SOLVED).map(|place| (place as usize, user)));
        }
        let (users, mut queued) = (Lists::group(members.len(), uses.iter().copied()), vec![true; members.len()]);
        let (mut first_sweep, mut later) = ((0..members.len()).map(|at| (0u32, at)), BinaryHeap::new());
        while let Some((sweep, at)) = first_sweep.next().or_else(|| later.pop().map(|Reverse(next)| next)) {
            queued[at] = false;
            let (term, range) = (members[at] as usize, self.grown(members[at]));
            if std::mem::replace(&mut self.ranges[term], range) != range {
                self.changes[term] += 1;
                for &user in &users[at] {
                    if !std::mem::replace(&mut queued[user], true) {
                        later.push(Reverse((sweep + u32::from(user <= at), user)));
                    }
                }
            }
        }
    }

    fn grown(&self, term: Term) -> Interval {
        let Equation { rule, inputs: [entering, returning], bits, .. } = self.equations[term as usize];
        let (old, changes) = (self.ranges[term as usize], self.changes[term as usize]);
        let new = evaluate(&self.equations, &self.ranges, term, Poison::Excluded);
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
#[derive(Debug)]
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
