//! Shorter descriptions of the same sets.

use smallvec::SmallVec;

use super::set::Disjuncts;
use super::{Conjunction, Linear, Set, Solver};

/// Merging compares every pair of disjuncts, so it stops once this many have stayed apart.
const MAX_MERGED: usize = 12;

impl Solver {
    /// Drops the constraints that the others, `given` and all that has been learnt imply.
    pub fn gist(&self, set: &Conjunction, given: &Conjunction) -> Conjunction {
        let mut kept = Vec::new();
        for (at, constraint) in set.0.iter().enumerate().rev() {
            if !self.is_contradictory([&given.0, &set.0[..at], &kept], &[constraint.complement()]) {
                kept.reserve_exact(at + 1);
                kept.push(constraint.clone());
            }
        }
        kept.reverse();
        Conjunction(kept)
    }

    /// Whether every point of `narrow` is known to be in `wide`.
    pub fn is_subset(&self, narrow: &Conjunction, wide: &Conjunction) -> bool {
        wide.0.iter().all(|constraint| self.implies(narrow, constraint))
    }

    /// One conjunction for the union of two, if some of their own constraints make one.
    pub fn merged(&self, a: &Conjunction, b: &Conjunction) -> Option<Conjunction> {
        if lie_apart(a, b) {
            return None;
        }
        let only_a = self.unimplied(a, b);
        if only_a.is_empty() {
            return Some(a.clone());
        }
        let only_b = self.unimplied(b, a);
        if only_b.is_empty() {
            return Some(b.clone());
        }
        let mut hull = Conjunction(Vec::with_capacity(a.0.len() + b.0.len() - only_a.len() - only_b.len()));
        hull.0.extend(a.0.iter().filter(|it| !only_a.contains(it)).cloned());
        for constraint in b.0.iter().filter(|it| !only_b.contains(it)) {
            if !hull.states(constraint) {
                hull.push(constraint.clone());
            }
        }
        let in_neither = |x: &Linear, y: &Linear| !self.exclude_each_other(&hull.0, &[x.complement(), y.complement()]);
        (!only_a.iter().any(|x| only_b.iter().any(|y| in_neither(x, y)))).then_some(hull)
    }

    /// The constraints of a set that another is not known to imply.
    fn unimplied<'a>(&self, set: &'a Conjunction, other: &Conjunction) -> SmallVec<[&'a Linear; 8]> {
        set.0.iter().filter(|constraint| !self.implies(other, constraint)).collect()
    }

    /// The same set, given all that has been learnt, with as few disjuncts as pairwise merging finds.
    pub fn coalesced(&self, set: Set) -> Set {
        if set.0.len() < 2 {
            return set;
        }
        let mut kept = Disjuncts::new();
        for mut disjunct in set.0 {
            while kept.len() <= MAX_MERGED
                && let Some((at, union)) =
                    kept.iter().enumerate().find_map(|(at, old)| Some((at, self.merged(old, &disjunct)?)))
            {
                kept.remove(at);
                disjunct = union;
            }
            kept.push(disjunct);
        }
        Set(kept)
    }

    /// As [`Self::coalesced`], where only the points of `given` matter.
    pub fn coalesced_within(&self, set: Set, given: &Conjunction) -> Set {
        if set.0.len() < 2 || matches!(&set.0[..], [a, b] if lie_apart(a, b)) {
            return set;
        }
        let merged = self.coalesced(Set(set.0.iter().map(|disjunct| given.and(disjunct)).collect()));
        if merged.0.len() == set.0.len() {
            return set;
        }
        merged.0.iter().map(|disjunct| self.gist(disjunct, given)).collect()
    }

    /// The set less its disjuncts that are known to be empty.
    pub fn pruned(&self, mut set: Set) -> Set {
        set.0.retain(|disjunct| !self.is_empty(disjunct));
        set
    }
}

/// Whether two sets have a gap between them, or face each other across two borders, and so have no convex union.
fn lie_apart(a: &Conjunction, b: &Conjunction) -> bool {
    let distance =
        |own: &Linear| b.0.iter().find(|other| other.is_opposite_to(own)).map(|other| -own.constant - other.constant);
    a.0.iter().filter_map(distance).filter(|&distance| distance > 0).fold(0, i128::saturating_add) > 1
}
