//! The facts that the user gives, which name parameters as the source does.

use super::ScalarEvolution;
use super::parameters::Role;
use crate::affine::{NamedConstraint, Var};
use crate::detect::paths::path_of_load;
use crate::detect::source_name;
use crate::facts::FunctionFacts;
use crate::ir::ValueId;

/// How many parameters one name may stand for, as when a variable is loaded several times.
const MAX_BEARERS: usize = 4;

/// The user's facts, and the parameters that their names stand for so far.
#[derive(Clone, Debug)]
pub(crate) struct UserFacts<'a> {
    facts: &'a [NamedConstraint],
    bearers: Vec<(&'a str, Var)>,
}

impl<'a> UserFacts<'a> {
    pub fn new(facts: &'a [NamedConstraint]) -> Self {
        Self { facts, bearers: Vec::new() }
    }

    /// The names that stand for some parameter, sorted.
    pub fn matched_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.bearers.iter().map(|(name, _)| name.to_string()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    fn bearers_of(&self, name: &str) -> impl Iterator<Item = Var> {
        self.bearers.iter().filter(move |bearer| bearer.0 == name).map(|bearer| bearer.1)
    }

    /// Each way to give all the names of a fact a parameter.
    fn readings(&self, fact: &'a NamedConstraint) -> Vec<Vec<(&'a str, Var)>> {
        let mut names: Vec<_> = fact.names().collect();
        names.sort_unstable();
        names.dedup();
        names.into_iter().fold(vec![Vec::new()], |readings, name| {
            let extended = |reading: &Vec<_>| {
                self.bearers_of(name).map(|var| [reading, &[(name, var)][..]].concat()).collect::<Vec<_>>()
            };
            readings.iter().flat_map(extended).take(MAX_BEARERS * MAX_BEARERS).collect()
        })
    }
}

/// Whether a name is a path, or its end, and in the function the end of no other.
fn ends_only(facts: &FunctionFacts, name: &str, path: &str) -> bool {
    let function = facts.flow.function;
    let ends = |path: &str| path.strip_suffix(name).is_some_and(|start| start.is_empty() || start.ends_with('.'));
    let values = function.block_ids().flat_map(|block| &function[block].instructions);
    let mut loaded =
        values.filter(|&&id| function[id].ty.int_bits().is_some()).filter_map(|&id| path_of_load(facts, id));
    let has_namesake = || (0..function.argument_count).map(ValueId).any(|id| source_name(facts, id) == name);
    path == name || (ends(path) && !has_namesake() && loaded.all(|other| other == path || !ends(&other)))
}

impl ScalarEvolution<'_> {
    /// Takes in the user's facts that a new parameter completes.
    pub(super) fn learn_user_facts(&mut self, var: Var, source: ValueId, role: Role) {
        if self.premises.user_facts.facts.is_empty() || role != Role::Integer {
            return;
        }
        let (own, path) = (source_name(self.scope.facts, source), path_of_load(self.scope.facts, source));
        for name in self.premises.user_facts.facts.iter().flat_map(NamedConstraint::names) {
            let bearers: Vec<_> = self.premises.user_facts.bearers_of(name).collect();
            // A local variable may hold several values in turn, and its name stands for the first.
            let is_variable = name == own && bearers.is_empty();
            let is_bearer = is_variable || path.as_ref().is_some_and(|path| ends_only(self.scope.facts, name, path));
            if is_bearer && bearers.len() < MAX_BEARERS && !bearers.contains(&var) {
                self.premises.user_facts.bearers.push((name, var));
            }
        }
        for fact in self.premises.user_facts.facts {
            for reading in
                self.premises.user_facts.readings(fact).into_iter().filter(|it| it.iter().any(|bearer| bearer.1 == var))
            {
                let lookup = |sought: &str| reading.iter().find(|bearer| bearer.0 == sought).map(|bearer| bearer.1);
                if let Some(constraint) = fact.resolve(&mut self.solver, lookup) {
                    self.premises.learn(&mut self.solver, constraint);
                }
            }
        }
    }
}
