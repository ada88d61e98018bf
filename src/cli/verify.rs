//! `scopkit verify`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{ValueHint, value_parser};
use rayon::prelude::*;
use scopkit::{FunctionReport, Report, Verdict, VerifyOptions};
use serde::Serialize;

use super::analysis::AnalysisArgs;
use super::inputs::InputArgs;
use super::output::{self, Format};
use super::text::{Palette, counted, printable};
use super::{Error, Outcome, Result, Shell};
use crate::input::{Failure, Loaded};

const EXAMPLES: &str = "\
Examples:
  scopkit verify gemm.c
  scopkit verify gemm.ll --seed 7 --runs 200
  scopkit verify gemm.ll --model edited.json";

/// The instructions that the SCoPs of one input share, unless the user chooses the runs, and the least that each gets.
const STEPS_PER_INPUT: u64 = 2_500_000;
const LEAST_STEPS: u64 = 10_000;

/// Check each model, dependence and verdict by executing the IR on made-up inputs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Check this JSON output of `scopkit model` or `scopkit deps`, not fresh results
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    model: Option<PathBuf>,
    /// Decides the inputs; the same seed gives the same result
    #[arg(long, value_name = "N", default_value_t = VerifyOptions::default().seed)]
    seed: u64,
    /// The inputs to try for each SCoP [default: 18, or fewer in a file with many SCoPs]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    runs: Option<u32>,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

#[derive(Serialize)]
struct Results {
    schema: u32,
    seed: u64,
    files: Vec<FileResult>,
    total: Total,
}

#[derive(Serialize)]
struct FileResult {
    path: String,
    error: Option<String>,
    scops: Vec<Checked>,
}

#[derive(Serialize)]
struct Checked {
    function: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    demangled: Option<String>,
    /// Its index among the function's SCoPs.
    scop: usize,
    entry: String,
    #[serde(flatten)]
    verdict: Verdict,
}

#[derive(Default, Serialize)]
struct Total {
    confirmed: usize,
    /// Those of `confirmed` in which most statements were never reached.
    partly_confirmed: usize,
    mismatch: usize,
    not_run: usize,
}

pub fn run(args: &Args, shell: &Shell) -> Result<Outcome> {
    let analyzer = args.analysis.analyzer()?;
    let inputs = args.inputs.open(shell)?;
    let saved = args.model.as_deref().map(read_report).transpose()?;
    let mut options = VerifyOptions::default();
    (options.seed, options.runs) = (args.seed, args.runs.unwrap_or(options.runs));
    options.trust_context = !args.analysis.context.is_empty();
    let check_file = |loaded: &Loaded| {
        let mut functions = match &saved {
            Some(report) => saved_functions(report, &loaded.name, inputs.list.len() == 1)?,
            None => analyzer.analyze(loaded),
        };
        functions.retain(|function| function.demangled.iter().chain([&function.name]).any(|name| analyzer.wants(name)));
        let (mut options, count) = (options.clone(), functions.iter().map(|it| it.scops.len() as u64).sum::<u64>());
        options.max_steps = args.runs.is_none().then(|| LEAST_STEPS.max(STEPS_PER_INPUT / count.max(1)));
        let scops = functions.par_iter_mut().with_max_len(1).flat_map_iter(|function| {
            if saved.is_none() {
                analyzer.timed("dependences", || function.compute_dependences(&analyzer.options));
            }
            let verdicts = analyzer.timed("verify", || scopkit::verify_function(&loaded.module, function, &options));
            verdicts.into_iter().zip(&function.scops).enumerate().map(|(index, (verdict, scop))| Checked {
                function: function.name.clone(),
                demangled: function.demangled.clone(),
                scop: index,
                entry: scop.entry.clone(),
                verdict,
            })
        });
        Ok(scops.collect::<Vec<_>>())
    };

    let (mut out, palette) = (output::stdout_beside(true), Palette::for_stdout());
    let mut results = Results { schema: Report::SCHEMA, seed: args.seed, files: Vec::new(), total: Total::default() };
    let outcome = inputs.each(check_file, |path, result| {
        let error = result.as_ref().err().map(Failure::to_string);
        let file = FileResult { path: path.into(), error, scops: result.unwrap_or_default() };
        for checked in &file.scops {
            match checked.verdict {
                Verdict::Confirmed { partly, .. } => {
                    results.total.confirmed += 1;
                    results.total.partly_confirmed += usize::from(partly);
                }
                Verdict::Mismatch { .. } => results.total.mismatch += 1,
                _ => results.total.not_run += 1,
            }
        }
        match args.format {
            Format::Text => write_file(&mut out, palette, &file)?,
            Format::Json => results.files.push(file),
        }
        Ok(out.flush()?)
    })?;
    let Total { confirmed, partly_confirmed, mismatch, not_run } = results.total;
    match args.format {
        Format::Text if outcome == Outcome::Success || inputs.list.len() > 1 => {
            let scops = counted(confirmed + mismatch + not_run, "SCoP");
            let partly =
                if partly_confirmed > 0 { format!(" ({partly_confirmed} only partly)") } else { String::new() };
            writeln!(
                out,
                "{scops}: {confirmed} confirmed{partly}, {mismatch} mismatched, {not_run} not run (seed {})",
                args.seed
            )?;
        }
        Format::Text => {}
        Format::Json => output::json_line(&mut out, &results)?,
    }
    out.flush()?;
    analyzer.finish();
    Ok(outcome.or_failed(mismatch > 0))
}

fn read_report(path: &Path) -> Result<Report> {
    let failed = |why: String| Error::Failed(format!("{}: {why}", path.display()));
    let text = fs::read_to_string(path).map_err(|error| failed(error.to_string()))?;
    let report: Report = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| failed(format!("not a result of `scopkit model --format json`: {error}")))?;
    if report.schema > Report::SCHEMA {
        return Err(failed(format!("its schema is {}, which needs a newer scopkit", report.schema)));
    }
    Ok(report)
}

/// One saved file serves one input whatever its path, since either may have been moved.
fn saved_functions(
    report: &Report,
    path: &str,
    is_only_input: bool,
) -> std::result::Result<Vec<FunctionReport>, Failure> {
    let is_pair = is_only_input && report.files.len() == 1;
    let file = report.files.iter().find(|file| is_pair || Path::new(&file.path) == path);
    let file = file.ok_or_else(|| "the file given to --model has no entry with this path".to_string())?;
    match &file.error {
        Some(error) => Err(format!("the file given to --model holds an error in place of its models: {error}").into()),
        None => Ok(file.functions.clone()),
    }
}

fn write_file(out: &mut impl Write, palette: Palette, file: &FileResult) -> io::Result<()> {
    if !file.scops.is_empty() {
        write!(out, "{}", palette.file_heading(&file.path, None))?;
    }
    for Checked { function, demangled, scop, entry, verdict } in &file.scops {
        let style = match verdict {
            Verdict::Confirmed { partly: false, .. } => palette.good,
            Verdict::Mismatch { .. } => palette.bad,
            _ => palette.doubtful,
        };
        let (function, entry, verdict) =
            (printable(demangled.as_ref().unwrap_or(function)), printable(entry), verdict.to_string());
        writeln!(out, "  {function}, SCoP {scop} at {entry}: {style}{}{style:#}", printable(&verdict))?;
    }
    Ok(())
}
