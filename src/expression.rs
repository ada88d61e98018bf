//! Expressions over the input's values, which give parameters, bases and strides their meaning.

mod formula;

use serde::{Deserialize, Serialize};

/// A computation on entry to a SCoP, in LLVM's wrapping arithmetic.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Expression {
    /// What it computes.
    pub op: Operator,
    /// `iN` or `ptr`. A `ptr` counts as an `i64`.
    #[serde(rename = "type")]
    pub ty: String,
    /// The number of an [`Operator::Const`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<i64>,
    /// The argument, global or instruction of an [`Operator::Value`], spelled as in the input.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The operands of any other operator.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<Expression>,
}

/// The operation of an [`Expression`]. Casts and arithmetic mean what they do in LLVM; arithmetic takes two or more
/// operands and folds from the left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants are LLVM's own opcodes")]
pub enum Operator {
    Const,
    Value,
    /// What memory holds at the operand's address on entry.
    Load,
    ZExt,
    SExt,
    Trunc,
    PtrToInt,
    Add,
    Sub,
    Mul,
    SDiv,
    UDiv,
    SRem,
    URem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    SMin,
    SMax,
    UMin,
    UMax,
}
