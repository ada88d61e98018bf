//! Names that isl reads, as near to the source's as they can be.

use rustc_hash::FxHashMap;

use crate::detect::{name_of_load, own_name, path_of_load};
use crate::facts::FunctionFacts;
use crate::ir::{BlockId, Op, SourceLanguage, ValueId};

const MAX_LENGTH: usize = 32;

/// isl takes these for keywords in any case.
const KEYWORDS: [&str; 19] = [
    "and", "ceil", "ceild", "exists", "false", "floor", "floord", "implies", "infinity", "infty", "max", "min", "mod",
    "nan", "not", "or", "rat", "true", "xor",
];

/// Hands out each name once.
#[derive(Debug, Default)]
pub(super) struct Names {
    /// How often each has been asked for.
    taken: FxHashMap<String, u32>,
}

impl Names {
    pub fn fresh(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.taken.contains_key(&name) {
            let uses = self.taken.entry(wanted.to_owned()).or_default();
            *uses += 1;
            name = format!("{wanted}_{uses}");
        }
        self.reserve(&name);
        name
    }

    /// As [`Self::fresh`], but a name that is taken gets a suffix that tells what this is, before it gets a number.
    pub fn fresh_or(&mut self, wanted: &str, suffix: &str) -> String {
        if self.taken.contains_key(wanted) { self.fresh(&format!("{wanted}{suffix}")) } else { self.fresh(wanted) }
    }

    pub fn reserve(&mut self, name: &str) {
        self.taken.entry(name.to_owned()).or_default();
    }
}

/// Any text as an identifier, or `fallback` if it has nothing to make one of.
pub(super) fn identifier(text: &str, fallback: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = String::with_capacity(text.len().min(MAX_LENGTH) + fallback.len());
    words.for_each(|word| name.extend([if name.is_empty() { "" } else { "_" }, word]));
    name.truncate(MAX_LENGTH);
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name.insert_str(0, fallback);
    }
    if KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(&name)) {
        name.push('_');
    }
    name
}

/// The value that another is named after, and that name: itself, or else what it is loaded or cast from.
fn namesake(facts: &FunctionFacts, id: ValueId) -> Option<(ValueId, String)> {
    let function = facts.flow.function;
    let from = |&id: &ValueId| {
        matches!(function[id].op, Op::Load | Op::Cast(_) | Op::Gep(_) | Op::Freeze).then(|| function[id].operands[0])
    };
    let name = |id| is_member(facts, id).then(|| name_of_load(facts, id)).flatten().or_else(|| own_name(facts, id));
    std::iter::successors(Some(id), from).take(5).find_map(|id| Some((id, name(id)?)))
}

/// Whether a value is a load that no variable holds, so that debug information names it after its place.
pub(super) fn is_member(facts: &FunctionFacts, id: ValueId) -> bool {
    let function = facts.flow.function;
    function.debug.is_some() && function[id].op == Op::Load && facts.normalized.variable_name(id).is_none()
}

/// The whole path, such as `grid.size.x`, of the member that a value is named after.
pub(super) fn member_path(facts: &FunctionFacts, id: ValueId) -> Option<String> {
    path_of_load(facts, namesake(facts, id).map(|(id, _)| id).filter(|&id| is_member(facts, id))?)
}

/// A value's name less the suffixes that passes add. Empty if it has none.
pub(super) fn stem(facts: &FunctionFacts, id: ValueId) -> String {
    let (function, stem) = (facts.flow.function, namesake(facts, id).map(|(_, name)| name).unwrap_or_default());
    // A Fortran variable of assumed shape leaves its name to the elements.
    let module = facts.flow.module;
    let array = || module.array_type(module.variable_type(facts.normalized.debug_variable(id)?)?);
    let is_descriptor = matches!(function[id].op, Op::Argument(_)) && array().is_some_and(|array| array.has_descriptor);
    if is_descriptor { stem + "_descriptor" } else { stem }
}

/// A block of the input, as the input spells it. The header of a callee's loop is followed by the line of each call
/// that leads to it, as in `%for.cond@57@83`, since one callee may be inlined many times.
pub(crate) fn block_name(facts: &FunctionFacts, block: BlockId) -> String {
    let spell = |block: BlockId| ["%", &facts.flow.module.spelling(facts.flow.function[block].name)].concat();
    match facts.flow.loops.headed_by(block).and_then(|_| facts.normalized.call_path(block)) {
        Some((_, lines)) => lines.iter().fold(spell(block), |name, line| format!("{name}@{line}")),
        None => spell(facts.normalized.input_block(block)),
    }
}

/// The name of a loop's phi, unless it is a counter of a compiler's own making.
pub(super) fn counter_name(facts: &FunctionFacts, phi: ValueId) -> Option<String> {
    let name = stem(facts, phi);
    let is_rust = facts.flow.module.language(facts.flow.function) == SourceLanguage::Rust;
    let is_declared = !is_rust && facts.normalized.debug_variable(phi).is_some();
    let word = if is_rust { name.trim_end_matches(|c: char| c.is_ascii_digit()) } else { &name };
    let is_generated = !is_declared && ["indvars", "indvar", "iter", "lsr", "niter"].contains(&word);
    (name.starts_with(char::is_alphabetic) && !is_generated).then_some(name)
}
