//! What the IR shows of the values that some accesses move. It frees loops whose accesses alone would keep them
//! sequential, and changes no dependence. A model that was read back has none of it.

mod copies;
mod indirection;

use rustc_hash::{FxHashMap, FxHashSet};

use self::indirection::Indirection;
use super::scalars::Scalars;
use super::{AccessId, ArrayId, Reduction, Scop, StatementId};
use crate::detect::DetectionContext;
use crate::ir::{Flags, ValueId};

#[derive(Clone, Debug, Default)]
pub(crate) struct Idioms {
    /// The accesses through an index array.
    pub indirections: FxHashMap<AccessId, Indirection>,
    /// The loads of counters in memory, whose values follow from the model's counters.
    pub counter_reads: FxHashSet<AccessId>,
    /// Each write that copies between memory and a scalar, with the read that its statement has no other use for.
    pub copies: FxHashMap<AccessId, AccessId>,
    pub selections: Vec<Selection>,
}

/// A minimum or a maximum in a scalar, with other scalars that are set just when it is, such as its position.
#[derive(Clone, Debug)]
pub(crate) struct Selection {
    pub statement: StatementId,
    pub extremum: ArrayId,
    pub mark: Reduction,
    pub positions: Vec<ArrayId>,
}

/// Finds all but the selections. Each access has an instruction, and a value if it is a scalar's.
pub(super) fn find(
    context: &DetectionContext,
    scalars: &Scalars,
    scop: &mut Scop,
    (instructions, values): (&[ValueId], &[Option<ValueId>]),
) {
    scop.idioms.indirections = indirection::find(context, scop, instructions);
    scop.idioms.copies = copies::find(context, scalars, scop, (instructions, values));
    if !context.scope.facts.normalized.forwardings.is_empty() {
        let function = context.scope.function;
        // Forwarding puts the load just before the copy that has taken its uses.
        let pairs = context.scope.blocks().flat_map(|block| function[block].instructions.array_windows());
        let is_counter =
            |copy: ValueId| function[copy].flags.contains(Flags::FORWARDED) && context.is_recomputable(copy);
        let loads: FxHashSet<_> = pairs.filter(|[_, copy]| is_counter(*copy)).map(|[load, _]| load).collect();
        let reads = (0..instructions.len()).filter(|&at| values[at].is_none() && loads.contains(&instructions[at]));
        scop.idioms.counter_reads = reads.map(AccessId).collect();
    }
}
