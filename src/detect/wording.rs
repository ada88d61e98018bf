//! Puts an obstacle into words.

use super::describe::{describe, describe_place};
use super::{Cause, Code, Flaw, Obstacle};
use crate::facts::{Effect, FunctionFacts};
use crate::ir::{Flags, Op};

impl Obstacle {
    /// What is in the way, in the source's names.
    pub fn message(&self, facts: &FunctionFacts) -> String {
        let site = &facts.flow.function[self.site];
        let condition = || site.operands.first().map_or_else(|| "true".into(), |&condition| describe(facts, condition));
        let place = || {
            let is_store =
                matches!(facts.effect(self.site), Effect::Store | Effect::MaskedStore) || site.op == Op::Store;
            site.operands.get(usize::from(is_store)).map(|&pointer| describe_place(facts, pointer)).unwrap_or_default()
        };
        let because = || self.cause.map(|cause| format!(": {}", cause.message(facts))).unwrap_or_default();
        match self.code {
            Code::Call => format!("{} may have side effects", self.call(facts)),
            Code::MaySetErrno => format!("{} may set errno", self.call(facts)),
            Code::VolatileOrAtomic if !matches!(site.op, Op::Load | Op::Store) => {
                "an atomic or volatile operation must keep its order".into()
            }
            Code::VolatileOrAtomic => {
                format!(
                    "the access to `{}` is {}",
                    place(),
                    if site.flags.contains(Flags::VOLATILE) { "volatile" } else { "atomic" }
                )
            }
            Code::UnsupportedInstruction => match site.op {
                Op::Alloca(_) => "stack memory is allocated inside the loop".into(),
                Op::LandingPad | Op::Resume => "an exception is handled inside the loop".into(),
                _ => "an instruction has effects that no model can state".into(),
            },
            Code::Irreducible => "a cycle in the loop has more than one entry".into(),
            Code::DataDependentExit | Code::BoundOverwritten | Code::NonAffineBound | Code::NonAffineCounter => {
                format!("the exit depends on `{}`{}", condition(), because())
            }
            Code::NonAffineBranch => format!("a branch depends on `{}`{}", condition(), because()),
            Code::DataDependentCheck => format!("an error path depends on `{}`{}", condition(), because()),
            Code::NonAffineSubscript => {
                format!("the elements that `{}` touches are not known exactly{}", place(), because())
            }
            Code::VariantBase => format!("`{}` is not in one fixed array{}", place(), because()),
            Code::EndlessLoop if site.operands.is_empty() => "the loop has no exit".into(),
            Code::EndlessLoop => format!("`{}` does not end the loop before a counter wraps", condition()),
            Code::MultipleExits => {
                "the loop leaves for several places, which do not join in code that can be modelled".into()
            }
            Code::UnsatisfiableAssumptions => {
                "the loop could not iterate under the assumptions that its model needs".into()
            }
            Code::UnnamedValue => format!("a parameter is missing{}", because()),
            Code::TooComplex => "its conditions take more work than --max-work allows, or have too many cases".into(),
            Code::TooDeep => "the nest is deeper than --max-depth allows".into(),
            Code::Unprofitable => "its SCoP holds no second loop to reorder or fuse it with".into(),
        }
    }

    fn call(&self, facts: &FunctionFacts) -> String {
        let (module, function) = (facts.flow.module, facts.flow.function);
        match function.callee(self.site) {
            Some(callee) => format!(
                "the call to `{}`",
                module.demangled(callee).unwrap_or_else(|| module.plain_name(module.global(callee).name).into())
            ),
            None => "an indirect call or inline assembly".into(),
        }
    }
}

impl Cause {
    fn message(self, facts: &FunctionFacts) -> String {
        let what = match self.flaw {
            Flaw::Data if facts.flow.function[self.value].op == Op::Load => "is loaded anew in each iteration",
            Flaw::Data => "is computed from data",
            Flaw::Overwritten => "may be overwritten in the loop",
            Flaw::Recurrence => "does not change by a fixed step",
            Flaw::NotAffine => "is not affine",
            Flaw::Wraps => "wraps around",
            Flaw::Undefined => "has no defined value",
            Flaw::Unnamed => "cannot be named where the loop starts",
            Flaw::TooComplex => "has too many cases",
        };
        format!("`{}` {what}", describe(facts, self.value))
    }
}
