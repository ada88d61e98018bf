//! Emptiness and over-approximate projection of constraints, given all that a space has learnt.

use smallvec::SmallVec;

use super::matrix::{Infeasible, MAX_COLUMNS, Matrix};
use super::{Conjunction, Interval, Linear, Space, Var, VarKind};

/// A constraint, and whether a marked constraint went into it.
pub(super) struct Row {
    pub form: Linear,
    pub marked: bool,
}

/// The variable of each column.
type Columns = SmallVec<[Var; 32]>;

/// Gives a constraint's variables their columns, unless there would be too many.
fn admit(columns: &mut Columns, form: &Linear) -> bool {
    let fits = columns.len() + form.terms.len() <= MAX_COLUMNS;
    for var in form.vars().filter(|_| fits) {
        if !columns.contains(&var) {
            columns.push(var);
        }
    }
    fits
}

impl Space {
    /// Projects out the variables that pass `eliminated`, with the help of their definitions, bounds and relations.
    fn project(
        &self,
        plain: &[Linear],
        marked: &[Linear],
        eliminated: impl Fn(Var) -> bool,
    ) -> Result<(Columns, Matrix), Infeasible> {
        let (mut columns, mut forms) = (Columns::new(), SmallVec::<[(&Linear, bool); 32]>::new());
        let given = plain.iter().map(|form| (form, false)).chain(marked.iter().map(|form| (form, true)));
        forms.extend(given.filter(|(form, _)| admit(&mut columns, form)));
        // The limits of types slow every step down, and decide nothing unless the question is about such limits.
        let extremes = forms.iter().any(|(form, _)| form.is_extreme());
        let is_useful = |constant: i128| extremes || constant < 1 << 24;
        let mut floors = SmallVec::<[(usize, &Linear, i64); 8]>::new();
        let mut next = 0;
        for relations in [self.relations.constraints(), &[]] {
            while let Some(&var) = columns.get(next) {
                if let VarKind::Floor(inner, divisor) = self.kind(var)
                    && eliminated(var)
                    && admit(&mut columns, inner)
                {
                    floors.push((next, inner, *divisor));
                }
                next += 1;
            }
            for fact in relations.iter().filter(|fact| is_useful(fact.constant)) {
                let is_related =
                    fact.terms.is_empty() || fact.vars().any(|var| eliminated(var) && columns[..next].contains(&var));
                if is_related && admit(&mut columns, fact) {
                    forms.push((fact, false));
                }
            }
        }
        let mut matrix = Matrix::new(columns.len(), forms.len() + 2 * (floors.len() + columns.len()));
        let column = |var: Var| columns.iter().position(|&own| own == var).expect("its constraint was admitted");
        for (form, marked) in forms {
            matrix.add(form.terms.iter().map(|&(var, scale)| (column(var), scale)), form.constant, marked)?;
        }
        for (own, inner, divisor) in floors {
            for (sign, constant) in [(1, inner.constant), (-1, i128::from(divisor - 1) - inner.constant)] {
                let remainder = inner.terms.iter().map(|&(var, scale)| (column(var), scale)).chain([(own, -divisor)]);
                matrix.add(remainder.map(|(column, scale)| (column, sign * scale)), constant, false)?;
            }
        }
        let mut mask = 0;
        for (own, &var) in columns.iter().enumerate().filter(|(_, var)| eliminated(**var)) {
            mask |= 1 << own;
            let Interval { min, max } = self.bounds(var);
            for (sign, constant) in [(1, min.map(|min| -min)), (-1, max)] {
                if let Some(constant) = constant.filter(|&constant| is_useful(constant)) {
                    matrix.add([(own, sign)].into_iter(), constant, false)?;
                }
            }
        }
        self.spend(matrix.rows.len());
        matrix.eliminate(mask, |steps| self.spend(steps))?;
        Ok((columns, matrix))
    }

    /// Whether the two lists of constraints are known to have no common point.
    pub(super) fn exclude_each_other(&self, some: &[Linear], others: &[Linear]) -> bool {
        !self.is_plainly_unbounded(some, others) && self.project(some, others, |_| true).is_err()
    }

    /// Whether every constraint can be satisfied in turn by moving a variable that nothing left holds back. This
    /// settles most questions, since most sets are not empty. Variables that share a bit only make it give up sooner.
    fn is_plainly_unbounded(&self, some: &[Linear], others: &[Linear]) -> bool {
        let mut rows = SmallVec::<[(u128, u128); 32]>::new();
        let (mut held_below, mut held_above) = (0, 0);
        let extremes = some.iter().chain(others).any(Linear::is_extreme);
        for form in some.iter().chain(others) {
            for var in form.vars() {
                let Interval { min, max } = self.bounds(var);
                if self.is_floor(var) {
                    return false;
                }
                held_below |= u128::from(min.is_some_and(|min| extremes || min > -(1 << 24))) << (var.0 % 128);
                held_above |= u128::from(max.is_some_and(|max| extremes || max < 1 << 24)) << (var.0 % 128);
            }
            rows.push(form.signs());
        }
        let (related_below, related_above) = self.relation_signs;
        loop {
            let start = (held_below | related_below, held_above | related_above);
            let (below, above) = rows.iter().fold(start, |(below, above), row| (below | row.0, above | row.1));
            let before = rows.len();
            rows.retain(|&mut (rising, falling)| rising & !above == 0 && falling & !below == 0);
            if rows.is_empty() || rows.len() == before {
                return rows.is_empty();
            }
        }
    }

    /// Whether the set is known to be empty.
    pub fn is_empty(&self, set: &Conjunction) -> bool {
        self.exclude_each_other(&set.0, &[])
    }

    /// Whether the constraint is known to hold all over the set.
    pub fn implies(&self, set: &Conjunction, constraint: &Linear) -> bool {
        set.states(constraint)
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
        let (columns, matrix) = self.project(plain, marked, eliminated).ok()?;
        let row = |row| {
            let terms = matrix.terms(row).map(|(column, scale)| (columns[column], scale.into()));
            Some(Row { form: Linear::from_terms(terms, row.constant)?, marked: row.marked })
        };
        Some(matrix.rows.iter().filter_map(row).collect())
    }
}
