//! One execution of a loop, from its entry to its exit, recorded so that its iterations can be run in another order.

use rustc_hash::FxHashSet;

use super::{LoopPlan, Noise};
use crate::ir::{BlockId, Scalar, ValueId};
use crate::verify::machine::effects::{Effects, Likeness, Write};
use crate::verify::machine::memory::Memory;
use crate::verify::machine::value::{Data, Lane, Shape};
use crate::verify::machine::{Exit, Frame, Machine};

/// Of a longer loop, only the first so many iterations are reordered.
const MOST_ITERATIONS: usize = 24;
/// No further iteration is taken in after so many steps, once there are three.
const ENOUGH_STEPS: u64 = 1500;

/// Where a variable passes from one iteration to the next.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Phi(ValueId),
    /// A stack slot, or memory that is private to each iteration.
    Memory(u64, Shape),
}

/// What an iteration finds in a [`Place`] when it runs out of turn.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// What it found in the original order. Only a place that depends on no data may have this role.
    Counter,
    /// What the place held before the loop.
    Private,
    /// What the iteration that ran last has left.
    Accumulator,
}

/// What another order changes.
pub(super) struct Outcome {
    /// The lines of the writes to shared memory that end with another value.
    pub changed_writes: Vec<u32>,
    pub changed_values: Vec<(Place, Data)>,
    /// The addresses that it touches, which tell whether the iterations kept their places in the order.
    addresses: Vec<u64>,
}

impl Outcome {
    pub fn changes(&self) -> (usize, usize) {
        (self.changed_writes.len(), self.changed_values.len())
    }
}

pub(super) struct Execution<'e, 'a> {
    plan: &'a LoopPlan,
    stack_arrays: &'e FxHashSet<u64>,
    start: Machine<'a>,
    frame: &'e Frame<'a>,
    /// The machine after the iterations, in their original order.
    end: Machine<'a>,
    places: Vec<Place>,
    /// What the places hold before each iteration, and after the last.
    states: Vec<Vec<Data>>,
    roles: Vec<Role>,
    pub steps: u64,
}

impl<'e, 'a> Execution<'e, 'a> {
    /// Runs the loop that `machine` is about to start. `None` unless it has two or more whole iterations.
    pub fn record(
        machine: &Machine<'a>,
        frame: &'e Frame<'a>,
        plan: &'a LoopPlan,
        stack_arrays: &'e FxHashSet<u64>,
        dice: fastrand::Rng,
    ) -> Option<Self> {
        let places: Vec<_> = frame.function.phis(plan.header).map(Place::Phi).collect();
        let (start, end) = (machine.fork(), recording(machine));
        let mut execution =
            Self { plan, stack_arrays, start, frame, end, places, states: Vec::new(), roles: Vec::new(), steps: 0 };
        let count = execution.find_places()?;
        execution.start.memory.inherit(&execution.end.memory);
        (execution.end, execution.states) = execution.trace_states(count, None);
        let effects = execution.end.effects.as_ref()?;
        if execution.iterations() < count || effects.is_incomplete || effects.compared_nan {
            return None;
        }
        execution.assign_roles(dice);
        (!plan.has_positions || !execution.may_have_tie()).then_some(execution)
    }

    /// Whether two iterations, each run as if it were the first, leave some variable as the whole loop does.
    fn may_have_tie(&mut self) -> bool {
        let mut winners = vec![0; self.places.len()];
        for before in &self.states[..self.iterations()] {
            let (mut machine, mut frame) = (self.start.fork(), self.frame.clone());
            for (index, place) in self.places.iter().enumerate().filter(|&(at, _)| self.roles[at] == Role::Counter) {
                place.set(&mut machine.memory, &mut frame, &before[index]);
            }
            iterate(&mut machine, &mut frame, self.plan);
            self.steps += machine.steps - self.start.steps;
            for (index, left) in self.state(&mut machine, &frame).iter().enumerate() {
                let is_final = is_same(left, &self.states[self.iterations()][index]);
                winners[index] += usize::from(is_final && self.roles[index] != Role::Counter);
            }
        }
        winners.iter().any(|&count| count > 1)
    }

    /// The iterations that can be moved. A last one that leaves before its end is not among them.
    pub fn iterations(&self) -> usize {
        self.states.len() - 1
    }

    /// Runs the loop to learn which slots it writes. Returns the number of its whole iterations.
    fn find_places(&mut self) -> Option<usize> {
        let (mut frame, mut count) = (self.frame.clone(), 0);
        while count < MOST_ITERATIONS && (count < 3 || self.end.steps - self.start.steps < ENOUGH_STEPS) {
            let step = iterate(&mut self.end, &mut frame, self.plan).unwrap_or(Step::Leaves);
            count += usize::from(step != Step::Leaves);
            if step != Step::Repeats {
                break;
            }
        }
        self.steps += self.end.steps - self.start.steps;
        let mut slots = FxHashSet::default();
        for write in self.end.effects.iter().flat_map(|effects| &effects.writes) {
            if self.is_place(write) && slots.insert((write.address, write.shape.bytes())) {
                self.places.push(Place::Memory(write.address, write.shape));
            }
        }
        (count >= 2).then_some(count)
    }

    fn is_slot(&self, address: u64) -> bool {
        self.start.memory.is_stack(address) && !self.stack_arrays.contains(&self.start.memory.zone(address))
    }

    fn is_place(&self, write: &Write) -> bool {
        self.is_slot(write.address) || self.plan.private_lines.contains(&write.line)
    }

    /// Runs up to `count` iterations in their own order, and lists the states around them.
    fn trace_states(&mut self, count: usize, noise: Option<Noise<'a>>) -> (Machine<'a>, Vec<Vec<Data>>) {
        let (mut machine, mut frame) = (Machine { noise, ..recording(&self.start) }, self.frame.clone());
        let mut states = vec![self.state(&mut machine, &frame)];
        while states.len() <= count && iterate(&mut machine, &mut frame, self.plan).is_some_and(|it| it != Step::Leaves)
        {
            states.push(self.state(&mut machine, &frame));
        }
        self.steps += machine.steps - self.start.steps;
        (machine, states)
    }

    fn state(&self, machine: &mut Machine<'a>, frame: &Frame<'a>) -> Vec<Data> {
        self.places.iter().map(|place| place.get(&mut machine.memory, frame)).collect()
    }

    /// A place is a counter if it takes the same values on other data.
    fn assign_roles(&mut self, mut dice: fastrand::Rng) {
        let others = [false, true].map(|negates| {
            let noise = Noise { plan: self.plan, stack_arrays: self.stack_arrays.clone(), dice: dice.fork(), negates };
            self.trace_states(self.iterations(), Some(noise)).1
        });
        let pairs = || others.iter().flat_map(|others| self.states.iter().zip(others));
        let role = |place: usize| match pairs().all(|(a, b)| is_same(&a[place], &b[place])) {
            true => Role::Counter,
            false if self.plan.has_scalar_reduction => Role::Accumulator,
            false => Role::Private,
        };
        self.roles = (0..self.places.len()).map(role).collect();
    }

    /// The model does not say which registers its scalars are, so the roles that change the least are taken.
    /// `None` if the iterations cannot be run in this order.
    pub fn run_in(&mut self, order: &[usize]) -> Option<Outcome> {
        let mut best = self.attempt(order)?;
        if !self.plan.has_scalar_reduction {
            return Some(best);
        }
        // Roles may suit one order by chance, so the next starts afresh.
        let assigned = self.roles.clone();
        for place in 0..self.places.len() {
            if best.changes() == (0, 0) {
                break;
            }
            // A variable whose own value depends on the order is no private one. It is no counter either, though a flag
            // can pass for one.
            let old = self.roles[place];
            if old != Role::Counter && best.changed_values.iter().any(|(changed, _)| *changed == self.places[place]) {
                continue;
            }
            self.roles[place] = if old == Role::Accumulator { Role::Private } else { Role::Accumulator };
            let attempt = self.attempt(order);
            let is_better = |outcome: &Outcome| {
                outcome.changes() < best.changes()
                    && (old != Role::Counter || self.footprint(outcome).eq(self.footprint(&best)))
            };
            match attempt.filter(is_better) {
                Some(better) => best = better,
                None => self.roles[place] = old,
            }
        }
        self.roles = assigned;
        Some(best)
    }

    /// The addresses outside stack slots, in the order in which each was first touched.
    fn footprint(&self, outcome: &Outcome) -> impl Iterator<Item = u64> {
        let mut seen = FxHashSet::default();
        let is_shared = |address| self.start.memory.is_alive(address) && !self.is_slot(address);
        outcome.addresses.iter().copied().filter(move |&address| is_shared(address) && seen.insert(address))
    }

    fn attempt(&mut self, order: &[usize]) -> Option<Outcome> {
        let (mut machine, mut frame) = (recording(&self.start), self.frame.clone());
        let mut latest = self.states[0].clone();
        // Whether each iteration has set the place as in the original order, or has left it alone in both.
        let mut is_private = vec![true; self.places.len()];
        for &iteration in order {
            let (before, after) = (&self.states[iteration], &self.states[iteration + 1]);
            let given = |index: usize| match self.roles[index] {
                Role::Counter => &before[index],
                Role::Private => &self.states[0][index],
                Role::Accumulator => &latest[index],
            };
            for (index, place) in self.places.iter().enumerate() {
                place.set(&mut machine.memory, &mut frame, given(index));
            }
            iterate(&mut machine, &mut frame, self.plan).filter(|&step| step != Step::Leaves)?;
            let left = self.state(&mut machine, &frame);
            for (index, is_private) in is_private.iter_mut().enumerate() {
                let is_untouched = is_same(&left[index], given(index)) && is_same(&after[index], &before[index]);
                *is_private &= is_untouched || is_same(&left[index], &after[index]);
            }
            latest = left;
        }
        self.steps += machine.steps - self.start.steps;
        // Reordering may overflow a sum on the way, which only makes poison of the right bits.
        let may_round = self.plan.may_round;
        let matters = |likeness| match likeness {
            Likeness::Same | Likeness::Poisoned => false,
            Likeness::Near | Likeness::Far => !may_round,
            Likeness::Different => true,
        };
        let last = &self.states[self.iterations()];
        let mut changed_values = Vec::new();
        // A private variable ends with the value of the last iteration to set it, whatever the order.
        let ends_as_private = |place: Place| {
            self.places.iter().zip(&is_private).any(|(&other, &is_private)| is_private && self.end_alike(place, other))
        };
        for (index, &place) in self.places.iter().enumerate().filter(|(_, place)| !ends_as_private(**place)) {
            let mut lanes = last[index].iter().zip(&latest[index]);
            if lanes.any(|(&old, &new)| matters(Likeness::of(old, new, Scalar::Int(8)))) {
                changed_values
                    .push((place, latest[index].iter().map(|&lane| Lane { poison: false, ..lane }).collect()));
            }
        }
        let mut unlike = machine.unlike_memory(&mut self.end, |write| self.start.memory.is_alive(write.address));
        unlike.retain(|(write, _)| !self.is_private_memory(write));
        let changed_writes = unlike.iter().filter(|(_, likeness)| matters(*likeness)).map(|(write, _)| write.line);
        Some(Outcome {
            changed_writes: changed_writes.collect(),
            changed_values,
            addresses: machine.effects?.addresses,
        })
    }

    /// Whether each iteration leaves the same value in both.
    fn end_alike(&self, first: Place, second: Place) -> bool {
        let carried = |phi| self.frame.function.incoming(phi).filter(|(from, _)| self.plan.body.contains(from));
        match (first, second) {
            (Place::Phi(first), Place::Phi(second)) => carried(first).eq(carried(second)),
            _ => first == second,
        }
    }

    fn is_private_memory(&self, write: &Write) -> bool {
        let end = write.address + write.shape.bytes() as u64;
        self.is_place(write)
            || !self.plan.private_lines.is_empty()
                && self.places.iter().any(|place| {
                    matches!(*place, Place::Memory(at, shape) if at < end && write.address < at + shape.bytes() as u64)
                })
    }
}

impl Place {
    fn get(self, memory: &mut Memory<'_>, frame: &Frame<'_>) -> Data {
        match self {
            Self::Phi(phi) => Data::from_slice(frame.get(phi)),
            Self::Memory(address, shape) => memory.read(address, shape, None).unwrap_or_default(),
        }
    }

    fn set(self, memory: &mut Memory<'_>, frame: &mut Frame<'_>, data: &[Lane]) {
        match self {
            Self::Phi(phi) => frame.set(phi, Data::from_slice(data)),
            Self::Memory(address, shape) => memory.write(address, shape, data),
        }
    }

    /// Sets the place at the end of the latch `from`, where a phi's next value is still its operand's.
    pub fn set_before_edge(
        self,
        memory: &mut Memory<'_>,
        frame: &mut Frame<'_>,
        plan: &LoopPlan,
        from: BlockId,
        data: Data,
    ) {
        let Self::Phi(phi) = self else { return self.set(memory, frame, &data) };
        let function = frame.function;
        let is_own = |operand: ValueId| function[operand].block.is_some_and(|block| plan.body.contains(&block));
        if let Some((_, operand)) = function.incoming(phi).find(|&(block, operand)| block == from && is_own(operand)) {
            frame.set(operand, data);
        }
    }
}

/// How an iteration ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Repeats,
    /// It leaves the loop from a block that could have gone round again.
    Completes,
    /// It leaves the loop earlier.
    Leaves,
}

/// Runs one iteration. Unless it leaves early, the header's phis then have their next values.
fn iterate<'a>(machine: &mut Machine<'a>, frame: &mut Frame<'a>, plan: &LoopPlan) -> Option<Step> {
    let (function, header) = (frame.function, plan.header);
    let mut ends = |block| block == header || !plan.body.contains(&block);
    match machine.run(frame, header, &function[header].instructions, &mut ends).ok()? {
        Exit::Edge(from, to) if function[from].successors.contains(&header) => {
            machine.take_edge(frame, from, header);
            Some(if to == header { Step::Repeats } else { Step::Completes })
        }
        _ => Some(Step::Leaves),
    }
}

fn recording<'a>(machine: &Machine<'a>) -> Machine<'a> {
    Machine { effects: Some(Effects::default()), ..machine.fork() }
}

fn is_same(first: &[Lane], second: &[Lane]) -> bool {
    first.iter().map(|lane| lane.bits).eq(second.iter().map(|lane| lane.bits))
}
