//! LLVM IR text as compact tables. Knows nothing of any analysis.
//!
//! Types are reduced to what they mean in memory while the text is read, so no later stage needs a type table.

mod comments;
mod cursor;
mod debug;
mod debug_scopes;
mod debug_types;
mod debug_variables;
pub(crate) mod effects;
mod error;
mod function;
mod module;
mod names;
mod reader;
#[cfg(test)]
mod tests;
mod types;
mod value;

pub(crate) use debug::LoopHints;
pub(crate) use debug_scopes::SourceLanguage;
pub(crate) use debug_variables::{Encoding, SourceType};
pub use error::ParseError;
pub(crate) use function::{Block, BlockId, Function};
pub use module::Module;
pub(crate) use module::{Global, GlobalId, GlobalKind, Identity, Name, SourceLocation, Span};
pub(crate) use names::demangle;
pub(crate) use reader::{Linker, ModuleText, exported_functions};
pub(crate) use types::{FloatKind, Scalar, Type, int_name, type_name};
pub(crate) use value::{Attributes, BinaryOp, Call, CastOp, Flags, FloatOp, Gep, Op, Predicate, Value, ValueId};
