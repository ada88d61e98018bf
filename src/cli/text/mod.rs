//! Output for people.

mod assumptions;
mod dependences;
mod diagnostics;
mod loops;
mod models;
mod page;
mod style;
mod table;
mod verdicts;

pub use dependences::dependences;
pub use diagnostics::{error, failure, note, saved_failure};
pub use loops::{LoopWords, loops, loops_summary};
pub use models::models;
pub use page::{Page, summary};
pub use style::{Palette, counted, indentation, printable, status_name};
pub use table::table;
pub use verdicts::{InnerLoops, verdicts};
