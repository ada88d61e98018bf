//! What the commands that print a [`scopkit::Report`] share.

use std::fmt;
use std::io::{self, Write};

use rayon::prelude::*;
use scopkit::{FunctionReport, Options, Report, ScopInfo};

use super::analysis::AnalysisArgs;
use super::inputs::InputArgs;
use super::output::{self, Format};
use super::text::{Page, Palette, summary};
use super::{Outcome, Result, Shell};
use crate::batch::{Counts, source_loops};
use crate::input::Failure;

const SCRATCH_BYTES: usize = 32 << 10;
const SCOPS_PER_PART: usize = 8;

#[derive(clap::Args)]
pub struct ReportArgs {
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

impl ReportArgs {
    /// Has sources compiled so that the IR shows their variables, unless the user chose a level.
    pub fn keep_variables(&mut self) {
        self.inputs.load.keep_variables = true;
    }
}

/// One input's part of the output.
#[derive(Default)]
struct Rendered {
    command: Option<Vec<String>>,
    /// Each in parts, which are written one after the other.
    functions: Vec<Vec<Vec<u8>>>,
    counts: Vec<Counts>,
}

/// As [`print`], for a command that adds nothing to the reports.
pub fn print_as_found(
    mut args: ReportArgs,
    shell: &Shell,
    describe: impl Fn(&mut String, &Page, &FunctionReport) -> fmt::Result + Sync,
) -> Result<Outcome> {
    args.analysis.published_only = true;
    print(&args, shell, |_, _| {}, describe)
}

/// Analyses each input, lets `refine` add to each function's report, and prints the reports as JSON or, for the
/// functions with a cycle or a SCoP, through `describe`. Both closures run in parallel.
pub fn print(
    args: &ReportArgs,
    shell: &Shell,
    refine: impl Fn(&mut FunctionReport, &Options) + Sync,
    describe: impl Fn(&mut String, &Page, &FunctionReport) -> fmt::Result + Sync,
) -> Result<Outcome> {
    print_with_summary(args, shell, refine, describe, summary)
}

/// As [`print`], with another sentence to close the text.
pub fn print_with_summary(
    args: &ReportArgs,
    shell: &Shell,
    refine: impl Fn(&mut FunctionReport, &Options) + Sync,
    describe: impl Fn(&mut String, &Page, &FunctionReport) -> fmt::Result + Sync,
    summary: fn(&Counts) -> String,
) -> Result<Outcome> {
    let analyzer = args.analysis.analyzer()?;
    let palette = Palette::for_stdout();
    let render = |page: &Page, mut function: FunctionReport| {
        refine(&mut function, &analyzer.options);
        analyzer.timed("output", || match args.format {
            Format::Json => (function_json(function), Counts::default()),
            Format::Text => {
                let mut text = String::new();
                if !(function.loops.is_empty() && function.irreducible.is_empty() && function.scops.is_empty()) {
                    page.function(&mut text, &function)
                        .and_then(|()| describe(&mut text, page, &function))
                        .expect("a string takes any text");
                }
                (vec![text.into_bytes()], Counts::of(&function, &source_loops(&function)))
            }
        })
    };
    let inputs = args.inputs.open(shell)?;
    let mut out = output::stdout();
    let (mut files, mut total) = (0, Counts::default());
    if args.format == Format::Json {
        write!(out, r#"{{"schema":{},"files":["#, Report::SCHEMA)?;
    }
    let outcome = inputs.each(
        |loaded| {
            let page = Page::new(loaded, palette);
            let (functions, counts) =
                analyzer.analyze_into(loaded, |function| render(&page, function)).into_iter().unzip();
            Ok(Rendered { command: loaded.command.clone(), functions, counts })
        },
        |name, result| {
            match (args.format, result) {
                (Format::Json, result) => write_json_file(&mut out, files == 0, name, result)?,
                (Format::Text, Ok(file)) => {
                    write!(out, "{}", palette.file_heading(name, file.command.as_deref()))?;
                    file.functions.iter().flatten().try_for_each(|part| out.write_all(part))?;
                    writeln!(out)?;
                    file.counts.iter().for_each(|counts| total.add(counts));
                }
                (Format::Text, Err(_)) => {}
            }
            files += 1;
            Ok(out.flush()?)
        },
    )?;
    match args.format {
        Format::Json => writeln!(out, "]}}")?,
        Format::Text if outcome == Outcome::Success || files > 1 || total.functions > 0 => {
            writeln!(out, "{}", summary(&total))?
        }
        Format::Text => {}
    }
    out.flush()?;
    analyzer.finish();
    Ok(outcome)
}

/// Spreads the SCoPs over the threads, as one function may hold thousands.
fn function_json(mut function: FunctionReport) -> Vec<Vec<u8>> {
    if function.scops.len() <= SCOPS_PER_PART {
        return vec![json(&function)];
    }
    let mut scops = std::mem::take(&mut function.scops);
    let part = |scops: &mut [ScopInfo]| {
        // Dropped here, so that the next part can reuse their memory.
        let mut list = json(&scops.iter_mut().map(std::mem::take).collect::<Vec<_>>());
        list.pop();
        list[0] = b',';
        list
    };
    let (mut head, mut parts): (_, Vec<_>) =
        rayon::join(move || json(&function), || scops.par_chunks_mut(SCOPS_PER_PART).map(part).collect());
    head.truncate(head.strip_suffix(b"[]}").expect("the SCoPs come last").len());
    parts[0][0] = b'[';
    [head].into_iter().chain(parts).chain([b"]}".into()]).collect()
}

/// It is kept until the whole input is done, and so gets no spare room.
fn json(value: &impl serde::Serialize) -> Vec<u8> {
    let mut scratch = Vec::with_capacity(SCRATCH_BYTES);
    serde_json::to_writer(&mut scratch, value).expect("reports have string keys");
    scratch.as_slice().into()
}

/// Writes a [`scopkit::FileReport`] around functions that are already JSON, one to a line.
fn write_json_file(
    out: &mut impl Write,
    first: bool,
    name: &str,
    result: std::result::Result<Rendered, Failure>,
) -> io::Result<()> {
    let error = serde_json::json!(result.as_ref().err().map(Failure::to_string));
    let file = result.unwrap_or_default();
    write!(out, "{}\n{{\"path\":{},\"error\":{error}", if first { "" } else { "," }, serde_json::json!(name))?;
    if let Some(command) = file.command {
        write!(out, ",\"command\":{}", serde_json::json!(command))?;
    }
    write!(out, ",\"functions\":[")?;
    for (index, function) in file.functions.iter().enumerate() {
        writeln!(out, "{}", if index == 0 { "" } else { "," })?;
        function.iter().try_for_each(|part| out.write_all(part))?;
    }
    write!(out, "]}}")
}
