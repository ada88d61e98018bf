//! What the outcome of a condition says about its parts.

use smallvec::{SmallVec, smallvec};

use crate::ir::{BinaryOp, CastOp, Function, Op, Predicate, Type, ValueId};

/// Many branches can share one huge condition, and each would otherwise read all of it.
const MAX_PARTS: usize = 32;

/// The `i1` values that are fixed once `condition` is known to be `outcome`, itself first.
///
/// If `condition` is not poison, none of them is.
pub(super) fn implied(function: &Function, condition: ValueId, outcome: bool) -> SmallVec<[(ValueId, bool); 4]> {
    let mut parts: SmallVec<[_; 4]> = smallvec![(condition, outcome)];
    let mut next = 0;
    while next < parts.len() && parts.len() < MAX_PARTS {
        let (part, outcome) = parts[next];
        next += 1;
        let truth = |value| function.constant(value).map(|number| number != 0);
        match (&function[part].op, &function[part].operands[..], outcome) {
            (Op::Binary(BinaryOp::And), &[a, b], true) | (Op::Binary(BinaryOp::Or), &[a, b], false) => {
                parts.extend([(a, outcome), (b, outcome)]);
            }
            (Op::Binary(BinaryOp::Xor), &[a, b], _) => parts.extend(truth(b).map(|flips| (a, outcome != flips))),
            (Op::Select, &[test, a, b], _) if truth(b) == Some(!outcome) => parts.extend([(test, true), (a, outcome)]),
            (Op::Select, &[test, a, b], _) if truth(a) == Some(!outcome) => parts.extend([(test, false), (b, outcome)]),
            (&Op::ICmp(predicate @ (Predicate::Eq | Predicate::Ne)), &[wide, zero], _)
                if truth(zero) == Some(false) =>
            {
                if let (Op::Cast(CastOp::ZExt | CastOp::SExt), &[bit]) =
                    (&function[wide].op, &function[wide].operands[..])
                    && function[bit].ty == Type::BOOL
                {
                    parts.push((bit, outcome == (predicate == Predicate::Ne)));
                }
            }
            _ => {}
        }
    }
    parts
}

/// The relation between two values that holds when `condition`, an `icmp`, is `outcome`.
pub(super) fn comparison(
    function: &Function,
    condition: ValueId,
    outcome: bool,
) -> Option<(ValueId, Predicate, ValueId)> {
    let (&Op::ICmp(predicate), &[left, right]) = (&function[condition].op, &function[condition].operands[..]) else {
        return None;
    };
    Some((left, if outcome { predicate } else { predicate.negated() }, right))
}

/// Two `i1` values of which at least one is `outcome` when `condition` is. The first is not poison unless `condition` is.
pub(super) fn alternatives(function: &Function, condition: ValueId, outcome: bool) -> Option<[ValueId; 2]> {
    let is_outcome = |value| function.constant(value) == Some(-i128::from(outcome));
    match (&function[condition].op, &function[condition].operands[..], outcome) {
        (Op::Binary(BinaryOp::Or), &[a, b], true) | (Op::Binary(BinaryOp::And), &[a, b], false) => Some([a, b]),
        (Op::Select, &[a, fixed, b], true) | (Op::Select, &[a, b, fixed], false) if is_outcome(fixed) => Some([a, b]),
        _ => None,
    }
}
