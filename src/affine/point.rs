//! Numbers for the variables of a solver.

use super::{Linear, Poly, Solver, Var, VarKind};

/// A value for each variable. Arithmetic on it saturates, so it serves to find examples and proves nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Point(Vec<i128>);

impl Point {
    /// A variable that was made after the point is 0.
    pub fn get(&self, var: Var) -> i128 {
        self.0.get(var.index()).copied().unwrap_or(0)
    }

    pub fn set(&mut self, var: Var, value: i128) {
        self.0[var.0 as usize] = value;
    }

    pub fn value(&self, form: &Linear) -> i128 {
        let term = |&(var, scale): &(Var, i64)| product(self.get(var), scale.into());
        form.terms().iter().map(term).fold(form.constant, i128::saturating_add)
    }

    pub fn satisfies(&self, constraint: &Linear) -> bool {
        self.value(constraint) >= 0
    }

    fn poly_value(&self, poly: &Poly) -> i128 {
        let terms = poly.terms().iter();
        let values =
            terms.map(|(monomial, scale)| monomial.factors().iter().map(|&var| self.get(var)).fold(*scale, product));
        values.fold(0, i128::saturating_add)
    }
}

fn product(a: i128, b: i128) -> i128 {
    super::linear::times(a, b).unwrap_or_else(|| a.saturating_mul(b))
}

impl Solver {
    /// The point at which the variables without a definition have these values.
    pub fn point(&self, mut free: impl FnMut(Var) -> i128) -> Point {
        let mut point = Point(Vec::with_capacity(self.vars().len()));
        for var in self.vars() {
            let value = self.defined_value(var, &point).unwrap_or_else(|| free(var));
            point.0.push(value);
        }
        point
    }

    /// The value of a variable that is defined by others, all of which come before it.
    pub fn defined_value(&self, var: Var, point: &Point) -> Option<i128> {
        Some(match self.kind(var) {
            VarKind::Floor(form, divisor) if divisor.count_ones() == 1 => point.value(form) >> divisor.ilog2(),
            VarKind::Floor(form, divisor) => point.value(form).div_euclid((*divisor).into()),
            VarKind::Product(monomial) => monomial.factors().iter().map(|&factor| point.get(factor)).fold(1, product),
            VarKind::Quotient(dividend, divisor) => {
                point.poly_value(dividend).div_euclid(point.poly_value(divisor).max(1))
            }
            VarKind::Margin(lists) => {
                let least = lists.iter().filter_map(|list| list.iter().map(|poly| point.poly_value(poly)).min());
                least.max().unwrap_or(0)
            }
            _ => return None,
        })
    }

    /// The variables in a variable's definition.
    pub fn parts(&self, var: Var) -> Vec<Var> {
        match self.kind(var) {
            VarKind::Floor(form, _) => form.vars().collect(),
            VarKind::Product(monomial) => monomial.factors().to_vec(),
            VarKind::Quotient(dividend, divisor) => dividend.vars().chain(divisor.vars()).collect(),
            VarKind::Margin(lists) => lists.iter().flatten().flat_map(Poly::vars).collect(),
            _ => Vec::new(),
        }
    }
}
