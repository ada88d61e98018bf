//! Drops the constraints that can have no part in a contradiction: those on a variable that is bounded on one side
//! only, and those that no chain of variables links to the question.
//!
//! Most sets are not empty, and this settles many questions about them at once. It works on one bit for each
//! variable; variables that share a bit only make it keep more.

use smallvec::SmallVec;

use super::linear::Signs;
use super::matrix::columns;
use super::{Interval, Linear, Var};

/// What the variables' bounds and definitions, and the relations among them, bring to every question.
#[derive(Clone, Debug, Default)]
pub(super) struct Ties {
    /// The sides from which variables are held, without and with the limits of their types.
    held: [Signs; 2],
    floors: u64,
    /// By a floor's bit, that and the bits of the variables under it.
    definitions: Vec<u64>,
    /// The groups of variables that relations link. No two overlap.
    groups: SmallVec<[u64; 4]>,
}

/// The constraints of a question that may take part in a contradiction.
#[derive(Default)]
pub(super) struct Tight<'a> {
    pub constraints: SmallVec<[&'a Linear; 16]>,
    /// Whether the question is about the limits of a type.
    pub is_extreme: bool,
}

impl Ties {
    pub fn add_bounds(&mut self, var: Var, Interval { min, max }: Interval) {
        let modest = Signs::of(var, min.is_some_and(|min| min > -(1 << 24)), max.is_some_and(|max| max < 1 << 24));
        self.held = [self.held[0].and(modest), self.held[1].and(Signs::of(var, min.is_some(), max.is_some()))];
    }

    pub fn add_floor(&mut self, var: Var, dividend: &Linear) {
        let (own, place) = (Signs::of(var, true, true).support(), var.index() % 64);
        let links = own | self.links(dividend);
        self.floors |= own;
        self.definitions.resize(self.definitions.len().max(place + 1), 0);
        self.definitions[place] |= links;
    }

    pub fn add_relation(&mut self, relation: &Linear) {
        self.held = self.held.map(|held| held.and(relation.signs()));
        let links = self.related(self.links(relation));
        self.groups.retain(|group| *group & links == 0);
        self.groups.push(links);
    }

    /// False if none of these variables is a floor.
    pub fn may_have_floor(&self, vars: u64) -> bool {
        vars & self.floors != 0
    }

    /// The floors among some variables, and all that is under them.
    fn defined(&self, vars: u64) -> u64 {
        columns(vars & self.floors).fold(0, |all, floor| all | self.definitions[floor])
    }

    fn links(&self, constraint: &Linear) -> u64 {
        let own = constraint.signs().support();
        own | self.defined(own)
    }

    fn related(&self, vars: u64) -> u64 {
        self.groups.iter().filter(|&group| group & vars != 0).fold(vars, |all, group| all | group)
    }

    /// Finds the constraints that may take part in a contradiction together with some of `focus`.
    pub fn find_tight<'a>(&self, given: [&'a [Linear]; 3], focus: &'a [Linear], tight: &mut Tight<'a>) {
        let (parts, mut own) = ([given[0], given[1], given[2], focus], Signs::default());
        for part in parts {
            for constraint in part {
                own = own.and(constraint.signs());
                tight.is_extreme |= constraint.is_extreme();
            }
        }
        let defined = self.defined(own.support());
        let inherent = self.held[usize::from(tight.is_extreme)].and(Signs { positive: defined, negative: defined });
        // Each round keeps a part of the one before, as what is held only shrinks.
        let mut held = inherent.and(own);
        let mut links = loop {
            let mut focused = focus.iter().filter(|it| it.signs().is_opposed_by(held)).peekable();
            if focused.peek().is_none() {
                return;
            }
            let mut kept = inherent;
            for part in parts {
                kept = part.iter().map(Linear::signs).filter(|it| it.is_opposed_by(held)).fold(kept, Signs::and);
            }
            if kept == held {
                break focused.fold(0, |all, it| all | self.links(it));
            }
            held = kept;
        };
        let constraints = &mut tight.constraints;
        for part in parts {
            part.iter().filter(|it| it.signs().is_opposed_by(held)).for_each(|it| constraints.push(it));
        }
        let mut before = 0;
        while links != before {
            before = links;
            let linked = |links: u64, own: u64| if own & links != 0 { links | own } else { links };
            links = self.related(constraints.iter().rev().map(|it| self.links(it)).fold(links, linked));
        }
        constraints.retain(|it| it.signs().support() & !links == 0);
    }
}
