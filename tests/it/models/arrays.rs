//! Subscripts, scalars and the values that leave a SCoP.

use scopkit::model::AccessKind::{Read, Write};

use super::sets::{assert_access, assert_allows, assert_excludes};
use super::{array, assumes_disjoint, checked, compile, model, options, scalars, whole};

fn fill(declaration: &str, element: &str) -> String {
    format!(
        "void f(long n, long m, {declaration}) {{
           for (long i = 0; i < n; i++) for (long j = 0; j < m; j++) {element} = i + j;
         }}"
    )
}

#[test]
fn a_matrix_has_two_subscripts_however_it_is_declared() {
    for (declaration, element, columns) in
        [("long A[50][100]", "A[i][j]", "100"), ("long A[n][m]", "A[i][j]", "m"), ("long *A", "A[i * m + j]", "m")]
    {
        for level in ["-O0", "-O1"] {
            let scop = whole(&compile(&fill(declaration, element), &[level]));
            assert_access(&scop, Write, "[i, j] -> A[i, j] : 0 <= i < n and 0 <= j < m");
            assert_allows(&scop, "1 <= n <= 50 and 1 <= m <= 100");
            assert_eq!(array(&scop, "A").sizes[1].as_deref(), Some(columns), "{declaration} at {level}");
        }
    }
}

#[test]
fn subscripts_are_assumed_to_stay_within_their_rows() {
    assert_excludes(&model(&fill("long A[][100]", "A[i][j]")), "n >= 2 and m > 100");
    let pitched = model(&fill("long pitch, long *A", "A[i * pitch + j]"));
    assert_allows(&pitched, "n = 9 and 1 <= m <= pitch <= 1000");
    assert_excludes(&pitched, "n >= 2 and 0 <= pitch < m");
}

#[test]
fn one_instruction_has_different_subscripts_in_two_regions() {
    let module = compile(&fill("long *A", "A[i * m + j]"), &[]);
    let (nest, row) = (whole(&module), checked(&module, &options(|it| it.max_depth = 1)).scops.remove(0));
    assert_eq!(nest.statements[0].accesses[0].line, row.statements[0].accesses[0].line);
    assert_access(&nest, Write, "[i, j] -> A[i, j] : 0 <= i < n and 0 <= j < m");
    assert_access(&row, Write, "[j] -> A[j] : 0 <= j < m");
    assert_ne!(array(&nest, "A").base, array(&row, "A").base, "the row's start belongs to the base");
}

#[test]
fn counters_and_bumped_pointers_become_subscripts_and_not_scalars() {
    let scop = model(
        "void f(long n, double *A, double *B) {
           double *p = B;
           for (long i = n, k = 5; i > 0; i -= 2, k += 3) A[k] = *p++ + B[i];
         }",
    );
    assert_access(&scop, Write, "[t] -> A[5 + 3t] : 0 <= 2t < n");
    assert_access(&scop, Read, "[t] -> B[t] : 0 <= 2t < n");
    assert_access(&scop, Read, "[t] -> B[n - 2t] : 0 <= 2t < n");
    assert!(scalars(&scop).is_empty());
}

#[test]
fn a_value_that_passes_between_statements_is_a_scalar() {
    let scop = model(
        "void f(long n, double A[][100], double *B) {
           for (long i = 0; i < n; i++) {
             double s = 0;
             for (long j = 0; j < 100; j++) s += A[i][j];
             B[i] = s;
           }
         }",
    );
    for kind in [Read, Write] {
        assert_access(&scop, kind, "[i] -> s[] : 0 <= i < n");
        assert_access(&scop, kind, "[i, j] -> s[] : 0 <= i < n and 0 <= j < 100");
    }
    assert_eq!(scalars(&scop).len(), 1);
    assert!(!array(&scop, "s").escapes);
}

#[test]
fn a_value_that_is_used_afterwards_escapes() {
    let source = "double f(long n, double *A) { double s = 0; for (long i = 0; i < n; i++) s += A[i]; return s; }";
    for level in ["-O0", "-O1"] {
        let scop = whole(&compile(source, &[level]));
        let escaping: Vec<_> = scalars(&scop).into_iter().filter(|scalar| scalar.escapes).collect();
        assert_eq!(escaping.len(), 1, "{level}");
        assert_access(&scop, Write, &format!("[i] -> {}[] : 0 <= i < n", escaping[0].name));
    }
}

#[test]
fn only_written_arrays_that_may_overlap_are_assumed_disjoint() {
    let source = "void f(long n, double *A, double *B, double *C) { for (long i = 0; i < n; i++) A[i] = B[i] + C[i]; }";
    let scop = model(source);
    assert!(assumes_disjoint(&scop, "A", "B") && assumes_disjoint(&scop, "A", "C"));
    assert!(!assumes_disjoint(&scop, "B", "C"));
    assert_eq!(model(&source.replace("*A", "*restrict A")).assumed_disjoint, []);
}
