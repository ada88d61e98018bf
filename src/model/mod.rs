//! The polyhedral model of a SCoP, as plain data. Knows nothing of any export format.

mod dependences;
mod scop;

pub use crate::expression::{Expression, Operator};
pub use dependences::{
    Blocker, BlockerCause, Dependence, DependenceKind, Dependences, Distance, LoopReduction, Parallelism,
};
pub use scop::{
    Access, AccessKind, Array, Assumption, InvariantLoad, Parameter, Reduction, ReductionOperator, ScopInfo, Statement,
};
