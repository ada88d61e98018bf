//! The conditions on parameters that a model rests on.

use super::{Conjunction, Linear, Set, Solver, Violation};

/// Beyond this, the least likely cases are left out, which makes the assumptions stronger.
const MAX_CASES: usize = 10;
/// Beyond this many assumptions with alternatives, each new one is made for all runs.
const MAX_DISJUNCTIONS: usize = 8;

/// Excluded sets of parameter values, each with the client's tag that says why.
#[derive(Clone, Debug)]
pub(crate) struct Assumptions<T> {
    excluded: Vec<(Conjunction, T)>,
    /// Whether a fact has been assumed since the sets were last tested for being empty.
    has_new_facts: bool,
}

impl<T> Default for Assumptions<T> {
    fn default() -> Self {
        Self { excluded: Vec::new(), has_new_facts: false }
    }
}

impl<T> Assumptions<T> {
    /// Each assumption is that one of the constraints of its set fails.
    pub fn excluded(&self) -> &[(Conjunction, T)] {
        &self.excluded
    }

    pub fn assume(&mut self, solver: &mut Solver, fact: &Linear, tag: T) {
        let failure = Conjunction::default().with(fact.complement());
        let is_stated = |(old, _): &(Conjunction, T)| matches!(old.constraints(), [only] if failure.states(only));
        if !self.excluded.iter().any(is_stated) && !solver.is_empty(&failure) {
            self.excluded.retain(|(old, _)| !old.states(&fact.complement()));
            self.excluded.push((failure, tag));
            self.has_new_facts = true;
            solver.learn(fact);
        }
    }

    /// Rules a violation out. If reaching it takes no more than loops that iterate, or its cause is far-fetched, that
    /// cause is ruled out for all runs, which keeps the assumptions a conjunction.
    pub fn exclude(&mut self, solver: &mut Solver, violation: &Violation, tag: T) {
        let set = violation.set();
        // It may be ruled out already, and its cause alone would then rule out more than is needed.
        let is_stated = |(old, _): &(Conjunction, T)| matches!(old.constraints(), [only] if set.states(only));
        if self.excluded.iter().any(is_stated)
            || (set.0.len() > 1 && !self.excluded.is_empty() && solver.is_empty(&set))
        {
            return;
        }
        let is_trip_count = |guard: &Linear| {
            let is_modest = guard.terms().iter().any(|term| term.1 > 0) && guard.constant > -256;
            guard.vars().all(|var| solver.is_flag(var)) || (is_modest && !guard.vars().any(|var| solver.is_floor(var)))
        };
        let is_usual =
            |cause: &&Linear| cause.terms().iter().all(|term| term.1 > 0) && (-2..=256).contains(&cause.constant);
        let is_far_fetched = |it: &&Linear| it.says_negative() || (it.is_extreme() && it.constant < 0);
        if self.is_crowded() && std::mem::take(&mut self.has_new_facts) {
            self.drop_settled(solver);
        }
        let is_crowded = self.is_crowded();
        let mut unusual = violation.causes.iter().filter(|cause| !is_usual(cause));
        let sole_cause = match (set.constraints(), unusual.next(), unusual.next()) {
            ([only], ..) => Some(only),
            (_, Some(cause), None) if is_far_fetched(&cause) || violation.guards.iter().all(is_trip_count) => {
                Some(cause)
            }
            (all, first, _) => all
                .iter()
                .find(is_far_fetched)
                .filter(|_| first.is_none() || is_crowded)
                .or(first.filter(|_| is_crowded)),
        };
        match sole_cause.map(Linear::complement) {
            Some(fact) if !solver.is_empty(&Conjunction::default().with(fact.clone())) => {
                self.assume(solver, &fact, tag)
            }
            _ if solver.is_empty(&set)
                || self.excluded.iter().any(|(old, _)| old.0.len() > 1 && solver.is_subset(&set, old)) => {}
            _ => {
                self.excluded.retain(|(old, _)| old.0.len() == 1 || !solver.is_subset(old, &set));
                self.excluded.push((set, tag));
            }
        }
    }

    fn is_crowded(&self) -> bool {
        self.excluded.iter().filter(|(old, _)| old.0.len() > 1).count() >= MAX_DISJUNCTIONS
    }

    /// Drops the assumptions with alternatives that later ones imply.
    fn drop_settled(&mut self, solver: &Solver) {
        self.excluded.retain(|(set, _)| set.0.len() == 1 || !solver.is_empty(set));
    }

    /// The parameter values that the assumptions allow, as facts that hold throughout and a union of cases.
    pub fn allowed(&mut self, solver: &Solver) -> (Conjunction, Set) {
        self.drop_settled(solver);
        let (mut facts, mut cases) = (Conjunction::default(), Set::universe());
        for (set, _) in &self.excluded {
            if let [only] = set.constraints() {
                facts.push(only.complement());
            } else {
                cases = solver.pruned(solver.subtract(&cases, set).unwrap_or_default());
                cases.0.truncate(MAX_CASES);
            }
        }
        (facts, cases)
    }
}
