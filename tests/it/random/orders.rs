//! Draws new orders for a SCoP, with no regard to its dependences.

use std::fmt;

use fastrand::Rng;
use scopkit::transform::Instance;
use scopkit::{FunctionReport, ScopInfo};

/// A few steps on loops that lie near each other. They need not fit.
pub fn steps(function: &FunctionReport, scop: &ScopInfo, rng: &mut Rng) -> String {
    let own = function.loops.iter().map(|it| (&it.header, it.source.as_ref().map_or(it.line, |it| it.line)));
    let all =
        own.chain(function.inlined_loops.iter().map(|it| (&it.name, it.source.as_ref().map_or(it.line, |it| it.line))));
    let is_dimension = |name: &String| scop.statements.iter().any(|statement| statement.loops.contains(name));
    let lines: Vec<_> = all.filter(|(name, _)| is_dimension(name)).map(|(_, line)| line).collect();
    let mut step = |_| {
        let at = rng.usize(..lines.len().max(1));
        let first = lines.get(at)?;
        let second = lines.get(at + rng.usize(1..3)).or(lines.get(at + 1));
        Some(match (rng.u8(..12), second) {
            (0..3, Some(second)) => format!("interchange({first}, {second})"),
            (3 | 4, Some(second)) => format!("fuse({first}, {second})"),
            (5, Some(second)) => format!("skew({second}, {first}, {})", rng.i8(-2..3)),
            (6, Some(_)) => format!("tile({first}, {}, {})", rng.u8(1..4), rng.u8(2..4)),
            (7, Some(_)) => format!("jam({first}, {})", rng.u8(2..4)),
            (kind, _) => match kind % 4 {
                0 => format!("reverse({first})"),
                1 => format!("parallel({first})"),
                2 => format!("distribute({first})"),
                _ => format!("tile({first}, {})", rng.u8(2..5)),
            },
        })
    };
    let count = 1 + lines.len() % 3;
    (0..count).filter_map(&mut step).collect::<Vec<_>>().join("; ")
}

/// One coordinate of the time of a statement's instances.
#[derive(Clone)]
enum Coordinate {
    Number(i128),
    Dimension(usize),
    Parameter(String),
    /// The first, plus a multiple of the second.
    Sum(Box<Self>, i128, Box<Self>),
    Quotient(Box<Self>, i128),
    Remainder(Box<Self>, i128),
}

/// A schedule as a map from instances to times.
pub struct Times<'a> {
    scop: &'a ScopInfo,
    /// For each coordinate, its formula in each statement.
    rows: Vec<Vec<Coordinate>>,
}

impl<'a> Times<'a> {
    /// Positions and dimensions in turn.
    pub fn original(scop: &'a ScopInfo) -> Self {
        let depth = scop.statements.iter().map(|statement| statement.loops.len()).max().unwrap_or(0);
        let row = |row: usize| {
            let coordinates = scop.statements.iter().map(|statement| match (row % 2, row / 2) {
                (0, level) => Coordinate::Number(statement.order.get(level).map_or(0, |&position| position.into())),
                (_, level) if level < statement.loops.len() => Coordinate::Dimension(level),
                _ => Coordinate::Number(0),
            });
            coordinates.collect()
        };
        Self { scop, rows: (0..=2 * depth).map(row).collect() }
    }

    pub fn draw(scop: &'a ScopInfo, rng: &mut Rng) -> Self {
        let mut times = Self::original(scop);
        for _ in 0..rng.u8(1..4) {
            times.edit(rng);
        }
        times
    }

    fn edit(&mut self, rng: &mut Rng) {
        use Coordinate::{Number, Parameter, Quotient, Remainder, Sum};
        let (at, other, divisor) = (rng.usize(..self.rows.len()), rng.usize(..self.rows.len()), rng.i128(2..5));
        let row = self.rows[at].clone().into_iter().map(Box::new);
        match rng.u8(..9) {
            0 | 1 => self.rows.swap(at, other),
            2 => self.rows[at] = row.map(|it| Sum(Number(0).into(), -1, it)).collect(),
            3 => {
                let factor = rng.i128(-2..3);
                self.rows[at] = row.zip(self.rows[other].clone()).map(|(a, b)| Sum(a, factor, b.into())).collect();
            }
            4 => {
                let parameter = rng.choice(&self.scop.parameters).filter(|_| rng.bool());
                let shift = parameter.map_or(Number(1), |parameter| Parameter(parameter.name.clone()));
                self.rows[at] = row.map(|it| Sum(it, rng.i128(-1..3), shift.clone().into())).collect();
            }
            5 | 6 => self.rows.insert(other.min(at), row.map(|it| Quotient(it, divisor)).collect()),
            7 => self.rows.insert(other.min(at), row.map(|it| Remainder(it, divisor)).collect()),
            // Instances may then share a time.
            _ if self.rows.len() > 1 => drop(self.rows.remove(at)),
            _ => {}
        }
    }

    /// A parameter that is not given may have any value.
    pub fn of(&self, instance: &Instance, parameters: &[(String, i128)]) -> Vec<i128> {
        let at = self.scop.statements.iter().position(|statement| statement.name == instance.statement).unwrap();
        self.rows.iter().map(|row| row[at].value(instance, parameters)).collect()
    }
}

impl Coordinate {
    fn value(&self, instance: &Instance, parameters: &[(String, i128)]) -> i128 {
        let value = |part: &Self| part.value(instance, parameters);
        match self {
            Self::Number(number) => *number,
            Self::Dimension(level) => instance.dimensions[*level].1,
            Self::Parameter(name) => parameters.iter().find(|it| it.0 == *name).map_or(0, |it| it.1),
            Self::Sum(first, factor, second) => value(first) + factor * value(second),
            Self::Quotient(dividend, divisor) => value(dividend).div_euclid(*divisor),
            Self::Remainder(dividend, divisor) => value(dividend).rem_euclid(*divisor),
        }
    }
}

impl fmt::Display for Coordinate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Dimension(level) => write!(f, "d{level}"),
            Self::Parameter(name) => f.write_str(name),
            Self::Sum(first, factor @ 0.., second) => write!(f, "{first} + {factor} * ({second})"),
            Self::Sum(first, factor, second) => write!(f, "{first} - {} * ({second})", -factor),
            Self::Quotient(dividend, divisor) => write!(f, "floor(({dividend}) / {divisor})"),
            Self::Remainder(dividend, divisor) => write!(f, "(({dividend}) mod {divisor})"),
        }
    }
}

/// In isl's notation.
impl fmt::Display for Times<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: Vec<_> = self.scop.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        write!(f, "[{}] -> {{ ", parameters.join(", "))?;
        for (at, statement) in self.scop.statements.iter().enumerate() {
            let dimensions: Vec<_> = (0..statement.loops.len()).map(|level| format!("d{level}")).collect();
            let time: Vec<_> = self.rows.iter().map(|row| row[at].to_string()).collect();
            write!(f, "{}[{}] -> [{}]; ", statement.name, dimensions.join(", "), time.join(", "))?;
        }
        f.write_str("}")
    }
}
