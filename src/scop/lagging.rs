//! Values that leave a loop one step behind, as `previous` does after `previous = last; last = a[i];`.
//!
//! A rotated loop has no copy for such a value. Its model just skips a write in the last iteration, and so hides that
//! the source passes the value from one iteration to the next.

use crate::facts::{FlowGraph, FunctionFacts};
use crate::ir::{Op, ValueId};

/// Whether `phi` heads a loop after which a value from inside it is used, although the loop had gone on to compute the
/// phi's next value.
pub(super) fn lags(facts: &FunctionFacts, phi: ValueId, value: ValueId) -> bool {
    let FlowGraph { function, loops, dominators, .. } = facts.flow;
    let is_phi = |id: ValueId| matches!(function[id].op, Op::Phi(_));
    let Some(id) = function[phi].block.filter(|_| is_phi(phi)).and_then(|block| loops.headed_by(block)) else {
        return false;
    };
    let own_block = |value: ValueId| function[value].block.filter(|&block| loops.contains(id, block));
    let carried = || function.incoming(phi).filter(|&(from, next)| loops.contains(id, from) && next != phi);
    let follows = |block| carried().filter_map(|(_, next)| own_block(next)).any(|it| dominators.dominates(it, block));
    let is_late = |&user: &ValueId| match function[user].block.filter(|&block| !loops.contains(id, block)) {
        Some(_) if is_phi(user) => function.incoming(user).any(|(from, used)| used == value && follows(from)),
        outside => outside.is_some_and(follows),
    };
    own_block(value).is_some() && carried().all(|(_, next)| next != value) && facts.users(value).iter().any(is_late)
}
