//! Writes a node as a C expression. In exact text, an integer has the signed type of its width and a pointer is a `char *`.

use std::fmt::Write;

use super::{Printer, Writer};
use crate::integer::Precedence::{self, And, Bits, Choice, Comparison, Or, Prefix, Primary, Product, Sum};
use crate::integer::{Expr, write_number};
use crate::ir::{BinaryOp, CastOp, Flags, FloatKind, FloatOp, Op, Predicate, Scalar, Type, type_name};
use crate::scop::code::operations::family;
use crate::scop::code::{Node, NodeId, Operation};
use crate::scop::names::identifier;

/// C's types, by LLVM's names for them.
const TYPES: [(&str, &str); 12] = [
    ("double", "double"),
    ("i32", "int"),
    ("float", "float"),
    ("i64", "long long"),
    ("i8", "signed char"),
    ("i16", "short"),
    ("ptr", "char *"),
    ("i1", "_Bool"),
    ("i128", "__int128"),
    ("half", "_Float16"),
    ("x86_fp80", "long double"),
    ("fp128", "__float128"),
];

/// Intrinsics that are functions of `math.h`, where the two differ in name.
const RENAMED_MATHS: [(&str, &str); 2] = [("minnum", "fmin"), ("maxnum", "fmax")];
const MATHS: &str = "acos asin atan atan2 ceil copysign cos cosh exp exp10 exp2 fabs floor fma fmax fmin ldexp log log10 \
    log2 nearbyint pow rint round sin sinh sqrt tan tanh trunc";

/// The C type for a type that LLVM spells so.
pub(crate) fn c_type(llvm: &str) -> Option<&'static str> {
    TYPES.iter().find(|(name, _)| *name == llvm).map(|&(_, c)| c)
}

impl Printer<'_> {
    pub(super) fn type_name(&mut self, ty: Type) -> String {
        let name = type_name(ty);
        c_type(&name).map(str::to_owned).unwrap_or_else(|| {
            self.inexact.get_or_insert_with(|| format!("the type `{name}`"));
            identifier(&name, "v")
        })
    }

    /// A type through which any bytes may be read.
    pub(super) fn aliasing_type_name(&mut self, ty: Type) -> String {
        let plain = self.type_name(ty);
        if !self.is_exact() {
            return plain;
        }
        let name = format!("scop_{}", type_name(ty));
        self.declarations.insert(format!("typedef {plain} {name} __attribute__((may_alias, aligned(1)));"));
        name
    }
}

impl Writer<'_, '_> {
    /// A node's variable, or else its computation.
    pub(super) fn operand(&mut self, id: NodeId, least: Precedence) {
        match &self.variables[id] {
            Some(variable) => self.out.push_str(variable),
            None => self.computation(id, least),
        }
    }

    /// In brackets if it binds less tightly than `least`.
    pub(super) fn computation(&mut self, id: NodeId, least: Precedence) {
        let start = self.out.len();
        if self.bare(&self.body.nodes[id], least) < least {
            self.out.insert(start, '(');
            self.out.push(')');
        }
    }

    /// Returns how tightly what it wrote binds.
    fn bare(&mut self, node: &Node, least: Precedence) -> Precedence {
        let (code, is_exact) = (self.printer.code, self.printer.is_exact());
        match &node.operation {
            Operation::Instruction { op, flags, .. } => return self.instruction(node, op, *flags, least),
            Operation::Call { callee, .. } => return self.call(node, callee),
            Operation::Load(accesses) => {
                self.place(node.operands[0], accesses.clone(), node.ty);
                return Prefix;
            }
            Operation::Element(accesses) => self.chosen_address(accesses),
            Operation::ReadScalar(array, access) => self.scalar(*array, *access),
            Operation::ReadPhi => {
                self.out += &self.phi(node.value).map(|phi| self.phis[phi].1.clone()).unwrap_or_default()
            }
            Operation::Input(input) => {
                self.convert_to(node.ty, is_exact && node.ty.word_bits().is_some());
                self.out.push_str(&code.inputs[*input].name);
                return if is_exact { Prefix } else { Primary };
            }
            Operation::Closed { base: Some(base), value } => {
                self.out.extend(["(char *)", &code.inputs[*base].name]);
                if *value == Expr::Number(0) {
                    return Prefix;
                }
                self.out.push_str(" + ");
                self.integer(value, Product);
                return Sum;
            }
            Operation::Closed { value, .. } if node.ty == Type::BOOL => {
                self.integer(value, Primary);
                self.out.push_str(" & 1");
                return Choice;
            }
            Operation::Closed { value, .. } => {
                self.convert_to(node.ty, is_exact);
                self.integer(value, if is_exact { Prefix } else { least });
                return if is_exact { Prefix } else { Primary };
            }
            Operation::Unknown(name) => self.out.push_str(&identifier(name, "v")),
            Operation::Store(_) | Operation::WriteScalar(_) | Operation::WritePhi => {}
        }
        Primary
    }

    fn instruction(&mut self, node: &Node, op: &Op, flags: Flags, least: Precedence) -> Precedence {
        if matches!(node.ty, Type::Vector { .. } | Type::Aggregate { .. }) {
            self.type_name(node.ty);
        }
        match (op, &node.operands[..]) {
            (&Op::Int(number), _) => self.number(node.ty, number.into()),
            (Op::WideInt(number), _) => self.number(node.ty, **number),
            (Op::Undefined | Op::Zero, _) => self.number(node.ty, 0),
            (&Op::Float(bits), _) => self.float(node.ty, f64::from_bits(bits)),
            (Op::Freeze, &[operand]) => {
                self.operand(operand, least);
                Primary
            }
            (Op::Select, &[condition, then, otherwise]) => {
                self.select(condition, [then, otherwise], Choice);
                Choice
            }
            (Op::FloatArithmetic(FloatOp::Neg), &[operand]) => {
                self.out.push('-');
                self.operand(operand, Primary);
                Prefix
            }
            (Op::FloatArithmetic(FloatOp::Add), &[a, b]) => self.infix(a, " + ", b, Sum, false),
            (Op::FloatArithmetic(FloatOp::Sub), &[a, b]) => self.infix(a, " - ", b, Sum, false),
            (Op::FloatArithmetic(FloatOp::Mul), &[a, b]) => self.infix(a, " * ", b, Product, false),
            (Op::FloatArithmetic(FloatOp::Div), &[a, b]) => self.infix(a, " / ", b, Product, false),
            (Op::FloatArithmetic(FloatOp::Rem), _) => self.function(node, "fmod", true),
            (&Op::Binary(op), &[a, b]) => self.arithmetic(node.ty, op, flags, [a, b]),
            (&Op::ICmp(predicate), &[a, b]) => self.comparison(predicate, [a, b]),
            (&Op::FCmp(outcomes), &[a, b]) => self.float_comparison(outcomes, [a, b]),
            (&Op::Cast(cast), &[operand]) => self.cast(node.ty, cast, operand, least),
            (Op::Gep(gep), &[base, ref indices @ ..]) => {
                self.out.push_str("(char *)");
                self.operand(base, Prefix);
                for (scale, &index) in gep.scales.iter().zip(indices) {
                    let _ = write!(self.out, " + {scale}L * ");
                    self.operand(index, Prefix);
                }
                if gep.offset != 0 {
                    let _ = write!(self.out, " + {}", gep.offset);
                }
                Sum
            }
            _ => self.foreign(node, self.body.opcode(node, op)),
        }
    }

    fn number(&mut self, ty: Type, number: i128) -> Precedence {
        let is_exact = self.printer.is_exact();
        self.convert_to(ty, is_exact && ty.word_bits().is_none_or(|bits| bits > 32));
        write_number(&mut self.out, if ty == Type::BOOL { number & 1 } else { number });
        if number < 0 || is_exact { Prefix } else { Primary }
    }

    fn float(&mut self, ty: Type, number: f64) -> Precedence {
        let is = |kind| ty == Type::Scalar(Scalar::Float(kind));
        if !is(FloatKind::Double) && !is(FloatKind::Float) && number != 0.0 {
            self.printer.inexact.get_or_insert_with(|| format!("a constant of the type `{}`", type_name(ty)));
        }
        let _ = match number {
            _ if number.is_nan() => write!(self.out, "__builtin_nanf(\"\")"),
            _ if number.is_infinite() => write!(self.out, "{}__builtin_inff()", if number < 0.0 { "-" } else { "" }),
            _ if is(FloatKind::Float) => write!(self.out, "{:?}f", number as f32),
            _ => write!(self.out, "{number:?}"),
        };
        if number.is_sign_negative() { Prefix } else { Primary }
    }

    pub(super) fn select(&mut self, condition: NodeId, values: [NodeId; 2], last: Precedence) {
        for (operand, least, after) in [(condition, Or, " ? "), (values[0], Or, " : "), (values[1], last, "")] {
            self.operand(operand, least);
            self.out.push_str(after);
        }
    }

    fn infix(&mut self, left: NodeId, symbol: &str, right: NodeId, own: Precedence, is_unsigned: bool) -> Precedence {
        for (operand, least, after) in [
            (left, if matches!(own, Bits | Comparison) { own.tighter() } else { own }, symbol),
            (right, own.tighter(), ""),
        ] {
            if is_unsigned {
                self.unsigned(operand)
            } else {
                self.operand(operand, least)
            }
            self.out.push_str(after);
        }
        own
    }

    /// An integer as one that is never negative, and that C does not promote to `int`.
    fn unsigned(&mut self, id: NodeId) {
        let node = &self.body.nodes[id];
        let bits = node.ty.word_bits().unwrap_or(64);
        let is_natural = bits == 1 || matches!(node.operation, Operation::Instruction { op: Op::Int(0..), .. });
        if self.printer.is_exact() || !is_natural {
            let name = self.type_name(Type::int(bits));
            self.out.push_str(if bits < 32 && self.printer.is_exact() { "(unsigned)" } else { "" });
            if bits > 1 {
                let _ = write!(self.out, "(unsigned {})", name.trim_start_matches("signed "));
            }
        }
        self.operand(id, Prefix);
    }

    fn convert_to(&mut self, ty: Type, is_needed: bool) {
        if is_needed {
            let name = self.type_name(ty);
            let _ = write!(self.out, "({name})");
        }
    }

    fn arithmetic(&mut self, ty: Type, op: BinaryOp, flags: Flags, [a, b]: [NodeId; 2]) -> Precedence {
        use BinaryOp::*;
        let (is_exact, bits) = (self.printer.is_exact(), ty.int_bits().unwrap_or(64));
        let (symbol, own) = match op {
            Or if bits == 1 => return self.infix(a, " || ", b, Precedence::Or, false),
            And if bits == 1 => return self.infix(a, " && ", b, Precedence::And, false),
            Xor | Add | Sub if bits == 1 => return self.infix(a, " != ", b, Comparison, false),
            Add => (" + ", Sum),
            Sub => (" - ", Sum),
            Mul => (" * ", Product),
            SDiv | UDiv => (" / ", Product),
            SRem | URem => (" % ", Product),
            And => (" & ", Bits),
            Or => (" | ", Bits),
            Xor => (" ^ ", Bits),
            Shl => (" << ", Bits),
            LShr | AShr => (" >> ", Bits),
        };
        let wraps =
            is_exact && (op == Shl || matches!(op, Add | Sub | Mul) && (bits < 32 || !flags.contains(Flags::NSW)));
        let is_unsigned = wraps || matches!(op, UDiv | URem | LShr);
        if !is_exact || !is_unsigned {
            return self.infix(a, symbol, b, own, is_unsigned);
        }
        self.convert_to(ty, true);
        self.out.push('(');
        self.infix(a, symbol, b, own, true);
        self.out.push(')');
        Prefix
    }

    fn comparison(&mut self, predicate: Predicate, [a, b]: [NodeId; 2]) -> Precedence {
        use Predicate::*;
        let is_signed = matches!(predicate, Slt | Sle | Sgt | Sge);
        // A true bit is -1 to a signed comparison.
        let symbol =
            match if is_signed && self.body.nodes[a].ty == Type::BOOL { predicate.swapped() } else { predicate } {
                Eq => " == ",
                Ne => " != ",
                Slt | Ult => " < ",
                Sle | Ule => " <= ",
                Sgt | Ugt => " > ",
                Sge | Uge => " >= ",
            };
        self.infix(a, symbol, b, Comparison, matches!(predicate, Ult | Ule | Ugt | Uge))
    }

    fn float_comparison(&mut self, outcomes: u8, [a, b]: [NodeId; 2]) -> Precedence {
        let ordered = ["", " == ", " > ", " >= ", " < ", " <= "];
        match outcomes {
            1..=5 => return self.infix(a, ordered[usize::from(outcomes)], b, Comparison, false),
            14 => return self.infix(a, " != ", b, Comparison, false),
            0 | 15 => self.out.push(if outcomes == 0 { '0' } else { '1' }),
            10..=13 => {
                self.out.push_str("!(");
                self.float_comparison(15 - outcomes, [a, b]);
                self.out.push(')');
            }
            _ => {
                self.out.push_str(if matches!(outcomes, 7 | 9) { "!" } else { "" });
                self.out.push_str(if matches!(outcomes, 6 | 9) {
                    "__builtin_islessgreater"
                } else {
                    "__builtin_isunordered"
                });
                self.arguments(&[a, b]);
            }
        }
        Prefix
    }

    fn cast(&mut self, ty: Type, cast: CastOp, operand: NodeId, least: Precedence) -> Precedence {
        let (is_exact, from) = (self.printer.is_exact(), self.body.nodes[operand].ty);
        let is_counter = matches!(
            self.body.nodes[operand].operation,
            Operation::Closed { .. } | Operation::Instruction { on_data: false, .. }
        );
        match cast {
            CastOp::Trunc if ty == Type::BOOL => {
                self.operand(operand, Prefix);
                self.out.push_str(" & 1");
                return Choice;
            }
            CastOp::SExt | CastOp::SignedToFloat if from == Type::BOOL => {
                self.convert_to(ty, true);
                self.out.push('-');
                self.operand(operand, Primary);
            }
            CastOp::SExt | CastOp::Bitcast if from == ty || cast == CastOp::SExt && !is_exact => {
                self.operand(operand, least);
                return Primary;
            }
            CastOp::ZExt | CastOp::Trunc
                if !is_exact && is_counter && from.int_bits().min(ty.int_bits()) >= Some(32) =>
            {
                self.operand(operand, least);
                return Primary;
            }
            CastOp::ZExt | CastOp::UnsignedToFloat => {
                self.convert_to(ty, is_exact || cast != CastOp::ZExt);
                self.unsigned(operand);
            }
            CastOp::FloatToUnsigned => {
                let name = self.type_name(ty);
                self.convert_to(ty, is_exact);
                let _ = write!(self.out, "(unsigned {})", name.trim_start_matches("signed "));
                self.operand(operand, Prefix);
            }
            CastOp::Bitcast if !ty.is_pointer() => {
                let (from, to) = (self.type_name(from), self.type_name(ty));
                let _ = write!(self.out, "((union {{ {from} from; {to} to; }}){{ ");
                self.operand(operand, Choice);
                self.out.push_str(" }).to");
            }
            _ => {
                self.convert_to(ty, true);
                self.operand(operand, Prefix);
            }
        }
        Prefix
    }

    fn call(&mut self, node: &Node, callee: &str) -> Precedence {
        let name = family(callee);
        match (name, &node.operands[..]) {
            _ if name == callee => self.function(node, &identifier(name, "f"), false),
            ("fmuladd", &[a, b, addend]) => {
                // Of two products in a sum, a compiler fuses the first.
                let is_product = |id: NodeId| {
                    matches!(
                        self.body.nodes[id].operation,
                        Operation::Instruction { op: Op::FloatArithmetic(FloatOp::Mul), .. }
                    )
                };
                if is_product(addend) && self.variables[addend].is_none() {
                    self.infix(a, " * ", b, Product, false);
                    self.out.push_str(" + ");
                    self.operand(addend, Product);
                    return Sum;
                }
                let negated = matches!(
                    self.body.nodes[a].operation,
                    Operation::Instruction { op: Op::FloatArithmetic(FloatOp::Neg), .. }
                ) && self.variables[a].is_none();
                self.operand(addend, Sum);
                self.out.push_str(if negated { " - " } else { " + " });
                self.infix(if negated { self.body.nodes[a].operands[0] } else { a }, " * ", b, Product, false);
                Sum
            }
            ("smin" | "smax" | "umin" | "umax", &[a, b]) if node.ty != Type::BOOL => {
                self.convert_to(node.ty, self.printer.is_exact());
                self.out.extend([&name[1..], "("]);
                self.infix(a, ", ", b, And, name.starts_with('u'));
                self.out.push(')');
                Prefix
            }
            ("abs", &[operand, _]) => {
                self.convert_to(node.ty, self.printer.is_exact());
                self.out.push_str(if self.printer.is_exact() { "__builtin_llabs" } else { "abs" });
                self.arguments(&[operand]);
                Prefix
            }
            ("memset" | "memcpy" | "memmove", &[target, source, length, ..]) => {
                self.out.extend([if self.printer.is_exact() { "__builtin_" } else { "" }, name]);
                self.arguments(&[target, source, length]);
                Primary
            }
            _ => {
                let name = RENAMED_MATHS.iter().find(|(intrinsic, _)| *intrinsic == name).map_or(name, |&(_, c)| c);
                if MATHS.split(' ').any(|known| known == name) {
                    self.function(node, name, true)
                } else {
                    self.foreign(node, name)
                }
            }
        }
    }

    /// With `by_type`, a function of `math.h` gets the suffix of its type.
    fn function(&mut self, node: &Node, name: &str, by_type: bool) -> Precedence {
        let suffix = match node.ty {
            Type::Scalar(Scalar::Float(FloatKind::Float)) if by_type => "f",
            Type::Scalar(Scalar::Float(FloatKind::X86Fp80)) if by_type => "l",
            _ => "",
        };
        if self.printer.is_exact() {
            let arguments: Vec<_> =
                node.operands.iter().map(|&id| self.printer.type_name(self.body.nodes[id].ty)).collect();
            let result = self.type_name(node.ty);
            self.printer.declarations.insert(format!("{result} ({name}{suffix})({});", arguments.join(", ")));
        }
        self.out.extend([name, suffix]);
        self.arguments(&node.operands);
        Primary
    }

    /// An operation that C lacks, as if it were a function.
    fn foreign(&mut self, node: &Node, name: &str) -> Precedence {
        self.printer.inexact.get_or_insert_with(|| format!("the operation `{name}`"));
        self.out.push_str(&name.replace('.', "_"));
        self.arguments(&node.operands);
        Primary
    }

    fn arguments(&mut self, operands: &[NodeId]) {
        self.out.push('(');
        for (at, &operand) in operands.iter().enumerate() {
            self.out.push_str(if at == 0 { "" } else { ", " });
            self.operand(operand, Choice);
        }
        self.out.push(')');
    }
}
