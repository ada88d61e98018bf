//! The report of `batch`: one HTML file that needs no other.

mod functions;
mod overview;
mod plot;

pub use functions::functions;
pub use overview::page;
