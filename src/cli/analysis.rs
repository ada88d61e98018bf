//! The flags that steer the analysis.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use regex::Regex;
use scopkit::{FunctionReport, Options};

use super::{Error, Result, text};
use crate::input::Loaded;

#[derive(clap::Args)]
#[command(next_help_heading = "Analysis")]
pub struct AnalysisArgs {
    /// Only the functions whose IR name or demangled name matches
    #[arg(short, long, value_name = "REGEX")]
    pub function: Option<Regex>,
    /// Reject what would otherwise be approximated
    #[arg(long)]
    exact: bool,
    /// List every obstacle of a loop, not only the first
    #[arg(long)]
    keep_going: bool,
    /// Keep only SCoPs with at least two loops
    #[arg(long)]
    profitable: bool,
    /// An affine condition on parameters that you vouch for, such as 'n >= 1'; may be repeated
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true)]
    pub context: Vec<String>,
    /// A fact about data that you vouch for: distinct=ARRAY (it has no duplicates) or checks-pass; may be repeated
    #[arg(long, value_name = "FACT")]
    assume: Vec<String>,
    /// What one statement holds
    #[arg(long, value_enum, value_name = "UNIT", default_value = "blocks")]
    statements: StatementUnit,
    /// Also give what the statements compute: as trees in JSON, and as code in an export
    #[arg(long)]
    bodies: bool,
    /// Show the time of each phase on standard error
    #[arg(long)]
    pub timings: bool,
    /// The deepest loop nest that one SCoP may hold
    #[arg(long, value_name = "N", default_value_t = Options::default().max_depth, help_heading = "Limits")]
    max_depth: u32,
    /// The steps of constraint solving that one region may take
    #[arg(long, value_name = "STEPS", default_value_t = Options::default().max_work, help_heading = "Limits")]
    max_work: u64,
    /// The budget for the verdicts and dependences of one SCoP, in isl's operations; 0 for no limit
    #[arg(long, value_name = "N", default_value_t = Options::default().max_isl_operations, help_heading = "Limits")]
    max_isl_operations: u64,
    #[arg(skip)]
    pub published_only: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum StatementUnit {
    /// All instructions that always run together
    Blocks,
    /// One assignment of the source, named S0, S1, ..
    Source,
}

/// Checked settings, and the time spent under them.
pub struct Analyzer<'a> {
    args: &'a AnalysisArgs,
    pub options: Options,
    start: Instant,
    /// The names of `--context` that no input so far has a parameter for. `None` before the first input.
    unmatched: Mutex<Option<Vec<String>>>,
    /// Whether `--function` has let any function through.
    has_match: AtomicBool,
    library_functions: AtomicUsize,
    phases: Mutex<Vec<(&'static str, Duration)>>,
}

impl AnalysisArgs {
    pub fn analyzer(&self) -> Result<Analyzer<'_>> {
        let options = Options {
            exact: self.exact,
            keep_going: self.keep_going,
            profitable_only: self.profitable,
            context: self.context.clone(),
            assume: self.assume.clone(),
            max_depth: self.max_depth,
            max_work: self.max_work,
            max_isl_operations: self.max_isl_operations,
            source_statements: self.statements == StatementUnit::Source,
            bodies: self.bodies,
            published_only: self.published_only,
        };
        options.check().map_err(Error::Usage)?;
        Ok(Analyzer {
            args: self,
            options,
            start: Instant::now(),
            unmatched: Mutex::default(),
            has_match: AtomicBool::new(false),
            library_functions: AtomicUsize::new(0),
            phases: Mutex::default(),
        })
    }
}

impl Analyzer<'_> {
    /// Whether `--function` lets this name through.
    pub fn wants(&self, name: &str) -> bool {
        self.args.function.as_ref().is_none_or(|pattern| pattern.is_match(name))
    }

    pub fn analyze(&self, loaded: &Loaded) -> Vec<FunctionReport> {
        self.analyze_into(loaded, |function| function)
    }

    /// What `finish` makes of each function's report, in parallel.
    pub fn analyze_into<T: Send>(&self, loaded: &Loaded, finish: impl Fn(FunctionReport) -> T + Sync) -> Vec<T> {
        self.unmatched().get_or_insert_with(|| self.options.unmatched_names([]));
        let finish = |function: FunctionReport| {
            for name in function.scops.iter().flat_map(|scop| &scop.context_names) {
                self.unmatched().iter_mut().for_each(|names| names.retain(|other| other != name));
            }
            finish(function)
        };
        let (functions, timings) = loaded.analyze_into(&self.options, |name| self.wants(name), finish);
        if self.args.timings {
            self.record(loaded.phases.into_iter().chain(timings.phases()));
        }
        self.has_match.fetch_or(!functions.is_empty(), Ordering::Relaxed);
        self.library_functions.fetch_add(loaded.library_functions_with_loops(), Ordering::Relaxed);
        functions
    }

    fn unmatched(&self) -> MutexGuard<'_, Option<Vec<String>>> {
        self.unmatched.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work` as a phase that `--timings` shows.
    pub fn timed<T>(&self, phase: &'static str, work: impl FnOnce() -> T) -> T {
        if !self.args.timings {
            return work();
        }
        let start = Instant::now();
        let result = work();
        self.record([(phase, start.elapsed())]);
        result
    }

    /// Says what was left out and which flags had no effect, and shows the timings if they were asked for.
    pub fn finish(self) {
        let unmatched = self.unmatched.into_inner().unwrap_or_else(PoisonError::into_inner);
        let is_fruitless = unmatched.is_some() && !self.has_match.into_inner();
        if let Some(pattern) = self.args.function.as_ref().filter(|_| is_fruitless) {
            text::note(format_args!(
                "warning: no function matches `{pattern}`. The compiler may have inlined it into its callers, or dropped it as unused: try -O0"
            ));
        }
        let left_out = self.library_functions.into_inner();
        if left_out > 0 && (is_fruitless || self.args.function.is_none()) {
            let functions = text::counted(left_out, "library function");
            text::note(format_args!("note: left out the loops of {functions}; --keep-library shows them"));
        }
        for name in unmatched.into_iter().flatten() {
            text::note(format_args!(
                "warning: `{name}` in --context names no parameter of any SCoP, or several members; its conditions were ignored"
            ));
        }
        if self.args.timings {
            let phases = self.phases.into_inner().unwrap_or_else(PoisonError::into_inner);
            for (phase, time) in phases.into_iter().chain([("wall clock", self.start.elapsed())]) {
                text::note(format_args!("{phase:<14}{:>10.1} ms", time.as_secs_f64() * 1e3));
            }
        }
    }

    fn record(&self, spent: impl IntoIterator<Item = (&'static str, Duration)>) {
        let mut phases = self.phases.lock().unwrap_or_else(PoisonError::into_inner);
        for (phase, time) in spent {
            match phases.iter_mut().find(|(known, _)| *known == phase) {
                Some((_, total)) => *total += time,
                None => phases.push((phase, time)),
            }
        }
    }
}
