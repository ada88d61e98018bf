//! Hill climbing towards inputs that reach the SCoP, satisfy its assumptions and make a statement run a few times.

use super::mutate::{Knobs, Mutator};
use crate::verify::VerifyOptions;
use crate::verify::binding::Binding;
use crate::verify::claims::FreeLoop;
use crate::verify::machine::Inputs;
use crate::verify::run::Run;
use crate::verify::subject::{Subject, example};

/// The ranges that fresh inputs are drawn from, in turn.
const RANGES: [(i128, i128); 8] = [(2, 4), (1, 6), (0, 3), (3, 9), (-2, 6), (1, 2), (5, 20), (0, 8)];
/// The tries without progress after which a climb ends: while the inputs are of no use, and once they are.
const STUCK: u32 = 150;
const GOOD_ENOUGH: u32 = 30;
/// The steps that one climb may take: while the inputs are of no use, and once they are.
const WORK_TO_FIND: u64 = 100_000;
const WORK_TO_IMPROVE: u64 = 6_000;
/// The steps that searching and running may take for each run that was asked for: until one is of use, and then.
const WORK_PER_FIRST_RUN: u64 = 50_000;
const WORK_PER_RUN: u64 = 12_000;
/// After so many probes that all were hurried, later ones do not wait as long.
const PATIENT_PROBES: u32 = 6;
/// A loop of up to this many iterations is short enough.
const SHORT_LOOP: f64 = 40.0;
/// Parameters beyond this would overflow the arithmetic of sets.
const LARGEST_PARAMETER: u128 = 1 << 100;

/// What is still wrong with some inputs, the gravest first. All zero is best.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct Cost {
    forced: u32,
    /// The distance from the assumptions.
    violation: f64,
    misses_goal: bool,
    /// How much too long the longest loop is.
    length: f64,
}

pub(super) struct Candidate {
    pub inputs: Inputs,
    cost: Cost,
    knobs: Knobs,
}

pub(super) struct Climber<'a> {
    subject: &'a Subject<'a>,
    mutator: Mutator,
    dice: fastrand::Rng,
    fresh_starts: usize,
    /// The fewest forced steps with which any climb has reached the SCoP.
    least_forced: Option<u32>,
    has_satisfied_assumptions: bool,
    /// How many probes had to cut the code ahead of the SCoP short, before any got through it.
    hurried_probes: Option<u32>,
    /// The steps spent so far.
    work: u64,
    runs: u32,
    max_steps: u64,
}

/// Inputs that satisfy the assumptions, if any were found. Fails with what is wrong with the model's form.
type Found = Result<Option<Candidate>, String>;

impl<'a> Climber<'a> {
    pub fn new(subject: &'a Subject<'a>, options: &VerifyOptions) -> Self {
        let mut dice = fastrand::Rng::with_seed(options.seed);
        let mutator = Mutator::new(subject, dice.fork());
        Self {
            subject,
            mutator,
            dice,
            fresh_starts: 0,
            least_forced: None,
            has_satisfied_assumptions: false,
            hurried_probes: Some(0),
            work: 0,
            runs: options.runs,
            max_steps: options.max_steps.unwrap_or(u64::MAX),
        }
    }

    /// Starts from small random inputs, and aims at a statement that has not been reached.
    pub fn start_afresh(&mut self, reached: &[bool]) -> Found {
        let integers = RANGES[self.fresh_starts % RANGES.len()];
        self.fresh_starts += 1;
        let idle: Vec<_> = (0..reached.len()).filter(|&statement| !reached[statement]).collect();
        let goal = self.dice.choice(idle);
        let has_distinct_data = self.subject.distinct_arrays().next().is_some();
        let inputs = Inputs { seed: self.dice.u64(..), integers, has_distinct_data, ..Inputs::default() };
        let inputs = if self.fresh_starts > 1 { self.with_odd_data(inputs) } else { inputs };
        let inputs = if self.fresh_starts == 2 { self.towards_example(inputs)? } else { inputs };
        self.climb(inputs, |climber, parameters, cost| {
            let statements = &climber.subject.statements;
            cost.misses_goal =
                goal.is_some_and(|goal| !matches!(statements[goal].domain.image(parameters).next(), Some(Ok(_))));
            let longest = statements.iter().map(|statement| statement.domain.extent(parameters)).max();
            cost.length = (longest.unwrap_or(0) as f64 / SHORT_LOOP).max(1.0).ln();
        })
    }

    /// Moves earlier inputs to a boundary, or makes two pointers alias.
    pub fn vary(&mut self, earlier: &[Candidate]) -> Found {
        let inputs = self.stray(earlier, false);
        let inputs = self.with_odd_data(inputs);
        self.settle(inputs)
    }

    /// Makes one of the inputs large.
    pub fn stretch(&mut self, earlier: &Candidate) -> Found {
        let inputs = self.mutator.stretch(&earlier.inputs, &earlier.knobs);
        let inputs = self.with_odd_data(inputs);
        self.settle(inputs)
    }

    fn towards_example(&mut self, inputs: Inputs) -> Result<Inputs, String> {
        let Some(example) = example(self.subject.scop).transpose()? else { return Ok(inputs) };
        let start = self.probe(inputs.clone(), |_, _, _| {})?;
        Ok(start.map_or(inputs, |start| Mutator::follow_example(&start.inputs, &start.knobs, &example)))
    }

    /// Small numbers hide that an update is no reduction, if only a carry or a NaN shows it.
    fn with_odd_data(&mut self, inputs: Inputs) -> Inputs {
        let loops = &self.subject.free_loops;
        let has_nans = loops.iter().any(FreeLoop::has_float_extremum) && self.dice.u8(..3) > 0;
        let has_wide_data = loops.iter().any(|free| !free.reduced.is_empty()) && self.dice.bool();
        Inputs { has_nans, has_wide_data, data_seed: self.dice.u64(..), ..inputs }
    }

    /// The given inputs, or others near them.
    pub fn settle(&mut self, inputs: Inputs) -> Found {
        self.climb(inputs, |_, _, _| {})
    }

    /// As `vary` or `stretch`, whether or not the assumptions then hold.
    pub fn stray(&mut self, earlier: &[Candidate], stretches: bool) -> Inputs {
        let Candidate { inputs, knobs, .. } = &earlier[self.dice.usize(..earlier.len())];
        if stretches { self.mutator.stretch(inputs, knobs) } else { self.mutator.disturb(inputs, knobs) }
    }

    /// Whether the search has spent its steps, counting those that runs have taken.
    pub fn is_exhausted(&self, run_steps: u64, has_run: bool) -> bool {
        let allowed = if has_run { WORK_PER_RUN } else { WORK_PER_FIRST_RUN } * u64::from(self.runs.max(8));
        self.work + run_steps > allowed.min(self.max_steps.saturating_mul(if has_run { 1 } else { 4 }))
    }

    /// Why no statement has run, if no run was discarded.
    pub fn obstacle(&self) -> &'static str {
        match self.least_forced {
            None => "no path leads to the SCoP",
            Some(_) if !self.has_satisfied_assumptions => "found no inputs that satisfy the assumptions",
            Some(_) => "found no inputs for which a statement runs",
        }
    }

    /// `refine` adds the lesser costs, given the parameters.
    fn climb(&mut self, start: Inputs, refine: impl Fn(&Self, &[i128], &mut Cost)) -> Found {
        let Some(mut best) = self.probe(start, &refine)? else { return Ok(None) };
        let enough = self.least_forced.unwrap_or(0);
        let is_usable = |cost: Cost| cost.forced <= enough && cost.violation == 0.0;
        let (mut idle, start) = (0, self.work);
        while best.cost > (Cost { forced: enough, ..Cost::default() }) || !is_usable(best.cost) {
            let is_first = !self.has_satisfied_assumptions;
            let (tries, work) = match is_usable(best.cost) {
                true => (GOOD_ENOUGH, if is_first { WORK_TO_FIND / 4 } else { WORK_TO_IMPROVE }),
                false => (STUCK, if is_first { WORK_TO_FIND } else { WORK_TO_FIND / 4 }),
            };
            if idle >= tries || self.work - start > work.min(self.max_steps) {
                break;
            }
            let Some((inputs, moves_pointer)) = self.mutator.step(&best.inputs, &best.knobs) else { break };
            idle += 1;
            // Drifting helps where two changes are needed, but would leave pointers aliased or null for no gain.
            let may_drift = !moves_pointer && (best.cost.misses_goal || !is_usable(best.cost));
            let is_step = |next: &Candidate| next.cost < best.cost || may_drift && next.cost == best.cost;
            if let Some(next) = self.probe(inputs, &refine)?.filter(is_step) {
                idle = if next.cost < best.cost { 0 } else { idle };
                best = next;
            }
        }
        let least = self.least_forced.map_or(best.cost.forced, |least| least.min(best.cost.forced));
        self.least_forced = Some(least);
        let usable = best.cost.forced == least && best.cost.violation == 0.0;
        self.has_satisfied_assumptions |= usable;
        Ok(usable.then_some(best))
    }

    fn probe(&mut self, mut inputs: Inputs, refine: impl Fn(&Self, &[i128], &mut Cost)) -> Found {
        let subject = self.subject;
        inputs.is_impatient |= self.hurried_probes.is_some_and(|count| count >= PATIENT_PROBES);
        self.work += 50 + 10 * subject.statements.len() as u64;
        let Some(mut run) = Run::approach(subject, &inputs) else { return Ok(None) };
        self.work += run.machine.steps;
        self.hurried_probes = self.hurried_probes.filter(|_| run.hurried).map(|count| count + 1);
        let binding = Binding::new(subject, &mut run.machine, &run.frame)?;
        let parameters = &binding.parameters;
        let mut cost =
            Cost { forced: run.forced, violation: subject.assumptions.distance(parameters), ..Cost::default() };
        // Only a run that got here by itself can refute the context.
        if run.was_helped() || subject.trust_context {
            cost.violation += subject.context.distance(parameters);
        }
        if parameters.iter().any(|parameter| parameter.unsigned_abs() > LARGEST_PARAMETER) {
            cost.violation += 1.0;
        }
        if cost.violation == 0.0 {
            refine(self, parameters, &mut cost);
        }
        let knobs = Knobs::new(subject, &run, &binding);
        drop(run);
        Ok(Some(Candidate { inputs, cost, knobs }))
    }
}
