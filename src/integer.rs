//! Integer expressions over a SCoP's names, which mean what they do in mathematics and never wrap. Loop bounds,
//! subscripts, conditions and closed forms all take this shape before they are printed as C or as IR.

use std::fmt::Write;

/// An integer, or a truth value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Expr {
    Number(i128),
    Symbol(Symbol),
    Apply(Function, Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    /// A parameter of the model, by index.
    Parameter(usize),
    /// A value that only the statements' bodies use, by index.
    Input(usize),
    /// A dimension of the statement in which the expression stands, by level.
    Dimension(usize),
    /// The counter of a generated loop, by its depth in the schedule.
    Counter(usize),
}

/// All but `Negate` and `Select` take two or more operands and fold from the left. A divisor is a positive number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Function {
    Negate,
    Add,
    Subtract,
    Multiply,
    /// Rounds down.
    Floor,
    /// Rounds towards zero, as C does.
    Quotient,
    /// What `Quotient` leaves.
    Remainder,
    Min,
    Max,
    /// A condition, and the values where it holds and where it does not.
    Select,
    And,
    Or,
    Equal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// How tightly C's operators bind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precedence {
    Choice,
    Or,
    And,
    /// Bitwise operators and shifts, whose ranks nobody remembers.
    Bits,
    Comparison,
    Sum,
    Product,
    Prefix,
    Primary,
}

impl Expr {
    pub const TRUE: Self = Self::Number(1);

    pub fn with(self, function: Function, other: Self) -> Self {
        Self::Apply(function, vec![self, other])
    }

    /// True if there is no condition.
    pub fn all(conditions: impl IntoIterator<Item = Self>) -> Self {
        let conditions = conditions.into_iter().filter(|condition| *condition != Self::TRUE);
        conditions.reduce(|a, b| a.with(Function::And, b)).unwrap_or(Self::TRUE)
    }

    /// False if there is no condition.
    pub fn any(conditions: impl IntoIterator<Item = Self>) -> Self {
        conditions.into_iter().reduce(|a, b| a.with(Function::Or, b)).unwrap_or(Self::Number(0))
    }

    /// A sum of multiples, with what is added before what is subtracted.
    pub fn sum(mut terms: Vec<(i128, Self)>, constant: i128) -> Self {
        terms.sort_by_key(|&(factor, _)| factor < 0);
        let times =
            |factor: i128, term| if factor == 1 { term } else { Self::Number(factor).with(Function::Multiply, term) };
        let leads = constant > 0 && terms.first().is_some_and(|&(factor, _)| factor < 0);
        let mut sum = leads.then_some(Self::Number(constant));
        for (factor, term) in terms {
            sum = Some(match sum {
                None if factor == -1 => Self::Apply(Function::Negate, vec![term]),
                None => times(factor, term),
                Some(sum) if factor < 0 => sum.with(Function::Subtract, times(-factor, term)),
                Some(sum) => sum.with(Function::Add, times(factor, term)),
            });
        }
        match sum {
            None => Self::Number(constant),
            Some(sum) if leads || constant == 0 => sum,
            Some(sum) if constant < 0 => sum.with(Function::Subtract, Self::Number(-constant)),
            Some(sum) => sum.with(Function::Add, Self::Number(constant)),
        }
    }

    /// The value of the first case whose condition holds. The last one's is not tested.
    pub fn cases(cases: impl DoubleEndedIterator<Item = (Self, Self)>) -> Option<Self> {
        let mut cases = cases.rev();
        let last = cases.next()?.1;
        Some(cases.fold(last, |rest, (when, value)| Self::Apply(Function::Select, vec![when, value, rest])))
    }

    /// Its value, with 1 for true. `None` if a symbol has none, or if it overflows.
    pub fn value(&self, of: &impl Fn(Symbol) -> Option<i128>) -> Option<i128> {
        let (function, operands) = match self {
            Self::Number(number) => return Some(*number),
            Self::Symbol(symbol) => return of(*symbol),
            Self::Apply(function, operands) => (function, operands),
        };
        let first = operands.first()?.value(of)?;
        match function {
            Function::Negate => first.checked_neg(),
            Function::Select => operands.get(if first != 0 { 1 } else { 2 })?.value(of),
            _ => operands[1..].iter().try_fold(first, |left, right| function.apply(left, right.value(of)?)),
        }
    }

    /// Whether this or any part of it passes `test`.
    pub fn has(&self, test: &mut impl FnMut(&Self) -> bool) -> bool {
        test(self) || matches!(self, Self::Apply(_, operands) if operands.iter().any(|operand| operand.has(test)))
    }

    /// Writes C, in brackets if it binds less tightly than `least`. It calls `floord`, `min` and `max`.
    pub fn write_c(&self, out: &mut String, least: Precedence, name: &impl Fn(Symbol, &mut String)) {
        use Precedence::{Choice, Or, Prefix, Primary};
        let (function, operands) = match self {
            Self::Symbol(symbol) => return name(*symbol, out),
            Self::Number(number) => return write_number(out, *number),
            Self::Apply(function, operands) => (*function, operands),
        };
        let (symbol, own) = function.in_c();
        out.push_str(if own < least { "(" } else { "" });
        match (function, &operands[..]) {
            (Function::Negate, [operand]) => {
                out.push('-');
                operand.write_c(out, Primary, name);
            }
            (Function::Select, [when, then, otherwise]) => {
                for (operand, least, after) in [(when, Or, " ? "), (then, Or, " : "), (otherwise, Choice, "")] {
                    operand.write_c(out, least, name);
                    out.push_str(after);
                }
            }
            _ if own == Primary => {
                operands[1..].iter().for_each(|_| out.extend([symbol, "("]));
                for (at, operand) in operands.iter().enumerate() {
                    out.push_str(if at == 0 { "" } else { ", " });
                    operand.write_c(out, Choice, name);
                    out.push_str(if at == 0 { "" } else { ")" });
                }
            }
            _ => {
                for (at, operand) in operands.iter().enumerate() {
                    out.push_str(if at == 0 { "" } else { symbol });
                    // Compilers warn of `&&` within `||`.
                    let is_mixed = own == Or && matches!(operand, Self::Apply(Function::And, _));
                    operand.write_c(
                        out,
                        if is_mixed {
                            Prefix
                        } else if at == 0 {
                            own
                        } else {
                            own.tighter()
                        },
                        name,
                    );
                }
            }
        }
        out.push_str(if own < least { ")" } else { "" });
    }
}

/// C has no literals beyond 64 bits.
pub(crate) fn write_number(out: &mut String, number: i128) {
    let (sign, size) = (if number < 0 { "-" } else { "" }, number.unsigned_abs());
    match i64::try_from(size) {
        Ok(size) => out.extend([sign, itoa::Buffer::new().format(size)]),
        Err(_) => _ = write!(out, "{sign}((__int128){}u << 64 | {}u)", size >> 64, size as u64),
    }
}

impl Function {
    fn apply(self, left: i128, right: i128) -> Option<i128> {
        match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Floor => left.checked_div_euclid(right),
            Self::Quotient => left.checked_div(right),
            Self::Remainder => left.checked_rem(right),
            Self::Min => Some(left.min(right)),
            Self::Max => Some(left.max(right)),
            Self::And => Some((left != 0 && right != 0).into()),
            Self::Or => Some((left != 0 || right != 0).into()),
            Self::Equal => Some((left == right).into()),
            Self::Less => Some((left < right).into()),
            Self::AtMost => Some((left <= right).into()),
            Self::Greater => Some((left > right).into()),
            Self::AtLeast => Some((left >= right).into()),
            Self::Negate | Self::Select => None,
        }
    }

    /// A bound on the absolute value of a step of the fold, from those of its operands.
    pub fn magnitude(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add | Self::Subtract => left + right,
            Self::Multiply => left * right,
            Self::Floor | Self::Quotient => left / right + 1.0,
            Self::Remainder => right,
            Self::Negate | Self::Min | Self::Max | Self::Select => left.max(right),
            _ => 1.0,
        }
    }

    fn in_c(self) -> (&'static str, Precedence) {
        use Precedence::*;
        match self {
            Self::Negate => ("-", Prefix),
            Self::Add => (" + ", Sum),
            Self::Subtract => (" - ", Sum),
            Self::Multiply => (" * ", Product),
            Self::Quotient => (" / ", Product),
            Self::Remainder => (" % ", Product),
            Self::Floor => ("floord", Primary),
            Self::Min => ("min", Primary),
            Self::Max => ("max", Primary),
            Self::Select => (" ? ", Choice),
            Self::And => (" && ", And),
            Self::Or => (" || ", Or),
            Self::Equal => (" == ", Comparison),
            Self::Less => (" < ", Comparison),
            Self::AtMost => (" <= ", Comparison),
            Self::Greater => (" > ", Comparison),
            Self::AtLeast => (" >= ", Comparison),
        }
    }
}

impl Precedence {
    /// What the right operand of a binary operator needs.
    pub fn tighter(self) -> Self {
        match self {
            Self::Choice => Self::Or,
            Self::Or => Self::And,
            Self::And => Self::Comparison,
            Self::Comparison => Self::Sum,
            Self::Sum => Self::Product,
            Self::Bits | Self::Product => Self::Prefix,
            Self::Prefix | Self::Primary => Self::Primary,
        }
    }
}
