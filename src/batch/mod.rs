//! Many inputs at once: finding, compiling and reading them, and summing up the results. Knows nothing of terminals.

mod columns;
mod database;
mod diff;
mod failure;
mod inputs;
mod language;
mod load;
mod ordered;
mod process;
mod row;
mod saved;
mod source_loops;
mod sources;
mod toolchain;

pub use columns::COLUMNS;
pub use diff::{Difference, compare};
pub use failure::Failure;
pub use inputs::{Input, discover};
pub use language::Language;
pub use load::{Loaded, Loader};
pub use ordered::in_order;
pub use row::{Counts, Row, Run, SCHEMA, Total, Verdict, percent};
pub use saved::{Journal, merge, read_rows};
pub use source_loops::{SourceLoop, source_loops};
pub use sources::Sources;
pub use toolchain::Toolchain;
