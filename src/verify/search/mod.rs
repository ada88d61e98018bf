//! Chooses the runs of a SCoP, and weighs their outcomes into a verdict.

mod climb;
mod leak;
mod mutate;

use climb::{Candidate, Climber};

use super::binding::Binding;
use super::compare::{self, Agreement, Fault};
use super::machine::{Inputs, Lane, Stop};
use super::run::{Ending, Run};
use super::subject::{Statement, Subject};
use super::{Verdict, VerifyOptions};
use crate::ir::{Flags, Op};

/// The steps of an ordinary run, and of the one long run that is made if those were too short to reach everything.
const SHORT_RUN: u64 = 8_000;
const LONG_RUN: u64 = 300_000;
/// The iterations from which a model's loop explains why a run does not end.
const LONG_LOOP: i128 = 30;
/// The steps that searching and running may take for each run that was asked for.
const WORK_PER_RUN: u64 = 150_000;
/// How many more inputs are tried while no run has reached a statement.
const EXTRA_ROUNDS: u32 = 48;

pub(super) fn verdict(subject: &Subject<'_>, options: &VerifyOptions) -> Verdict {
    let mut tally = Tally { reached: vec![false; subject.statements.len()], ..Tally::default() };
    match explore(subject, options, &mut tally) {
        Ok(()) => tally.conclude(subject),
        Err(mismatch) => mismatch,
    }
}

fn explore(subject: &Subject<'_>, options: &VerifyOptions, tally: &mut Tally) -> Result<(), Verdict> {
    let malformed = |difference| Verdict::Mismatch { parameters: Vec::new(), difference };
    let mut climber = Climber::new(subject, options.seed);
    let mut agreed: Vec<Candidate> = Vec::new();
    let mut too_long = None;
    for round in 0..options.runs.saturating_add(EXTRA_ROUNDS) {
        let work = climber.work + tally.steps;
        if round >= options.runs && tally.is_convincing() || work > WORK_PER_RUN * u64::from(options.runs.max(8)) {
            break;
        }
        let found = match agreed.as_slice() {
            [first, ..] if round % 6 == 5 => climber.stretch(first),
            earlier @ [_, ..] if round % 3 != 0 && tally.is_convincing() => climber.vary(earlier),
            _ => climber.start_afresh(&tally.reached),
        };
        let Some(candidate) = found.map_err(malformed)? else { continue };
        match tally.judge(subject, &candidate.inputs, SHORT_RUN)? {
            Outcome::Agreed => agreed.push(candidate),
            Outcome::AgreedSoFar => {
                too_long.get_or_insert_with(|| candidate.inputs.clone());
                agreed.push(candidate);
            }
            Outcome::Discarded => {}
        }
    }
    if let Some(inputs) = too_long.filter(|_| tally.whole_accesses == 0 || tally.reached.contains(&false)) {
        tally.judge(subject, &inputs, LONG_RUN)?;
    }
    tally.obstacle.get_or_insert_with(|| climber.obstacle().into());
    Ok(())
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
    steps: u64,
    /// For each statement, whether it has had an instance in a run that agreed.
    reached: Vec<bool>,
    /// The first difference in a long run that might have become undefined. It counts if no other run agrees.
    doubt: Option<Verdict>,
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
        let Ok(binding) = Binding::new(subject, &mut run.machine, &run.frame) else { return Ok(Outcome::Discarded) };
        let (trace, ending) = run.finish(&binding, steps, inputs.seed);
        self.steps += run.machine.steps;
        let (escaped, failure, unsure) = match ending {
            Ending::Finished { escaped, doomed } => (Some(Lane::summary(escaped).taint), None, doomed),
            Ending::Stopped(Stop::OutOfSteps, _) => (None, None, may_overflow_later(subject)),
            Ending::Stopped(Stop::Failed, line) => (None, Some(format!("line {line} aborts or throws")), false),
            Ending::Strayed(block) => (None, Some(format!("control leaves for {}", subject.block_name(block))), false),
            Ending::Stopped(Stop::Undefined(what), line) => {
                return self.discard(|| format!("the runs have undefined behaviour: line {line} {what}"));
            }
            Ending::Stopped(Stop::Unsupported(what), line) => return self.discard(|| format!("line {line} {what}")),
        };
        let ended = escaped.is_some() || failure.is_some();
        let difference = match (compare::compare(subject, &binding, &trace, escaped), failure) {
            (Err(Fault::Excused), _) => return self.discard(|| "arrays that are assumed disjoint overlap".into()),
            _ if !subject.context.holds(&binding.parameters) => {
                if unsure || binding.poisoned || !ended || subject.trust_context {
                    return self.discard(|| "the runs lie outside the context".into());
                }
                "the context excludes these parameters".into()
            }
            (_, Some(failure)) => format!("{failure}, although the assumptions hold"),
            (Err(Fault::TooHard), _) => return self.discard(|| "the model's instances are too hard to list".into()),
            (Err(Fault::Differs(difference)), _) => difference,
            (Ok(Agreement { leak: Some(leak), .. }), None) if leak::is_real(subject, inputs, steps, &leak) => {
                leak.message
            }
            (Ok(agreement), None) => return Ok(self.add(&agreement, ended)),
        };
        let names = subject.scop.parameters.iter().map(|parameter| parameter.name.clone());
        let parameters = names.zip(binding.parameters.iter().map(i128::to_string)).collect();
        let mismatch = Verdict::Mismatch { parameters, difference };
        let is_legal_start = !binding.poisoned && !run.was_helped();
        if is_legal_start && !unsure {
            return Err(mismatch);
        }
        let is_long = |statement: &Statement<'_>| statement.domain.extent(&binding.parameters) > LONG_LOOP;
        if is_legal_start && !ended && subject.statements.iter().any(is_long) {
            self.doubt.get_or_insert_with(|| mismatch.clone());
        }
        self.discard(|| format!("only runs that may be impossible were found, with a {mismatch}"))
    }

    fn add(&mut self, agreement: &Agreement, ended: bool) -> Outcome {
        self.runs += 1;
        self.accesses += agreement.accesses;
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
                let idle_statements = idle.map(|(statement, _)| statement.name.into()).collect();
                Verdict::Confirmed {
                    runs: self.runs,
                    partial_runs: self.partial_runs,
                    accesses: self.accesses,
                    idle_statements,
                }
            }
            _ => Verdict::NotRun { cause: self.obstacle.unwrap_or_default() },
        }
    }
}

/// Whether a run that was cut short might have gone on to an overflow that makes all of it undefined.
fn may_overflow_later(subject: &Subject<'_>) -> bool {
    subject.function.values.iter().any(|value| {
        matches!(value.op, Op::Binary(_) | Op::Gep(_))
            && value.flags.intersects(Flags::NSW | Flags::NUW)
            && value.block.is_some_and(|block| subject.inside[block.index()])
    })
}
