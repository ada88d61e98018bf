//! The polyhedral model of a SCoP, as plain data. Knows nothing of any export format.

mod build;
mod dependences;
mod effects;
mod names;
mod notation;
mod reductions;
mod scalars;
mod scop;
mod statements;

pub use crate::expression::{Expression, Operator};
pub(crate) use build::block_name;
pub use dependences::{
    Blocker, BlockerCause, Dependence, DependenceKind, Dependences, Distance, LoopReduction, Parallelism,
};
pub use scop::{
    Access, AccessKind, Array, Assumption, InvariantLoad, Parameter, Reduction, ReductionOperator, ScopInfo, Statement,
};
