//! `scopkit detect`.

use super::report::{self, ReportArgs};
use super::{Outcome, Result, Shell, text};

const EXAMPLES: &str = "\
Examples:
  scopkit detect gemm.c
  scopkit detect src --function '^kernel' --keep-going -- -I include
  clang -O2 -g -S -emit-llvm gemm.c -o - | scopkit detect -";

/// Give each loop a verdict, with the cause of each rejection
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    report: ReportArgs,
}

pub fn run(args: Args, shell: &Shell) -> Result<Outcome> {
    report::print_as_found(args.report, shell, text::verdicts)
}
