//! New code is valid IR, and computes what the input does.

use std::process::Command;

use serde_json::Value;

use super::printed;
use crate::support::{Folder, Run, assert_contains};

const KERNELS: &str = include_str!("../../fixtures/transform/kernels.c");
const NAMES: &str = "^(product|sweeps|backwards|branches|histogram|scale)$";

/// Rewrites the kernels, checks the program, and gives the report's rows.
fn rewritten(level: &str, flags: &[&str]) -> Vec<Value> {
    let folder = Folder::with(&[("kernels.c", KERNELS)]);
    emit_ir(&folder, &[level, "-g", "kernels.c"]);
    let arguments = ["transform", "kernels.ll", "-f", NAMES, "-o", "new.ll", "--format", "json"];
    let report = folder.run(&[&arguments, flags].concat()).exits(0).json();
    assert_valid(&folder, "new.ll");
    assert_eq!(printed(&folder, &["-O1", "-fopenmp", "new.ll"]), printed(&folder, &["kernels.ll"]));
    report["scops"].as_array().unwrap().clone()
}

fn assert_valid(folder: &Folder, name: &str) {
    let check = Run::of(Command::new("opt-22").args(["-passes=verify", "-disable-output"]).arg(folder.path(name)));
    assert_eq!(check.exits(0).stderr, "", "debug information must stay valid");
}

fn emit_ir(folder: &Folder, arguments: &[&str]) {
    Run::of(Command::new("clang-22").current_dir(folder.path("")).args(["-S", "-emit-llvm"]).args(arguments)).exits(0);
}

/// Rewrites a source file with `--verify`, which must find no mismatch.
fn verified(source: &str) -> Run {
    Folder::with(&[("f.c", source)]).run(&["transform", "f.c", "--verify", "-o", "new.ll"]).exits(0)
}

fn kept(rows: &[Value]) -> Vec<String> {
    let kept = rows.iter().filter(|row| !row["kept_because"].is_null());
    kept.map(|row| format!("{}: {}", row["function"], row["kept_because"])).collect()
}

#[test]
fn the_original_order_computes_the_same() {
    for level in ["-O0", "-O1"] {
        let rows = rewritten(level, &["--verify"]);
        assert_eq!((rows.len(), kept(&rows)), (6, Vec::new()), "{level}");
    }
    assert!(!rewritten("-O2", &[]).is_empty());
}

#[test]
fn a_new_phi_goes_before_the_debug_records_of_its_block() {
    let source = "int f(int n, int *A) {
          int last, i = 0;
          do last = A[i] *= 3; while (++i < n);
          int copy = last;
          return copy + n;
        }";
    let folder = Folder::with(&[("a.c", source)]);
    emit_ir(&folder, &["-O1", "-g", "a.c"]);
    assert_contains(&folder.run(&["transform", "a.ll", "-o", "new.ll"]).exits(0).stdout, "1 of 1 SCoP rewritten");
    assert_valid(&folder, "new.ll");
}

#[test]
fn tiles_and_threads_compute_the_same() {
    for (level, statements) in [("-O0", "source"), ("-O1", "blocks")] {
        let rows = rewritten(level, &["--tile", "4", "--parallel", "--statements", statements]);
        assert_eq!(kept(&rows), [""; 0], "{level}");
        assert_eq!(rows[0]["has_threads"], true);
    }
}

#[test]
fn the_cost_model_walks_rows_and_leaves_a_good_nest_alone() {
    let rows = rewritten("-O0", &["--auto"]);
    let row = |name: &str| rows.iter().find(|row| row["function"] == name).unwrap();
    let steps = row("product")["nests"][0]["steps"].as_str().unwrap();
    assert_contains(steps, "interchange(11, 13)");
    assert_eq!(row("scale")["kept_because"], "no other order promises to be faster");
    assert_eq!(kept(&rewritten("-O0", &["--apply", steps])), [""; 0]);
}

#[test]
fn steps_compute_the_same() {
    for steps in [
        "interchange(10, 11); tile(11, 8, 4); parallel(11)",
        "reverse(10); jam(10, 3)",
        "skew(22, 21, 1); interchange(21, 22)",
    ] {
        assert_eq!(kept(&rewritten("-O0", &["--apply", steps])), [""; 0], "{steps}");
    }
}

#[test]
fn new_code_runs_when_the_check_passes_and_the_input_otherwise() {
    let source = "void kernel(int n, int *a, int *b) {\n  for (int i = 0; i < n; i++)\n    a[i] = b[i] + 1;\n}\n";
    let main = "#include <stdio.h>\nvoid kernel(int, int *, int *);\nint a[8];\nint main(void) { kernel(3, a + 1, a); printf(\"%d\", a[3]); }";
    let folder = Folder::with(&[("kernel.c", source), ("main.c", main)]);
    folder.run(&["transform", "kernel.c", "--apply", "reverse(2)", "-o", "new.ll"]).exits(0);
    assert_eq!(printed(&folder, &["-O2", "new.ll", "main.c"]), "3");
}

#[test]
fn a_scop_whose_check_cannot_be_written_stays_with_the_reason() {
    let source = "void f(int n, double **a) { for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i][j] += 1; }";
    let run = Folder::with(&[("rows.c", source)]).run(&["transform", "rows.c", "--tile", "4", "-o", "new.ll"]).exits(0);
    assert_contains(&run.stdout, "kept: it cannot be checked that the rows of a do not overlap");
}

#[test]
fn summarised_calls_and_copied_descriptors_move_and_a_worksharing_loop_stays() {
    let source = "int printf(const char *, ...);
        struct descriptor { long *base; long lower; };
        long A[6][8], B[8];
        long work(int n, long *row) {
          long kept[8];
          for (int j = 0; j < n; j++) kept[j] = row[j] + j;
          for (int j = 0; j < n; j++) row[j] = kept[n - 1 - j];
          return row[0];
        }
        void calls(int m, int n) { for (int i = 0; i < m; i++) B[i] = work(n, A[i]) + i; }
        void copies(int m, struct descriptor *d) {
          for (int i = 0; i < m; i++) { struct descriptor copy = *d; copy.base[i - copy.lower] += i; }
        }
        void shared(int m) {
        #pragma omp parallel for
          for (int i = 0; i < m; i++) B[i] *= 3;
        }
        int main(void) {
          calls(6, 8); copies(6, &(struct descriptor){B, -1}); shared(8);
          for (int i = 0; i < 6; i++) printf(\"%ld %ld \", B[i], A[i][i]);
        }";
    let folder = Folder::with(&[("a.c", source)]);
    let arguments = ["transform", "a.c", "-f", "calls|copies|shared", "--tile", "2", "--parallel", "-o", "new.ll"];
    let report = folder.run(&[&arguments[..], &["--format", "json", "--", "-fopenmp"]].concat()).exits(0).json();
    let rows = report["scops"].as_array().unwrap();
    assert_eq!(rows.iter().map(|row| row["has_threads"] == true).collect::<Vec<_>>(), [true, true, false], "{report}");
    assert_contains(&kept(rows)[0], "OpenMP team");
    assert_eq!(printed(&folder, &["-O2", "-fopenmp", "new.ll"]), printed(&folder, &["a.c"]));
}

#[test]
fn a_collapsed_loop_and_a_size_that_is_read_twice_are_rewritten() {
    let source = "int printf(const char *, ...);
        long A[60], B[60];
        void collapsed(int rows, int cols) {
          for (int flat = 0; flat < rows * cols; flat++) A[flat / cols * (cols + 1) + flat % cols] = flat;
        }
        void twice(int m, const int *restrict n) {
          long width = *n + 1;
          for (int i = 0; i < m; i++) for (int j = 0; j < *n; j++) B[i * width + j] = A[j] + i;
        }
        int main(void) {
          collapsed(5, 7); twice(4, &(int){9});
          for (int i = 0; i < 60; i++) printf(\"%ld %ld \", A[i], B[i]);
        }";
    let folder = Folder::with(&[("a.c", source)]);
    let arguments =
        ["transform", "a.c", "-f", "collapsed|twice", "--tile", "2", "--parallel", "--verify", "-o", "new.ll"];
    assert_contains(&folder.run(&arguments).exits(0).stdout, "2 of 2 SCoPs rewritten");
    assert_eq!(printed(&folder, &["-O2", "-fopenmp", "new.ll"]), printed(&folder, &["a.c"]));
}

#[test]
fn a_subscript_from_a_slot_that_nothing_wrote_refutes_no_program() {
    let source = "void f(long n, long *A) { signed char never[64]; for (long i = 0; i < n; i++) A[never[0]] = i; }";
    let run = verified(source);
    assert_contains(&(run.stdout + &run.stderr), "a stack slot that was never written");
}

#[test]
fn data_from_a_slot_that_nothing_wrote_may_differ() {
    let source = "void f(long n, float *A) { double never[64]; for (long i = 0; i < n; i++) A[i] = never[1]; }";
    assert_contains(&verified(source).stdout, "verified in");
}

#[test]
fn a_scop_gets_the_values_of_an_earlier_one_or_else_stays() {
    let source = "int printf(const char *, ...);
        int A[40], B[40], C[40];
        #define FIRST(middle) for (int i = 0; i < 8; i++) A[i] += i; middle; for (int i = 0; i < 8; i++) B[i] += i;
        #define SECOND(size) printf(\"-\"); for (int i = 0; i < size; i++) C[i] += i + 1;
        #define CHOICE if (n) { A[9] = 1; x = *p; } else x = p[1]
        void handed(int *restrict p) { int x; FIRST(x = *p) SECOND(x) }
        void operand(int *restrict p) { int x, y; FIRST(x = *p; y = x + 1) SECOND(y) }
        void chosen(int *restrict p, int n) { int x = 0, y; FIRST(CHOICE; y = x + 1) SECOND(y) }
        void copied(int *restrict p, int n) { int x = 0, y, z; FIRST(CHOICE; y = x + 1) z = x; x = 0; SECOND(y) }
        int main(void) {
          int sizes[] = {5, 9};
          handed(sizes); operand(sizes); chosen(sizes, 1); copied(sizes, 0);
          for (int i = 0; i < 12; i++) printf(\"%d \", C[i]);
        }";
    let folder = Folder::with(&[("a.c", source)]);
    let report = folder.run(&["transform", "a.c", "-o", "new.ll", "--format", "json"]).exits(0).json();
    let reason = "it needs a value that the new code of an earlier SCoP does not leave";
    let rows = report["scops"].as_array().unwrap();
    let stay: Vec<_> = rows.iter().filter(|row| row["kept_because"] == reason).map(|row| &row["function"]).collect();
    assert_eq!(stay, ["operand", "chosen", "copied"], "{report}");
    assert_eq!(printed(&folder, &["new.ll"]), "----4 8 12 16 20 18 7 8 9 10 0 0 ");
}

#[test]
fn a_scop_stays_if_later_code_needs_what_its_model_does_not_leave() {
    let source = "int printf(const char *, ...);
        long A[9], B[9];
        void ignore(long x) {}
        void pass_on(long *x) { ignore(*x); }
        void address(int n) {
          struct { int a, b; } s; s.a = 1; s.b = n;
          int *p = &s.a, i = 0;
          do { A[i] += i; p = &s.b; } while (++i < 8);
          printf(\"-\"); *p += 3; printf(\"%d\", s.b);
        }
        #define COPY long x, i = 0; do { x = A[i]; B[i] = x; } while (++i < 8);
        void argument(void) { COPY do ignore(x); while (!printf(\"-\")); }
        void reference(void) { COPY do pass_on(&x); while (!printf(\"-\")); }
        void unused(void) { COPY do ignore(0); while (!printf(\"-\")); }
        int main(void) { address(2); argument(); reference(); unused(); }";
    let folder = Folder::with(&[("a.c", source)]);
    let report = folder.run(&["transform", "a.c", "-o", "new.ll", "--format", "json"]).exits(0).json();
    let stay = kept(report["scops"].as_array().unwrap());
    assert_eq!(stay.len(), 3, "{report}");
    for (row, function) in stay.iter().zip(["address", "argument", "reference"]) {
        assert_contains(row, &format!("\"{function}\": \"later code needs the value from"));
    }
    assert_eq!(printed(&folder, &["new.ll"]), "-5---");
}

#[test]
fn a_function_that_clears_a_large_buffer_is_verified() {
    let source = "void f(int n, long *A) { long B[4000] = {0}; for (int i = 0; i < n; i++) A[i] = B[i]++; }";
    assert_contains(&verified(source).stdout, "verified in");
}

#[test]
fn a_callee_s_tail_call_may_write_the_caller_s_stack() {
    let source = "int printf(const char *, ...);
        __attribute__((noinline)) void put(long *to, long *from, long n) { __builtin_memcpy(to, from, n * 8); }
        long A[8][8];
        __attribute__((noinline)) long f(void) {
          long rows[8][8];
          rows[1][1] = 5;
          for (long i = 0; i < 8; i++) put(rows[i], A[i], 8);
          return rows[1][1];
        }
        int main(void) { A[1][1] = 7; printf(\"%ld\", f()); }";
    let folder = Folder::with(&[("a.c", source)]);
    emit_ir(&folder, &["-O1", "a.c"]);
    assert_contains(&folder.run(&["transform", "a.ll", "-o", "new.ll"]).exits(0).stdout, "1 of 1 SCoP rewritten");
    assert_eq!(printed(&folder, &["-O2", "new.ll"]), "7");
}

#[test]
fn a_call_stays_with_its_processor_features_and_on_its_thread() {
    let source = "unsigned long pthread_self(void) __attribute__((const));
        double A[64];
        __attribute__((target(\"fma\"))) double square(double x) { return x * x + 1; }
        void features(void) { for (int i = 0; i < 64; i++) A[i] = square(A[i]); }
        void thread(void) { for (int i = 0; i < 64; i++) A[i] = pthread_self(); }";
    let arguments = ["transform", "a.c", "--parallel", "-o", "new.ll", "--", "--target=x86_64-linux-gnu"];
    let run = Folder::with(&[("a.c", source)]).run(&arguments).exits(0);
    assert_contains(&run.stdout, "features, SCoP 0: kept: a callee is compiled for other processor features");
    assert_contains(&run.stdout, "thread, SCoP 0: kept: other threads would not share");
}

#[test]
fn the_check_on_entry_loads_nothing_that_the_input_does_not() {
    let source = "int printf(const char *, ...); void exit(int);
        int A[9], size = 5;
        #define NEST(first, bound) for (int t = 0; t < 4; t++) { first; for (int i = 0; i < bound; i++) A[i] += i; }
        void pointer(int **to, int **from) { NEST(to[t] = &size, **from) }
        void subscript(long *to, long *from, int *sizes) { NEST(to[t] = 0, sizes[*from]) }
        void ahead(int **from, int *to) { NEST(, **from) to[0] = 1; }
        void checked(int n, int *p) { NEST(if (t >= n) exit(0), *p) }
        int main(void) {
          int *pointers[4] = {0};
          long subscripts[4] = {1L << 50};
          pointer(pointers, pointers); subscript(subscripts, subscripts, &size); ahead(pointers, A);
          printf(\"%d\", A[3]);
          checked(0, 0);
        }";
    let folder = Folder::with(&[("a.c", source)]);
    for level in ["-O0", "-O1"] {
        emit_ir(&folder, &[level, "-fno-inline", "-fno-strict-aliasing", "a.c"]);
        let report = folder.run(&["transform", "a.ll", "-o", "new.ll", "--format", "json"]).exits(0).json();
        let rows = report["scops"].as_array().unwrap();
        let stay: Vec<_> = rows.iter().filter(|it| !it["kept_because"].is_null()).map(|it| &it["function"]).collect();
        assert_eq!(stay, ["pointer", "subscript"], "{level}: {report}");
        assert_eq!(printed(&folder, &["new.ll"]), "36", "{level}");
    }
}

#[test]
fn a_function_that_frees_its_input_is_verified() {
    let source = "void free(void *);
        void f(int n, long **A, long *B) { long *row = *A; for (int i = 0; i < n; i++) B[i] = row[i]; free(row); }";
    assert_contains(&verified(source).stdout, "verified in");
}

#[test]
fn the_check_on_entry_makes_no_load_that_another_may_end_the_program_before() {
    let kernels = [
        // The error path lies later in the body, but an earlier iteration takes it.
        "if (t >= 2) USE; if (*q != 1) exit(0);",
        // Which comes first depends on a parameter.
        "if (t == n) USE; if (t == 2 && *q != 1) exit(0);",
        // A callee's instructions are numbered after its caller's.
        "check(q); USE;",
    ];
    for kernel in kernels {
        let source = format!(
            "int printf(const char *, ...); void exit(int);
            int A[9], size = 5, zero, one = 1;
            #define USE for (int i = 0, end = *p; i < end; i++) A[i] += i
            static int get(int *q) {{ return *q; }}
            #define check(q) if (get(q) != 1) exit(0)
            void kernel(int m, int n, int *p, int *q) {{ for (int t = 0; t < m; t++) {{ {kernel} }} }}
            int main(void) {{ kernel(4, 1, &size, &one); printf(\"%d\", A[3] > 0); kernel(4, 3, 0, &zero); return 1; }}"
        );
        let folder = Folder::with(&[("a.c", &source)]);
        let run = folder.run(&["transform", "a.c", "-o", "new.ll", "--function", "kernel"]).exits(0);
        assert_contains(&run.stdout, "1 of 1 SCoP rewritten");
        assert_eq!(printed(&folder, &["new.ll"]), "1", "{kernel}");
    }
}

#[test]
fn a_scop_stays_if_an_overlap_could_spare_it_a_load() {
    let source = "void spared(int *A, int *n, int *p) {
          for (int i = 0; i < 4; i++) A[i] = 0;
          for (int i = 0; i < *n; i++) for (int j = 0; j < *p; j++) A[j]++;
        }
        void reached(int *A, int *n, int *p) { for (int i = 0; i < *n; i++) for (int j = 0; j < *p; j++) A[j]++; }";
    let run = Folder::with(&[("a.c", source)]).run(&["transform", "a.c", "-o", "new.ll"]).exits(0);
    assert_contains(&run.stdout, "spared, SCoP 0: kept: it may first write what decides where or whether");
    assert_contains(&run.stdout, "reached, SCoP 0: rewritten");
}
