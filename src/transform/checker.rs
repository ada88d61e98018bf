//! Checks many schedules of one SCoP against dependences that are computed once.

use rustc_hash::FxHashMap;

use super::copies::with_copies;
use super::program::{expanded, relaxed_precedences, stepped, stepped_nests};
use super::{TransformError, TransformOptions, Violation};
use crate::deps::Polyhedra;
use crate::isl::{self, Constraints, Context, Frozen};
use crate::model::ScopInfo;
use crate::schedule::{self, Precedences, Times};
use crate::scop::{AccessId, Scop};

/// The operations of isl that showing the violations of an explicit schedule may take: some hundredths of a second.
const QUICK_QUOTA: u64 = 100_000;

/// Pairs of accesses.
type Causes = Vec<(AccessId, AccessId)>;

/// Says whether schedules of one SCoP are legal. It is plain data, so any thread may use it.
pub struct Checker {
    info: ScopInfo,
    scop: Scop,
    quota: u64,
    valid: Frozen,
    domains: Vec<Frozen>,
    /// What every schedule must respect, and if reductions may be reordered, what loops with threads must.
    dependences: Vec<Vec<(AccessId, AccessId, Frozen)>>,
    /// The convex parts of each domain, and those of the dependences to respect, each with the accesses that cause it.
    domain_parts: Vec<Vec<Constraints>>,
    dependence_parts: Vec<(Vec<Constraints>, Causes)>,
}

impl Checker {
    /// Computes the dependences. Private scalars and arrays count as expanded, as [`transform`](super::transform) expands them.
    pub fn new(info: &ScopInfo, options: &TransformOptions) -> Result<Self, TransformError> {
        let context = Context::with_deadline(options.max_isl_operations);
        let (scop, _) = with_copies(&expanded(info, &context)?, &context, |_| true)?;
        let polyhedra = Polyhedra::new(&scop, &context);
        let mut lists = Vec::from_iter(relaxed_precedences(&polyhedra, options)?);
        lists.push(Precedences::new(&polyhedra, |_| false)?);
        let freeze = |precedences: &Precedences| {
            let causes = precedences.list.iter().flat_map(|precedence| &precedence.causes);
            causes.map(|(from, to, pairs)| Ok((*from, *to, pairs.frozen()?))).collect::<isl::Result<_>>()
        };
        let mut checker = Self {
            domain_parts: Vec::new(),
            dependence_parts: Vec::new(),
            valid: polyhedra.valid()?.into_range()?.frozen()?,
            domains: scop
                .statement_ids()
                .map(|id| polyhedra.domain(id)?.into_range()?.reverse()?.frozen())
                .collect::<isl::Result<_>>()?,
            dependences: lists.iter().map(freeze).collect::<isl::Result<_>>()?,
            info: info.clone(),
            scop: scop.clone(),
            quota: options.max_isl_operations,
        };
        let parameters: Vec<_> = scop.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        checker.domain_parts = checker.domains.iter().map(|domain| domain.parts(&parameters)).collect();
        let mut groups = FxHashMap::<_, Vec<usize>>::default();
        for &(from, to, ref pairs) in &checker.dependences[0] {
            let (parts, all) = (pairs.parts(&parameters), &mut checker.dependence_parts);
            let group = groups.entry((scop[from].statement, scop[to].statement)).or_default();
            match group.iter().find(|&&at| all[at].0 == parts) {
                Some(&at) => all[at].1.push((from, to)),
                None => {
                    group.push(all.len());
                    all.push((parts, vec![(from, to)]));
                }
            }
        }
        Ok(checker)
    }

    /// The dependences that a schedule breaks: none if it is legal. It is an isl schedule tree or union map, or an `isl` or
    /// `jscop` export. One that is malformed or misses instances is an error.
    pub fn violations(&self, schedule: &str) -> Result<Vec<Violation>, TransformError> {
        self.quick_violations(schedule, false).map_or_else(|| self.violations_by_isl(schedule), Ok)
    }

    /// As [`Self::violations`], for the order that some [steps](super::Order::Steps) give.
    pub fn violations_of_steps(&self, steps: &str) -> Result<Vec<Violation>, TransformError> {
        self.quick_violations(steps, true).map_or_else(|| self.violations_by_isl(&self.schedule_of(steps)?), Ok)
    }

    /// The violations, if the order is explicit and they take little time and stack to find.
    pub(crate) fn quick_violations(&self, order: &str, is_steps: bool) -> Option<Vec<Violation>> {
        let scop = &self.scop;
        let times = match is_steps {
            true => Times::of_nests(scop, &stepped_nests(scop, scop.code.as_deref()?, order).ok()?),
            false => Times::read(scop, &self.domain_parts, order),
        }?;
        let mut suspects = Vec::new();
        for (parts, causes) in &self.dependence_parts {
            let ends = [causes[0].0, causes[0].1].map(|access| scop[access].statement);
            let reversed = times.reversed(ends, parts)?;
            suspects.extend((!reversed.is_empty()).then_some((ends, reversed, causes)));
        }
        if suspects.is_empty() {
            return Some(Vec::new());
        }
        let context = Context::new(if self.quota == 0 { QUICK_QUOTA } else { self.quota.min(QUICK_QUOTA) });
        let show = || {
            let (valid, mut violations) = (self.valid.thawed(&context)?.domain()?.params()?, Vec::new());
            for (ends, reversed, causes) in suspects {
                let pairs = times.to_map(&context, ends, reversed)?;
                if !pairs.clone().intersect_params(valid.clone())?.is_empty()? {
                    let (from, to) = causes[0];
                    let first = schedule::describe(&self.info, scop, &valid, (from, to, pairs, false))?;
                    violations.extend(causes.iter().map(|&(from, to)| first.between(&self.info, scop, from, to)));
                }
            }
            isl::Result::Ok(violations)
        };
        show().ok()
    }

    fn violations_by_isl(&self, schedule: &str) -> Result<Vec<Violation>, TransformError> {
        let (context, scop) = (Context::new(self.quota), &self.scop);
        let valid = self.valid.thawed(&context)?.domain()?.params()?;
        let domains =
            self.domains.iter().map(|domain| domain.thawed(&context)?.domain()).collect::<isl::Result<Vec<_>>>()?;
        let schedule = schedule::read(&context, scop, &domains, &valid, schedule)?;
        let thaw = |causes: &Vec<(AccessId, AccessId, Frozen)>| {
            let causes = causes.iter().map(|(from, to, pairs)| Ok((*from, *to, pairs.thawed(&context)?)));
            Precedences::from_causes(scop, valid.clone(), causes.collect::<isl::Result<Vec<_>>>()?.into_iter())
        };
        let lists = self.dependences.iter().map(thaw).collect::<isl::Result<Vec<_>>>()?;
        let broken = schedule::broken_pairs(scop, &schedule, &lists[0], &lists[lists.len() - 1])?;
        Ok(broken
            .into_iter()
            .map(|pairs| schedule::describe(&self.info, scop, &valid, pairs))
            .collect::<isl::Result<_>>()?)
    }

    /// The schedule tree, in isl's notation, that some [steps](super::Order::Steps) give. It may be illegal.
    pub fn schedule_of(&self, steps: &str) -> Result<String, TransformError> {
        let unknown = || {
            TransformError::Malformed("a model that was saved or edited does not know the lines of its loops".into())
        };
        let context = Context::new(self.quota);
        Ok(stepped(&Polyhedra::new(&self.scop, &context), self.scop.code.as_deref().ok_or_else(unknown)?, steps)?
            .to_text()?)
    }
}

#[cfg(test)]
mod tests;
