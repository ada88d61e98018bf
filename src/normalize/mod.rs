//! A working copy of a function in which unoptimised code can be analysed: callees are inlined or summarised, stack slots become SSA
//! values, and branches that only choose a value become `select`. Knows nothing of SCoPs.
//!
//! The copy has the input's natural loops, with the same headers, and inside them those of callees and the strips of
//! collapsed loops. A memory access is either promoted or left as it was.

mod call_graph;
mod callees;
mod copy;
mod copying;
mod diamonds;
mod draft;
mod fields;
mod forwarding;
mod inline;
mod names;
mod openmp;
mod origins;
mod place;
mod promote;
mod simplify;
mod slots;
mod strip_mining;
mod summary;
mod template;
#[cfg(test)]
mod tests;
mod variables;

pub(crate) use self::callees::Callees;
pub(crate) use self::copy::Normalized;
pub(crate) use self::forwarding::Forwarding;
pub(crate) use self::names::{EntryName, Start};
pub(crate) use self::openmp::Dealing;
pub(crate) use self::place::Root;
pub(crate) use self::summary::{CallSummary, Extent, Reading};
pub(crate) use self::variables::FieldState;
