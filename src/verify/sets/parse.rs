//! Reads the part of isl's notation that isl prints.

use super::Relation;
use super::formula::{Formula, Sum, Term};

const MAX_NESTING: usize = 64;

type Parsed<T> = Result<T, String>;

/// A set or a map whose pieces lie in one space, and have no `exists`.
pub(super) fn relation(text: &str, parameters: &[&str]) -> Parsed<Relation> {
    let pieces = pieces(text, parameters)?;
    if pieces.iter().any(|piece| piece.locals > 0) {
        return Err("`exists` is left".into());
    }
    let void = || Relation { formula: Formula::Any(Vec::new()), ..Relation::default() };
    Ok(pieces.into_iter().try_fold(None, join)?.unwrap_or_else(void))
}

pub(super) fn pieces(text: &str, parameters: &[&str]) -> Parsed<Vec<Relation>> {
    let mut parser = Parser { rest: text.trim_start(), scope: Vec::new(), variables: parameters.len(), nesting: 0 };
    if parser.eat("[") {
        while !parser.eat("]") {
            let name = parser.name().ok_or("a parameter has no name")?;
            let at = parameters.iter().position(|&known| known == name);
            parser.scope.push((name, at.ok_or_else(|| format!("`{name}` is not a parameter"))?));
            parser.eat(",");
        }
        parser.expect("->")?;
    }
    parser.expect("{")?;
    let declared = parser.scope.len();
    let mut pieces = Vec::new();
    while !parser.eat("}") {
        parser.scope.truncate(declared);
        parser.variables = parameters.len();
        pieces.push(parser.piece()?);
        if !parser.rest.starts_with('}') {
            parser.expect(";")?;
        }
    }
    if !parser.rest.is_empty() {
        return Err("text follows the closing brace".into());
    }
    Ok(pieces)
}

fn join(so_far: Option<Relation>, piece: Relation) -> Parsed<Option<Relation>> {
    let Some(whole) = so_far else { return Ok(Some(piece)) };
    if (whole.inputs, whole.outputs, &whole.name) != (piece.inputs, piece.outputs, &piece.name) {
        return Err("the pieces lie in different spaces".into());
    }
    let mut cases = match whole.formula {
        Formula::Any(cases) => cases,
        single => vec![single],
    };
    cases.push(piece.formula);
    Ok(Some(Relation { formula: Formula::Any(cases), explicit: None, ..piece }))
}

#[derive(Default)]
struct Tuple<'t> {
    name: &'t str,
    /// Each coordinate's variable, and its expression if it has one.
    coordinates: Vec<(usize, Option<Sum>)>,
}

impl Tuple<'_> {
    fn equations(&self) -> impl Iterator<Item = Formula> {
        self.coordinates.iter().filter_map(|(at, sum)| Some(Formula::Zero(Sum::variable(*at).minus(sum.clone()?))))
    }
}

struct Parser<'t> {
    rest: &'t str,
    scope: Vec<(&'t str, usize)>,
    variables: usize,
    nesting: usize,
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '\'')
}

impl<'t> Parser<'t> {
    fn take(&mut self, length: usize) -> &'t str {
        let (token, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        token
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest.strip_prefix(token);
        let found =
            found.is_some_and(|rest| !(token.ends_with(is_name_character) && rest.starts_with(is_name_character)));
        if found {
            self.take(token.len());
        }
        found
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(format!("`{token}` is missing")) }
    }

    fn name(&mut self) -> Option<&'t str> {
        let length = self.rest.find(|character| !is_name_character(character)).unwrap_or(self.rest.len());
        self.rest.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_').then(|| self.take(length))
    }

    fn number(&mut self) -> Parsed<i128> {
        let length = self.rest.find(|character: char| !character.is_ascii_digit()).unwrap_or(self.rest.len());
        let digits = self.take(length);
        // Only the bounds of the widest types need more than 127 bits, and no run comes near them.
        if digits.is_empty() { Err("a number is missing".into()) } else { Ok(digits.parse().unwrap_or(i128::MAX)) }
    }

    fn divisor(&mut self) -> Parsed<i128> {
        Some(self.number()?).filter(|&divisor| divisor > 0).ok_or_else(|| "a divisor is zero".into())
    }

    fn variable(&self, name: &str) -> Option<usize> {
        self.scope.iter().find(|(known, _)| *known == name).map(|&(_, at)| at)
    }

    /// Runs `parse`, and goes back if it fails.
    fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.rest;
        let parsed = parse(self);
        if parsed.is_none() {
            self.rest = start;
        }
        parsed
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return Err(format!("brackets nest more than {MAX_NESTING} deep"));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    fn piece(&mut self) -> Parsed<Relation> {
        let (mut input, mut output) = (Tuple::default(), Tuple::default());
        if !self.rest.starts_with(':') {
            output = self.tuple()?;
            if self.eat("->") {
                input = std::mem::replace(&mut output, self.tuple()?);
            }
        }
        let (given, end) = (self.variables - output.coordinates.len(), self.variables);
        let mut parts: Vec<_> = input.equations().collect();
        if self.eat(":") && !self.rest.starts_with(['}', ';']) {
            parts.push(self.disjunction()?);
        }
        let condition = Formula::All(parts.clone());
        let mut only_given = true;
        condition.for_each_sum(&mut |sum| only_given &= sum.is_over(given));
        let sums = output.coordinates.iter().map(|(_, sum)| sum.clone().filter(|sum| sum.is_over(given)));
        let explicit = sums.collect::<Option<Vec<_>>>().filter(|_| only_given).map(|sums| (sums, condition));
        parts.extend(output.equations());
        let (inputs, outputs) = (input.coordinates.len(), output.coordinates.len());
        let (name, locals) = (output.name.into(), self.variables - end);
        Ok(Relation {
            parameters: given - inputs,
            inputs,
            outputs,
            locals,
            name,
            formula: Formula::All(parts),
            explicit,
        })
    }

    fn tuple(&mut self) -> Parsed<Tuple<'t>> {
        let mut tuple = Tuple { name: self.name().unwrap_or_default(), coordinates: Vec::new() };
        self.expect("[")?;
        while !self.eat("]") {
            if !tuple.coordinates.is_empty() {
                self.expect(",")?;
            }
            let at = self.variables;
            self.variables += 1;
            let fresh = self.attempt(|parser| {
                parser.name().filter(|name| parser.variable(name).is_none() && !parser.rest.starts_with('('))
            });
            self.scope.extend(fresh.map(|name| (name, at)));
            let sum = if fresh.is_none() || self.eat("=") { Some(self.sum()?) } else { None };
            tuple.coordinates.push((at, sum));
        }
        Ok(tuple)
    }

    fn disjunction(&mut self) -> Parsed<Formula> {
        let mut cases = Vec::new();
        loop {
            let mut parts = vec![self.condition()?];
            while self.eat("and") {
                parts.push(self.condition()?);
            }
            cases.push(Formula::All(parts));
            if !self.eat("or") {
                return Ok(if cases.len() == 1 { cases.remove(0) } else { Formula::Any(cases) });
            }
        }
    }

    fn condition(&mut self) -> Parsed<Formula> {
        if self.eat("true") {
            return Ok(Formula::All(Vec::new()));
        }
        if self.eat("false") {
            return Ok(Formula::Any(Vec::new()));
        }
        if self.eat("exists") {
            return self.nested(Self::quantified);
        }
        if let Some(chain) = self.attempt(|parser| parser.comparisons().ok()) {
            return Ok(chain);
        }
        self.expect("(")?;
        let inner = self.nested(Self::disjunction)?;
        self.expect(")").map(|()| inner)
    }

    /// What follows `exists`. Nothing is negated, so its variables can stand beside the piece's own.
    fn quantified(&mut self) -> Parsed<Formula> {
        let (outer, mut parts) = (self.scope.len(), Vec::new());
        self.expect("(")?;
        while !self.eat(":") {
            let (name, at) = (self.name().ok_or("a variable has no name")?, self.variables);
            self.variables += 1;
            self.scope.push((name, at));
            if self.eat("=") {
                parts.push(Formula::Zero(Sum::variable(at).minus(self.sum()?)));
            }
            self.eat(",");
        }
        parts.push(self.disjunction()?);
        self.scope.truncate(outer);
        self.expect(")").map(|()| Formula::All(parts))
    }

    fn comparisons(&mut self) -> Parsed<Formula> {
        let (mut left, mut parts) = (self.sum()?, Vec::new());
        while let Some(operator) = ["<=", ">=", "<", ">", "="].into_iter().find(|operator| self.eat(operator)) {
            let right = self.sum()?;
            let excess = std::mem::replace(&mut left, right.clone()).minus(right);
            parts.push(match operator {
                "<=" => Formula::NonNegative(excess.times(-1)),
                ">=" => Formula::NonNegative(excess),
                "<" => Formula::NonNegative(Sum::constant(-1).minus(excess)),
                ">" => Formula::NonNegative(Sum::constant(-1).plus(excess)),
                _ => Formula::Zero(excess),
            });
        }
        if parts.is_empty() { Err("a comparison is missing".into()) } else { Ok(Formula::All(parts)) }
    }

    fn sum(&mut self) -> Parsed<Sum> {
        let mut sum = Sum::constant(0);
        let mut sign = if self.eat("-") { -1 } else { 1 };
        loop {
            sum = sum.plus(self.product()?.times(sign));
            sign = match () {
                () if self.eat("+") => 1,
                () if self.eat("-") => -1,
                () => return Ok(sum),
            };
        }
    }

    fn product(&mut self) -> Parsed<Sum> {
        let Some(factor) = self.attempt(|parser| parser.number().ok()) else {
            let operand = self.operand()?;
            return Ok(if self.eat("mod") { Sum::term(Term::Modulo(operand, self.divisor()?)) } else { operand });
        };
        let operand = if self.eat("*") { Some(self.operand()?) } else { self.attempt(Self::named_variable) };
        Ok(operand.unwrap_or(Sum::constant(1)).times(factor))
    }

    fn named_variable(&mut self) -> Option<Sum> {
        self.name().and_then(|name| self.variable(name)).map(Sum::variable)
    }

    fn operand(&mut self) -> Parsed<Sum> {
        let inner = if self.eat("floor") {
            self.expect("(")?;
            let dividend = self.nested(Self::operand)?;
            self.expect("/")?;
            Sum::term(Term::Floor(dividend, self.divisor()?))
        } else if self.eat("(") {
            self.nested(Self::sum)?
        } else {
            return self.named_variable().ok_or_else(|| "a variable is missing".into());
        };
        self.expect(")").map(|()| inner)
    }
}
