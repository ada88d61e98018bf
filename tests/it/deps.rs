//! `scopkit deps`, from IR to verdicts.

use serde_json::{Value, json};

use crate::support::{Folder, assert_contains, scopkit};

pub const MATMUL: &str = "examples/matmul.ll";
pub const LOOPS: &str = "tests/fixtures/deps/loops.ll";

fn function(path: &str, name: &str, flags: &[&str]) -> Value {
    let run = scopkit(&[&["deps", path, "--format", "json", "--function", name], flags].concat());
    run.exits(0).json()["files"][0]["functions"][0].take()
}

fn only_loop(name: &str, flags: &[&str]) -> Value {
    function(LOOPS, name, flags)["loops"][0].take()
}

#[test]
fn a_matrix_product_with_a_phi_accumulator_has_two_parallel_loops_around_a_reduction() {
    let loops = &function(MATMUL, "matmul", &[])["loops"];
    assert_eq!([0, 1, 2].map(|at| &loops[at]["parallelism"]), ["parallel", "parallel", "reduction"]);
    let reduction = &loops[2]["reductions"][0];
    assert_eq!((&reduction["operator"], &reduction["needs_reassociation"]), (&json!("fadd"), &json!(true)));
    assert!(loops[1]["private"].as_array().unwrap().contains(&reduction["array"]));
    assert_contains(&scopkit(&["deps", MATMUL]).exits(0).stdout, "needs floating-point reassociation");
}

#[test]
fn a_sequential_loop_names_its_dependence_and_the_distance() {
    let report = only_loop("shift", &[]);
    let dependence = &report["blocked_by"]["dependence"];
    assert_eq!([&report["parallelism"], &dependence["kind"], &dependence["array"]], ["sequential", "raw", "A"]);
    assert_eq!(dependence["distance"], json!([{"min": 2, "max": 2}]));
    assert_contains(&scopkit(&["deps", LOOPS]).exits(0).stdout, "distance (2)");
}

#[test]
fn a_context_can_remove_a_dependence() {
    assert_eq!(only_loop("offset", &[])["parallelism"], "sequential");
    assert_eq!(only_loop("offset", &["--context", "gap >= last"])["parallelism"], "parallel");
}

#[test]
fn a_name_in_a_context_that_matches_no_parameter_is_warned_of() {
    let warnings = |context| scopkit(&["deps", LOOPS, "--context", context]).exits(0).stderr;
    assert_contains(&warnings("gpa >= last"), "warning: `gpa` in --context names no parameter");
    assert_eq!(warnings("gap >= last"), "");
}

#[test]
fn a_sum_is_a_reduction_unless_its_partial_values_are_used() {
    let total = only_loop("total", &[]);
    assert_eq!(total["parallelism"], "reduction");
    assert_eq!(total["reductions"][0]["needs_reassociation"], false);
    assert_eq!(only_loop("prefix", &[])["parallelism"], "sequential");
}

#[test]
fn what_is_not_known_is_sequential_and_says_why() {
    let scatter = only_loop("scatter", &[]);
    assert_contains(scatter["blocked_by"]["message"].as_str().unwrap(), "may carry WAW on B");
    assert_eq!(only_loop("wait", &[])["blocked_by"]["cause"], "rejected");

    let starved = function(LOOPS, "offset", &["--context", "gap >= last", "--max-isl-operations", "1"]);
    assert_eq!(
        [&starved["loops"][0]["parallelism"], &starved["loops"][0]["blocked_by"]["cause"]],
        ["sequential", "quota"]
    );
    let dependences = &starved["scops"][0]["dependences"];
    assert_eq!((&dependences["limit"], &dependences["approximated"]), (&json!("budget"), &json!(["A"])));
}

#[test]
fn classifying_loops_gives_the_verdicts_of_the_full_analysis() {
    let options = scopkit::Options::default();
    for text in [include_str!("../../examples/matmul.ll"), include_str!("../fixtures/deps/loops.ll")] {
        for mut quick in scopkit::analyze(&scopkit::Module::parse(text).unwrap(), &options) {
            let mut full = quick.clone();
            quick.classify_loops(&options);
            full.compute_dependences(&options);
            for (quick, full) in quick.loops.iter().zip(&full.loops) {
                assert!(quick.parallelism.is_some());
                assert_eq!((quick.parallelism, &quick.reductions), (full.parallelism, &full.reductions));
            }
        }
    }
}

/// Holds the verdict on each loop of a source file against the comment that ends its line.
fn check_marks(name: &str) {
    let path = format!("tests/fixtures/deps/{name}");
    let source = std::fs::read_to_string(&path).unwrap();
    let marks = (1..).zip(source.lines()).filter_map(|(number, line)| Some((number, line.split_once(" // ")?.1)));
    let marks: Vec<(u32, &str)> = marks.collect();
    assert!(!marks.is_empty());
    for level in ["-O0", "-O1"] {
        let report = scopkit(&["deps", &path, level, "--format", "json"]).exits(0).json();
        let functions = report["files"][0]["functions"].as_array().unwrap();
        let loops: Vec<_> = functions.iter().flat_map(|it| it["loops"].as_array().unwrap()).collect();
        for &(line, mark) in &marks {
            let found = loops.iter().find(|it| it["source"]["line"] == line).expect("the loop is reported");
            assert_eq!(found["parallelism"], mark, "{name}:{line} at {level}");
        }
    }
}

#[test]
fn reductions_are_found_as_people_write_them() {
    check_marks("reductions.c");
}

#[test]
fn updates_whose_order_matters_are_no_reductions() {
    check_marks("not_reductions.c");
}

#[test]
fn it_says_which_loops_may_be_interchanged_tiled_or_fused() {
    let source = "void f(int n, float (*restrict a)[64], float (*restrict b)[64], float *restrict x) {
for (int i = 1; i < n; i++)
  for (int j = 1; j < n; j++) a[i][j] = a[i - 1][j] + a[i][j - 1];
for (int i = 1; i < n; i++)
  for (int j = 0; j < n - 1; j++) b[i][j] = b[i - 1][j + 1] + a[i][j];
for (int i = 1; i < n - 1; i++) x[i] = b[i + 1][0]; }";
    let text = Folder::with(&[("k.c", source)]).run(&["deps", "k.c"]).exits(0).stdout;
    let allowed: Vec<_> = text.lines().filter_map(|line| line.trim().strip_prefix("they allow ")).collect();
    assert_eq!(allowed, ["interchanging and tiling the loops at k.c:2, k.c:3", "fusing the loops at k.c:2, k.c:4"]);
}

#[test]
fn the_last_write_is_found_where_a_remainder_bounds_a_loop() {
    let source =
        "void f(long n, long *A) { for (long i = 0; i < n; i++) for (long j = 0; j < i % 2; j++) A[i % 2] = 0; }";
    let folder = crate::support::Folder::with(&[("a.c", source)]);
    assert!(folder.run(&["verify", "a.c", "--runs", "100"]).exits(0).stdout.contains("1 confirmed"));
}
