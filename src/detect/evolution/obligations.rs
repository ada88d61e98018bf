//! Makes proof obligations, and adapts them as the values that carry them move.

use super::{Role, ScalarEvolution};
use crate::affine::{Formula, Poly, Solver, Var};
use crate::cfg::Node;
use crate::detect::obligation::{Obligation, ObligationId, Obligations, Reason};
use crate::ir::ValueId;

/// Each choice copies the obligations of its arms, so a chain of choices would double them at every link.
const MAX_GUARDED: usize = 12;

/// All the obligations of one region, whether or not its model rests on them.
#[derive(Clone, Default)]
pub(in crate::detect) struct ObligationTable(Vec<Obligation>);

impl ObligationTable {
    pub fn get(&self, id: ObligationId) -> &Obligation {
        &self.0[id.0 as usize]
    }

    fn record(&mut self, set: &mut Obligations, obligation: Obligation) {
        if !matches!(obligation, Obligation::Holds { formula: Formula::TRUE, .. }) {
            set.add(ObligationId(self.0.len() as u32));
            self.0.push(obligation);
        }
    }

    pub(super) fn require(&mut self, set: &mut Obligations, formula: Formula, reason: Reason) {
        self.record(set, Obligation::Holds { formula, reason, pinned: None });
    }

    pub(super) fn require_at(&mut self, set: &mut Obligations, formula: Formula, reason: Reason, node: Node) {
        self.record(set, Obligation::Holds { formula, reason, pinned: Some(node) });
    }

    pub(super) fn require_invariance(&mut self, set: &mut Obligations, load: ValueId) {
        self.record(set, Obligation::Invariant(load));
    }

    /// Replaces each condition for which `change` gives a new formula and place.
    pub(super) fn adapted(
        &mut self,
        solver: &mut Solver,
        set: &Obligations,
        mut change: impl FnMut(&mut Solver, &Formula, Option<Node>) -> Option<(Formula, Option<Node>)>,
    ) -> Obligations {
        let mut adapted = Obligations::default();
        solver.spend(16 * set.iter().len());
        for id in set.iter() {
            if let Obligation::Holds { ref formula, reason, pinned } = *self.get(id)
                && let Some((formula, pinned)) = change(solver, formula, pinned)
            {
                self.record(&mut adapted, Obligation::Holds { formula, reason, pinned });
            } else {
                adapted.add(id);
            }
        }
        adapted
    }
}

impl ScalarEvolution<'_> {
    /// The obligations of a value that matters only where `guard` holds.
    pub(super) fn guarded(&mut self, set: &Obligations, guard: &Formula) -> Obligations {
        // A guard that is not affine would hide an obligation that is easily discharged without it.
        let is_opaque =
            |poly: &Poly| poly.terms().iter().any(|term| term.0.degree() > 1 && self.solver.varies(&term.0));
        let is_about_addresses = |var| self.parameters.role(var) == Some(Role::ExactDistance);
        if !(1..=MAX_GUARDED).contains(&set.iter().len())
            || *guard == Formula::TRUE
            || guard.any_atom(&mut { is_opaque })
            || self.solver.formula_involves(guard, &is_about_addresses)
        {
            return set.clone();
        }
        self.obligations.adapted(&mut self.solver, set, |_, formula, pinned| {
            pinned.is_none().then(|| ((!guard).or(formula.clone()), None))
        })
    }

    /// Ties the obligations to a node. With a counter, only those that mention it.
    pub(super) fn pinned(&mut self, set: &Obligations, node: Node, counter: Option<Var>) -> Obligations {
        self.obligations.adapted(&mut self.solver, set, |solver, formula, pinned| {
            let moves = counter.is_none_or(|counter| solver.formula_involves(formula, &|var| var == counter));
            (pinned.is_none() && moves).then(|| (formula.clone(), Some(node)))
        })
    }
}
