//! Puts loops under OpenMP's `parallel for`. They may race, so such a program is only for a team of one thread.

use super::super::tree::{Arithmetic, Comparison, Expression, Kind, Op, Program, Statement, Test, Type};

const SCHEDULES: [&str; 5] = ["static", "static", "dynamic", "guided", "static, 2"];

/// A loop in the form that OpenMP calls canonical.
pub struct Canonical<'a> {
    statement: &'a Statement,
    pub body: &'a [Statement],
    pub counter: usize,
    pub comparison: Comparison,
    pub bound: &'a Expression,
    pub step: i128,
}

impl<'a> Canonical<'a> {
    pub fn of(statement: &'a Statement) -> Option<Self> {
        let (Kind::Loop(Test::Top | Test::Rotated), [condition], [body, latch]) =
            (&statement.kind, &statement.operands[..], &statement.blocks[..])
        else {
            return None;
        };
        let (&Op::Compare(comparison), [tested, bound], [update]) =
            (&condition.op, &condition.operands[..], &latch[..])
        else {
            return None;
        };
        let (&Kind::Assign(counter), [next]) = (&update.kind, &update.operands[..]) else { return None };
        let step = match (&next.op, next.operands.get(1).map(|amount| &amount.op)) {
            (Op::Arithmetic(Arithmetic::Add), Some(&Op::Constant(amount))) => Type::Signed(next.ty.bits()).wrap(amount),
            (Op::Arithmetic(Arithmetic::Sub), Some(&Op::Constant(amount))) => {
                -Type::Signed(next.ty.bits()).wrap(amount)
            }
            _ => return None,
        };
        let nears_bound = match comparison {
            Comparison::Lt | Comparison::Le => step > 0,
            Comparison::Gt | Comparison::Ge => step < 0,
            Comparison::Eq | Comparison::Ne => false,
        };
        let counts = [tested, &next.operands[0]].iter().all(|it| it.op == Op::Variable(counter))
            && !bound.variables().contains(&counter)
            && body.iter().all(|inner| !inner.assigned().contains(&counter));
        (nears_bound && counts && !leaves(body, true)).then_some(Self {
            statement,
            body,
            counter,
            comparison,
            bound,
            step,
        })
    }

    /// The loop that is its whole body and that it could be collapsed with, and the first value of that.
    pub fn inner(&self, program: &Program) -> Option<(&'a Expression, Self)> {
        let [start, nested] = self.body else { return None };
        let inner = Self::of(nested).filter(|inner| start.kind == Kind::Assign(inner.counter))?;
        let (first, assigned) = (&start.operands[0], self.statement.assigned());
        let is_rectangular = [first, inner.bound, self.bound].iter().all(|it| it.variables().is_disjoint(&assigned));
        (is_rectangular && program.variables[inner.counter].storage.is_in_frame()).then_some((first, inner))
    }

    /// `variety` decides the schedule, and which variables stay shared.
    pub fn directive(&self, program: &Program, variety: usize, inner: Option<&Self>) -> String {
        let is_counter = |id| id == self.counter || inner.is_some_and(|inner| id == inner.counter);
        let is_private = |&id: &usize| {
            !is_counter(id) && program.variables[id].storage.is_in_frame() && !(id + variety).is_multiple_of(5)
        };
        let private = self.statement.assigned().into_iter().filter(is_private);
        let clauses: String = private.map(|id| format!(" firstprivate(v{id}) lastprivate(v{id})")).collect();
        let collapse = if inner.is_some() { " collapse(2)" } else { "" };
        format!("#pragma omp parallel for{collapse} schedule({}){clauses}", SCHEDULES[variety % SCHEDULES.len()])
    }
}

/// Whether a block may return, or break out of the loop whose body it `is_own`.
fn leaves(block: &[Statement], is_own: bool) -> bool {
    block.iter().any(|statement| match statement.kind {
        Kind::Return => true,
        Kind::Break => is_own,
        Kind::Call { .. } => false,
        _ => statement.blocks.iter().any(|inner| leaves(inner, is_own && !matches!(statement.kind, Kind::Loop(_)))),
    })
}
