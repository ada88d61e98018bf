//! Loops whose one counter stands for a nest.

use scopkit::model::AccessKind::{Read, Write};
use scopkit::model::Parallelism::{self, Parallel, Reduction, Sequential};
use scopkit::{Options, Verdict, VerifyOptions};

use super::sets::assert_access;
use super::{checked, compile, inexact, model, verdicts, whole};

const FLAT: &str = "for (int flat = 0; flat < m * n; flat++) { int r = flat / n, c = flat % n;";

fn function(body: &str) -> String {
    format!("long f(int m, int n, int k, long (*restrict A)[9], long *restrict B) {{ long s = 0; {body} return s; }}")
}

#[test]
fn a_quotient_and_a_remainder_are_two_dimensions() {
    for level in ["-O0", "-O1"] {
        let scop = whole(&compile(&function(&format!("{FLAT} A[r][c] = B[c * m + r]; }}")), &[level]));
        assert_access(&scop, Write, "[r, c] -> A[r, c] : 0 <= r < m and 0 <= c < n");
        assert_access(&scop, Read, "[r, c] -> B[c, r] : 0 <= r < m and 0 <= c < n");
    }
}

#[test]
fn the_last_row_may_be_short() {
    let scop = model(&function("for (int flat = 0; flat < m; flat++) A[flat / n][flat % n] = 1;"));
    let rows = "(r < steps and c < n) or (r = steps and c < m - n_x_steps)";
    assert_access(&scop, Write, &format!("[r, c] -> A[r, c] : r >= 0 and c >= 0 and ({rows})"));
}

#[test]
fn three_counters_come_in_either_order() {
    for counters in
        ["x = flat % k, y = flat / k % n, z = flat / k / n", "z = flat / (n * k), y = flat % (n * k) / k, x = flat % k"]
    {
        let body = format!("for (int flat = 0; flat < m * n * k; flat++) {{ int {counters}; A[z + y][x] = 1; }}");
        let domain = "0 <= z < m and 0 <= y < n and 0 <= x < k";
        assert_access(&model(&function(&body)), Write, &format!("[z, y, x] -> A[z + y, x] : {domain}"));
    }
}

#[test]
fn the_verdict_is_on_all_dimensions() {
    let cases: [(&str, Parallelism); 9] = [
        ("A[r][c] += B[r];", Parallel),
        ("A[r][c + 1] = A[r][c];", Sequential),
        ("A[r + 1][c] = A[r][c];", Sequential),
        ("B[r] += A[r][c];", Reduction),
        ("B[c] += A[r][c];", Reduction),
        ("B[0] = A[r][c] + 1; A[r][c] = B[0] * B[0];", Parallel),
        // The last iteration leaves only one element of each of these.
        ("B[c] = A[r][c] + 1; A[r][c] = B[c] * B[c];", Sequential),
        ("B[r] = A[r][c] + 1; A[r][c] = B[r] * B[r];", Sequential),
        ("if (c == 0) s = B[r]; A[r][c] = s;", Sequential),
    ];
    for (body, expected) in cases {
        let module = compile(&function(&format!("{FLAT} {body} }}")), &[]);
        let mut report = scopkit::analyze(&module, &Options::default()).remove(0);
        report.compute_dependences(&Options::default());
        assert_eq!((report.loops[0].is_collapsed, report.loops[0].parallelism), (true, Some(expected)), "{body}");
        let found = scopkit::verify_function(&module, &report, &VerifyOptions::default());
        assert!(matches!(found[..], [Verdict::Confirmed { .. }]), "{body}: {found:?}");
    }
}

#[test]
fn verify_catches_a_verdict_that_holds_for_only_one_dimension() {
    for body in ["A[r][c + 1] = A[r][c];", "A[r + 1][c] = A[r][c];"] {
        let module = compile(&function(&format!("{FLAT} {body} }}")), &[]);
        let mut report = scopkit::analyze(&module, &Options::default()).remove(0);
        report.loops[0].parallelism = Some(Parallel);
        let found = scopkit::verify_function(&module, &report, &VerifyOptions::default());
        assert!(found[0].to_string().contains("is called parallel, but"), "{body}: {found:?}");
    }
}

#[test]
fn a_loop_that_cannot_be_modelled_in_strips_stays_whole() {
    let stays = checked(
        &compile(&function(&format!("{FLAT} B[flat] = B[flat + k * c] + r; n += A[r][c]; }}")), &[]),
        &Options::default(),
    );
    assert!(!stays.loops[0].is_collapsed);
    let body = format!("{FLAT} if (B[r] < 0) break; for (int j = 0; j < k; j++) A[c][j] = 1; }}");
    let report = checked(&compile(&function(&body), &[]), &Options::default());
    assert_eq!(verdicts(&report), ["rejected data-dependent-exit", "affine"]);
    assert_eq!((report.loops[1].depth, inexact(&report.scops[0]).len()), (2, 0));
}
