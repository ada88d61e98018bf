//! Detection is speculative: when a guess fails, the region is started again without it.

use super::Blocked;
use super::obligation::Reason;
use crate::cfg::Node;
use crate::ir::ValueId;

/// The guesses that have failed.
#[derive(Clone, Debug, Default)]
pub(super) struct FailedSpeculation {
    /// Loads from a fixed address that the region overwrites.
    pub variant_loads: Vec<ValueId>,
    /// Loads of one fixed row from an array whose other rows are loaded in turn.
    pub row_loads: Vec<ValueId>,
    /// Instructions whose operands do wrap, and so are read with a remainder.
    pub wrapping: Vec<ValueId>,
    /// Assumptions that no real run meets.
    pub withdrawn: Vec<Reason>,
    /// Heads of elements that must become one statement.
    pub boxes: Vec<(Node, Blocked)>,
}

impl FailedSpeculation {
    pub fn boxed(&self, node: Node) -> Option<Blocked> {
        self.boxes.iter().find(|(head, _)| *head == node).map(|&(_, blocked)| blocked)
    }
}

/// Why an attempt ends early.
#[derive(Clone, Copy, Debug)]
pub(super) enum Stop {
    /// The log says why.
    Rejected,
    /// Another guess has failed.
    Retry,
    /// A guess about the shape of an array has failed, which leaves the domains and the accessed bytes as they are.
    Reshape,
}
