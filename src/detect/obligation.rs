//! Proof obligations that a value's closed form rests on. They are discharged only where the value is used.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Cause, DomainId, Flaw};
use crate::affine::Formula;
use crate::cfg::Node;
use crate::ir::{BlockId, ValueId};

/// What a condition ensures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    NoWrap,
    NoRounding,
    NotNegative,
    NotNull,
    /// A guess that is kept only if it is proven.
    SteadyStep,
    NoError,
    Termination,
    PositiveStep,
    RuntimeCheck,
    LastChunk,
    StripLength,
    Headroom,
    WithinRow,
    Stride,
    Aligned,
    FieldUntouched,
}

impl Reason {
    /// What is to blame if the condition cannot be met.
    pub(super) fn cause(self) -> Cause {
        match self.purpose {
            Purpose::NoWrap => Flaw::Wraps.of(self.site),
            Purpose::NoRounding => Flaw::Data.of(self.site),
            Purpose::SteadyStep => Flaw::Recurrence.of(self.site),
            _ => Flaw::NotAffine.of(self.site),
        }
    }

    pub fn description(self) -> &'static str {
        match self.purpose {
            Purpose::NoWrap => "arithmetic does not wrap",
            Purpose::NoRounding => "floating-point arithmetic on integers is exact",
            Purpose::NotNegative => "a size is not negative",
            Purpose::NotNull => "a pointer that is walked is not null",
            Purpose::SteadyStep => "a variable takes the same step in every iteration",
            Purpose::NoError => "no error path is taken",
            Purpose::Termination => "a loop ends without wrapping",
            Purpose::PositiveStep => "a step goes the way that it is written",
            Purpose::RuntimeCheck => "the compiler's run-time check passes",
            Purpose::LastChunk => "chunks have a positive size, and only the last is clipped",
            Purpose::StripLength => "the rows of a collapsed loop are not empty",
            Purpose::Headroom => "no bounds check cuts a loop short",
            Purpose::WithinRow => "subscripts stay within their rows",
            Purpose::Stride => "strides keep elements apart",
            Purpose::Aligned => "two pointers into one array are whole elements apart",
            Purpose::FieldUntouched => "a value that is read once is not overwritten",
        }
    }
}

/// Why an assumption was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reason {
    pub purpose: Purpose,
    pub site: ValueId,
}

impl Purpose {
    pub fn at(self, site: ValueId) -> Reason {
        Reason { purpose: self, site }
    }
}

/// One obligation.
#[derive(Clone, Debug)]
pub(super) enum Obligation {
    /// The formula must hold wherever `pinned` runs, or else wherever the value is used.
    Holds { formula: Formula, reason: Reason, pinned: Option<Node> },
    /// Nothing in the region may write what the load reads.
    Invariant(ValueId),
}

/// An index into the obligations of one region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ObligationId(pub u32);

/// A set of obligations, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Obligations(SmallVec<[ObligationId; 4]>);

impl Obligations {
    pub fn add(&mut self, obligation: ObligationId) {
        if let Err(at) = self.0.binary_search(&obligation) {
            self.0.insert(at, obligation);
        }
    }

    pub fn add_all(&mut self, others: &Self) {
        others.iter().for_each(|obligation| self.add(obligation));
    }

    pub fn union(&self, others: &Self) -> Self {
        let mut all = self.clone();
        all.add_all(others);
        all
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = ObligationId> {
        self.0.iter().copied()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The part of the control flow that rests on an obligation.
#[derive(Clone, Copy, Debug)]
pub(super) enum User {
    Control(Node),
    /// The test that guards an error path.
    Check(BlockId),
}

/// Which obligations have been discharged on which domains, and which must wait.
#[derive(Clone, Default)]
pub(super) struct Ledger {
    /// Those that are tied to a node whose domain is not known yet.
    pub deferred: Vec<(ObligationId, User)>,
    pub discharged: FxHashSet<(ObligationId, DomainId)>,
    pub formulas: FxHashSet<(Formula, DomainId)>,
}
