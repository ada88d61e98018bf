//! What the analyses must be able to prove. The property tests show only that they claim nothing false.

use std::ops::RangeInclusive;

use scopkit::query::{Function, MustExecute, Paths, Ranges, Reach, Reachability};

use super::with_function;

/// A function whose body has `;` for its line breaks.
fn function(arguments: &str, body: &str) -> String {
    let declarations = "declare void @llvm.assume(i1) nounwind willreturn\ndeclare void @opaque()";
    format!("define void @f({arguments}) {{\nentry:\n{}\n}}\n{declarations}", body.replace(';', "\n"))
}

/// The range of `%x` at the end of `%here`: with wrapping, and without poison.
fn range_of_x(arguments: &str, body: &str) -> [RangeInclusive<i128>; 2] {
    with_function(&function(arguments, body), |function| {
        let (ranges, x, here) =
            (Ranges::new(function), function.integer("x").unwrap(), function.block("here").unwrap());
        [ranges.wrapping(), ranges].map(|ranges| ranges.at_block_end(x, here).unwrap())
    })
}

/// The range of `%x` once `%c`, which `test` defines, has been found true.
fn guarded(arguments: &str, test: &str) -> RangeInclusive<i128> {
    let [wrapping, exact] =
        range_of_x(arguments, &format!("{test}; br i1 %c, label %here, label %out; here:; ret void; out:; ret void"));
    assert_eq!(wrapping, exact);
    exact
}

#[test]
fn conditions_narrow_what_they_test() {
    assert_eq!(guarded("i8 %x", "%c = icmp ult i8 %x, 10"), 0..=9);
    assert_eq!(guarded("i8 %x", "%c = icmp ne i8 %x, -128"), -127..=127);
    assert_eq!(guarded("i8 %x", "%y = add i8 %x, -5; %c = icmp ult i8 %y, 3"), 5..=7);
    assert_eq!(guarded("i8 %x", "%y = sext i8 %x to i64; %c = icmp sgt i64 7, %y"), -128..=6);
    assert_eq!(
        guarded("i8 %x", "%a = icmp sgt i8 %x, 2; %b = icmp slt i8 %x, 9; %c = select i1 %a, i1 %b, i1 false"),
        3..=8
    );
    assert_eq!(guarded("i8 %x", "%a = icmp eq i8 %x, 2; %b = icmp eq i8 %x, 9; %c = or i1 %a, %b"), 2..=9);
    assert_eq!(guarded("i1 %x", "%c = xor i1 %x, true"), 0..=0);
    assert_eq!(guarded("i8 %n", "%x = zext i8 %n to i64; %c = icmp sgt i8 %n, 0"), 1..=127);
}

#[test]
fn facts_pass_joins_assumptions_and_switch_defaults() {
    let either = "%a = icmp eq i8 %x, 3; br i1 %a, label %here, label %next; next:; %b = icmp eq i8 %x, 5;
                  br i1 %b, label %here, label %out; here:; ret void; out:; ret void";
    assert_eq!(range_of_x("i8 %x", either), [3..=5, 3..=5]);
    let assumed = "%c = icmp sge i8 %x, 0; call void @llvm.assume(i1 %c);
                   switch i8 %x, label %here [ i8 1, label %out i8 0, label %out ]; here:; ret void; out:; ret void";
    assert_eq!(range_of_x("i8 %x", assumed), [2..=127, 2..=127]);
}

#[test]
fn wrapping_ranges_believe_flags_only_where_poison_is_undefined() {
    let here = "br label %here; here:; ret void";
    assert_eq!(range_of_x("i8 %n", &format!("%x = zext nneg i8 %n to i16; {here}")), [0..=255, 0..=127]);
    assert_eq!(range_of_x("i8 range(i8 1, 9) %x", here), [-128..=127, 1..=8]);
    assert_eq!(range_of_x("i8 noundef range(i8 1, 9) %x", here), [1..=8, 1..=8]);
    assert_eq!(guarded("i8 %n", "%x = add nsw i8 %n, 100; %c = icmp slt i8 %x, 50"), -28..=49);
}

/// Whether `%exit` is sure to follow a loop that goes on while `%i test`.
fn ends(ty: &str, step: &str, test: &str) -> bool {
    let body = format!(
        "%small = and i8 %m, 63; br label %loop; loop:; %i = phi {ty} [ %start, %entry ], [ %next, %loop ];
         %next = {step}; %more = icmp {test}; br i1 %more, label %loop, label %exit; exit:; ret void"
    );
    with_function(&function(&format!("{ty} %start, {ty} %n, i8 %m"), &body), |function| {
        MustExecute::new(&Ranges::new(function))
            .always_reaches(function.point("entry").unwrap(), function.point("exit").unwrap())
    })
}

#[test]
fn loops_are_crossed_just_when_they_must_end() {
    assert!(ends("i8", "add i8 %i, -1", "ne i8 %next, %n"));
    assert!(ends("i8", "add i8 %i, 1", "ult i8 %i, %n"));
    assert!(!ends("i8", "add i8 %i, 1", "sle i8 %i, %n"));
    assert!(ends("i8", "add nsw i8 %i, 1", "sle i8 %i, %n"));
    assert!(!ends("i8", "add i8 %i, 4", "ult i8 %next, %n"));
    assert!(ends("i8", "add i8 %i, 4", "ule i8 %next, %small"));
    assert!(!ends("i8", "add nsw i8 %i, 0", "slt i8 %i, %n"));
    assert!(ends("ptr", "getelementptr inbounds i32, ptr %i, i64 1", "ne ptr %next, %n"));
    assert!(!ends("ptr", "getelementptr i32, ptr %i, i64 1", "ne ptr %next, %n"));
}

#[test]
fn the_caller_decides_what_hands_control_on() {
    let text = function(
        "ptr %a, ptr %b",
        "call void @opaque(); store i8 0, ptr %a; br label %next; next:; store volatile i8 0, ptr %b; ret void",
    );
    with_function(&text, |function| {
        let (ranges, entry) = (Ranges::new(function), function.point("entry").unwrap());
        let cautious = MustExecute::new(&ranges);
        assert_eq!((cautious.context(entry).count(), cautious.nonnull_arguments().len()), (1, 0));

        let trusting = MustExecute::with_test(&ranges, |point| point == entry || point.hands_control_on());
        assert_eq!((trusting.context(entry).count(), trusting.context_in_block(entry).count()), (4, 3));
        assert_eq!(trusting.nonnull_arguments(), function.arguments().take(1).collect::<Vec<_>>());
    });
}

#[test]
fn a_deep_nest_needs_no_deep_stack() {
    const DEPTH: usize = 5000;
    let heads = (0..DEPTH).map(|level| {
        let from = level.checked_sub(1).map_or("entry".into(), |above| format!("h{above}"));
        format!("br label %h{level}; h{level}:; %i{level} = phi i32 [ 0, %{from} ], [ %n{level}, %l{level} ];")
    });
    let latches = (0..DEPTH).rev().map(|level| {
        let after = level.checked_sub(1).map_or("exit".into(), |above| format!("l{above}"));
        format!("l{level}:; %n{level} = add i32 %i{level}, 1; %c{level} = icmp ne i32 %n{level}, 50; br i1 %c{level}, label %h{level}, label %{after};")
    });
    let body = format!(
        "{} br label %l{}; {} exit:; ret void",
        heads.collect::<String>(),
        DEPTH - 1,
        latches.collect::<String>()
    );
    let ask = |function: &Function<'_>| {
        let (entry, exit, ranges) =
            (function.point("entry").unwrap(), function.point("exit").unwrap(), Ranges::new(function));
        assert_eq!(
            ranges.at_block_end(function.integer("i2500").unwrap(), function.block("l4999").unwrap()),
            Some(0..=49)
        );
        assert!(MustExecute::new(&ranges).always_reaches(entry, exit));
        for routine in [Reachability::new(function), Reachability::without_index(function)] {
            assert_eq!(routine.query(function.point("l4999").unwrap(), exit, &Paths::all(function)), Reach::Reachable);
        }
    };
    with_function(&function("", &body), |function| {
        std::thread::scope(|scope| {
            std::thread::Builder::new()
                .stack_size(128 << 10)
                .spawn_scoped(scope, || ask(function))
                .unwrap()
                .join()
                .unwrap();
        });
    });
}

#[test]
#[should_panic(expected = "an analysis of @f was asked about a part of @g")]
fn parts_of_another_function_are_refused() {
    let module = scopkit::Module::parse("define void @f() {\n ret void\n}\ndefine void @g() {\n ret void\n}").unwrap();
    let [f, g] = ["f", "g"].map(|name| Function::find(&module, name).unwrap());
    Reachability::new(&f).query(f.point("0").unwrap(), g.point("0").unwrap(), &Paths::all(&f));
}
