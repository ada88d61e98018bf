//! Groups the loops that an optimiser made out of one source loop.

use rustc_hash::FxHashMap;

use super::LoopVersion;
use crate::cfg::{LoopId, Node};
use crate::facts::FunctionFacts;
use crate::ir::{Module, Type};
use crate::model::block_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Vector,
    /// The vectoriser's scalar copy, which finishes or replaces a vector loop.
    Scalar,
    /// The unroller's copy for the odd iterations, before or after its main loop.
    Prologue,
    Epilogue,
    Other,
}

/// For each loop that is one of several versions, its group and its part in it.
pub(super) fn group(facts: &FunctionFacts) -> Vec<Option<LoopVersion>> {
    let loops = facts.flow.loops;
    // In one nest with no loop beside another, there is nothing to group.
    if loops.ids().any(|id| loops.depth(id) as usize == loops.len()) {
        return vec![None; loops.len()];
    }
    let kinds: Vec<_> = loops.ids().map(|id| kind(facts, id)).collect();
    let (mut leaders, mut by_place): (Vec<_>, _) = (loops.ids().collect(), FxHashMap::default());
    for level in [None].into_iter().chain(loops.ids().map(Some)) {
        let mut before: Option<LoopId> = None;
        for &node in facts.regions.nodes(level) {
            let Node::Loop(id) = node else { continue };
            if facts.is_inlined(id) {
                continue;
            }
            let continues = |old: &LoopId| match (kinds[old.index()], kinds[id.index()]) {
                (Kind::Vector, Kind::Other) => false,
                (Kind::Vector | Kind::Prologue, _) | (_, Kind::Epilogue) => true,
                _ => false,
            };
            let by_metadata = before.filter(continues).map_or(id, |old| leaders[old.index()]);
            leaders[id.index()] = match facts.loop_start(id).and_then(|node| place(facts.flow.module, node)) {
                Some(place) => *by_place.entry((level.map(|level| leaders[level.index()]), place)).or_insert(id),
                None => by_metadata,
            };
            before = Some(id);
        }
    }
    let (mut sizes, mut is_unrolled) = (vec![0; loops.len()], vec![false; loops.len()]);
    for (leader, kind) in leaders.iter().zip(&kinds) {
        sizes[leader.index()] += 1;
        is_unrolled[leader.index()] |= matches!(kind, Kind::Prologue | Kind::Epilogue);
    }
    let version = |(leader, kind): (&LoopId, &Kind)| {
        let kind = match kind {
            Kind::Vector => "vector",
            Kind::Prologue | Kind::Epilogue => "remainder",
            _ if is_unrolled[leader.index()] => "unrolled",
            _ => "scalar",
        };
        (sizes[leader.index()] > 1)
            .then(|| LoopVersion { group: block_name(facts, loops.header(*leader)), kind: kind.into() })
    };
    leaders.iter().zip(&kinds).map(version).collect()
}

/// The line and column of a location, and of each call that it was inlined through.
fn place(module: &Module, node: u32) -> Option<Vec<(u32, u32)>> {
    let nodes = std::iter::successors(Some(node), |&inner| module.inlined_at(inner));
    nodes.map(|node| module.source_location(node).filter(|it| it.line > 0).map(|it| (it.line, it.column))).collect()
}

fn kind(facts: &FunctionFacts, id: LoopId) -> Kind {
    let (function, header) = (facts.flow.function, facts.flow.loops.header(id));
    let (properties, name) = (&facts.loop_hints(id).properties, facts.flow.module.spelling(function[header].name));
    let has_vectors =
        || function[header].instructions.iter().any(|&value| matches!(function[value].ty, Type::Vector { .. }));
    let has = |property: &str| properties.iter().any(|own| own == property);
    match has("llvm.loop.isvectorized") {
        true if name.starts_with("vec") || has_vectors() => Kind::Vector,
        true => Kind::Scalar,
        false if name.contains(".prol") && has("llvm.loop.unroll.disable") => Kind::Prologue,
        false if name.contains(".epil") && has("llvm.loop.unroll.disable") => Kind::Epilogue,
        false => Kind::Other,
    }
}
