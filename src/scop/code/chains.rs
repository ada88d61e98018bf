//! Finds a load that the check on entry cannot make, as its address comes from memory that the SCoP may first write.
//!
//! Only the check shows that the SCoP does not, and it needs the loaded value for that.

use rustc_hash::FxHashSet;

use super::Body;
use crate::detect::DetectionContext;
use crate::expression::Expression;
use crate::ir::{Op, Scalar, Type, ValueId};
use crate::normalize::Start;
use crate::scop::{ArrayId, Scop};

pub(super) fn premature_load(context: &mut DetectionContext, scop: &Scop, bodies: &[Body]) -> Option<Expression> {
    if scop.invariant_loads.len() < 2 || scop.assumed_disjoint.is_empty() {
        return None;
    }
    let mut loads = context.invariant_loads.clone();
    loads.sort_unstable();
    for &load in &loads {
        let links = links(context, scop, &loads, load);
        if links.is_empty() {
            continue;
        }
        let writes = rival_writes(context, scop, bodies, &links);
        if writes.is_empty() || context.scope.same_load_before(load).is_some() {
            continue;
        }
        let Some(value) = context.loaded_expression(load) else { continue };
        let twins: Vec<_> =
            loads.iter().copied().filter(|&it| context.loaded_expression(it).as_ref() == Some(&value)).collect();
        if may_come_first(context, &writes, &twins) {
            return Some(value);
        }
    }
    None
}

/// The arrays of the invariant loads from which the address of one is computed. `loads` is in the model's order.
fn links(context: &DetectionContext, scop: &Scop, loads: &[ValueId], load: ValueId) -> Vec<ArrayId> {
    let (scope, mut seen, mut arrays) = (context.scope, FxHashSet::default(), Vec::new());
    let mut pending = vec![scope.function[load].operands[0]];
    while let Some(value) = pending.pop() {
        if scope.is_inside(value) && seen.insert(value) {
            pending.extend(&scope.function[value].operands);
            arrays.extend(loads.binary_search(&value).map(|at| scop.invariant_loads[at].array));
        }
    }
    arrays
}

/// The instructions that are only assumed not to write some arrays. A floating-point number is taken to be no address.
fn rival_writes(context: &DetectionContext, scop: &Scop, bodies: &[Body], arrays: &[ArrayId]) -> Vec<ValueId> {
    let function = context.scope.function;
    let stores_float = |id: ValueId| {
        function[id].op == Op::Store
            && matches!(
                function[function[id].operands[0]].ty,
                Type::Scalar(Scalar::Float(_)) | Type::Vector { element: Scalar::Float(_), .. }
            )
    };
    let rivals: FxHashSet<_> = (scop.assumed_disjoint.iter().flat_map(|&(a, b)| [(a, b), (b, a)]))
        .filter_map(|(own, other)| arrays.contains(&own).then_some(other))
        .collect();
    let writing = bodies.iter().flat_map(|body| &body.nodes).filter(|node| {
        scop.accesses[node.operation.memory_accesses()].iter().any(|it| it.is_write && rivals.contains(&it.array))
    });
    writing.map(|node| node.value).filter(|&id| !stores_float(id)).collect()
}

/// Whether a path from the SCoP's start meets one of the `writes` before any of the `loads`.
fn may_come_first(context: &DetectionContext, writes: &[ValueId], loads: &[ValueId]) -> bool {
    let (function, region, mut seen) = (context.scope.function, context.scope.region, FxHashSet::default());
    let mut pending = match region.start {
        Start::Header(block) => vec![block],
        Start::Terminator(block) => function[block].successors.to_vec(),
    };
    while let Some(block) = pending.pop() {
        if region.contains(block) && seen.insert(block) {
            match function[block].instructions.iter().find(|id| writes.contains(id) || loads.contains(id)) {
                Some(first) if writes.contains(first) => return true,
                Some(_) => {}
                None => pending.extend(&function[block].successors),
            }
        }
    }
    false
}
