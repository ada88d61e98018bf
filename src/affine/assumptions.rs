//! The conditions on parameters that a model rests on.

use super::{Conjunction, Linear, Set, Space, Violation};

/// Beyond this, the least likely cases are left out, which makes the assumptions stronger.
const MAX_CASES: usize = 10;

/// Whether an assumption is also made for runs that never reach what needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Guards {
    /// Only where real runs will satisfy it anyway: if it is about a sign or the limits of a type.
    Keep,
    /// Also if reaching it takes no more than loops that iterate.
    DropTripCounts,
}

/// Excluded sets of parameter values, each with the client's tag that says why.
#[derive(Debug)]
pub(crate) struct Assumptions<T> {
    excluded: Vec<(Conjunction, T)>,
}

impl<T> Default for Assumptions<T> {
    fn default() -> Self {
        Self { excluded: Vec::new() }
    }
}

impl<T> Assumptions<T> {
    /// Each assumption is that one of the constraints of its set fails.
    pub fn excluded(&self) -> &[(Conjunction, T)] {
        &self.excluded
    }

    pub fn assume(&mut self, space: &mut Space, fact: &Linear, tag: T) {
        if !space.implies(&Conjunction::default(), fact) {
            let failure = fact.complement();
            self.excluded.retain(|(old, _)| !old.states(&failure));
            self.excluded.push((Conjunction::default().with(failure), tag));
            space.learn(fact);
        }
    }

    pub fn exclude(&mut self, space: &mut Space, violation: &Violation, guards: Guards, tag: T) {
        let set = violation.set();
        let is_trip_count = |guard: &Linear| guard.terms().iter().any(|term| term.1 > 0) && guard.constant > -256;

        let is_usual =
            |cause: &&Linear| cause.terms().iter().all(|term| term.1 > 0) && (-2..=256).contains(&cause.constant);
        let mut causes: Vec<_> = violation.causes.iter().collect();
        if guards == Guards::DropTripCounts && violation.guards.iter().all(is_trip_count) {
            causes.retain(|cause| !is_usual(cause));
        }
        let sole_cause = match (&causes[..], set.constraints()) {
            (_, [only]) => Some(only),
            ([], all) => all.iter().find(|constraint| constraint.says_negative()),
            (&[cause], _) if cause.says_negative() || (cause.is_extreme() && cause.constant < 0) => Some(cause),
            (&[cause], _) if guards == Guards::DropTripCounts && violation.guards.iter().all(is_trip_count) => {
                Some(cause)
            }
            _ => None,
        };
        match sole_cause.map(Linear::complement) {
            Some(fact) if !space.is_empty(&Conjunction::default().with(fact.clone())) => self.assume(space, &fact, tag),
            _ if self.excluded.iter().any(|(old, _)| space.is_subset(&set, old)) => {}
            _ => {
                self.excluded.retain(|(old, _)| old.0.len() == 1 || !space.is_subset(old, &set));
                self.excluded.push((set, tag));
            }
        }
    }

    /// The parameter values that the assumptions allow, as facts that hold throughout and a union of cases.
    pub fn allowed(&mut self, space: &Space) -> (Conjunction, Set) {
        self.excluded.retain(|(set, _)| set.0.len() == 1 || !space.is_empty(set));
        let (mut facts, mut cases) = (Conjunction::default(), Set::universe());
        for (set, _) in &self.excluded {
            if let [only] = set.constraints() {
                facts.push(only.complement());
            } else {
                cases = space.pruned(space.subtract(&cases, set).unwrap_or_default());
                cases.0.truncate(MAX_CASES);
            }
        }
        (facts, cases)
    }
}
