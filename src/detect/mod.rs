//! Finds the regions of a function that can be modelled.

mod codes;

pub use codes::{Explanation, explain, explanations};
