//! `scopkit batch`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::ValueHint;
use maud::PreEscaped;
use scopkit::FunctionReport;

use super::analysis::{AnalysisArgs, Analyzer};
use super::inputs::{InputArgs, Inputs, progress_bar};
use super::results::{ResultArgs, Results};
use super::{Outcome, Result, Shell, html, text};
use crate::batch::{Batch, Finished, Shard};
use crate::input::Loaded;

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
    /// Save each row in this JSON Lines file, and skip the unchanged inputs that it already has
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    resume: Option<PathBuf>,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

pub fn run(args: &Args, shell: &Shell) -> Result<Outcome> {
    let analyzer = args.analysis.analyzer()?;
    let Inputs { session, list } = args.inputs.open(shell)?;
    let mut batch = Batch::new(session, list, &analyzer.options);
    batch.shard(args.shard);
    if let Some(pattern) = &args.analysis.function {
        batch.add_setting(format!("--function={pattern}"));
    }
    if let Some(journal) = &args.resume {
        shell.check_output("--resume", journal, &["json", "jsonl"])?;
        shell.protect([journal]);
        batch.resume(journal);
    }
    let with_seconds = args.analysis.timings || args.results.is_table_on_terminal();
    if with_seconds {
        batch.measure_time();
    }
    let with_section = args.results.html.is_some();
    if with_section {
        batch.require_details();
    }

    let mut results = Results::start(&args.results, shell, with_seconds, args.resume.is_some())?;
    let progress = progress_bar(batch.inputs().len());
    let (mut waiting, mut printed) = (BTreeMap::new(), 0);
    let print_in_order = |finished: Finished| -> Result<()> {
        progress.inc(1);
        waiting.insert(finished.index, finished);
        while let Some(Finished { row, failure, details, .. }) = waiting.remove(&printed) {
            printed += 1;
            progress.suspend(|| {
                failure.map_or_else(|| text::saved_failure(&row), |failure| text::failure(&row.path, &failure));
                results.add(row, details.map(PreEscaped))
            })?;
        }
        Ok(())
    };
    let ended = batch.run_with(|loaded| analyze(loaded, &analyzer, with_section), print_in_order);
    progress.finish_and_clear();
    let outcome = ended.and_then(|()| results.finish());
    analyzer.finish();
    outcome
}

/// An input's functions, and its section of the report.
fn analyze(loaded: &Loaded, analyzer: &Analyzer, with_section: bool) -> (Vec<FunctionReport>, Option<String>) {
    let functions = analyzer.analyze_into(loaded, |mut function| {
        analyzer.timed("parallelism", || function.classify_loops(&analyzer.options));
        function
    });
    let section = || analyzer.timed("report", || html::functions(loaded, &functions, &analyzer.options).0);
    let section = with_section.then(section);
    (functions, section)
}
