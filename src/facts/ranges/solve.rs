//! Solves the equations, one strongly connected component at a time: up from empty with widening, then down.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter;
use std::ops::{Index, IndexMut};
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

const UNSEEN: u32 = u32::MAX;
const SOLVED: u32 = u32::MAX;

/// The ranges of terms, each found when it is first needed. None depends on the order of the questions.
#[derive(Debug)]
pub(super) struct Solution(Mutex<Solver>);

impl Solution {
    pub fn new(equations: Vec<Equation>) -> Self {
        let mut states = States { places: vec![UNSEEN; equations.len()], seen: Vec::with_capacity(equations.len()) };
        states
            .add(ALWAYS, State { range: Interval::full(1), wrapping: Interval::full(1), changes: 0, earliest: SOLVED });
        Self(Solver { thresholds: Thresholds::new(&equations), equations, states }.into())
    }

    pub fn range(&self, term: Term, poison: Poison) -> Interval {
        let mut solver = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        solver.solve(term);
        *solver.states[term].under(poison)
    }
}

/// What is known of one term.
#[derive(Debug)]
struct State {
    /// Without poison, and when arithmetic wraps in place of making it.
    range: Interval,
    wrapping: Interval,
    changes: u8,
    /// While a search has it open, the earliest place among those of any open term that it depends on.
    earliest: u32,
}

impl State {
    fn under(&mut self, poison: Poison) -> &mut Interval {
        if poison == Poison::Wraps { &mut self.wrapping } else { &mut self.range }
    }
}

/// Most terms are never needed, so only those that a search has seen take up room.
#[derive(Debug)]
struct States {
    places: Vec<u32>,
    seen: Vec<State>,
}

impl States {
    fn is_unseen(&self, term: Term) -> bool {
        self.places[term as usize] == UNSEEN
    }

    fn add(&mut self, term: Term, state: State) {
        self.places[term as usize] = self.seen.len() as u32;
        self.seen.push(state);
    }
}

impl Index<Term> for States {
    type Output = State;

    fn index(&self, term: Term) -> &State {
        &self.seen[self.places[term as usize] as usize]
    }
}

impl IndexMut<Term> for States {
    fn index_mut(&mut self, term: Term) -> &mut State {
        &mut self.seen[self.places[term as usize] as usize]
    }
}

#[derive(Debug)]
struct Solver {
    equations: Vec<Equation>,
    thresholds: Thresholds,
    states: States,
}

impl Solver {
    /// Solves the components that a term depends on, as far as they are new. Tarjan's search finds each after those of
    /// its inputs, and sees no others.
    fn solve(&mut self, root: Term) {
        let (mut open, mut path, mut next) = (Vec::new(), Vec::new(), Some(root));
        loop {
            if let Some(term) = next.filter(|&term| self.states.is_unseen(term)) {
                let earliest = open.len() as u32;
                self.states
                    .add(term, State { range: Interval::EMPTY, wrapping: Interval::EMPTY, changes: 0, earliest });
                path.push((term, earliest));
                open.push(term);
            }
            let Some(&(term, place)) = path.last() else { break };
            let [first, second] = self.equations[term as usize].inputs;
            next = [first, second].into_iter().find(|&input| self.states.is_unseen(input));
            if next.is_none() {
                path.pop();
                let earliest = place.min(self.states[first].earliest).min(self.states[second].earliest);
                self.states[term].earliest = earliest;
                if earliest == place {
                    let members = &mut open[place as usize..];
                    self.settle(members);
                    members.iter().for_each(|&member| self.states[member].earliest = SOLVED);
                    open.truncate(place as usize);
                }
            }
        }
    }

    fn evaluate(&mut self, term: Term, poison: Poison) -> Interval {
        let Equation { rule, inputs: [first, second], bits, .. } = self.equations[term as usize];
        rule.apply([*self.states[first].under(poison), *self.states[second].under(poison)], bits.into(), poison)
    }

    /// Solves one component, whose inputs have been.
    fn settle(&mut self, members: &mut [Term]) {
        if let &mut [term] = members {
            let range = self.evaluate(term, Poison::Excluded);
            self.states[term].range = range;
            let Equation { rule, inputs, never_poison, .. } = self.equations[term as usize];
            let agrees = |&input: &Term| self.states[input].range == self.states[input].wrapping;
            self.states[term].wrapping = match never_poison || !rule.may_make_poison() && inputs.iter().all(agrees) {
                true => range,
                false => self.evaluate(term, Poison::Wraps),
            };
            return;
        }
        members.sort_unstable();
        self.ascend(members);
        self.descend(members, Poison::Excluded);
        for &term in &*members {
            let (Equation { never_poison, bits, .. }, state) = (self.equations[term as usize], &mut self.states[term]);
            state.wrapping = if never_poison { state.range } else { Interval::full(bits.into()) };
        }
        self.descend(members, Poison::Wraps);
    }

    /// Grows the ranges of `members` until they satisfy their equations, in sweeps that skip what has not changed.
    fn ascend(&mut self, members: &[Term]) {
        // No search needs these places any more, so they can say where each member stands among the others.
        members.iter().zip(0..).for_each(|(&term, place)| self.states[term].earliest = place);
        let mut uses = Vec::with_capacity(2 * members.len());
        for (user, &term) in members.iter().enumerate() {
            let places = self.equations[term as usize].inputs.map(|input| self.states[input].earliest);
            uses.extend(places.into_iter().filter(|&place| place != SOLVED).map(|place| (place as usize, user)));
        }
        let (users, mut queued) = (Lists::group(members.len(), uses.iter().copied()), vec![true; members.len()]);
        let (mut first_sweep, mut later) = ((0..members.len()).map(|at| (0u32, at)), BinaryHeap::new());
        while let Some((sweep, at)) = first_sweep.next().or_else(|| later.pop().map(|Reverse(next)| next)) {
            queued[at] = false;
            let range = self.grown(members[at]);
            let state = &mut self.states[members[at]];
            if std::mem::replace(&mut state.range, range) != range {
                state.changes += 1;
                for &user in &users[at] {
                    if !std::mem::replace(&mut queued[user], true) {
                        later.push(Reverse((sweep + u32::from(user <= at), user)));
                    }
                }
            }
        }
    }

    fn grown(&mut self, term: Term) -> Interval {
        let Equation { rule, inputs: [entering, returning], bits, .. } = self.equations[term as usize];
        let State { range: old, changes, .. } = self.states[term];
        let new = self.evaluate(term, Poison::Excluded);
        if changes >= MAX_CHANGES {
            old.widened(new, bits.into(), iter::empty())
        } else if rule == Rule::Cycle && changes >= EXACT_CHANGES {
            // What enters from outside the cycle is taken as it is.
            let stops = self.thresholds.near(term).chain(self.thresholds.near(returning));
            old.union(self.states[entering].range).widened(new, bits.into(), stops)
        } else {
            old.union(new)
        }
    }

    /// Tightens ranges that already hold every value. Each step keeps that true, so it may stop anywhere.
    fn descend(&mut self, members: &[Term], poison: Poison) {
        for _ in 0..NARROWING_ROUNDS {
            let mut has_changed = false;
            for &term in members {
                if poison == Poison::Excluded || !self.equations[term as usize].never_poison {
                    let (new, range) = (self.evaluate(term, poison), self.states[term].under(poison));
                    let narrowed = new.intersection(*range);
                    has_changed |= std::mem::replace(range, narrowed) != narrowed;
                }
            }
            if !has_changed {
                return;
            }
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
