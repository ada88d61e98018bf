//! Reachability, ranges and must-execute: worked examples, and random programs held against brute force.

mod command;
mod examples;
mod models;
mod must_execute;
mod program;
mod ranges;
mod reach;
mod runs;

use scopkit::Module;
use scopkit::query::{Function, Instruction};

/// The seeds of a property test. `SCOPKIT_SEED_FACTOR=100` makes a run that many times as long.
fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("SCOPKIT_SEED_FACTOR").map_or(1, |factor| factor.parse().expect("a whole number"))
}

/// Runs `check` on the function `@f` of `text`.
fn with_function<T>(text: &str, check: impl FnOnce(&Function<'_>) -> T) -> T {
    let module = Module::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    check(&Function::find(&module, "f").unwrap())
}

/// The instructions of each block.
fn instructions<'f>(function: &'f Function<'_>) -> Vec<Vec<Instruction<'f>>> {
    function.blocks().map(|block| block.instructions().collect()).collect()
}
