//! Where the instructions and operands of a function are in the text, for those who copy or edit it.
//!
//! Ordinary reading keeps none of this. A function is read again when it is first asked for, which gives the same ids.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::globals;
use super::outline::Outline;
use super::recorder::{FunctionText, InstructionText};
use super::shapes::Described;
use crate::ir::{Function, GlobalId, Module, Name, Span, Type, ValueId};

/// The text of a module's functions.
pub(crate) struct ModuleText<'m> {
    module: &'m Module,
    outline: Outline<'m>,
    /// Indexed by global.
    functions: Vec<OnceLock<FunctionText>>,
}

impl<'m> ModuleText<'m> {
    pub fn new(module: &'m Module) -> Self {
        let functions = module.globals.iter().map(|_| OnceLock::new()).collect();
        let (mut outline, _) = Outline::scan(&module.text, 0, 1);
        // A type that cannot be read is used by no function that could.
        drop(outline.types.resolve(true));
        Self { module, outline, functions }
    }

    pub fn get(&self, span: Span) -> &'m str {
        &self.module.text[span.start as usize..span.end as usize]
    }

    /// `function` must be one of the module's own, here and below, and not a working copy.
    pub fn function(&self, function: &Function) -> &FunctionText {
        self.functions[function.global.0 as usize].get_or_init(|| self.read_again(function.global))
    }

    /// `None` for an argument or a constant.
    pub fn instruction(&self, function: &Function, value: ValueId) -> Option<&InstructionText> {
        self.function(function).instructions.get(&value)
    }

    /// A constant without its type. It may be `poison` where another use has `undef`.
    pub fn constant(&self, function: &Function, value: ValueId) -> Option<&'m str> {
        self.function(function).constants.get(&value).map(|&span| self.get(span))
    }

    /// The type of a value. That of a struct, an array or bytes is known only if an instruction uses the value.
    pub fn type_of(&self, function: &Function, value: ValueId) -> Option<Cow<'m, str>> {
        // One constant may stand for those of several types, such as the `undef` of all aggregates of its size.
        let is_shared = function[value].name == Name::None && function[value].operands.is_empty();
        let written = self.function(function).types.get(&value).filter(|_| !is_shared);
        written.map(|&span| self.get(span).into()).or_else(|| function[value].ty.spelling().map(Cow::Owned))
    }

    fn read_again(&self, global: GlobalId) -> FunctionText {
        globals::spell(&self.outline, global).expect("the function has been read before")
    }
}

impl Type {
    /// How LLVM writes a scalar or a vector. Any pointer is `ptr`, which LLVM 15 and later take beside typed pointers.
    pub fn spelling(self) -> Option<String> {
        matches!(self, Self::Void | Self::Scalar(_) | Self::Vector { .. }).then(|| Described(self).to_string())
    }
}
