//! The parameter values for which a formula may fail.

use rustc_hash::FxHashSet;

use super::{Conjunction, Formula, Interval, Linear, Poly, Solver, VarKind, Violation};

impl Solver {
    /// Parameter values outside which the formula holds all over `domain`. `None` if the prover cannot tell.
    pub fn refutations(&mut self, domain: &Conjunction, formula: &Formula) -> Option<Vec<Violation>> {
        let mut found = Vec::new();
        match formula {
            Formula::Constant(true) => {}
            Formula::Constant(false) => found.extend(self.occurrence(domain, &Conjunction::default())),
            Formula::AtLeastZero(goal) => found = self.violations(domain, goal)?,
            Formula::Both(parts) => {
                for part in parts.iter() {
                    found.extend(self.refutations(domain, part)?);
                }
            }
            Formula::Either(parts) => found = self.refutations_of_either(domain, parts)?,
            Formula::Cases(cases) => {
                for (when, part) in cases.iter() {
                    if let Some(within) = self.narrowed(domain, when) {
                        found.extend(self.refutations(&within, part)?);
                    }
                }
            }
        }
        Some(found)
    }

    /// Whether there are no [`Self::refutations`]. It stops at the first.
    pub fn proves(&mut self, domain: &Conjunction, formula: &Formula) -> bool {
        match formula {
            Formula::Both(parts) => parts.iter().all(|part| self.proves(domain, part)),
            _ => self.refutations(domain, formula).is_some_and(|found| found.is_empty()),
        }
    }

    fn refutations_of_either(&mut self, domain: &Conjunction, parts: &[Formula; 2]) -> Option<Vec<Violation>> {
        // An inequality fails at one value, which neither of its halves says alone.
        if let [Formula::AtLeastZero(a), Formula::AtLeastZero(b)] = parts
            && (a + b).as_constant().is_some()
            && let Some((a, b)) = self.constraint(a).zip(self.constraint(b))
        {
            let event = [a.complement(), b.complement()].into_iter().collect();
            return Some(self.occurrence(domain, &event).into_iter().collect());
        }
        for (guard, goal) in [(&parts[0], &parts[1]), (&parts[1], &parts[0])] {
            if let Ok(split) = self.split(guard, domain) {
                let mut found = Vec::new();
                for unguarded in &split.no {
                    found.extend(self.refutations(&domain.and(unguarded), goal)?);
                }
                return Some(found);
            }
        }
        let alternatives = parts.iter().filter_map(|part| self.refutations(domain, part)).collect();
        self.any_of(alternatives)
    }

    /// The alternatives that a constraint stands for: those of [`Self::any_of`] if it asks for their margin.
    pub fn spelled_out(&mut self, constraint: Linear) -> Vec<Conjunction> {
        let lists = match (constraint.terms(), constraint.constant) {
            (&[(var, 1)], 0) if let VarKind::Margin(lists) = self.kind(var) => Some(lists.clone()),
            _ => None,
        };
        let all_of = |list: &Vec<Poly>| list.iter().map(|slack| self.constraint(slack)).collect();
        let alternatives = lists.and_then(|lists| lists.iter().map(all_of).collect());
        alternatives.unwrap_or_else(|| vec![Conjunction::default().with(constraint)])
    }

    /// What to exclude so that one of several alternatives, each given by its own violations, is sure to hold.
    ///
    /// A real choice becomes one parameter, as disjunctions would multiply with those of other assumptions.
    pub fn any_of(&mut self, mut alternatives: Vec<Vec<Violation>>) -> Option<Vec<Violation>> {
        if alternatives.iter().any(Vec::is_empty) {
            return Some(Vec::new());
        }
        alternatives.retain(|violations| !violations.iter().any(Violation::is_unavoidable));
        if alternatives.len() < 2 {
            return alternatives.pop();
        }
        let slack = |violation: &Violation| self.poly(&violation.causes[0].complement());
        let mut lists: Vec<Vec<_>> = alternatives.iter().map(|list| list.iter().map(slack).collect()).collect();
        for list in &mut lists {
            let mut seen = FxHashSet::default();
            list.retain(|slack| seen.insert(slack.clone()));
        }
        let margin = self.var(VarKind::Margin(lists), 0, Interval::default());
        Some(vec![Violation { causes: vec![Linear::at_most(margin, -1)], guards: Vec::new() }])
    }
}
