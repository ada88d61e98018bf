//! Finds a load that the check on entry cannot make, as the SCoP may first overwrite what gives it its address, or what
//! decides that it is made.
//!
//! Only the check shows that the SCoP does not, and it needs the loaded value for that.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{Body, GuardedLoad};
use crate::affine::Conjunction;
use crate::detect::DetectionContext;
use crate::expression::Expression;
use crate::ir::{Op, Scalar, Type, ValueId};
use crate::normalize::Start;
use crate::scop::{ArrayId, Scop};

type Instructions = FxHashSet<ValueId>;

/// The invariant loads that give one value.
struct Twins {
    array: ArrayId,
    loads: Instructions,
}

pub(super) fn premature_load(
    context: &mut DetectionContext,
    scop: &Scop,
    bodies: &[Body],
    guarded: &[GuardedLoad],
) -> Option<Expression> {
    if scop.invariant_loads.len() < 2 || scop.assumed_disjoint.is_empty() {
        return None;
    }
    let mut loads = context.invariant_loads.clone();
    loads.sort_unstable();
    let (mut values, mut writes) = (IndexMap::<_, _, FxBuildHasher>::default(), FxHashMap::default());
    for (&load, array) in loads.iter().zip(scop.invariant_loads.iter().map(|it| it.array)) {
        writes.entry(array).or_insert_with(|| rival_writes(context, scop, bodies, array));
        if let Some(value) = context.loaded_expression(load) {
            values.entry(value).or_insert_with(|| Twins { array, loads: Instructions::default() }).loads.insert(load);
        }
    }
    writes.retain(|_, rivals| !rivals.is_empty());
    let (scope, must_execute) = (context.scope, &context.scope.facts.must_execute);
    let is_premature = |&(value, own): &(&Expression, &Twins)| {
        let links = links(context, scop, &loads, &own.loads);
        let has_stale_address =
            || links.iter().filter_map(|link| writes.get(link)).any(|it| precede(context, &[it], own));
        let deciding = deciding_parameters(scop, guarded, value);
        let may_be_diverted = |(other, theirs): (&Expression, &Twins)| {
            let decides = || other != value && deciding.iter().any(|it| it.has(&|part| part == other));
            writes.get(&theirs.array).filter(|_| decides()).is_some_and(|rivals| {
                let is_open = |&&it: &&ValueId| !own.loads.iter().any(|&twin| must_execute.always_reaches(it, twin));
                precede(context, &[rivals, &theirs.loads.iter().filter(is_open).copied().collect()], own)
            })
        };
        own.loads.iter().all(|&load| scope.same_load_before(load).is_none())
            && (has_stale_address() || values.iter().any(may_be_diverted))
    };
    values.iter().filter(|_| !writes.is_empty()).find(is_premature).map(|(value, _)| value.clone())
}

/// The arrays of the invariant loads from which the address of some others is computed. `loads` is in the model's order.
fn links(context: &DetectionContext, scop: &Scop, loads: &[ValueId], twins: &Instructions) -> FxHashSet<ArrayId> {
    let (scope, mut seen, mut arrays) = (context.scope, FxHashSet::default(), FxHashSet::default());
    let mut pending: Vec<_> = twins.iter().map(|&load| scope.function[load].operands[0]).collect();
    while let Some(value) = pending.pop() {
        if scope.is_inside(value) && seen.insert(value) {
            pending.extend(&scope.function[value].operands);
            arrays.extend(loads.binary_search(&value).map(|at| scop.invariant_loads[at].array));
        }
    }
    arrays
}

/// The values of the parameters that a load's guard rests on. There are none if it needs no guard.
fn deciding_parameters<'s>(scop: &'s Scop, guarded: &[GuardedLoad], value: &Expression) -> Vec<&'s Expression> {
    let runs = guarded.iter().filter(|it| it.value == *value && !it.is_of_global()).filter_map(|it| it.runs.as_ref());
    let sets: Vec<_> = runs.flat_map(|(_, points)| points.disjuncts()).collect();
    if sets.is_empty() {
        return Vec::new();
    }
    let parameters = scop.parameters_of(sets.into_iter().flat_map(Conjunction::vars).chain(scop.assumed_vars()));
    parameters.into_iter().map(|at| &scop.parameters[at].value).collect()
}

/// The instructions that are only assumed not to write an array. A floating-point number is taken to be no size or address.
fn rival_writes(context: &DetectionContext, scop: &Scop, bodies: &[Body], array: ArrayId) -> Instructions {
    let function = context.scope.function;
    let stores_float = |id: ValueId| {
        function[id].op == Op::Store
            && matches!(
                function[function[id].operands[0]].ty,
                Type::Scalar(Scalar::Float(_)) | Type::Vector { element: Scalar::Float(_), .. }
            )
    };
    let rivals: FxHashSet<_> = (scop.assumed_disjoint.iter().flat_map(|&(a, b)| [(a, b), (b, a)]))
        .filter_map(|(own, other)| (own == array).then_some(other))
        .collect();
    let writing = bodies.iter().flat_map(|body| &body.nodes).filter(|node| {
        scop.accesses[node.operation.memory_accesses()].iter().any(|it| it.is_write && rivals.contains(&it.array))
    });
    writing.map(|node| node.value).filter(|&id| !stores_float(id)).collect()
}

/// Whether a path from the SCoP's start meets one of each of `stages` in turn, and only then one of the twins.
fn precede(context: &DetectionContext, stages: &[&Instructions], twins: &Twins) -> bool {
    let (function, region, mut seen) = (context.scope.function, context.scope.region, FxHashSet::default());
    let mut pending: Vec<_> = match region.start {
        Start::Header(block) => vec![(block, 0)],
        Start::Terminator(block) => function[block].successors.iter().map(|&next| (next, 0)).collect(),
    };
    while let Some((block, mut met)) = pending.pop() {
        if region.contains(block) && seen.insert((block, met)) {
            let has_twin = function[block].instructions.iter().any(|id| {
                met += usize::from(stages.get(met).is_some_and(|stage| stage.contains(id)));
                twins.loads.contains(id)
            });
            if !has_twin {
                pending.extend(function[block].successors.iter().map(|&next| (next, met)));
            } else if met == stages.len() {
                return true;
            }
        }
    }
    false
}
