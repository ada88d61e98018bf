//! When the check on entry may make the loads that some runs of the input skip.

use crate::affine::Set;
use crate::codegen;
use crate::deps::Polyhedra;
use crate::expression::Expression;
use crate::integer::Expr;
use crate::isl::{self, Dim};
use crate::scop::LoopId;
use crate::scop::code::{Code, GuardedLoad};

/// One such load.
pub(super) struct LoadGuard {
    pub load: Expression,
    pub is_safe: Expr,
    /// Whether the input skips the load in all other runs, so that any value will do there.
    pub is_exact: bool,
}

/// The guards in the order in which they are evaluated, or else why some load can have none.
pub(super) fn load_guards(polyhedra: &Polyhedra, code: &Code) -> isl::Result<Result<Vec<LoadGuard>, String>> {
    if let Some(value) = &code.premature_load {
        return Ok(Err(format!(
            "it may first write what decides where or whether `{value}` is read, so the check on entry may not read it"
        )));
    }
    let mut pending = Pending { polyhedra, loads: code.guarded_loads.iter().filter(|it| !it.is_of_global()).collect() };
    let mut guards = Vec::new();
    while let Some(GuardedLoad { value, .. }) = pending.loads.first() {
        let Some(guard) = pending.next_guard()? else {
            return Ok(Err(format!("data decides whether `{value}` is read, so the check on entry may not read it")));
        };
        pending.loads.retain(|load| load.value != guard.load);
        guards.push(guard);
    }
    Ok(Ok(guards))
}

/// The loads that the check has yet to make, in the order of the statements.
struct Pending<'p, 'a, 'c> {
    polyhedra: &'p Polyhedra<'a, 'c>,
    loads: Vec<&'p GuardedLoad>,
}

impl<'c> Pending<'_, '_, 'c> {
    /// The first guard that is exact, or else that of the first load.
    fn next_guard(&self) -> isl::Result<Option<LoadGuard>> {
        let mut first = None;
        for (at, GuardedLoad { value, .. }) in self.loads.iter().enumerate() {
            let is_repeated = self.loads[..at].iter().any(|it| it.value == *value);
            if at == 0 || !(is_repeated || self.has_part_in(&value.args[0])) {
                match self.guard(value)? {
                    Some(guard) if guard.is_exact => return Ok(Some(guard)),
                    guard if at == 0 => first = guard,
                    _ => {}
                }
            }
        }
        Ok(first)
    }

    fn has_part_in(&self, expression: &Expression) -> bool {
        expression.has(&|part| self.loads.iter().any(|load| load.value == *part))
    }

    /// A load is safe where the input makes it whatever the pending loads may give. `None` if that is nowhere.
    fn guard(&self, value: &Expression) -> isl::Result<Option<LoadGuard>> {
        let Polyhedra { scop, context, .. } = *self.polyhedra;
        context.renew_quota();
        let twins = || self.loads.iter().filter(|load| load.value == *value).map(|load| &load.runs);
        let mut skipped = self.polyhedra.valid()?;
        for runs in twins().flatten() {
            skipped = skipped.subtract(self.iterations(runs)?.params()?)?;
        }
        let made = self.polyhedra.valid()?.subtract(skipped.clone())?;
        let doubtful = self.overtaken(value, &made)?.into_iter().try_fold(skipped, isl::Set::union)?;
        let unknown: Vec<_> = scop.parameters.iter().filter(|parameter| self.has_part_in(&parameter.value)).collect();
        let so_far =
            |set: isl::Set<'c>| unknown.iter().try_fold(set, |set, it| set.project_out_parameter(&it.name))?.coalesce();
        let (made, doubtful) = (so_far(made)?, so_far(doubtful)?);
        let is_exact = twins().all(Option::is_some) && made.clone().intersect(doubtful.clone())?.is_empty()?;
        let safe = made.subtract(doubtful)?.coalesce()?;
        if !is_exact && safe.is_empty()? {
            return Ok(None);
        }
        let is_safe = codegen::with_vocabulary(scop, |vocabulary| safe.to_condition(safe.universe()?, vocabulary))?;
        Ok(Some(LoadGuard { load: value.clone(), is_safe, is_exact }))
    }

    /// The runs among `made` in which another pending load may come first, and break an assumption. The model then no
    /// longer says what the input does: it may take an error path, and never get to this load.
    fn overtaken(&self, value: &Expression, made: &isl::Set<'c>) -> isl::Result<Vec<isl::Set<'c>>> {
        let (scop, mut overtaken) = (self.polyhedra.scop, Vec::new());
        let assumed = scop.parameters_of(scop.assumed_vars());
        let is_assumed = |load: &Expression| assumed.iter().any(|&at| scop.parameters[at].value.has(&|it| it == load));
        for (place, rival) in
            self.loads.iter().enumerate().filter(|(_, it)| it.value != *value && is_assumed(&it.value))
        {
            let Some(theirs) = &rival.runs else { return Ok(vec![made.clone()]) };
            let mut early = self.iterations(theirs)?;
            for (own_place, twin) in self.loads.iter().enumerate().filter(|(_, it)| it.value == *value) {
                if let Some(own) = &twin.runs
                    && !early.is_empty()?
                {
                    let shared = own.0.iter().zip(&theirs.0).take_while(|(own, theirs)| own == theirs).count();
                    early = not_preceded(early, self.iterations(own)?, shared, own_place < place)?;
                }
            }
            if !early.is_empty()? {
                overtaken.push(made.clone().intersect(early.params()?)?);
            }
        }
        Ok(overtaken)
    }

    fn iterations(&self, (loops, points): &(Vec<LoopId>, Set)) -> isl::Result<isl::Set<'c>> {
        self.polyhedra.scop.isl_iterations(self.polyhedra.context, loops, points)
    }
}

/// The `iterations` that none of `others` comes before. The two share some outer loops, within which `others` may lead.
fn not_preceded<'c>(
    mut iterations: isl::Set<'c>,
    others: isl::Set<'c>,
    shared: usize,
    others_lead: bool,
) -> isl::Result<isl::Set<'c>> {
    let mut pairs = others.into_range()?.reverse()?.apply_range(iterations.clone().into_range()?)?;
    for level in 0..shared {
        iterations = iterations.subtract(pairs.clone().order_lt(Dim::In, level, Dim::Out, level)?.range()?)?;
        pairs = pairs.equate(Dim::In, level, Dim::Out, level)?;
    }
    if others_lead { iterations.subtract(pairs.range()?) } else { Ok(iterations) }
}
