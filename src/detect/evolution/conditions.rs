//! When an `i1` is true.

use super::arithmetic::apply;
use super::parameters::Role;
use super::readings::WIDE_BITS;
use super::{Exact, ScalarEvolution, Scope, Sign, Term, Truth};
use crate::affine::{Conjunction, Formula, Interval, Poly, Solver, Undecided};
use crate::detect::obligation::Purpose;
use crate::detect::{Cause, Flaw};
use crate::ir::{BinaryOp, Flags, Op, Predicate, ValueId};

const MAX_ATOMS: usize = 160;
/// A condition from before the region that is longer than this is left as one parameter.
const MAX_OUTSIDE_ATOMS: usize = 8;

/// Turns comparisons and logic into formulas.
pub(in crate::detect) struct Conditions<'e, 'a> {
    pub(super) scope: Scope<'a>,
    pub(super) evolution: &'e mut ScalarEvolution<'a>,
}

impl<'a> ScalarEvolution<'a> {
    pub(in crate::detect) fn conditions(&mut self) -> Conditions<'_, 'a> {
        Conditions { scope: self.scope, evolution: self }
    }
}

impl Conditions<'_, '_> {
    pub(super) fn truth(&mut self, id: ValueId) -> Truth {
        if let Some(truth) = self.evolution.memo.truths.get(id).filter(|_| !self.evolution.demand.is_frozen) {
            return truth.clone();
        }
        let computed = match (self.scope.is_logic(id), self.scope.is_inside(id)) {
            (false, _) => None,
            (true, true) => match self.evolution.deeper(|evolution| evolution.conditions().computed_truth(id)) {
                Some(truth) if has_at_most(&truth.formula, MAX_ATOMS) => Some(truth),
                _ => Some(self.unknown_truth(Flaw::TooComplex.of(id))),
            },
            (true, false) => self
                .evolution
                .expanded(|evolution| Some(evolution.conditions().computed_truth(id)))
                .filter(|truth| self.is_plain(truth)),
        };
        let truth = computed.unwrap_or_else(|| {
            let term = self.evolution.term(id);
            self.truth_of(&term, id)
        });
        if self.evolution.demand.is_frozen {
            truth
        } else {
            self.evolution.memo.truths.put(id, self.scope.function[id].block, truth)
        }
    }

    fn is_plain(&self, truth: &Truth) -> bool {
        let is_awkward = |var| {
            self.evolution.solver.depth(var) > 0
                || matches!(self.evolution.parameters.role(var), Some(Role::ExactDistance))
        };
        let joins_flags = !has_at_most(&truth.formula, 1)
            && !self.evolution.solver.formula_involves(&truth.formula, &|var| !self.evolution.solver.is_flag(var));
        !joins_flags
            && has_at_most(&truth.formula, MAX_OUTSIDE_ATOMS)
            && truth.obligations.iter().len() <= 4
            && !self.evolution.solver.formula_involves(&truth.formula, &is_awkward)
    }

    fn truth_of(&mut self, term: &Term, id: ValueId) -> Truth {
        let read = self.evolution.read(term, 1, Sign::Signed, id);
        self.ordered(Predicate::Slt, &read, &Term::number(0))
    }

    pub(super) fn operand_truth(&mut self, user: ValueId, position: usize) -> Truth {
        let (id, loops) = (self.scope.function[user].operands[position], self.scope.facts.flow.loops);
        let home =
            self.scope.function[id].block.filter(|_| self.scope.is_inside(id)).and_then(|block| loops.innermost(block));
        match (home, self.scope.function[user].block) {
            (Some(home), Some(block)) if !loops.contains(home, block) => {
                let term = self.evolution.operand(user, position);
                self.truth_of(&term, id)
            }
            _ => self.truth(id),
        }
    }

    pub(super) fn computed_truth(&mut self, id: ValueId) -> Truth {
        match self.scope.function[id].op {
            Op::ICmp(predicate) => self.comparison(id, predicate),
            Op::FCmp(outcomes) => {
                self.float_comparison(id, outcomes).unwrap_or_else(|| self.unknown_truth(Flaw::Data.of(id)))
            }
            Op::Cast(_) => self.lowest_bit(id),
            Op::Freeze => self.evolution.frozen(|evolution| evolution.conditions().operand_truth(id, 0)),
            Op::ExtractValue(_) => self.overflow(id),
            Op::Select => {
                let (test, then, otherwise) =
                    (self.operand_truth(id, 0), self.operand_truth(id, 1), self.operand_truth(id, 2));
                self.conditional(test, then, otherwise)
            }
            Op::Binary(op) => {
                let (first, second) = (self.operand_truth(id, 0), self.operand_truth(id, 1));
                match op {
                    BinaryOp::And => self.conditional(first, second, Formula::FALSE.into()),
                    BinaryOp::Or => self.conditional(first, Formula::TRUE.into(), second),
                    _ => self.conditional(first, second.negated(), second),
                }
            }
            _ => self.operand_truth(id, 0),
        }
    }

    fn conditional(&mut self, test: Truth, then: Truth, otherwise: Truth) -> Truth {
        let mut obligations = test.obligations.union(&self.evolution.guarded(&then.obligations, &test.formula));
        if !otherwise.obligations.is_empty() {
            obligations.add_all(&self.evolution.guarded(&otherwise.obligations, &!&test.formula));
        }
        Truth { formula: test.formula.choose(then.formula, otherwise.formula), obligations }
    }

    fn unknown_truth(&mut self, cause: Cause) -> Truth {
        Formula::AtLeastZero(self.evolution.unknowns.add(&mut self.evolution.solver, cause, Interval::signed(1))).into()
    }

    fn lowest_bit(&mut self, id: ValueId) -> Truth {
        let term = self.evolution.operand(id, 0);
        let bit = self.evolution.mapped(&term, id, |this, piece| {
            let is_bit = this.flags(id).contains(Flags::NUW) && piece.exact != Exact::NEITHER;
            Some((
                if is_bit { -&piece.value } else { -&this.solver.modulo(&piece.value, 2)? },
                Exact::only(Sign::Signed),
            ))
        });
        bit.map_or_else(Err, |bit| Ok(self.truth_of(&bit, id))).unwrap_or_else(|cause| self.unknown_truth(cause))
    }

    fn overflow(&mut self, id: ValueId) -> Truth {
        let Some((call, op, sign)) = self.scope.checked_operation(id) else {
            return self.unknown_truth(Flaw::Data.of(id));
        };
        let bits = self.scope.bits(self.scope.function[call].operands[0]);
        let [a, b] = [0, 1].map(|position| {
            let term = self.evolution.operand(call, position);
            self.evolution.read(&term, bits, sign, id)
        });
        let (min, max) = sign.limits(bits);
        self.by_cases(&a, &b, |solver, left, right| !&solver.between(min, &apply(op, left, right), max))
    }

    fn comparison(&mut self, id: ValueId, mut predicate: Predicate) -> Truth {
        let (a, b) = (self.evolution.operand(id, 0), self.evolution.operand(id, 1));
        let left = self.scope.function[id].operands[0];
        if self.scope.function[left].ty.is_pointer() {
            return self.evolution.compare_pointers(predicate, &a, &b, self.scope.bits(left), id);
        }
        if let Some(truth) =
            self.evolution.unknowns.cause_among(a.vars()).and_then(|_| self.union_test(id, predicate, &b))
        {
            return truth;
        }
        if self.evolution.flags(id).contains(Flags::SAMESIGN)
            && !(a.is_exact(Sign::Unsigned) && b.is_exact(Sign::Unsigned))
        {
            predicate = as_signed(predicate);
        }
        self.compare(predicate, &a, &b, self.scope.bits(left), id)
    }

    fn float_comparison(&mut self, id: ValueId, outcomes: u8) -> Option<Truth> {
        let (a, b) = (self.evolution.dyadic(id, 0)?, self.evolution.dyadic(id, 1)?);
        let lead = self.evolution.dyadic_sum(&a, &b, -1)?.numerator;
        Some(self.by_cases(&lead, &Term::number(0), |solver, lead, _| {
            let [is_equal, is_greater, is_less] = [1, 2, 4].map(|outcome| outcomes & outcome != 0);
            let beyond = |sign| solver.at_least_zero(lead.scaled(sign).plus(-1));
            // A set that includes equality is stated by what it leaves out, which keeps `<=` one constraint.
            let sides = [(is_greater, 1), (is_less, -1)].into_iter().filter(|side| side.0 != is_equal);
            let either = sides.fold(Formula::FALSE, |any, (_, sign)| any.or(beyond(sign)));
            if is_equal { !&either } else { either }
        }))
    }

    /// The optimiser folds two tests for zero, for a sign or against a power of two into one test of `x | y`.
    fn union_test(&mut self, id: ValueId, predicate: Predicate, against: &Term) -> Option<Truth> {
        let both_must_pass = match (predicate, against.only()?.as_constant()?) {
            (Predicate::Eq, 0) | (Predicate::Sgt, -1) => true,
            (Predicate::Ne | Predicate::Slt, 0) => false,
            (Predicate::Ult | Predicate::Uge, limit @ 1..) if limit.count_ones() == 1 => predicate == Predicate::Ult,
            (Predicate::Ule | Predicate::Ugt, mask @ 0..) if (mask + 1).count_ones() == 1 => {
                predicate == Predicate::Ule
            }
            _ => return None,
        };
        let (function, mut whole) = (self.scope.function, Truth::from(Formula::Constant(both_must_pass)));
        let is_union =
            |part: ValueId| function[part].op == Op::Binary(BinaryOp::Or) && function[part].block == function[id].block;
        let mut unions = vec![Some(function[id].operands[0]).filter(|&part| is_union(part))?];
        for _ in 0..MAX_OUTSIDE_ATOMS {
            let Some(union) = unions.pop() else { return Some(whole) };
            for (position, &part) in function[union].operands.iter().enumerate() {
                let term = self.evolution.operand(union, position);
                if is_union(part) && self.evolution.unknowns.cause_among(term.vars()).is_some() {
                    unions.push(part);
                    continue;
                }
                let Truth { formula, obligations } = self.compare(predicate, &term, against, self.scope.bits(part), id);
                whole.obligations.add_all(&obligations);
                whole.formula = if both_must_pass { whole.formula.and(formula) } else { whole.formula.or(formula) };
            }
        }
        None
    }

    pub(super) fn compare(&mut self, predicate: Predicate, a: &Term, b: &Term, bits: u32, site: ValueId) -> Truth {
        use Predicate::*;
        let sign = match predicate {
            Eq => return self.equal(a, b, bits, site),
            Ne => return self.equal(a, b, bits, site).negated(),
            Ugt | Ule => return self.compare(predicate.swapped(), b, a, bits, site),
            Uge => return self.compare(Ult, a, b, bits, site).negated(),
            Ult if bits < WIDE_BITS || self.evolution.failed.wrapping.contains(&site) => Sign::Unsigned,
            Ult if a.is_exact(Sign::Unsigned) && b.is_exact(Sign::Unsigned) => Sign::Unsigned,
            Ult => return self.below(a, b, bits, site),
            Slt | Sle | Sgt | Sge => Sign::Signed,
        };
        let (a, b) = (self.evolution.read(a, bits, sign, site), self.evolution.read(b, bits, sign, site));
        self.ordered(predicate, &a, &b)
    }

    /// An unsigned `<`, stated on signed values so that a range check needs no assumption.
    fn below(&mut self, a: &Term, b: &Term, bits: u32, site: ValueId) -> Truth {
        for (size, other) in [(a, b), (b, a)] {
            if !self.evolution.is_invariant(other) && self.evolution.unknowns.cause_among(other.vars()).is_none() {
                self.evolution.presume_natural(size, bits, site);
            }
        }
        let is_natural = |term: &Term| {
            term.pieces.iter().all(|piece| {
                piece.exact.unsigned
                    || (piece.exact.signed && self.evolution.solver.interval(&piece.value).is_at_least(0))
            })
        };
        if is_natural(a) && is_natural(b) {
            return self.ordered(Predicate::Ult, a, b);
        }
        let (a, b) =
            (self.evolution.read(a, bits, Sign::Signed, site), self.evolution.read(b, bits, Sign::Signed, site));
        self.by_cases(&a, &b, |solver, left, right| {
            let is_less = solver.at_least(right, &left.plus(1));
            let [is_low, bound_is_high] =
                [left.clone(), right.subtracted_from(-1)].map(|poly| solver.at_least_zero(poly));
            match bound_is_high {
                Formula::FALSE => is_low.and(is_less),
                _ => bound_is_high.clone().choose(is_low.clone().or(is_less.clone()), is_low.and(is_less)),
            }
        })
    }

    /// Compares the polynomials as they stand.
    pub(super) fn ordered(&mut self, predicate: Predicate, a: &Term, b: &Term) -> Truth {
        self.by_cases(a, b, |solver, left, right| match as_signed(predicate) {
            Predicate::Slt => solver.at_least(right, &left.plus(1)),
            Predicate::Sle => solver.at_least(right, left),
            Predicate::Sgt => solver.at_least(left, &right.plus(1)),
            _ => solver.at_least(left, right),
        })
    }

    fn by_cases(&mut self, a: &Term, b: &Term, mut test: impl FnMut(&Solver, &Poly, &Poly) -> Formula) -> Truth {
        let cases = self
            .evolution
            .pairs(a, b)
            .into_iter()
            .map(|(when, left, right)| (when, test(&self.evolution.solver, &left.value, &right.value)));
        Truth { formula: Formula::cases(cases.collect()), obligations: a.obligations.union(&b.obligations) }
    }

    fn equal(&mut self, a: &Term, b: &Term, bits: u32, site: ValueId) -> Truth {
        let mut obligations = a.obligations.union(&b.obligations);
        let mut cases: Vec<(Conjunction, Formula)> = Vec::new();
        for (when, left, right) in self.evolution.pairs(a, b) {
            let mut gap = &left.value - &right.value;
            let folded = self.evolution.with_distances(&gap, bits);
            if folded.is_some() || left.exact.and(right.exact) == Exact::NEITHER {
                gap = folded.unwrap_or(gap).reduced(bits);
                let is_within_a_lap = self.evolution.solver.between(1 - (1 << bits), &gap, (1 << bits) - 1);
                let wraps =
                    (bits < 8 || self.evolution.failed.wrapping.contains(&site)) && is_within_a_lap != Formula::TRUE;
                if let Some(cause) =
                    self.evolution.unknowns.cause_among(gap.vars()).filter(|_| is_within_a_lap != Formula::TRUE)
                {
                    gap = self.evolution.unknowns.add(&mut self.evolution.solver, cause, Interval::default());
                } else if let Some(remainder) = wraps.then(|| self.evolution.solver.modulo(&gap, 1 << bits)).flatten() {
                    gap = remainder;
                } else {
                    let formula = (!&self.evolution.solver.within(&when)).or(is_within_a_lap);
                    self.evolution.obligations.require(&mut obligations, formula, Purpose::NoWrap.at(site));
                }
            }
            cases.push((when, self.evolution.solver.between(0, &gap, 0)));
        }
        Truth { formula: Formula::cases(cases), obligations }
    }

    /// The root of a condition's failure to become a set.
    pub(super) fn undecided(&self, why: &Undecided, condition: ValueId) -> Cause {
        match why {
            Undecided::NotAffine(poly) => {
                self.evolution.unknowns.cause_among(poly.vars()).unwrap_or(Flaw::NotAffine.of(condition))
            }
            Undecided::TooComplex => Flaw::TooComplex.of(condition),
        }
    }
}

fn has_at_most(formula: &Formula, mut atoms: usize) -> bool {
    !formula.any_atom(&mut |_| atoms.checked_sub(1).map(|left| atoms = left).is_none())
}

fn as_signed(predicate: Predicate) -> Predicate {
    match predicate {
        Predicate::Ult => Predicate::Slt,
        Predicate::Ule => Predicate::Sle,
        Predicate::Ugt => Predicate::Sgt,
        Predicate::Uge => Predicate::Sge,
        other => other,
    }
}
