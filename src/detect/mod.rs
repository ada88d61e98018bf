//! Decides whether a region can be modelled, and learns all that its model needs. Knows nothing of isl.

mod accesses;
mod arrays;
mod callee;
mod closed_forms;
mod codes;
mod context;
mod describe;
mod discharge;
mod domains;
mod evolution;
mod example;
mod guards;
mod obligation;
mod obstacle;
mod paths;
mod recomputable;
mod region;
mod remedy;
mod speculation;
mod wording;

pub(crate) use arrays::{ArrayShape, Footprint, MemoryAccess};
pub(crate) use codes::Code;
pub use codes::{Explanation, explain, explanations};
pub(crate) use context::{DetectionContext, KeepGoing, Settings};
pub(crate) use describe::{describe_operand, own_name, source_name};
pub(crate) use domains::{DomainId, Step};
pub(crate) use evolution::Role;
pub(crate) use guards::GuardId;
pub(crate) use obstacle::Obstacle;
use obstacle::{Blocked, Cause, Flaw};
pub(crate) use paths::{name_of_load, path_of_load};
pub(crate) use region::Region;
