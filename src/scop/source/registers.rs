//! What the variables that became SSA values carry from one iteration to the next.

use rustc_hash::FxHashSet;

use super::{Reader, Role, Storage};
use crate::facts::Effect;
use crate::ir::{BinaryOp, Encoding, Op, SourceType, ValueId};
use crate::normalize::{FieldState, Root};

/// The uses of the value with which an iteration starts.
#[derive(Default)]
struct Uses {
    is_read: bool,
    /// Whether an iteration may pass it on unchanged.
    is_kept: bool,
    is_used_later: bool,
}

impl Reader<'_> {
    pub(super) fn counter(&self, slot: ValueId) -> Storage {
        let function = self.context.scope.function;
        // flang stores the counter's last value from a phi of its own.
        let phis: Vec<_> = match self.is_fortran {
            true => self.input.phis(self.header).collect(),
            false => {
                self.normalized.field_states(slot, self.header, &self.blocks).iter().filter_map(|it| it.value).collect()
            }
        };
        let mut phis = phis.into_iter().filter(|&phi| function[phi].block == Some(self.top()));
        Storage::Counter { is_used_later: phis.any(|phi| self.uses(phi).is_used_later) }
    }

    /// One for each field of a promoted slot.
    pub(super) fn roles(&self, slot: ValueId, ty: SourceType, written: &[Root]) -> Vec<Role> {
        let function = self.context.scope.function;
        let role = |state: &FieldState| match state.value {
            Some(value) if function[value].op != Op::Undefined && !self.normalized.is_unused_phi(value) => {
                match value {
                    _ if !state.is_written => Role::Initial,
                    phi if function.phis(self.top()).any(|it| it == phi) => self.role_of_phi(phi, slot, ty, written),
                    _ => Role::Restored,
                }
            }
            _ => Role::Dead,
        };
        self.normalized.field_states(slot, self.header, &self.blocks).iter().map(role).collect()
    }

    fn role_of_phi(&self, phi: ValueId, slot: ValueId, ty: SourceType, written: &[Root]) -> Role {
        let (Uses { is_read, is_kept, is_used_later }, function) = (self.uses(phi), self.context.scope.function);
        if !is_read && !is_used_later {
            return Role::Initial;
        } else if !is_read && !is_kept {
            return Role::Last;
        }
        match (self.origins.scalar_of)(phi) {
            // The model does not list the uses in exact subscripts and bounds as reads.
            Some(scalar) if !self.reaches(phi, |id| matches!(function[id].op, Op::Gep(_)) && self.is_in_loop(id)) => {
                Role::Carried { scalar, is_used_later }
            }
            _ => self.linear_step(phi, slot, ty, written).map_or(Role::Irregular, Role::Linear),
        }
    }

    fn linear_step(&self, phi: ValueId, slot: ValueId, ty: SourceType, written: &[Root]) -> Option<String> {
        let unit = match ty.encoding {
            _ if ty.rank > 0 => return None,
            Encoding::Signed | Encoding::Unsigned => 1,
            Encoding::Pointer(bytes) if bytes > 0 => i128::from(bytes),
            _ => return None,
        };
        // clang multiplies the step by a 32-bit unsigned count of iterations, in which a negative `int` loses its sign.
        let is_wide = !self.is_fortran && (ty.bytes > 4 || matches!(ty.encoding, Encoding::Pointer(_)));
        let literal = |step: i128| format!("{step}{}", if is_wide && step < 0 { "LL" } else { "" });
        if let Some(step) = self.context.constant_steps.get(&phi) {
            return (step % unit == 0).then(|| literal(step / unit));
        }
        // Otherwise one statement, which every iteration runs once, must add a variable.
        let (input, flow) = (self.input, self.context.scope.facts.flow);
        let mut users =
            self.instructions().filter(|&id| input[id].op != Op::Load && input[id].operands.contains(&slot));
        let store = users.next().filter(|&store| users.next().is_none() && input[store].op == Op::Store)?;
        let (next, block) = (input[store].operands[0], input[store].block?);
        let is_once =
            flow.loops.innermost(block) == Some(self.inner) && self.domains.get(&block).copied() == self.latch_domain();
        let adds = match &input[next].op {
            Op::Gep(gep) => gep.scales[..] == [unit as u64],
            op => *op == Op::Binary(BinaryOp::Add),
        };
        let (stride, _) = self.step(next, Root::Value(slot)).filter(|_| is_once && adds)?;
        let text = self.spell_integer(stride, written)?;
        Some(match input[stride].op {
            Op::Int(step) => literal(step.into()),
            Op::Cast(_) if is_wide && text.contains(' ') => format!("(long long)({text})"),
            Op::Cast(_) if is_wide => format!("(long long){text}"),
            _ => text,
        })
    }

    fn uses(&self, phi: ValueId) -> Uses {
        let (facts, function) = (self.context.scope.facts, self.context.scope.function);
        let (mut uses, mut pending, mut seen) = (Uses::default(), vec![phi], FxHashSet::default());
        while let Some(value) = pending.pop() {
            for &user in facts.users(value) {
                let passes_on = match function[user].op {
                    Op::Phi(_) => function[user].block != Some(self.top()),
                    Op::Select => function[user].operands[0] != value,
                    _ => false,
                };
                match user {
                    _ if !self.is_in_loop(user) => uses.is_used_later = uses.is_used_later || self.has_effect(user),
                    _ if user == phi => uses.is_kept = true,
                    _ if passes_on => pending.extend(seen.insert(user).then_some(user)),
                    _ => uses.is_read = uses.is_read || self.has_effect(user),
                }
            }
        }
        uses
    }

    fn is_in_loop(&self, id: ValueId) -> bool {
        let flow = self.context.scope.facts.flow;
        flow.function[id].block.is_some_and(|block| flow.loops.contains(self.id, block))
    }

    /// Whether an instruction, or one that depends on it, does more than compute a value.
    fn has_effect(&self, instruction: ValueId) -> bool {
        let (facts, function) = (self.context.scope.facts, self.context.scope.function);
        self.reaches(instruction, |id| {
            facts.effect(id) != Effect::None || function[id].block.is_some_and(|block| function.terminator(block) == id)
        })
    }

    fn reaches(&self, source: ValueId, is_goal: impl Fn(ValueId) -> bool) -> bool {
        let (mut pending, mut seen) = (vec![source], FxHashSet::default());
        while let Some(id) = pending.pop() {
            if is_goal(id) {
                return true;
            }
            pending.extend(self.context.scope.facts.users(id).iter().filter(|&&user| seen.insert(user)));
        }
        false
    }
}
