//! Small programs on which a plausible shortcut gives a wrong model.

use scopkit::model::AccessKind::{Read, Write};
use scopkit::model::Parallelism::{self, Reduction, Sequential};
use scopkit::{FunctionReport, Module, Options, Verdict, VerifyOptions};

use super::sets::{assert_access, assert_allows};
use super::{compile, inexact, scalars, whole};

fn fixture(name: &str) -> Module {
    let path = format!("{}/tests/fixtures/regressions/{name}.ll", env!("CARGO_MANIFEST_DIR"));
    Module::parse(std::fs::read_to_string(path).unwrap()).unwrap()
}

fn parallelism(module: &Module) -> Vec<Parallelism> {
    let mut function = scopkit::analyze(module, &Options::default()).remove(0);
    function.compute_dependences(&Options::default());
    function.loops.iter().map(|it| it.parallelism.unwrap()).collect()
}

#[test]
fn a_block_after_a_second_exit_keeps_the_condition_of_the_first() {
    let scop = whole(&fixture("second_exit"));
    assert_allows(&scop, "-9 <= n <= 9 and -9 <= flag <= 9");
    assert_access(&scop, Read, "[] -> A[n] : n > 0 and flag < 0");
}

#[test]
fn a_counter_with_a_symbolic_step_has_the_right_value_after_its_loop() {
    let scop = whole(&fixture("symbolic_step"));
    // Only an exact subscript makes `verify` compare the row.
    assert!(inexact(&scop).is_empty());
    assert_allows(&scop, "1 <= step <= 100");
}

#[test]
fn copying_a_scalar_to_itself_does_not_kill_its_value() {
    let module = fixture("self_copy");
    let scop = whole(&module);
    assert_eq!(scalars(&scop).len(), 1);
    assert_eq!(parallelism(&module), [Reduction, Reduction]);
}

#[test]
fn a_value_that_changes_on_one_edge_of_a_join_is_a_scalar() {
    let scop = whole(&fixture("join_phi"));
    let name = &scalars(&scop)[0].name;
    assert_access(&scop, Write, &format!("[i, j] -> {name}[] : 0 <= i < k and i < n and 0 <= j < n"));
    assert_access(&scop, Read, &format!("[i] -> {name}[] : i = 0 or 0 < i <= n"));
}

fn of_loop(body: &str) -> Vec<Parallelism> {
    let source = format!(
        "int f(int n, int *restrict x, int *restrict a, int *restrict b) {{
           int s = 0; for (int i = 0; i < n; i++) {{ {body} }} return s;
         }}"
    );
    parallelism(&compile(&source, &[]))
}

#[test]
fn an_update_that_doubles_or_shows_its_running_value_is_no_reduction() {
    assert_eq!(of_loop("*x = *x + a[i];"), [Reduction]);
    assert_eq!(of_loop("*x = *x + *x + a[i];"), [Sequential]);
    assert_eq!(of_loop("s += a[i]; *x = s; s += b[i];"), [Sequential]);
}

#[test]
fn a_step_that_is_only_guessed_does_not_make_a_scalar_redundant() {
    let scop = whole(&fixture("guessed_step"));
    let name = &scalars(&scop)[0].name;
    assert_access(&scop, Read, &format!("[i] -> {name}[] : 0 <= i < n"));
}

#[test]
fn a_run_that_is_cut_short_on_its_way_refutes_no_model() {
    let module = fixture("endless_wait");
    let scop = scopkit::analyze(&module, &Options::default()).remove(0).scops.remove(0);
    assert_access(&scop, Write, "[i] -> A[1] : 0 <= i < 3");
    for seed in 0..8 {
        let mut options = VerifyOptions::default();
        options.seed = seed;
        let verdict = scopkit::verify(&module, "f", &scop, &options);
        assert!(!matches!(verdict, Verdict::Mismatch { .. }), "seed {seed}: {verdict}");
    }
}

#[test]
fn the_rows_of_a_pointer_say_nothing_of_the_array_that_it_is_joined_to() {
    let scop = whole(&fixture("joined_rows"));
    assert_allows(&scop, "B_distance = 4000");
    assert_access(&scop, Write, "[i] -> A[any] : 0 <= 4i < B_distance");
}

#[test]
fn a_loop_that_leaves_an_earlier_running_value_is_no_reduction() {
    for update in ["old = s; s += a[i];", "old = s; if (a[i] > s) s = a[i];", "s += a[i]; old = s; s += a[n + i];"] {
        for (result, verdict) in [("s", Reduction), ("old", Sequential)] {
            let body = format!("int s = 0, old = 0; for (int i = 0; i < n; i++) {{ {update} }} return {result};");
            let module = compile(&format!("int f(int n, int *a) {{ {body} }}"), &["-O1"]);
            assert_eq!(parallelism(&module), [verdict], "{body}");
        }
    }
}

#[test]
fn a_last_but_one_value_orders_even_two_iterations() {
    let text = include_str!("../../fixtures/regressions/last_but_one.ll").replace("%next, %n", "%next, 2");
    assert_eq!(parallelism(&Module::parse(text).unwrap()), [Sequential]);
}

#[test]
fn a_loop_that_leaves_its_last_but_one_value_is_not_parallel() {
    let module = fixture("last_but_one");
    assert_eq!(parallelism(&module), [Sequential]);
    let saved = serde_json::to_string(&scopkit::analyze(&module, &Options::default())[0]).unwrap();
    let mut function: FunctionReport = serde_json::from_str(&saved).unwrap();
    function.compute_dependences(&Options::default());
    assert_eq!(function.loops[0].parallelism, Some(Sequential));
}
