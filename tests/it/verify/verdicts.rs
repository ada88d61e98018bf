//! `verify` refutes wrong verdicts and dependences, and confirms those of every kernel.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use scopkit::model::{Dependences, Parallelism};
use scopkit::{FunctionReport, Module, Options, Report, Verdict, VerifyOptions, verify_function};

use crate::random::{add_dependences, export_faults};
use crate::support::assert_contains;

const MATMUL: &str = include_str!("../../../examples/matmul.ll");

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

fn verdict(module: &Module, function: &FunctionReport, seed: u64) -> String {
    let mut options = VerifyOptions::default();
    options.seed = seed;
    verify_function(module, function, &options).remove(0).to_string()
}

/// A wrong result that release 0.1.0 wrote must fail in the given way, whatever the seed.
#[track_caller]
fn assert_refuted(fixture: &str, function: &str, difference: &str) {
    let read = |extension| fs::read_to_string(fixtures().join(format!("verify/wrong/{fixture}.{extension}"))).unwrap();
    let (module, report) = (Module::parse(read("ll")).unwrap(), serde_json::from_str::<Report>(&read("json")).unwrap());
    let function = report.files[0].functions.iter().find(|it| it.name == function).unwrap();
    for seed in 0..3 {
        let verdict = verdict(&module, function, seed);
        assert!(verdict.starts_with("mismatch"), "{fixture}, {}, seed {seed}: {verdict}", function.name);
        assert_contains(&verdict, difference);
    }
}

#[test]
fn refutes_what_only_looks_like_a_reduction() {
    for (level, kernel) in [
        ("O0", "seeds_inner"),
        ("O1", "seeds_inner"),
        ("O0", "copied_through_if"),
        ("O1", "copied_through_if"),
        ("O0", "two_running_copies"),
        ("O0", "two_widths"),
        ("O1", "two_widths"),
        ("O1", "sliding_words"),
        ("O0", "last_value"),
    ] {
        let (fixture, function) = (format!("not_reductions.{level}"), format!("kernel_{kernel}"));
        assert_refuted(&fixture, &function, "is called a reduction, but running it in");
    }
}

#[test]
fn refutes_a_pair_of_arrays_that_is_not_assumed_disjoint() {
    assert_refuted("compared_pointer.O1", "kernel", "share memory, and are not assumed disjoint");
}

#[test]
fn refutes_a_function_that_is_taken_for_pure_by_its_name() {
    assert_refuted("own_round.O0", "kernel", "may have any effect");
}

#[test]
fn refutes_models_of_misread_ir() {
    assert_refuted("index_width", "k", "may have any effect");
    assert_refuted("named_address_space", "k", "writes 8 bytes");
    assert_refuted("operand_bundles", "k", "");
    assert_refuted("operand_bundles", "live", "no scalar carries it there");
}

/// Each of these is modelled rightly, and needs a seed that draws the misleading inputs.
#[test]
fn raises_no_false_alarm() {
    for (fixture, seed) in [
        ("flag_beside_maximum", 29201),
        ("cancelled_value", 55801),
        ("subscript_leaves_its_row", 80024),
        ("counter_beside_data_subscript", 86698),
        ("twin_of_a_private_value", 152589),
        ("choice_of_a_joined_pointer", 222077),
        ("counter_beside_a_test_of_data", 444309),
        ("product_that_underflows", 463093),
        ("minimum_with_an_unused_position", 639295),
        ("counter_under_a_test_of_data", 830717),
        ("stride_that_wraps", 950117),
    ] {
        let module =
            Module::parse(fs::read_to_string(fixtures().join(format!("verify/right/{fixture}.ll"))).unwrap()).unwrap();
        let mut function = scopkit::analyze(&module, &Options::default()).remove(0);
        function.compute_dependences(&Options::default());
        let verdict = verdict(&module, &function, seed);
        assert!(verdict.starts_with("confirmed"), "{fixture}: {verdict}");
    }
}

fn matmul() -> (Module, FunctionReport) {
    let module = Module::parse(MATMUL).unwrap();
    let mut function = scopkit::analyze(&module, &Options::default()).remove(0);
    function.compute_dependences(&Options::default());
    (module, function)
}

#[test]
fn refutes_a_loop_that_carries_a_dependence() {
    let (module, right) = matmul();
    assert_contains(&verdict(&module, &right, 0), "3 loops reordered");
    let mut wrong = right.clone();
    wrong.loops[2].parallelism = Some(Parallelism::Parallel);
    assert_contains(&verdict(&module, &wrong, 0), "is called parallel, but carries RAW on");
    let mut wrong = right;
    wrong.loops[0].private.clear();
    assert_contains(&verdict(&module, &wrong, 0), "is called parallel, but carries WA");
}

#[test]
fn refutes_dependences_that_lack_a_pair() {
    let (module, right) = matmul();
    let with = |edit: &dyn Fn(&mut Dependences)| {
        let mut wrong = right.clone();
        edit(wrong.scops[0].dependences.as_mut().unwrap());
        verdict(&module, &wrong, 0)
    };
    assert_contains(&with(&|all| all.war = "{ }".into()), "which is missing from the dependences");
    assert_contains(&with(&|all| all.reduction = all.raw.clone()), "which is said to only order a reduction");
    assert_contains(&with(&|all| all.edges.truncate(1)), "which is missing from the edges");
    let shorten = |all: &mut Dependences| {
        all.edges.iter_mut().flat_map(|edge| &mut edge.distance).for_each(|distance| distance.max = Some(0));
    };
    assert_contains(&with(&shorten), "whose distance lies outside that of its edge");
}

#[test]
fn is_only_partly_sure_if_most_statements_never_ran() {
    let text = fs::read_to_string(fixtures().join("verify/wrong/not_reductions.O0.ll")).unwrap();
    let module = Module::parse(text).unwrap();
    let mut function = scopkit::analyze(&module, &Options::default()).remove(0);
    assert!(verdict(&module, &function, 0).starts_with("confirmed"));
    (function.scops[0].assumptions, function.scops[0].example) = ("[n] -> { : n <= 0 }".into(), None);
    assert!(verdict(&module, &function, 0).starts_with("partly confirmed"));
}

#[test]
fn each_kernel_gets_dependences_and_exports_and_its_verdicts_hold() {
    let entries = walkdir::WalkDir::new(fixtures().join("kernels")).into_iter().map(|entry| entry.unwrap().into_path());
    let paths: Vec<_> = entries.filter(|path| path.extension().is_some_and(|it| it == "ll")).collect();
    assert!(paths.len() > 100);
    let faults_of = |path: &PathBuf| {
        let module = Module::parse(fs::read_to_string(path).unwrap()).unwrap();
        let (mut faults, mut options) = (Vec::new(), VerifyOptions::default());
        options.runs = 4;
        for mut function in scopkit::analyze(&module, &Options::default()) {
            faults.extend(add_dependences(&mut function, &Options::default()));
            faults.extend(export_faults(&function));
            let verdicts = verify_function(&module, &function, &options).into_iter();
            faults.extend(verdicts.filter(|it| !matches!(it, Verdict::Confirmed { .. })).map(|it| it.to_string()));
        }
        faults.into_iter().map(|fault| format!("{}: {fault}", path.display())).collect::<Vec<_>>()
    };
    let faults: Vec<_> = paths.par_iter().flat_map(faults_of).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
