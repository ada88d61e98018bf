//! Output for people.

mod diagnostics;
mod models;
mod page;
mod style;
mod verdicts;

pub use diagnostics::{error, failure, note};
pub use models::models;
pub use page::{Page, Tally};
pub use style::{Palette, counted, printable};
pub use verdicts::verdicts;
