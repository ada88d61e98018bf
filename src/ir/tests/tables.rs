//! What valid text becomes.

use approx::assert_relative_eq;

use super::{EVERY_INSTRUCTION, TYPED_POINTERS, find, parse};
use crate::ir::{
    Attributes, BinaryOp, BlockId, CastOp, Flags, FloatOp, Gep, GlobalId, GlobalKind, Module, Name, Op, Predicate,
    Scalar, Type,
};

fn operand<'m>(module: &'m Module, name: &str, index: usize) -> &'m Op {
    let (function, value) = find(module, name);
    &function[value.operands[index]].op
}

fn gep(offset: i64, scales: &[u64]) -> Op {
    Op::Gep(Box::new(Gep { offset, scales: scales.into() }))
}

#[test]
fn instructions_have_their_operation_type_and_flags() {
    let module = parse(EVERY_INSTRUCTION);
    let (int, none) = (Type::int, Flags::empty());
    let pointer = |bits, address_space| Scalar::Pointer { bits, address_space };
    let (ptr, double) = (Type::Scalar(pointer(64, 0)), find(&module, "x").1.ty);
    let vector = |lanes, element| Type::Vector { lanes, element };
    for (name, op, ty, flags) in [
        ("sum", Op::Binary(BinaryOp::Add), int(32), Flags::NUW | Flags::NSW),
        ("bits", Op::Binary(BinaryOp::Or), int(32), Flags::DISJOINT),
        ("half", Op::Binary(BinaryOp::AShr), int(32), Flags::EXACT),
        ("long", Op::Cast(CastOp::ZExt), int(128), Flags::NNEG),
        ("less", Op::ICmp(Predicate::Ult), Type::BOOL, Flags::SAMESIGN),
        ("scaled", Op::FloatArithmetic(FloatOp::Mul), double, Flags::REASSOC),
        ("differs", Op::FCmp(2 | 4 | 8), Type::BOOL, Flags::REASSOC),
        ("mask", Op::ICmp(Predicate::Eq), vector(4, Scalar::Int(1)), none),
        ("mixed", Op::ShuffleVector, vector(2, Scalar::Int(32)), none),
        ("pair", Op::InsertValue(8), Type::Aggregate { bytes: 12 }, none),
        ("part", Op::ExtractValue(4), int(32), none),
        ("scalable", Op::Unknown, Type::Unsized, none),
        ("slot", Op::Alloca(64), ptr, none),
        ("slots", Op::Alloca(4), Type::Scalar(pointer(32, 270)), none),
        ("field", gep(16, &[64, 8]), ptr, Flags::INBOUNDS | Flags::NSW | Flags::NUW),
        ("packed", gep(41, &[64]), ptr, none),
        ("many", gep(8, &[32]), vector(2, pointer(64, 0)), none),
        ("flag", Op::Load, int(8), Flags::VOLATILE | Flags::NOUNDEF),
        ("swapped", Op::Atomic, Type::Aggregate { bytes: 8 }, Flags::ATOMIC),
        ("old", Op::Atomic, int(32), Flags::ATOMIC | Flags::VOLATILE),
        ("next", Op::Unknown, double, none),
        ("thrown", Op::LandingPad, Type::Aggregate { bytes: 16 }, none),
    ] {
        let value = find(&module, name).1;
        assert_eq!((&value.op, value.ty, value.flags), (&op, ty, flags), "%{name}");
        let line = EVERY_INSTRUCTION.lines().nth(value.line as usize - 1).unwrap();
        assert!(line.starts_with(&format!("  %{name} =")), "%{name} is not on `{line}`");
    }
}

#[test]
fn constants_have_their_values() {
    let module = parse(EVERY_INSTRUCTION);
    assert_eq!(operand(&module, "sum", 1), &Op::Int(-1));
    assert_eq!(operand(&module, "choice", 1), &Op::Int(-1));
    assert_eq!(operand(&module, "wide", 1), &Op::WideInt(Box::new(1 << 64)));
    assert_eq!(operand(&module, "mask", 1), &Op::Zero);
    assert_eq!(operand(&module, "pair", 0), &Op::ConstantAggregate([0, 4].into()));
    assert_eq!(operand(&module, "flag", 0), &gep(0, &[1]));
    let (function, lanes) = find(&module, "lanes");
    let splat: Vec<_> = function[lanes.operands[1]].operands.iter().map(|&lane| function.constant(lane)).collect();
    assert_eq!(splat, [Some(3); 4]);
}

#[test]
fn every_floating_point_format_is_decoded() {
    for (ty, literal) in [
        ("double", "-1.500000e+00"),
        ("float", "0xBFF8000000000000"),
        ("half", "0xHBE00"),
        ("bfloat", "0xRBFC0"),
        ("x86_fp80", "0xKBFFFC000000000000000"),
        ("fp128", "0xL0000000000000000BFFF800000000000"),
        ("ppc_fp128", "0xMBFF80000000000000000000000000000"),
    ] {
        let module = parse(&format!("define void @f() {{ %x = fneg {ty} {literal} ret void }}"));
        let &Op::Float(bits) = operand(&module, "x", 0) else { panic!("{literal} is no float") };
        assert_relative_eq!(f64::from_bits(bits), -1.5);
    }
}

#[test]
fn terminators_list_their_successors_in_order() {
    let module = parse(EVERY_INSTRUCTION);
    let successors = |name| -> Vec<Vec<u32>> {
        let blocks = find(&module, name).0.blocks.iter();
        blocks.map(|block| block.successors.iter().map(|next| next.0).collect()).collect()
    };
    assert_eq!(successors("result"), [&[6, 3, 6, 1][..], &[2], &[3, 5], &[6, 4], &[], &[], &[]]);
    assert_eq!(successors("pad"), [&[4, 1][..], &[2, 3], &[4], &[], &[]]);
    assert_eq!(find(&module, "result").1.op, Op::Phi([3, 0, 0].map(BlockId).into()));
}

#[test]
fn globals_have_their_sizes_and_attributes() {
    let module = parse(EVERY_INSTRUCTION);
    let variables = module.globals.iter().filter_map(|global| match global.kind {
        GlobalKind::Variable { constant, bytes } => Some((constant, bytes, global.interposable)),
        _ => None,
    });
    let expected = [(true, Some(32), false), (true, Some(4), false), (false, Some(64), true), (false, None, false)];
    assert_eq!(variables.collect::<Vec<_>>(), expected);
    assert_eq!(module.attributes(GlobalId(5)), Attributes::NOALIAS | Attributes::NOUNWIND);
    assert_eq!(module.attributes(GlobalId(6)), Attributes::READONLY);
    let pure = Attributes::MUSTPROGRESS | Attributes::WILLRETURN | Attributes::READNONE | Attributes::READONLY;
    assert_eq!(module.attributes(module.functions[0].global), pure);
    assert_eq!(find(&module, "copy").1.op, Op::Argument(Attributes::BYVAL));
    let site = |name| if let Op::Call(call) = &find(&module, name).1.op { call } else { panic!("no call") };
    assert_eq!(site("fresh").attributes, Attributes::NOUNDEF | Attributes::BUNDLES);
    assert_eq!(site("printed").attributes, Attributes::NOBUILTIN);
    assert_eq!(site("printed").arguments[..], [Attributes::NONNULL, Attributes::empty()]);
}

#[test]
fn declared_ranges_are_signed_and_inclusive() {
    let module = parse(EVERY_INSTRUCTION);
    let bounds = module.functions.iter().flat_map(|function| &function.declared_ranges).map(|range| (range.1, range.2));
    assert_eq!(bounds.collect::<Vec<_>>(), [(0, i32::MAX.into()), (0, 6), (-1, 9)]);
    let wrapping = parse("define void @f(i8 range(i8 100, -100) %x) { ret void }");
    assert_eq!(wrapping.functions[0].declared_ranges, []);
}

#[test]
fn typed_pointers_and_implicit_numbers_are_read() {
    let module = parse(TYPED_POINTERS);
    assert!(module.big_endian);
    let (function, count) = find(&module, "count");
    assert_eq!((&count.op, count.ty.word_bits()), (&gep(12, &[20]), Some(32)));
    assert_eq!(operand(&module, "cell", 0), &gep(0, &[128, 32, 4]));
    assert_eq!(operand(&module, "picked", 1), &Op::Select);
    assert_eq!(function.blocks.iter().map(|block| block.name).collect::<Vec<_>>(), [1, 3].map(Name::Number));
    assert_eq!(function.blocks[0].instructions.len(), 6, "the debug intrinsic is not listed");
    assert_eq!(module.attributes(function.global), Attributes::READONLY | Attributes::NULL_POINTER_IS_VALID);
}

#[test]
fn what_a_later_llvm_may_add_is_taken_safely() {
    let module = parse(
        "define novel(1) i32 @f(ptr strange(i8 2) noalias %p) unheard {
           %odd = transmute fancy ptr %p, [i32 1], align 4
           leap i32 %odd, label %end
         end:
           ret i32 %odd
         }",
    );
    let (function, odd) = find(&module, "odd");
    assert_eq!((&odd.op, odd.ty), (&Op::Unknown, Type::int(32)));
    assert_eq!(operand(&module, "odd", 0), &Op::Argument(Attributes::NOALIAS));
    assert_eq!(function.blocks[0].successors[..], [BlockId(1)]);
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let summary = |text: &str| -> Vec<_> {
        let module = parse(text);
        let values = module.functions.iter().flat_map(|function| &function.values);
        values.map(|it| (it.op.clone(), it.operands.clone(), it.line, module.spelling(it.name).into_owned())).collect()
    };
    for text in [EVERY_INSTRUCTION, TYPED_POINTERS] {
        assert_eq!(summary(&format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"))), summary(text));
        assert_eq!(summary(&text.replace('\n', "\r")), summary(text));
    }
}

#[test]
fn a_long_chain_of_named_types_needs_no_deep_stack() {
    let chain: String = (0..50_000).map(|link| format!("%{link} = type {{ i8, %{} }}\n", link + 1)).collect();
    let module = parse(&format!("{chain}%50000 = type {{}}\n@g = external global %0"));
    assert!(matches!(module.globals[0].kind, GlobalKind::Variable { bytes: Some(50_000), .. }));
}
