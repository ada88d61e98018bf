//! Two loops of a nest, at a size that can be drawn.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Options;
use crate::deps::{Flow, Polyhedra, Publisher, Solver};
use crate::integer::{Expr, Symbol};
use crate::isl::{Context, Dim, Map, Result, Set, Val};
use crate::model::{DependenceKind, ScopInfo};
use crate::scop::{Loop, LoopId, Scop};

/// The most iterations along each side of a sketch.
const SIDE: i128 = 8;
/// A picture is not worth the whole budget of a SCoP's dependences.
const BUDGET_SHARE: u64 = 8;
/// The values that a parameter is offered, best first. The large ones are for strides.
const SIZES: [i128; 8] = [6, 7, 8, 12, 16, 64, 4, 1];

/// The iterations of two nested loops, and the dependences between them, for small values of the parameters.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sketch {
    /// The headers of the outer and the inner loop.
    pub loops: [String; 2],
    /// The values of the parameters that bound the loops, within what the context and the assumptions say of them.
    pub parameters: Vec<(String, i64)>,
    /// The counters of the loops around the two, outermost first.
    pub enclosing: Vec<i64>,
    /// Each as its outer and its inner counter, in the order of execution.
    pub iterations: Vec<[i64; 2]>,
    /// For each loop of the nest, outermost first, its counter in the source. The last two are those of `loops`.
    pub source_counters: Vec<SourceCounter>,
    /// Whether the loops have more iterations than these, which are then their first corner.
    pub cropped: bool,
    /// Each with its source and its sink. Those that only come from reusing an SSA value's name are left out.
    pub dependences: Vec<(DependenceKind, [i64; 2], [i64; 2])>,
}

/// A loop's counter as the source has it, which may count down or in larger steps than its dimension does.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SourceCounter {
    /// That of the dimension, if the source has no counter whose values are known.
    pub name: String,
    /// One for each of [`Sketch::iterations`].
    pub values: Vec<i64>,
}

impl ScopInfo {
    /// Up to `most` sketches, one for each pair of loops that are the innermost two of some statement. A pair is left
    /// out if it has no iterations at small sizes, or if an eighth of [`Options::max_isl_operations`] does not suffice.
    pub fn sketches(&self, most: usize, options: &Options) -> Vec<Sketch> {
        let mut seen = HashSet::new();
        let Ok(scop) = self.typed() else { return Vec::new() };
        let nests = scop.statements.iter().map(|statement| &statement.loops);
        let mut nests = nests.filter(|nest| nest.len() >= 2 && seen.insert(*nest)).peekable();
        if most == 0 || nests.peek().is_none() {
            return Vec::new();
        }
        let context = Context::new(options.max_isl_operations);
        let polyhedra = Polyhedra::new(&scop, &context);
        let mut tracer = Tracer {
            solver: Solver::new(&scop, options.max_isl_operations.div_ceil(BUDGET_SHARE)),
            flows: HashMap::new(),
        };
        let drawn = |nest: &Vec<LoopId>| sketch(&polyhedra, &mut tracer, nest).ok()?;
        nests.filter_map(drawn).take(most).collect()
    }
}

/// A dependence's kind, the names of its two statements, and its relation.
type Arrows<'a> = (DependenceKind, [&'a String; 2], String);

/// Finds the dependences that a sketch draws.
struct Tracer<'a> {
    solver: Solver<'a>,
    /// Those within each outer loop.
    flows: HashMap<LoopId, Flow<'a>>,
}

impl<'a> Tracer<'a> {
    /// Those between the iterations of a nest's innermost two loops. `None` once the budget is spent.
    fn arrows(&mut self, nest: &[LoopId]) -> Option<BTreeSet<Arrows<'a>>> {
        let (outer, solver) = (nest[nest.len() - 2], &mut self.solver);
        solver.limit().is_none().then_some(())?;
        let flow = self.flows.entry(outer).or_insert_with(|| solver.flow_among(|site| site.is_in(outer)));
        solver.limit().is_none().then_some(())?;
        let mut publisher = Publisher::new(solver);
        let drawn = flow.edges.iter().filter_map(|edge| {
            let ends = [edge.source.statement, edge.sink.statement];
            let reuses_a_name = edge.kind != DependenceKind::Raw && edge.source.array.base.is_none();
            let relation = (!reuses_a_name && ends.iter().all(|end| end.loops.starts_with(nest)))
                .then(|| publisher.carried(edge, nest.len() - 2..nest.len()))??;
            Some((edge.kind, ends.map(|end| &end.name), relation))
        });
        Some(drawn.collect())
    }
}

/// The parameters that the source's counters of a nest are computed from.
fn parameters_in_counters(scop: &Scop, nest: &[LoopId]) -> impl Iterator<Item = String> {
    let formulas = move || nest.iter().flat_map(|id| scop.code.iter().flat_map(|code| &code.counters[id.0]));
    let is_used = move |at| formulas().any(|(_, it)| it.has(&mut |part| *part == Expr::Symbol(Symbol::Parameter(at))));
    scop.parameters.iter().enumerate().filter(move |&(at, _)| is_used(at)).map(|(_, parameter)| parameter.name.clone())
}

fn sketch(polyhedra: &Polyhedra, tracer: &mut Tracer, nest: &[LoopId]) -> Result<Option<Sketch>> {
    let (context, scop, depth) = (polyhedra.context, polyhedra.scop, nest.len());
    context.renew_quota();
    let mut iteration_of = HashMap::new();
    let mut space = Set::parse(context, &format!("{{ [{}] : false }}", counters(depth)))?;
    for (index, statement) in
        scop.statement_ids().zip(&scop.statements).filter(|(_, each)| each.loops.starts_with(nest))
    {
        let (name, own) = (&statement.name, counters(statement.loops.len()));
        let iteration = Map::parse(context, &format!("{{ {name}[{own}] -> [{}] }}", counters(depth)))?;
        space = space.union(polyhedra.domain(index)?.apply(iteration.clone())?)?;
        iteration_of.insert(name, iteration);
    }

    let Some(arrows) = tracer.arrows(nest) else { return Ok(None) };
    let arrows =
        arrows.into_iter().map(|(kind, ends, relation)| Ok((kind, ends, Map::parse(context, &relation)?.wrap()?)));
    let arrows = arrows.collect::<Result<Vec<_>>>()?;

    // A SCoP may have hundreds of parameters, of which few shape the picture.
    let bounding = parameters_of(&space)?;
    let mut shown = bounding.clone();
    arrows.iter().try_for_each(|(.., pairs)| parameters_of(pairs).map(|names| shown.extend(names)))?;
    shown.extend(parameters_in_counters(scop, nest));
    let (space, valid) = (with_only(space, &shown)?, with_only(polyhedra.valid()?, &shown)?);
    let Some(values) = small_parameters(space.clone().intersect_params(valid)?, context)? else { return Ok(None) };
    let bind = |set| {
        values.iter().try_fold(set, |set: Set, (name, value)| set.bind_parameter(name, &Val::new(context, *value)?))
    };
    let parameters =
        values.iter().filter(|it| bounding.contains(&it.0)).map(|it| (it.0.clone(), it.1 as i64)).collect();

    // A triangular nest may be largest at the start, in the middle or at the end of the loops around it.
    let space = bind(space)?;
    let windows = [2, 1, 0].into_iter().flat_map(|halves| Window::of(&space, halves, context));
    let Some(window) = windows.max_by_key(|window| window.points.len()) else { return Ok(None) };
    let pair = |point: &[i128]| [point[depth - 2] as i64, point[depth - 1] as i64];
    let mut dependences = BTreeSet::new();
    for (kind, [source, sink], pairs) in arrows {
        let pairs = bind(pairs)?.unwrapped()?;
        let pairs =
            iteration_of[source].clone().reverse()?.apply_range(pairs)?.apply_range(iteration_of[sink].clone())?;
        let pairs = pairs.intersect_domain(window.set.clone())?.intersect_range(window.set.clone())?.wrap()?;
        let ends = all_points(&pairs)?.into_iter().map(|both| (kind, pair(&both), pair(&both[depth..])));
        dependences.extend(ends.filter(|(_, source, sink)| source != sink));
    }
    Ok(window.points.first().map(|corner| Sketch {
        loops: [depth - 2, depth - 1].map(|level| scop[nest[level]].header.clone()),
        parameters,
        enclosing: corner[..depth - 2].iter().map(|&counter| counter as i64).collect(),
        iterations: window.points.iter().map(|point| pair(point)).collect(),
        source_counters: nest.iter().map(|&id| source_counter(scop, id, &window.points, &values)).collect(),
        cropped: window.cropped,
        dependences: dependences.into_iter().collect(),
    }))
}

/// Of several counters, the one that the dimension is named after, or else the first that tells the points apart.
fn source_counter(scop: &Scop, id: LoopId, points: &[Vec<i128>], parameters: &[(String, i128)]) -> SourceCounter {
    let Loop { name, level, .. } = &scop[id];
    let evaluated = |(name, formula): &(String, Expr)| {
        let value = |point: &Vec<i128>| {
            let of = |symbol| match symbol {
                Symbol::Dimension(level) => point.get(level).copied(),
                Symbol::Parameter(index) => {
                    parameters.iter().find(|it| it.0 == scop.parameters[index].name).map(|it| it.1)
                }
                _ => None,
            };
            formula.value(&of)?.try_into().ok()
        };
        let values: Vec<_> = points.iter().map(value).collect::<Option<_>>()?;
        let places: HashSet<_> = points.iter().zip(&values).map(|(point, value)| (&point[..*level], value)).collect();
        let is_distinct = places.len() == points.iter().map(|point| &point[..=*level]).collect::<HashSet<_>>().len();
        is_distinct.then(|| SourceCounter { name: name.clone(), values })
    };
    let counters = scop.code.iter().flat_map(|code| &code.counters[id.0]).filter_map(evaluated);
    counters.min_by_key(|counter| counter.name != *name).unwrap_or_else(|| SourceCounter {
        name: name.clone(),
        values: points.iter().map(|point| point[*level] as i64).collect(),
    })
}

/// The first corner of the innermost two dimensions of a set, at one value of each other dimension.
struct Window<'c> {
    set: Set<'c>,
    points: Vec<Vec<i128>>,
    cropped: bool,
}

impl<'c> Window<'c> {
    /// Each outer dimension is fixed `halves` halves of the way through its range.
    fn of(space: &Set<'c>, halves: i128, context: &'c Context) -> Result<Self> {
        let depth = space.dim(Dim::SET)?;
        let plane = (0..depth - 2).try_fold(space.clone(), |set, at| {
            let (min, max) = (set.clone().dim_min(at)?.to_i128()?, set.clone().dim_max(at)?.to_i128()?);
            set.fix(Dim::SET, at, Val::new(context, min + (max - min) * halves / 2)?)
        })?;
        let crop = |set: Set<'c>, at: usize| {
            let end = set.clone().dim_min(at)?.to_i128()? + SIDE;
            set.intersect(Set::parse(context, &format!("{{ [{}] : i{at} < {end} }}", counters(depth)))?)
        };
        let set = (depth - 2..depth).try_fold(plane.clone(), crop)?;
        Ok(Self { points: all_points(&set)?, cropped: !set.is_equal(&plane)?, set })
    }
}

/// The points of a window, or the pairs of them.
fn all_points(set: &Set) -> Result<Vec<Vec<i128>>> {
    Ok(set.points(SIDE.pow(4) as usize)?.unwrap_or_default())
}

/// As in `i0, i1, i2`.
fn counters(count: usize) -> String {
    (0..count).map(|at| format!("i{at}")).collect::<Vec<_>>().join(", ")
}

/// The parameters that a set's constraints mention.
fn parameters_of(set: &Set) -> Result<HashSet<String>> {
    let mut names = HashSet::new();
    for at in 0..set.dim(Dim::Param)? {
        names.extend(if set.involves(Dim::Param, at, 1)? { set.dim_name(Dim::Param, at)? } else { None });
    }
    Ok(names)
}

/// A set without the other parameters, and the constraints on them.
fn with_only<'c>(mut set: Set<'c>, kept: &HashSet<String>) -> Result<Set<'c>> {
    let mut end = set.dim(Dim::Param)?;
    for at in (0..=end).rev() {
        if at == 0 || set.dim_name(Dim::Param, at - 1)?.is_some_and(|name| kept.contains(&name)) {
            set = set.drop_constraints_on(Dim::Param, at, end - at)?.project_out(Dim::Param, at, end - at)?;
            end = at.saturating_sub(1);
        }
    }
    Ok(set)
}

/// Values for all parameters of `domain` that leave it some points.
fn small_parameters<'c>(domain: Set<'c>, context: &'c Context) -> Result<Option<Vec<(String, i128)>>> {
    let mut allowed = domain.params()?;
    let count = allowed.dim(Dim::Param)?;
    for position in 0..count {
        for size in SIZES {
            let fixed = allowed.clone().fix(Dim::Param, position, Val::new(context, size)?)?;
            if !fixed.is_empty()? {
                allowed = fixed;
                break;
            }
        }
    }
    let names =
        (0..count).map(|at| Ok(allowed.dim_name(Dim::Param, at)?.unwrap_or_default())).collect::<Result<Vec<_>>>()?;
    Ok(allowed.sample(Dim::Param)?.map(|values| names.into_iter().zip(values).collect()))
}
