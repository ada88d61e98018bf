//! Fourier-Motzkin elimination with integer tightening: emptiness and over-approximate projection.

use smallvec::SmallVec;

use super::{Conjunction, Interval, Linear, Space, Var, VarKind};

/// Further rows are dropped, which only widens the result.
const MAX_ROWS: usize = 120;

/// A constraint, and whether a marked constraint went into it.
pub(super) struct Row {
    pub form: Linear,
    pub marked: bool,
}

/// The proof that a system has no integer point.
struct Infeasible;

struct System {
    rows: Vec<Row>,
}

/// How one variable occurs in a system.
#[derive(Clone, Copy)]
struct Usage {
    var: Var,
    lower: u32,
    upper: u32,
    scaled_lower: bool,
    scaled_upper: bool,
}

impl System {
    fn add(&mut self, form: Linear, marked: bool) -> Result<(), Infeasible> {
        let Some(&(first, sign)) = form.terms.first() else {
            return if form.constant < 0 { Err(Infeasible) } else { Ok(()) };
        };
        let mut parallel = None;
        for (at, row) in self.rows.iter().enumerate() {
            let (var, coefficient) = row.form.terms[0];
            if var != first {
                continue;
            } else if coefficient == sign && row.form.is_parallel_to(&form) {
                parallel = Some(at);
            } else if coefficient == -sign && row.form.constant + form.constant < 0 && row.form.is_opposite_to(&form) {
                return Err(Infeasible);
            }
        }
        match parallel {
            Some(at) if form.constant < self.rows[at].form.constant => self.rows[at] = Row { form, marked },
            Some(at) => self.rows[at].marked &= marked || form.constant > self.rows[at].form.constant,
            None if self.rows.len() < MAX_ROWS => self.rows.push(Row { form, marked }),
            None => {}
        }
        Ok(())
    }

    /// The variable to eliminate next: one that loses no integer information if possible, and then the cheapest.
    fn choose(&self, eliminated: &impl Fn(Var) -> bool) -> Option<Usage> {
        let mut usages = SmallVec::<[Usage; 16]>::new();
        for &(var, coefficient) in self.rows.iter().flat_map(|row| &row.form.terms) {
            let at = usages.iter().position(|usage| usage.var == var).unwrap_or_else(|| {
                usages.push(Usage { var, lower: 0, upper: 0, scaled_lower: false, scaled_upper: false });
                usages.len() - 1
            });
            let usage = &mut usages[at];
            usage.lower += u32::from(coefficient > 0);
            usage.upper += u32::from(coefficient < 0);
            usage.scaled_lower |= coefficient > 1;
            usage.scaled_upper |= coefficient < -1;
        }
        let candidates = usages.into_iter().filter(|usage| eliminated(usage.var));
        candidates.min_by_key(|usage| (usage.scaled_lower && usage.scaled_upper, usage.lower * usage.upper))
    }

    fn eliminate(&mut self, space: &Space, eliminated: &impl Fn(Var) -> bool) -> Result<(), Infeasible> {
        let mut bounds = Vec::new();
        while let Some(Usage { var, lower, upper, .. }) = self.choose(eliminated) {
            let affordable = space.spend(self.rows.len() + (lower * upper) as usize);
            if lower * upper == 0 || !affordable {
                self.rows.retain(|row| row.form.coefficient(var) == 0);
                continue;
            }
            bounds.clear();
            bounds.extend(self.rows.extract_if(.., |row| row.form.coefficient(var) != 0));
            for low in &bounds {
                let rise @ 1.. = low.form.coefficient(var) else { continue };
                for high in &bounds {
                    let fall @ ..0 = high.form.coefficient(var) else { continue };
                    if let Some(sum) = low.form.combine(-fall, &high.form, rise) {
                        self.add(sum.tightened(), low.marked || high.marked)?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Space {
    /// The constraints, with the definitions, bounds and relations of the variables that pass `expanded`.
    fn system(
        &self,
        plain: &[Linear],
        marked: &[Linear],
        expanded: &impl Fn(Var) -> bool,
    ) -> Result<System, Infeasible> {
        let mut system = System { rows: Vec::with_capacity(2 * (plain.len() + marked.len()) + 4) };
        let mut vars = SmallVec::<[Var; 16]>::new();
        let note = |vars: &mut SmallVec<[Var; 16]>, form: &Linear| {
            for var in form.vars() {
                if expanded(var) && !vars.contains(&var) {
                    vars.push(var);
                }
            }
        };
        for (at, form) in plain.iter().chain(marked).enumerate() {
            note(&mut vars, form);
            system.add(form.clone(), at >= plain.len())?;
        }
        // The limits of types slow every step down, and decide nothing unless the question is about such limits.
        let extremes = plain.iter().chain(marked).any(Linear::is_extreme);
        let (mut next, mut related) = (0, false);
        loop {
            while let Some(&var) = vars.get(next) {
                next += 1;
                if let VarKind::Floor(inner, divisor) = self.kind(var) {
                    note(&mut vars, inner);
                    if let Some(remainder) = inner.combine(1, &Linear::var(var), -divisor) {
                        system.add(remainder.negated().plus(i128::from(divisor - 1)), false)?;
                        system.add(remainder, false)?;
                    }
                }
                let Interval { min, max } = self.bounds(var);
                let limits = [min.map(|min| Linear::at_least(var, min)), max.map(|max| Linear::at_most(var, max))];
                for limit in limits.into_iter().flatten().filter(|limit| extremes || limit.constant < 1 << 24) {
                    system.add(limit, false)?;
                }
            }
            if std::mem::replace(&mut related, true) {
                return Ok(system);
            }
            for fact in self.relations.0.iter().filter(|fact| extremes || fact.constant < 1 << 24) {
                if fact.vars().any(|var| vars[..next].contains(&var)) || fact.terms.is_empty() {
                    note(&mut vars, fact);
                    system.add(fact.clone(), false)?;
                }
            }
        }
    }

    /// Whether the two lists of constraints are known to have no common point, given all that has been learnt.
    pub(super) fn exclude_each_other(&self, some: &[Linear], others: &[Linear]) -> bool {
        self.system(some, others, &|_| true).and_then(|mut system| system.eliminate(self, &|_| true)).is_err()
    }

    /// Whether the set is known to be empty.
    pub fn is_empty(&self, set: &Conjunction) -> bool {
        self.exclude_each_other(&set.0, &[])
    }

    /// Whether the constraint is known to hold all over the set.
    pub fn implies(&self, set: &Conjunction, constraint: &Linear) -> bool {
        set.states(constraint) || self.exclude_each_other(&set.0, &[constraint.complement()])
    }

    /// Constraints free of the `eliminated` variables that follow from the given ones. `None` if those have no point.
    pub(super) fn shadow(
        &self,
        plain: &[Linear],
        marked: &[Linear],
        eliminated: impl Fn(Var) -> bool,
    ) -> Option<Vec<Row>> {
        let mut system = self.system(plain, marked, &eliminated).ok()?;
        system.eliminate(self, &eliminated).ok()?;
        Some(system.rows)
    }

    /// The least and the greatest value that a variable may have on a set.
    pub fn range(&self, set: &Conjunction, var: Var) -> Interval {
        let mut range = self.bounds(var);
        for row in self.shadow(&set.0, &[], |other| other != var).unwrap_or_default() {
            match row.form.coefficient(var) {
                1 => range.min = range.min.max(Some(-row.form.constant)),
                -1 => range.max = Some(range.max.map_or(row.form.constant, |max| max.min(row.form.constant))),
                _ => {}
            }
        }
        range
    }
}
