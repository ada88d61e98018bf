//! Where the source has a function's instructions and loops.

use serde::{Deserialize, Serialize};

use super::FunctionFacts;
use crate::cfg::LoopId;
use crate::ir::{Module, Op, SourceLanguage, ValueId};

/// A place in the program's source, from debug information.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Location {
    /// The file, as the compiler was given it.
    pub file: String,
    /// The folder that a relative `file` starts from.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub directory: String,
    /// From 1.
    pub line: u32,
    /// From 1, or 0 if unknown.
    pub column: u32,
}

/// The place of a `DILocation` or a `DISubprogram`. Code that was inlined from a standard library is placed at the
/// user's call.
pub(crate) fn location(module: &Module, node: Option<u32>) -> Option<Location> {
    let found = module.source_location(module.user_frame(node?)).filter(|found| found.line > 0)?;
    Some(Location { file: found.file, directory: found.directory, line: found.line, column: found.column })
}

impl FunctionFacts<'_> {
    /// The debug location at which the source has a loop.
    pub fn loop_start(&self, id: LoopId) -> Option<u32> {
        let function = self.flow.function;
        let of_latch =
            || self.flow.loops.latches(id).iter().find_map(|&latch| function[function.terminator(latch)].debug);
        // flang gives the latch of a `do while` the place of its last statement.
        let of_test = || {
            let is_plain =
                self.flow.module.language(function) == SourceLanguage::Fortran && !self.normalized.is_optimised();
            let header = &function[self.flow.loops.header(self.innermost_strip(id))];
            let is_test = header.successors.iter().any(|&next| !self.flow.loops.contains(id, next));
            function[*header.instructions.last()?].debug.filter(|_| is_plain && is_test)
        };
        function.debug.and_then(|_| self.loop_hints(id).start.or_else(of_test).or_else(of_latch))
    }

    /// The debug location that stands for a loop.
    pub fn loop_node(&self, id: LoopId) -> Option<u32> {
        let (module, function) = (self.flow.module, self.flow.function);
        let header = self.flow.loops.header(self.innermost_strip(id));
        let of_header = function[header].instructions.iter().filter_map(|&id| function[id].debug);
        self.loop_start(id).into_iter().chain(of_header).find(|&node| location(module, Some(node)).is_some())
    }

    /// The name of Rust's `i` in `for i in a..b`, if a phi is the start of that range. An optimiser often leaves `i`
    /// itself without a value.
    pub fn range_counter(&self, phi: ValueId) -> Option<String> {
        let (module, function) = (self.flow.module, self.flow.function);
        let value = Some(&function[phi]).filter(|it| function.debug.is_some() && matches!(it.op, Op::Phi(_)))?;
        let label = module.plain_name(value.name);
        let is_start =
            label.strip_prefix("iter")?.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(".sroa.0.");
        let id = self.flow.loops.headed_by(value.block?).filter(|_| is_start)?;
        module.variable_name(module.range_variable(module.user_frame(self.loop_node(id)?))?)
    }

    pub fn loop_location(&self, id: LoopId) -> Option<Location> {
        location(self.flow.module, self.loop_node(id))
    }
}
