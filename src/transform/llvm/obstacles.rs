//! What in a function's IR forbids new code, whatever the model allows.

use super::additions::Additions;
use crate::ir::{Attributes, Flags, Function, Module, ModuleText, Op, Scalar, Type, Value, ValueId};
use crate::normalize::Normalized;
use crate::scop::code::Operation;
use crate::transform::program::Program;

/// Why no SCoP of a function can be written.
pub(super) fn of_function(text: &ModuleText, function: &Function) -> Option<&'static str> {
    let is_typed = |id: ValueId| text.instruction(function, id).is_some_and(|it| text.get(it.operation).contains("* "));
    let is_access = |id: &ValueId| matches!(function[*id].op, Op::Load | Op::Store);
    let is_far = |ty: Type| matches!(ty, Type::Scalar(Scalar::Pointer { address_space: 1.., .. }));
    if function
        .blocks
        .iter()
        .flat_map(|block| block.instructions.iter().copied())
        .filter(is_access)
        .take(8)
        .filter(|&id| !is_typed(id))
        .count()
        == 0
        && function.blocks.iter().flat_map(|block| &block.instructions).any(is_access)
    {
        Some("its IR has typed pointers, which LLVM 15 replaced")
    } else if function.values.iter().any(|value| is_far(value.ty)) {
        Some("its function has pointers into other address spaces")
    } else {
        None
    }
}

/// Judges the SCoPs of one function.
pub(super) struct Obstacles<'a> {
    module: &'a Module,
    text: &'a ModuleText<'a>,
    normalized: &'a Normalized<'a>,
    is_tied_to_thread: bool,
}

impl<'a> Obstacles<'a> {
    pub fn new(module: &'a Module, text: &'a ModuleText<'a>, normalized: &'a Normalized<'a>) -> Self {
        let function = normalized.function();
        let is_thread_local =
            |value: &Value| matches!(value.op, Op::Global(global) if module.global(global).thread_local);
        let is_tied_to_thread = function.values.iter().any(is_thread_local)
            || module.attributes(function.global).contains(Attributes::STRICTFP);
        Self { module, text, normalized, is_tied_to_thread }
    }

    pub fn of_program(&self, program: &Program) -> Option<&'static str> {
        let function = self.normalized.function();
        let nodes = program.code().bodies.iter().flat_map(|body| &body.nodes);
        let calls = nodes.filter(|node| matches!(node.operation, Operation::Call { .. }));
        let calls: Vec<_> = calls.map(|node| node.value).collect();
        // A function that reads neither arguments nor memory can still tell threads apart, as `pthread_self` does.
        let may_name_thread =
            |&call: &ValueId| function.arguments(call).is_empty() && !function[call].flags.contains(Flags::SUMMARY);
        if program.uses.iter().any(|it| it.has_threads) && (self.is_tied_to_thread || calls.iter().any(may_name_thread))
        {
            return Some("other threads would not share its thread-local variables or floating-point state");
        }
        let mut callees: Vec<_> = calls.iter().filter_map(|&call| Some(self.normalized.original(call)?.0)).collect();
        callees.retain(|callee| callee.global != function.global);
        callees.sort_unstable_by_key(|callee| callee.global);
        callees.dedup_by_key(|callee| callee.global);
        let is_foreign = |callee| self.features(callee) != self.features(self.normalized.input());
        callees.into_iter().any(is_foreign).then_some("a callee is compiled for other processor features")
    }

    /// These decide which intrinsics exist, and whether `llvm.fmuladd` rounds once.
    fn features(&self, function: &Function) -> Option<String> {
        let attributes = Additions::target_attributes(self.module, self.text, function);
        attributes.split(' ').find(|it| it.starts_with("\"target-features\"")).map(str::to_owned)
    }
}
