//! scopkit beside LLVM's Polly, by wall clock, CPU time and peak memory: `cargo bench --bench polly -- PATH..`.

#[path = "support/corpus.rs"]
mod corpus;
#[path = "support/cost.rs"]
mod cost;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use clap::Parser;
use rayon::prelude::*;

use self::cost::{Cost, measure, median};

/// Polly detects and models, as scopkit does, with the settings under which it models the most.
const POLLY: [&str; 3] = ["-polly-process-unprofitable", "-polly-invariant-load-hoisting", "-disable-output"];
const MODELS: [&str; 2] = ["-passes=polly-custom<scops>", "-polly-print-scops"];
const DEPENDENCES: [&str; 2] = ["-passes=polly-custom<deps>", "-polly-print-deps"];

#[derive(Parser)]
struct Args {
    /// Files or folders of source or IR. Source is compiled first, with -O1. All modules of a folder go to one scopkit,
    /// and each to an `opt` of its own, as many at a time as there are cores
    #[arg(default_values = corpus::LIBRARIES)]
    paths: Vec<PathBuf>,
    /// An `opt` that has Polly built in, from LLVM 22 or later
    #[arg(long, default_value = "opt-22")]
    opt: String,
    /// The two take turns, and the median of each figure is shown
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    let args = Args::parse();
    match args.paths.iter().try_for_each(|path| compare(path, &args)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(why) => {
            eprintln!("error: {why}");
            ExitCode::FAILURE
        }
    }
}

fn compare(path: &Path, args: &Args) -> Result<(), Box<dyn Error>> {
    let (folder, mut files) = (tempfile::tempdir()?, Vec::new());
    for loaded in corpus::modules(path, 1)? {
        let file = folder.path().join(format!("{}.ll", files.len()));
        fs::write(&file, loaded.module.text())?;
        files.push(file);
    }
    println!("{} (modules: {})", path.display(), files.len());
    [("model", MODELS), ("deps", DEPENDENCES)]
        .into_iter()
        .try_for_each(|(name, passes)| race(&files, name, passes, args))
}

fn race(files: &[PathBuf], subcommand: &str, passes: [&str; 2], args: &Args) -> Result<(), Box<dyn Error>> {
    let (mut polly, mut scopkit) = (Vec::new(), Vec::new());
    for _ in 0..args.rounds {
        let start = Instant::now();
        let each = files
            .par_iter()
            .with_max_len(1)
            .map(|file| measure(Command::new(&args.opt).args(passes).args(POLLY).arg(file)));
        polly.push(together(&each.collect::<Result<Vec<_>, _>>()?, start));
        scopkit.push(measure(
            Command::new(env!("CARGO_BIN_EXE_scopkit")).args([subcommand, "--format", "json"]).args(files),
        )?);
    }
    let (polly, scopkit) = (median(&polly), median(&scopkit));
    if polly.failures == files.len() {
        return Err(format!("{} took no module", args.opt).into());
    }
    if polly.failures > 0 {
        println!("  Polly fails on {}", polly.failures);
    }
    if scopkit.failures > 0 {
        println!("  scopkit fails on some");
    }
    println!("  {:12}{:>12}{:>12}{:>9}", subcommand, "Polly", "scopkit", "ratio");
    for (label, theirs, ours) in [
        ("wall, s", polly.wall, scopkit.wall),
        ("CPU, s", polly.cpu, scopkit.cpu),
        ("peak, MB", polly.megabytes, scopkit.megabytes),
    ] {
        println!("  {label:12}{theirs:>12.3}{ours:>12.3}{:>8.1}x", theirs / ours);
    }
    Ok(())
}

fn together(costs: &[Cost], start: Instant) -> Cost {
    Cost {
        wall: start.elapsed().as_secs_f64(),
        cpu: costs.iter().map(|cost| cost.cpu).sum(),
        megabytes: costs.iter().map(|cost| cost.megabytes).fold(0.0, f64::max),
        failures: costs.iter().map(|cost| cost.failures).sum(),
    }
}
