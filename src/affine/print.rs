//! Forms and sets in isl's syntax.

use smallvec::SmallVec;

use super::{Conjunction, Linear, Set, Solver, Var, VarKind};

/// The variable that a constraint is read as a bound on, and its coefficient.
type Subject = Option<(Var, i64)>;

/// Writes forms over the variables of a solver, asking the client for the name of each variable that is not a floor.
pub(crate) struct Printer<'a, N> {
    pub solver: &'a Solver,
    pub name: N,
}

impl<N: FnMut(Var, &mut String)> Printer<'_, N> {
    fn var(&mut self, var: Var, out: &mut String) {
        let VarKind::Floor(inner, divisor) = self.solver.kind(var) else { return (self.name)(var, out) };
        let bare = matches!(inner.terms(), [(_, 1)]) && inner.constant == 0;
        out.push_str(if bare { "floor(" } else { "floor((" });
        self.form(inner, out);
        out.extend([if bare { "/" } else { ")/" }, itoa::Buffer::new().format(*divisor), ")"]);
    }

    pub fn form(&mut self, form: &Linear, out: &mut String) {
        let mut first = true;
        let mut sign = |negative: bool, out: &mut String| {
            out.push_str(match (std::mem::take(&mut first), negative) {
                (true, true) => "-",
                (true, false) => "",
                (false, true) => " - ",
                (false, false) => " + ",
            });
        };
        for negative in [false, true] {
            for &(var, coefficient) in form.terms().iter().filter(|term| (term.1 < 0) == negative) {
                sign(negative, out);
                if coefficient.abs() != 1 {
                    out.extend([itoa::Buffer::new().format(coefficient.abs()), "*"]);
                }
                self.var(var, out);
            }
        }
        if form.constant != 0 || form.terms().is_empty() {
            sign(form.constant < 0, out);
            out.push_str(itoa::Buffer::new().format(form.constant.unsigned_abs()));
        }
    }

    fn subject(&self, constraint: &Linear) -> Subject {
        let is_plain = |var| !matches!(self.solver.kind(var), VarKind::Floor(..));
        constraint.terms().iter().copied().max_by_key(|&(var, sign)| match self.solver.depth(var) {
            0 => (0, sign < 0, var),
            depth => (depth, is_plain(var), var),
        })
    }

    /// Writes an upper bound, as `< n` where that is shorter than `<= n - 1`.
    fn upper_bound(&mut self, bound: Linear, out: &mut String) {
        let strict = bound.constant < 0 && !bound.terms().is_empty();
        out.push_str(if strict { " < " } else { " <= " });
        self.form(&bound.plus(strict.into()), out);
    }

    /// Writes the constraints joined by `joint`. If that is `and`, two bounds on one term become a chain.
    fn constraints(&mut self, constraints: &[Linear], joint: &str, out: &mut String) {
        let mut left: SmallVec<[_; 12]> = constraints.iter().map(|it| (self.subject(it), it)).collect();
        let depth = |subject: Subject| subject.map_or(0, |(var, _)| self.solver.depth(var));
        left.sort_by_key(|&(subject, _)| {
            std::cmp::Reverse((depth(subject), subject.map(|(var, scale)| (var, scale < 0))))
        });
        while let Some((subject, constraint)) = left.pop() {
            let Some((var, scale)) = subject else { return out.push_str("false") };
            let term = Linear::from_terms([(var, scale.abs().into())], 0).unwrap_or_default();
            let rest = constraint.without(var);
            let bound = if scale > 0 { rest.negated() } else { rest };
            let mut take = |test: &dyn Fn(&Linear, Subject) -> bool| {
                let at = left.iter().rposition(|&(subject, other)| joint == " and " && test(other, subject))?;
                Some(left.remove(at).1)
            };
            if take(&|other, _| other.is_opposite_to(constraint) && other.constant == -constraint.constant).is_some() {
                self.form(&term, out);
                out.push_str(" = ");
                self.form(&bound, out);
            } else if scale < 0 {
                self.form(&term, out);
                self.upper_bound(bound, out);
            } else if let Some(upper) = take(&|_, subject| subject == Some((var, -scale))) {
                self.form(&bound, out);
                out.push_str(" <= ");
                self.form(&term, out);
                self.upper_bound(upper.without(var), out);
            } else {
                self.form(&term, out);
                out.push_str(" >= ");
                self.form(&bound, out);
            }
            if !left.is_empty() {
                out.push_str(joint);
            }
        }
    }

    /// Writes nothing for the universe.
    pub fn conjunction(&mut self, set: &Conjunction, out: &mut String) {
        self.constraints(set.constraints(), " and ", out);
    }

    /// Writes the condition that a point lies outside the set.
    pub fn complement(&mut self, set: &Conjunction, out: &mut String) {
        self.constraints(&set.0.iter().map(Linear::complement).collect::<Vec<_>>(), " or ", out);
    }

    /// Writes `facts and (cases)`, with what all the cases share moved among the facts.
    pub fn set(&mut self, facts: &Conjunction, cases: &Set, out: &mut String) {
        let Some((first, others)) = cases.disjuncts().split_first() else { return out.push_str("false") };
        if others.is_empty() && facts.is_universe() {
            return self.conjunction(first, out);
        }
        let is_shared = |constraint: &Linear| others.iter().all(|other| other.0.contains(constraint));
        let shared: Conjunction = first.0.iter().filter(|constraint| is_shared(constraint)).cloned().collect();
        let facts = facts.and(&shared);
        self.conjunction(&facts, out);
        let mut rests = cases.0.clone();
        rests.iter_mut().for_each(|rest| rest.retain(|constraint| !shared.0.contains(constraint)));
        if rests.iter().any(Conjunction::is_universe) {
            return;
        }
        out.push_str(if facts.is_universe() { "" } else { " and (" });
        for (at, rest) in rests.iter().enumerate() {
            let (open, close) = if rest.0.len() > 1 { ("(", ")") } else { ("", "") };
            out.push_str(if at == 0 { "" } else { " or " });
            out.push_str(open);
            self.conjunction(rest, out);
            out.push_str(close);
        }
        out.push_str(if facts.is_universe() { "" } else { ")" });
    }
}
