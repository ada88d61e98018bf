//! Settles the everyday questions about a loop without isl: by the form of the subscripts, or by a small example.
//!
//! Each answer is a proof. Where there is none, the caller asks isl.

use std::cell::OnceCell;

use smallvec::SmallVec;

use super::notation::{Condition, Formula, Run};
use super::site::Site;
use crate::affine::gcd;
use crate::model::ScopInfo;

/// What an example tries for each parameter, in this order.
const PARAMETER_VALUES: [i128; 5] = [8, 1024, 1, 0, -1];
/// An example's counters are below this.
const COUNTER_LIMIT: i128 = 4;
/// The most instances of one statement, or iterations of one of its loops, that an example keeps.
const MOST_INSTANCES: usize = 32;

/// The parameters' values and then the counters'.
type Point = SmallVec<[i128; 8]>;

/// The formulas of one SCoP, each read when it is first needed.
pub(super) struct Shortcuts<'a> {
    scop: &'a ScopInfo,
    parameters: Vec<&'a str>,
    example: OnceCell<Option<Point>>,
    domains: Vec<OnceCell<Option<Formula>>>,
    instances: Vec<OnceCell<Vec<Point>>>,
    relations: Vec<OnceCell<Option<Formula>>>,
}

impl<'a> Shortcuts<'a> {
    pub fn new(scop: &'a ScopInfo) -> Self {
        let statements = || scop.statements.iter();
        Self {
            scop,
            parameters: scop.parameters.iter().map(|parameter| parameter.name.as_str()).collect(),
            example: OnceCell::new(),
            domains: statements().map(|_| OnceCell::new()).collect(),
            instances: statements().map(|_| OnceCell::new()).collect(),
            relations: statements().flat_map(|statement| &statement.accesses).map(|_| OnceCell::new()).collect(),
        }
    }

    /// Whether two accesses touch one element in different iterations of the loop at `level`, within one iteration of
    /// the loops around it.
    pub fn is_carried(&self, sites: &[Site<'_>; 2], level: usize) -> Option<bool> {
        let (first, second) = (self.relation(&sites[0])?, self.relation(&sites[1])?);
        let counter = self.parameters.len() + level;
        if subscripts(first, second).any(|(a, b)| never_meet(a, b) || keep_apart(a, b, counter)) {
            return Some(false);
        }
        let meet = |p: &Point, q: &Point| {
            let overlap = |(a, b): (&Run, &Run)| {
                let gap = a.first.value(p)?.checked_sub(b.first.value(q)?)?;
                Some((-i128::from(a.span)..=b.span.into()).contains(&gap))
            };
            p[counter] != q[counter]
                && p[..counter] == q[..counter]
                && subscripts(first, second).all(|runs| overlap(runs) == Some(true))
        };
        let others: Vec<_> = self.executions(&sites[1], second).collect();
        self.executions(&sites[0], first).any(|p| others.iter().any(|q| meet(p, q))).then_some(true)
    }

    /// False if it is plain that two accesses never touch one element, as with the copies in an unrolled loop.
    pub fn may_meet(&self, first: &Site<'_>, second: &Site<'_>) -> bool {
        let relations = self.relation(first).zip(self.relation(second));
        !relations.is_some_and(|(first, second)| subscripts(first, second).any(|(a, b)| never_meet(a, b)))
    }

    /// Whether it is plain that each instance of `read` follows an instance of `write`, on the same scalar, in its own
    /// iteration of all the loops around `write`.
    pub fn covers(&self, write: &Site<'_>, read: &Site<'_>) -> bool {
        let conditions = |site| {
            let relation = self.relation(site).filter(|relation| relation.subscripts.is_empty())?;
            Some(self.domain(site)?.conditions.iter().chain(&relation.conditions))
        };
        write.precedes(read)
            && write.shared_depth(read) == write.depth()
            && conditions(write).zip(conditions(read)).is_some_and(|(mut needed, known)| {
                needed.all(|condition| known.clone().any(|other| other == condition))
            })
    }

    /// Whether the example shows that the access happens.
    pub fn happens(&self, site: &Site<'_>) -> bool {
        self.relation(site).is_some_and(|relation| self.executions(site, relation).next().is_some())
    }

    fn relation(&self, site: &Site<'_>) -> Option<&Formula> {
        let parse = || Formula::parse(&site.access.relation, &self.parameters, site.depth());
        self.relations[site.id].get_or_init(parse).as_ref()
    }

    fn domain(&self, site: &Site<'_>) -> Option<&Formula> {
        let parse = || Formula::parse(&site.statement.domain, &self.parameters, site.depth());
        self.domains[site.statement_index].get_or_init(parse).as_ref()
    }

    /// The example's instances in which an access happens.
    fn executions(&self, site: &Site<'_>, relation: &Formula) -> impl Iterator<Item = &Point> {
        let instances =
            self.instances[site.statement_index].get_or_init(|| self.find_instances(site).unwrap_or_default());
        instances.iter().filter(|point| relation.conditions.iter().all(|condition| condition.holds(point)))
    }

    /// Some of the first instances of a statement, with two iterations of each loop where it has them.
    fn find_instances(&self, site: &Site<'_>) -> Option<Vec<Point>> {
        let example = self.example.get_or_init(|| self.find_parameters()).as_ref()?;
        let conditions = &self.domain(site)?.conditions;
        let mut on_parameters = conditions.iter().filter(|condition| condition.reach() <= example.len());
        let mut points = on_parameters.all(|condition| condition.holds(example)).then(|| vec![example.clone()])?;
        for _ in 0..site.depth() {
            let iterations = points.iter().flat_map(|point| extensions(point, 0..COUNTER_LIMIT, conditions).take(2));
            points = iterations.take(MOST_INSTANCES).collect();
        }
        Some(points)
    }

    /// Parameter values within the context and the assumptions.
    fn find_parameters(&self) -> Option<Point> {
        let mut conditions = Formula::parse(&self.scop.context, &self.parameters, 0)?.conditions;
        conditions.extend(Formula::parse(&self.scop.assumptions, &self.parameters, 0)?.conditions);
        let extend = |point, _| extensions(&point, PARAMETER_VALUES.into_iter(), &conditions).next();
        let point = self.parameters.iter().try_fold(Point::new(), extend)?;
        conditions.iter().all(|condition| condition.holds(&point)).then_some(point)
    }
}

/// `point` with each of `values` for its next variable, where the conditions that end with that variable hold.
fn extensions(
    point: &Point,
    values: impl Iterator<Item = i128>,
    conditions: &[Condition],
) -> impl Iterator<Item = Point> {
    let extended = values.map(|value| point.iter().copied().chain([value]).collect::<Point>());
    extended.filter(|point| conditions.iter().all(|it| it.reach() != point.len() || it.holds(point)))
}

/// The dimensions in which both relations have bounds.
fn subscripts<'f>(first: &'f Formula, second: &'f Formula) -> impl Iterator<Item = (&'f Run, &'f Run)> {
    first.subscripts.iter().zip(&second.subscripts).filter_map(|(a, b)| a.as_ref().zip(b.as_ref()))
}

/// The least and the greatest amount by which the variable part of `a` can exceed that of `b` where the runs overlap.
fn overlapping_gaps(a: &Run, b: &Run) -> Option<(i128, i128)> {
    let offset = i128::from(i64::try_from(b.first.constant.checked_sub(a.first.constant)?).ok()?);
    Some((offset - i128::from(a.span), offset + i128::from(b.span)))
}

/// Whether some multiple of `step` lies between `low` and `high`.
fn has_multiple(step: i128, low: i128, high: i128) -> bool {
    if step == 0 { low <= 0 && 0 <= high } else { high - high.rem_euclid(step) >= low }
}

/// The GCD test: whether two runs are disjoint whatever their variables are.
fn never_meet(a: &Run, b: &Run) -> bool {
    let factors = [&a.first, &b.first].into_iter().flat_map(|term| {
        term.variables.iter().map(|variable| variable.1).chain(term.floors.iter().map(|floor| floor.0))
    });
    overlapping_gaps(a, b).is_some_and(|(low, high)| !has_multiple(factors.fold(0, gcd), low, high))
}

/// Whether two runs are disjoint when the variable `counter` differs and those before it do not.
fn keep_apart(a: &Run, b: &Run, counter: usize) -> bool {
    let Some((low, high)) = overlapping_gaps(a, b) else { return false };
    let (a, b) = (&a.first, &b.first);
    if a.variables != b.variables || a.floors != b.floors || a.reach_of_floors() > counter {
        return false;
    }
    match a.variables.last() {
        Some(&(variable, _)) if variable > counter => false,
        Some(&(variable, step)) if variable == counter => {
            !has_multiple(step, low, high.min(-1)) && !has_multiple(step, low.max(1), high)
        }
        _ => !has_multiple(0, low, high),
    }
}
