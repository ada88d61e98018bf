//! The terminal's text speaks of the user's source: its names, its lines and its functions.

use crate::samples::WAVEFRONT_C;
use crate::support::{Folder, Run, assert_contains};

fn run_on(name: &str, source: &str, args: &[&str]) -> Run {
    Folder::with(&[(name, source)]).run(&[&args[..1], &[name], &args[1..]].concat()).exits(0)
}

#[track_caller]
fn assert_has_all(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert_contains(text, part));
    assert!(!text.contains("IR") && !text.contains(" %"), "{text}");
}

#[test]
fn c_members_and_statics_go_by_their_names() {
    let source = "struct point { double x, y; }; struct mesh { int count; double weights[8]; struct point *points; };
        void scale(struct mesh *m) {
            static double work[100];
            for (int i = 0; i < m->count; i++) work[i] += m->points[i].y;
        }
        int find(struct mesh *m, int n) { int i = 1; while (m->points[i - 1].y < m->weights[3]) i++; return i; }
        int number(double *A) { int i = 0; while (__builtin_isunordered(A[i], 0.0)) i++; return i; }";
    for level in ["-O0", "-O1"] {
        assert_has_all(
            &run_on("k.c", source, &["model", level]).stdout,
            &["double work[*]", "double points[*]", "parameters  count"],
        );
        let text = run_on("k.c", source, &["detect", level]).stdout;
        assert_has_all(&text, &["m->weights[3]`, which is computed from data", "isnan(A["]);
    }
    assert_contains(&run_on("k.c", source, &["detect"]).stdout, "`m->points[i - 1].y < m->weights[3]`");
}

#[test]
fn a_container_goes_by_its_owners_name_and_the_librarys_loops_are_left_out() {
    let source = "#include <algorithm>\n#include <cstdlib>\n#include <vector>
        struct Domain { Domain(); std::vector<double> mass, volume; double &v(int i) { return volume[i]; } };
        void grow(Domain &domain, int n) { for (int i = 0; i < n; i++) domain.v(i) += domain.mass[i]; }
        void check(Domain &domain, int n) { for (int i = 0; i < n; i++) if (domain.v(i) < 0) exit(1); }
        void halve(std::vector<double> &weights) { for (double &weight : weights) weight /= 2; }
        void order(std::vector<int> &keys) { std::sort(keys.begin(), keys.end()); }";
    assert_has_all(&run_on("k.cpp", source, &["model", "-f", "grow"]).stdout, &["double volume[*]", "double mass[*]"]);
    assert_has_all(&run_on("k.cpp", source, &["model", "-f", "halve"]).stdout, &["double weights[*]"]);
    let own = run_on("k.cpp", source, &["detect"]);
    assert_has_all(&own.stdout, &["`domain.volume[i] < 0.0`"]);
    assert!(!own.stdout.contains(".h:"), "{}", own.stdout);
    assert_contains(&own.stderr, "--keep-library shows them");
    assert_contains(&run_on("k.cpp", source, &["detect", "--keep-library"]).stdout, "stl_algo.h:");
}

#[test]
fn fortran_is_spelled_as_fortran() {
    let source = "subroutine search(n, y, step)
          real(8) :: y(*)
          integer :: step
          jy = 1
          do i = 1, n
            if (y(jy) > 0) exit
            y(jy) = 1
            jy = jy + step
          end do
        end
        subroutine shift(g)
          type grid
            sequence
            integer :: nx
            real(8), allocatable :: u(:,:)
          end type
          type(grid) :: g
          do j = 1, g%nx
            do i = 1, g%nx
              g%u(i, j) = g%u(i, j) + 1
            end do
          end do
        end
        program second
          real(8) :: f1(100)
          do i = 1, 100
            f1(i) = i
          end do
          print *, f1
        end
        subroutine copy(a, b)
          real(8) :: a(:, :), b(:, :)
          do j = 1, size(a, 2)
            do i = 1, size(a, 1)
              a(i, j) = b(i, j) + 1
            end do
          end do
        end";
    assert_has_all(
        &run_on("k.f90", source, &["detect"]).stdout,
        &["`y(jy) > 0.0`", "\nsearch  k.f90:1", "\nsecond  k.f90:24"],
    );
    let model = run_on("k.f90", source, &["model"]).stdout;
    assert_has_all(
        &model,
        &["double f1[*]", "double u[*][u_size1]", "nx <= u_size1", "(k.f90:20)", "no value is extreme"],
    );
    assert_has_all(&model, &["double b[*][*]", "b_descriptor["]);
    assert_contains(&run_on("k.f90", source, &["detect", "--function", "second"]).stdout, "1 affine");
    assert!(!model.contains("4503599627370496"), "{model}");
}

#[test]
fn a_rust_loop_lies_in_the_users_file() {
    let source = "pub struct Grid { pub width: usize, pub cells: Vec<f64> }
        pub fn clear(grid: &mut Grid) {
            for i in 0..grid.width {
                grid.cells[i] += 1.0;
            }
        }";
    assert_has_all(&run_on("k.rs", source, &["detect"]).stdout, &["k.rs:3  for i in 0..grid.width {"]);
    assert_has_all(
        &run_on("k.rs", source, &["model"]).stdout,
        &["grid.cells[i] += 1.0;  k.rs:4", "double cells[*]", "width <= cells_len"],
    );
}

#[test]
fn an_inlined_loop_stands_under_the_function_that_wrote_it() {
    let source = "static void kernel(int n, double *A) { for (int i = 0; i < n; i++) A[i] += 1; }
        void driver(int n, double *A) { kernel(n, A); }";
    assert_contains(&run_on("k.c", source, &["detect", "-O1"]).stdout, "driver  k.c:2\n kernel, inlined\n  affine");
    let warning = run_on("k.c", source, &["detect", "-O1", "--function", "kernel"]).stderr;
    assert_has_all(&warning, &["no function matches `kernel`", "inlined", "try -O0"]);
    let remedied = run_on("k.c", source, &["detect", "-O0", "--function", "kernel"]);
    assert_eq!((remedied.stdout.contains("1 affine"), &*remedied.stderr), (true, ""));
}

#[test]
fn an_outer_loop_shows_its_root_cause_where_the_inner_one_is_affine() {
    let source = "void f(int n, double *A, double **rows) {
        for (int i = 0; i < n; i++) {
            rows[i] = rows[i + 1];
            for (int j = 0; j < n; j++) rows[i][j] = 0;
        } }";
    assert_has_all(
        &run_on("k.c", source, &["detect"]).stdout,
        &["cause[variant-base]: `rows[i][j]`", "remedy: ", "1 affine"],
    );
}

#[test]
fn a_cause_stays_short() {
    let sum = (0..40).map(|at| format!("measurements[i + {at}]")).collect::<Vec<_>>().join(" * ");
    let source = format!("int f(double *measurements) {{ int i = 0; while ({sum} > 0) i++; return i; }}");
    let result = run_on("k.c", &source, &["detect", "--format", "json"]).json();
    let message = result["files"][0]["functions"][0]["loops"][0]["reasons"][0]["message"].as_str().unwrap();
    assert!(message.len() < 160 && message.contains("* measurements["), "{message}");
}

#[test]
fn dependences_and_blockers_cite_the_lines_of_the_source() {
    let text = run_on("k.c", WAVEFRONT_C, &["deps"]).stdout;
    assert_has_all(
        &text,
        &["    RAW on A from S_for_body3 (k.c:5) to S_for_body3 (k.c:5)", "carries RAW on A from S_for_body3 (k.c:5)"],
    );
    assert!(!text.contains("(line "), "{text}");
}

#[test]
fn namesakes_are_told_apart_by_words_and_not_by_numbers() {
    let source = "int width; struct matrix { int cols; double *data; };
        void fill(int *out) { for (int i = 0; i < width; i++) out[i] = 0; }
        void copy(struct matrix *a, struct matrix *b) {
            for (int i = 0; i < a->cols; i++) a->data[i] = b->data[i + b->cols];
        }
        double decay(int n, double *s) { double x = *s + 1; for (int i = 0; i < n; i++) x *= s[i]; return x; }";
    let text = run_on("k.c", source, &["model"]).stdout;
    assert_has_all(
        &text,
        &["0 <= i < width\n", "out, width_in_memory from", "a_data[i] = b_data[", "b_cols = b->cols"],
    );
    assert_contains(&text, "x = x_on_entry;");
    assert!(!text.contains("_1"), "{text}");
}

#[test]
fn what_the_source_does_not_name_is_defined_in_its_terms() {
    let source = "void down(int n, double *A) { for (int iter = n - 2; iter >= 0; iter -= 2) A[iter] = 0; }
        void part(int n, int k, double *A) { for (int iter = 0; iter < n / k; iter++) A[iter] = 0; }
        void walk(double *from, double *to) { for (; from != to; from++) *from = 0; }";
    let text = run_on("k.c", source, &["model"]).stdout;
    assert_has_all(
        &text,
        &["counters  iter = n - 2 * i0 - 2", "div = sdiv(n, k)", "0 <= iter < div", "_distance = to - from"],
    );
}

#[test]
fn the_ranges_of_rust_give_their_variables_to_the_dimensions() {
    let source = "pub fn scale(m: usize, n: usize, a: &mut [f64]) {
            for row in 0..m {
                for column in 0..n {
                    a[row * n + column] *= 2.0;
                }
            }
        }";
    assert_has_all(
        &run_on("k.rs", source, &["model"]).stdout,
        &["[row, column] : row >= 0 and 0 <= column < n", "a[row, column]"],
    );
}
