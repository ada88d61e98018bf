//! What a model takes to hold of its parameters.

use super::user_facts::UserFacts;
use crate::affine::{Assumptions, Conjunction, Linear, NamedConstraint, Solver};
use crate::detect::obligation::Reason;

#[derive(Clone)]
pub(crate) struct Premises<'a> {
    /// Facts that hold in every run.
    pub context: Conjunction,
    pub assumptions: Assumptions<Reason>,
    pub user_facts: UserFacts<'a>,
    /// False while the context is gathered, and once the assumptions are final.
    pub(in crate::detect) may_assume: bool,
}

impl<'a> Premises<'a> {
    pub(super) fn new(user_facts: &'a [NamedConstraint]) -> Self {
        Self {
            context: Conjunction::default(),
            assumptions: Assumptions::default(),
            user_facts: UserFacts::new(user_facts),
            may_assume: false,
        }
    }

    pub(super) fn learn(&mut self, solver: &mut Solver, fact: Linear) {
        solver.learn(&fact);
        self.context.push(fact);
    }
}
