//! What models gain from the analyses. Each test also has a case in which the gain would be wrong.

use serde_json::{Value, json};

use crate::support::{assert_contains, scopkit};

fn function(name: &str) -> Value {
    let args = ["model", "tests/fixtures/queries/models.ll", "--format", "json", "--function", &format!("^{name}$")];
    scopkit(&args).exits(0).json()["files"][0]["functions"][0].take()
}

/// The constraints in one of the sets of a function's first SCoP.
fn constraints(name: &str, set: &str) -> String {
    let function = function(name);
    let (_, rest) = function["scops"][0][set].as_str().unwrap().split_once(':').unwrap_or_default();
    rest.trim_matches([' ', '}']).to_owned()
}

#[test]
fn ranges_tighten_the_context() {
    assert_eq!(constraints("bounded", "context"), "0 <= n <= 80");
    assert_eq!(constraints("unbounded", "context"), "");
}

#[test]
fn ranges_discharge_wrap_assumptions() {
    assert_eq!(constraints("bounded", "assumptions"), "");
    assert_contains(&constraints("unbounded", "assumptions"), "n <= ");
}

#[test]
fn only_a_load_that_must_execute_is_marked_safe_to_hoist() {
    let function = function("hoisted");
    let loads = function["scops"][0]["invariant_loads"].as_array().unwrap();
    let marks: Value =
        loads.iter().map(|load| (load["array"].as_str().unwrap(), load["always_executed"].clone())).collect();
    assert_eq!(marks, json!({"first": true, "second": false}));
}

#[test]
fn only_an_assumption_that_must_execute_enters_the_context() {
    assert_eq!(constraints("assumed", "context"), "0 <= n <= 76");
}

#[test]
fn only_a_path_that_cannot_reach_a_return_is_an_error_path() {
    assert_eq!(function("aborts")["loops"][0]["status"], "affine");
    assert_contains(&constraints("aborts", "assumptions"), "len");
    assert_eq!(function("recovers")["loops"][0]["status"], "rejected");
}
