//! Solves the equations, one strongly connected component at a time: up from empty with widening, then down.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::Poison;
use super::equation::{ALWAYS, Equation, Rule, Term};
use super::interval::Interval;
use crate::graph::{Components, Digraph, Lists};

/// A cycle's head grows exactly this often before it is widened, which is enough for a flag.
const EXACT_CHANGES: u8 = 2;

/// After this many changes any term is widened without thresholds. That bounds the work for each equation.
const MAX_CHANGES: u8 = 40;

const NARROWING_ROUNDS: usize = 4;

/// The ranges of terms, each found when it is first needed. None depends on the order of the questions.
#[derive(Debug)]
pub(super) struct Solution {
    /// Without poison, and when arithmetic wraps in place of making it.
    found: Vec<OnceLock<[Interval; 2]>>,
    /// Edges lead from a term to its inputs, so inputs are in later components.
    graph: Digraph<Term>,
    components: Components<Term>,
    solver: Mutex<Solver>,
}

impl Solution {
    pub fn new(equations: Vec<Equation>) -> Self {
        let count = equations.len();
        let inputs = |term: Term| equations[term as usize].inputs.into_iter().filter(|&input| input != ALWAYS);
        let graph = Digraph::new(count, inputs);
        let mut ranges = vec![Interval::EMPTY; count];
        ranges[ALWAYS as usize] = Interval::full(1);
        let solver = Solver {
            thresholds: Thresholds::new(&equations),
            equations,
            wrapping: ranges.clone(),
            ranges,
            changes: vec![0; count],
            queued: vec![false; count],
            is_begun: vec![false; count],
        };
        Self { found: vec![OnceLock::new(); count], components: Components::new(&graph), graph, solver: solver.into() }
    }

    pub fn range(&self, term: Term, poison: Poison) -> Interval {
        self.found[term as usize].get_or_init(|| self.solve(term))[usize::from(poison == Poison::Wraps)]
    }

    /// Solves the components that a term depends on, as far as they are new.
    fn solve(&self, term: Term) -> [Interval; 2] {
        let Self { graph, components, .. } = self;
        let solver = &mut *self.solver.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut pending, mut needed) = (vec![term], Vec::new());
        while let Some(term) = pending.pop() {
            if !std::mem::replace(&mut solver.is_begun[term as usize], true) {
                needed.push(Reverse(components.of(term)));
                pending.extend(graph.successors(term));
            }
        }
        needed.sort_unstable();
        needed.dedup();
        for Reverse(component) in needed {
            solver.settle(components.members(component), |term| {
                graph.predecessors(term).iter().copied().filter(|&user| components.of(user) == component)
            });
        }
        [solver.ranges[term as usize], solver.wrapping[term as usize]]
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
    ranges: Vec<Interval>,
    wrapping: Vec<Interval>,
    changes: Vec<u8>,
    queued: Vec<bool>,
    is_begun: Vec<bool>,
}

impl Solver {
    /// Solves one component, whose inputs have been.
    fn settle<I: Iterator<Item = Term>>(&mut self, members: &[Term], users: impl Fn(Term) -> I) {
        if let &[term] = members {
            let (equations, at) = (&self.equations, term as usize);
            self.ranges[at] = evaluate(equations, &self.ranges, term, Poison::Excluded);
            self.wrapping[at] = match equations[at].never_poison {
                true => self.ranges[at],
                false => evaluate(equations, &self.wrapping, term, Poison::Wraps),
            };
            return;
        }
        self.ascend(members, users);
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
