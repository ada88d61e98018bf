//! The command line. Each subcommand has a file with its `Args` and its `run`.

mod analysis;
mod batch;
mod columns;
mod deps;
mod detect;
mod diff;
mod embedding;
mod error;
mod explain;
mod export;
mod html;
mod inputs;
mod loops;
mod merge;
mod model;
mod output;
mod query;
mod report;
mod results;
mod shell;
mod sources;
mod text;
mod transform;
mod verify;

use std::ffi::OsString;
use std::io::Write;
use std::num::NonZeroUsize;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

pub use embedding::Settings;
use error::{Error, Outcome, Result};
pub use html::notebook_view;
use shell::Shell;

const EXAMPLES: &str = "\
Examples:
  scopkit detect gemm.c                     Which loops are affine, and why not the others
  scopkit loops gemm.c                      Which loops are parallel, and with what OpenMP directive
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
#[command(defer = true)]
enum Command {
    Detect(detect::Args),
    Loops(loops::Args),
    Model(model::Args),
    Deps(deps::Args),
    Export(export::Args),
    Transform(transform::Args),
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

/// Runs the command, whose name is the first of `words`, and gives its exit status. The process must then end.
pub fn main(words: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = Cli::from_arg_matches(&definition().get_matches_from(words)).unwrap_or_else(|error| error.exit());
    let shell = Shell::start(cli.jobs.map_or(0, usize::from));
    let shell = shell.map_err(|error| Error::Failed(format!("cannot start: {error}")));
    error::exit_status(shell.and_then(|shell| {
        let result = run(cli.command, &shell);
        shell.finish();
        result
    }))
}

fn definition() -> clap::Command {
    Cli::command().version(format!("{} ({})", env!("CARGO_PKG_VERSION"), scopkit::isl_version()).leak() as &str)
}

fn run(command: Command, shell: &Shell) -> Result<Outcome> {
    match command {
        Command::Detect(args) => detect::run(args, shell),
        Command::Loops(args) => loops::run(args, shell),
        Command::Model(args) => model::run(args, shell),
        Command::Deps(args) => deps::run(&args, shell),
        Command::Export(args) => export::run(&args, shell),
        Command::Transform(args) => transform::run(&args, shell),
        Command::Verify(args) => verify::run(&args, shell),
        Command::Batch(args) => batch::run(&args, shell),
        Command::Merge(args) => merge::run(&args, shell),
        Command::Diff(args) => diff::run(&args),
        Command::Query(args) => query::run(&args, shell),
        Command::Explain(args) => explain::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut definition(), "scopkit", &mut script);
            output::print(|out| out.write_all(&script))
        }
    }
}
