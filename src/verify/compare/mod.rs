//! Holds the trace of one run against what the model predicts for its parameters.

mod accesses;
mod deferred;
mod dependences;
mod instances;
mod iterations;
mod loops;
mod overlap;
mod scalars;

use instances::Instance;
pub(super) use scalars::Leak;

use super::binding::Binding;
use super::layout::Layout;
use super::machine::{Event, Machine, Spot, Taint, Touch, Trace};
use super::sets::TooHard;
use super::subject::{Access, Subject};
use crate::model::AccessKind;

/// Why a run does not confirm the model.
pub(super) enum Fault {
    /// It breaks an assumption on memory: arrays or rows overlap, or a subscript leaves its row.
    Excused,
    TooHard,
    Differs(String),
    /// The run is as the model says, and contradicts what was derived from the model. It need not be a possible run.
    Contradicts(String),
}

impl From<TooHard> for Fault {
    fn from(_: TooHard) -> Self {
        Self::TooHard
    }
}

pub(super) struct Agreement {
    pub accesses: u64,
    pub dependences: u64,
    /// Pairs of addresses at which the model would be wrong if an input could make them one.
    pub unguarded: Vec<(u64, u64)>,
    /// For each statement, whether it had an instance.
    pub reached: Vec<bool>,
    /// Data that seems to pass between instances with no scalar to carry it.
    pub leak: Option<Leak>,
}

/// `escaped` holds the marks that the code after the SCoP used. It is `None` if the trace is only the start of a run.
pub(super) fn compare(
    subject: &Subject<'_>,
    binding: &Binding,
    machine: &Machine<'_>,
    trace: &Trace,
    escaped: Option<Taint>,
) -> Result<Agreement, Fault> {
    let comparison = Comparison { subject, binding, trace, ended: escaped.is_some() };
    let invariants = comparison.invariant_spans()?;
    if comparison.is_excused(&invariants) {
        return Err(Fault::Excused);
    }
    let schedule = comparison.instances()?;
    let matching = comparison.match_accesses(&schedule)?;
    comparison.check_overlap(invariants, &matching)?;
    let leak = comparison.find_leak(&schedule.instances, &matching, escaped.unwrap_or(0));
    let dependences = comparison.check_dependences(&schedule.instances[..matching.instances], &matching)?;
    let unguarded = comparison.unguarded_pairs(&matching, |address| machine.memory.zone(address));
    let reached = comparison.reached(&schedule.instances[..matching.instances]);
    Ok(Agreement { accesses: matching.matches.len() as u64, dependences, unguarded, reached, leak })
}

struct Comparison<'a> {
    subject: &'a Subject<'a>,
    binding: &'a Binding,
    trace: &'a Trace,
    /// Whether the trace is a whole run.
    ended: bool,
}

impl<'a> Comparison<'a> {
    /// For each statement, whether it has run. An instance under a test of data does not show that.
    fn reached(&self, instances: &[Instance]) -> Vec<bool> {
        let mut reached = vec![false; self.subject.statements.len()];
        instances.iter().for_each(|instance| reached[instance.statement] = true);
        for (reached, statement) in reached.iter_mut().zip(&self.subject.statements) {
            let is_own = |spot: &Spot| {
                statement.blocks.iter().any(|&block| Spot::own(block) == *spot)
                    || statement.loops.iter().flatten().last() == Some(spot) && spot.chain != Some(0)
            };
            let is_entered = |event: &Event| matches!(event, Event::Enter(spot) if is_own(spot));
            *reached &= !statement.is_conditional || self.trace.events.iter().any(is_entered);
        }
        reached
    }

    /// Whether an access of the model stands for the instruction that made `touch`.
    fn is_site_of(&self, access: &Access<'_>, touch: &Touch) -> bool {
        let model = access.model;
        (model.line, model.kind) == (touch.line, touch.kind)
            && (model.inlined_at.is_empty() || model.inlined_at == self.trace.call_chains[touch.calls])
    }

    /// The accesses that may stand for `touch`, each with its statement and its array's layout.
    fn sites(&self, touch: &'a Touch) -> impl Iterator<Item = (usize, &'a Access<'a>, &'a Layout)> {
        let sites = self.subject.sites.get(&(touch.line, touch.kind)).into_iter().flatten();
        sites.filter_map(move |&(statement, position)| {
            let access = &self.subject.statements[statement].accesses[position];
            Some((statement, access, self.binding.arrays[access.array].as_ref()?))
                .filter(|_| self.is_site_of(access, touch))
        })
    }

    fn array_name(&self, array: usize) -> &str {
        &self.subject.scop.arrays[array].name
    }

    fn instance_name(&self, instance: &Instance) -> String {
        format!("{}{:?}", self.subject.statements[instance.statement].name, self.coordinates(instance))
    }

    fn coordinates<'i>(&self, instance: &'i Instance) -> &'i [i128] {
        &instance.variables[self.binding.parameters.len()..]
    }

    /// Such as `line 7 reads 8 bytes at A + 16`, counted from the nearest array.
    fn describe(&self, touch: &Touch) -> String {
        let own = self.sites(touch).map(|(_, access, _)| access.array);
        let layouts = own
            .chain(0..self.binding.arrays.len())
            .filter_map(|array| Some((array, self.binding.arrays[array].as_ref()?)));
        let nearest = layouts.min_by_key(|(_, layout)| layout.distance(touch.address));
        let nearest = nearest.map(|(array, layout)| (array, layout.offset(touch.address)));
        let place = match nearest.filter(|(_, offset)| offset.unsigned_abs() < 1 << 44) {
            Some((array, offset)) => self.place(array, offset),
            None => "outside every array".into(),
        };
        format!("line {} {} {} bytes {place}", touch.line, verb(touch.kind), touch.bytes)
    }

    fn place(&self, array: usize, offset: i64) -> String {
        format!("at {} {} {}", self.array_name(array), if offset < 0 { '-' } else { '+' }, offset.unsigned_abs())
    }
}

fn verb(kind: AccessKind) -> &'static str {
    match kind {
        AccessKind::Read => "reads",
        AccessKind::Write => "writes",
    }
}
