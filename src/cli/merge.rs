//! `scopkit merge`.

use std::path::PathBuf;

use clap::ValueHint;

use super::results::{ResultArgs, Results};
use super::{Error, Outcome, Result, text};
use crate::batch;

const EXAMPLES: &str = "\
Examples:
  scopkit merge part*.jsonl
  scopkit merge part*.jsonl --format json > all.json";

/// Join the saved results of shards into what one run gives
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// JSON or JSON Lines from `batch`
    #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    results: ResultArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let mut rows = Vec::new();
    let mut complete = true;
    for file in &args.files {
        match batch::read_rows(file) {
            Ok(more) => rows.extend(more),
            Err(why) => {
                text::error(&why);
                complete = false;
            }
        }
    }
    if rows.is_empty() {
        return Err(Error::Failed("there are no results to merge".into()));
    }
    let rows = batch::merge(rows).map_err(Error::Failed)?;
    let (found, expected) = (rows.len(), rows.iter().map(|row| row.run.inputs).max().unwrap_or(0));
    let mut results = Results::start(&args.results, rows.iter().any(|row| row.seconds.is_some()))?;
    rows.into_iter().inspect(text::saved_failure).try_for_each(|row| results.add(row, None))?;
    let outcome = results.finish()?;
    if found < expected {
        text::error(&format!(
            "only {found} of the run's {expected} inputs have a row: a shard is missing or unfinished"
        ));
    }
    Ok(outcome.or_failed(!complete || found < expected))
}
