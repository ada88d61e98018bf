//! Reads the plain part of isl's notation, which most models keep to, at a hundredth of what isl's parser costs.

use std::cmp::Ordering;

use smallvec::SmallVec;

/// Longer text is left to isl, which also bounds the recursion here.
const LONGEST_TEXT: usize = 2000;

/// A set, or a map whose outputs are terms or runs. Variables are numbered: the parameters, then the counters.
#[derive(Debug, Default)]
pub(super) struct Formula {
    /// `None` for an output that can be anything.
    pub subscripts: Vec<Option<Run>>,
    /// All of these hold.
    pub conditions: Vec<Condition>,
}

/// The values from `first` to `first + span`.
#[derive(Debug)]
pub(super) struct Run {
    pub first: Term,
    pub span: u32,
}

/// A sum of multiples of variables and of floors.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Term {
    pub variables: SmallVec<[(usize, i128); 2]>,
    /// A factor, a dividend and a positive divisor.
    pub floors: Vec<(i128, Term, i128)>,
    pub constant: i128,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Condition {
    /// The term compares to 0 in this way, or also equals it if the flag is set.
    Sign(Term, Ordering, bool),
    /// One of these conjunctions holds.
    Any(Vec<Vec<Condition>>),
}

impl Term {
    /// `None` on overflow.
    pub fn value(&self, values: &[i128]) -> Option<i128> {
        let variables = self.variables.iter().map(|&(variable, factor)| values[variable].checked_mul(factor));
        let floors =
            self.floors.iter().map(|(by, term, divisor)| term.value(values)?.div_euclid(*divisor).checked_mul(*by));
        variables.chain(floors).try_fold(self.constant, |sum, part| sum.checked_add(part?))
    }

    /// The number of leading variables that its value depends on.
    pub fn reach(&self) -> usize {
        self.variables.last().map_or(0, |&(variable, _)| variable + 1).max(self.reach_of_floors())
    }

    pub fn reach_of_floors(&self) -> usize {
        self.floors.iter().map(|(_, term, _)| term.reach()).max().unwrap_or(0)
    }

    /// Adds a multiple of `other`. Variables stay sorted, and none has the factor 0.
    fn add(&mut self, factor: i128, other: &Self) -> Option<()> {
        for &(variable, scale) in &other.variables {
            let scale = scale.checked_mul(factor)?;
            match self.variables.binary_search_by_key(&variable, |known| known.0) {
                Ok(at) => self.variables[at].1 = self.variables[at].1.checked_add(scale)?,
                Err(at) => self.variables.insert(at, (variable, scale)),
            }
        }
        self.variables.retain(|known| known.1 != 0);
        for (scale, term, divisor) in &other.floors {
            self.floors.push((scale.checked_mul(factor)?, term.clone(), *divisor));
        }
        self.constant = self.constant.checked_add(other.constant.checked_mul(factor)?)?;
        Some(())
    }
}

impl Condition {
    /// False also on overflow.
    pub fn holds(&self, values: &[i128]) -> bool {
        match self {
            Self::Sign(term, sign, or_zero) => {
                term.value(values).is_some_and(|it| it.cmp(&0) == *sign || *or_zero && it == 0)
            }
            Self::Any(cases) => cases.iter().any(|case| case.iter().all(|condition| condition.holds(values))),
        }
    }

    /// As [`Term::reach`].
    pub fn reach(&self) -> usize {
        match self {
            Self::Sign(term, ..) => term.reach(),
            Self::Any(cases) => cases.iter().flatten().map(Self::reach).max().unwrap_or(0),
        }
    }
}

impl Formula {
    /// `None` if the text is not plain, or its first tuple does not have `counters` dimensions.
    pub fn parse(text: &str, parameters: &[&str], counters: usize) -> Option<Self> {
        if text.len() > LONGEST_TEXT {
            return None;
        }
        let rest = text.split_once('{')?.1.trim_start();
        let mut reader = Reader { rest, parameters, counters: SmallVec::new(), outputs: Vec::new(), runs: Vec::new() };
        let mut formula = Self::default();
        if !reader.rest.starts_with(':') {
            reader.tuple(|reader| reader.fresh_name().map(|name| reader.counters.push(name)))?;
        }
        if reader.eat("->") {
            reader.tuple(|reader| {
                let name = reader.fresh_name();
                if name.is_some() && reader.outputs.contains(&name) {
                    return None;
                }
                reader.outputs.push(name);
                formula.subscripts.push(if name.is_some() {
                    None
                } else {
                    Some(Run { first: reader.term()?, span: 0 })
                });
                Some(())
            })?;
        }
        if reader.eat(":") && reader.rest != "}" {
            formula.conditions = reader.disjunction()?;
        }
        if reader.runs.drain(..).any(|(output, run)| formula.subscripts[output].replace(run).is_some()) {
            return None;
        }
        (reader.rest == "}" && reader.counters.len() == counters).then_some(formula)
    }
}

struct Reader<'a> {
    rest: &'a str,
    parameters: &'a [&'a str],
    counters: SmallVec<[&'a str; 4]>,
    /// The name of each output that is no term.
    outputs: Vec<Option<&'a str>>,
    /// The bounds found on those outputs.
    runs: Vec<(usize, Run)>,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, symbol: &str) -> bool {
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest.trim_ascii_start()).is_some()
    }

    fn expect(&mut self, symbol: &str) -> Option<()> {
        self.eat(symbol).then_some(())
    }

    /// The name or number ahead, which may be empty.
    fn word(&self) -> &'a str {
        &self.rest[..self.rest.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count()]
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.word() == word && self.eat(word)
    }

    fn number(&mut self) -> Option<i128> {
        let word = self.word();
        word.parse().ok().filter(|_| self.eat(word))
    }

    fn variable(&self, name: &str) -> Option<usize> {
        self.parameters.iter().chain(&self.counters).position(|known| *known == name)
    }

    /// A name that is no variable's, as a whole member of a tuple.
    fn fresh_name(&mut self) -> Option<&'a str> {
        let name = self.word();
        let is_whole = name.starts_with(char::is_alphabetic) && self.rest[name.len()..].starts_with([',', ']']);
        (is_whole && self.variable(name).is_none() && self.eat(name)).then_some(name)
    }

    fn tuple(&mut self, mut member: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.eat(self.word());
        self.expect("[")?;
        while !self.eat("]") {
            member(self)?;
            (self.eat(",") || self.rest.starts_with(']')).then_some(())?;
        }
        Some(())
    }

    fn term(&mut self) -> Option<Term> {
        let mut sum = Term::default();
        let mut sign = if self.eat("-") { -1 } else { 1 };
        loop {
            match self.number() {
                Some(factor) if self.eat("*") => sum.add(sign * factor, &self.atom()?)?,
                Some(number) => sum.constant = sum.constant.checked_add(sign * number)?,
                None => sum.add(sign, &self.atom()?)?,
            }
            let Some((_, next)) = [("+", 1), ("-", -1)].into_iter().find(|(symbol, _)| self.eat(symbol)) else {
                return Some(sum);
            };
            sign = next;
        }
    }

    fn atom(&mut self) -> Option<Term> {
        if !self.eat("floor(") {
            let variable = self.variable(self.word())?;
            self.eat(self.word());
            return Some(Term { variables: SmallVec::from_slice(&[(variable, 1)]), ..Term::default() });
        }
        let dividend = if self.eat("(") { self.term().filter(|_| self.eat(")"))? } else { self.atom()? };
        self.expect("/")?;
        let divisor = self.number().filter(|&divisor| divisor > 0)?;
        self.expect(")").map(|()| Term { floors: vec![(1, dividend, divisor)], ..Term::default() })
    }

    fn disjunction(&mut self) -> Option<Vec<Condition>> {
        let runs = self.runs.len();
        let mut cases = vec![self.conjunction()?];
        while self.eat_word("or") {
            cases.push(self.conjunction()?);
        }
        if cases.len() == 1 { cases.pop() } else { (self.runs.len() == runs).then(|| vec![Condition::Any(cases)]) }
    }

    fn conjunction(&mut self) -> Option<Vec<Condition>> {
        let mut conditions = Vec::new();
        loop {
            if self.eat("(") {
                conditions.extend(self.disjunction()?);
                self.expect(")")?;
            } else {
                self.comparisons(&mut conditions)?;
            }
            if !self.eat_word("and") {
                return Some(conditions);
            }
        }
    }

    /// The rest of `first <= o <= first + 3`, from `o` on.
    fn run(&mut self, output: usize, first: Term) -> Option<()> {
        self.eat(self.word());
        self.expect("<")?;
        let is_strict = !self.eat("=");
        let last = self.term().filter(|last| last.variables == first.variables && last.floors == first.floors)?;
        let span = last.constant.checked_sub(first.constant)?.checked_sub(is_strict.into())?.try_into().ok()?;
        self.runs.push((output, Run { first, span }));
        Some(())
    }

    /// A chain such as `0 <= i < n`.
    fn comparisons(&mut self, conditions: &mut Vec<Condition>) -> Option<()> {
        use Ordering::{Equal, Greater, Less};
        const OPERATORS: [(&str, Ordering, bool); 5] =
            [("<=", Less, true), ("<", Less, false), (">=", Greater, true), (">", Greater, false), ("=", Equal, true)];
        let (mut left, before) = (self.term()?, conditions.len());
        while let Some(&(_, sign, or_zero)) = OPERATORS.iter().find(|(symbol, ..)| self.eat(symbol)) {
            if let Some(output) = self.outputs.iter().position(|&name| name == Some(self.word())) {
                (conditions.len() == before && (sign, or_zero) == (Less, true)).then_some(())?;
                return self.run(output, left);
            }
            let right = self.term()?;
            left.add(-1, &right)?;
            conditions.push(Condition::Sign(std::mem::replace(&mut left, right), sign, or_zero));
        }
        (conditions.len() > before).then_some(())
    }
}
