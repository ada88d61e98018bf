//! Hunts for wrong models and panics in random programs. `docs/testing.md` has the commands for long runs.

mod c;
mod directives;
mod generate;
mod guards;
mod judge;
mod kernel;
mod llvm;
mod machine;
mod orders;
mod schedules;
mod shrink;
mod tally;
mod tree;

use std::fs;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use rayon::prelude::*;
use scopkit::{Module, Options, analyze_matching};

use self::generate::generate;
pub use self::judge::{add_dependences, export_faults};
use self::kernel::Kernel;
use self::schedules::Rewrite;
use self::shrink::shrink;
use self::tally::{Judge, Tally, folder, seeds};
use self::tree::{Kind, Program};

/// One run of the compiler takes this many programs.
const KERNELS_PER_FILE: usize = 20;
/// How many a test draws, unless it is given seeds.
const C_PROGRAMS: u64 = 20;
const CALLS_PER_KERNEL: usize = 3;

#[test]
fn ir_programs_get_no_wrong_model() {
    check_ir_programs("ir", judge::judge, 100);
}

#[test]
fn c_programs_get_no_wrong_model_at_o0() {
    check_c_programs("c", judge::judge, "-O0", C_PROGRAMS);
}

#[test]
fn c_programs_get_no_wrong_model_at_o1() {
    check_c_programs("c", judge::judge, "-O1", C_PROGRAMS);
}

#[test]
fn c_programs_get_no_wrong_model_at_o2() {
    check_c_programs("c", judge::judge, "-O2", C_PROGRAMS);
}

#[test]
fn c_programs_get_no_wrong_model_with_openmp() {
    check_c_programs("c", judge::judge, "-O0 -fopenmp", C_PROGRAMS);
    check_c_programs("c", judge::judge, "-O1 -fopenmp", C_PROGRAMS);
}

#[test]
fn c_programs_are_defined_and_return_what_was_predicted() {
    c_seeds(C_PROGRAMS).par_chunks(KERNELS_PER_FILE).for_each(|seeds| {
        let kernels: Vec<_> = seeds.iter().map(|&seed| Kernel::new(seed, CALLS_PER_KERNEL)).collect();
        let source = folder().join(format!("programs-{}.c", seeds[0]));
        fs::write(&source, c::print(&kernels)).unwrap();
        build_and_run(&source, &["-fsanitize=undefined", "-fsanitize-trap=all", "-ffp-contract=off"]);
    });
}

#[test]
fn ir_programs_keep_their_results_in_new_orders() {
    check_ir_programs("orders", schedules::judge, 60);
}

#[test]
fn c_programs_keep_their_results_in_new_orders() {
    check_c_programs("orders", schedules::judge, "-O0", 60);
}

#[test]
fn optimised_c_programs_keep_their_results_and_valid_debug_information_in_new_orders() {
    check_c_programs("orders", schedules::judge, "-O1 -g", 40);
}

/// The interpreter ignores the metadata that new code gives to LLVM, and has no real threads.
#[test]
fn c_programs_keep_their_results_in_new_orders_when_compiled() {
    c_seeds(C_PROGRAMS).par_chunks(KERNELS_PER_FILE).for_each(|seeds| {
        let kernels: Vec<_> = seeds.iter().map(|&seed| Kernel::new(seed, CALLS_PER_KERNEL)).collect();
        let (mut rng, mut tally, mut options) = (Rng::with_seed(seeds[0]), Tally::default(), Options::default());
        let old = compile(&c::print(&kernels), &format!("-O{} -ffp-contract=off", rng.u8(..3)));
        let module = Module::parse(old.clone()).unwrap();
        options.source_statements = rng.bool();
        let functions = analyze_matching(&module, &options, |name| name.starts_with("kernel"));
        let new = Rewrite::draw(&module, &functions, &mut rng, false, &mut tally).unwrap().text;
        let [expected, actual] = [("old", old, "-O0"), ("new", new, "-O2")].map(|(version, ir, level)| {
            let path = folder().join(format!("{version}-{}.ll", seeds[0]));
            fs::write(&path, ir).unwrap();
            build_and_run(&path, &[level, "-fopenmp"])
        });
        assert_eq!(expected.lines().zip(actual.lines()).find(|(old, new)| old != new), None, "seeds from {}", seeds[0]);
    });
}

#[test]
fn shrinking_keeps_only_what_the_failure_needs() {
    let fails = |program: &Program| llvm::print(program).contains("call void @llvm.memmove");
    let mut programs = (0..).map(|seed| generate(&mut Rng::with_seed(seed)));
    let smallest = shrink(programs.find(fails).unwrap(), fails);
    let kinds: Vec<_> = smallest.body.iter().map(|statement| &statement.kind).collect();
    assert_eq!(kinds, [&Kind::Bulk("memmove")]);
    assert_eq!(
        llvm::print(&smallest).lines().filter(|line| line.starts_with("  ")).count(),
        2,
        "the call and a return"
    );
}

fn check_ir_programs(label: &str, judge: Judge, few: u64) {
    // A tenth are left as drawn, though they may never iterate or never end. `verify` spends long on those.
    let program =
        |seed| if seed % 10 == 0 { generate(&mut Rng::with_seed(seed)) } else { Kernel::new(seed, 1).program };
    let judge_seed = |seed| Tally::of(judge, &llvm::print(&program(seed)), &[("kernel", seed)]);
    let tally: Tally = seeds(few).into_par_iter().map(judge_seed).sum();
    tally.conclude(label, judge, |seed, fails| {
        let smallest = shrink(program(seed), |candidate| fails(&llvm::print(candidate), "kernel"));
        (llvm::print(&smallest), "kernel".into())
    });
}

fn check_c_programs(label: &str, judge: Judge, flags: &str, few: u64) {
    let judge_file = |seeds: &[u64]| {
        let kernels: Vec<_> = seeds.iter().map(|&seed| Kernel::new(seed, CALLS_PER_KERNEL)).collect();
        let functions: Vec<_> = kernels.iter().map(|kernel| kernel.name.as_str()).zip(seeds.iter().copied()).collect();
        Tally::of(judge, &compile(&c::print(&kernels), flags), &functions)
    };
    let tally: Tally = c_seeds(few).par_chunks(KERNELS_PER_FILE).map(judge_file).sum();
    tally.conclude(&format!("{label}{}", flags.replace(' ', "")), judge, |seed, fails| {
        let Kernel { name, program, .. } = Kernel::new(seed, CALLS_PER_KERNEL);
        let compiled = |program: &Program| {
            let uncalled = Kernel { name: name.clone(), program: program.clone(), runs: Vec::new() };
            compile(&c::print(&[uncalled]), flags)
        };
        (compiled(&shrink(program, |candidate| fails(&compiled(candidate), &name))), name)
    });
}

fn c_seeds(few: u64) -> Vec<u64> {
    seeds(few).collect()
}

/// The IR of a translation unit.
fn compile(text: &str, flags: &str) -> String {
    let source = tempfile::NamedTempFile::with_suffix(".c").unwrap();
    fs::write(&source, text).unwrap();
    output(clang(source.path()).args(flags.split(' ')).args([
        "-S",
        "-emit-llvm",
        "-fno-discard-value-names",
        "-o",
        "-",
    ]))
}

/// Fails with what LLVM has against a module.
fn assemble(ir: &str) -> Result<(), String> {
    let file = tempfile::NamedTempFile::with_suffix(".ll").unwrap();
    fs::write(&file, ir).unwrap();
    let output = Command::new("llvm-as-22").arg("--disable-output").arg(file.path()).output().unwrap();
    // Invalid debug information is only a warning.
    let complaint = String::from_utf8(output.stderr).unwrap();
    if output.status.success() && complaint.is_empty() { Ok(()) } else { Err(complaint) }
}

/// What a program prints.
fn build_and_run(source: &Path, flags: &[&str]) -> String {
    let scratch = tempfile::tempdir().unwrap();
    let binary = scratch.path().join("programs");
    output(clang(source).args(flags).args(["-lm", "-o"]).arg(&binary));
    output(Command::new(binary).env("OMP_NUM_THREADS", "3").env("OMP_WAIT_POLICY", "passive"))
}

fn clang(source: &Path) -> Command {
    let mut command = Command::new("clang-22");
    command.arg("-w").arg(source);
    command
}

/// What a command prints. It must succeed.
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    stdout
}
