//! Expressions as people write them.

use std::fmt;

use super::{Expression, Operator};

fn infix(operator: Operator) -> Option<&'static str> {
    match operator {
        Operator::Add => Some(" + "),
        Operator::Sub => Some(" - "),
        Operator::Mul => Some(" * "),
        _ => None,
    }
}

/// Such as `8 * sext.i64(%n)`.
impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { op, ty, value, name, args } = self;
        if let Some(leaf) = value.map(|value| value.to_string()).or_else(|| name.clone()) {
            return f.write_str(&leaf);
        }
        if let Some(sign) = infix(*op) {
            let operand = |arg: &Self| if infix(arg.op).is_some() { format!("({arg})") } else { arg.to_string() };
            return f.write_str(&args.iter().map(operand).collect::<Vec<_>>().join(sign));
        }
        serde::Serialize::serialize(op, &mut *f)?;
        if args.len() == 1 {
            write!(f, ".{ty}")?;
        }
        write!(f, "({})", args.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
    }
}
