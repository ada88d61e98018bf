//! Drops the constraints that can have no part in a contradiction: those on a variable that is bounded on one side
//! only, and those that no chain of variables links to the question.
//!
//! Most sets are not empty, and this settles most questions about them without a matrix. It works on one bit for each
//! variable; variables that share a bit only make it keep more.

use smallvec::SmallVec;

use super::{Interval, Linear, Solver, Var};

/// A bit for each variable that something holds from below, and one for each held from above.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Holds {
    below: u64,
    above: u64,
}

impl Holds {
    fn on(var: Var, below: bool, above: bool) -> Self {
        Self { below: u64::from(below) << (var.0 % 64), above: u64::from(above) << (var.0 % 64) }
    }

    fn and(self, other: Self) -> Self {
        Self { below: self.below | other.below, above: self.above | other.above }
    }

    fn reversed(self) -> Self {
        Self { below: self.above, above: self.below }
    }

    /// Whether each variable is held from its other side too.
    fn is_opposed_by(self, all: Self) -> bool {
        self.below & !all.above == 0 && self.above & !all.below == 0
    }
}

/// What a variable's own bounds and definition bring to any question that has it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Ties {
    /// Without and with the limits of its type.
    holds: [Holds; 2],
    /// The variable, and those under it if it is a floor.
    links: u64,
}

impl Ties {
    pub fn of_bounds(var: Var, Interval { min, max }: Interval) -> Self {
        let modest = Holds::on(var, min.is_some_and(|min| min > -(1 << 24)), max.is_some_and(|max| max < 1 << 24));
        Self { holds: [modest, Holds::on(var, min.is_some(), max.is_some())], links: 1 << (var.0 % 64) }
    }

    pub fn of_floor(var: Var, parts: impl Iterator<Item = Self>) -> Self {
        let links = parts.fold(1 << (var.0 % 64), |all, part| all | part.links);
        Self { holds: [Holds { below: links, above: links }; 2], links }
    }
}

/// What the facts on several parameters bring to every question.
#[derive(Clone, Debug, Default)]
pub(super) struct RelationTies {
    holds: Holds,
    /// The groups of variables that they link. No two overlap.
    groups: SmallVec<[u64; 4]>,
}

impl RelationTies {
    pub fn add(&mut self, Row { holds, mut links, .. }: Row) {
        self.holds = self.holds.and(holds);
        links = self.linked(links);
        self.groups.retain(|group| *group & links == 0);
        self.groups.push(links);
    }

    fn linked(&self, links: u64) -> u64 {
        self.groups.iter().filter(|&group| group & links != 0).fold(links, |all, group| all | group)
    }
}

/// What one constraint holds and links.
#[derive(Clone, Copy)]
pub(super) struct Row {
    holds: Holds,
    links: u64,
}

impl Row {
    /// Adds what its variables bring to `inherent`.
    pub fn new(solver: &Solver, constraint: &Linear, inherent: &mut [Holds; 2]) -> Self {
        let mut row = Self { holds: Holds::default(), links: 0 };
        for &(var, scale) in constraint.terms() {
            let ties = solver.ties(var);
            *inherent = [inherent[0].and(ties.holds[0]), inherent[1].and(ties.holds[1])];
            row = Self { holds: row.holds.and(Holds::on(var, scale > 0, scale < 0)), links: row.links | ties.links };
        }
        row
    }
}

/// Which contradictions of a system are sought.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Focus {
    /// Those that a constraint from this place on has a part in.
    From(usize),
    /// Those that the complement of the constraint at this place has a part in, when it stands for that.
    Reversed(usize),
}

/// Constraints with what each one holds, so that many questions about them share that work.
pub(super) struct System<'a> {
    relations: &'a RelationTies,
    rows: SmallVec<[(&'a Linear, Row); 24]>,
    /// What the variables' own bounds and definitions hold, without and with the limits of their types.
    inherent: [Holds; 2],
    extremes: usize,
}

impl<'a> System<'a> {
    #[inline]
    pub fn new(solver: &'a Solver, parts: [&'a [Linear]; 2]) -> Self {
        let relations = &solver.relation_ties;
        let mut system = Self { relations, rows: SmallVec::new(), inherent: [relations.holds; 2], extremes: 0 };
        parts.into_iter().for_each(|part| system.extend(solver, part));
        system
    }

    pub fn extend(&mut self, solver: &Solver, constraints: &'a [Linear]) {
        for constraint in constraints {
            self.rows.push((constraint, Row::new(solver, constraint, &mut self.inherent)));
            self.extremes += usize::from(constraint.is_extreme());
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn constraint(&self, at: usize) -> &'a Linear {
        self.rows[at].0
    }

    pub fn constraints(&self) -> impl Iterator<Item = &'a Linear> {
        self.rows.iter().map(|row| row.0)
    }

    pub fn remove(&mut self, at: usize) {
        self.extremes -= usize::from(self.rows.remove(at).0.is_extreme());
    }

    /// Whether some constraint is about the limits of a type.
    pub fn is_extreme(&self) -> bool {
        self.extremes > 0
    }

    /// The places of the constraints that may take part in a contradiction.
    pub fn tight(&self, focus: Focus) -> SmallVec<[usize; 24]> {
        let (rows, inherent) = (&self.rows[..], self.inherent[usize::from(self.is_extreme())]);
        let holds =
            |at: usize| if focus == Focus::Reversed(at) { rows[at].1.holds.reversed() } else { rows[at].1.holds };
        let focused = match focus {
            Focus::From(first) => first..rows.len(),
            Focus::Reversed(at) => at..at + 1,
        };
        // Each round keeps a part of the one before, as what is held only shrinks.
        let mut held = (0..rows.len()).fold(inherent, |all, at| all.and(holds(at)));
        loop {
            if !focused.clone().any(|at| holds(at).is_opposed_by(held)) {
                return SmallVec::new();
            }
            let kept = (0..rows.len()).map(holds).filter(|own| own.is_opposed_by(held)).fold(inherent, Holds::and);
            if held.reversed().is_opposed_by(kept) {
                break;
            }
            held = kept;
        }
        let is_tight = |at: &usize| holds(*at).is_opposed_by(held);
        let (mut links, mut before) = (focused.filter(is_tight).fold(0, |all, at| all | rows[at].1.links), 0);
        while links != before {
            before = links;
            for at in (0..rows.len()).rev() {
                if rows[at].1.links & links != 0 && is_tight(&at) {
                    links |= rows[at].1.links;
                }
            }
            links = self.relations.linked(links);
        }
        let mut places = SmallVec::new();
        (0..rows.len()).filter(|at| rows[*at].1.links & !links == 0 && is_tight(at)).for_each(|at| places.push(at));
        places
    }
}
