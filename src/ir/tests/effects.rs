//! Which calls only compute.

use super::{find, parse};
use crate::ir::effects::{Effect, Opaque, effect};

const OPAQUE: Effect = Effect::Opaque(Opaque::Call);

#[track_caller]
fn effect_of(callee: &str, call: &str) -> Effect {
    let module = parse(&format!("{callee}\ndefine void @f(ptr %p, double %x) {{\n{call}\nret void\n}}"));
    let function = find(&module, "p").0;
    effect(&module, function, function.blocks[0].instructions[0])
}

#[test]
fn a_name_counts_only_with_its_signature() {
    let (round, call) = ("declare double @round(double)", "call double @round(double %x)");
    assert_eq!(effect_of(round, call), Effect::None);
    assert_eq!(effect_of(round, &format!("{call} nobuiltin")), OPAQUE);
    assert_eq!(effect_of("declare void @round(ptr, i32)", "call void @round(ptr %p, i32 1)"), OPAQUE);
    assert_eq!(effect_of("declare i32 @floor(i32)", "call i32 @floor(i32 1)"), OPAQUE);
    assert_eq!(effect_of("declare double @fmax(double)", "call double @fmax(double %x)"), OPAQUE);
    assert_eq!(effect_of("declare void @log(ptr)", "call void @log(ptr %p)"), OPAQUE);
    let (ldexp, call) = ("declare double @ldexp(double, i32)", "call double @ldexp(double %x, i32 1)");
    assert_eq!(effect_of(ldexp, call), Effect::Opaque(Opaque::Errno));
    assert_eq!(effect_of(&format!("{ldexp} readnone"), call), Effect::None);
}

#[test]
fn a_definition_counts_for_more_than_its_name() {
    let own = "@g = global double 0.0\ndefine double @round(double %y) { store double %y, ptr @g ret double %y }";
    assert_eq!(effect_of(own, "call double @round(double %x)"), OPAQUE);
}

#[test]
fn a_declaration_must_promise_to_return_and_to_leave_other_threads_alone() {
    let with = |attributes| effect_of(&format!("declare i32 @g() nounwind memory(none) {attributes}"), "call i32 @g()");
    assert_eq!([with("willreturn"), with(""), with("willreturn convergent")], [Effect::None, OPAQUE, OPAQUE]);
    let ballot = "declare i64 @llvm.amdgcn.ballot.i64(i1) convergent nounwind willreturn memory(none)";
    assert_eq!(effect_of(ballot, "call i64 @llvm.amdgcn.ballot.i64(i1 true)"), OPAQUE);
}

#[test]
fn assembly_has_no_effect_only_if_it_is_one_comment() {
    let with = |text, clobbers| effect_of("", &format!("call void asm sideeffect \"{text}\", \"{clobbers}\"()"));
    assert_eq!([with("# step", ""), with("#step", "~{dirflag},~{fpsr},~{flags}")], [Effect::None; 2]);
    assert_eq!([with("# step", "~{memory}"), with("# step\\0Amfence", ""), with("nop", ""), with("", "")], [OPAQUE; 4]);
}

#[test]
fn semantic_interposition_hides_a_body_that_is_not_bound_locally() {
    let with = |linkage, flag| {
        let flags = format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"SemanticInterposition\", i32 {flag}}}");
        effect_of(&format!("define {linkage} i32 @g() {{ ret i32 1 }}\n{flags}"), "call i32 @g()")
    };
    assert_eq!([with("", 0), with("dso_local", 1), with("internal", 1)], [Effect::None; 3]);
    assert_eq!([with("", 1), with("weak dso_local", 0)], [OPAQUE; 2]);
}
