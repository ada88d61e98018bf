//! Verdicts and models, through the public API.

mod approximation;
mod arrays;
mod assumptions;
mod callees;
mod choices;
mod chunks;
mod collapsed;
mod floats;
mod kernels;
mod memory_counters;
mod openmp;
mod optimised;
mod options;
mod real_runs;
mod regressions;
mod rejections;
mod remedies;
mod sets;
mod summaries;

use scopkit::model::Array;
use scopkit::{FunctionReport, LoopStatus, Module, Options, ScopInfo, Verdict, VerifyOptions};

use crate::support::{Folder, Run};

/// What the tests' C may call, so that it needs no headers.
const PRELUDE: &str =
    "void report(long); _Noreturn void abort(void); double sqrt(double); void *alloca(unsigned long);";

/// Compiles C for x86-64, by default unoptimised and with debug information. The source's lines keep their numbers.
#[track_caller]
pub fn compile(source: &str, flags: &[&str]) -> Module {
    let folder = Folder::with(&[("test.c", &format!("{PRELUDE} {source}"))]);
    let mut clang = std::process::Command::new("clang-22");
    clang.args(["--target=x86_64-linux-gnu", "-g", "-fno-discard-value-names", "-S", "-emit-llvm", "-o-", "test.c"]);
    Module::parse(Run::of(clang.args(flags).current_dir(folder.path(""))).exits(0).stdout).unwrap()
}

fn options(change: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    change(&mut options);
    options
}

/// The report on a module's first function, each of whose models `verify` has confirmed.
#[track_caller]
fn checked(module: &Module, options: &Options) -> FunctionReport {
    let function = scopkit::analyze(module, options).remove(0);
    for scop in &function.scops {
        let verdict = scopkit::verify(module, &function.name, scop, &VerifyOptions::default());
        assert!(matches!(verdict, Verdict::Confirmed { .. }), "{}: {verdict}", function.name);
    }
    function
}

/// The confirmed model of a module's first function, which must be one SCoP with only affine loops.
#[track_caller]
fn whole(module: &Module) -> ScopInfo {
    let mut function = checked(module, &Options::default());
    assert!(function.loops.iter().all(|it| it.status == LoopStatus::Affine), "{:#?}", function.loops);
    assert_eq!(function.scops.len(), 1);
    function.scops.remove(0)
}

#[track_caller]
fn model(source: &str) -> ScopInfo {
    whole(&compile(source, &[]))
}

/// For each loop, its status and the code of its root cause, as in `rejected call`.
fn verdicts(function: &FunctionReport) -> Vec<String> {
    let verdicts = function.loops.iter().map(|it| (format!("{:?}", it.status).to_lowercase(), it.reasons.first()));
    verdicts.map(|(status, cause)| cause.map_or(status.clone(), |cause| format!("{status} {}", cause.code))).collect()
}

#[track_caller]
fn array<'a>(scop: &'a ScopInfo, name: &str) -> &'a Array {
    scop.arrays.iter().find(|array| array.name == name).unwrap_or_else(|| panic!("no `{name}` in {:#?}", scop.arrays))
}

fn scalars(scop: &ScopInfo) -> Vec<&Array> {
    scop.arrays.iter().filter(|array| array.base.is_none()).collect()
}

/// The arrays that have an access which is not exact.
fn inexact(scop: &ScopInfo) -> Vec<&str> {
    let accesses = scop.statements.iter().flat_map(|statement| &statement.accesses);
    let mut names: Vec<_> = accesses.filter(|access| !access.exact).map(|access| access.array.as_str()).collect();
    names.sort_unstable();
    names.dedup();
    names
}

fn assumes_disjoint(scop: &ScopInfo, a: &str, b: &str) -> bool {
    scop.assumed_disjoint.iter().any(|(first, second)| (first == a && second == b) || (first == b && second == a))
}
