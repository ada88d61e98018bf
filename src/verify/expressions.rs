//! A model's expressions as one list of operations, in which each that they share stands once.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::index::{FunctionIndex, Named};
use super::machine::{Frame, Lane, Machine, arithmetic, signed, truncate};
use crate::ir::{BinaryOp, Flags, Predicate, Scalar, Type, ValueId};
use crate::model::{Expression, Operator};

/// The place of an operation in the list, and the width of its result.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Operand {
    pub at: usize,
    bits: u32,
}

impl Operand {
    pub fn signed(self, results: &[Lane]) -> i128 {
        signed(results[self.at].bits, self.bits)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Operation<'a> {
    Constant(i64),
    Value(&'a str, Named),
    LoadInteger(Operand),
    LoadPointer(Operand),
    SignExtend(Operand),
    Fold(Operator, SmallVec<[Operand; 2]>),
}

#[derive(Default)]
pub(super) struct Expressions<'a> {
    /// Each after its operands, with its width.
    operations: Vec<(Operation<'a>, u32)>,
    places: HashMap<(Operation<'a>, u32), usize>,
}

impl<'a> Expressions<'a> {
    /// Fails with what is wrong with the expression.
    pub fn add(&mut self, index: &FunctionIndex<'_>, expression: &'a Expression) -> Result<Operand, String> {
        let bits = width(expression)?;
        let incomplete =
            || format!("a `{}` expression lacks an operand", format!("{:?}", expression.op).to_lowercase());
        let operands = expression.args.iter().map(|operand| self.add(index, operand));
        let operands = operands.collect::<Result<SmallVec<_>, _>>()?;
        let operation = match (expression.op, operands.first()) {
            (Operator::Const, _) => Operation::Constant(expression.value.ok_or_else(incomplete)?),
            (Operator::Value, _) => {
                let name = expression.name.as_deref().ok_or_else(incomplete)?;
                Operation::Value(name, index.value(name)?)
            }
            (_, None) => return Err(incomplete()),
            (Operator::Load, Some(&address)) if expression.ty == "ptr" => Operation::LoadPointer(address),
            (Operator::Load, Some(&address)) => Operation::LoadInteger(address),
            (Operator::SExt, Some(&operand)) => Operation::SignExtend(operand),
            (operator, _) => Operation::Fold(operator, operands),
        };
        let at = *self.places.entry((operation, bits)).or_insert_with_key(|new| {
            self.operations.push(new.clone());
            self.operations.len() - 1
        });
        Ok(Operand { at, bits })
    }

    /// The function's own values that they name.
    pub fn locals(&self) -> impl Iterator<Item = ValueId> {
        self.operations
            .iter()
            .filter_map(|it| if let Operation::Value(_, Named::Local(id)) = it.0 { Some(id) } else { None })
    }

    /// The result of each operation.
    pub fn evaluate(
        &self,
        machine: &mut Machine<'_>,
        frame: &Frame<'_>,
        pointer_bits: u32,
    ) -> Result<Vec<Lane>, String> {
        let pointer = Type::Scalar(Scalar::Pointer { bits: pointer_bits as u16, address_space: 0 });
        let narrowed = |lane: Lane, bits| lane.with(truncate(lane.bits, bits));
        let mut results = Vec::with_capacity(self.operations.len());
        for &(ref operation, bits) in &self.operations {
            let lane = match *operation {
                Operation::Constant(value) => Lane::new(value as u128),
                Operation::Value(_, Named::Global(global)) => machine.global_address(global).unwrap_or(Lane::POISON),
                Operation::Value(name, Named::Local(value)) => {
                    frame.scalar(value).ok_or_else(|| format!("`{name}` has no value on entry"))?
                }
                Operation::LoadInteger(address) => {
                    machine.peek(narrowed(results[address.at], pointer_bits), Type::int(bits))
                }
                Operation::LoadPointer(address) => machine.peek(narrowed(results[address.at], pointer_bits), pointer),
                Operation::SignExtend(operand) => results[operand.at].with(operand.signed(&results) as u128),
                Operation::Fold(operator, ref operands) => {
                    let lanes = operands.iter().map(|operand| narrowed(results[operand.at], bits));
                    lanes
                        .reduce(|total, lane| combine(operator, bits, narrowed(total, bits), lane))
                        .unwrap_or(Lane::POISON)
                }
            };
            results.push(narrowed(lane, bits));
        }
        Ok(results)
    }
}

/// Types wider than 128 bits only serve to keep products from wrapping, and are computed in 128.
fn width(expression: &Expression) -> Result<u32, String> {
    let bits = if expression.ty == "ptr" {
        Some(64)
    } else {
        expression.ty.strip_prefix('i').and_then(|bits| bits.parse().ok())
    };
    bits.filter(|&bits| bits > 0)
        .map(|bits: u32| bits.min(128))
        .ok_or_else(|| format!("`{}` is not a type", expression.ty))
}

/// A cast leaves its one operand as it is. A division by zero is poison, since the program need not perform it.
fn combine(operator: Operator, width: u32, left: Lane, right: Lane) -> Lane {
    let op = match operator {
        Operator::Const | Operator::Value | Operator::Load => return left,
        Operator::ZExt | Operator::SExt | Operator::Trunc | Operator::PtrToInt => return left,
        Operator::SMin => return arithmetic::extreme(Predicate::Slt, width, left, right),
        Operator::SMax => return arithmetic::extreme(Predicate::Sgt, width, left, right),
        Operator::UMin => return arithmetic::extreme(Predicate::Ult, width, left, right),
        Operator::UMax => return arithmetic::extreme(Predicate::Ugt, width, left, right),
        Operator::Add => BinaryOp::Add,
        Operator::Sub => BinaryOp::Sub,
        Operator::Mul => BinaryOp::Mul,
        Operator::SDiv => BinaryOp::SDiv,
        Operator::UDiv => BinaryOp::UDiv,
        Operator::SRem => BinaryOp::SRem,
        Operator::URem => BinaryOp::URem,
        Operator::And => BinaryOp::And,
        Operator::Or => BinaryOp::Or,
        Operator::Xor => BinaryOp::Xor,
        Operator::Shl => BinaryOp::Shl,
        Operator::LShr => BinaryOp::LShr,
        Operator::AShr => BinaryOp::AShr,
    };
    // In the widest types, a wrap may only be due to computing in 128 bits.
    let flags = if width == 128 { Flags::NSW } else { Flags::empty() };
    arithmetic::binary(op, flags, width, left, right).unwrap_or(Lane::POISON.and(left).and(right))
}
