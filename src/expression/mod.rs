//! Expressions over the input's values, which give parameters, bases and strides their meaning.

mod entry;
mod formula;

use serde::{Deserialize, Serialize};

pub(crate) use self::entry::entry_expression;
use crate::ir::{BinaryOp, int_name};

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

impl From<BinaryOp> for Operator {
    fn from(op: BinaryOp) -> Self {
        match op {
            BinaryOp::Add => Self::Add,
            BinaryOp::Sub => Self::Sub,
            BinaryOp::Mul => Self::Mul,
            BinaryOp::SDiv => Self::SDiv,
            BinaryOp::UDiv => Self::UDiv,
            BinaryOp::SRem => Self::SRem,
            BinaryOp::URem => Self::URem,
            BinaryOp::And => Self::And,
            BinaryOp::Or => Self::Or,
            BinaryOp::Xor => Self::Xor,
            BinaryOp::Shl => Self::Shl,
            BinaryOp::LShr => Self::LShr,
            BinaryOp::AShr => Self::AShr,
        }
    }
}

impl Expression {
    fn leaf(op: Operator, ty: String) -> Self {
        Self { op, ty, value: None, name: None, args: Vec::new() }
    }

    /// A number modulo `2^bits`. One beyond 64 bits is put together from its halves.
    pub(crate) fn constant(bits: u32, number: i128) -> Self {
        let spare = 128u32.saturating_sub(bits);
        let number = number << spare >> spare;
        match i64::try_from(number) {
            Ok(value) => Self { value: Some(value), ..Self::leaf(Operator::Const, int_name(bits)) },
            Err(_) => {
                let high = Self::constant(bits, number >> 62).with(Operator::Shl, Self::constant(bits, 62));
                high.with(Operator::Add, Self::constant(bits, number & ((1 << 62) - 1)))
            }
        }
    }

    pub(crate) fn named(ty: String, name: String) -> Self {
        Self { name: Some(name), ..Self::leaf(Operator::Value, ty) }
    }

    pub(crate) fn unary(self, op: Operator, ty: String) -> Self {
        Self { args: vec![self], ..Self::leaf(op, ty) }
    }

    /// A binary operation in this expression's type.
    pub(crate) fn with(mut self, op: Operator, other: Self) -> Self {
        if self.op == op && matches!(op, Operator::Add | Operator::Mul) {
            self.args.push(other);
            return self;
        }
        let ty = self.ty.clone();
        Self { args: vec![self, other], ..Self::leaf(op, ty) }
    }

    pub(crate) fn is_pointer(&self) -> bool {
        self.ty == "ptr"
    }

    pub(crate) fn bits(&self) -> u32 {
        self.ty.strip_prefix('i').and_then(|bits| bits.parse().ok()).unwrap_or(64)
    }

    /// The same value as an integer of another width. `extension` says how to widen it.
    pub(crate) fn resized(self, bits: u32, extension: Operator) -> Self {
        let integer = if self.is_pointer() { self.unary(Operator::PtrToInt, "i64".into()) } else { self };
        match integer.bits().cmp(&bits) {
            std::cmp::Ordering::Equal => integer,
            std::cmp::Ordering::Less => integer.unary(extension, int_name(bits)),
            std::cmp::Ordering::Greater => integer.unary(Operator::Trunc, int_name(bits)),
        }
    }

    pub(crate) fn into_integer(self) -> Self {
        let bits = self.bits();
        self.resized(bits, Operator::ZExt)
    }

    /// Whether this or any part of it passes `test`.
    pub(crate) fn has(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.args.iter().any(|operand| operand.has(test))
    }

    /// The number of nodes.
    pub(crate) fn size(&self) -> usize {
        1 + self.args.iter().map(Self::size).sum::<usize>()
    }
}
