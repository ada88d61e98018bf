//! Conjunctions of constraints, and unions of those.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::{Linear, Solver, Var};

/// The most conjunctions that a union may hold.
pub(super) const MAX_DISJUNCTS: usize = 96;

/// Constraints that hold together. No two are parallel, and a plain contradiction is the sole constraint `-1 >= 0`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Conjunction(pub(super) Vec<Linear>);

impl Conjunction {
    pub fn is_universe(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_contradiction(&self) -> bool {
        matches!(&self.0[..], [only] if only.terms().is_empty())
    }

    pub fn constraints(&self) -> &[Linear] {
        &self.0
    }

    pub fn vars(&self) -> impl Iterator<Item = Var> {
        self.0.iter().flat_map(Linear::vars)
    }

    /// Adds a tightened constraint.
    pub fn push(&mut self, constraint: Linear) {
        if self.is_contradiction() || constraint.as_constant().is_some_and(|constant| constant >= 0) {
            return;
        }
        let (mut parallel, mut is_contradicted) = (None, constraint.terms().is_empty());
        let support = constraint.signs().support();
        for old in self.0.iter_mut().filter(|old| old.signs().support() == support) {
            if old.is_parallel_to(&constraint) {
                parallel = Some(old);
            } else {
                is_contradicted |= old.contradicts(&constraint);
            }
        }
        match parallel {
            _ if is_contradicted => self.0 = vec![Linear::number(-1)],
            Some(old) => old.constant = old.constant.min(constraint.constant),
            None => self.0.push(constraint),
        }
    }

    pub fn reserve(&mut self, more: usize) {
        self.0.reserve(more);
    }

    pub fn with(mut self, constraint: Linear) -> Self {
        self.push(constraint);
        self
    }

    pub fn and(&self, other: &Self) -> Self {
        let (first, second) = if self.is_universe() { (other, self) } else { (self, other) };
        let mut both = Self(Vec::with_capacity(first.0.len() + second.0.len()));
        both.0.extend_from_slice(&first.0);
        second.0.iter().for_each(|constraint| both.push(constraint.clone()));
        both
    }

    pub fn retain(&mut self, keep: impl FnMut(&Linear) -> bool) {
        self.0.retain(keep);
    }

    /// Whether one of its constraints alone implies this one.
    pub(super) fn states(&self, constraint: &Linear) -> bool {
        self.0.iter().any(|mine| mine.is_parallel_to(constraint) && mine.constant <= constraint.constant)
    }

    /// Whether it states each constraint of the other, and so lies within it.
    pub fn states_all(&self, other: &Self) -> bool {
        other.0.iter().all(|constraint| self.states(constraint))
    }
}

impl FromIterator<Linear> for Conjunction {
    fn from_iter<I: IntoIterator<Item = Linear>>(constraints: I) -> Self {
        let constraints = constraints.into_iter();
        let mut all = Self(Vec::with_capacity(constraints.size_hint().0));
        constraints.for_each(|constraint| all.push(constraint));
        all
    }
}

impl<'a> IntoIterator for &'a Conjunction {
    type Item = &'a Linear;
    type IntoIter = std::slice::Iter<'a, Linear>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

/// A union of conjunctions, which may overlap. The default is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Set(pub(super) Disjuncts);

pub(super) type Disjuncts = SmallVec<[Conjunction; 1]>;

impl Set {
    pub fn universe() -> Self {
        Self(SmallVec::from_buf([Conjunction::default()]))
    }

    pub fn is_universe(&self) -> bool {
        self.0.iter().any(Conjunction::is_universe)
    }

    /// Whether it has no disjunct. It may be empty and still have some.
    pub fn is_plainly_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn disjuncts(&self) -> &[Conjunction] {
        &self.0
    }

    pub fn push(&mut self, disjunct: Conjunction) {
        if !disjunct.is_contradiction() && !self.0.iter().any(|old| disjunct.states_all(old)) {
            self.0.retain(|old| !old.states_all(&disjunct));
            self.0.push(disjunct);
        }
    }

    /// The constraints that every disjunct states, or else a contradiction.
    pub fn hull(&self) -> Conjunction {
        let Some((first, others)) = self.0.split_first() else { return Conjunction(vec![Linear::number(-1)]) };
        if others.is_empty() {
            return first.clone();
        }
        let weakest = |constraint: &Linear| {
            others.iter().try_fold(constraint.clone(), |weakest, other| {
                let parallel = other.0.iter().find(|theirs| theirs.is_parallel_to(constraint))?;
                Some(if parallel.constant > weakest.constant { parallel.clone() } else { weakest })
            })
        };
        Conjunction(first.0.iter().filter_map(weakest).collect())
    }

    /// The union, unless it has too many disjuncts.
    pub fn or(mut self, other: &Self) -> Option<Self> {
        other.0.iter().for_each(|disjunct| self.push(disjunct.clone()));
        (self.0.len() <= MAX_DISJUNCTS).then_some(self)
    }
}

impl From<Conjunction> for Set {
    fn from(disjunct: Conjunction) -> Self {
        if disjunct.is_contradiction() { Self::default() } else { Self(SmallVec::from_buf([disjunct])) }
    }
}

impl From<Linear> for Set {
    fn from(constraint: Linear) -> Self {
        Conjunction::default().with(constraint).into()
    }
}

impl FromIterator<Conjunction> for Set {
    fn from_iter<I: IntoIterator<Item = Conjunction>>(disjuncts: I) -> Self {
        let mut set = Self::default();
        disjuncts.into_iter().for_each(|disjunct| set.push(disjunct));
        set
    }
}

impl<'a> IntoIterator for &'a Set {
    type Item = &'a Conjunction;
    type IntoIter = std::slice::Iter<'a, Conjunction>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl Solver {
    /// False if the two are known to exclude each other. Neither is tested on its own.
    pub fn may_meet(&self, a: &Conjunction, b: &Conjunction) -> bool {
        let is_plainly_apart = a.is_contradiction()
            || b.is_contradiction()
            || a.0.iter().any(|own| b.0.iter().any(|other| own.contradicts(other)));
        !is_plainly_apart && (a.states_all(b) || b.states_all(a) || !self.exclude_each_other(&a.0, &b.0))
    }

    /// Both conjunctions, if they [may meet](Self::may_meet).
    pub fn meet(&self, a: &Conjunction, b: &Conjunction) -> Option<Conjunction> {
        self.may_meet(a, b).then(|| a.and(b))
    }

    /// As [`Self::meet`], without a copy if the second adds nothing.
    pub fn narrowed<'a>(&self, set: &'a Conjunction, by: &Conjunction) -> Option<Cow<'a, Conjunction>> {
        self.may_meet(set, by).then(|| if set.states_all(by) { Cow::Borrowed(set) } else { Cow::Owned(set.and(by)) })
    }

    /// The intersection, unless it has too many disjuncts.
    pub fn intersect(&self, a: &Set, b: &Set) -> Option<Set> {
        let mut both = Set::default();
        for left in a {
            b.0.iter().filter_map(|right| self.meet(left, right)).for_each(|disjunct| both.push(disjunct));
            if both.0.len() > MAX_DISJUNCTS || !self.spend(b.0.len()) {
                return None;
            }
        }
        Some(both)
    }

    /// `set` less `removed`, unless that has too many disjuncts.
    pub fn subtract(&self, set: &Set, removed: &Conjunction) -> Option<Set> {
        let mut rest = Set::default();
        for disjunct in set {
            if self.may_meet(disjunct, removed) {
                let outside = removed.0.iter().map(|constraint| Conjunction(vec![constraint.complement()]));
                outside.filter_map(|side| self.meet(disjunct, &side)).for_each(|part| rest.push(part));
            } else {
                rest.push(disjunct.clone());
            }
            if rest.0.len() > MAX_DISJUNCTS || !self.spend(removed.0.len()) {
                return None;
            }
        }
        Some(rest)
    }
}
