//! Loads and checks that a model takes out of its statements, and what it assumes in return.

use scopkit::model::AccessKind::Write;
use scopkit::model::Operator;

use super::sets::{assert_access, assert_allows, assert_excludes};
use super::{array, assumes_disjoint, compile, model, whole};

#[test]
fn a_bound_and_a_base_in_memory_are_loaded_once() {
    let scop = model(
        "struct vector { long size; double *data; };
         void f(struct vector *v) { for (long i = 0; i < v->size; i++) v->data[i] = 0; }",
    );
    assert_access(&scop, Write, "[i] -> data[i] : 0 <= i < size");
    assert_eq!(scop.parameters[0].value.op, Operator::Load);
    assert_eq!(array(&scop, "data").base.as_ref().unwrap().op, Operator::Load);
    let loads: Vec<_> = scop.invariant_loads.iter().map(|load| (load.array.as_str(), load.always_executed)).collect();
    assert_eq!(loads, [("v", true), ("v", false)], "an empty loop never loads the base");
    assert!(assumes_disjoint(&scop, "v", "data"));
    assert!(scop.statements.iter().flat_map(|statement| &statement.accesses).all(|access| access.array == "data"));
}

#[test]
fn invariant_loads_may_form_a_chain() {
    let scop = model(
        "struct vector { long size; double *data; };
         struct owner { struct vector *inner; };
         void f(struct owner *o) { for (long i = 0; i < o->inner->size; i++) o->inner->data[i] = 0; }",
    );
    assert_access(&scop, Write, "[i] -> data[i] : 0 <= i < size");
    assert!(assumes_disjoint(&scop, "o", "data") && assumes_disjoint(&scop, "inner", "data"));
}

#[test]
fn a_bounds_check_becomes_an_assumption() {
    let source = "void f(long n, long size, long *A) {
                    for (long i = 0; i < n; i++) { if (i + 2 >= size) { report(i); abort(); } A[i + 2] = i; }
                  }";
    for level in ["-O0", "-O1"] {
        let scop = whole(&compile(source, &[level]));
        assert_access(&scop, Write, "[i] -> A[i + 2] : 0 <= i < n");
        assert_allows(&scop, "1 <= n <= size - 2 <= 1000");
        assert_excludes(&scop, "n >= 1 and n + 2 > size");
        assert!(scop.assumed_because.iter().any(|it| it.reason.contains("error path")), "{level}");
    }
}

#[test]
fn a_counter_that_could_wrap_is_assumed_not_to() {
    let scop = model("void f(int n, double *A) { for (unsigned char i = 0; i < n; i++) A[i] = 0; }");
    assert_access(&scop, Write, "[i] -> A[i] : 0 <= i < n");
    assert_allows(&scop, "0 <= n <= 255");
    assert_excludes(&scop, "n >= 256");
}

#[test]
fn a_plain_signed_loop_assumes_nothing() {
    let scop = model("void f(int n, double *A) { for (int i = 0; i < n; i++) A[i + 1] = A[i]; }");
    assert_allows(&scop, "-2147483648 <= n <= 2147483647");
    assert_eq!(scop.assumed_because, []);
}

#[test]
fn a_local_array_is_apart_from_loaded_pointers_unless_its_address_gets_out() {
    let pairs = |before: &str| {
        let source = format!(
            "void f(long n, long **held) {{ long local[8] = {{1}}; {before}
               for (long i = 0; i < 8; i++) {{ local[i] = n; (*held)[i] += local[7 - i]; }} }}"
        );
        let function = scopkit::analyze(&super::compile(&source, &[]), &Default::default()).remove(0);
        function.scops[0].assumed_disjoint.iter().filter(|(a, b)| a == "local" || b == "local").count()
    };
    assert_eq!(pairs(""), 0);
    for escape in
        ["*held = local;", "*held = n ? local + 1 : *held;", "report((long)local);", "void g(long *); g(local);"]
    {
        assert_eq!(pairs(escape), 1, "{escape}");
    }
}

#[test]
fn rows_that_no_one_length_fits_lose_their_shape_and_leave_no_assumption() {
    let pairs = (1..=4).flat_map(|ins| (1..=4).map(move |outs| (ins, outs))).filter(|(ins, outs)| ins != outs);
    let case = |(ins, outs)| {
        format!(
            "case 8 * {ins} + {outs}:
               for (int i = 0; i < w; i++) for (int c = 0; c < {outs}; c++)
                 to[y * w * outs + i * {outs} + c] = from[y * w * ins + i * {ins}];
               break;"
        )
    };
    let cases: String = pairs.map(case).collect();
    let scop = model(&format!(
        "void f(int w, int h, int ins, int outs, float *restrict to, float *from) {{
           if (ins < 1 || ins > 4 || outs < 1 || outs > 4) return;
           for (int y = 0; y < h; y++) switch (8 * ins + outs) {{ {cases} }}
         }}"
    ));
    assert_eq!((array(&scop, "to").rank(), array(&scop, "from").rank()), (1, 2));
    assert_allows(&scop, "1 <= ins <= 4 and 1 <= outs <= 4 and 1 <= w <= 1000 and 1 <= h <= 1000");
}
