//! The control-flow graph of a function, and what follows from its shape alone.

mod dominators;
mod error_paths;
mod graph;
mod live;
mod loops;
mod positions;
mod reach;
mod regions;
#[cfg(test)]
mod tests;

pub(crate) use dominators::{Dominators, PostDominators};
pub(crate) use error_paths::without_error_paths;
pub(crate) use graph::Cfg;
pub(crate) use live::{LiveSuccessors, never_returns};
pub(crate) use loops::{LoopId, Loops};
pub(crate) use positions::Positions;
pub(crate) use reach::{Reachability, Restrictions};
pub(crate) use regions::{Edge, Exit, Node, Regions};
