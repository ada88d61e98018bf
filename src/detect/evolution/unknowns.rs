//! The variables that stand for values without a closed form.

use rustc_hash::FxHashMap;

use super::{Sign, Term};
use crate::affine::{Interval, Poly, Solver, Var, VarKind};
use crate::detect::Cause;
use crate::ir::ValueId;

#[derive(Clone, Default)]
pub(crate) struct Unknowns {
    /// By variable.
    causes: Vec<Option<Cause>>,
    /// The base that stands for each pointer that is loaded anew, and back.
    rows: FxHashMap<ValueId, Var>,
    row_loads: FxHashMap<Var, ValueId>,
    /// The quotients by parameters, by dividend, divisor and reading.
    pub(super) quotients: FxHashMap<(Poly, Poly, Sign), Poly>,
}

impl Unknowns {
    /// A new variable for a value of which only bounds are known.
    pub(super) fn add(&mut self, solver: &mut Solver, cause: Cause, bounds: Interval) -> Poly {
        Poly::var(self.add_var(solver, cause, bounds))
    }

    fn add_var(&mut self, solver: &mut Solver, cause: Cause, bounds: Interval) -> Var {
        let var = solver.var(VarKind::Unknown(self.causes.len() as u32), Solver::INNERMOST, bounds);
        self.causes.resize(var.index(), None);
        self.causes.push(Some(cause));
        var
    }

    /// The cause of the first unknown among some variables.
    pub(in crate::detect) fn cause_among(&self, mut vars: impl Iterator<Item = Var>) -> Option<Cause> {
        vars.find_map(|var| *self.causes.get(var.index())?)
    }

    /// The base of the row that a load gives.
    pub(super) fn row(&mut self, solver: &mut Solver, load: ValueId, cause: Cause) -> Var {
        if !self.rows.contains_key(&load) {
            let base = self.add_var(solver, cause, Interval::signed(64));
            self.rows.insert(load, base);
            self.row_loads.insert(base, load);
        }
        self.rows[&load]
    }

    /// The load of a pointer's base, if that is a row.
    pub(in crate::detect) fn row_load(&self, pointer: &Term) -> Option<ValueId> {
        self.load_of_row(pointer.base?)
    }

    pub fn load_of_row(&self, base: Var) -> Option<ValueId> {
        self.row_loads.get(&base).copied()
    }
}
