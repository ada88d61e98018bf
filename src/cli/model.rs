//! `scopkit model`.

use super::report::{self, ReportArgs};
use super::{Outcome, Result, Shell, text};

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

pub fn run(args: Args, shell: &Shell) -> Result<Outcome> {
    report::print_as_found(args.report, shell, text::models)
}
