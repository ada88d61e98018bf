//! `scopkit model`.

use super::report::{self, ReportArgs};
use super::{Outcome, Result, text};

const EXAMPLES: &str = "\
Examples:
  scopkit model gemm.c --function kernel
  scopkit model gemm.ll --context 'n >= 1' --format json";

/// Print the polyhedral model of each SCoP
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    report: ReportArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    report::print(&args.report, |_, _| {}, text::models)
}
