//! Counts what became of programs, and shrinks and reports those that failed.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::{env, fs};

use rayon::prelude::*;
use scopkit::{FunctionReport, Module, Options, analyze_matching};

/// Shrinking is slow, so only this many failures of each kind get it.
const SHRUNK_PER_KIND: usize = 2;
/// Some checks cost more than all others, so of the programs beyond the first few only one in so many gets them.
const SAMPLED_SEEDS: u64 = 100;
const SAMPLE_PERIOD: u64 = 128;

/// The seeds that `SCOPKIT_SEEDS` gives as `FIRST..END`, or else the first few.
pub fn seeds(few: u64) -> Range<u64> {
    let Ok(text) = env::var("SCOPKIT_SEEDS") else { return 0..few };
    let range = text.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    range.expect("SCOPKIT_SEEDS is a range such as 0..1000")
}

/// Where a run leaves its files.
pub fn folder() -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("random");
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// The program of a seed, as a function of a module.
pub struct Subject<'a> {
    pub module: &'a Module,
    pub name: &'a str,
    pub seed: u64,
}

impl Subject<'_> {
    /// The function, and those that were outlined from it.
    pub fn analyze(&self, options: &Options) -> Vec<FunctionReport> {
        let is_outlined = |rest: &str| rest.starts_with(['.', '_']) && rest.contains(".omp_outlined");
        let is_own =
            |other: &str| other.strip_prefix(self.name).is_some_and(|rest| rest.is_empty() || is_outlined(rest));
        analyze_matching(self.module, options, is_own)
    }

    /// Whether it gets the costly checks too.
    pub fn is_sampled(&self) -> bool {
        self.seed < SAMPLED_SEEDS || self.seed.is_multiple_of(SAMPLE_PERIOD)
    }
}

/// Checks one program.
pub type Judge = fn(&Subject, &mut Tally);

/// What became of some programs.
#[derive(Default)]
pub struct Tally {
    counts: BTreeMap<&'static str, u64>,
    /// A seed, and what went wrong with its program. The first line says which kind of failure it is.
    failures: Vec<(u64, String)>,
    /// That of the program that is being judged.
    seed: u64,
}

impl Tally {
    /// Judges the named functions of a module, each the program of a seed.
    pub fn of(judge: Judge, ir: &str, functions: &[(&str, u64)]) -> Self {
        let module = Module::parse(ir).unwrap_or_else(|error| panic!("{error} in\n{ir}"));
        let mut tally = Self::default();
        for &(name, seed) in functions {
            tally.seed = seed;
            tally.add("programs", 1);
            let subject = Subject { module: &module, name, seed };
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| judge(&subject, &mut tally))) {
                let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                tally.fail(format!("panic: {}", message.unwrap_or_default()));
            }
        }
        tally
    }

    pub fn add(&mut self, what: &'static str, count: u64) {
        *self.counts.entry(what).or_default() += count;
    }

    pub fn count(&self, what: &str) -> u64 {
        self.counts.get(what).copied().unwrap_or(0)
    }

    pub fn fail(&mut self, message: String) {
        self.failures.push((self.seed, message));
    }

    /// Prints the figures, and fails if anything went wrong or too little was checked.
    ///
    /// `shrink` is given a seed and a test of whether a module's named function still fails. It returns a module and that name.
    pub fn conclude(
        &self,
        label: &str,
        judge: Judge,
        shrink: impl Fn(u64, &dyn Fn(&str, &str) -> bool) -> (String, String) + Sync,
    ) {
        let figures: Vec<_> = self.counts.iter().map(|(what, count)| format!("{count} {what}")).collect();
        println!("{label}: {}; {} failed", figures.join(", "), self.failures.len());
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for failure in &self.failures {
            kinds.entry(kind(&failure.1)).or_default().push(failure);
        }
        for (kind, failures) in &kinds {
            let seeds: Vec<_> = failures.iter().map(|(seed, _)| seed).take(10).collect();
            println!("{} times, as with the seeds {seeds:?}: {kind}", failures.len());
            failures.par_iter().take(SHRUNK_PER_KIND).for_each(|&(seed, original)| {
                let failure = |ir: &str, name: &str| {
                    let mut messages = Self::of(judge, ir, &[(name, *seed)]).failures.into_iter().map(|it| it.1);
                    messages.find(|message| self::kind(message) == *kind)
                };
                let (ir, name) = shrink(*seed, &|ir, name| failure(ir, name).is_some());
                let path = folder().join(format!("{label}-{seed}.ll"));
                fs::write(&path, &ir).unwrap();
                println!("  {}: {}", path.display(), failure(&ir, &name).as_ref().unwrap_or(original));
            });
        }
        assert!(self.failures.is_empty(), "{} results are wrong or missing", self.failures.len());
        let [confirmed, not_run, kept] = ["SCoPs confirmed", "SCoPs not run", "SCoPs kept"].map(|it| self.count(it));
        assert!(2 * (confirmed + not_run + kept) > self.count("programs"), "most programs should hold a SCoP");
        assert!(kept < 4 * confirmed, "too few SCoPs were checked");
        assert!(4 * not_run <= confirmed, "over a fifth of the SCoPs were not run");
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |mut sum, tally| {
            tally.counts.into_iter().for_each(|(what, count)| sum.add(what, count));
            sum.failures.extend(tally.failures);
            sum
        })
    }
}

/// The plain words of a message's first line, without its names and numbers.
fn kind(message: &str) -> String {
    let line = message.lines().next().unwrap_or_default();
    let words = line.split(' ').map(|word| word.trim_end_matches([',', ':', ';']));
    words
        .filter(|word| word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_lowercase()))
        .collect::<Vec<_>>()
        .join(" ")
}
