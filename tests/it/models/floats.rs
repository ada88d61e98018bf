//! Floating-point arithmetic on counters and sizes.

use scopkit::Options;
use scopkit::model::AccessKind::Write;

use super::sets::{assert_access, assert_allows, assert_excludes};
use super::{checked, compile, inexact, model, verdicts, whole};

fn function(body: &str) -> String {
    format!("void f(int n, long *A) {{ {body} }}")
}

#[test]
fn bounds_and_subscripts_are_exact_while_nothing_is_rounded() {
    for (body, access) in [
        ("for (int i = 0; i < n / 2.0; i++) A[i] = 1;", "[i] -> A[i] : 0 <= 2i < n"),
        ("for (int i = 0; i <= n * 0.75 - 1; i++) A[i] = 1;", "[i] -> A[i] : 0 <= 4i <= 3n - 4"),
        ("for (int i = 0; i < n; i++) A[(int)(i * 1.5f)] = 1;", "[i] -> A[floor(3i/2)] : 0 <= i < n"),
        ("for (int i = 0; i < n; i++) { if (n - 0.5f == 0) abort(); A[i] = 1; }", "[i] -> A[i] : 0 <= i < n"),
    ] {
        assert_access(&model(&function(body)), Write, access);
        assert_eq!(inexact(&whole(&compile(&function(body), &["-O1", "-fno-builtin"]))), [""; 0], "{body}");
    }
}

#[test]
fn a_conversion_rounds_towards_zero() {
    let scop = model(&function("for (int i = 0; i < n; i++) A[(int)(1.5 - i)] = 1;"));
    assert_access(&scop, Write, "[i] -> A[e] : 0 <= i < n and ((i <= 1 and e = 1 - i) or (i > 1 and e = 2 - i))");
}

#[test]
fn sizes_that_a_float_would_round_are_excluded() {
    let scop = model(&function("for (int i = 0; i < (float)n; i++) A[i] = 1;"));
    assert_allows(&scop, "0 <= n <= 1000000");
    assert_excludes(&scop, "n = 16777217");
}

#[test]
fn a_factor_that_is_rounded_leaves_data() {
    for bound in ["n * 0.1", "n / 3.0", "n * 1048577.0f"] {
        let module = compile(&function(&format!("for (int i = 0; i < {bound}; i++) A[i] = 1;")), &[]);
        assert_eq!(verdicts(&checked(&module, &Options::default())), ["rejected data-dependent-exit"], "{bound}");
    }
}
