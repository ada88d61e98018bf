//! `scopkit loops`.

use scopkit::{FunctionReport, Options};

use super::report::{self, ReportArgs};
use super::{Outcome, Result, Shell, text};

const EXAMPLES: &str = "\
Examples:
  scopkit loops gemm.c
  scopkit loops mesh.cpp --assume distinct=nodes --assume checks-pass
  scopkit loops solver.c -- -fopenmp

C++ and Fortran are compiled with -O0 too, since a directive needs the source's variables.";

/// Print one line for each loop: its OpenMP directive, or what keeps it sequential
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    report: ReportArgs,
}

pub fn run(mut args: Args, shell: &Shell) -> Result<Outcome> {
    args.report.keep_variables();
    let judge = |function: &mut FunctionReport, options: &Options| {
        function.explain_loops(options);
        function.scops.clear();
    };
    report::print_with_summary(&args.report, shell, judge, text::loops, text::loops_summary)
}
