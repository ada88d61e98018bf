//! The report of `batch`: one HTML file that needs no other.

mod coverage;
mod functions;
mod listing;
mod notebook;
mod notes;
mod overview;
mod plot;
mod table;

pub use functions::functions;
pub use notebook::notebook_view;
pub use overview::page;
