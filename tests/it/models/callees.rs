//! Calls in loops: callees with loops of their own.

use scopkit::model::Parallelism;
use scopkit::{LoopStatus, Options};

use super::{checked, compile, inexact, verdicts, whole};

const MATRIX_VECTOR: &str = "static void apply(int n, double (*block)[5], double *x, double *y);
    static double dot(int n, double *x, double *y);
    void f(int cells, int n, double (*blocks)[5][5], double (*x)[5], double (*y)[5]) {
      for (int c = 1; c < cells; c++) {
        apply(n, blocks[c], x[c], y[c]);
        apply(n, blocks[c - 1], x[c - 1], y[c]);
      }
    }
    __attribute__((noinline)) static void apply(int n, double (*block)[5], double *x, double *y) {
      for (int r = 0; r < n; r++) y[r] -= dot(n, block[r], x);
    }
    __attribute__((noinline)) static double dot(int n, double *x, double *y) {
      double s = 0;
      for (int k = 0; k < n; k++) s += x[k] * y[k];
      return s;
    }";

#[test]
fn the_loops_of_callees_become_dimensions_once_for_each_call_path() {
    for level in ["-O0", "-O1"] {
        let module = compile(MATRIX_VECTOR, &[level]);
        let scop = whole(&module);
        assert_eq!(inexact(&scop), [""; 0]);
        let mut function = checked(&module, &Options::default());
        let places: Vec<_> = (function.inlined_loops.iter())
            .map(|it| (it.function.as_str(), it.inlined_at.len(), it.source.as_ref().unwrap().line, it.status))
            .collect();
        let (apply, dot) = (("apply", 1, 10, LoopStatus::Affine), ("dot", 2, 14, LoopStatus::Affine));
        assert_eq!(places, [apply, dot, apply, dot]);
        let [first, second] = [0, 2].map(|at| {
            let [outer, inner] = [at, at + 1].map(|at| function.inlined_loops[at].name.clone());
            [function.loops[0].header.clone(), outer, inner]
        });
        assert_ne!(first, second);
        assert!([first, second].iter().all(|nest| scop.statements.iter().any(|it| it.loops == nest)));
        function.classify_loops(&Options::default());
        assert_eq!(function.loops.iter().map(|it| it.parallelism).collect::<Vec<_>>(), [Some(Parallelism::Parallel)]);
    }
}

#[test]
fn a_search_in_a_callee_lies_inside_one_statement() {
    let source = "static int length(char *s);
        void f(int n, char (*names)[16], int *lengths) { for (int i = 0; i < n; i++) lengths[i] = length(names[i]); }
        static int length(char *s) { int k = 0; while (k < 16 && s[k]) k++; return k; }";
    let function = checked(&compile(source, &[]), &Options::default());
    assert_eq!(verdicts(&function), ["affine"]);
    assert_eq!(function.inlined_loops[0].status, LoopStatus::Approximated);
}

#[test]
fn a_callee_adds_no_scop_of_its_own_and_hides_no_obstacle() {
    let source = "static void clear(int n, long *A);
        void f(int n, long *A) {
          clear(n, A);
          for (int t = 0; t < n; t++) { clear(t, A); for (int i = 0; i < n; i++) A[i] += t; report(t); }
        }
        static void clear(int n, long *A) { for (int i = 0; i < n; i++) A[i] = 0; }";
    let function = checked(&compile(source, &[]), &Options::default());
    assert_eq!(verdicts(&function), ["rejected call", "affine"]);
    assert!(function.loops[0].reasons[0].message.contains("`report`"), "{:?}", function.loops[0].reasons);
    assert_eq!((function.scops.len(), function.inlined_loops.len()), (1, 0));
}

#[test]
fn recursion_stays_a_call() {
    let source = "static void down(int n, long *A);
        void f(int n, long *A) { for (int i = 0; i < n; i++) down(i, A); }
        static void down(int n, long *A) { for (int i = 0; i < n; i++) down(i, A + 1); A[0] = 1; }";
    assert_eq!(verdicts(&checked(&compile(source, &[]), &Options::default())), ["rejected call"]);
}

#[test]
fn a_comment_in_assembly_keeps_only_a_callee_with_loops_from_being_inlined() {
    let function = |body: &str| {
        let source = format!(
            "void g(long n, long *row); void f(long n, long (*A)[8]) {{ for (long i = 0; i < n; i++) g(8, A[i]); }}
            void g(long n, long *row) {{ __asm__(\"# a kernel\" :::); {body} }}"
        );
        checked(&compile(&source, &[]), &Options::default())
    };
    assert_eq!(inexact(&function("row[1] = n;").scops[0]), [""; 0]);
    assert_eq!(inexact(&function("for (long j = 0; j < n; j++) row[j] = j;").scops[0]), ["A"]);
}
