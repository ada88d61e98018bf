//! New orders for a SCoP's instances: where they come from, and whether they are legal. Knows nothing of IR.

mod auto;
mod explicit;
mod given;
mod legality;
mod nest;
mod precedences;
mod steps;

pub(crate) use auto::{WORTHWHILE, choose};
pub(crate) use explicit::Times;
pub(crate) use given::read;
pub use legality::{Instance, Violation};
pub(crate) use legality::{broken_pairs, describe};
pub(crate) use nest::{Nest, PARALLEL, UNROLL, to_schedule};
pub(crate) use precedences::{Precedences, by_statement, is_carried};
pub(crate) use steps::Steps;
