//! Names, on entry to a SCoP, the values from before it.

use super::{Expression, Operator};
use crate::ir::{Module, Op, ValueId, type_name};
use crate::normalize::{EntryName, Normalized, Start};

/// What the input program can evaluate at `start` to get a value of the working copy.
pub(crate) fn entry_expression(
    module: &Module,
    normalized: &Normalized,
    start: Start,
    id: ValueId,
) -> Option<Expression> {
    let function = normalized.function();
    let local = |id: ValueId, ty| Expression::named(ty, ["%", &module.spelling(function[id].name)].concat());
    if let Op::Global(global) = function[id].op {
        return Some(Expression::named("ptr".into(), format!("@{}", module.spelling(module.global(global).name))));
    }
    match normalized.name_on_entry(id, start)? {
        EntryName::Value(holder) => {
            (function[holder].ty == function[id].ty).then(|| local(holder, type_name(function[id].ty)))
        }
        EntryName::Slot { slot, offset } => {
            let slot = local(slot, "ptr".into());
            let address =
                if offset == 0 { slot } else { slot.with(Operator::Add, Expression::constant(64, offset.into())) };
            Some(address.unary(Operator::Load, type_name(function[id].ty)))
        }
    }
}
