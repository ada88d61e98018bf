//! Must-be-executed contexts.

use super::{Function, Instruction, Ranges, Value};
use crate::facts;

/// What every run that gets to an instruction goes on to execute, ignoring runs with undefined behaviour.
///
/// A context crosses conditionals and loops that are proven finite. It may lack an instruction that is in fact certain,
/// but never has one that is not.
pub struct MustExecute<'f> {
    function: &'f Function<'f>,
    contexts: facts::MustExecute<'f>,
}

impl<'f> MustExecute<'f> {
    /// For the function of `ranges`, whose work it shares. It passes what [`Instruction::hands_control_on`] accepts.
    pub fn new(ranges: &Ranges<'f>) -> Self {
        Self { function: ranges.function, contexts: facts::MustExecute::new(&ranges.solution) }
    }

    /// Passes the instructions that `hands_control_on` accepts. It is asked once about each.
    pub fn with_test(
        ranges: &Ranges<'f>,
        hands_control_on: impl Fn(Instruction<'f>) -> bool + Send + Sync + 'f,
    ) -> Self {
        let function = ranges.function;
        let test = move |id| hands_control_on(Instruction { function, id });
        Self { function, contexts: facts::MustExecute::with_test(&ranges.solution, test) }
    }

    /// The context of `from`, itself first, with each instruction once.
    pub fn context(&self, from: Instruction<'f>) -> impl Iterator<Item = Instruction<'f>> {
        self.function.assert_is(from.function);
        self.contexts.context(from.id).map(move |id| Instruction { id, ..from })
    }

    /// The start of the context, up to the end of `from`'s block at most.
    pub fn context_in_block(&self, from: Instruction<'f>) -> impl Iterator<Item = Instruction<'f>> {
        self.function.assert_is(from.function);
        self.contexts.context_in_block(from.id).map(move |id| Instruction { id, ..from })
    }

    /// Whether `to` is in the context of `from`, in constant time.
    pub fn always_reaches(&self, from: Instruction<'_>, to: Instruction<'_>) -> bool {
        [from, to].into_iter().for_each(|point| self.function.assert_is(point.function));
        self.contexts.always_reaches(from.id, to.id)
    }

    /// The pointer arguments for which null would be undefined behaviour.
    pub fn nonnull_arguments(&self) -> Vec<Value<'f>> {
        self.contexts.nonnull_arguments().into_iter().map(|id| Value { function: self.function, id }).collect()
    }
}

impl Instruction<'_> {
    /// Whether it is sure not to trap, hang or unwind out of its function. A call needs `willreturn` and `nounwind`,
    /// and a volatile access does not qualify, unless the attributes of the function itself rule such ends out.
    pub fn hands_control_on(self) -> bool {
        facts::hands_control_on(self.function.module, self.function.body, self.id)
    }
}
