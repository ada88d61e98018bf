//! From a schedule to a plain program: its loops, what must be checked on entry, and the storage that it needs. The C
//! printer and the IR writer both take that.

mod direct;
mod extents;
mod loops;
mod storage;

pub(crate) use self::extents::Extent;
pub(crate) use self::loops::{LoopUse, Threads};
pub(crate) use self::storage::Storage;
use crate::affine::Linear;
use crate::deps::Polyhedra;
use crate::integer::Expr;
use crate::isl::{Ast, Result, Schedule, Set, UnionMap, Vocabulary};
use crate::schedule::{self, Nest};
use crate::scop::{Footprint, LoopId, Scop, Tuple};

/// Generates the parts of a program for one schedule.
pub(crate) struct Generator<'g, 'a, 'c> {
    polyhedra: &'g Polyhedra<'a, 'c>,
    /// `None` for the original order.
    schedule: Option<&'g Schedule<'c>>,
    /// A simple superset of the parameter values for which the model holds.
    known: Set<'c>,
    /// For each loop, the map from its instances to the counters up to its own.
    times: Vec<Times<'c>>,
    pub ast: Ast,
}

enum Times<'c> {
    Given(UnionMap<'c>),
    /// Those of a loop of the input.
    Original(LoopId),
}

impl<'g, 'a, 'c> Generator<'g, 'a, 'c> {
    pub fn new(polyhedra: &'g Polyhedra<'a, 'c>, schedule: Option<&'g Schedule<'c>>) -> Result<Self> {
        let known = polyhedra.scop.isl_simple_facts(polyhedra.context)?;
        let by_isl = |schedule: &Schedule<'c>| {
            let (ast, times) = with_vocabulary(polyhedra.scop, |vocabulary| schedule.ast(known.clone(), vocabulary))?;
            Ok((ast, times.into_iter().map(Times::Given).collect()))
        };
        let (ast, times) =
            match (schedule, schedule.is_none().then(|| direct::Direct::generate(polyhedra.scop)).flatten()) {
                (Some(schedule), _) => by_isl(schedule)?,
                (None, Some((ast, loops))) => (ast, loops.into_iter().map(Times::Original).collect()),
                (None, None) => by_isl(&schedule::to_schedule(polyhedra, &Nest::original(polyhedra.scop))?)?,
            };
        Ok(Self { polyhedra, schedule, known, times, ast })
    }

    fn times_of(&self, generated_loop: usize) -> Result<UnionMap<'c>> {
        let (scop, context) = (self.polyhedra.scop, self.polyhedra.context);
        let id = match &self.times[generated_loop] {
            Times::Given(times) => return Ok(times.clone()),
            Times::Original(id) => *id,
        };
        let mut inside = scop.statement_ids().filter(|&statement| scop[statement].loops.contains(&id));
        inside.try_fold(UnionMap::empty(context)?, |all, statement| {
            let subscripts: Vec<_> =
                scop[statement].loops[..=scop[id].level].iter().map(|&id| Linear::var(scop[id].counter)).collect();
            let (tuple, counters) =
                (Tuple { name: None, rank: subscripts.len() }, Footprint { subscripts, ..Footprint::default() });
            all.add(
                scop.isl_relation(context, statement, tuple, &[counters])?
                    .intersect_domain(self.polyhedra.domain(statement)?)?,
            )
        })
    }
}

pub(crate) fn with_vocabulary<T>(scop: &Scop, work: impl FnOnce(Vocabulary) -> T) -> T {
    let statements: rustc_hash::FxHashMap<_, _> =
        scop.statements.iter().map(|statement| &*statement.name).zip(0..).collect();
    work(Vocabulary {
        parameter: &|name| scop.parameters.iter().position(|parameter| parameter.name == name),
        statement: &|name| statements.get(name).copied(),
    })
}

/// Whether the parameters meet the assumptions.
pub(crate) fn assumed(polyhedra: &Polyhedra) -> Result<Expr> {
    let scop = polyhedra.scop;
    if scop.oversized_assumptions.is_some() {
        let (valid, possible) = (polyhedra.valid()?, polyhedra.possible()?);
        return with_vocabulary(scop, |vocabulary| valid.to_condition(possible, vocabulary));
    }
    Ok(Expr::all([scop.condition(&scop.assumptions.0), scop.membership(&scop.assumptions.1)]))
}
