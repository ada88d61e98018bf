//! The control-flow graph of a function, and what follows from its shape alone.

mod dominators;
mod graph;
mod loops;

pub(crate) use dominators::{Dominators, PostDominators};
pub(crate) use graph::Cfg;
pub(crate) use loops::{LoopId, Loops};
