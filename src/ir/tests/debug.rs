//! Debug information and source names.

use super::{TYPED_POINTERS, parse};
use crate::ir::{GlobalId, LoopHints, Module, SourceLocation};

const SPIN: &str = r#"
define void @spin(i64 %n) !dbg !1 {
    #dbg_value(i64 %n, !2, !DIExpression(), !4)
    #dbg_value(i64 %n, !8, !DIExpression(DW_OP_plus_uconst, 1, DW_OP_stack_value), !4)
    #dbg_value(!DIArgList(i64 %n, i64 %n), !8, !DIExpression(DW_OP_LLVM_arg, 0), !4)
  br label %loop
loop:
  br label %loop, !dbg !4, !llvm.loop !6
}
!0 = !DIFile(filename: "a, \22b\22 \C3\A9.c", directory: "C:\\src")
!1 = distinct !DISubprogram(name: "line: 1, (", scopeLine: 4, file: !0, line: 3)
!2 = !DILocalVariable(name: "count", scope: !1)
!3 = distinct !DILexicalBlock(scope: !1, line: 5)
!4 = !DILocation(line: 6, column: 7, scope: !3, inlinedAt: !5)
!5 = !DILocation(line: 9, scope: !1)
!6 = distinct !{!6, !4, !5, !7, null}
!7 = !{!"llvm.loop.isvectorized", i32 1}
!8 = !DILocalVariable(name: "next", scope: !1)
!9 = !DILocation(line: 1, scope: !9, inlinedAt: !9)
"#;

fn variables(module: &Module) -> Vec<(u32, String)> {
    module.functions[0].variables.iter().map(|&(value, node)| (value.0, module.variable_name(node).unwrap())).collect()
}

#[test]
fn a_location_takes_its_file_from_its_scope() {
    let module = parse(SPIN);
    let place =
        |line, column| SourceLocation { directory: r"C:\src".into(), file: r#"a, "b" é.c"#.into(), line, column };
    assert_eq!(module.source_location(module.functions[0].debug.unwrap()), Some(place(3, 0)));
    assert_eq!(module.source_location(4), Some(place(6, 7)));
    assert_eq!((module.inlined_at(4), module.inlined_at(5)), (Some(5), None));
}

#[test]
fn a_cycle_of_nodes_gives_nothing() {
    let module = parse(SPIN);
    assert_eq!((module.source_location(9), module.inlined_at(9)), (None, None));
}

#[test]
fn only_a_whole_variable_is_tied_to_its_value() {
    assert_eq!(variables(&parse(SPIN)), [(0, "count".into())]);
    assert_eq!(variables(&parse(TYPED_POINTERS)), [(0, "node".into())]);
}

#[test]
fn loop_hints_have_the_start_and_the_properties() {
    let module = parse(SPIN);
    let hints = module.loop_hints(module.functions[0].blocks[1].loop_metadata.unwrap());
    assert_eq!(hints, LoopHints { start: Some(4), properties: vec!["llvm.loop.isvectorized".into()] });
}

#[test]
fn names_are_demangled() {
    for (symbol, source) in [
        ("_ZN6Matrix5scaleEd", Some("Matrix::scale(double)")),
        ("_ZN5image4blur17h0123456789abcdefE", Some("image::blur")),
        ("_RNvCs1234_5image4blur", Some("image::blur")),
        ("_QPsaxpy", Some("saxpy")),
        ("_QMgridPrelax_2d", Some("grid::relax_2d")),
        ("_QQmain", None),
        ("f", None),
    ] {
        assert_eq!(parse(&format!("declare void @{symbol}()")).demangled(GlobalId(0)), source);
    }
}

#[test]
fn an_assignment_without_a_value_declares_its_address() {
    let record =
        "%slot = alloca i64\n #dbg_assign(i1 poison, !8, !DIExpression(), !7, ptr %slot, !DIExpression(), !4)\n";
    let module = parse(&SPIN.replace("  br label %loop\nloop:", &format!("{record}  br label %loop\nloop:")));
    assert_eq!(variables(&module), [(0, "count".into()), (1, "next".into())]);
}

#[test]
fn a_short_name_has_no_types() {
    for (whole, short) in [
        (
            "std::ostream& std::__ostream_insert<char, std::char_traits<char> >(std::ostream&, long)",
            "std::__ostream_insert",
        ),
        ("void (anonymous namespace)::Grid<int>::step<3>(double) const", "Grid::step"),
        ("std::ostream::operator<<(int)", "std::ostream::operator<<"),
        ("operator new[](unsigned long)", "operator new[]"),
        ("<alloc::vec::Vec<u8> as core::ops::drop::Drop>::drop", "alloc::vec::Vec::drop"),
    ] {
        assert_eq!(crate::ir::names::without_arguments(whole), short);
    }
}
