//! What stays in a SCoP although it is not affine, and what `exact` makes of it.

use scopkit::model::AccessKind::{Read, Write};
use scopkit::{FunctionReport, Options};

use super::sets::{assert_access, assert_footprint};
use super::{checked, compile, inexact, options, verdicts};

/// The reports on a loop over `i` with this body, by default and with `exact`.
fn both_ways(body: &str) -> [FunctionReport; 2] {
    let source = format!("void f(long n, long m, long *A, long *B, long *C) {{ for (long i = 0; i < n; i++) {body} }}");
    let module = compile(&source, &[]);
    [Options::default(), options(|it| it.exact = true)].map(|options| checked(&module, &options))
}

#[test]
fn a_gather_may_read_any_element() {
    let [loose, exact] = both_ways("A[i] = B[C[i]];");
    assert_eq!(verdicts(&loose), ["affine"]);
    assert_eq!(inexact(&loose.scops[0]), ["B"]);
    assert_access(&loose.scops[0], Read, "[i] -> B[any] : 0 <= i < n");
    assert_eq!(verdicts(&exact), ["rejected non-affine-subscript"]);
}

#[test]
fn a_store_under_a_branch_on_data_keeps_its_subscript() {
    let [loose, exact] = both_ways("if (B[i] < 0) A[i + 1] = 0;");
    assert_eq!(inexact(&loose.scops[0]), ["A"]);
    assert_access(&loose.scops[0], Write, "[i] -> A[i + 1] : 0 <= i < n");
    assert_eq!(verdicts(&exact), ["rejected non-affine-branch"]);
}

#[test]
fn a_loop_that_is_not_affine_is_boxed_in_one_statement() {
    let [loose, exact] = both_ways("{ long s = 0; for (long j = 1; j < m; j *= 2) s += B[j]; A[i] = s; }");
    assert_eq!(verdicts(&loose), ["affine", "approximated non-affine-counter"]);
    assert_eq!([loose.loops[0].scop, loose.loops[1].scop], [Some(0); 2]);
    let scop = &loose.scops[0];
    assert!(scop.statements.iter().all(|statement| statement.loops == [loose.loops[0].header.as_str()]));
    assert!(inexact(scop).contains(&"B") && !inexact(scop).contains(&"A"));
    assert_footprint(scop, Write, "A[e] : 0 <= e < n");
    assert_eq!(verdicts(&exact), ["rejected non-affine-counter"; 2]);
}

#[test]
fn affine_branches_are_exact_either_way() {
    let [loose, exact] = both_ways("{ if (i == m) break; if (i % 3 == 1 || i < 2) continue; A[i] = 0; }");
    assert_eq!(loose, exact);
    assert!(inexact(&exact.scops[0]).is_empty());
    assert_footprint(&exact.scops[0], Write, "A[e] : 2 <= e < n and e mod 3 != 1 and (m < 0 or e < m)");
}
