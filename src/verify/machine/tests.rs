use super::*;

/// Runs a straight-line body that defines the `i64` `%r`.
fn run(layout: &str, body: &str, declarations: &str) -> Result<Lane, Stop> {
    run_at(Stage::Outside, layout, body, declarations)
}

fn run_at(stage: Stage, layout: &str, body: &str, declarations: &str) -> Result<Lane, Stop> {
    let text =
        format!("target datalayout = \"{layout}\"\ndefine i64 @f(ptr %p) {{\n{body}\nret i64 %r\n}}\n{declarations}");
    let module = Module::parse(text).unwrap();
    let inputs = Inputs { integers: (1, 9), ..Inputs::default() };
    let mut machine = Machine::new(&module, &inputs, 64);
    machine.stage = stage;
    let mut frame = machine.start(&module.functions[0]);
    for &id in &module.functions[0][BlockId::ENTRY].instructions {
        if let Some(Flow::Return(result)) = machine.step(&mut frame, id)? {
            return Ok(result[0]);
        }
    }
    unreachable!("the body ends with `ret`")
}

/// `None` stands for poison.
#[track_caller]
fn assert_gives(body: &str, declarations: &str, expected: Option<i64>) {
    let result = run("e", body, declarations).unwrap();
    assert_eq!((!result.poison).then_some(result.bits as i64), expected, "{body}");
}

#[test]
fn flags_make_poison() {
    for (operation, expected) in [
        ("add i8 127, 1", Some(-128)),
        ("add nsw i8 127, 1", None),
        ("add nuw i8 127, 1", Some(-128)),
        ("sub nuw i8 0, 1", None),
        ("mul nsw i8 -64, 2", Some(-128)),
        ("shl nsw i8 64, 1", None),
        ("shl i8 1, 8", None),
        ("ashr i8 -7, 1", Some(-4)),
        ("lshr exact i8 7, 1", None),
        ("sdiv i8 -7, 2", Some(-3)),
        ("srem i8 -7, 2", Some(-1)),
        ("or disjoint i8 3, 1", None),
        ("trunc nuw i16 256 to i8", None),
        ("zext nneg i4 -1 to i8", None),
        ("fptosi double 300.0 to i8", None),
        ("select i1 true, i8 1, i8 poison", Some(1)),
    ] {
        assert_gives(&format!("%v = {operation}\n%r = sext i8 %v to i64"), "", expected);
    }
}

#[test]
fn undefined_behaviour_stops_a_run() {
    for body in [
        "%r = udiv i64 1, 0",
        "%r = sdiv i64 -9223372036854775808, -1",
        "%r = load i64, ptr null",
        "%a = alloca i32\n%r = load i64, ptr %a",
        "%a = alloca i64\n%i = load i64, ptr %a\n%q = getelementptr i8, ptr %p, i64 %i\n%r = load i64, ptr %q",
        "call void @llvm.assume(i1 false)\n%r = add i64 0, 0",
    ] {
        assert!(matches!(run("e", body, "declare void @llvm.assume(i1)"), Err(Stop::Undefined(_))), "{body}");
    }
}

#[test]
fn memory_and_bitcasts_follow_the_byte_order() {
    for body in [
        "store <2 x i8> <i8 1, i8 2>, ptr %p\n%v = load i16, ptr %p\n%r = zext i16 %v to i64",
        "%v = bitcast <2 x i8> <i8 1, i8 2> to i16\n%r = zext i16 %v to i64",
    ] {
        assert_eq!(["e", "E"].map(|layout| run(layout, body, "").unwrap().bits), [0x201, 0x102]);
    }
}

#[test]
fn a_copy_of_unread_memory_equals_its_source() {
    let body = "%a = alloca [2 x ptr]
        call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %p, i64 16, i1 false)
        %copy = load ptr, ptr %a
        store i64 41, ptr %copy
        %original = load ptr, ptr %p
        %r = load i64, ptr %original";
    assert_gives(body, "declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)", Some(41));
}

#[test]
fn vectors_are_shuffled_masked_gathered_and_reduced() {
    let body = "store <4 x i64> <i64 1, i64 20, i64 300, i64 4000>, ptr %p
        call void @llvm.masked.store.v2i64.p0(<2 x i64> <i64 7, i64 50>, ptr %p, i32 8, <2 x i1> <i1 false, i1 true>)
        %each = getelementptr i64, ptr %p, <2 x i64> <i64 3, i64 1>
        %got = call <2 x i64> @llvm.masked.gather.v2i64.v2p0(<2 x ptr> %each, i32 8, <2 x i1> splat (i1 true), <2 x i64> poison)
        %first = load <2 x i64>, ptr %p
        %mixed = shufflevector <2 x i64> %got, <2 x i64> %first, <4 x i32> <i32 0, i32 1, i32 2, i32 2>
        %r = call i64 @llvm.vector.reduce.add.v4i64(<4 x i64> %mixed)";
    let declarations = "declare void @llvm.masked.store.v2i64.p0(<2 x i64>, ptr, i32, <2 x i1>)
declare <2 x i64> @llvm.masked.gather.v2i64.v2p0(<2 x ptr>, i32, <2 x i1>, <2 x i64>)
declare i64 @llvm.vector.reduce.add.v4i64(<4 x i64>)";
    assert_gives(body, declarations, Some(4052));
}

#[test]
fn integer_intrinsics() {
    for (name, arguments, expected) in [
        ("smin", "i8 -1, i8 1", -1),
        ("umin", "i8 -1, i8 1", 1),
        ("abs", "i8 -5, i1 true", 5),
        ("usub.sat", "i8 1, i8 2", 0),
        ("sadd.sat", "i8 -100, i8 -100", -128),
        ("ctlz", "i8 3, i1 false", 6),
        ("fshl", "i8 1, i8 -128, i8 1", 3),
        ("fshr", "i8 1, i8 4, i8 8", 4),
        ("scmp.i8", "i8 -3, i8 2", -1),
    ] {
        let types: Vec<_> = arguments.split(", ").map(|argument| &argument[..2]).collect();
        let declaration = format!("declare i8 @llvm.{name}.i8({})", types.join(", "));
        assert_gives(
            &format!("%v = call i8 @llvm.{name}.i8({arguments})\n%r = sext i8 %v to i64"),
            &declaration,
            Some(expected),
        );
    }
    let body = "%pair = call {i64, i1} @llvm.umul.with.overflow.i64(i64 -1, i64 3)
        %product = extractvalue {i64, i1} %pair, 0
        %wrapped = extractvalue {i64, i1} %pair, 1
        %r = select i1 %wrapped, i64 %product, i64 0";
    assert_gives(body, "declare {i64, i1} @llvm.umul.with.overflow.i64(i64, i64)", Some(-3));
}

#[test]
fn callees_run() {
    let callee =
        "define {i32, i64} @g(i64 %x) {\n%pair = insertvalue {i32, i64} poison, i64 %x, 1\nret {i32, i64} %pair\n}";
    assert_gives("%pair = call {i32, i64} @g(i64 6)\n%r = extractvalue {i32, i64} %pair, 1", callee, Some(6));
    let endless = "define i64 @g() {\n%r = call i64 @g()\nret i64 %r\n}";
    assert!(matches!(run("e", "%r = call i64 @g()", endless), Err(Stop::Unsupported(_))));
}

#[test]
fn a_lasting_object_never_lies_where_a_dead_one_did() {
    let inputs = Inputs::default();
    let (mut memory, mut dead) = (Memory::new(&inputs, 32, false), Vec::new());
    for serial in 0..500 {
        let storage = if serial < 30 { Storage::Private } else { Storage::Stack };
        let address = memory.object(Origin::Result(0, serial), storage, Some(8)).unwrap();
        memory.release(address);
        dead.push(address);
    }
    for global in 0..30 {
        assert!(!dead.contains(&memory.object(Origin::Global(global), Storage::Shared, Some(8)).unwrap()));
    }
}

#[test]
fn wide_integers_are_exact_or_stop_the_run() {
    let result = |operation: &str| {
        let operands = "%a = sext i64 -4611686018427387904 to i192\n%b = mul nsw i192 %a, 1024";
        let body = format!("{operands}\n%v = {operation}\n%r = trunc i192 %v to i64");
        run_at(Stage::Whole, "e", &body, "").ok().map(|lane| lane.bits as i64)
    };
    assert_eq!(result("sdiv i192 %b, 4096"), Some(-1 << 60));
    assert_eq!(result("ashr i192 %b, 191"), Some(-1));
    assert_eq!(result("xor i192 %b, 5"), Some(5));
    assert_eq!(result("select i1 false, i192 %b, i192 -7"), Some(-7));
    for too_large in ["mul nsw i192 %b, %b", "udiv i192 %b, 3", "lshr i192 %b, 1", "zext i128 -1 to i192"] {
        assert_eq!(result(too_large), None, "{too_large}");
    }
    let comparison = "%a = sext i8 -1 to i256\n%c = icmp ugt i256 %a, 18446744073709551616\n%r = zext i1 %c to i64";
    assert_eq!(run_at(Stage::Whole, "e", comparison, "").unwrap().bits, 1);
}

#[test]
fn only_the_start_of_a_live_object_may_be_freed() {
    let frees = |calls: &str| {
        let body = format!("%inner = getelementptr i8, ptr %p, i64 8\n{calls}\n%r = add i64 0, 0");
        run_at(Stage::Whole, "e", &body, "declare void @free(ptr)").is_ok()
    };
    assert!(frees("call void @free(ptr null)\ncall void @free(ptr %p)"));
    assert!(!frees("call void @free(ptr %inner)"));
    assert!(!frees("call void @free(ptr %p)\ncall void @free(ptr %p)"));
}
