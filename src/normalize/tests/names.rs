//! How the input names the copy's values.

use super::{label, spell, with_copy};
use crate::ir::{BlockId, Op};
use crate::normalize::{EntryName, Start};

const HEADER: fn(BlockId) -> Start = Start::Header;
const TERMINATOR: fn(BlockId) -> Start = Start::Terminator;

/// The name, at a start in `block`, of the value that the copy passes to the last call of `@use`.
fn name_of_used(text: &str, start: fn(BlockId) -> Start, block: &str) -> Option<String> {
    with_copy(&format!("{text}\ndeclare void @use(i32)"), |copy| {
        let function = copy.function();
        let instructions = function.blocks.iter().flat_map(|block| &block.instructions);
        let call = instructions.rev().find(|&&it| matches!(function[it].op, Op::Call(_))).unwrap();
        let block = function.block_ids().find(|&it| label(copy, it) == block).unwrap();
        copy.name_on_entry(function[*call].operands[0], start(block)).map(|name| match name {
            EntryName::Value(value) => spell(copy, value),
            EntryName::Slot { slot, offset } => format!("{}+{offset}", spell(copy, slot)),
        })
    })
}

/// `%max` is set in either arm of a diamond. Then comes `before`, and a loop that runs `body`.
fn after_diamond(before: &str, body: &str) -> String {
    format!(
        "define void @f(i1 %c, i32 %a, i32 %b) {{
         entry:
           %max = alloca i32
           %pair = alloca [2 x i32]
           %second = getelementptr i32, ptr %pair, i32 1
           br i1 %c, label %left, label %right
         left:
           %more = add i32 %a, 1
           store i32 %more, ptr %max
           br label %join
         right:
           store i32 %b, ptr %max
           br label %join
         join:
           {before}
           br label %loop
         loop:
           {body}
           br i1 %c, label %loop, label %exit
         exit:
           ret void
         }}"
    )
}

#[test]
fn a_select_is_named_by_the_slot_that_holds_it() {
    let text = after_diamond("", "%x = load i32, ptr %max\n call void @use(i32 %x)");
    assert_eq!(name_of_used(&text, HEADER, "loop").as_deref(), Some("%max+0"));
    assert_eq!(name_of_used(&text, TERMINATOR, "join").as_deref(), Some("%max+0"));
}

#[test]
fn a_slot_that_was_overwritten_is_no_name() {
    let overwrite = "%x = load i32, ptr %max\n store i32 0, ptr %max";
    let text = after_diamond(overwrite, "call void @use(i32 %x)");
    assert_eq!(name_of_used(&text, HEADER, "loop").as_deref(), Some("%x"));
    let text = after_diamond(&format!("{overwrite}\n store i32 %x, ptr %second"), "call void @use(i32 %x)");
    assert_eq!(name_of_used(&text, HEADER, "loop").as_deref(), Some("%pair+4"));
}

#[test]
fn a_slot_that_the_loop_overwrites_is_a_name_only_on_entry() {
    let text = after_diamond("%x = load i32, ptr %max", "call void @use(i32 %x)\n store i32 0, ptr %max");
    assert_eq!(name_of_used(&text, HEADER, "loop").as_deref(), Some("%max+0"));
    assert_eq!(name_of_used(&text, TERMINATOR, "loop").as_deref(), Some("%x"));
}

#[test]
fn a_speculated_instruction_has_no_name() {
    with_copy(&after_diamond("", ""), |copy| {
        let more = copy.function()[BlockId::ENTRY].instructions[0];
        assert_eq!(spell(copy, more), "%more");
        assert_eq!(copy.name_on_entry(more, Start::Header(BlockId(4))), None);
    });
}

#[test]
fn an_inlined_result_is_named_by_its_call() {
    let callee = "\ndefine i32 @twice(i32 %x) {\n %y = mul i32 %x, 2\n ret i32 %y\n}";
    let text = after_diamond("%call = call i32 @twice(i32 %a)", "call void @use(i32 %call)") + callee;
    assert_eq!(name_of_used(&text, HEADER, "loop").as_deref(), Some("%call"));
}

#[test]
fn a_slot_must_hold_the_value_on_every_way_into_the_loop() {
    let text = "define void @f(i1 %c, i32 %a) {
                entry:
                  %slot = alloca i32
                  %call = call i32 @twice(i32 %a)
                  store i32 %call, ptr %slot
                  br i1 %c, label %other, label %loop
                other:
                  call void @use(i32 0)
                  store i32 0, ptr %slot
                  br label %loop
                loop:
                  call void @use(i32 %call)
                  br label %loop
                }
                define i32 @twice(i32 %x) {\n %y = mul i32 %x, 2\n ret i32 %y\n}";
    assert_eq!(name_of_used(text, TERMINATOR, "entry").as_deref(), Some("%slot+0"));
    assert_eq!(name_of_used(text, HEADER, "loop").as_deref(), Some("%call"));
}
