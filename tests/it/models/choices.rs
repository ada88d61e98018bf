//! Pointers that choose between arrays, and counters that go round.

use scopkit::Options;
use scopkit::model::AccessKind::{Read, Write};

use super::sets::{assert_access, assert_footprint};
use super::{checked, compile, inexact, model, options, verdicts, whole};

#[test]
fn a_store_that_the_optimiser_merged_has_an_access_for_each_array() {
    let source = "void f(long n, long m, double *A, double *B, double *C) {
        for (long i = 0; i < n; i++) if (i < m) A[i] = C[i] + 1; else B[i] = C[i] * 2; }";
    let scop = whole(&compile(source, &["-O1"]));
    assert!(inexact(&scop).is_empty());
    assert_footprint(&scop, Write, "A[e] : 0 <= e < n and e < m");
    assert_footprint(&scop, Write, "B[e] : 0 <= e < n and e >= m");
}

#[test]
fn an_array_that_data_choose_is_inexact_but_keeps_its_subscript() {
    let source =
        "void f(long n, long *A, long *B, long *C) { for (long i = 0; i < n; i++) (C[i] ? A : B)[i + 1] = 0; }";
    let module = compile(source, &[]);
    let scop = whole(&module);
    assert_eq!(inexact(&scop), ["A", "B"]);
    assert_access(&scop, Write, "[i] -> B[i + 1] : 0 <= i < n");
    assert_eq!(verdicts(&checked(&module, &options(|it| it.exact = true))), ["rejected non-affine-subscript"]);
}

#[test]
fn buffers_that_swap_alternate() {
    let scop = model(
        "void f(long T, long n, double *A, double *B) { for (long t = 0; t < T; t++) {
            for (long i = 1; i < n; i++) B[i] = A[i - 1];
            double *old = A; A = B; B = old; } }",
    );
    assert_access(&scop, Write, "[t, i] -> B[i] : 0 <= t < T and 1 <= i < n and t mod 2 = 0");
    assert_access(&scop, Write, "[t, i] -> A[i] : 0 <= t < T and 1 <= i < n and t mod 2 = 1");
    assert_access(&scop, Read, "[t, i] -> A[i - 1] : 0 <= t < T and 1 <= i < n and t mod 2 = 0");
}

#[test]
fn three_buffers_rotate() {
    let scop = model(
        "void f(long T, long *A, long *B, long *C) { for (long t = 0; t < T; t++) {
            A[t] = 0; long *old = A; A = B; B = C; C = old; } }",
    );
    assert_footprint(&scop, Write, "C[e] : 0 <= e < T and e mod 3 = 2");
}

#[test]
fn a_choice_that_its_loop_has_left_behind_is_rejected() {
    let source = "void f(long T, long *A, long *B) { for (long s = 0; s < T; s++) { long *p = A, *q = B;
        for (long t = 0; t < s; t++) { long *old = p; p = q; q = old; } p[s] = 0; } }";
    let function = scopkit::analyze(&compile(source, &[]), &Options::default()).remove(0);
    assert_eq!(verdicts(&function)[0], "rejected variant-base");
}

#[test]
fn counters_that_go_round_are_remainders() {
    for (first, next, subscript) in [
        (0, "k = 1 - k", "i mod 2"),
        (1, "k ^= 1", "(i + 1) mod 2"),
        (3, "k = (k + 1) % 5", "(i + 3) mod 5"),
        (0, "if (++k == 8) k = 0", "i mod 8"),
        (0, "k = k ? k - 2 : 6", "6 - 2 * ((i + 3) mod 4)"),
    ] {
        let scop = model(&format!(
            "void f(long n, long *A) {{ int k = {first}; for (long i = 0; i < n; i++) {{ A[k] = 0; {next}; }} }}"
        ));
        assert_access(&scop, Write, &format!("[i] -> A[{subscript}] : 0 <= i < n"));
    }
}

#[test]
fn a_counter_that_never_returns_to_its_first_value_is_data() {
    let scop =
        model("void f(long n, long *A) { int k = 7; for (long i = 0; i < n; i++) { A[k] = 0; k = (k + 1) % 5; } }");
    assert_eq!(inexact(&scop), ["A"]);
}

#[test]
fn a_flag_that_the_optimiser_made_of_a_parity_bounds_a_loop() {
    let source = "void f(int n, double *A) { for (int c = 0; c < 2; c++) for (int i = 1; i < n - 1; i++)
        for (int j = 1 + (i + c) % 2; j < n - 1; j += 2) A[i * n + j] = A[i * n + j - 1]; }";
    assert_footprint(&whole(&compile(source, &["-O1"])), Write, "A[i, j] : 0 < i < n - 1 and 0 < j < n - 1");
}

#[test]
fn the_fallback_of_a_complex_product_has_no_effect() {
    let source =
        "void f(long n, _Complex double *A, _Complex double *B) { for (long i = 0; i < n; i++) A[i] *= B[i]; }";
    assert!(inexact(&whole(&compile(source, &["-O1"]))).is_empty());
}

#[test]
fn a_gather_from_a_chosen_array_may_read_all_of_each() {
    let scop = model(
        "void f(long n, long *A, long *B, int *C) { for (long i = 0; i < n; i++) A[i] = B[i] = (i % 2 ? A : B)[C[i]]; }",
    );
    assert_eq!(inexact(&scop), ["A", "B"]);
}

#[test]
fn an_array_that_is_chosen_before_a_boxed_loop_is_known_in_it() {
    let source = "void f(long n, long m, long *A, long *B, long *C) { for (long i = 0; i < n; i++) {
        long *row = i < m ? A + i : B + i; for (long j = 1; j < m; j *= 2) C[i] += row[j]; } }";
    let function = checked(&compile(source, &[]), &Options::default());
    assert_eq!(verdicts(&function), ["affine", "approximated non-affine-counter"]);
    assert_eq!(inexact(&function.scops[0]), ["A", "B", "C"]);
}

#[test]
fn a_neighbour_that_stops_at_the_border_ends_its_loop() {
    let scop = model(
        "void f(int n, long *A, long *B) { for (int i = 0, next = 1; next < n || i == --next; i++, next++) A[i] = B[next]; }",
    );
    assert_access(&scop, Read, "[i] -> B[e] : (0 <= i < n and e = min(i + 1, n - 1)) or (n <= i = e = 0)");
}

#[test]
fn one_bounds_check_of_two_subscripts_is_two() {
    let source = "void f(unsigned long n, long (*A)[4]) { for (unsigned long i = 0; i < n; i++)
        for (unsigned long j = i; j < n; j++) { if ((i | j) >= 4) abort(); A[i][j] = i; } }";
    for level in ["-O0", "-O1"] {
        assert_eq!(inexact(&whole(&compile(source, &[level]))), [""; 0]);
    }
}
