//! Private arrays get copies where an order or threads need them, and end as the input leaves them.

use super::printed;
use crate::support::{Folder, assert_contains};

const SOURCE: &str = "\
int printf(const char *, ...);
double A[9][7], C[7][7], sum[7], last;
void contract(int m, int n) {
  for (int r = 0; r < m; r++) {
    for (int p = 0; p < n; p++) {
      sum[p] = 0;
      for (int s = 0; s < n; s++) sum[p] += A[r][s] * C[s][p];
    }
    for (int p = 0; p < n; p++) A[r][p] = sum[p];
  }
}
void mirror(int m) {
  for (int r = 0; r < m; r++) {
    double row[7];
    for (int p = 0; p < 7; p++) row[p] = A[r][p] + r;
    last = row[0];
    for (int p = 0; p < 7; p++) A[r][p] = row[6 - p] - last;
  }
}
void shrinks(int n) {
  for (int r = 0; r < n; r++) {
    for (int p = r; p < n; p++) sum[p] = A[r][p];
    for (int p = r; p < n; p++) A[r][p] = sum[n - 1 - p + r];
  }
}
int main(void) {
  for (int i = 0; i < 63; i++) A[i / 7][i % 7] = i % 5, C[i / 9][i % 7] = i % 3;
  contract(9, 7);
  for (int p = 0; p < 7; p++) printf(\"%g \", sum[p]);
  mirror(8), shrinks(7);
  for (int i = 0; i < 63; i++) printf(\"%g %g %g \", A[i / 7][i % 7], sum[i % 7], last);
}
";

/// The new module, once it is seen to print what the input does.
fn rewritten(flags: &[&str]) -> String {
    let folder = Folder::with(&[("a.c", SOURCE)]);
    folder.run(&[&["transform", "a.c", "--verify", "-o", "new.ll"], flags].concat()).exits(0);
    assert_eq!(printed(&folder, &["-O2", "-fopenmp", "new.ll"]), printed(&folder, &["a.c"]), "{flags:?}");
    std::fs::read_to_string(folder.path("new.ll")).unwrap()
}

#[test]
fn a_work_array_is_no_obstacle_to_an_order() {
    for steps in ["reverse(4)", "distribute(4)", "parallel(4)"] {
        assert_contains(&rewritten(&["-f", "contract", "--apply", steps]), "@malloc");
    }
    for steps in ["reverse(13)", "distribute(13)", "parallel(13)"] {
        rewritten(&["-f", "mirror", "--apply", steps]);
    }
}

#[test]
fn threads_get_copies_of_their_own() {
    let new = rewritten(&["-f", "contract", "--parallel"]);
    assert_eq!(new.matches("call void (ptr, i32, ptr, ...) @__kmpc_fork_call").count(), 1);
    assert_contains(&new, "@malloc");
}

#[test]
fn an_array_stays_where_it_is_if_the_order_allows() {
    assert!(!rewritten(&["-f", "contract", "--apply", "reverse(5)"]).contains("@malloc"));
}

#[test]
fn an_array_whose_last_iteration_leaves_only_a_part_gets_no_copies() {
    let run = Folder::with(&[("a.c", SOURCE)]).run(&["transform", "a.c", "--check", "--apply", "reverse(21)"]).exits(1);
    assert_contains(&run.stderr, "WAW on sum");
}
