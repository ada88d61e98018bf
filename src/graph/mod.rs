//! Directed graphs on densely numbered nodes. Knows nothing of IR, and never recurses.

mod closure;
mod components;
mod digraph;
mod dominators;
mod lists;

pub(crate) use closure::Closure;
pub(crate) use components::Components;
pub(crate) use digraph::Digraph;
pub(crate) use dominators::DominatorTree;
pub(crate) use lists::Lists;

/// An id that counts from zero.
pub(crate) trait Node: Copy + Eq {
    fn from_index(index: usize) -> Self;
    fn index(self) -> usize;
}

impl Node for u32 {
    fn from_index(index: usize) -> Self {
        index as u32
    }

    fn index(self) -> usize {
        self as usize
    }
}

/// Marks an empty place in a table of numbers.
pub(crate) const NONE: u32 = u32::MAX;
