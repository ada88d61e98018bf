//! Emptiness and over-approximate projection of constraints, given all that the solver has learnt.

use smallvec::SmallVec;

use super::matrix::{Infeasible, MAX_COLUMNS, Matrix};
use super::slack::Tight;
use super::{Conjunction, Interval, Linear, Solver, Var, VarKind};

/// A constraint, and whether a marked constraint went into it.
pub(super) struct Row {
    pub form: Linear,
    pub marked: bool,
}

/// The variable of each column.
struct Columns {
    vars: SmallVec<[Var; 32]>,
    /// By a variable's low bits, one more than the latest column of a variable with those.
    hints: [u8; 128],
}

impl Columns {
    fn find(&self, var: Var) -> Option<usize> {
        let hint = usize::from(self.hints[var.index() % self.hints.len()]).checked_sub(1)?;
        if self.vars[hint] == var { Some(hint) } else { self.vars.iter().position(|&own| own == var) }
    }

    /// Gives a constraint's variables their columns, unless there would be too many.
    fn admit(&mut self, form: &Linear) -> bool {
        let fits = self.vars.len() + form.terms().len() <= MAX_COLUMNS;
        for &(var, _) in if fits { form.terms() } else { &[] } {
            if self.find(var).is_none() {
                self.vars.push(var);
                self.hints[var.index() % self.hints.len()] = self.vars.len() as u8;
            }
        }
        fits
    }
}

impl Solver {
    /// Projects out the variables that pass `eliminated`, with the help of their definitions, bounds and relations.
    ///
    /// The limits of types slow every step down, and decide nothing unless the question is about such `extremes`.
    fn project<'a>(
        &'a self,
        given: impl Iterator<Item = (&'a Linear, bool)>,
        extremes: bool,
        eliminated: impl Fn(Var) -> bool,
    ) -> Result<(Columns, Matrix), Infeasible> {
        let mut columns = Columns { vars: SmallVec::new(), hints: [0; _] };
        let mut forms = SmallVec::<[(&Linear, bool); 32]>::new();
        given.filter(|(form, _)| columns.admit(form)).for_each(|admitted| forms.push(admitted));
        let is_useful = |constant: i128| extremes || constant < 1 << 24;
        let mut floors = SmallVec::<[(usize, &Linear, i64); 8]>::new();
        let mut next = 0;
        for relations in [self.relations.constraints(), &[]] {
            while let Some(&var) = columns.vars.get(next) {
                if let VarKind::Floor(inner, divisor) = self.kind(var)
                    && eliminated(var)
                    && columns.admit(inner)
                {
                    floors.push((next, inner, *divisor));
                }
                next += 1;
            }
            for fact in relations.iter().filter(|fact| is_useful(fact.constant)) {
                let is_present = |var| columns.find(var).is_some_and(|column| column < next) && eliminated(var);
                if (fact.terms().is_empty() || fact.vars().any(is_present)) && columns.admit(fact) {
                    forms.push((fact, false));
                }
            }
        }
        let mut matrix = Matrix::new(columns.vars.len(), 2 * (forms.len() + 2 * floors.len()) + columns.vars.len());
        let column = |var: Var| columns.find(var).expect("its constraint was admitted");
        for &(form, marked) in &forms {
            matrix.add(form.terms().iter().map(|&(var, scale)| (column(var), scale)), form.constant, marked)?;
        }
        for &(own, inner, divisor) in &floors {
            for (sign, constant) in [(1, inner.constant), (-1, i128::from(divisor - 1) - inner.constant)] {
                let remainder = inner.terms().iter().map(|&(var, scale)| (column(var), scale)).chain([(own, -divisor)]);
                matrix.add(remainder.map(|(column, scale)| (column, sign * scale)), constant, false)?;
            }
        }
        let (mut mask, (below, above)) = (0, matrix.held());
        for (own, &var) in columns.vars.iter().enumerate().filter(|(_, var)| eliminated(**var)) {
            mask |= 1 << own;
            let Interval { min, max } = self.bounds(var);
            for (sign, constant, opposed) in [(1, min.map(|min| -min), above), (-1, max, below)] {
                if let Some(constant) = constant.filter(|&constant| opposed >> own & 1 == 1 && is_useful(constant)) {
                    matrix.add([(own, sign)].into_iter(), constant, false)?;
                }
            }
        }
        self.spend(matrix.rows.len());
        matrix.eliminate(mask, |steps| self.spend(steps))?;
        Ok((columns, matrix))
    }

    /// Whether the two lists of constraints are known to have no common point. It need not notice that `some` alone
    /// have none.
    pub(super) fn exclude_each_other(&self, some: &[Linear], others: &[Linear]) -> bool {
        self.is_contradictory([some, &[], &[]], others)
    }

    /// Whether the constraints are known to have a contradiction that some of `focus` have a part in.
    pub(super) fn is_contradictory(&self, given: [&[Linear]; 3], focus: &[Linear]) -> bool {
        let mut tight = Tight::default();
        self.ties.find_tight(given, focus, &mut tight);
        let (constraints, is_extreme) = (&tight.constraints[..], tight.is_extreme);
        if constraints.is_empty() {
            return false;
        } else if let Some(answer) = self.decided_at_corner(constraints) {
            self.spend(1 + constraints.len() / 2);
            return answer;
        }
        let unmarked = constraints.iter().map(|&it| (it, false));
        self.failed_proofs.attempt(constraints, is_extreme, || self.project(unmarked, is_extreme, |_| true).is_err())
    }

    /// Whether the set is known to be empty.
    pub fn is_empty(&self, set: &Conjunction) -> bool {
        self.exclude_each_other(&[], &set.0)
    }

    /// Whether the constraint is known to hold all over the set. It need not notice that the set is empty.
    pub fn implies(&self, set: &Conjunction, constraint: &Linear) -> bool {
        set.states(constraint)
            || set.is_contradiction()
            || self.limits.states(constraint)
            || self.exclude_each_other(&set.0, &[constraint.complement()])
    }

    /// Constraints free of the `eliminated` variables that follow from the given ones. `None` if those have no point.
    pub(super) fn shadow(
        &self,
        plain: &[Linear],
        marked: &[Linear],
        eliminated: impl Fn(Var) -> bool,
    ) -> Option<Vec<Row>> {
        let given = plain.iter().map(|form| (form, false)).chain(marked.iter().map(|form| (form, true)));
        let extremes = plain.iter().chain(marked).any(Linear::is_extreme);
        let (columns, matrix) = self.project(given, extremes, eliminated).ok()?;
        let row = |row| {
            let terms = matrix.terms(row).map(|(column, scale)| (columns.vars[column], scale.into()));
            Some(Row { form: Linear::from_terms(terms, row.constant)?, marked: row.marked })
        };
        let mut rows = Vec::with_capacity(matrix.rows.len());
        rows.extend(matrix.rows.iter().filter_map(row));
        Some(rows)
    }
}
