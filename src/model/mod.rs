//! The polyhedral model of a SCoP, as plain data. Knows nothing of any export format.

mod expression;
mod scop;

pub use expression::{Expression, Operator};
pub use scop::{
    Access, AccessKind, Array, Assumption, Dependences, InvariantLoad, Parameter, Reduction, ReductionOperator,
    ScopInfo, Statement,
};
