//! Instructions that are recognised by their shape.

use super::{MAX_BITS, Scope, Sign};
use crate::expression::Operator;
use crate::facts::{callee_name, is_intrinsic};
use crate::ir::{BinaryOp, CastOp, Op, Predicate, ValueId};

/// How many operations may lie between an extent and the product with a counter, or between that and the counter.
pub(super) const MAX_DISTANCE: u32 = 6;
/// A value with more users is not searched.
const MAX_USERS: usize = 64;

pub(super) const EXTREMA: [(&str, Operator, Predicate); 4] = [
    ("smin", Operator::SMin, Predicate::Slt),
    ("smax", Operator::SMax, Predicate::Sgt),
    ("umin", Operator::UMin, Predicate::Ult),
    ("umax", Operator::UMax, Predicate::Ugt),
];

const CHECKED: [(&str, BinaryOp, Sign); 6] = [
    ("sadd.with.overflow", BinaryOp::Add, Sign::Signed),
    ("uadd.with.overflow", BinaryOp::Add, Sign::Unsigned),
    ("ssub.with.overflow", BinaryOp::Sub, Sign::Signed),
    ("usub.with.overflow", BinaryOp::Sub, Sign::Unsigned),
    ("smul.with.overflow", BinaryOp::Mul, Sign::Signed),
    ("umul.with.overflow", BinaryOp::Mul, Sign::Unsigned),
];

impl Scope<'_> {
    /// The operator and the operand positions of a minimum or a maximum, as an intrinsic or as a `select`.
    pub fn extremum(&self, id: ValueId) -> Option<(Operator, [usize; 2])> {
        let operands = &self.function[id].operands;
        if let Some(name) = callee_name(self.facts.flow.module, self.function, id).filter(|_| operands.len() == 3) {
            return EXTREMA.iter().find(|entry| is_intrinsic(&name, entry.0)).map(|entry| (entry.1, [0, 1]));
        }
        let test = &self.function[*operands.first().filter(|_| self.function[id].op == Op::Select)?];
        let Op::ICmp(predicate) = test.op else { return None };
        let is_same =
            |a: ValueId, b| a == b || self.function.constant(a).is_some_and(|a| self.function.constant(b) == Some(a));
        let picks =
            |first, second| is_same(test.operands[first], operands[1]) && is_same(test.operands[second], operands[2]);
        let predicate = if picks(0, 1) { predicate } else { picks(1, 0).then(|| predicate.swapped())? };
        let matches = |strict: Predicate| predicate == strict || predicate == strict.swapped().negated();
        EXTREMA.iter().find(|entry| matches(entry.2)).map(|entry| (entry.1, [1, 2]))
    }

    /// The call, the operation and the reading behind a member of the result of a `with.overflow` intrinsic.
    pub(super) fn checked_operation(&self, member: ValueId) -> Option<(ValueId, BinaryOp, Sign)> {
        let call = self.function[member].operands[0];
        let name = callee_name(self.facts.flow.module, self.function, call)?;
        let operands = &self.function[call].operands;
        let is_sound = operands.len() == 3
            && self.bits(operands[0]) <= 64
            && self.function[call].block == self.function[member].block;
        CHECKED.iter().find(|entry| is_sound && is_intrinsic(&name, entry.0)).map(|entry| (call, entry.1, entry.2))
    }

    /// Whether an `i1` is computed by a comparison or by logic.
    pub(super) fn is_logic(&self, id: ValueId) -> bool {
        let value = &self.function[id];
        match value.op {
            Op::ICmp(_) | Op::Cast(CastOp::Trunc) => self.bits(value.operands[0]) <= MAX_BITS,
            Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) | Op::Select => true,
            Op::FCmp(_) => self.has_dyadic_operands(id),
            Op::Freeze => self.is_inside(id),
            Op::ExtractValue(offset) => offset > 0 && self.checked_operation(id).is_some(),
            Op::Call(_) if value.operands.len() > 2 && self.bits(value.operands[0]) == 1 => {
                callee_name(self.facts.flow.module, self.function, id).is_some_and(|name| is_intrinsic(&name, "expect"))
            }
            _ => false,
        }
    }

    /// Whether the operands are parameters themselves, so that no assumption can have shaped their closed forms.
    pub(super) fn has_plain_operands(&self, id: ValueId) -> bool {
        let is_plain = |&operand: &ValueId| {
            !matches!(self.function[operand].op, Op::Binary(_) | Op::Cast(_) | Op::Select | Op::Call(_))
        };
        self.function[id].operands.iter().all(is_plain)
    }

    pub(super) fn scales_a_counter(&self, id: ValueId, distance: u32) -> bool {
        let Some(distance) = distance.checked_sub(1) else { return false };
        self.facts.users(id).iter().take(MAX_USERS).any(|&user| match self.function[user].op {
            Op::Binary(BinaryOp::Mul) if self.follows_a_counter(user, MAX_DISTANCE) => true,
            Op::Binary(BinaryOp::Mul | BinaryOp::Shl) | Op::Cast(_) => self.scales_a_counter(user, distance),
            _ => false,
        })
    }

    fn follows_a_counter(&self, id: ValueId, distance: u32) -> bool {
        let (value, Some(distance)) = (&self.function[id], distance.checked_sub(1)) else { return false };
        self.is_inside(id)
            && match value.op {
                Op::Phi(_) => true,
                Op::Binary(_) | Op::Cast(_) => value.operands.iter().any(|&it| self.follows_a_counter(it, distance)),
                _ => false,
            }
    }
}
