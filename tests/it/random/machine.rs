//! Runs a program by C's rules, to find inputs for which it has no undefined behaviour.

use std::collections::HashMap;

use super::tree::{
    ARRAY_LENGTH, Arithmetic, Comparison, Expression, Kind, Op, Program, ROW_SPACING, ROWS, Statement, Storage, Test,
    Type,
};

/// What every array holds at first, over and over. The numbers are small, so that they serve as bounds and subscripts.
pub const PATTERN: [i128; 16] = [3, 7, 1, 4, 9, 2, 6, 5, 0, 8, 2, 11, 4, 1, 10, 3];

/// A run that takes more statements is given up, whether it would end or not.
const MAX_STEPS: u32 = 1500;
/// A pointer is a number: that of the variable that owns its array, plus one, times this, plus its offset in bytes.
const ARRAY_SPACING: i128 = 1 << 32;

pub fn pointer(owner: usize, offset: i128) -> i128 {
    (owner as i128 + 1) * ARRAY_SPACING + offset
}

/// The owner and the offset of a pointer that is not null.
pub fn split(pointer: i128) -> Option<(usize, i128)> {
    Some((usize::try_from(pointer / ARRAY_SPACING - 1).ok()?, pointer % ARRAY_SPACING))
}

/// A call that ends well.
pub struct Run {
    /// The first value of each variable.
    pub inputs: Vec<i128>,
    pub result: i128,
    pub iterations: u32,
}

/// `None` if the call is undefined, aborts or takes too long.
pub fn run(program: &Program, inputs: Vec<i128>) -> Option<Run> {
    let values = inputs.iter().zip(&program.variables).map(|(&input, variable)| encode(variable.ty, input)).collect();
    let mut machine = Machine { program, values, written: HashMap::new(), steps: 0, iterations: 0 };
    let result = match machine.block(&program.body)? {
        Flow::Next => machine.evaluate(&program.result)?,
        _ => 0,
    };
    Some(Run { inputs, result, iterations: machine.iterations })
}

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
    Return,
}

struct Machine<'a> {
    program: &'a Program,
    /// A floating-point number is held as its bits.
    values: Vec<i128>,
    written: HashMap<i128, u8>,
    steps: u32,
    iterations: u32,
}

impl Machine<'_> {
    fn block(&mut self, block: &[Statement]) -> Option<Flow> {
        for statement in block {
            let flow = self.statement(statement)?;
            if flow != Flow::Next {
                return Some(flow);
            }
        }
        Some(Flow::Next)
    }

    fn statement(&mut self, statement: &Statement) -> Option<Flow> {
        let Statement { kind, operands, blocks } = statement;
        self.step()?;
        if let &Kind::Loop(test) = kind {
            return self.repeat(test, &operands[0], &blocks[0], &blocks[1]);
        }
        let values: Vec<_> = operands.iter().map(|operand| self.evaluate(operand)).collect::<Option<_>>()?;
        match kind {
            &Kind::Assign(id) => self.values[id] = values[0],
            Kind::Store => {
                let bytes = operands[1].ty.bytes();
                require(values[0] % bytes == 0)?;
                self.write(values[0], &values[1].to_le_bytes()[..bytes as usize])?;
            }
            &Kind::Bulk(name) => {
                let (target, source, length) = (values[0], values[1], values[2]);
                self.within(target, length)?;
                require(name != "memcpy" || (target - source).abs() >= length)?;
                let bytes =
                    if name == "memset" { vec![source as u8; length as usize] } else { self.read(source, length)? };
                self.write(target, &bytes)?;
            }
            Kind::If => return self.block(&blocks[usize::from(values[0] == 0)]),
            Kind::Switch(cases) => {
                let case = cases.iter().position(|&case| case == values[0]).unwrap_or(cases.len());
                return self.block(blocks[case..].iter().find(|block| !block.is_empty()).map_or(&[], Vec::as_slice));
            }
            Kind::Call { .. } => {
                let is_copied = |&id: &usize| self.program.variables[id].storage.is_in_frame();
                let saved: Vec<_> = (0..self.values.len()).filter(is_copied).map(|id| (id, self.values[id])).collect();
                self.block(&blocks[0])?;
                saved.into_iter().for_each(|(id, value)| self.values[id] = value);
            }
            Kind::Break => return Some(Flow::Break),
            Kind::Continue => return Some(Flow::Continue),
            Kind::Return => return Some(Flow::Return),
            Kind::Abort => return None,
            Kind::Assume => require(values[0] != 0)?,
            Kind::Opaque | Kind::Loop(_) => {}
        }
        Some(Flow::Next)
    }

    fn repeat(&mut self, test: Test, condition: &Expression, body: &[Statement], step: &[Statement]) -> Option<Flow> {
        let mut is_exempt = test == Test::Bottom;
        while std::mem::take(&mut is_exempt) || self.evaluate(condition)? != 0 {
            self.step()?;
            self.iterations += 1;
            match self.block(body)? {
                Flow::Break => break,
                Flow::Return => return Some(Flow::Return),
                Flow::Next | Flow::Continue => self.block(step)?,
            };
        }
        Some(Flow::Next)
    }

    fn step(&mut self) -> Option<()> {
        self.steps += 1;
        require(self.steps <= MAX_STEPS)
    }

    fn evaluate(&self, expression: &Expression) -> Option<i128> {
        let (ty, operand) = (expression.ty, |index: usize| self.evaluate(&expression.operands[index]));
        match &expression.op {
            &Op::Constant(number) => Some(encode(ty, number)),
            &Op::Variable(id) => Some(self.values[id]),
            &Op::Arithmetic(op) if ty.is_float() => float_arithmetic(op, ty, operand(0)?, operand(1)?),
            &Op::Arithmetic(op) => arithmetic(op, expression, operand(0)?, operand(1)?),
            &Op::Compare(comparison) => {
                let (left, right) = (operand(0)?, operand(1)?);
                let (from, is_ordered) =
                    (expression.operands[0].ty, !matches!(comparison, Comparison::Eq | Comparison::Ne));
                require(from != Type::Pointer || !is_ordered || split(left)?.0 == split(right)?.0)?;
                Some(i128::from(match from {
                    Type::Float(_) => compare(comparison, real(from, left)?, real(from, right)?),
                    _ => compare(comparison, left, right),
                }))
            }
            Op::Cast | Op::Call => match (expression.operands[0].ty, operand(0)?) {
                (from @ Type::Float(_), bits) if ty.is_float() => Some(float_bits(ty, real(from, bits)?)),
                (from @ Type::Float(_), bits) => {
                    real(from, bits).filter(|it| it.abs() < 1e18).map(|it| ty.wrap(it as i128))
                }
                (_, number) => Some(if ty.is_float() { encode(ty, number) } else { ty.wrap(number) }),
            },
            Op::Row => {
                let (owner, row) = (split(operand(0)?)?.0, operand(1).filter(|row| (0..ROWS).contains(row))?);
                Some(pointer(owner, (row + 1) * ROW_SPACING * self.program.variables[owner].element.bytes()))
            }
            Op::Select | Op::Choice => operand(if operand(0)? != 0 { 1 } else { 2 }),
            Op::Element { element, rows } => {
                let (mut address, mut stride) = (operand(0)?, element.bytes() * rows.iter().product::<i128>());
                require(address % element.bytes() == 0)?;
                address = self.advance(address, operand(1)? * stride)?;
                for (position, &row) in rows.iter().enumerate() {
                    let index = operand(position + 2).filter(|index| (0..row).contains(index))?;
                    self.within(address, stride)?;
                    stride /= row;
                    address += index * stride;
                }
                Some(address)
            }
            Op::Load => {
                let bytes = self.read(operand(0).filter(|address| address % ty.bytes() == 0)?, ty.bytes())?;
                Some(ty.wrap(bytes.iter().rev().fold(0, |number, &byte| (number << 8) | i128::from(byte))))
            }
        }
    }

    /// A pointer may not leave its array, but may point just past it.
    fn advance(&self, address: i128, bytes: i128) -> Option<i128> {
        let (owner, offset) = split(address)?;
        let size = ARRAY_LENGTH * self.program.variables[owner].element.bytes();
        (0..=size).contains(&(offset + bytes)).then_some(address + bytes)
    }

    fn within(&self, address: i128, bytes: i128) -> Option<()> {
        self.advance(address, bytes).map(drop)
    }

    fn read(&self, address: i128, bytes: i128) -> Option<Vec<u8>> {
        self.within(address, bytes)?;
        let byte = |address| {
            let (owner, offset) = split(address)?;
            let element = self.program.variables[owner].element;
            let first = encode(element, PATTERN[(offset / element.bytes()) as usize % PATTERN.len()]);
            Some(
                self.written.get(&address).copied().unwrap_or(first.to_le_bytes()[(offset % element.bytes()) as usize]),
            )
        };
        (address..address + bytes).map(byte).collect()
    }

    fn write(&mut self, address: i128, bytes: &[u8]) -> Option<()> {
        self.within(address, bytes.len() as i128)?;
        self.written.extend((address..).zip(bytes.iter().copied()));
        Some(())
    }
}

/// Whether C is to compute an expression with signed arithmetic, which must not overflow.
pub fn must_not_overflow(expression: &Expression) -> bool {
    let can_overflow = matches!(expression.op, Op::Arithmetic(Arithmetic::Add | Arithmetic::Sub | Arithmetic::Mul));
    can_overflow && expression.strict && expression.ty.is_signed()
}

/// Whether a variable has a value that the caller chooses.
pub fn is_input(storage: Storage) -> bool {
    storage != Storage::Local && !storage.is_array()
}

fn arithmetic(op: Arithmetic, expression: &Expression, left: i128, right: i128) -> Option<i128> {
    let ty = expression.ty;
    let quotient = || left.checked_div(right).filter(|&quotient| ty.wrap(quotient) == quotient);
    let shift = || Some(right).filter(|amount| (0..ty.bits().into()).contains(amount));
    let exact = match op {
        Arithmetic::Add => left + right,
        Arithmetic::Sub => left - right,
        Arithmetic::Mul => left.wrapping_mul(right),
        Arithmetic::Div => quotient()?,
        Arithmetic::Rem => left - quotient()? * right,
        Arithmetic::And => left & right,
        Arithmetic::Or => left | right,
        Arithmetic::Xor => left ^ right,
        Arithmetic::Shl => left << shift()?,
        Arithmetic::Shr => left >> shift()?,
        Arithmetic::Min => left.min(right),
        Arithmetic::Max => left.max(right),
    };
    Some(ty.wrap(exact)).filter(|&wrapped| wrapped == exact || !must_not_overflow(expression))
}

/// A whole number as a value of a type.
fn encode(ty: Type, number: i128) -> i128 {
    match ty {
        Type::Float(32) => (number as f32).to_bits().into(),
        Type::Float(_) => (number as f64).to_bits().into(),
        _ => number,
    }
}

fn float_bits(ty: Type, value: f64) -> i128 {
    if ty.bits() == 32 { (value as f32).to_bits().into() } else { value.to_bits().into() }
}

/// `None` unless it is finite, since C leaves the bits of a NaN open.
fn real(ty: Type, bits: i128) -> Option<f64> {
    let value = if ty.bits() == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) };
    value.is_finite().then_some(value)
}

fn float_arithmetic(op: Arithmetic, ty: Type, left: i128, right: i128) -> Option<i128> {
    let (a, b) = (real(ty, left)?, real(ty, right)?);
    let value = match op {
        Arithmetic::Add => a + b,
        Arithmetic::Sub => a - b,
        Arithmetic::Mul => a * b,
        Arithmetic::Div => a / b,
        // C does not say which of two zeros is the lesser.
        _ if a == b && a.is_sign_negative() != b.is_sign_negative() => return None,
        Arithmetic::Min => a.min(b),
        _ => a.max(b),
    };
    Some(float_bits(ty, value))
}

fn compare<T: PartialOrd>(comparison: Comparison, left: T, right: T) -> bool {
    match comparison {
        Comparison::Eq => left == right,
        Comparison::Ne => left != right,
        Comparison::Lt => left < right,
        Comparison::Le => left <= right,
        Comparison::Gt => left > right,
        Comparison::Ge => left >= right,
    }
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}
