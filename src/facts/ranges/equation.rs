//! The equations that ranges obey. Each has at most two inputs, so each takes constant time.

use super::interval::{Interval, MAX_BITS};
use super::{Poison, arithmetic};
use crate::ir::{BinaryOp, CastOp, Flags, Function, Module, Op, Predicate, ValueId};

/// An index into the list of equations, and the range that the equation there defines.
pub(super) type Term = u32;

/// The first term, which is never empty. It also fills the inputs that a rule does not read.
pub(super) const ALWAYS: Term = 0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Equation {
    pub rule: Rule,
    /// They come before the equation itself, except for the second input of a [`Rule::Cycle`].
    pub inputs: [Term; 2],
    pub bits: u8,
    /// Whether poison here would be undefined behaviour.
    pub never_poison: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Rule {
    Any,
    Between(i64, i64),
    /// The input, which is poison outside these bounds.
    Declared(i64, i64),
    Binary(BinaryOp, Flags),
    /// With the width of the operand.
    Cast(CastOp, Flags, u8),
    /// With the width of the operands.
    Compare(Predicate, u8),
    /// Whichever input stands in this relation to the other: a minimum or a maximum.
    Extreme(Predicate),
    Absolute,
    /// The first input, where it stands in this relation to the second.
    Satisfying(Predicate),
    /// The input, where it is outside these bounds.
    Outside(i64, i64),
    /// The first input, unless the second is empty.
    Gate,
    Union,
    /// The union of what enters a cycle and what comes round it.
    Cycle,
}

impl Rule {
    pub fn apply(self, [a, b]: [Interval; 2], bits: u32, poison: Poison) -> Interval {
        match self {
            Self::Any => Interval::full(bits),
            Self::Between(low, high) => Interval::signed((low.into(), high.into())),
            Self::Declared(..) if poison == Poison::Wraps => a,
            Self::Declared(low, high) => a.intersection(Interval::signed((low.into(), high.into()))),
            Self::Binary(op, flags) => arithmetic::binary(op, flags, a, b, bits, poison),
            Self::Cast(op, flags, from) => arithmetic::cast(op, poison.usable(flags), a, from.into(), bits),
            Self::Compare(predicate, width) => [(predicate, -1), (predicate.negated(), 0)]
                .into_iter()
                .filter(|&(predicate, _)| !a.satisfying(predicate, b, width.into()).is_empty())
                .map(|(_, outcome)| Interval::signed((outcome, outcome)))
                .collect(),
            Self::Extreme(predicate) => a.satisfying(predicate, b, bits).union(b.satisfying(predicate, a, bits)),
            Self::Absolute => arithmetic::absolute(a, bits),
            Self::Satisfying(predicate) => a.satisfying(predicate, b, bits),
            Self::Outside(low, high) => a.without((low.into(), high.into())),
            Self::Gate if b.is_empty() => Interval::EMPTY,
            Self::Gate => a,
            Self::Union | Self::Cycle => a.union(b),
        }
    }

    pub fn may_make_poison(self) -> bool {
        matches!(self, Self::Declared(..) | Self::Binary(..) | Self::Cast(..))
    }

    /// The rule and the two operands of an integer instruction that is poison whenever an operand is.
    pub fn of_instruction(module: &Module, function: &Function, id: ValueId) -> Option<(Self, [ValueId; 2])> {
        let value = &function[id];
        value.block?;
        let first = *value.operands.first()?;
        let operand_bits = tracked_bits(function, first)?;
        let (rule, is_binary) = match value.op {
            Op::Binary(op) => (Self::Binary(op, value.flags), true),
            Op::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)) => {
                (Self::Cast(op, value.flags, operand_bits), false)
            }
            Op::ICmp(predicate) => (Self::Compare(predicate, operand_bits), true),
            Op::Call(_) => {
                let bits = tracked_bits(function, id).filter(|&bits| bits == operand_bits)?;
                match intrinsic(module, function, id)?.rsplit_once('.')?.0 {
                    "smin" => (Self::Extreme(Predicate::Sle), true),
                    "smax" => (Self::Extreme(Predicate::Sge), true),
                    "umin" => (Self::Extreme(Predicate::Ule), true),
                    "umax" => (Self::Extreme(Predicate::Uge), true),
                    "abs" => (Self::Absolute, false),
                    "expect" => (Self::Union, false),
                    "ctpop" | "ctlz" | "cttz" if bits > 2 => (Self::Between(0, bits.into()), false),
                    _ => return None,
                }
            }
            _ => return None,
        };
        let second = *value.operands.get(usize::from(is_binary))?;
        (function[second].ty == function[first].ty).then_some((rule, [first, second]))
    }
}

/// The width of a value whose range is worked out.
pub(super) fn tracked_bits(function: &Function, value: ValueId) -> Option<u8> {
    function[value].ty.int_bits().filter(|bits| (1..=MAX_BITS).contains(bits)).map(|bits| bits as u8)
}

/// What follows `llvm.` in the name of the function that an instruction calls.
pub(super) fn intrinsic<'m>(module: &'m Module, function: &Function, call: ValueId) -> Option<&'m str> {
    match module.spelling(module.global(function.callee(call)?).name) {
        std::borrow::Cow::Borrowed(name) => name.strip_prefix("llvm."),
        std::borrow::Cow::Owned(_) => None,
    }
}
