//! Spells values as the source would.

use crate::facts::FunctionFacts;
use crate::ir::{BinaryOp, FloatOp, Name, Op, Predicate, ValueId};

const MAX_DEPTH: u32 = 6;

/// What the source, or else the IR, calls a value. Empty if it has only a number.
pub(crate) fn source_name(facts: &FunctionFacts, id: ValueId) -> String {
    let (module, value) = (facts.flow.module, &facts.flow.function[id]);
    if let Op::Global(global) = value.op {
        let name = module.demangled(global).unwrap_or_else(|| module.plain_name(module.global(global).name).into());
        return name.rsplit("::").next().unwrap_or_default().to_owned();
    }
    facts.normalized.variable_name(id).unwrap_or_else(|| match value.name {
        Name::Text(_) => module.plain_name(value.name).into(),
        Name::None | Name::Number(_) => String::new(),
    })
}

/// A value as an expression, down to named variables.
pub(super) fn describe(facts: &FunctionFacts, id: ValueId) -> String {
    Describer { facts }.bare(id, MAX_DEPTH)
}

/// The place that a pointer leads to, such as `A[i][j]` or `*p`.
pub(super) fn describe_place(facts: &FunctionFacts, pointer: ValueId) -> String {
    Describer { facts }.place(pointer, MAX_DEPTH)
}

struct Describer<'a> {
    facts: &'a FunctionFacts<'a>,
}

impl Describer<'_> {
    fn name(&self, id: ValueId) -> String {
        let name = source_name(self.facts, id);
        match self.facts.flow.function[id].name {
            _ if !name.is_empty() => name,
            Name::None => "..".into(),
            number => format!("%{}", self.facts.flow.module.spelling(number)),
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
        let is_variable = depth < MAX_DEPTH && self.facts.normalized.variable_name(id).is_some();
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
            Op::Binary(op) => infix(binary_symbol(op)),
            Op::FloatArithmetic(FloatOp::Neg) => format!("-{}", operand(0)),
            Op::FloatArithmetic(op) => infix(["+", "-", "*", "/", "%"][op as usize]),
            Op::ICmp(predicate) => infix(comparison_symbol(predicate)),
            Op::FCmp(outcomes @ 0..16) => {
                infix(["?", "==", ">", ">=", "<", "<=", "!=", "?"][usize::from(outcomes & 7)])
            }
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
            Op::Call(_) if function.callee(id).is_some() => {
                let (callee, arguments) = value.operands.split_last().expect("a call has a callee");
                let arguments: Vec<_> = arguments.iter().map(|&argument| self.bare(argument, depth.min(2))).collect();
                format!("{}({})", self.name(*callee), arguments.join(", "))
            }
            _ => self.name(id),
        }
    }

    fn place(&self, pointer: ValueId, depth: u32) -> String {
        let function = self.facts.flow.function;
        let value = &function[pointer];
        match &value.op {
            Op::Gep(gep) if depth > 0 => {
                let base = value.operands[0];
                let mut text = if matches!(function[base].op, Op::Gep(_)) {
                    self.place(base, depth - 1)
                } else {
                    self.operand(base, depth - 1)
                };
                let mut bytes = i128::from(gep.offset);
                for (&index, &scale) in value.operands[1..].iter().zip(&gep.scales) {
                    match function.constant(index) {
                        Some(0) if gep.offset == 0 && gep.scales.len() == 1 => text += "[0]",
                        Some(number) if scale == 1 || number == 0 => bytes = bytes.saturating_add(number),
                        _ => text += &format!("[{}]", self.bare(index, depth - 1)),
                    }
                }
                if bytes == 0 { text } else { format!("{text}.@{bytes}") }
            }
            Op::Global(_) | Op::Alloca(_) => self.name(pointer),
            _ => format!("*{}", self.operand(pointer, depth.saturating_sub(1))),
        }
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
