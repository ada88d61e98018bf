//! Values that stay fixed while the region runs, and so become parameters.

use std::rc::Rc;

use super::parameters::{Parameter, Role};
use super::{Exact, ScalarEvolution, Sign, Term};
use crate::affine::{Interval, Poly, Var};
use crate::detect::obligation::Obligations;
use crate::detect::{Cause, Flaw};
use crate::expression::{Expression, Operator, entry_expression};
use crate::facts::Effect;
use crate::ir::{CastOp, Flags, Op, ValueId, type_name};

/// How far the definition of a value before the region is followed.
pub(super) const MAX_OUTSIDE_DEPTH: u32 = 12;
const MAX_EXPRESSION_SIZE: usize = 80;
/// A larger factor suggests a hash, which wraps on purpose.
const MAX_PLAUSIBLE_FACTOR: u128 = 1 << 24;

impl ScalarEvolution<'_> {
    /// A value from before the region. It is spelled out where that is simple, which relates it to the others.
    pub(super) fn outside(&mut self, id: ValueId) -> Result<Term, Cause> {
        // What it was forwarded from need not be in memory any more when a later region starts.
        if self.scope.function[id].flags.contains(Flags::FORWARDED) {
            return self.named(id).ok_or(Flaw::Unnamed.of(id));
        }
        let is_expandable = self.scope.bits(id) > 1 && !self.failed.wrapping.contains(&id);
        let expanded = match self.scope.function[id].op {
            _ if !is_expandable => None,
            // However deep it lies, an extension must not become a second parameter for one number.
            Op::Cast(_) => self.operation(id).ok(),
            _ => self.expanded(|this| this.operation(id).ok()),
        };
        if let Some(term) = expanded.as_ref().filter(|term| self.is_simple(term, id)) {
            return Ok(term.clone());
        }
        let named = self.named(id).inspect(|term| self.learn_bounds_of_extremum(id, term));
        (named.or(expanded))
            .or_else(|| self.expanded(|this| this.operation(id).ok()))
            .filter(|term| self.is_invariant(term))
            .or_else(|| self.expanded(|this| this.invariant_operation(id)))
            .ok_or(Flaw::Unnamed.of(id))
    }

    pub(super) fn expanded<T>(&mut self, expand: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.demand.outside_depth += 1;
        let result = (self.demand.outside_depth <= MAX_OUTSIDE_DEPTH).then(|| expand(self)).flatten();
        self.demand.outside_depth -= 1;
        result
    }

    fn is_simple(&self, term: &Term, id: ValueId) -> bool {
        let is_modest = |poly: &Poly| {
            // A later shift may drop the top bits, in which the optimiser then leaves anything.
            let poly = poly.reduced(if self.scope.bits(id) == 64 { 58 } else { 128 });
            poly.terms().len() <= 16
                && poly.terms().iter().all(|t| t.0.degree() == 0 || t.1.unsigned_abs() <= MAX_PLAUSIBLE_FACTOR)
        };
        // The trip count of a rotated loop is often `max(n, 1)`, and the guard of the loop then decides which.
        let is_trip_count = || match self.scope.extremum(id) {
            Some((Operator::SMax | Operator::UMax, [_, least])) => {
                self.scope.function.constant(self.scope.function[id].operands[least]).is_some_and(|it| it > 0)
            }
            Some(_) => false,
            None => matches!(self.scope.function[id].op, Op::Binary(_) | Op::Cast(_)),
        };
        self.is_invariant(term)
            && term.obligations.iter().len() <= 8
            && (term.base.is_some() || term.pieces.iter().all(|piece| is_modest(&piece.value)))
            && (term.base.is_some() || term.pieces.len() == 1 || (term.pieces.len() <= 3 && is_trip_count()))
    }

    /// The parameter that stands for just this value, if the input can name it on entry.
    pub(super) fn named(&mut self, id: ValueId) -> Option<Term> {
        let (module, function) = (self.scope.facts.flow.module, self.scope.function);
        let expression = match function[id].op {
            Op::Cast(CastOp::IntToPtr) if function[id].block.is_none() => {
                let address =
                    function.constant(function[id].operands[0]).filter(|&address| (0..1 << 63).contains(&address))?;
                Expression { ty: "ptr".into(), ..Expression::constant(64, address) }
            }
            _ => entry_expression(module, self.scope.facts.normalized, self.scope.region.start, id)
                .filter(|name| name.op != Operator::Load || self.scope.bits(id) <= 64)?,
        };
        let expression = Rc::new(expression);
        self.parameters.note_name(&expression, id);
        let bounds =
            if self.parameters.find(&expression).is_some() { Interval::default() } else { self.scope.entry_range(id) };
        Some(self.parameter_term(expression, id, bounds))
    }

    fn parameter_term(&mut self, expression: Rc<Expression>, source: ValueId, bounds: Interval) -> Term {
        if expression.is_pointer() {
            let base = self.parameter(expression, source, Role::Address, Interval::signed(64));
            return Term { base: Some(base), ..Term::number(0) };
        }
        if self.scope.bits(source) == 1 {
            let byte = Rc::unwrap_or_clone(expression).resized(8, Operator::ZExt);
            let flag = self.parameter(byte.into(), source, Role::Integer, Interval::new(0, 1));
            return Term::plain(Poly::var(flag), Exact::only(Sign::Unsigned));
        }
        let var = self.parameter(expression, source, Role::Integer, bounds);
        Term::plain(Poly::var(var), Exact { signed: true, unsigned: self.solver.bounds(var).is_at_least(0) })
    }

    pub(super) fn parameter(
        &mut self,
        expression: Rc<Expression>,
        source: ValueId,
        role: Role,
        bounds: Interval,
    ) -> Var {
        if let Some(var) = self.parameters.find(&expression) {
            return var;
        }
        let var = self.parameters.add(&mut self.solver, Parameter { expression, source, role }, bounds);
        self.learn_user_facts(var, source, role);
        var
    }

    /// A load from a fixed address. Whether the region writes there is checked once its accesses are known.
    pub(super) fn invariant_load(&mut self, id: ValueId) -> Result<Term, Cause> {
        let bits = self.scope.bits(id);
        if self.scope.facts.effect(id) != Effect::Load || bits > 64 || (!bits.is_multiple_of(8) && bits != 1) {
            return Err(Flaw::Data.of(id));
        }
        let address = self.invariant_address(id).ok_or(Flaw::Data.of(id))?;
        let (base, offset) = address.base.zip(address.only()).ok_or(Flaw::Data.of(id))?;
        if self.failed.row_loads.contains(&id) {
            return Err(Flaw::Data.of(id));
        } else if self.failed.variant_loads.contains(&id)
            || self.stored_addresses.contains(&self.scope.function[id].operands[0])
        {
            return Err(Flaw::Overwritten.of(id));
        }
        let expression = self
            .parameters
            .address(&self.solver, base, offset)
            .unary(Operator::Load, type_name(self.scope.function[id].ty));
        if expression.size() > MAX_EXPRESSION_SIZE {
            return Err(Flaw::TooComplex.of(id));
        }
        // Unoptimised code reads a size before a nest, and again inside it.
        let is_integer = self.scope.function[id].ty.int_bits().is_some();
        let earlier = self.scope.same_load_before(id).filter(|_| is_integer);
        let known = earlier.and_then(|earlier| self.named(earlier));
        let term = known.unwrap_or_else(|| self.parameter_term(expression.into(), id, Interval::signed(bits)));
        let mut term = term.requiring(&address.obligations);
        self.obligations.require_invariance(&mut term.obligations, id);
        Ok(term)
    }

    pub(in crate::detect) fn invariant_address(&mut self, load: ValueId) -> Option<Term> {
        let address = self.operand(load, 0);
        self.is_invariant(&address)
            .then(|| self.read(&address, self.scope.bits(self.scope.function[load].operands[0]), Sign::Signed, load))
    }

    /// An operation on invariant values that has no simpler form than itself.
    pub(super) fn invariant_operation(&mut self, id: ValueId) -> Option<Term> {
        let mut obligations = Obligations::default();
        let expression = self.spelled_out(id, &mut obligations).filter(|it| it.size() <= MAX_EXPRESSION_SIZE)?;
        Some(self.parameter_term(expression.into(), id, Interval::signed(self.scope.bits(id))).requiring(&obligations))
    }

    fn spelled_out(&mut self, id: ValueId, obligations: &mut Obligations) -> Option<Expression> {
        let bits = self.scope.function[id].ty.int_bits()?;
        let (operator, operands) = match self.scope.function[id].op {
            Op::Binary(op) => (op.into(), [0, 1]),
            Op::Cast(cast @ (CastOp::ZExt | CastOp::SExt | CastOp::Trunc)) => {
                let extension = if cast == CastOp::SExt { Operator::SExt } else { Operator::ZExt };
                return Some(self.operand_expression(id, 0, obligations)?.resized(bits, extension));
            }
            _ => self.scope.extremum(id)?,
        };
        let left = self.operand_expression(id, operands[0], obligations)?;
        Some(left.with(operator, self.operand_expression(id, operands[1], obligations)?))
    }

    fn operand_expression(
        &mut self,
        user: ValueId,
        position: usize,
        obligations: &mut Obligations,
    ) -> Option<Expression> {
        let (id, term) = (self.scope.function[user].operands[position], self.operand(user, position));
        if !self.is_invariant(&term) || term.base.is_some() || !self.solver.spend(8) {
            return None;
        }
        let Some(poly) = term.only() else { return self.deeper(|this| this.spelled_out(id, obligations))? };
        obligations.add_all(&term.obligations);
        Some(self.parameters.expression(&self.solver, poly, self.scope.bits(id)))
    }
}
