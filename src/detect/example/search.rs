//! A local search for inputs that satisfy some constraints.
//!
//! It takes a violated constraint, moves each input in turn just far enough to satisfy that, and keeps the move that
//! violates least. A clause that stays violated gains weight, which leads the search out of a local minimum.

use std::cell::{Cell, OnceCell};

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::circuit::{Circuit, Wire};
use crate::affine::{Conjunction, Linear, Point, Solver, Var, VarKind};
use crate::detect::evolution::ScalarEvolution;

/// What an integer starts as: small, and a multiple of the usual steps.
const FIRST_SIZE: i128 = 12;
/// The bytes of a range: a whole number of most elements.
pub(super) const FIRST_LENGTH: i128 = 960;
/// How far apart addresses start.
pub(super) const FIRST_GAP: i128 = FIRST_LENGTH << 14;
const FIRST_ADDRESS: i128 = 1 << 30;
/// A counter starts in the third iteration.
pub(super) const SEVERAL: i128 = 2;
/// How many moves may make nothing better.
const MAX_SETBACKS: u32 = 10;
const MAX_WEIGHT: usize = 1 << 20;
/// The farthest to each side that an input is stepped where floors hide the slope.
const MAX_SCAN: i128 = 64;

/// Alternatives, one of which must hold.
pub(super) type Clause<'c> = &'c [Conjunction];

/// Values for the gates of a circuit and for the variables of a solver.
#[derive(Clone)]
pub(super) struct State {
    gates: Vec<i128>,
    pub point: Point,
}

/// What a search may set.
#[derive(Clone, Copy)]
enum Input {
    Gate(Wire),
    Counter(Var),
}

/// The gates and the variables that depend on one input, each after its operands.
struct Cone {
    gates: Vec<Wire>,
    vars: Vec<Var>,
}

/// A violated constraint, with its variables and all that define those.
struct Goal<'c> {
    constraint: &'c Linear,
    needs: FixedBitSet,
}

pub(super) struct Search<'s> {
    solver: &'s Solver,
    circuit: Circuit,
    /// For each variable that is a parameter, its gate.
    wires: Vec<Option<Wire>>,
    inputs: Vec<(Input, OnceCell<Cone>)>,
    /// For each gate and each variable, a bit for each input that it depends on. Inputs may share a bit.
    gate_support: Vec<u128>,
    var_support: Vec<u128>,
}

fn bit(input: usize) -> u128 {
    1 << (input % 128)
}

impl<'s> Search<'s> {
    /// `depth` says how far the definitions of parameters are followed.
    pub fn new(evolution: &'s ScalarEvolution, depth: u32) -> Self {
        let (solver, mut circuit) = (&evolution.solver, Circuit::default());
        let wire = |var| Some(circuit.expression(evolution, &evolution.parameters.get(var)?.expression, depth));
        let wires: Vec<_> = solver.vars().map(wire).collect();
        let (mut inputs, mut gate_support, mut var_support) = (Vec::new(), vec![0; circuit.len()], Vec::<u128>::new());
        for &(wire, _) in &circuit.inputs {
            gate_support[wire] = bit(inputs.len());
            inputs.push((Input::Gate(wire), OnceCell::new()));
        }
        for wire in 0..circuit.len() {
            gate_support[wire] = circuit.operands(wire).fold(gate_support[wire], |all, used| all | gate_support[used]);
        }
        for var in solver.vars() {
            var_support.push(match (wires[var.index()], solver.kind(var)) {
                (Some(wire), _) => gate_support[wire],
                (_, VarKind::Counter(_)) => {
                    inputs.push((Input::Counter(var), OnceCell::new()));
                    bit(inputs.len() - 1)
                }
                _ => solver.parts(var).iter().fold(0, |all, part| all | var_support[part.index()]),
            });
        }
        Self { solver, circuit, wires, inputs, gate_support, var_support }
    }

    pub fn start(&self) -> State {
        let mut gates = vec![0; self.circuit.len()];
        let mut inputs = self.circuit.inputs.clone();
        inputs.sort_by_key(|&(wire, _)| self.circuit.address_order(wire));
        for (place, (wire, is_address)) in (0..).zip(inputs) {
            gates[wire] = if is_address { FIRST_ADDRESS + place * FIRST_GAP } else { FIRST_SIZE };
        }
        for wire in 0..gates.len() {
            gates[wire] = self.circuit.output(wire, &gates);
        }
        let point = self.solver.point(|var| self.wires[var.index()].map_or(SEVERAL, |wire| gates[wire]));
        State { gates, point }
    }

    fn get(&self, state: &State, input: usize) -> i128 {
        match self.inputs[input].0 {
            Input::Gate(wire) => state.gates[wire],
            Input::Counter(var) => state.point.get(var),
        }
    }

    fn set(&self, state: &mut State, input: usize, value: i128) {
        self.update(state, input, value, |_| true);
    }

    /// Leaves stale the variables that a goal does not need, until the input is [`Self::set`].
    fn probe(&self, state: &mut State, input: usize, value: i128, goal: &Goal) -> i128 {
        self.update(state, input, value, |var| goal.needs[var.index()]);
        state.point.value(goal.constraint)
    }

    fn goal<'c>(&self, constraint: &'c Linear) -> Goal<'c> {
        let mut needs = FixedBitSet::with_capacity(self.wires.len());
        let mut open: SmallVec<[Var; 8]> = constraint.vars().collect();
        while let Some(var) = open.pop() {
            if !needs.put(var.index()) {
                open.extend(self.solver.parts(var));
            }
        }
        Goal { constraint, needs }
    }

    fn support(&self, constraint: &Linear) -> u128 {
        constraint.vars().fold(0, |all, var| all | self.var_support[var.index()])
    }

    fn cone(&self, input: usize) -> &Cone {
        let (source, cone) = &self.inputs[input];
        cone.get_or_init(|| {
            let (mut gates, mut vars) = (Vec::new(), Vec::new());
            if let Input::Gate(first) = *source {
                for wire in (first..self.circuit.len()).filter(|&wire| self.gate_support[wire] & bit(input) != 0) {
                    let is_moved = wire == first || self.circuit.operands(wire).any(|used| gates.contains(&used));
                    gates.extend(is_moved.then_some(wire));
                }
            }
            for var in self.solver.vars().filter(|var| self.var_support[var.index()] & bit(input) != 0) {
                let is_moved = match self.wires[var.index()] {
                    Some(wire) => gates.contains(&wire),
                    None if matches!(*source, Input::Counter(own) if own == var) => true,
                    None => self.solver.parts(var).iter().any(|part| vars.contains(part)),
                };
                vars.extend(is_moved.then_some(var));
            }
            Cone { gates, vars }
        })
    }

    fn update(&self, state: &mut State, input: usize, value: i128, is_wanted: impl Fn(Var) -> bool) {
        let cone = self.cone(input);
        match self.inputs[input].0 {
            Input::Counter(var) => state.point.set(var, value.max(0)),
            Input::Gate(first) => state.gates[first] = value,
        }
        for &wire in &cone.gates {
            state.gates[wire] = self.circuit.output(wire, &state.gates);
        }
        for &var in cone.vars.iter().filter(|&&var| is_wanted(var)) {
            let wired = self.wires[var.index()].map(|wire| state.gates[wire]);
            if let Some(value) = wired.or_else(|| self.solver.defined_value(var, &state.point)) {
                state.point.set(var, value);
            }
        }
    }

    /// A state near `from` that satisfies all the clauses.
    pub fn solve(&self, from: &State, clauses: &[Clause]) -> Option<State> {
        if clauses.iter().all(|clause| holds(clause, &from.point)) {
            return Some(from.clone());
        }
        let (mut state, mut weights) = (from.clone(), vec![1; clauses.len()]);
        let support = |clause: &Clause| {
            clause.iter().flat_map(Conjunction::constraints).fold(0, |all, constraint| all | self.support(constraint))
        };
        let supports: Vec<_> = clauses.iter().map(support).collect();
        let mut counts: Vec<_> = clauses.iter().map(|clause| faults(clause, &state.point)).collect();
        let mut setbacks = 0;
        for turn in 0..32 + 2 * clauses.len() {
            let violated: SmallVec<[usize; 8]> = (0..clauses.len()).filter(|&at| counts[at] > 0).collect();
            let Some(&chosen) = violated.get(turn % violated.len().max(1)) else { return Some(state) };
            if setbacks == MAX_SETBACKS {
                break;
            }
            let tally = Tally { clauses, supports: &supports, weights: &weights, counts: &counts, obstacle: 0.into() };
            let before = tally.cost();
            let mut best: Option<((usize, bool, u128), usize, i128)> = None;
            for constraint in nearest_faults(clauses[chosen], &state.point) {
                let (support, goal) = (self.support(constraint), self.goal(constraint));
                let moves = |&input: &usize| {
                    support & bit(input) != 0 && constraint.vars().any(|var| self.cone(input).vars.contains(&var))
                };
                for input in (0..self.inputs.len()).filter(moves) {
                    let old = self.get(&state, input);
                    if let Some(new) = self
                        .scan(&mut state, input, &goal, |point| tally.cost_below(before, point, input).is_some())
                        .or_else(|| self.leap(&mut state, input, old, &goal))
                        && let Some(cost) =
                            tally.cost_below(best.map_or(usize::MAX, |it| it.0.0 + 1), &state.point, input)
                    {
                        // Of equal moves, one that makes a size larger keeps the loops going round.
                        let rank = (cost, new < old, new.abs_diff(old));
                        best = best.into_iter().chain([(rank, input, new)]).min();
                    }
                    self.set(&mut state, input, old);
                }
            }
            match best {
                Some((_, input, value)) => {
                    self.set(&mut state, input, value);
                    for at in (0..clauses.len()).filter(|&at| supports[at] & bit(input) != 0) {
                        counts[at] = faults(clauses[at], &state.point);
                    }
                }
                None if violated.len() == 1 => return None,
                None => {}
            }
            // Weights double, so that two clauses that undo each other soon outweigh any number of others.
            if let Some(loss) = best.map_or(Some(0), |((after, ..), ..)| after.checked_sub(before)) {
                weights[chosen] = MAX_WEIGHT.min(2 * (weights[chosen] + loss));
                setbacks += 1;
            }
        }
        None
    }

    /// Steps one input until a constraint with floors holds and the point `is_better`, and gives its new value.
    fn scan(&self, state: &mut State, input: usize, goal: &Goal, is_better: impl Fn(&Point) -> bool) -> Option<i128> {
        let stepped = goal.constraint.vars().filter(|var| self.var_support[var.index()] & bit(input) != 0);
        let (old, reach) = (self.get(state, input), stepped.map(|var| self.period(var)).max().filter(|&it| it > 1)?);
        let reach = MAX_SCAN.min(2 * reach);
        (1..=reach).flat_map(|step| [old.saturating_add(step), old.saturating_sub(step)]).find(|&value| {
            self.probe(state, input, value, goal) >= 0 && {
                self.set(state, input, value);
                is_better(&state.point)
            }
        })
    }

    /// After how many steps of its variables the remainders under a floor repeat, as far as a scan goes.
    fn period(&self, var: Var) -> i128 {
        let VarKind::Floor(inner, divisor) = self.solver.kind(var) else { return 1 };
        MAX_SCAN.min(i128::from(*divisor) * inner.vars().map(|part| self.period(part)).max().unwrap_or(1))
    }

    /// Moves one input from `old` along the slope of a constraint until that holds, and gives its new value.
    fn leap(&self, state: &mut State, input: usize, old: i128, goal: &Goal) -> Option<i128> {
        let mut slack_at = |value: i128| self.probe(state, input, value, goal);
        let (first, mut found) = (slack_at(old), None);
        // Secant steps. A wide first step sees through floors, minima and maxima.
        for probe in [1, -1, 64, -64, 4096] {
            let (mut last, mut next) = ((old, first), old.saturating_add(probe));
            for _ in 0..if found.is_none() { 4 } else { 0 } {
                let slack = slack_at(next);
                let (run, rise) = (next.saturating_sub(last.0), slack.saturating_sub(last.1));
                if slack >= 0 || rise == 0 {
                    found = (slack >= 0).then_some(next);
                    break;
                }
                let size = slack.unsigned_abs().saturating_mul(run.unsigned_abs()).div_ceil(rise.unsigned_abs());
                let step = i128::try_from(size).unwrap_or(0) * run.signum() * rise.signum();
                (last, next) = ((next, slack), next.saturating_add(step));
            }
        }
        self.set(state, input, found?);
        Some(self.get(state, input))
    }
}

/// The faults of each clause before a move.
struct Tally<'t> {
    clauses: &'t [Clause<'t>],
    supports: &'t [u128],
    weights: &'t [usize],
    counts: &'t [usize],
    /// The clause that ruled out the last move. It is likely to rule out the next too, and so comes first.
    obstacle: Cell<usize>,
}

impl Tally<'_> {
    fn cost(&self) -> usize {
        self.weights.iter().zip(self.counts).map(|(weight, count)| weight * count).sum()
    }

    /// The cost at a point where one input has moved, unless it reaches a limit.
    fn cost_below(&self, limit: usize, point: &Point, moved: usize) -> Option<usize> {
        let (first, mut cost) = (self.obstacle.get(), 0);
        for at in (first..self.clauses.len()).chain(0..first) {
            let is_unchanged = self.supports[at] & bit(moved) == 0;
            cost += self.weights[at] * if is_unchanged { self.counts[at] } else { faults(self.clauses[at], point) };
            if cost >= limit {
                self.obstacle.set(at);
                return None;
            }
        }
        Some(cost)
    }
}

pub(super) fn holds(clause: Clause, point: &Point) -> bool {
    clause.iter().any(|all| all.constraints().iter().all(|constraint| point.satisfies(constraint)))
}

fn violated<'c>(all: &'c Conjunction, point: &Point) -> impl Iterator<Item = &'c Linear> {
    all.constraints().iter().filter(|constraint| !point.satisfies(constraint))
}

/// How many constraints the nearest alternative violates.
fn faults(clause: Clause, point: &Point) -> usize {
    let nearer = |least: usize, all| violated(all, point).take(least).count();
    if clause.is_empty() { 1 } else { clause.iter().fold(usize::MAX, nearer) }
}

/// Some violated constraints of the nearest alternatives.
fn nearest_faults<'c>(clause: Clause<'c>, point: &Point) -> SmallVec<[&'c Linear; 6]> {
    let least = faults(clause, point);
    let nearest = clause.iter().filter(|all| violated(all, point).count() == least);
    nearest.flat_map(|all| violated(all, point)).take(6).collect()
}
