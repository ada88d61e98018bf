//! Questions about one function's control flow: reachability, value ranges and must-be-executed contexts.
//!
//! Each analysis borrows its [`Function`], does no work until it is asked, and keeps what it finds. Make one of each
//! and share it: all take `&self` and are `Sync`. No answer depends on the questions that came before it.
//!
//! ```
//! use scopkit::query::{Function, MustExecute, Paths, Ranges, Reach, Reachability};
//!
//! let module = scopkit::Module::parse(
//!     "define void @count() {
//!      entry:
//!        br label %loop
//!      loop:
//!        %i = phi i32 [ 0, %entry ], [ %next, %loop ]
//!        %next = add i32 %i, 1
//!        %more = icmp slt i32 %next, 400
//!        br i1 %more, label %loop, label %exit
//!      exit:
//!        ret void
//!      }",
//! )?;
//! let function = Function::find(&module, "count")?;
//! let (entry, exit) = (function.point("%entry")?, function.point("%exit")?);
//!
//! let reachability = Reachability::new(&function);
//! assert_eq!(reachability.query(exit, entry, &Paths::all(&function)), Reach::Unreachable);
//!
//! let ranges = Ranges::new(&function);
//! assert_eq!(ranges.at_block_end(function.integer("%i")?, function.block("%loop")?), Some(0..=399));
//!
//! assert!(MustExecute::new(&ranges).always_reaches(entry, exit));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Panics
//! An analysis panics if it is given a block, an instruction or a value of another function.

mod function;
mod handles;
mod must_execute;
mod names;
mod ranges;
mod reach;

pub use function::Function;
pub use handles::{Block, Instruction, Value};
pub use must_execute::MustExecute;
pub use names::NameError;
pub use ranges::Ranges;
pub use reach::{Paths, Reach, Reachability};
