//! The command line. Each subcommand has a file with its `Args` and its `run`.

mod analysis;
mod batch;
mod deps;
mod detect;
mod diff;
mod error;
mod explain;
mod export;
mod html;
mod inputs;
mod merge;
mod model;
mod output;
mod query;
mod report;
mod results;
mod text;
mod verify;

use std::io::Write;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use error::{Error, Outcome, Result};

/// Only touched pages cost memory, and isl recurses on the size of a set.
const STACK_BYTES: usize = 256 << 20;

const EXAMPLES: &str = "\
Examples:
  scopkit detect gemm.c                     Which loops are affine, and why not the others
  scopkit model gemm.ll --format json       The polyhedral model of each SCoP
  scopkit batch suite --html report.html    A table and a report for a whole folder

Exit status: 0 if all input was analysed, 1 if an input, a write or a check failed, 2 for a wrong call.";

/// Finds affine loop nests (SCoPs) in LLVM IR and builds their polyhedral models
#[derive(Parser)]
#[command(name = "scopkit", after_help = EXAMPLES, max_term_width = 120)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to use [default: one for each core]
    #[arg(short, long, global = true, value_name = "N", display_order = 100)]
    jobs: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
enum Command {
    Detect(detect::Args),
    Model(model::Args),
    Deps(deps::Args),
    Export(export::Args),
    Verify(verify::Args),
    Batch(batch::Args),
    Merge(merge::Args),
    Diff(diff::Args),
    Query(query::Args),
    Explain(explain::Args),
    /// Print the script that makes a shell complete scopkit's commands
    #[command(after_help = "Example:\n  source <(scopkit completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&definition().get_matches()).unwrap_or_else(|error| error.exit());
    error::exit_code(run(cli))
}

fn definition() -> clap::Command {
    Cli::command().version(format!("{} ({})", env!("CARGO_PKG_VERSION"), scopkit::isl_version()).leak() as &str)
}

fn run(cli: Cli) -> Result<Outcome> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cli.jobs.map_or(0, usize::from)).stack_size(STACK_BYTES);
    pool.build_global().map_err(|error| Error::Failed(format!("cannot start threads: {error}; try fewer --jobs")))?;
    match cli.command {
        Command::Detect(args) => detect::run(&args),
        Command::Model(args) => model::run(&args),
        Command::Deps(args) => deps::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Verify(args) => verify::run(&args),
        Command::Batch(args) => batch::run(&args),
        Command::Merge(args) => merge::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Query(args) => query::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut definition(), "scopkit", &mut script);
            output::print(|out| out.write_all(&script))
        }
    }
}
