//! Spells values as the source would.

use super::paths;
use crate::facts::FunctionFacts;
use crate::ir::{BinaryOp, FloatOp, Name, Op, Predicate, ValueId};

/// Stands for what has no name in the source, or would take too long to spell.
pub(super) const OMITTED: &str = "…";
const MAX_DEPTH: u32 = 6;
/// A longer expression is spelled less deeply.
const MAX_LENGTH: usize = 60;
/// How the names start that compilers give to values of their own making.
const GENERATED_NAMES: [&str; 11] = [
    ".",
    "epil.iter",
    "arraydecay",
    "arrayidx",
    "add.ptr",
    "indvars.iv",
    "invariant.gep",
    "load_initial",
    "scevgep",
    "spec.select",
    "store_forwarded",
];

/// What the source, or else the IR, calls a value. Empty if it has only a number.
pub(crate) fn source_name(facts: &FunctionFacts, id: ValueId) -> String {
    let (module, value) = (facts.flow.module, &facts.flow.function[id]);
    if let Op::Global(global) = value.op {
        return module.source_name(global);
    }
    facts.normalized.variable_name(id).or_else(|| facts.range_counter(id)).unwrap_or_else(|| match value.name {
        Name::Text(_) => module.plain_name(value.name).into(),
        Name::None | Name::Number(_) => String::new(),
    })
}

/// The [`source_name`] less the suffixes that passes add, unless a compiler made it up.
pub(crate) fn own_name(facts: &FunctionFacts, id: ValueId) -> Option<String> {
    let name = source_name(facts, id);
    let stem = name.split('.').find(|part| !part.is_empty())?;
    // rustc passes the slice `x` as the pointer `x.0` and the length `x.1`.
    let function = facts.flow.function;
    if (1..function.argument_count).contains(&id.0) && name.ends_with(".1") && function[id].ty.int_bits().is_some() {
        let before = ValueId(id.0 - 1);
        if function[before].ty.is_pointer() && source_name(facts, before) == format!("{stem}.0") {
            return Some(format!("{stem}_len"));
        }
    }
    // rustc numbers its temporaries, as in `_7`.
    let is_numbered = stem.trim_start_matches('_').bytes().all(|letter| letter.is_ascii_digit());
    (!is_numbered && !GENERATED_NAMES.iter().any(|start| name.starts_with(start))).then(|| stem.to_owned())
}

/// A value as an expression, down to named variables.
pub(super) fn describe(facts: &FunctionFacts, id: ValueId) -> String {
    briefly(|depth| Describer { facts, root: Some(id) }.bare(id, depth))
}

/// A value as a part of a formula: its variable, or else an expression, in brackets if that is an operation.
pub(crate) fn describe_operand(facts: &FunctionFacts, id: ValueId) -> String {
    briefly(|depth| Describer { facts, root: None }.operand(id, depth))
}

/// The place that a pointer leads to, such as `A[i][j]` or `*p`.
pub(super) fn describe_place(facts: &FunctionFacts, pointer: ValueId) -> String {
    briefly(|depth| Describer { facts, root: Some(pointer) }.place(pointer, depth))
}

fn briefly(spell: impl Fn(u32) -> String) -> String {
    (2..=MAX_DEPTH).rev().map(&spell).find(|text| text.chars().count() <= MAX_LENGTH).unwrap_or_else(|| spell(1))
}

struct Describer<'a> {
    facts: &'a FunctionFacts<'a>,
    /// What is being described, which is spelled out even if it has a name.
    root: Option<ValueId>,
}

impl Describer<'_> {
    /// Where variables have debug information, any other name of an instruction is the compiler's.
    fn name(&self, id: ValueId) -> String {
        let (facts, function) = (self.facts, self.facts.flow.function);
        let is_label = || {
            function[id].block.is_some()
                && facts.normalized.variable_name(id).is_none()
                && facts.range_counter(id).is_none()
        };
        match own_name(facts, id).filter(|_| function.variables.is_empty() || !is_label()) {
            Some(name) => name,
            // Without debug information, the IR is what the user reads.
            None if function.debug.is_none() && function[id].name != Name::None => {
                format!("%{}", facts.flow.module.spelling(function[id].name))
            }
            None => OMITTED.into(),
        }
    }

    /// With brackets if it is an operation.
    fn operand(&self, id: ValueId, depth: u32) -> String {
        let text = self.bare(id, depth);
        let mut nesting = 0;
        let is_compound = text.chars().any(|c| {
            nesting += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
            c == ' ' && nesting == 0
        });
        if is_compound { format!("({text})") } else { text }
    }

    fn bare(&self, id: ValueId, depth: u32) -> String {
        let function = self.facts.flow.function;
        let value = &function[id];
        // A constant is spelled at any depth.
        let depth = depth.max(function.constant(id).is_some().into());
        let is_variable = Some(id) != self.root && self.facts.normalized.variable_name(id).is_some();
        let Some(depth) = depth.checked_sub(1).filter(|_| !is_variable || function.constant(id).is_some()) else {
            return self.name(id);
        };
        let operand = |at: usize| self.operand(value.operands[at], depth);
        let infix = |symbol: &str| format!("{} {symbol} {}", operand(0), operand(1));
        match value.op {
            Op::Int(-1) if value.ty.int_bits() == Some(1) => "true".into(),
            Op::Int(0) if value.ty.int_bits() == Some(1) => "false".into(),
            Op::Int(number) => number.to_string(),
            Op::Float(bits) => format!("{:?}", f64::from_bits(bits)),
            Op::Undefined => "undef".into(),
            Op::Binary(BinaryOp::Add) if let Some(number @ -0xffff..0) = function.constant(value.operands[1]) => {
                format!("{} - {}", operand(0), -number)
            }
            Op::Binary(op) => infix(binary_symbol(op)),
            Op::FloatArithmetic(FloatOp::Neg) => format!("-{}", operand(0)),
            Op::FloatArithmetic(op) => infix(["+", "-", "*", "/", "%"][op as usize]),
            Op::ICmp(predicate) => infix(comparison_symbol(predicate)),
            Op::FCmp(outcomes) => match outcomes & 7 {
                0 => format!("isnan({})", self.bare(value.operands[0], depth)),
                7 => format!("!isnan({})", self.bare(value.operands[0], depth)),
                ordered => infix(["==", ">", ">=", "<", "<=", "!="][usize::from(ordered) - 1]),
            },
            Op::Cast(_) | Op::Freeze => self.bare(value.operands[0], depth),
            Op::Select if function.constant(value.operands[2]) == Some(0) && value.ty.int_bits() == Some(1) => {
                infix("&&")
            }
            Op::Select if function.constant(value.operands[1]) == Some(-1) && value.ty.int_bits() == Some(1) => {
                format!("{} || {}", operand(0), operand(2))
            }
            Op::Select => format!("{} ? {} : {}", operand(0), operand(1), operand(2)),
            Op::Load => self.place(value.operands[0], depth),
            Op::Gep(_) => format!("&{}", self.place(id, depth)),
            Op::Call(_) if let Some(callee) = function.callee(id) => {
                let (module, arguments) = (self.facts.flow.module, function.arguments(id).iter());
                let arguments: Vec<_> = arguments.map(|&argument| self.bare(argument, depth.min(2))).collect();
                let name = module.plain_name(module.global(callee).name);
                let intrinsic = name.strip_prefix("llvm.").map(|name| {
                    let is_type =
                        |part: &&str| part.get(1..).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
                    name.split('.').take_while(|part| !is_type(part)).collect::<Vec<_>>().join("_")
                });
                format!("{}({})", intrinsic.unwrap_or_else(|| module.source_name(callee)), arguments.join(", "))
            }
            _ => self.name(id),
        }
    }

    fn place(&self, pointer: ValueId, depth: u32) -> String {
        paths::place(self.facts, pointer, &|index| self.bare(index, depth.saturating_sub(1))).text
    }
}

fn binary_symbol(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "+",
        BinaryOp::Sub => "-",
        BinaryOp::Mul => "*",
        BinaryOp::SDiv | BinaryOp::UDiv => "/",
        BinaryOp::SRem | BinaryOp::URem => "%",
        BinaryOp::And => "&",
        BinaryOp::Or => "|",
        BinaryOp::Xor => "^",
        BinaryOp::Shl => "<<",
        BinaryOp::LShr | BinaryOp::AShr => ">>",
    }
}

fn comparison_symbol(predicate: Predicate) -> &'static str {
    match predicate {
        Predicate::Eq => "==",
        Predicate::Ne => "!=",
        Predicate::Slt | Predicate::Ult => "<",
        Predicate::Sle | Predicate::Ule => "<=",
        Predicate::Sgt | Predicate::Ugt => ">",
        Predicate::Sge | Predicate::Uge => ">=",
    }
}
