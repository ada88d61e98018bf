//! Runs a function and its rewritten version on the same inputs, and compares what they do.

use rustc_hash::FxHashSet;

use super::climb::{Candidate, Climber};
use super::{EXTRA_ROUNDS, mismatch};
use crate::ir::{BlockId, Scalar};
use crate::verify::binding::Binding;
use crate::verify::index::FunctionIndex;
use crate::verify::machine::{Effects, Exit, Inputs, Likeness, Machine, Output, Stage, Stop};
use crate::verify::run::Run;
use crate::verify::subject::Subject;
use crate::verify::{Verdict, VerifyOptions};

/// The steps of an ordinary run of the old function, and of those that are made if no such run gets past the SCoP.
const SHORT_RUN: u64 = 30_000;
const LONG_RUN: u64 = 2_000_000;
const LONG_RUNS: u32 = 2;
/// The new function may take so many times the steps of the old one, and these on top.
const SLOWDOWN: u64 = 30;
const ALLOWANCE: u64 = 100_000;
/// A run with a longer `memset` or `memcpy` is discarded. Functions often start by clearing a buffer.
const LONGEST_COMPARED_FILL: u64 = 1 << 16;
/// The threads of a parallel region that only the new function has.
const THREADS: u32 = 3;

/// The two versions of a function.
pub(in crate::verify) struct Versions<'a> {
    pub old: &'a FunctionIndex<'a>,
    pub new: &'a FunctionIndex<'a>,
    /// For each old block, whether it lies in any SCoP. Both versions run the others equally often.
    pub in_any_scop: Vec<bool>,
    /// Whether the old module starts threads of its own.
    pub has_threads: bool,
}

/// A block, and how often a run has come to it.
type Checkpoint = (BlockId, u32);

/// A run from the entry of a function.
struct Whole<'a> {
    machine: Machine<'a>,
    /// It ends well at its checkpoint too.
    ending: Result<(), Stop>,
    /// How often it entered each block.
    visits: Vec<u32>,
}

enum Outcome {
    /// Whether the loops that ran were new ones, and the writes that were compared.
    Agreed {
        is_new_code: bool,
        is_partial: bool,
        writes: u64,
    },
    /// The results differ by more than rounding usually explains.
    Drifted(String),
    TooLong,
    Discarded(String),
}

impl<'a> Versions<'a> {
    /// Tries inputs that meet the assumptions of one SCoP, and inputs that need not.
    pub fn verdict(&self, subject: &Subject<'a>, options: &VerifyOptions) -> Result<Verdict, Verdict> {
        let mut climber = Climber::new(subject, options);
        let mut agreed: Vec<Candidate> = Vec::new();
        let (mut runs, mut partial_runs, mut accesses, mut long_runs) = (0, 0, 0, 0);
        let (mut drifts, mut obstacle) = (Vec::new(), None);
        for round in 0..options.runs.saturating_mul(2).saturating_add(EXTRA_ROUNDS) {
            let is_convincing = !agreed.is_empty();
            if round / 2 >= options.runs && is_convincing || climber.is_exhausted(0, false) {
                break;
            }
            let candidate = match round % 6 {
                1 | 3 | 5 if is_convincing => None,
                2 | 4 if is_convincing => climber.vary(&agreed).map_err(Verdict::malformed)?,
                _ => {
                    // Each statement in turn is the one to reach.
                    let goal = (round as usize / 2).checked_rem(subject.statements.len());
                    let reached: Vec<_> = (0..subject.statements.len()).map(|at| Some(at) != goal).collect();
                    climber.start_afresh(&reached).map_err(Verdict::malformed)?
                }
            };
            let inputs = match &candidate {
                Some(candidate) => candidate.inputs.clone(),
                None if is_convincing => climber.stray(&agreed, round % 12 == 5),
                None => continue,
            };
            let blame = |difference| blame(subject, &inputs, difference);
            let mut outcome = self.compare(subject, &inputs, SHORT_RUN, options, false).map_err(blame)?;
            if matches!(outcome, Outcome::TooLong) && !is_convincing && round >= 2 {
                if long_runs == LONG_RUNS {
                    break;
                }
                long_runs += 1;
                outcome = self.compare(subject, &inputs, LONG_RUN, options, false).map_err(blame)?;
            }
            match outcome {
                Outcome::Agreed { is_new_code, is_partial, writes } => {
                    (runs, partial_runs) = (runs + 1, partial_runs + u32::from(is_partial));
                    accesses += writes;
                    agreed.extend(candidate.filter(|_| is_new_code));
                }
                Outcome::Drifted(difference) => drifts.push(blame(difference)),
                Outcome::TooLong => _ = obstacle.get_or_insert_with(|| "the runs are too long".into()),
                Outcome::Discarded(cause) => _ = obstacle.get_or_insert(cause),
            }
        }
        Ok(if drifts.len() > agreed.len() {
            drifts.swap_remove(0)
        } else if !agreed.is_empty() {
            Verdict::confirmed(runs, partial_runs, accesses)
        } else if runs > 0 {
            Verdict::NotRun { cause: "no run that was compared took the new code".into() }
        } else {
            Verdict::NotRun { cause: obstacle.unwrap_or_else(|| climber.obstacle().into()) }
        })
    }

    /// Fails with the first difference.
    fn compare(
        &self,
        subject: &Subject<'a>,
        inputs: &Inputs,
        steps: u64,
        options: &VerifyOptions,
        poisons_undefined_slots: bool,
    ) -> Result<Outcome, String> {
        let machine = |index: &FunctionIndex<'a>, step_limit| {
            let mut machine = Machine::new(index.module, inputs, self.old.pointer_bits);
            (machine.stage, machine.step_limit, machine.effects) = (Stage::Whole, step_limit, Some(Effects::default()));
            machine.memory.poisons_undefined_slots = poisons_undefined_slots;
            machine.memory.longest_fill = LONGEST_COMPARED_FILL;
            machine
        };
        let mut last_outside = None;
        let mut old = run(self.old, machine(self.old, steps), |block, visits| {
            if !self.in_any_scop[block.index()] && (visits[subject.entry.index()] > 0) {
                last_outside = Some((block, visits[block.index()]));
            }
            false
        });
        let checkpoint: Option<Checkpoint> = match old.ending {
            Ok(()) | Err(Stop::Failed) => None,
            Err(Stop::POISON) if poisons_undefined_slots => {
                return Ok(Outcome::Discarded("the runs read a stack slot that was never written".into()));
            }
            Err(Stop::Undefined(what)) => {
                return Ok(Outcome::Discarded(format!(
                    "the runs have undefined behaviour: line {} {what}",
                    old.machine.line
                )));
            }
            Err(_) if last_outside.is_some() => last_outside,
            Err(Stop::Unsupported(what)) => return Ok(Outcome::Discarded(format!("line {} {what}", old.machine.line))),
            Err(_) => return Ok(Outcome::TooLong),
        };
        let stop_at = |checkpoint: Option<Checkpoint>| {
            move |block: BlockId, visits: &[u32]| checkpoint == Some((block, visits[block.index()]))
        };
        if checkpoint.is_some() {
            old = run(self.old, machine(self.old, steps), stop_at(checkpoint));
        }
        if old.visits[subject.entry.index()] == 0 {
            return Ok(Outcome::Discarded("found no inputs that lead to the SCoP".into()));
        }

        let namesake = |block| self.new.block(&self.old.block_name(block));
        let checkpoint = checkpoint.map(|(block, count)| namesake(block).map(|block| (block, count))).transpose()?;
        let mut start = machine(self.new, old.machine.steps * SLOWDOWN + ALLOWANCE);
        start.memory.inherit(&old.machine.memory);
        start.team_size = if self.has_threads { 1 } else { THREADS };
        let mut new = run(self.new, start, stop_at(checkpoint));
        let [old_effects, new_effects] = [&old, &new].map(|run| run.machine.effects.as_ref().expect("it records"));
        if old_effects.is_incomplete {
            return Ok(Outcome::Discarded("a `memset` or `memcpy` is too long to carry out".into()));
        }
        let may_diverge = options.reassociate && (old_effects.rests_on_rounding || new_effects.rests_on_rounding);
        let (line, writes) = (new.machine.line, old_effects.writes.len() as u64);
        let difference = match (old.ending, new.ending) {
            (_, Err(Stop::Unsupported(what))) => return Ok(Outcome::Discarded(format!("new line {line} {what}"))),
            (_, Err(Stop::OutOfSteps)) => return Ok(Outcome::Discarded("the new code does not end in time".into())),
            (_, Err(Stop::Undefined(what))) => Some((format!("new line {line} {what}"), Likeness::Different)),
            (Ok(()), Err(_)) => Some((format!("new line {line} aborts or throws"), Likeness::Different)),
            (Err(_), Ok(())) => Some((
                format!("line {} aborts or throws, but the new code does not", old.machine.line),
                Likeness::Different,
            )),
            _ => stray_access(&old.machine, &new.machine)
                .or_else(|| worst_difference(&mut old.machine, &mut new.machine)),
        };
        match difference {
            Some((_, Likeness::Near)) if options.reassociate => {}
            // New code may take any value for what nothing wrote, so only a difference that does not depend on it counts.
            Some(_) if old.machine.memory.has_read_undefined_slot && !poisons_undefined_slots => {
                return self.compare(subject, inputs, steps, options, true);
            }
            Some((difference, Likeness::Far)) if options.reassociate => return Ok(Outcome::Drifted(difference)),
            Some((difference, _)) if may_diverge => return Ok(Outcome::Drifted(difference)),
            Some((difference, _)) => return Err(difference),
            None => {}
        }
        let visits_less = |block: BlockId| {
            let new_visits = namesake(block).map_or(0, |block| new.visits[block.index()]);
            old.visits[block.index()] > new_visits.max(1)
        };
        let is_new_code = subject.blocks.iter().copied().any(visits_less);
        Ok(Outcome::Agreed { is_new_code, is_partial: checkpoint.is_some(), writes })
    }
}

/// Runs a function until it returns, or comes to a block at which it `stops`, given the visits so far.
fn run<'a>(
    index: &FunctionIndex<'a>,
    mut machine: Machine<'a>,
    mut stops: impl FnMut(BlockId, &[u32]) -> bool,
) -> Whole<'a> {
    let function = index.function;
    let (mut frame, mut visits) = (machine.start(function), vec![0; function.blocks.len()]);
    visits[BlockId::ENTRY.index()] = 1;
    let mut ends = |block: BlockId| {
        visits[block.index()] += 1;
        stops(block, &visits)
    };
    let exit = machine.run(&mut frame, BlockId::ENTRY, &function[BlockId::ENTRY].instructions, &mut ends);
    Whole { machine, ending: exit.map(|_: Exit| ()), visits }
}

/// Made-up pointers are all valid, but one that the old function never follows could be null.
fn stray_access(old: &Machine<'_>, new: &Machine<'_>) -> Option<(String, Likeness)> {
    let mut followed: FxHashSet<_> = old.effects.as_ref()?.addresses.iter().map(|&it| old.memory.zone(it)).collect();
    let mut strays = new.effects.as_ref()?.addresses.iter().filter(|&&it| followed.insert(new.memory.zone(it)));
    let is_stray = strays.any(|&address| new.memory.pointer_to(address).is_some());
    is_stray.then(|| ("the new code follows a pointer that the old code does not".into(), Likeness::Different))
}

/// Compares results, the arguments of unknown calls, and memory outside the stack.
fn worst_difference<'a>(old: &mut Machine<'a>, new: &mut Machine<'a>) -> Option<(String, Likeness)> {
    let how = |likeness| if likeness == Likeness::Poisoned { "poison" } else { "another value" };
    let (before, after) = (&old.effects.as_ref()?.outputs, &new.effects.as_ref()?.outputs);
    let compare = |(expected, actual): (&Output, &Output)| {
        let is_local = matches!(expected.ty, Scalar::Pointer { .. }) && old.memory.is_stack(expected.value.bits as u64);
        let likeness = if is_local { Likeness::Same } else { Likeness::of(expected.value, actual.value, expected.ty) };
        (format!("the new code has {} for what line {} passes on", how(likeness), expected.line), likeness)
    };
    let mut differences: Vec<_> = before.iter().zip(after).map(compare).collect();
    if before.len() != after.len() {
        differences.push(("the new code makes other calls".into(), Likeness::Different));
    }
    let (old_writes, memory) = (old.effects.as_ref()?.writes.clone(), new.memory.clone());
    let is_lasting = |address| memory.is_alive(address) && !memory.is_stack(address);
    for (write, likeness) in new.unlike_memory(old, |write| is_lasting(write.address)) {
        let difference = match old_writes.iter().rfind(|old| old.address == write.address) {
            Some(old) => format!("the new code leaves {} where line {} writes", how(likeness), old.line),
            None => format!("new line {} writes where the old code does not", write.line),
        };
        differences.push((difference, likeness));
        if likeness == Likeness::Different {
            break;
        }
    }
    differences.into_iter().rev().max_by_key(|(_, likeness)| *likeness).filter(|(_, it)| *it != Likeness::Same)
}

fn blame(subject: &Subject<'_>, inputs: &Inputs, difference: String) -> Verdict {
    let binding =
        Run::approach(subject, inputs).and_then(|mut run| Binding::new(subject, &mut run.machine, &run.frame).ok());
    mismatch(subject, binding.as_ref().map_or(&[], |binding| &binding.parameters), difference)
}
