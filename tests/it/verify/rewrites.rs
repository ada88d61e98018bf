//! `verify_rewrite` confirms a right rewriting of a function, and catches each way in which one can be wrong.

use scopkit::{Module, Options, VerifyOptions, verify_rewrite};

use super::edited;
use crate::support::assert_contains;

const OLD: &str = include_str!("../../fixtures/verify/scale.ll");
const NEW: &str = include_str!("../../fixtures/verify/scale_in_threads.ll");

fn verdict(new: &str, reassociate: bool) -> String {
    let (old, new) = (Module::parse(OLD).unwrap(), Module::parse(new).unwrap());
    let mut options = VerifyOptions::default();
    options.reassociate = reassociate;
    verify_rewrite(&old, &new, &scopkit::analyze(&old, &Options::default())[0], &options).remove(0).to_string()
}

#[track_caller]
fn assert_caught(edit: (&str, &str), difference: &str) {
    let verdict = verdict(&edited(NEW, &[edit]), true);
    assert!(verdict.starts_with("mismatch"), "{verdict}");
    assert_contains(&verdict, difference);
}

#[test]
fn a_reordered_sum_passes_only_if_it_may_be_reassociated() {
    assert!(verdict(NEW, true).starts_with("confirmed"), "{}", verdict(NEW, true));
    assert_contains(&verdict(NEW, false), "another value for what line 19 passes on");
}

#[test]
fn code_that_is_never_taken_is_not_confirmed() {
    assert_eq!(verdict(OLD, false), "not run: no run that was compared took the new code");
}

#[test]
fn catches_wrong_results() {
    assert_caught(("%new = fdiv double %old, 3.0", "%new = fdiv double %old, 4.0"), "another value");
    assert_caught(("  store double %new, ptr %target\n", ""), "leaves another value where line 14 writes");
    assert_caught(("%again = icmp sgt i64 %k, 0", "%again = icmp sgt i64 %k, 1"), "what line 19 passes on");
    let stray = "store double %new, ptr %target\n  store double %new, ptr %source";
    assert_caught(("store double %new, ptr %target", stray), "writes where the old code does not");
}

#[test]
fn catches_an_entry_check_that_is_too_weak() {
    assert_caught(("and i1 %apart, %runs", "and i1 true, %runs"), "");
    assert_caught(("and i1 %apart, %runs", "and i1 %apart, true"), "new line 23");
}

#[test]
fn catches_a_race_and_a_short_allocation() {
    assert_caught(("ptr %terms, i64 %j", "ptr %terms, i64 0"), "races with another thread");
    assert_caught(("shl i64 %n, 3", "shl i64 %n, 2"), "outside any object");
}

#[test]
fn catches_a_load_that_the_input_does_not_make() {
    let function = |first: &str| {
        let text = format!(
            "define void @f(i64 %n, ptr %A, ptr %unused) {{
            entry:
              {first}
              br label %loop
            loop:
              %i = phi i64 [ 0, %entry ], [ %next, %loop ]
              %element = getelementptr inbounds i64, ptr %A, i64 %i
              store i64 %i, ptr %element
              %next = add nsw i64 %i, 1
              %more = icmp slt i64 %next, %n
              br i1 %more, label %loop, label %done
            done:
              ret void
            }}"
        );
        Module::parse(text).unwrap()
    };
    let (old, new) = (function(""), function("%early = load i64, ptr %unused"));
    let report = &scopkit::analyze(&old, &Options::default())[0];
    let verdict = verify_rewrite(&old, &new, report, &VerifyOptions::default()).remove(0).to_string();
    assert_contains(&verdict, "follows a pointer that the old code does not");
}
