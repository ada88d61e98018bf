//! Discharges the obligations of the values that the model uses: by a proof, or else by an assumption.

use super::Blocked;
use super::obligation::{Obligation, ObligationId, Obligations, Purpose, Reason, User};
use super::speculation::Stop;
use super::{Code, DetectionContext, DomainId, Obstacle, Role};
use crate::affine::{Conjunction, Formula, Linear, Violation};
use crate::cfg::Node;
use crate::ir::{BlockId, ValueId};

/// A wrap that sizes up to this can reach is modelled, not assumed away.
const MIN_SIZE: i128 = 255;

/// What becomes of a run in which a value wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wrap {
    /// It goes on, so no small bound may be assumed to keep the value from wrapping.
    IsDefined,
    /// The value decides a loop's end or an error path, and the run is unlikely to be meant.
    IsFatal,
}

impl DetectionContext<'_> {
    /// Discharges the obligations of a branch or a loop.
    pub(super) fn discharge_control(
        &mut self,
        obligations: &Obligations,
        domain: DomainId,
        user: User,
    ) -> Result<(), Stop> {
        for id in obligations.iter() {
            match self.evolution.obligations.get(id) {
                Obligation::Holds { pinned: Some(node), .. } if !self.domain_of.contains_key(node) => {
                    self.ledger.deferred.push((id, user))
                }
                _ => self.discharge_for(id, domain, user)?,
            }
        }
        Ok(())
    }

    pub(super) fn discharge_deferred(&mut self) -> Result<(), Stop> {
        for (id, user) in std::mem::take(&mut self.ledger.deferred) {
            self.discharge_for(id, DomainId(0), user)?;
        }
        Ok(())
    }

    fn discharge_for(&mut self, id: ObligationId, domain: DomainId, user: User) -> Result<(), Stop> {
        let loops = self.scope.facts.flow.loops;
        let wrap = match user {
            User::Control(Node::Block(block)) => {
                let stays = |&next: &BlockId| loops.innermost(block).is_none_or(|around| loops.contains(around, next));
                let is_exit = !self.scope.facts.regions.successors(block).iter().all(stays);
                if is_exit { Wrap::IsFatal } else { Wrap::IsDefined }
            }
            User::Control(Node::Loop(_)) | User::Check(_) => Wrap::IsFatal,
        };
        self.discharge(id, domain, wrap).or_else(|reason| self.give_up(reason, user))
    }

    /// Discharges one obligation of a value that is used on `domain`.
    pub(super) fn discharge(&mut self, id: ObligationId, domain: DomainId, wrap: Wrap) -> Result<(), Reason> {
        let (formula, reason, domain) = match *self.evolution.obligations.get(id) {
            Obligation::Invariant(load) => {
                if !self.invariant_loads.contains(&load) {
                    self.invariant_loads.push(load);
                }
                return Ok(());
            }
            Obligation::Holds { ref formula, reason, pinned: None } => (formula, reason, domain),
            Obligation::Holds { ref formula, reason, pinned: Some(node) } => match self.domain_of.get(&node) {
                Some(&pinned) => (formula, reason, pinned),
                // It lies in a loop that never runs.
                None => return Ok(()),
            },
        };
        if !self.ledger.discharged.contains(&(id, domain)) {
            let key = (formula.clone(), domain);
            if !self.ledger.formulas.contains(&key) {
                let violations =
                    self.tolerable_violations_of(&key.0, domain, &Conjunction::default(), reason).ok_or(reason)?;
                let is_cramped = |violation| self.evolution.solver.caps_sizes_below(violation, MIN_SIZE);
                let wraps = (reason.purpose == Purpose::NoRounding
                    || reason.purpose == Purpose::NoWrap && wrap == Wrap::IsDefined)
                    && violations.iter().any(is_cramped);
                if wraps || !self.assume_unless_withdrawn(&violations, reason) {
                    return Err(reason);
                }
            }
            self.ledger.formulas.insert(key);
            self.ledger.discharged.insert((id, domain));
        }
        Ok(())
    }

    /// Whether an obligation of a value holds wherever that is defined, with no new assumption.
    pub(super) fn is_proven(&mut self, id: ObligationId, value: ValueId) -> bool {
        let Obligation::Holds { formula, pinned, .. } = self.evolution.obligations.get(id).clone() else {
            return false;
        };
        let node = pinned.or(self.scope.function[value].block.map(Node::Block));
        node.and_then(|node| self.domain_of.get(&node).copied()).is_some_and(|domain| {
            self.ledger.discharged.contains(&(id, domain)) || self.proves(&formula, domain, &Conjunction::default())
        })
    }

    /// Starts again with the wrap modelled, unless that has been tried.
    pub(super) fn retry_wrapping(&mut self, reason: Reason) -> Result<(), Stop> {
        if matches!(reason.purpose, Purpose::NoRounding | Purpose::NotNegative | Purpose::LastChunk | Purpose::Headroom)
        {
            return self.withdraw(reason);
        } else if reason.purpose == Purpose::NoWrap && !self.failed.wrapping.contains(&reason.site) {
            self.failed.wrapping.push(reason.site);
            return Err(Stop::Retry);
        }
        Ok(())
    }

    /// Starts again without an assumption, unless that has been tried.
    pub(super) fn withdraw(&mut self, reason: Reason) -> Result<(), Stop> {
        if self.failed.withdrawn.contains(&reason) {
            return Ok(());
        }
        self.failed.withdrawn.push(reason);
        self.failed.wrapping.extend((reason.purpose == Purpose::NoWrap).then_some(reason.site));
        Err(if matches!(reason.purpose, Purpose::WithinRow | Purpose::Stride) { Stop::Reshape } else { Stop::Retry })
    }

    fn give_up(&mut self, reason: Reason, user: User) -> Result<(), Stop> {
        self.retry_wrapping(reason)?;
        let facts = self.scope.facts;
        let cause = (reason.purpose != Purpose::Termination).then(|| reason.cause());
        match user {
            User::Check(block) => {
                self.reject(Obstacle::to_deciding(facts, Code::DataDependentCheck, Blocked { block, cause }))
            }
            User::Control(node) => {
                let block = match node {
                    Node::Loop(id) => {
                        facts.regions.loop_exits(id).first().map_or(facts.flow.loops.header(id), |edge| edge.0)
                    }
                    Node::Block(block) => block,
                };
                Err(self.retry_boxed(Some(node), facts.regions.level(node), Blocked { block, cause }))
            }
        }
    }

    /// Proves or assumes that a formula holds on part of a domain. False, with nothing assumed, if neither will do.
    pub(super) fn ensure(&mut self, formula: &Formula, domain: DomainId, within: &Conjunction, reason: Reason) -> bool {
        let violations = self.tolerable_violations_of(formula, domain, within, reason);
        violations.is_some_and(|violations| self.assume_unless_withdrawn(&violations, reason))
    }

    /// What must be ruled out for a formula to hold, if that leaves the runs that matter.
    fn tolerable_violations_of(
        &mut self,
        formula: &Formula,
        domain: DomainId,
        within: &Conjunction,
        reason: Reason,
    ) -> Option<Vec<Violation>> {
        let violations = match formula {
            // Which of two arrays comes first is anybody's guess, so neither side may be taken for a guard.
            Formula::Either(sides) if reason.purpose == Purpose::RuntimeCheck => {
                let alternatives = sides.iter().filter_map(|side| self.violations(side, domain, within)).collect();
                self.evolution.solver.any_of(alternatives)
            }
            _ => self.violations(formula, domain, within),
        }?;
        let is_tolerable = |violation: &Violation| match reason.purpose {
            Purpose::SteadyStep => false,
            Purpose::NoError | Purpose::Termination | Purpose::RuntimeCheck | Purpose::Headroom => {
                !violation.set().is_universe()
            }
            _ => !self.evolution.solver.is_trivialising(violation),
        };
        violations.iter().all(is_tolerable).then_some(violations)
    }

    /// The parameter values for which a formula may fail on part of a domain.
    pub(super) fn violations(
        &mut self,
        formula: &Formula,
        domain: DomainId,
        within: &Conjunction,
    ) -> Option<Vec<Violation>> {
        let mut found = Vec::new();
        if !self.proves_on_hull(formula, domain, within) {
            for disjunct in &self.domains[domain.0] {
                if let Some(points) = self.evolution.solver.narrowed(disjunct, within) {
                    found.extend(self.evolution.solver.refutations(&points, formula)?);
                }
            }
        }
        Some(found)
    }

    /// Whether a formula has no [`Self::violations`].
    pub(super) fn proves(&mut self, formula: &Formula, domain: DomainId, within: &Conjunction) -> bool {
        self.proves_on_hull(formula, domain, within)
            || self.domains[domain.0].disjuncts().iter().all(|disjunct| {
                let solver = &mut self.evolution.solver;
                solver.narrowed(disjunct, within).is_none_or(|points| solver.proves(&points, formula))
            })
    }

    /// One proof may serve all the parts of a domain.
    fn proves_on_hull(&mut self, formula: &Formula, domain: DomainId, within: &Conjunction) -> bool {
        *formula == Formula::TRUE
            || self.domain(domain).disjuncts().len() > 2
                && self.evolution.solver.proves(&self.hulls[domain.0].and(within), formula)
    }

    /// A violation without its constraints on the distance between two arrays, if that leaves the runs that matter. Either array may
    /// come first in a real run.
    fn wherever_arrays_lie(&self, violation: &Violation) -> Option<Violation> {
        let evolution = &self.evolution;
        let is_gap =
            |var| evolution.parameters.role(var) == Some(Role::Distance) && !evolution.distances.lengths.contains(&var);
        let mut widened = violation.clone();
        let stays = |constraint: &Linear| constraint.is_extreme() || !constraint.vars().all(is_gap);
        widened.causes.retain(stays);
        widened.guards.retain(stays);
        (!evolution.solver.is_trivialising(&widened)).then_some(widened)
    }

    /// Rules the violations out, unless an earlier attempt found that real runs have them.
    pub(super) fn assume_unless_withdrawn(&mut self, violations: &[Violation], reason: Reason) -> bool {
        if !violations.is_empty() && self.failed.withdrawn.contains(&reason) {
            return false;
        }
        for violation in violations {
            let widened = matches!(reason.purpose, Purpose::Termination | Purpose::NoWrap)
                .then(|| self.wherever_arrays_lie(violation));
            let violation = widened.flatten().unwrap_or_else(|| violation.clone());
            self.evolution.premises.assumptions.exclude(&mut self.evolution.solver, &violation, reason);
        }
        true
    }
}
