//! Counters and arrays in unusual places: globals, thread-local storage and other address spaces.

use scopkit::Options;

use super::{assumes_disjoint, checked, compile, inexact, model, verdicts, whole};

#[test]
fn counters_in_globals_give_dimensions_and_stay_accesses() {
    let scop = model(
        "int row, col;
         void f(int n, long (*A)[40]) {
           for (row = 0; row < n; row++) for (col = row; col < n; col++) A[row][col] = col;
         }",
    );
    assert_eq!(inexact(&scop), [""; 0]);
    let counters: Vec<_> = scop.arrays.iter().filter(|array| array.element_type == "i32").collect();
    assert_eq!(counters.len(), 2);
    assert!(counters.iter().all(|counter| assumes_disjoint(&scop, "A", &counter.name)), "{:?}", scop.assumed_disjoint);
}

#[test]
fn a_counter_is_forwarded_only_in_a_loop_that_is_modelled_whole() {
    let of = |source| verdicts(&checked(&compile(source, &[]), &Options::default()));
    let around_a_search = "int i, j;
        void f(int n, long *A) { for (i = 0; A[i] > 0; i++) for (j = 0; j < n; j++) A[j] += i; }";
    assert_eq!(of(around_a_search), ["rejected data-dependent-exit", "affine"]);
    let also_stored_by_subscript = "int c[4];
        void f(int n, int k, long *A) { for (c[0] = 0; c[0] < n; c[0]++) { A[c[0]] = 1; c[k] += 1; } }";
    assert_eq!(of(also_stored_by_subscript), ["rejected bound-overwritten"]);
    let perhaps_overwritten_before = "int i;
        void f(int n, int *A) { i = 0; A[0] = 5; for (; i < n; i++) A[i] = 1; }";
    assert_eq!(of(perhaps_overwritten_before), ["rejected bound-overwritten"]);
}

#[test]
fn thread_local_arrays_rounding_modes_and_stack_slots_of_a_gpu() {
    let source = "_Thread_local double T[100];
        void f(int n, double *A) { for (int i = 0; i < n; i++) T[i] = A[i] * 3 + i; }";
    for flags in [&[][..], &["-ffp-model=strict"]] {
        assert_eq!(inexact(&whole(&compile(source, flags))), [""; 0]);
    }
    let on_a_gpu = "define void @f(i32 %n, ptr %A) {
        entry:
          %slot = alloca i32, addrspace(5)
          %i = addrspacecast ptr addrspace(5) %slot to ptr
          store i32 0, ptr %i
          br label %loop
        loop:
          %old = load i32, ptr %i
          %at = getelementptr inbounds i32, ptr %A, i32 %old
          store i32 1, ptr %at
          %new = add nsw i32 %old, 1
          store i32 %new, ptr %i
          %more = icmp slt i32 %new, %n
          br i1 %more, label %loop, label %exit
        exit:
          ret void
        }";
    assert_eq!(whole(&scopkit::Module::parse(on_a_gpu).unwrap()).arrays.len(), 1);
}

#[test]
fn a_descriptor_that_is_copied_to_the_stack_before_each_access_gives_a_fixed_array() {
    let source = |update: &str| {
        format!(
            "struct descriptor {{ double *base; long size, lower, step; }};
            void f(int n, struct descriptor *d) {{
              for (int i = 0; i < n; i++) {{ struct descriptor copy = *d; copy.base[i - copy.lower] = i; {update} }}
            }}"
        )
    };
    let scop = whole(&compile(&source(""), &[]));
    assert_eq!((inexact(&scop), scop.arrays.len(), scop.invariant_loads.len()), (vec![], 2, 2));
    assert_eq!(inexact(&whole(&compile(&source("d->lower = i / 2;"), &[]))).len(), 2);
    let moved = checked(&compile(&source("d->base++;"), &[]), &Options::default());
    assert_eq!(verdicts(&moved), ["rejected variant-base"]);
}

#[test]
fn a_counter_in_memory_may_reach_the_next_iteration_through_a_phi() {
    let source =
        "void f(unsigned long *i, unsigned long *n, short **last) { for (*i = 0; *i != *n; ++*i) **last = *i; }";
    let scop = super::whole(&super::compile(source, &["-O1", "-fno-strict-aliasing"]));
    assert!(super::scalars(&scop).is_empty(), "{:#?}", scop.arrays);
    assert!(
        scop.statements.iter().flat_map(|it| &it.text).all(|text| !text.contains("union")),
        "{:#?}",
        scop.statements
    );
}
