//! Chooses the runs of a SCoP, and weighs their outcomes into a verdict.

mod climb;
mod leak;
mod mutate;
mod orders;
mod rewrite;

use climb::{Candidate, Climber};
use mutate::Mutator;
use orders::Orders;
pub(super) use rewrite::Versions;

use super::binding::Binding;
use super::claims::FreeLoop;
use super::compare::{self, Agreement, Fault};
use super::machine::{Inputs, Lane, Stop};
use super::route::Route;
use super::run::{Ending, Run};
use super::subject::{Statement, Subject};
use super::{Verdict, VerifyOptions};
use crate::ir::{Flags, Op};

/// The steps of an ordinary run, and of the one long run that is made if those were too short to reach everything.
const SHORT_RUN: u64 = 8_000;
const LONG_RUN: u64 = 300_000;
/// The iterations from which a model's loop explains why a run does not end.
const LONG_LOOP: i128 = 30;
/// How many more inputs are tried while no run has reached a statement.
const EXTRA_ROUNDS: u32 = 48;
/// How many runs make two arrays overlap that the model holds apart without assuming so.
const OVERLAP_RUNS: usize = 4;
/// How many more runs a floating-point minimum or maximum gets, as only a NaN in the right place may refute it.
const NAN_RUNS: u64 = 24;

pub(super) fn verdict(subject: Subject<'_>, options: &VerifyOptions) -> Verdict {
    let reached = vec![false; subject.statements.len()];
    let mut tally = Tally { reached, orders: Orders::new(&subject), ..Tally::default() };
    match explore(&subject, options, &mut tally) {
        Err(mismatch) => mismatch,
        // Only a run from the function's entry can refute a model.
        Ok(()) if subject.route.shortcut.is_some() && (tally.has_differed || !tally.is_convincing()) => {
            verdict(Subject { route: Route::whole(subject.index, subject.entry), ..subject }, options)
        }
        Ok(()) => tally.conclude(&subject),
    }
}

fn explore(subject: &Subject<'_>, options: &VerifyOptions, tally: &mut Tally) -> Result<(), Verdict> {
    let mut climber = Climber::new(subject, options);
    let mut agreed: Vec<Candidate> = Vec::new();
    let mut too_long = None;
    for round in 0..options.runs.saturating_add(EXTRA_ROUNDS) {
        if round >= options.runs && tally.is_convincing()
            || climber.is_exhausted(tally.steps + tally.orders.steps, tally.is_convincing())
        {
            break;
        }
        let mut is_fresh = false;
        let found = match agreed.as_slice() {
            [first, ..] if round % 6 == 5 => climber.stretch(first),
            earlier @ [_, ..] if round % 3 != 0 && tally.is_convincing() => climber.vary(earlier),
            _ => {
                is_fresh = true;
                climber.start_afresh(&tally.reached)
            }
        };
        let Some(candidate) = found.map_err(Verdict::malformed)? else { continue };
        match tally.judge(subject, &candidate.inputs, SHORT_RUN)? {
            Outcome::Agreed => agreed.push(candidate),
            Outcome::AgreedSoFar => {
                too_long = too_long.or_else(|| is_fresh.then(|| candidate.inputs.clone()));
                agreed.push(candidate);
            }
            Outcome::Discarded => {}
        }
    }
    let has_extremum = subject.free_loops.iter().any(FreeLoop::has_float_extremum);
    for (first, data_seed) in agreed.iter().take(3).cycle().zip(0..if has_extremum { NAN_RUNS } else { 0 }) {
        if !climber.is_exhausted(tally.steps + tally.orders.steps, true) {
            tally.judge(subject, &Inputs { has_nans: true, data_seed, ..first.inputs.clone() }, SHORT_RUN)?;
        }
    }
    for inputs in std::mem::take(&mut tally.overlaps) {
        if let Some(candidate) = climber.settle(inputs).map_err(Verdict::malformed)? {
            tally.judge(subject, &candidate.inputs, SHORT_RUN)?;
        }
    }
    let long_run = options.max_steps.map_or(LONG_RUN, |steps| LONG_RUN.min(steps / 2));
    if let Some(inputs) = too_long.filter(|_| tally.whole_accesses == 0 || tally.reached.contains(&false))
        && long_run > 2 * SHORT_RUN
    {
        tally.judge(subject, &inputs, long_run)?;
    }
    tally.obstacle.get_or_insert_with(|| climber.obstacle().into());
    Ok(())
}

fn mismatch(subject: &Subject<'_>, parameters: &[i128], difference: String) -> Verdict {
    let names = subject.scop.parameters.iter().map(|parameter| parameter.name.clone());
    Verdict::Mismatch { parameters: names.zip(parameters.iter().map(i128::to_string)).collect(), difference }
}

enum Outcome {
    Agreed,
    AgreedSoFar,
    Discarded,
}

/// What the runs so far have shown.
#[derive(Default)]
struct Tally {
    runs: u32,
    partial_runs: u32,
    accesses: u64,
    /// The accesses in runs that ended.
    whole_accesses: u64,
    dependences: u64,
    steps: u64,
    orders: Orders,
    /// Inputs for the runs with overlapping arrays.
    overlaps: Vec<Inputs>,
    /// For each statement, whether it has had an instance in a run that agreed.
    reached: Vec<bool>,
    /// The first difference in a long run that might have become undefined. It counts if no other run agrees.
    doubt: Option<Verdict>,
    /// Whether a run that may be impossible has differed.
    has_differed: bool,
    /// Why the first run that was discarded was.
    obstacle: Option<String>,
}

impl Tally {
    fn is_convincing(&self) -> bool {
        self.runs > 0 && (self.reached.is_empty() || self.reached.contains(&true))
    }

    fn discard(&mut self, cause: impl FnOnce() -> String) -> Result<Outcome, Verdict> {
        self.obstacle.get_or_insert_with(cause);
        Ok(Outcome::Discarded)
    }

    /// Runs the SCoP on inputs that satisfy its assumptions. Fails with a mismatch.
    fn judge(&mut self, subject: &Subject<'_>, inputs: &Inputs, steps: u64) -> Result<Outcome, Verdict> {
        let Some(mut run) = Run::approach(subject, inputs) else { return Ok(Outcome::Discarded) };
        let Ok(mut binding) = Binding::new(subject, &mut run.machine, &run.frame) else {
            return Ok(Outcome::Discarded);
        };
        let start = run.fork();
        let (trace, ending) = run.finish(&mut binding, steps, inputs.seed);
        self.steps += run.machine.steps;
        if run.repeats_an_index(&trace) {
            return self.discard(|| "an array that is assumed distinct holds a value twice".into());
        }
        let (escaped, failure, unsure) = match ending {
            Ending::Stopped(Stop::Failed, _) | Ending::Strayed(_) if subject.scop.assumes_checks_pass => {
                return self.discard(|| "a check fails that is assumed to pass".into());
            }
            Ending::Finished { escaped, doomed } => (Some(Lane::summary(escaped).taint), None, doomed),
            Ending::Stopped(Stop::OutOfSteps, _) => (None, None, may_overflow_later(subject)),
            Ending::Stopped(Stop::Failed, line) => (None, Some(format!("line {line} aborts or throws")), false),
            Ending::Stopped(Stop::Opaque, line) => (None, Some(format!("line {line} may have any effect")), false),
            Ending::Strayed(block) => {
                (None, Some(format!("control leaves for {}", subject.index.block_name(block))), false)
            }
            Ending::Stopped(Stop::Undefined(what), line) => {
                return self.discard(|| format!("the runs have undefined behaviour: line {line} {what}"));
            }
            Ending::Stopped(Stop::Unsupported(what), line) => return self.discard(|| format!("line {line} {what}")),
        };
        let ended = escaped.is_some() || failure.is_some();
        let difference = match (compare::compare(subject, &binding, &run.machine, &trace, escaped), failure) {
            (Err(Fault::Excused), _) => {
                return self
                    .discard(|| "arrays overlap, or a subscript leaves its row, against the assumptions".into());
            }
            _ if !subject.context.holds(&binding.parameters) => {
                if unsure || binding.poisoned || !ended || subject.trust_context {
                    return self.discard(|| "the runs lie outside the context".into());
                }
                "the context excludes these parameters".into()
            }
            (_, Some(failure)) => format!("{failure}, although the assumptions hold"),
            (Err(Fault::TooHard), _) => return self.discard(|| "the model's instances are too hard to list".into()),
            (Err(Fault::Differs(difference)), _) => difference,
            (Err(Fault::Contradicts(difference)), _) => return Err(mismatch(subject, &binding.parameters, difference)),
            (Ok(Agreement { leak: Some(leak), .. }), None) if leak::is_real(subject, inputs, steps, &leak) => {
                leak.message
            }
            (Ok(_), None) if let Some(line) = run.machine.late_read.filter(|_| !unsure) => {
                format!("line {line} reads what the SCoP has left in an array that is called temporary")
            }
            (Ok(agreement), None) => {
                let zones = binding.zones(&start.machine);
                let tried = self.orders.try_on(&start, &zones, steps, self.steps);
                tried.map_err(|difference| mismatch(subject, &binding.parameters, difference))?;
                let joined = agreement.unguarded.iter().filter_map(|&pair| Mutator::join(inputs, &run, pair));
                self.overlaps.extend(joined.take(OVERLAP_RUNS.saturating_sub(self.overlaps.len())));
                return Ok(self.add(&agreement, ended));
            }
        };
        let mismatch = mismatch(subject, &binding.parameters, difference);
        let is_legal_start = !binding.poisoned && !run.was_helped();
        if is_legal_start && !unsure {
            return Err(mismatch);
        }
        self.has_differed = true;
        let is_long = |statement: &Statement<'_>| statement.domain.extent(&binding.parameters) > LONG_LOOP;
        if is_legal_start && !ended && subject.statements.iter().any(is_long) {
            self.doubt.get_or_insert_with(|| mismatch.clone());
        }
        self.discard(|| format!("only runs that may be impossible were found, with a {mismatch}"))
    }

    fn add(&mut self, agreement: &Agreement, ended: bool) -> Outcome {
        self.runs += 1;
        self.accesses += agreement.accesses;
        self.dependences += agreement.dependences;
        self.reached.iter_mut().zip(&agreement.reached).for_each(|(ever, now)| *ever |= now);
        if ended {
            self.whole_accesses += agreement.accesses;
            Outcome::Agreed
        } else {
            self.partial_runs += 1;
            Outcome::AgreedSoFar
        }
    }

    fn conclude(self, subject: &Subject<'_>) -> Verdict {
        let convincing = self.is_convincing();
        match self.doubt {
            Some(mismatch) if self.accesses == 0 => mismatch,
            _ if convincing => {
                let idle = subject.statements.iter().zip(&self.reached).filter(|(_, reached)| !**reached);
                let idle_statements: Vec<_> = idle.map(|(statement, _)| statement.name.into()).collect();
                let loops = |is_tried: bool| {
                    let loops = subject.free_loops.iter().zip(&self.orders.trials);
                    let chosen = loops.filter(|(_, trials)| (**trials > 0) == is_tried);
                    chosen.map(|(free, _)| free.report.header.clone()).collect()
                };
                Verdict::Confirmed {
                    runs: self.runs,
                    partial_runs: self.partial_runs,
                    accesses: self.accesses,
                    partly: 2 * idle_statements.len() > subject.statements.len(),
                    idle_statements,
                    dependences: self.dependences,
                    reordered_loops: loops(true),
                    unreordered_loops: loops(false),
                }
            }
            _ => Verdict::NotRun { cause: self.obstacle.unwrap_or_default() },
        }
    }
}

/// Whether a run that was cut short might have gone on to an overflow that makes all of it undefined.
fn may_overflow_later(subject: &Subject<'_>) -> bool {
    let function = subject.function;
    let mut values = subject.blocks.iter().flat_map(|&block| &function[block].instructions).map(|&id| &function[id]);
    values
        .any(|value| matches!(value.op, Op::Binary(_) | Op::Gep(_)) && value.flags.intersects(Flags::NSW | Flags::NUW))
}
