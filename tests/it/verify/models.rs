//! `scopkit verify` confirms a right model, and catches each way in which one can be wrong.

use scopkit::{Module, Report, Verdict, VerifyOptions};

use super::edited;
use crate::support::{Folder, assert_contains};

const IR: &str = include_str!("../../fixtures/verify/row_sums.ll");
const MODEL: &str = include_str!("../../fixtures/verify/row_sums.json");

fn verdict(ir: &str, model: &str, seed: u64, runs: u32) -> Verdict {
    let report: Report = serde_json::from_str(model).unwrap();
    let function = &report.files[0].functions[0];
    let mut options = VerifyOptions::default();
    (options.seed, options.runs) = (seed, runs);
    scopkit::verify(&Module::parse(ir).unwrap(), &function.name, &function.scops[0], &options)
}

/// The edited model must fail in the given way, whatever the seed.
#[track_caller]
fn assert_caught_within(runs: u32, edits: &[(&str, &str)], difference: &str) {
    for seed in 0..4 {
        let verdict = verdict(IR, &edited(MODEL, edits), seed, runs);
        assert!(matches!(verdict, Verdict::Mismatch { .. }), "seed {seed}: {verdict}");
        assert_contains(&verdict.to_string(), difference);
    }
}

#[track_caller]
fn assert_caught(edits: &[(&str, &str)], difference: &str) {
    assert_caught_within(VerifyOptions::default().runs, edits, difference);
}

#[test]
fn confirms_the_right_model() {
    for seed in 0..8 {
        let verdict = verdict(IR, MODEL, seed, 16);
        let reached_all =
            matches!(&verdict, Verdict::Confirmed { runs: 8.., idle_statements, .. } if idle_statements.is_empty());
        assert!(reached_all, "seed {seed}: {verdict}");
    }
}

#[test]
fn catches_a_shifted_subscript() {
    let difference =
        "line 28 writes 8 bytes at B + 0, but the model has Store[0] next, whose line 28 writes B[1] at B + 8";
    assert_caught(&[("B[i]", "B[i + 1]")], difference);
}

#[test]
fn holds_an_inexact_access_against_its_own_instance() {
    assert_caught(&[("C[i]", "C[i + 1]")], "does not allow");
    assert_caught(&[("C[i]", "C[o] : 0 <= o < i")], "does not allow");
    assert!(matches!(verdict(IR, &edited(MODEL, &[("C[i]", "C[o]")]), 0, 16), Verdict::Confirmed { .. }));
}

#[test]
fn catches_a_bound_off_by_one() {
    assert_caught(&[("j < cols", "j <= cols")], "but the model has Add[0, ");
    assert_caught(&[("j < cols", "j < cols - 1")], "but the model has Store[0] next");
    assert_caught(&[("Store[i] : 0 <= i < n", "Store[i] : 0 <= i <= n")], "the run ends, but the model has Store[");
    assert_caught(&[("Start[i] : 0 <= i", "Start[i] : -1 <= i")], "the run has no iteration for Start[-1]");
}

#[test]
fn catches_swapped_statements() {
    assert_caught(&[("[i, 1, j]", "[i, 3, j]")], "line 21 reads 8 bytes at A + 0, but the model has Store[0] next");
}

#[test]
fn catches_instances_that_share_a_time() {
    assert_caught(&[("[i, 1, j]", "[i, 1, 0]")], "Add[0, 0] and Add[0, 1] have the same time");
}

#[test]
fn catches_a_lost_assumption() {
    assert_caught(&[("cols <= 10", "")], "A[0, 10] and A[1, 0] share memory");
}

#[test]
fn catches_a_lost_disjointness() {
    assert_caught_within(400, &[(r#"[["A", "rows"]]"#, "[]")], "");
}

#[test]
fn catches_a_context_that_excludes_real_values() {
    assert_caught_within(64, &[("{ : }", "{ : cols > 0 }")], "the context excludes these parameters");
}

#[test]
fn catches_a_lost_access() {
    let store =
        r#"{"kind": "write", "exact": true, "line": 23, "array": "A", "relation": "{ Add[i, j] -> A[i, j] }"},"#;
    assert_caught(&[(store, "")], "line 23 writes 8 bytes at A + 0, which is missing from the model");
}

#[test]
fn catches_a_lost_scalar() {
    for (line, instance) in [(28, "Store[i]"), (22, "Add[i, j]")] {
        let read = format!(
            r#"{{"kind": "read", "exact": true, "line": {line}, "array": "sum", "relation": "{{ {instance} -> sum[] }}"}},"#
        );
        assert_caught(&[(&read, "")], "but no scalar carries it there");
    }
}

#[test]
fn catches_an_error_path_that_no_assumption_excludes() {
    let ir = edited(
        IR,
        &[
            ("  br label %outer\ndone:", "  %bad = icmp eq i64 %i, 2\n  br i1 %bad, label %fail, label %outer\ndone:"),
            (
                "  ret void\n}",
                "  ret void\nfail:\n  call void @abort()\n  unreachable\n}\ndeclare void @abort() noreturn",
            ),
        ],
    );
    assert_contains(&verdict(&ir, MODEL, 0, 16).to_string(), "control leaves for %fail, although the assumptions hold");
    let guarded = edited(MODEL, &[("cols <= 10", "cols <= 10 and n <= 2")]);
    assert!(matches!(verdict(&ir, &guarded, 0, 16), Verdict::Confirmed { .. }));
}

#[test]
fn compares_the_start_of_a_huge_loop() {
    let ir = edited(IR, &[("slt i64 %i, %n", "slt i64 %i, 1000000000")]);
    let model = edited(MODEL, &[("i < n", "i < 1000000000")]);
    let right = verdict(&ir, &model, 0, 2);
    assert!(matches!(right, Verdict::Confirmed { runs, partial_runs, .. } if runs == partial_runs), "{right}");
    assert!(matches!(verdict(&ir, &edited(&model, &[("B[i]", "B[2i]")]), 0, 2), Verdict::Mismatch { .. }));
}

#[test]
fn finds_inputs_that_pass_a_guard_and_narrow_assumptions() {
    let guard = "  %magic = icmp eq i64 %cols, 7\n  br i1 %magic, label %outer, label %done\nouter:";
    let ir = edited(IR, &[("entry:\n  br label %outer\nouter:", guard), ("[ 0, %entry ]", "[ 0, %0 ]")]);
    let model = edited(MODEL, &[("j < cols", "j < 7"), ("cols <= 10", "n = 5cols + 2")]);
    assert!(matches!(verdict(&ir, &model, 0, 4), Verdict::Confirmed { .. }));
}

#[test]
fn says_why_nothing_ran() {
    let impossible = edited(MODEL, &[("cols <= 10", "2n = 2cols + 1")]);
    assert_eq!(verdict(IR, &impossible, 0, 1).to_string(), "not run: found no inputs that satisfy the assumptions");
    let dividing = edited(IR, &[("%n = load i64, ptr %rows", "%n = udiv i64 1, 0")]);
    assert_contains(&verdict(&dividing, MODEL, 0, 1).to_string(), "undefined behaviour: line 11 divides by zero");
}

#[test]
fn a_malformed_model_is_a_mismatch() {
    assert_caught(&[("%keep", "%kept")], "the function has no block `%kept`");
    assert_caught(&[(r#""name": "%cols""#, r#""name": "%j""#)], "`%j` has no value on entry");
    assert_caught(&[("-> B[i]", "-> B[i, 0]")], "wrong number of dimensions");
    assert_caught(&[("-> B[i]", "-> C[i]")], "does not lead to the array `B`");
    assert_caught(&[("0 <= j <", "0 <= j < <")], "syntax error");
}

#[test]
fn the_command_reports_verdicts_and_repeats_a_seed() {
    let wrong = edited(MODEL, &[("B[i]", "B[i + 1]")]);
    let folder =
        Folder::with(&[("moved.ll", IR), ("right.json", MODEL), ("wrong.json", &wrong), ("cut.json", &MODEL[..99])]);
    let run = |model, more: &[&str]| folder.run(&[&["verify", "moved.ll", "--model", model], more].concat());

    let right = run("right.json", &["--seed", "5"]).exits(0).stdout;
    assert_contains(&right, "row_sums, SCoP 0 at %outer: confirmed: ");
    assert_contains(&right, "1 SCoP: 1 confirmed, 0 mismatched, 0 not run (seed 5)");
    assert_eq!(right, run("right.json", &["--seed", "5", "--jobs", "1"]).stdout);

    let wrong = run("wrong.json", &["--format", "json"]).exits(1).json();
    let scop = &wrong["files"][0]["scops"][0];
    assert_eq!((&scop["verdict"], &scop["parameters"][1][0]), (&"mismatch".into(), &"cols".into()));
    assert_eq!(wrong["total"]["mismatch"], 1);

    assert_contains(&run("wrong.json", &["--function", "other"]).exits(0).stdout, "0 SCoPs");
    assert_contains(&run("cut.json", &[]).exits(1).stderr, "cut.json: not a result of `scopkit model --format json`");
}

#[test]
fn a_difference_in_dead_code_is_no_mismatch() {
    let ir = edited(IR, &[("entry:\n  br label %outer", "entry:\n  br i1 false, label %outer, label %done")]);
    assert!(matches!(verdict(&ir, MODEL, 0, 2), Verdict::Confirmed { .. }));
    let steered = verdict(&ir, &edited(MODEL, &[("B[i]", "B[i + 1]"), ("cols <= 10", "n > 0")]), 0, 2).to_string();
    assert_contains(&steered, "not run: only runs that may be impossible were found, with a mismatch for n = ");
}

#[test]
fn constant_bounds_do_not_drive_pointers_together() {
    let ir =
        edited(IR, &[("slt i64 %i, %n", "slt i64 %i, 100"), ("slt i64 %j, %cols", "slt i64 %j, 1"), (" noalias", "")]);
    let pairs = r#"[["A", "rows"], ["B", "rows"], ["C", "rows"], ["A", "B"], ["A", "C"], ["B", "C"]]"#;
    let model = edited(MODEL, &[("i < n", "i < 100"), ("j < cols", "j < 1"), (r#"[["A", "rows"]]"#, pairs)]);
    for seed in 0..4 {
        assert!(matches!(verdict(&ir, &model, seed, 1), Verdict::Confirmed { runs: 1, .. }), "seed {seed}");
    }
}

#[test]
fn confirms_the_analysis_on_the_fixture() {
    let run = crate::support::scopkit(&["verify", "tests/fixtures/verify/row_sums.ll"]).exits(0);
    assert_contains(&run.stdout, "1 SCoP: 1 confirmed");
}

#[test]
fn data_that_cancels_out_needs_no_scalar() {
    let integers = [("double", "i64"), ("0.0", "0"), ("fcmp ogt i64 %sum, 2.0", "icmp sgt i64 %sum, 2")];
    let read = r#"{"kind": "read", "exact": true, "line": 28, "array": "sum", "relation": "{ Store[i] -> sum[] }"},"#;
    let with = |total| {
        let ir = edited(&edited(IR, &integers), &[("fadd i64 %sum, %value", total)]);
        verdict(&ir, &edited(MODEL, &[(read, "")]), 0, 6)
    };
    assert!(matches!(with("sub i64 %value, %value"), Verdict::Confirmed { .. }));
    assert!(matches!(with("add i64 %value, %value"), Verdict::Mismatch { .. }));
}

#[test]
fn a_context_that_the_user_vouches_for_is_trusted() {
    let run = crate::support::scopkit(&["verify", "examples/gemm.ll", "--context", "n >= 3"]).exits(0);
    assert_contains(&run.stdout, "1 SCoP: 1 confirmed");
}

#[test]
fn made_up_addresses_are_as_low_as_real_ones() {
    let address = r#""parameters": [{"name": "at",
        "value": {"op": "ptrtoint", "type": "i64", "args": [{"op": "value", "type": "ptr", "name": "%B"}]}},"#;
    let bound = "[at, cols] -> { : cols <= 10 and 0 <= at <= 9007199254740992 }";
    let model = edited(MODEL, &[(r#""parameters": ["#, address), ("[n, cols] -> { : cols <= 10 }", bound)]);
    let verdict = verdict(IR, &model, 0, 8);
    assert!(matches!(verdict, Verdict::Confirmed { runs: 4.., .. }), "{verdict}");
}

#[test]
fn a_bound_on_steps_leaves_fewer_runs() {
    let (report, module): (Report, _) = (serde_json::from_str(MODEL).unwrap(), Module::parse(IR).unwrap());
    let (function, mut options) = (&report.files[0].functions[0], VerifyOptions::default());
    options.max_steps = Some(1000);
    let verdict = scopkit::verify(&module, &function.name, &function.scops[0], &options);
    assert!(matches!(verdict, Verdict::Confirmed { runs: 1..8, .. }), "{verdict}");
}

#[test]
fn an_inexact_access_may_have_an_address_that_wraps() {
    let source = "void f(int n, float *A, float *B, long k, long w, float *restrict C) {
        for (int i = 0; i < n; i++) if (B[i] > 0) C[i] = A[w * (k % -3)]; }";
    let folder = Folder::with(&[("a.c", source)]);
    assert_contains(&folder.run(&["verify", "a.c", "--runs", "600"]).exits(0).stdout, "1 confirmed");
}

#[test]
fn later_code_may_overwrite_a_row_s_pointer() {
    let source =
        "void f(float **rows, float *last, float *flag) { for (int i = 0; i < 3; i++) *last = *rows[i]; *flag = 0; }";
    let folder = Folder::with(&[("a.c", source)]);
    assert_contains(&folder.run(&["verify", "a.c", "--runs", "600"]).exits(0).stdout, "1 confirmed");
}
