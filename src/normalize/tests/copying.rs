//! The text of a working copy, and the slots that code in its place must store to.

use super::{spell, with_copy};
use crate::ir::{BlockId, ModuleText, Span};

const CLAMPED_SUM: &str = r#"
%pair = type { i64, x86_fp80 }
define void @f(ptr %p, i32 %n) {
entry:
  %s = alloca i32
  %dead = alloca i32
  store i32 0, ptr %s
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %"next i", %join ] ; a "comment"
  %old = load i32, ptr %s
  %x = call i32 @get(ptr %p, i32 7)
  store i32 %x, ptr %dead
  %whole = load %pair, ptr %p, align 16, !a !0, !b !{} ; %p
  store %pair %whole, ptr %p
  %less = icmp slt i32 %old, %x
  br i1 %less, label %then, label %join
then:
  store i32 %x, ptr %s
  br label %join
join:
  %"next i" = add nsw i32 %i, 1
  %more = icmp slt i32 %"next i", %n
  br i1 %more, label %loop, label %exit
exit:
  %last = load i32, ptr %s
  store i32 %last, ptr %p
  ret void
}
define i32 @get(ptr %q, i32 %k) {
  %at = getelementptr inbounds %pair, ptr %q, i32 %k, i32 0
  %v = load i32, ptr %at, align 4
  ret i32 %v
}
!0 = !{}
"#;

#[test]
fn instructions_are_spelled_with_the_operands_of_the_copy() {
    let lines = with_copy(CLAMPED_SUM, |copy| {
        let text = ModuleText::new(copy.module);
        let name = |value| Some(copy.spell_constant(&text, value).map_or_else(|| spell(copy, value), Into::into));
        let line = |&value| {
            Some(format!("{}: {}", copy.spell_type(&text, value)?, copy.spell_instruction(&text, value, name)?))
        };
        copy.function()[BlockId(1)].instructions.iter().filter_map(line).collect::<Vec<_>>()
    });
    let expected = [
        "ptr: getelementptr inbounds %pair, ptr %p, i32 7, i32 0",
        "i32: load i32, ptr %at', align 4",
        "%pair: load %pair, ptr %p, align 16",
        "void: store %pair %whole, ptr %p",
        "i1: icmp slt i32 $s, %v'",
        "i32: select i1 %less, i32 %v', i32 $s",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn the_parts_of_an_instruction_are_found_in_the_text() {
    with_copy(CLAMPED_SUM, |copy| {
        let (text, input) = (ModuleText::new(copy.module), copy.input);
        let [phi, load] = [0, 4].map(|it| text.instruction(input, input[BlockId(1)].instructions[it]).unwrap());
        assert_eq!(text.get(phi.whole), r#"%i = phi i32 [ 0, %entry ], [ %"next i", %join ]"#);
        assert_eq!(
            phi.locals.iter().map(|&(at, it)| (text.get(at), input[it].line)).collect::<Vec<_>>(),
            [(r#"%"next i""#, 22)]
        );
        let labels: Vec<_> = phi.labels.iter().map(|&(span, block)| (text.get(span), block.0)).collect();
        assert_eq!(labels, [("%entry", 0), ("%join", 3)]);
        assert_eq!(load.attachments.iter().map(|&span| text.get(span)).collect::<Vec<_>>(), ["!a !0", "!b !{}"]);
        let function = text.function(input);
        assert_eq!(text.get(function.header), "void @f(ptr %p, i32 %n) {");
        let start = function.block_starts[4];
        let [before, last] = [(0, start), (start, function.end)].map(|(start, end)| text.get(Span { start, end }));
        assert!(before.trim_end().ends_with("exit:") && last.ends_with("ret void\n"), "{last}");
    });
}

#[test]
fn a_store_in_a_folded_arm_counts_for_its_head() {
    with_copy(CLAMPED_SUM, |copy| {
        let fields = copy.fields_written(|block| block == BlockId(1));
        let held = |&field| copy.held_at(field, BlockId(4)).map(|value| spell(copy, value));
        let finals: Vec<_> = fields.iter().map(|field| (spell(copy, field.slot), held(field))).collect();
        assert_eq!(finals, [("%s".into(), Some("$s".into())), ("%dead".into(), Some("%v'".into()))]);
        assert_eq!(copy.held_at(fields[1], BlockId(1)), None);
        let last = copy.input[BlockId(4)].instructions[0];
        assert_eq!(Some(copy.replacement(last)), copy.held_at(fields[0], BlockId(4)));
    });
}
