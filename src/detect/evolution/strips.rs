//! The counter of a collapsed loop, which is `row * length + column` once the loop is cut into strips.

use super::conditions::Conditions;
use super::{Exact, ScalarEvolution, Sign, Term};
use crate::affine::{Conjunction, Formula, Poly, Var, VarKind};
use crate::cfg::LoopId;
use crate::detect::obligation::{Obligations, Purpose, Reason};
use crate::ir::ValueId;

impl ScalarEvolution<'_> {
    /// Assumes, of a loop that is a strip, that it goes round at least once before it is full.
    pub(super) fn presume_strip_fills(&mut self, id: LoopId) -> Option<()> {
        let (header, strips) = (self.scope.facts.flow.loops.header(id), &self.scope.facts.normalized.strips);
        let Some(at) = strips.iter().position(|strip| strip.header == header) else { return Some(()) };
        let inner = strips.get(at + 1).filter(|inner| inner.collapsed == strips[at].collapsed);
        let step = inner.map_or(Some(Poly::number(1)), |inner| self.fixed_length(inner.length))?;
        let (count, rest) = self.fixed_length(strips[at].length)?.divided_by(&step);
        rest.is_zero()
            .then(|| self.presume_positive(&count, Purpose::StripLength.at(self.scope.function.terminator(header))))?
    }

    fn fixed_length(&mut self, length: ValueId) -> Option<Poly> {
        let term = self.term(length);
        term.only().filter(|it| !it.is_zero() && self.solver.is_invariant(it)).cloned()
    }

    /// `None` if the size is known not to be positive, or that may not be assumed.
    pub(super) fn presume_positive(&mut self, size: &Poly, reason: Reason) -> Option<()> {
        let (is_positive, always) = (self.solver.constraint(&size.plus(-1))?, Conjunction::default());
        let may_assume = self.premises.may_assume && !self.failed.withdrawn.contains(&reason);
        if may_assume && !self.solver.implies(&always, &is_positive.complement()) {
            self.premises.assumptions.assume(&mut self.solver, &is_positive, reason);
            return Some(());
        }
        self.solver.implies(&always, &is_positive).then_some(())
    }

    /// The row or the column of a dividend that is `row * divisor + column`.
    pub(super) fn row_or_column(
        &mut self,
        id: ValueId,
        is_remainder: bool,
        sign: Sign,
        dividend: &Term,
        divisor: &Poly,
    ) -> Option<Term> {
        let (row, column) = dividend.only()?.divided_by(divisor);
        (!row.is_zero() && self.is_column(&column)).then_some(())?;
        let fits = self.is_within_strip(&column, divisor).and(self.solver.at_least_zero(row.clone()));
        let mut term = Term::plain(if is_remainder { column } else { row }, Exact::only(sign));
        self.obligations.require(&mut term.obligations, fits, Purpose::StripLength.at(id));
        Some(term.requiring(&dividend.obligations))
    }

    /// Whether each term is a multiple of the counter of a strip.
    fn is_column(&self, poly: &Poly) -> bool {
        let is_strip = |&var: &Var| matches!(*self.solver.kind(var), VarKind::Counter(id) if self.scope.facts.is_strip(LoopId(id)));
        !poly.is_zero()
            && !poly.is_overflowed()
            && poly.terms().iter().all(|term| term.0.factors().iter().any(is_strip))
    }

    fn is_within_strip(&self, column: &Poly, length: &Poly) -> Formula {
        self.solver.at_least_zero(column.clone()).and(self.solver.at_least(length, &column.plus(1)))
    }
}

impl Conditions<'_, '_> {
    /// `row * length + column >= bound`, as a lexicographic comparison with the bound's own row and column.
    pub(super) fn in_strips(&mut self, poly: &Poly, obligations: &mut Obligations, site: ValueId) -> Option<Formula> {
        let (solver, reason) = (&self.evolution.solver, Purpose::StripLength.at(site));
        let row = poly.vars().filter(|&var| solver.depth(var) > 0).min_by_key(|&var| solver.depth(var))?;
        let (length, rest) = poly.split(row);
        let column = rest.filter(|monomial, _| solver.varies(monomial));
        (solver.is_invariant(&length) && self.evolution.is_column(&column)).then_some(())?;
        if length.leading()?.1 < 0 {
            return Some(!&self.in_strips(&poly.subtracted_from(-1), obligations, site)?);
        }
        let bound = &column - &rest;
        let (whole_rows, excess) = bound.divided_by(&length);
        let last_row = match excess.as_constant() {
            Some(0 | 1) => whole_rows,
            Some(-1) => whole_rows.plus(-1),
            _ => {
                self.evolution.presume_positive(&length, reason)?;
                // Both sides of a test for equality with `n - 1` get one quotient.
                let span = if bound.constant() == -1 { bound.clone() } else { bound.plus(-1) };
                Poly::var(self.evolution.last_chunk(&span, &length)?)
            }
        };
        let last_column = &bound - &(&last_row * &length);
        self.evolution.obligations.require(obligations, self.evolution.is_within_strip(&column, &length), reason);
        let lead = &Poly::var(row) - &last_row;
        let [is_beyond, has_reached] = [lead.plus(-1), lead].map(|it| self.evolution.solver.at_least_zero(it));
        if last_column.is_zero() {
            return Some(has_reached);
        }
        let is_further = self.evolution.solver.at_least(&column, &last_column);
        Some(is_beyond.or(has_reached.and(self.linearized(&is_further, obligations, site))))
    }
}
