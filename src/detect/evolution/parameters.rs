//! The parameters of a region, and the expression that gives each variable its value on entry.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::affine::{Interval, Poly, Solver, Var, VarKind};
use crate::expression::{Expression, Operator};
use crate::ir::ValueId;

/// What a parameter stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Integer,
    Address,
    /// One address less another, modulo `2^w`.
    Distance,
    /// One unsigned address less another, without wrapping.
    ExactDistance,
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub expression: Rc<Expression>,
    /// The value that it is named after.
    pub source: ValueId,
    pub role: Role,
}

/// Equal expressions share a parameter.
#[derive(Clone, Debug, Default)]
pub(crate) struct Parameters {
    /// By variable.
    list: Vec<Option<Parameter>>,
    by_expression: FxHashMap<Rc<Expression>, Var>,
    /// The value behind each expression that only names one.
    named: FxHashMap<Rc<Expression>, ValueId>,
}

impl Parameters {
    pub fn find(&self, expression: &Expression) -> Option<Var> {
        self.by_expression.get(expression).copied()
    }

    pub(super) fn add(&mut self, solver: &mut Solver, parameter: Parameter, bounds: Interval) -> Var {
        let var = solver.var(VarKind::Parameter(self.by_expression.len() as u32), 0, bounds);
        self.by_expression.insert(parameter.expression.clone(), var);
        self.list.resize_with(var.index(), || None);
        self.list.push(Some(parameter));
        var
    }

    pub(super) fn note_name(&mut self, name: &Rc<Expression>, value: ValueId) {
        self.named.entry(name.clone()).or_insert(value);
    }

    /// The value of the function that an expression names.
    pub fn named_by(&self, expression: &Expression) -> Option<ValueId> {
        self.named.get(expression).copied()
    }

    pub fn get(&self, var: Var) -> Option<&Parameter> {
        self.list.get(var.index())?.as_ref()
    }

    pub fn role(&self, var: Var) -> Option<Role> {
        Some(self.get(var)?.role)
    }

    /// An invariant polynomial, modulo `2^bits`.
    pub fn expression(&self, solver: &Solver, poly: &Poly, bits: u32) -> Expression {
        let mut terms: SmallVec<[_; 8]> = poly.terms().iter().collect();
        terms.sort_by_key(|(monomial, coefficient)| (monomial.degree() == 0, *coefficient < 0));
        let product = |factors: &[Var], coefficient: i128| {
            let factors = factors.iter().map(|&var| self.var_expression(solver, var).resized(bits, Operator::SExt));
            let all = (coefficient != 1).then(|| Expression::constant(bits, coefficient)).into_iter().chain(factors);
            all.reduce(|left, right| left.with(Operator::Mul, right)).unwrap_or_else(|| Expression::constant(bits, 1))
        };
        let sum = terms.into_iter().fold(None, |sum: Option<Expression>, (monomial, coefficient)| {
            Some(match sum {
                None => product(monomial.factors(), *coefficient),
                Some(sum) if *coefficient < 0 => sum.with(Operator::Sub, product(monomial.factors(), -coefficient)),
                Some(sum) => sum.with(Operator::Add, product(monomial.factors(), *coefficient)),
            })
        });
        sum.unwrap_or_else(|| Expression::constant(bits, 0))
    }

    /// A base plus an invariant offset.
    pub fn address(&self, solver: &Solver, base: Var, offset: &Poly) -> Expression {
        let base = self.var_expression(solver, base);
        if offset.is_zero() { base } else { base.with(Operator::Add, self.expression(solver, offset, 64)) }
    }

    /// An invariant variable, in a type that is wide enough for all its values.
    pub fn var_expression(&self, solver: &Solver, var: Var) -> Expression {
        match solver.kind(var) {
            VarKind::Product(monomial) => {
                let product = Poly::term(*monomial, 1);
                self.expression(solver, &product, type_for(magnitude(solver, &product)))
            }
            VarKind::Floor(form, divisor) => self.floor(solver, &solver.poly(form), &Poly::number((*divisor).into())),
            VarKind::Quotient(dividend, divisor) => self.floor(solver, dividend, divisor),
            VarKind::Margin(lists) => {
                let bits = type_for(var_magnitude(solver, var));
                let least = |list: &Vec<Poly>| {
                    list.iter().map(|poly| self.expression(solver, poly, bits)).reduce(|a, b| a.with(Operator::SMin, b))
                };
                let greatest = lists.iter().filter_map(least).reduce(|a, b| a.with(Operator::SMax, b));
                greatest.unwrap_or_else(|| Expression::constant(bits, 0))
            }
            _ => Expression::clone(&self.get(var).expect("only invariant variables have expressions").expression),
        }
    }

    fn floor(&self, solver: &Solver, dividend: &Poly, divisor: &Poly) -> Expression {
        let power = divisor.as_constant().filter(|divisor| divisor.count_ones() == 1);
        let bits = type_for(magnitude(solver, dividend).max(magnitude(solver, divisor)) + u32::from(power.is_none()));
        let number = |value: i128| Expression::constant(bits, value);
        let top = self.expression(solver, dividend, bits);
        if let Some(power) = power {
            return top.with(Operator::AShr, number(power.trailing_zeros().into()));
        }
        let bottom = match divisor.as_constant() {
            Some(divisor) => number(divisor),
            None => self.expression(solver, divisor, bits).with(Operator::SMax, number(1)),
        };
        // Division rounds towards zero, so a negative dividend is first lowered by all but one of the divisor.
        let sign = top.clone().with(Operator::AShr, number(i128::from(bits) - 1));
        let lowering = sign.with(Operator::Mul, bottom.clone().with(Operator::Sub, number(1)));
        top.with(Operator::Add, lowering).with(Operator::SDiv, bottom)
    }
}

fn type_for(bits: u32) -> u32 {
    bits.next_power_of_two().max(64)
}

/// The width of a signed integer that holds every value of the polynomial.
fn magnitude(solver: &Solver, poly: &Poly) -> u32 {
    interval_bits(solver.inherent_interval(poly)).unwrap_or_else(|| {
        let widths = poly.terms().iter().map(|(monomial, coefficient)| {
            signed_bits(*coefficient) + monomial.factors().iter().map(|&var| var_magnitude(solver, var)).sum::<u32>()
        });
        widths.max().unwrap_or(1) + signed_bits(poly.terms().len() as i128)
    })
}

fn var_magnitude(solver: &Solver, var: Var) -> u32 {
    interval_bits(solver.inherent_bounds(var)).unwrap_or_else(|| match solver.kind(var) {
        VarKind::Product(monomial) => magnitude(solver, &Poly::term(*monomial, 1)),
        VarKind::Floor(form, _) => magnitude(solver, &solver.poly(form)),
        VarKind::Quotient(dividend, _) => magnitude(solver, dividend),
        VarKind::Margin(lists) => lists.iter().flatten().map(|poly| magnitude(solver, poly)).max().unwrap_or(1),
        _ => 128,
    })
}

fn interval_bits(bounds: Interval) -> Option<u32> {
    Some(signed_bits(bounds.min?).max(signed_bits(bounds.max?)))
}

fn signed_bits(number: i128) -> u32 {
    129 - (number ^ (number >> 127)).leading_zeros()
}
