//! Chooses an order for each nest by a cost model, or leaves it alone.

mod cost;
mod explain;
mod pairs;
mod search;
mod units;

use self::pairs::Pairs;
use self::search::{Plan, Search};
use self::units::Unit;
use super::{Nest, Precedences, broken_pairs, to_schedule};
use crate::deps::Polyhedra;
use crate::isl::{Error, Result};
use crate::scop::ArrayId;
use crate::scop::code::Code;

/// The model is rough, so a new order must promise this share of the original's time, or less.
pub(crate) const WORTHWHILE: f64 = 0.8;

/// What became of one outermost loop.
pub(crate) struct Choice {
    pub line: u32,
    /// What the cost model expects of it.
    pub cycles: f64,
    /// The new loops in words. `None` if it is left alone.
    pub loops: Option<String>,
    /// The steps that give the same loops, if any do.
    pub steps: Option<String>,
}

/// The new order, and an account of each nest. One that touches a `copied` array only gets threads, as the test beside
/// each store to a copy would undo what another order gains.
pub(crate) fn choose<'c>(
    polyhedra: &Polyhedra<'_, 'c>,
    code: &Code,
    precedences: &Precedences<'c>,
    threads: bool,
    copied: &[ArrayId],
) -> Result<(Vec<Nest>, Vec<Choice>)> {
    let (scop, mut nests, mut choices) = (polyhedra.scop, Vec::new(), Vec::new());
    for original in Nest::original(scop) {
        if original.as_loop().is_none() {
            nests.push(original);
            continue;
        }
        polyhedra.context.renew_quota();
        let planned = Unit::all(polyhedra, code, &original).and_then(|units| {
            let mut search = Search { pairs: Pairs::new(polyhedra, precedences, &units), units: &units, threads };
            let kept = search.as_written(&original)?;
            let has_copies = units.iter().flat_map(|unit| &unit.references).any(|it| copied.contains(&it.array));
            let best = if has_copies { None } else { search.best_order()? };
            let best = best.filter(|best| best.cycles < WORTHWHILE * kept.cycles);
            Ok(best.unwrap_or(kept))
        });
        let Plan { nests: planned, cycles } = match planned {
            Err(Error::Quota) => Plan { nests: vec![original.clone()], cycles: f64::INFINITY },
            other => other?,
        };
        let is_legal = |nests: &[Nest]| {
            let broken = to_schedule(polyhedra, nests)
                .and_then(|schedule| broken_pairs(scop, &schedule, precedences, precedences));
            broken.is_ok_and(|broken| broken.is_empty())
        };
        polyhedra.context.renew_quota();
        choices.push(explain::choice(scop, &code.loop_lines, &original, &planned, cycles, is_legal));
        nests.extend(planned);
    }
    polyhedra.context.renew_quota();
    Ok((nests, choices))
}
