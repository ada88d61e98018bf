//! The schedule tree of an export: the original one, or a new one from isl.

use super::{Job, unions};
use crate::deps::{self, Polyhedra};
use crate::isl::{Result, Schedule};
use crate::model::Statement;

/// The schedule that the options ask for, or else the original one and a warning.
pub(super) fn chosen<'c>(job: &mut Job<'_, 'c>) -> Result<Schedule<'c>> {
    let Job { polyhedra, options, notes, warnings } = job;
    if !options.reschedule && options.tile.is_none() {
        return original(polyhedra);
    }
    let schedule = match computed(polyhedra) {
        Ok(schedule) => schedule,
        Err(error) => {
            warnings.push(format!("no new schedule was found ({error}), so the schedule is the original one"));
            return original(polyhedra);
        }
    };
    notes.push("the schedule is from isl's scheduler, and respects every dependence".into());
    let Some(size) = options.tile else { return Ok(schedule) };
    polyhedra.context.renew_quota();
    let tiled = schedule.tiled(size.get())?;
    if tiled.is_none() {
        let has_scalars = !options.expand_scalars && polyhedra.sites.iter().any(|site| site.is_ssa);
        let hint = if has_scalars { "; expanding scalars may help" } else { "" };
        warnings.push(format!("nothing was tiled, as no two loops can be interchanged{hint}"));
    }
    Ok(tiled.unwrap_or(schedule))
}

fn computed<'c>(polyhedra: &Polyhedra<'_, 'c>) -> Result<Schedule<'c>> {
    let dependences = deps::ordering(polyhedra)?;
    let domain = unions::domain(polyhedra)?;
    polyhedra.context.renew_quota();
    Schedule::compute(domain, dependences)
}

/// The program's own loop tree: a band for each loop, and a sequence wherever there are siblings.
pub(super) fn original<'c>(polyhedra: &Polyhedra<'_, 'c>) -> Result<Schedule<'c>> {
    let mut statements: Vec<_> = polyhedra.scop.statements.iter().collect();
    statements.sort_by_key(|statement| &statement.order);
    let text = format!("{{ domain: \"{}\"{} }}", unions::domain(polyhedra)?.to_text()?, child(&statements, 0));
    // Reading takes time in proportion to the text, so no quota needs to stop it.
    polyhedra.context.without_quota(|| Schedule::parse(polyhedra.context, &text))
}

/// The `child` key that orders `statements`, which share `depth` loops. Recurses only as deep as the nest.
fn child(statements: &[&Statement], depth: usize) -> String {
    let siblings: Vec<_> = statements.chunk_by(|a, b| a.order[depth] == b.order[depth]).collect();
    match siblings[..] {
        [] => String::new(),
        [only] => band(only, depth),
        _ => {
            let filter =
                |group: &&[&Statement]| format!("{{ filter: \"{}\"{} }}", union(group, ""), band(group, depth));
            format!(", child: {{ sequence: [ {} ] }}", siblings.iter().map(filter).collect::<Vec<_>>().join(", "))
        }
    }
}

/// The `child` key for the loop that holds `statements`. A statement outside any further loop needs none.
fn band(statements: &[&Statement], depth: usize) -> String {
    if statements.iter().any(|statement| statement.loops.len() == depth) {
        return String::new();
    }
    let counter = union(statements, &format!(" -> [(i{depth})]"));
    format!(", child: {{ schedule: \"[{counter}]\"{} }}", child(statements, depth + 1))
}

/// Such as `{ S0[i0]suffix; S1[i0, i1]suffix }`.
fn union(statements: &[&Statement], suffix: &str) -> String {
    let tuple = |statement: &&Statement| {
        let counters: Vec<_> = (0..statement.loops.len()).map(|at| format!("i{at}")).collect();
        format!("{}[{}]{suffix}", statement.name, counters.join(", "))
    };
    format!("{{ {} }}", statements.iter().map(tuple).collect::<Vec<_>>().join("; "))
}
