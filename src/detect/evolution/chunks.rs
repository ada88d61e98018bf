//! The bounds of chunks whose size is known only at run time.

use smallvec::smallvec;

use super::{ScalarEvolution, Term, Truth};
use crate::affine::{Conjunction, Formula, Poly, Var, VarKind};
use crate::detect::obligation::Purpose;
use crate::ir::{BinaryOp, Op, ValueId};

impl ScalarEvolution<'_> {
    /// A choice such as `min(first + width, n)` in a loop over chunks of that width.
    ///
    /// In the last chunk the counter is a parameter, so the length of that chunk is one too.
    pub(super) fn clipped_chunk(&mut self, truth: &Truth, then: &Term, otherwise: &Term, id: ValueId) -> Option<Term> {
        let ([then_piece], [other_piece]) = (&then.pieces[..], &otherwise.pieces[..]) else { return None };
        let reason = Purpose::LastChunk.at(id);
        if !self.premises.may_assume || self.failed.withdrawn.contains(&reason) || then.base != otherwise.base {
            return None;
        }
        let lead = &then_piece.value - &other_piece.value;
        let (step, steps, _) = self.in_multiples(&lead)?;
        let rises = steps.terms().iter().find(|term| self.solver.varies(&term.0))?.1 > 0;
        // It is negative in each full chunk.
        let excess = if rises { lead.clone() } else { -&lead };
        let (steps, rest) = excess.divided_by(&step);
        let span = rest.subtracted_from(-1);
        if !self.counts_chunks(&span, &step) {
            return None;
        }
        let (test, picks_greater) = comparison_of(&truth.formula, &lead)?;
        self.presume_positive(&step, reason)?;
        let last = Poly::var(self.last_chunk(&span, &step)?);
        let beyond_last = (&steps - &last).plus(-1);
        let is_last = self.solver.constraint(&beyond_last)?;
        let overhang = (&(&step * &last.plus(1)) - &span).plus(-1);

        let full = if picks_greater == rises { &other_piece.value } else { &then_piece.value };
        let clipped = if picks_greater { full + &overhang } else { full - &overhang };
        let (exact, bits) = (then_piece.exact.and(other_piece.exact), self.scope.bits(id));
        let pieces = smallvec![
            self.piece(Conjunction::default().with(is_last.complement()), full.clone(), exact, bits),
            self.piece(Conjunction::default().with(is_last), clipped, exact, bits),
        ];
        let mut obligations = truth.obligations.union(&then.obligations).union(&otherwise.obligations);
        // An unsigned comparison also asks for signs, which must not decide it.
        let is_decisive = decided(&truth.formula, &test, true).and(!&decided(&truth.formula, &test, false));
        self.obligations.require(&mut obligations, self.solver.at_least_zero(-&beyond_last).and(is_decisive), reason);
        Some(Term { pieces: self.merged(pieces)?, base: then.base, obligations })
    }

    /// The quotient of a span by a step that is known to be positive. The solver learns the bounds of the remainder.
    pub(super) fn last_chunk(&mut self, span: &Poly, step: &Poly) -> Option<Var> {
        let last = self.quotient(span.clone(), step.clone());
        let remainder = span - &(step * &Poly::var(last));
        let facts = [self.solver.constraint(&remainder)?, self.solver.constraint(&(step - &remainder).plus(-1))?];
        facts.iter().for_each(|fact| self.solver.learn(fact));
        Some(last)
    }

    /// Whether the region already divides this span into steps, as the trip count of a loop over chunks does.
    fn counts_chunks(&mut self, span: &Poly, step: &Poly) -> bool {
        let function = self.scope.function;
        let sources = self.solver.vars().filter_map(|var| Some(self.parameters.get(var)?.source));
        let divisions: Vec<_> =
            sources.filter(|&id| matches!(function[id].op, Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv))).collect();
        self.solver.find(&VarKind::Quotient(span.clone(), step.clone())).is_some()
            || divisions.into_iter().any(|division| {
                let (dividend, divisor) = (self.operand(division, 0), self.operand(division, 1));
                divisor.only() == Some(step)
                    && dividend.only().is_some_and(|it| (it - span).divided_by(step).1.is_zero())
            })
    }
}

/// The comparison in a formula that tests the sign of `lead`, either way at 0, and whether it holds above 0.
fn comparison_of(formula: &Formula, lead: &Poly) -> Option<(Poly, bool)> {
    let mut found = None;
    formula.any_atom(&mut |test| {
        let is_near = |gap: Poly| matches!(gap.as_constant(), Some(-1 | 0));
        let rises = is_near(test - lead);
        found = (rises || is_near(test + lead)).then(|| (test.clone(), rises));
        found.is_some()
    });
    found
}

/// The formula, given the outcome of one comparison.
fn decided(formula: &Formula, test: &Poly, outcome: bool) -> Formula {
    match formula {
        Formula::AtLeastZero(poly) if poly == test => Formula::Constant(outcome),
        _ => formula.map_parts(|part| decided(part, test, outcome)),
    }
}
