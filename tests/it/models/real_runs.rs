//! Assumptions must be true of the runs that people make.

use scopkit::model::AccessKind::{Read, Write};

use super::sets::{assert_access, assert_allows, assert_example, assert_excludes};
use super::{assumes_disjoint, compile, inexact, model, whole};

const LEVELS: [&str; 3] = ["-O0", "-O1", "-O2"];

#[test]
fn unrolling_does_not_exclude_a_full_row() {
    let source = "void f(int n, double *restrict x, double A[][24]) {
                    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) x[i] += A[i][j];
                  }";
    for level in LEVELS {
        let scop = whole(&compile(source, &[level]));
        assert_allows(&scop, "1 <= n <= 24");
        assert_excludes(&scop, "n >= 25");
        assert_example(&scop, "3 <= n <= 24");
    }
}

#[test]
fn a_row_holds_any_whole_number_of_steps() {
    let source = "void f(int h, int w, char *A) {
                    for (int i = 0; i < h; i++) for (int j = 0; j < w; j += 5) A[i * w + j] = A[i * w + j + 4] + 1;
                  }";
    for level in LEVELS {
        let scop = whole(&compile(source, &[level]));
        assert_allows(&scop, "1 <= h <= 100 and 1 <= w <= 100 and w % 5 = 0");
        assert_excludes(&scop, "h >= 2 and w >= 1 and w % 5 = 4");
        assert_example(&scop, "h >= 3 and w >= 10 and w % 5 = 0");
    }
}

#[test]
fn a_stride_that_is_clamped_at_zero_is_its_extent() {
    let source = "void f(int n, int m, float *A) {
                    long stride = m > 0 ? m : 0;
                    for (int j = 0; j < n; j++) for (int i = 0; i < m; i++) A[j * stride + i] = i;
                  }";
    let scop = whole(&compile(source, &["-O1"]));
    assert_access(&scop, Write, "[j, i] -> A[j, i] : 0 <= j < n and 0 <= i < m");
    assert_allows(&scop, "1 <= n <= 100 and 1 <= m <= 100");
}

#[test]
fn a_wrap_that_small_sizes_reach_is_modelled() {
    let scop = model("void f(int n, int *A) { for (int i = 0; i < n; i++) A[(unsigned char)(i * 37)] = i; }");
    assert_allows(&scop, "0 <= n <= 100000");
    assert_access(&scop, Write, "[i] -> A[(37i) mod 256] : 0 <= i < n");
}

#[test]
fn an_assumption_that_no_input_meets_is_withdrawn() {
    // The prover knows nothing of `&`, and would take the row to be at least as long as the loop.
    let scop = model(
        "void f(long n, long m, long k, char *A) {
           long width = m & k, count = width | n | 64 * m;
           if (m > 0 && m < 1000 && n > 0)
             for (long i = 0; i < n; i++) for (long j = 0; j < count; j++) A[i * width + j] = 0;
         }",
    );
    assert_eq!(inexact(&scop), ["A"]);
    assert_example(&scop, "n >= 3");
}

#[test]
fn an_example_relates_a_product_to_its_factors() {
    let scop = model(
        "void f(long n, long m, long size, char *A) {
           for (long i = 0; i < n; i++) for (long j = 0; j < m; j++) { if (i * m + j >= size) abort(); A[i * m + j] = 0; }
         }",
    );
    let example = scop.example.as_ref().unwrap();
    assert!(example["n"] >= 3 && example["m"] >= 3 && example["size"] >= example["n"] * example["m"], "{example:?}");
    assert_example(&scop, "true");
}

#[test]
fn compared_pointers_keep_the_provenance_of_both() {
    let scop = model(
        "void f(int n, const int *restrict a, const int *self, int *out) {
           for (int i = 0; i < n; i++) if (&a[i] != self) out[i] = a[i] + *self;
         }",
    );
    assert!(assumes_disjoint(&scop, "self", "out"));
    assert!(!assumes_disjoint(&scop, "a", "out"));
}

#[test]
fn the_ends_of_a_range_are_one_array() {
    let source = "void f(double *begin, double *end) { for (long i = 0; i < end - begin; i++) begin[i] /= end[-1]; }";
    for level in LEVELS {
        let scop = whole(&compile(source, &[level]));
        assert_eq!(scop.assumed_disjoint, [], "{level}");
        assert_eq!(scop.arrays.iter().filter(|array| array.base.is_some()).count(), 1, "{level}");
    }
}

#[test]
fn a_constant_subscript_has_a_dimension_of_its_own() {
    let source = "double q[2][32][32], v[8][32], w[3][100];
                  void f(int n) {
                    for (int i = 0; i < n; i++) {
                      v[0][i] = 1;
                      w[2][i] = w[1][i];
                      for (int j = 1; j < 8; j++) q[1][i][j] = q[0][i][j] + v[j][i];
                    }
                  }
                  void g(int n, double q[][32][32]) {
                    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) q[1][i][j] = q[0][i][j] + 1;
                  }";
    for level in ["-O0", "-O1"] {
        let module = compile(source, &[level]);
        let scop = whole(&module);
        assert_access(&scop, Write, "[i] -> v[0, i] : 0 <= i < n");
        assert_access(&scop, Read, "[i] -> w[1, i] : 0 <= i < n");
        assert_access(&scop, Write, "[i, j] -> q[1, i, j] : 0 <= i < n and 1 <= j < 8");
        let scop = &scopkit::analyze(&module, &Default::default())[1].scops[0];
        assert_access(scop, Write, "[i, j] -> q[1, i, j] : 0 <= i < n and 0 <= j < n");
    }
}

#[test]
fn an_example_is_found_however_many_sizes_must_move() {
    let each = |text: fn(usize) -> String| (0..40).map(text).collect::<String>();
    let arguments = each(|k| format!(", double *A{k}, long w{k}"));
    let body = each(|k| format!("A{k}[i * w{k} + j + 20] = A{k}[i * w{k} + j];"));
    let source = format!(
        "void f(long n{arguments}) {{ for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) {{ {body} }} }}"
    );
    let scop = scopkit::analyze(&compile(&source, &[]), &Default::default()).remove(0).scops.remove(0);
    assert!(scop.example.is_some() && scop.arrays.iter().all(|array| array.strides.len() == 2), "{:#?}", scop.arrays);
}
