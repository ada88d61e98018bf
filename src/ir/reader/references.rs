//! The uses of local names that wait for the end of their function.

use crate::ir::{BlockId, Name, Type, ValueId};

/// What is left to do once the whole function has been read.
#[derive(Default)]
pub(super) struct References {
    pub forward: Vec<ForwardUse>,
    /// Until the function is linked, each successor and each block of a phi is an index into these.
    pub labels: Vec<(Name, usize)>,
    /// The uses whose definitions are not plainly before them in their own block.
    pub distant: Vec<DistantUse>,
    /// Each phi and its offset.
    pub phis: Vec<(ValueId, usize)>,
    pub variables: Vec<(Name, u32)>,
    /// The label that goes with the operand being read, if that is a phi's.
    pub phi_edge: Option<BlockId>,
}

pub(super) struct ForwardUse {
    pub name: Name,
    pub ty: Option<Type>,
    pub offset: usize,
}

pub(super) struct DistantUse {
    pub value: ValueId,
    pub block: BlockId,
    pub phi_edge: Option<BlockId>,
    pub offset: usize,
}

impl References {
    /// With room for a typical function of so many lines.
    pub fn new(lines: usize) -> Self {
        Self { labels: Vec::with_capacity(lines / 2), distant: Vec::with_capacity(lines / 2), ..Self::default() }
    }

    pub fn next_label(&self) -> BlockId {
        BlockId(self.labels.len() as u32)
    }
}
