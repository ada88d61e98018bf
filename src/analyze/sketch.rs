//! Two-dimensional statements at a size that can be drawn.

use super::Options;
use crate::deps::{self, Polyhedra};
use crate::isl::{Context, Dim, Map, Result, Set, Val};
use crate::model::{Dependence, DependenceKind, ScopInfo};

/// The most instances along each side of a sketch.
const SIDE: i128 = 8;
/// The values that a parameter is offered, best first. The large ones are for strides.
const SIZES: [i128; 8] = [6, 7, 8, 12, 16, 64, 4, 1];

/// The instances of a statement in two loops, and the dependences among them, for small values of the parameters.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sketch {
    /// The statement's name.
    pub statement: String,
    /// The values, within the context and the assumptions, of the parameters that the domain lists.
    pub parameters: Vec<(String, i64)>,
    /// Each as its outer and its inner counter, in the order of execution.
    pub instances: Vec<[i64; 2]>,
    /// Whether the domain has more instances than these, which are then its first corner.
    pub cropped: bool,
    /// Each with its source and its sink.
    pub dependences: Vec<(DependenceKind, [i64; 2], [i64; 2])>,
}

impl ScopInfo {
    /// Sketches of up to `most` of the statements that lie in exactly two loops. A statement is left out if it has no
    /// instances at small sizes, or if [`Options::max_isl_operations`] does not suffice.
    pub fn sketches(&self, most: usize, options: &Options) -> Vec<Sketch> {
        let mut planar = self.statements.iter().enumerate().filter(|(_, each)| each.loops.len() == 2).peekable();
        if most == 0 || planar.peek().is_none() {
            return Vec::new();
        }
        let context = Context::new(options.max_isl_operations);
        let Ok(polyhedra) = Polyhedra::new(self, &context) else { return Vec::new() };
        let Ok(flow) = deps::dependences(&polyhedra) else { return Vec::new() };
        planar.filter_map(|(index, _)| sketch(&polyhedra, index, &flow.summary.edges).ok()?).take(most).collect()
    }
}

fn sketch(polyhedra: &Polyhedra, index: usize, edges: &[Dependence]) -> Result<Option<Sketch>> {
    let (context, name) = (polyhedra.context, &polyhedra.scop.statements[index].name);
    context.renew_quota();
    let domain = polyhedra.domain(index)?;
    let Some(values) = small_parameters(domain.clone().intersect_params(polyhedra.valid()?)?, context)? else {
        return Ok(None);
    };
    let bind = |set| {
        values.iter().try_fold(set, |set: Set, (name, value)| set.bind_parameter(name, &Val::new(context, *value)?))
    };
    let mut parameters = Vec::new();
    for (name, value) in &values {
        // Only those on which the picture depends are worth naming.
        let position = (0..domain.dim(Dim::Param)?)
            .find(|&at| domain.dim_name(Dim::Param, at).ok().flatten().as_ref() == Some(name));
        if let Some(at) = position
            && !domain.clone().project_out(Dim::Param, at, 1)?.is_equal(&domain)?
        {
            parameters.push((name.clone(), *value as i64));
        }
    }

    let domain = bind(domain)?;
    let Some(&[row, column]) = domain.clone().lexmin()?.sample(Dim::SET)?.as_deref() else { return Ok(None) };
    let rows = domain.clone().intersect(Set::parse(context, &format!("{{ {name}[i, j] : i < {} }}", row + SIDE))?)?;
    let left = rows.clone().dim_min(1)?.to_i128()?.max(column - SIDE + 1);
    let window =
        rows.intersect(Set::parse(context, &format!("{{ {name}[i, j] : {left} <= j < {} }}", left + SIDE))?)?;
    let pair = |point: &[i128]| [point[0] as i64, point[1] as i64];
    let all_points = |set: &Set| Ok(set.points(SIDE.pow(4) as usize)?.unwrap_or_default());

    let mut dependences = Vec::new();
    for edge in edges.iter().filter(|edge| edge.source == *name && edge.sink == *name) {
        let pairs =
            Map::parse(context, &edge.relation)?.intersect_domain(window.clone())?.intersect_range(window.clone())?;
        dependences
            .extend(all_points(&bind(pairs.wrap()?)?)?.iter().map(|both| (edge.kind, pair(both), pair(&both[2..]))));
    }
    dependences.sort_unstable();
    dependences.dedup();
    let instances = all_points(&window)?.iter().map(|point| pair(point)).collect();
    Ok(Some(Sketch {
        statement: name.clone(),
        parameters,
        instances,
        cropped: !window.is_equal(&domain)?,
        dependences,
    }))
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
