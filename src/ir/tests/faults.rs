//! What bad text is told.

use super::{EVERY_INSTRUCTION, TYPED_POINTERS, parse};
use crate::ir::Module;

/// `^` marks where the error must point, and is not part of the text.
#[track_caller]
fn check(marked: &str, message: &str) {
    let (before, _) = marked.split_once('^').unwrap();
    let text = marked.replace('^', "");
    let error = Module::parse(text.as_str()).expect_err(marked);
    let line = before.matches('\n').count();
    let column = before.rsplit('\n').next().unwrap().chars().count();
    assert_eq!((&*error.message, error.line, error.column), (message, line as u32 + 1, column as u32 + 1));
    assert_eq!(error.snippet, text.lines().nth(line).unwrap());
}

#[track_caller]
fn check_body(body: &str, message: &str) {
    check(&format!("define void @f(i32 %n, ptr %p, i1 %c) {{\nentry:\n{body}\nret void\n}}\n"), message);
}

#[test]
fn text_that_is_not_ir() {
    let expected = "expected LLVM IR, such as `define`, `declare` or a global";
    check("^int main() {}", &format!("{expected}, found `int`"));
    check("; é\r\n^\u{1b}[0m\r\n", &format!("{expected}, found `\\u{{1b}}`"));
    check("target datalayout = \"e-^i64:7x\"", "`i64:7x` is not a valid data layout");
}

#[test]
fn text_that_is_cut_short() {
    check("define void @f() {\n  call void @later()\n  store i32 1,^\n", "expected a type, but the file ends");
    check("define void @f()^", "expected a function body, but the file ends");
    check("!0 = !DIFile(filename: ^\"a", "this string is never closed");
    check("@g = global [2 x i8] [i8 1,^", "the file ends before the `[` of line 1 is closed");
}

#[test]
fn no_prefix_or_deletion_panics() {
    for text in [EVERY_INSTRUCTION, TYPED_POINTERS] {
        let (mut cuts, mut refused) = (0, 0);
        for (offset, deleted) in text.char_indices().step_by(5) {
            let (before, after) = (&text[..offset], &text[offset + deleted.len_utf8()..]);
            for error in
                [Module::parse(before), Module::parse([before, after].concat())].iter().flat_map(|it| it.as_ref().err())
            {
                assert!(error.column as usize <= error.snippet.chars().count() + 1, "{error:?}");
                refused += 1;
            }
            cuts += 1;
        }
        assert!(refused > cuts);
    }
}

#[test]
fn names_that_are_missing_or_repeated() {
    check_body("%\"é\" = add i32 %n, ^%m", "the value `%m` is not defined");
    check_body("br label ^%out", "the label `%out` is not defined");
    check_body("br label ^%n", "`%n` is a value, not a label");
    check_body("call void ^@g()", "`@g` is not defined");
    check_body("%x = alloca ^%pair", "the type `%pair` is not defined");
    check_body("store i32 0, ptr %p, !dbg ^!7", "the metadata `!7` is not defined");
    check_body("^%\"n\" = add i32 1, 1", "`%\"n\"` is defined twice");
    check("declare void @f()\ndeclare void ^@f()", "`@f` is defined twice");
}

#[test]
fn uses_that_their_definitions_do_not_dominate() {
    let message = |line| format!("`%x` is used where its definition, on line {line}, has not always run");
    check_body("%x = add i32 ^%x, 1", &message(3));
    let diamond = "br i1 %c, label %a, label %b\na:\n%x = add i32 %n, 1\nbr label %b\nb:";
    check_body(&format!("{diamond}\nstore i32 ^%x, ptr %p"), &message(5));
    check_body(&format!("{diamond}\n%y = phi i32 [%x, %a], [^%x, %entry]"), &message(5));
    check_body(
        "%x = invoke i32 %p() to label %a unwind label %b\na:\nret void\nb:\nstore i32 ^%x, ptr %p",
        &message(3),
    );
    assert_eq!(parse("define void @f() { ret void dead: %x = add i32 %x, 1 ret void }").functions[0].blocks.len(), 2);
}

#[test]
fn operands_of_the_wrong_type() {
    check_body("%x = add i64 ^%n, 1", "`%n` is used as i64, but it is i32");
    check_body("%x = add ^ptr %p, %p", "expected an integer type, found ptr");
    check_body("%x = load i32, ^i32 %n", "expected a pointer, found i32");
    check_body("%x = zext ^i32 %n to i8", "this cast cannot turn i32 into i8");
    check_body("store i32 ^1.5, ptr %p", "expected a value of type i32, found `1.5`");
    check_body(
        "%x = getelementptr {i8}, ptr %p, i32 0, ^i32 1",
        "this index is not the number of a field of the struct",
    );
    check_body("%x = extractvalue [2 x i8] undef, ^2", "the aggregate has no member 2");
    check_body("store <2 x i8> <i8 1^>, ptr %p", "expected `,`, found `>`");
    check_body("^%x = store i32 0, ptr %p", "`%x` names an instruction that has no result");
    check_body("ret ^i32 0", "expected `void`, found `i32`");
}

#[test]
fn intrinsics_with_the_wrong_signature() {
    let message = "this call does not fit the signature of its intrinsic";
    check(
        "declare void @llvm.memset.p0.i64()\ndefine void @f() { call void ^@llvm.memset.p0.i64() ret void }",
        message,
    );
    check("declare i8 @llvm.smin.i8()\ndefine void @f() { call i8 ^@llvm.smin.i8(i8 1, i16 2) ret void }", message);
}

#[test]
fn broken_control_flow() {
    check_body("store i32 0, ptr %p\n^next:", "the block before this has no terminator, such as `br` or `ret`");
    check_body("br label ^%entry", "nothing may branch to the entry block");
    let switch = "switch i32 %n, label %a [i32 1, label %a ^i32 1, label %a]\na:";
    check_body(switch, "each case must be a different integer");
    let phi = |rest| format!("br i1 %c, label %a, label %b\na:\nbr label %b\nb:\n^%x = phi i32 [0, %a]{rest}");
    check_body(&phi(""), "this phi has no value for the predecessor `%entry`");
    check_body(&phi(", [1, %b]"), "this phi names `%b`, which is no predecessor");
    check_body(&phi(", [1, %a]"), "this phi has two different values for `%a`");
    check_body("^%x = phi i32", "a phi must be at the start of a block, and not of the entry block");
}

#[test]
fn the_first_fault_in_the_text_is_the_one_reported() {
    let broken = |number| format!("define void @f{number}() {{ br label %none }}\n");
    let later: String = (1..200).map(broken).collect();
    check(&format!("{}{later}nonsense", broken(0).replace('%', "^%")), "the label `%none` is not defined");
}

#[test]
fn nesting_is_read_up_to_its_limit() {
    let array =
        |depth, mark| format!("@g = external global {}{mark}[1 x i8{}]", "[1 x ".repeat(depth), "]".repeat(depth));
    assert_eq!(parse(&array(255, "")).globals.len(), 1);
    check(&array(256, "^"), "this nests too deep: the limit is 256 levels");
    let sum = format!("store i8 {}^{}", "add (i8 ".repeat(256), "add (i8 ".repeat(100_000));
    check_body(&sum, "this nests too deep: the limit is 256 levels");
}
