//! The flags that say what to read, and the way to run something on each input.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ValueEnum, ValueHint, value_parser};
use indicatif::{ProgressBar, ProgressStyle};
use regex::Regex;

use super::{Error, Outcome, Result, text};
use crate::batch::{self, Failure, Input, Language, Loaded, Loader, Toolchain};

/// Any number of inputs.
#[derive(clap::Args)]
pub struct InputArgs {
    /// IR (.ll), bitcode, C, C++, Fortran or Rust files, folders of them, compile_commands.json, or - for standard input
    #[arg(required = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    /// Leave out the inputs whose path matches
    #[arg(long, value_name = "REGEX")]
    skip: Option<Regex>,
    #[command(flatten)]
    pub load: LoadArgs,
}

impl InputArgs {
    /// At least one input.
    pub fn discover(&self) -> Result<Vec<Input>> {
        let mut inputs = batch::discover(&self.paths);
        inputs.retain(|input| !self.skip.as_ref().is_some_and(|pattern| pattern.is_match(&input.name)));
        if inputs.is_empty() { Err(Error::Usage("--skip leaves no input".into())) } else { Ok(inputs) }
    }

    /// As [`LoadArgs::each`], on all that the paths name.
    pub fn each<T: Send>(
        &self,
        work: impl Fn(&Loaded) -> std::result::Result<T, Failure> + Sync,
        emit: impl FnMut(&str, std::result::Result<T, Failure>) -> Result<()>,
    ) -> Result<Outcome> {
        self.load.each(&self.discover()?, work, emit)
    }
}

/// How an input becomes a module.
#[derive(clap::Args)]
pub struct LoadArgs {
    /// Optimisation level at which sources are compiled [default: 0 for C, else 1]
    #[arg(short = 'O', long, value_name = "LEVEL", value_parser = value_parser!(u8).range(0..=3), help_heading = "Compiling")]
    opt_level: Option<u8>,
    /// The program for c, c++, fortran, rust or bitcode, as in c=clang-19
    #[arg(long, value_name = "LANG=PROGRAM", value_parser = for_language, help_heading = "Compiling")]
    tool: Vec<(Language, String)>,
    /// A flag for one language's compiler, as in c++=-std=c++23
    #[arg(long, value_name = "LANG=FLAG", value_parser = for_language, help_heading = "Compiling")]
    flag: Vec<(Language, String)>,
    /// Flags for every compiler, which override the defaults
    #[arg(last = true, value_name = "COMPILER FLAGS")]
    compiler_flags: Vec<String>,
    /// The time that a compiler may take for one file
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = value_parser!(u64).range(1..), help_heading = "Limits")]
    timeout: u64,
    /// The IR text that one input may have
    #[arg(long, value_name = "MB", default_value_t = 1000, value_parser = value_parser!(u64).range(1..=4000), help_heading = "Limits")]
    max_size: u64,
}

impl LoadArgs {
    /// Parses the inputs and runs `work` on each, in parallel. `emit` gets each input's name and result, in order.
    /// A failure, or a panic in `work`, has by then been shown on standard error, and makes the outcome a failure.
    pub fn each<T: Send>(
        &self,
        inputs: &[Input],
        work: impl Fn(&Loaded) -> std::result::Result<T, Failure> + Sync,
        mut emit: impl FnMut(&str, std::result::Result<T, Failure>) -> Result<()>,
    ) -> Result<Outcome> {
        let loader = self.loader();
        let progress = progress_bar(inputs.len());
        let mut outcome = Outcome::Success;
        let load_and_work = |input: &Input| {
            let result = loader.load(input).and_then(|loaded| {
                let result = work(&loaded);
                if inputs.len() == 1 {
                    // The process is about to end, which frees the module faster.
                    std::mem::forget(loaded);
                }
                result
            });
            progress.inc(1);
            result
        };
        let ended = batch::in_order(inputs, load_and_work, |input, result| {
            progress.suspend(|| {
                if let Err(failure) = &result {
                    text::failure(&input.name, failure);
                    outcome = Outcome::Failure;
                }
                emit(&input.name, result)
            })
        });
        progress.finish_and_clear();
        ended.map(|()| outcome)
    }

    /// The flags that can change a batch's rows and differ from their defaults.
    pub fn settings(&self) -> Vec<String> {
        let level = self.opt_level.map(|level| format!("-O{level}"));
        let tools = self.tool.iter().map(|(language, program)| format!("--tool={}={program}", language.name()));
        let flags = self.flag.iter().map(|(language, flag)| format!("--flag={}={flag}", language.name()));
        let for_all = (!self.compiler_flags.is_empty()).then(|| format!("-- {}", self.compiler_flags.join(" ")));
        level.into_iter().chain(tools).chain(flags).chain(for_all).collect()
    }

    fn loader(&self) -> Loader {
        let for_all = self.compiler_flags.iter().map(|flag| (None, flag.clone()));
        let for_one = self.flag.iter().map(|(language, flag)| (Some(*language), flag.clone()));
        let toolchain = Toolchain {
            opt_level: self.opt_level,
            timeout: Duration::from_secs(self.timeout),
            tools: self.tool.clone(),
            flags: for_all.chain(for_one).collect(),
            found: Default::default(),
        };
        Loader { toolchain, max_megabytes: self.max_size }
    }
}

fn for_language(argument: &str) -> std::result::Result<(Language, String), String> {
    let parsed =
        argument.split_once('=').and_then(|(name, value)| Some((Language::from_str(name, true).ok()?, value.into())));
    parsed.ok_or_else(|| "it must start with c=, c++=, fortran=, rust= or bitcode=".into())
}

/// Drawn only if standard error is a terminal.
fn progress_bar(inputs: usize) -> ProgressBar {
    if inputs < 2 {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{bar:40.cyan/dim} {pos}/{len} files, {eta} left");
    ProgressBar::new(inputs as u64).with_style(style.expect("the template is valid"))
}
