//! The loops that scopkit and LLVM's Polly model in the same IR: `cargo bench --bench coverage -- PATH..`.

#[path = "support/corpus.rs"]
mod corpus;

use std::collections::BTreeSet;
use std::error::Error;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use clap::Parser;
use regex::Regex;
use scopkit::query::{Function, Paths, Reach, Reachability};
use scopkit::{FunctionReport, LoopStatus, Module, Options};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Polly finds nothing in unoptimised IR, so that first gets the passes that it relies on.
const CANONICALISE: &str = "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,reassociate,\
    loop(loop-rotate)),cgscc(inline),function(sroa,simplifycfg,instcombine<no-verify-fixpoint>,loop(indvars))";
const MODEL: [&str; 4] =
    ["-passes=polly-custom<scops>", "-polly-print-scops", "-polly-process-unprofitable", "-disable-output"];

#[derive(Parser)]
struct Args {
    /// Files or folders of source or IR
    #[arg(default_values = corpus::LIBRARIES)]
    paths: Vec<PathBuf>,
    /// The optimisation levels of source. 0 leaves out C++ and Rust
    #[arg(short = 'O', default_value = "1", value_delimiter = ',')]
    levels: Vec<u8>,
    /// Only the functions whose IR names match
    #[arg(long, default_value = "")]
    function: Regex,
    /// An `opt` that has Polly built in, from LLVM 22 or later
    #[arg(long, default_value = "opt-22")]
    opt: String,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// The headers of the affine loops of one SCoP.
struct Scop {
    function: String,
    loops: BTreeSet<String>,
    is_exact: bool,
}

/// Loops, those that are modelled, functions with loops, and those that one exact SCoP holds whole.
#[derive(Clone, Copy, Default)]
struct Tally([usize; 4]);

impl Tally {
    fn add(&mut self, functions: &[FunctionReport], scops: &[Scop]) {
        for function in functions.iter().filter(|function| !function.loops.is_empty()) {
            let own = || scops.iter().filter(|scop| scop.function == function.name);
            let modelled: BTreeSet<_> = own().flat_map(|scop| &scop.loops).collect();
            let is_whole = own().any(|scop| scop.is_exact && scop.loops.len() == function.loops.len());
            let counts = [function.loops.len(), modelled.len(), 1, is_whole.into()];
            self.0.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
    }
}

fn main() -> ExitCode {
    compare(&Args::parse()).map_or_else(
        |why| {
            eprintln!("error: {why}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn compare(args: &Args) -> Result<()> {
    println!("{:>16}{:>16}{:>16}{:>16}", "loops: scopkit", "Polly", "whole: scopkit", "Polly");
    let print = |[ours, theirs]: [Tally; 2], label: &str| {
        let cell = |tally: Tally, at: usize| format!("{} of {}", tally.0[at + 1], tally.0[at]);
        println!("{:>16}{:>16}{:>16}{:>16}  {label}", cell(ours, 0), cell(theirs, 0), cell(ours, 2), cell(theirs, 2));
    };
    let analyze =
        |module: &Module| scopkit::analyze_matching(module, &Options::default(), |it| args.function.is_match(it));
    for &level in &args.levels {
        let mut total = [Tally::default(); 2];
        for path in &args.paths {
            let mut row = [Tally::default(); 2];
            for loaded in corpus::modules(path, level)? {
                let functions = analyze(&loaded.module);
                let ours: Vec<_> = functions.iter().flat_map(of_scopkit).collect();
                // Only the names of its loops are taken from this second analysis.
                let prepared = prepared(loaded.module.text(), level, args)?;
                let their_functions = analyze(&prepared);
                let theirs = of_polly(&prepared, &their_functions, args)?;
                for tallies in [&mut row, &mut total] {
                    tallies[0].add(&functions, &ours);
                    tallies[1].add(&their_functions, &theirs);
                }
            }
            print(row, &path.display().to_string());
        }
        print(total, &format!("all at -O{level}"));
    }
    Ok(())
}

/// A SCoP counts only if it has an example, which shows that a real input meets its assumptions.
fn of_scopkit(function: &FunctionReport) -> impl Iterator<Item = Scop> {
    function.scops.iter().enumerate().filter(|(_, scop)| scop.example.is_some()).map(|(index, scop)| {
        let loops = function.loops.iter().filter(|it| it.scop == Some(index) && it.status == LoopStatus::Affine);
        Scop {
            function: function.name.clone(),
            loops: loops.map(|it| it.header.clone()).collect(),
            is_exact: scop.statements.iter().flat_map(|it| &it.accesses).all(|access| access.exact),
        }
    })
}

/// A module as Polly likes it best. No SCoP of Polly's may hold the entry block, so `prepare` splits that.
fn prepared(text: &str, level: u8, args: &Args) -> Result<Module> {
    let mut text = text.to_owned();
    if level == 0 {
        let unprotected = Regex::new(r" (noinline|optnone)\b")?.replace_all(&text, " \"$1\"");
        text = opt(&unprotected, &["-S", &format!("-passes={CANONICALISE}")], args)?;
    }
    Ok(Module::parse(opt(&text, &["-S", "-passes=polly-custom<prepare>"], args)?)?)
}

/// The SCoPs that Polly prints with invariant load hoisting and without, since either may find more.
fn of_polly(module: &Module, functions: &[FunctionReport], args: &Args) -> Result<Vec<Scop>> {
    let heading = Regex::new(r"^.*region: '(.*) => (.*)' in function '(.*)':\n\s+Function:")?;
    let mut scops = Vec::new();
    for hoisting in [false, true] {
        let flags =
            [format!("-polly-invariant-load-hoisting={hoisting}"), format!("-polly-only-func=.*{}", args.function)];
        let printed = opt(module.text(), &[&MODEL[..], &[&flags[0], &flags[1]]].concat(), args)?;
        for part in printed.split("Printing analysis") {
            let Some((_, [entry, exit, name])) = heading.captures(part).map(|it| it.extract()) else { continue };
            let Some(report) = functions.iter().find(|it| it.name == name) else { continue };
            let loops = loops_between(module, report, entry, exit)?;
            scops.push(Scop { function: name.into(), loops, is_exact: !part.contains("MayWrite") });
        }
    }
    Ok(scops)
}

/// The loops whose header and a back edge lie in a region.
fn loops_between(module: &Module, report: &FunctionReport, entry: &str, exit: &str) -> Result<BTreeSet<String>> {
    let function = Function::find(module, &report.name)?;
    // A region that ends by returning has no block for its exit.
    let (entry, exit) = (function.block(entry)?, function.block(exit).ok());
    let (reachability, paths) =
        (Reachability::new(&function), exit.into_iter().fold(Paths::all(&function), Paths::exclude));
    let mut loops = BTreeSet::new();
    for each in &report.loops {
        let header = function.block(&each.header)?;
        let reaches = |from| reachability.query(from, header.start(), &paths) != Reach::Unreachable;
        if reaches(entry.start()) && Some(header) != exit && header.successors().any(|next| reaches(next.start())) {
            loops.insert(each.header.clone());
        }
    }
    Ok(loops)
}

fn opt(text: &str, flags: &[&str], args: &Args) -> Result<String> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, text)?;
    let ran = Command::new(&args.opt).args(flags).arg(file.path()).output();
    let output = ran.map_err(|error| format!("cannot run {}: {error}", args.opt))?;
    if !output.status.success() {
        return Err(format!("{} failed: {}", args.opt, String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
