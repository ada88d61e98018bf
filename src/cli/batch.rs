//! `scopkit batch`.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::{Duration, Instant};

use clap::ValueHint;
use maud::Markup;
use rayon::prelude::*;

use super::analysis::{AnalysisArgs, Analyzer};
use super::inputs::InputArgs;
use super::results::{ResultArgs, Results};
use super::{Error, Outcome, Result, html, text};
use crate::batch::{self, Journal, Loaded, Row, Run};

const EXAMPLES: &str = "\
Examples:
  scopkit batch suite --html report.html -- -I suite/include
  scopkit batch build/compile_commands.json --format csv > loops.csv
  scopkit batch corpus --shard 3/16 --resume part3.jsonl";

/// Sum up a whole suite in a table, with its rejection reasons ranked
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    results: ResultArgs,
    /// Only the I-th of N parts of the inputs, counting from 1; `merge` joins the parts
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    /// Save each row in this JSON Lines file, and skip the inputs that it already has
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    resume: Option<PathBuf>,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

#[derive(Clone, Copy)]
struct Shard {
    number: usize,
    of: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let parsed = text
            .split_once('/')
            .and_then(|(number, of)| Some(Self { number: number.parse().ok()?, of: of.parse().ok()? }));
        parsed
            .filter(|shard| (1..=shard.of).contains(&shard.number))
            .ok_or("it must be I/N with I from 1 to N, as in 3/16")
    }
}

pub fn run(args: &Args) -> Result<Outcome> {
    let analyzer = args.analysis.analyzer()?;
    // Sorted, the inputs are the same list on every machine, and `merge` can restore their order.
    let mut inputs = args.inputs.discover()?;
    inputs.sort_by(|a, b| a.name.cmp(&b.name));
    inputs.dedup_by(|a, b| a.name == b.name);
    let run = Run { inputs: inputs.len(), settings: [args.analysis.settings(), args.inputs.load.settings()].concat() };
    let mut inputs: Vec<_> = inputs.into_iter().skip(args.shard.number - 1).step_by(args.shard.of).collect();

    let opened =
        args.resume.as_ref().map(|path| Journal::open(path, &run.settings)).transpose().map_err(Error::Failed)?;
    let (mut journal, saved) = opened.unzip();
    let mut saved = saved.unwrap_or_default();
    saved.retain(|row| inputs.binary_search_by(|input| input.name.cmp(&row.path)).is_ok());
    inputs.retain(|input| saved.binary_search_by(|row| row.path.cmp(&input.name)).is_err());
    saved.iter().for_each(text::saved_failure);
    let mut saved = saved.into_iter().map(|row| Row { run: run.clone(), ..row }).peekable();

    let mut results = Results::start(&args.results, args.analysis.timings || args.results.is_table_on_terminal())?;
    let work = |loaded: &Loaded| Ok(summarize(loaded, &analyzer, &run, args.results.html.is_some()));
    // Failures are counted from the rows, which include the saved ones.
    let _ = args.inputs.load.each(&inputs, work, |name, result| {
        let failed =
            |failure: batch::Failure| (Row { error: Some(failure.to_string()), ..Row::new(name, &run, &[]) }, None);
        let (row, section) = result.unwrap_or_else(failed);
        if let Some(journal) = &mut journal {
            let seconds = row.seconds.filter(|_| args.analysis.timings);
            journal.append(&Row { seconds, ..row.clone() }).map_err(Error::Failed)?;
        }
        while let Some(earlier) = saved.next_if(|earlier| earlier.path < row.path) {
            results.add(earlier, None)?;
        }
        results.add(row, section)
    })?;
    saved.try_for_each(|row| results.add(row, None))?;
    let outcome = results.finish();
    analyzer.finish();
    outcome
}

/// An input's row, and its section of the report.
fn summarize(loaded: &Loaded, analyzer: &Analyzer, run: &Run, with_section: bool) -> (Row, Option<Markup>) {
    let start = Instant::now();
    let mut functions = analyzer.analyze(loaded);
    functions
        .par_iter_mut()
        .for_each(|function| analyzer.timed("parallelism", || function.classify_loops(&analyzer.options)));
    let time = start.elapsed() + loaded.phases.iter().map(|(_, time)| time).sum::<Duration>();
    let seconds = Some(time.as_micros() as f64 / 1e6);
    let row = Row { command: loaded.command.clone(), seconds, ..Row::new(loaded.name, run, &functions) };
    (row, with_section.then(|| analyzer.timed("report", || html::functions(loaded, &functions, &analyzer.options))))
}
