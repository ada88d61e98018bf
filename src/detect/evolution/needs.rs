//! Makes needs, and adapts them as the values that carry them move.

use super::{Evolution, Role};
use crate::affine::{Formula, Poly, Var};
use crate::cfg::Node;
use crate::detect::need::{Motive, Need, NeedId, Needs};
use crate::ir::ValueId;

/// Each choice copies the needs of its arms, so a chain of choices would double them at every link.
const MAX_GUARDED_NEEDS: usize = 12;

impl Evolution<'_> {
    pub(in crate::detect) fn need(&self, id: NeedId) -> &Need {
        &self.needs[id.0 as usize]
    }

    fn record(&mut self, needs: &mut Needs, need: Need) {
        if !matches!(need, Need::Holds { formula: Formula::TRUE, .. }) {
            needs.add(NeedId(self.needs.len() as u32));
            self.needs.push(need);
        }
    }

    pub(super) fn require(&mut self, needs: &mut Needs, formula: Formula, motive: Motive) {
        self.record(needs, Need::Holds { formula, motive, pinned: None });
    }

    pub(super) fn require_at(&mut self, needs: &mut Needs, formula: Formula, motive: Motive, node: Node) {
        self.record(needs, Need::Holds { formula, motive, pinned: Some(node) });
    }

    pub(super) fn require_invariance(&mut self, needs: &mut Needs, load: ValueId) {
        self.record(needs, Need::Invariant(load));
    }

    /// Replaces each condition for which `change` gives a new formula and place.
    pub(super) fn adapted(
        &mut self,
        needs: &Needs,
        mut change: impl FnMut(&mut Self, &Formula, Option<Node>) -> Option<(Formula, Option<Node>)>,
    ) -> Needs {
        let mut adapted = Needs::default();
        self.space.spend(16 * needs.iter().len());
        for id in needs.iter() {
            if let Need::Holds { formula, motive, pinned } = self.need(id).clone()
                && let Some((formula, pinned)) = change(self, &formula, pinned)
            {
                self.record(&mut adapted, Need::Holds { formula, motive, pinned });
            } else {
                adapted.add(id);
            }
        }
        adapted
    }

    /// The needs of a value that matters only where `guard` holds.
    pub(super) fn guarded(&mut self, needs: &Needs, guard: &Formula) -> Needs {
        // A guard that is not affine would hide a need that is easily met without it.
        let is_opaque = |poly: &Poly| poly.terms().iter().any(|term| term.0.degree() > 1 && self.space.varies(&term.0));
        let is_about_addresses = |var| self.role(var) == Some(Role::ExactDistance);
        if !(1..=MAX_GUARDED_NEEDS).contains(&needs.iter().len())
            || *guard == Formula::TRUE
            || guard.any_atom(&mut { is_opaque })
            || self.space.formula_involves(guard, &is_about_addresses)
        {
            return needs.clone();
        }
        self.adapted(needs, |_, formula, pinned| pinned.is_none().then(|| ((!guard).or(formula.clone()), None)))
    }

    /// Ties the needs to a node. With a counter, only those that mention it.
    pub(super) fn pinned(&mut self, needs: &Needs, node: Node, counter: Option<Var>) -> Needs {
        self.adapted(needs, |this, formula, pinned| {
            let moves = counter.is_none_or(|counter| this.space.formula_involves(formula, &|var| var == counter));
            (pinned.is_none() && moves).then(|| (formula.clone(), Some(node)))
        })
    }
}
