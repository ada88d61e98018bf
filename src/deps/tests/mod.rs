//! Holds the dependences and verdicts of random models against enumeration.

mod against_isl;
pub mod random;
mod restructuring;
pub mod trace;

use std::collections::BTreeSet;

use trace::{Event, Instance, Trace};

use super::{Publisher, Reordering, Solver, Verdict, written_arrays};
use crate::isl::{Context, Map, Result, UnionMap, Val};
use crate::model::{Access, Array, Dependence, DependenceKind, Dependences, Limit, ScopInfo};
use crate::scop::LoopId;

pub fn traces(scop: &ScopInfo) -> Result<Vec<(i128, Trace<'_>)>> {
    random::SIZES.filter_map(|n| Trace::new(scop, n).map(|trace| Some((n, trace?))).transpose()).collect()
}

fn summary(scop: &ScopInfo, quota: u64) -> Result<Dependences> {
    let typed = scop.typed()?;
    let mut solver = Solver::new(&typed, quota);
    let flow = solver.flow();
    Ok(Publisher::new(&mut solver).summary(&flow))
}

fn pairs(scop: &ScopInfo, edge: &Dependence, n: i128) -> Result<Vec<(Instance, Instance)>> {
    let context = Context::new(0);
    let depth = scop.statements.iter().find(|statement| statement.name == edge.source).unwrap().loops.len();
    let points = trace::points(Map::parse(&context, &edge.relation)?.wrap()?, &Val::new(&context, n)?)?;
    let split =
        |point: Vec<_>| ((edge.source.clone(), point[..depth].into()), (edge.sink.clone(), point[depth..].into()));
    Ok(points.into_iter().map(split).collect())
}

fn union_of<'c>(
    context: &'c Context,
    pairs: impl Iterator<Item = (Instance, Instance)>,
    n: i128,
) -> Result<UnionMap<'c>> {
    let pairs: BTreeSet<_> =
        pairs.map(|((source, from), (sink, to))| format!("{source}{from:?} -> {sink}{to:?} : n = {n}")).collect();
    UnionMap::parse(context, &format!("[n] -> {{ {} }}", Vec::from_iter(pairs).join("; ")))
}

#[test]
fn dependences_equal_those_found_by_enumeration() -> Result<()> {
    let mut compared = 0;
    for seed in 0..60 {
        let (scop, context) = (random::model(seed), Context::new(0));
        let found = summary(&scop, 0)?;
        assert_eq!((&found.memory_based, &found.approximated), (&Vec::new(), &Vec::new()), "seed {seed}");
        let traces = traces(&scop)?;
        let kinds = [DependenceKind::Raw, DependenceKind::War, DependenceKind::Waw];
        for (kind, union) in kinds.into_iter().zip([&found.raw, &found.war, &found.waw]) {
            let edges = || found.edges.iter().filter(|edge| edge.kind == kind);
            let joined = edges()
                .try_fold(UnionMap::empty(&context)?, |all, edge| all.add(Map::parse(&context, &edge.relation)?))?;
            assert!(joined.is_equal(&UnionMap::parse(&context, union)?)?, "seed {seed}: {kind}");
            for (n, trace) in &traces {
                let mut listed = BTreeSet::new();
                for edge in edges() {
                    listed.extend(pairs(&scop, edge, *n)?);
                }
                assert_eq!(listed, trace.dependences(kind), "seed {seed}: {kind} for n = {n}");
                compared += listed.len();
            }
        }
    }
    assert!(compared > 2000, "only {compared} dependences were compared");
    Ok(())
}

#[test]
fn distances_are_tight() -> Result<()> {
    for seed in 100..130 {
        let scop = random::model(seed);
        let traces = traces(&scop)?;
        for edge in summary(&scop, 0)?.edges {
            let pairs = traces.iter().map(|(n, _)| pairs(&scop, &edge, *n)).collect::<Result<Vec<_>>>()?.concat();
            for (at, distance) in edge.distance.iter().enumerate() {
                let all = || pairs.iter().map(|(source, sink)| (sink.1[at] - source.1[at]) as i64);
                assert_eq!((distance.min, distance.max), (all().min(), all().max()), "seed {seed}: {edge}");
            }
        }
    }
    Ok(())
}

#[test]
fn reduction_bounds_order_updates_against_all_other_accesses() -> Result<()> {
    let mut checked = 0;
    for seed in 200..240 {
        let (scop, context) = (random::model(seed), Context::new(0));
        let found = summary(&scop, 0)?;
        let Some(trace) = Trace::new(&scop, 2)? else { continue };
        let relaxed: BTreeSet<_> = found.edges.iter().filter(|edge| edge.reduction).map(|edge| &edge.array).collect();
        let is_update = |event: &Event<'_>| event.access.reduction.is_some() && relaxed.contains(&event.access.array);
        let needed = trace.conflicts().filter(|(a, b)| (is_update(a) || is_update(b)) && !a.commutes_with(b));
        let needed = needed.map(|(a, b)| (a.instance.clone(), b.instance.clone())).inspect(|_| checked += 1);
        let missed = union_of(&context, needed, 2)?.subtract(UnionMap::parse(&context, &found.reduction_bounds)?)?;
        assert!(missed.is_equal(&UnionMap::empty(&context)?)?, "seed {seed}: {}", missed.to_text()?);
    }
    assert!(checked > 50, "only {checked} pairs were checked");
    Ok(())
}

/// The counters up to that of the loop `header`, if it holds the event.
fn iteration<'e>(event: &'e Event<'_>, header: &str) -> Option<&'e [i128]> {
    Some(&event.instance.1[..=event.loops.iter().position(|it| it == header)?])
}

/// Whether some read of `array` in the loop follows no must-write in its own iteration, and whether another iteration
/// writes the element of such a read.
fn exposure(trace: &Trace<'_>, array: &str, header: &str) -> [bool; 2] {
    let mut found = [false; 2];
    for (_, events) in trace.histories.iter().filter(|((name, _), _)| *name == array) {
        for (at, read) in events.iter().enumerate().filter(|(_, event)| !event.is_write()) {
            let own = iteration(read, header);
            if own.is_some() && !events[..at].iter().any(|write| write.kills() && iteration(write, header) == own) {
                found =
                    [true, found[1] || events.iter().any(|write| write.is_write() && are_rivals(read, write, header))];
            }
        }
    }
    found
}

/// Whether two events lie in different iterations of one run of a loop.
fn are_rivals(a: &Event<'_>, b: &Event<'_>, header: &str) -> bool {
    let both = iteration(a, header).zip(iteration(b, header));
    both.is_some_and(|(a, b)| a != b && a[..a.len() - 1] == b[..b.len() - 1])
}

/// Whether each later iteration that does anything is sure to write all that one writes to `array`.
fn is_rewritten(trace: &Trace<'_>, array: &str, header: &str) -> bool {
    trace.histories.iter().filter(|((name, _), _)| *name == array).all(|(_, events)| {
        events.iter().filter(|it| it.is_write()).all(|write| {
            let rivals = trace.histories.values().flatten().filter(|other| are_rivals(write, other, header));
            let mut later = rivals.map(|it| iteration(it, header)).filter(|it| *it > iteration(write, header));
            later.all(|later| events.iter().any(|it| it.kills() && iteration(it, header) == later))
        })
    })
}

#[test]
fn verdicts_equal_those_found_by_enumeration() -> Result<()> {
    let [mut parallel, mut privatized, mut reduced, mut blocked, mut private_memory] = [0; 5];
    for seed in 0..400 {
        let scop = random::model(seed);
        let (traces, typed) = (traces(&scop)?, scop.typed()?);
        let (mut solver, arrays) = (Solver::new(&typed, 0), written_arrays(&typed));
        for (id, header) in typed.loops.iter().map(|it| &it.header).enumerate() {
            let carried =
                || traces.iter().flat_map(|(_, trace)| trace.conflicts()).filter(|(a, b)| are_rivals(a, b, header));
            let exposed = |array, how: usize| traces.iter().any(|(_, trace)| exposure(trace, array, header)[how]);
            match solver.judge(&arrays, LoopId(id)) {
                Verdict::Reorderable(Reordering { reductions, private, .. }) => {
                    for copies in &private {
                        let array = &typed[copies.array];
                        let found = [0, 1].map(|how| exposed(&array.name, how));
                        assert_eq!(found, [copies.is_first, false], "seed {seed}: {} in {header}", array.name);
                        if array.base.is_some() {
                            assert!(traces.iter().all(|it| is_rewritten(&it.1, &array.name, header)), "seed {seed}");
                            private_memory += 1;
                        }
                    }
                    let shared =
                        carried().filter(|(a, _)| private.iter().all(|it| typed[it.array].name != a.access.array));
                    let updates: Option<BTreeSet<_>> =
                        shared.map(|(a, b)| a.commutes_with(b).then_some(&a.access.array)).collect();
                    assert_eq!(
                        updates,
                        Some(reductions.iter().map(|it| &typed[it.array].name).collect()),
                        "seed {seed}: {header}"
                    );
                    parallel += usize::from(reductions.is_empty());
                    reduced += usize::from(!reductions.is_empty());
                    privatized += usize::from(!private.is_empty());
                }
                Verdict::Blocked(conflict) => {
                    let array = &typed[conflict.array()].name;
                    assert!(
                        carried().any(|(a, b)| a.access.array == *array && !a.commutes_with(b)),
                        "seed {seed}: {header}"
                    );
                    let mut sites = arrays.iter().flatten().filter(|site| site.array.name == *array);
                    let must_be_shared = sites.any(|site| !site.is_ssa() || site.is_write() && !site.access.is_exact);
                    assert!(must_be_shared || exposed(array, 1), "seed {seed}: {array} is private to {header}");
                    assert!(solver.explain(&conflict, &Default::default()).is_some(), "seed {seed}: {header}");
                    blocked += 1;
                }
            }
        }
    }
    let counts = [parallel, privatized, reduced, blocked, 4 * private_memory];
    assert!(counts.iter().all(|&count| count >= 20), "some verdict is too rare: {counts:?}");
    Ok(())
}

#[test]
fn an_array_that_is_accessed_as_another_gets_the_same_dependences() -> Result<()> {
    let mut compared = 0;
    for seed in 0..100 {
        let (alone, mut both) = (random::model(seed), random::model(seed));
        both.arrays.push(Array { name: "Twin".into(), ..alone.arrays[0].clone() });
        for statement in &mut both.statements {
            let twins = statement.accesses.iter().filter(|it| it.array == "A").map(|it| Access {
                array: "Twin".into(),
                relation: it.relation.replace("A[", "Twin["),
                ..it.clone()
            });
            statement.accesses.extend(twins.collect::<Vec<_>>());
        }
        let (alone, both) = (summary(&alone, 0)?, summary(&both, 0)?);
        let of = |found: &Dependences, array: &str| -> Vec<_> {
            let edges = found.edges.iter().filter(|edge| edge.array == array);
            edges.map(|edge| Dependence { array: String::new(), ..edge.clone() }).collect()
        };
        assert_eq!(of(&both, "Twin"), of(&alone, "A"), "seed {seed}");
        compared += of(&both, "Twin").len();
    }
    assert!(compared > 50, "only {compared} dependences were compared");
    Ok(())
}

#[test]
fn a_spent_budget_loses_no_dependence() -> Result<()> {
    let [mut memory_based, mut approximated] = [0; 2];
    for seed in 0..30 {
        let scop = random::model(seed);
        let Some(trace) = Trace::new(&scop, 3)? else { continue };
        let needed = [DependenceKind::Raw, DependenceKind::War, DependenceKind::Waw].map(|it| trace.dependences(it));
        for quota in [1, 100, 1_000] {
            let found = summary(&scop, quota)?;
            let listed = found.edges.iter().map(|edge| pairs(&scop, edge, 3)).collect::<Result<Vec<_>>>()?.concat();
            assert!(needed.iter().flatten().all(|pair| listed.contains(pair)), "seed {seed} with {quota}");
            let time = |instance| trace.instances.iter().position(|it| it == instance);
            assert!(listed.iter().all(|(source, sink)| time(source) < time(sink)), "seed {seed} with {quota}");
            assert!(found.approximated.is_empty() || found.limit == Some(Limit::Budget), "seed {seed} with {quota}");
            memory_based += found.memory_based.iter().filter(|array| !found.approximated.contains(array)).count();
            approximated += found.approximated.len();
        }
    }
    assert!(memory_based > 0 && approximated > 0, "{memory_based}, {approximated}");
    Ok(())
}
