//! Finds the values that follow from counters and parameters, and so carry no dependence.

use rustc_hash::FxHashSet;

use super::obligation::{Obligation, Purpose};
use super::{DetectionContext, Step};
use crate::affine::{Monomial, Poly};
use crate::cfg::{LoopId, Node};
use crate::facts::Effect;
use crate::ir::{BinaryOp, Op, Scalar, Type, ValueId};

/// A longer search for data gives up, and takes some to be there.
const MAX_FOLLOWED: usize = 256;

impl DetectionContext<'_> {
    pub(super) fn find_recomputable_values(&mut self) {
        let (function, region, mut blocks) = (self.scope.function, self.scope.region, Vec::new());
        Step::for_each_block(&self.steps, &mut |block, _, _| blocks.extend(region.contains(block).then_some(block)));
        self.recomputable.reserve(blocks.iter().map(|&block| function[block].instructions.len()).sum());
        for &id in blocks.iter().flat_map(|&block| &function[block].instructions) {
            if self.follows_from_counters(id) {
                self.recomputable.insert(id);
            }
        }
        for id in self.affine_loops.clone() {
            if let Some(induction) = self.source_counter(id) {
                self.source_counters.insert(id, induction);
            }
            let phis = function.phis(self.scope.facts.flow.loops.header(id)).filter(|_| function.debug.is_some());
            let steps: Vec<_> = phis.filter_map(|phi| Some((phi, self.constant_step(phi, id)?))).collect();
            self.constant_steps.extend(steps);
        }
    }

    fn constant_step(&mut self, phi: ValueId, id: LoopId) -> Option<i128> {
        let is_known = self.recomputable.contains(&phi) && self.scope.function[phi].ty.word_bits().is_some();
        let (term, counter) = (is_known.then(|| self.evolution.term(phi))?, self.evolution.counter(id));
        let step = term.only()?.coefficient(&Monomial::of(counter));
        let rest = term.only()? - &Poly::var(counter).scaled(step);
        (step != 0 && !self.evolution.solver.mentions(rest.vars(), counter)).then_some(step)
    }

    /// Whether a statement that uses the value needs no scalar for it.
    pub fn is_recomputable(&self, id: ValueId) -> bool {
        !self.scope.is_inside(id) || self.recomputable.contains(&id)
    }

    /// Whether a value is the row or the column of a collapsed loop, and so needs no division.
    pub fn is_row_or_column(&self, id: ValueId) -> bool {
        !self.scope.facts.normalized.strips.is_empty() && self.source_counters.values().any(|counter| counter.0 == id)
    }

    /// Operands come first in the order of the steps, except at the phis of loop headers.
    fn follows_from_counters(&mut self, id: ValueId) -> bool {
        let value = &self.scope.function[id];
        let is_integral = matches!(value.ty, Type::Scalar(scalar) | Type::Vector { element: scalar, .. } if !matches!(scalar, Scalar::Float(_)));
        match value.op {
            Op::Load => self.invariant_loads.contains(&id),
            Op::Phi(_) if matches!(value.ty, Type::Vector { .. }) => is_integral && self.is_vector_counter(id),
            Op::Phi(_) => is_integral && self.has_closed_form(id),
            _ if self.scope.facts.effect(id) != Effect::None => false,
            _ => {
                let is_checked_sum = matches!((&value.op, value.ty), (Op::Call(_), Type::Aggregate { .. }));
                (is_integral || is_checked_sum) && value.operands.iter().all(|&used| self.is_recomputable(used))
            }
        }
    }

    fn has_closed_form(&mut self, phi: ValueId) -> bool {
        let term = self.evolution.term(phi);
        let is_known = |value: &Poly| {
            self.evolution.unknowns.cause_among(value.vars()).is_none_or(|cause| cause.flaw == super::Flaw::Undefined)
        };
        if self.evolution.unknowns.row_load(&term).is_some() || !term.pieces.iter().all(|piece| is_known(&piece.value))
        {
            return false;
        }
        let mut touches_data = None;
        term.obligations.iter().all(|obligation| match *self.evolution.obligations.get(obligation) {
            Obligation::Invariant(load) => self.invariant_loads.contains(&load),
            // Where an obligation fails, the closed form is wrong. That is harmless only if counters still decide the value.
            Obligation::Holds { reason, .. } => {
                let is_guess = matches!(reason.purpose, Purpose::SteadyStep | Purpose::FieldUntouched);
                !(is_guess || *touches_data.get_or_insert_with(|| self.touches_data(phi)))
                    || self.is_proven(obligation, phi)
            }
        })
    }

    /// Whether any chain of operands leads to a value that the region loads.
    fn touches_data(&self, phi: ValueId) -> bool {
        let (function, mut seen, mut stack) = (self.scope.function, FxHashSet::default(), vec![phi]);
        while let Some(id) = stack.pop() {
            if self.is_recomputable(id) || self.invariant_loads.contains(&id) || !seen.insert(id) {
                continue;
            } else if self.scope.facts.effect(id) != Effect::None || seen.len() > MAX_FOLLOWED {
                return true;
            }
            stack.extend(&function[id].operands);
        }
        false
    }

    /// A vector of counters, to which each iteration adds the same.
    fn is_vector_counter(&self, phi: ValueId) -> bool {
        let (function, loops) = (self.scope.function, self.scope.facts.flow.loops);
        let headed =
            function[phi].block.and_then(|block| loops.headed_by(block)).filter(|id| self.affine_loops.contains(id));
        let steps_back = |&id: &ValueId| {
            let is_step =
                function[id].op == Op::Binary(BinaryOp::Add) && self.is_recomputable(function[id].operands[1]);
            is_step.then(|| function[id].operands[0])
        };
        headed.is_some_and(|id| {
            function.incoming(phi).all(|(from, value)| match loops.contains(id, from) {
                true => std::iter::successors(Some(value), steps_back).any(|earlier| earlier == phi),
                false => self.is_recomputable(value),
            }) && loops.latches(id).len() == 1
        })
    }

    /// The phi that counts a loop's iterations in steps of 1, and its first value. In a collapsed loop, it is the
    /// variable for the row or the column.
    fn source_counter(&mut self, id: LoopId) -> Option<(ValueId, Poly)> {
        let (function, counter) = (self.scope.function, Poly::var(self.evolution.counter(id)));
        let (facts, inner) = (self.scope.facts, self.scope.facts.innermost_strip(id));
        let body = if facts.is_strip(inner) { facts.regions.nodes(Some(inner)) } else { &[] };
        let blocks = body.iter().filter_map(|&node| if let Node::Block(block) = node { Some(block) } else { None });
        let computed = blocks.flat_map(|block| function[block].instructions.iter().copied());
        let mut named: Vec<_> = computed.filter(|&it| facts.normalized.variable_name(it).is_some()).collect();
        named.retain(|&it| {
            self.recomputable.contains(&it)
                && function[it].block.is_some_and(|at| self.closed_form(it, (at, at)).is_some())
        });
        let mut phis: Vec<_> = function.phis(facts.flow.loops.header(id)).collect();
        // Rust's ranges leave a second phi that is one step ahead.
        phis.sort_by_key(|&phi| facts.range_counter(phi).is_none());
        named.into_iter().chain(phis).find_map(|phi| {
            let term = (self.recomputable.contains(&phi) && function[phi].ty.int_bits().is_some())
                .then(|| self.evolution.term(phi))?;
            let (first, solver) = (term.only()? - &counter, &self.evolution.solver);
            let depth = counter.vars().map(|var| solver.depth(var)).max()?;
            let is_plain = first.terms().iter().all(|term| term.0.degree() < 2)
                && first.vars().all(|var| solver.depth(var) < depth);
            (is_plain && first.constant().abs() < 1 << 24 && !first.is_overflowed()).then_some((phi, first))
        })
    }
}
