//! Induction variables: closed forms for the phis of loop headers.
//!
//! A phi gets a placeholder, the value that it takes on the back edges is worked out in terms of that, and the
//! resulting recurrence is solved. What was learnt from the placeholder is then forgotten.

use std::rc::Rc;

use smallvec::smallvec;

use super::{Exact, Piece, Pieces, Role, ScalarEvolution, Scope, Sign, Term};
use crate::affine::{Conjunction, Formula, Interval, Linear, Poly, Set, Var, VarKind};
use crate::cfg::{Edge, LoopId, Node};
use crate::detect::obligation::{Obligations, Purpose};
use crate::detect::{Cause, Flaw};
use crate::ir::{Op, ValueId};

/// One attempt at one phi.
struct Trial<'t> {
    phi: ValueId,
    of_loop: LoopId,
    counter: Var,
    placeholder: Var,
    initial: &'t Term,
}

/// Finds the closed forms of induction variables.
pub(in crate::detect) struct RecurrenceSolver<'e, 'a> {
    pub(super) scope: Scope<'a>,
    pub(super) evolution: &'e mut ScalarEvolution<'a>,
}

impl<'a> ScalarEvolution<'a> {
    pub(in crate::detect) fn recurrences(&mut self) -> RecurrenceSolver<'_, 'a> {
        RecurrenceSolver { scope: self.scope, evolution: self }
    }
}

impl RecurrenceSolver<'_, '_> {
    pub(super) fn recurrence(&mut self, phi: ValueId, of_loop: LoopId) -> Result<Term, Cause> {
        let mut initial = self.initial(phi, of_loop)?;
        if initial.pieces.len() > 1 {
            let given = self.evolution.given(Node::Loop(of_loop));
            let possible = initial.pieces.iter().filter(|it| self.evolution.solver.may_meet(&given, &it.when));
            if let [only] = possible.collect::<Vec<_>>()[..] {
                initial.pieces = smallvec![Piece { when: Conjunction::default(), ..only.clone() }];
            }
        }
        let mut hoped = initial.pieces.iter().fold(self.hinted_flags(phi, of_loop), |all, piece| all.and(piece.exact));
        let (counter, loops) = (self.evolution.counter(of_loop), self.scope.facts.flow.loops);
        loop {
            let (placeholder, standing_in) = self.placeholder(phi, of_loop, hoped, &initial);
            let mark = self.evolution.memo.mark();
            self.evolution.memo.terms.put(phi, self.scope.function[phi].block, Rc::new(standing_in));
            self.evolution.demand.trials.push(of_loop);
            let solution = self.solve(&Trial { phi, of_loop, counter, placeholder, initial: &initial });
            self.evolution.demand.trials.pop();
            let siblings = self.solved_phis(of_loop);
            self.evolution.memo.forget(mark, |block| loops.contains(of_loop, block));
            match solution {
                Ok((term, kept)) if kept.and(hoped) == hoped => {
                    // They may be harder to solve again once this phi has its closed form.
                    for (sibling, term) in siblings {
                        if self.evolution.memo.terms.get(sibling).is_none() {
                            self.evolution.memo.terms.put(sibling, self.scope.function[phi].block, term);
                        }
                    }
                    return Ok(term);
                }
                Ok((_, kept)) => hoped = kept.and(hoped),
                // Another phi may depend on this one only in conditions that its back edge decides.
                Err(_) if self.evolution.demand.trials.contains(&of_loop) => {
                    return Ok(self.placeholder(phi, of_loop, Exact::only(Sign::Signed), &Term::default()).1);
                }
                Err(cause) => return Err(cause),
            }
        }
    }

    /// The phis of a loop's header whose closed forms are known, and free of any placeholder.
    fn solved_phis(&self, of_loop: LoopId) -> Vec<(ValueId, Rc<Term>)> {
        let is_open = |var| matches!(self.evolution.solver.kind(var), VarKind::Placeholder(_) | VarKind::Unknown(_));
        let known = self
            .scope
            .function
            .phis(self.scope.facts.flow.loops.header(of_loop))
            .filter_map(|phi| Some((phi, self.evolution.memo.terms.get(phi)?.clone())));
        known.filter(|(_, term)| !term.vars().any(|var| self.evolution.solver.involves(var, &is_open))).collect()
    }

    pub(super) fn initial(&mut self, phi: ValueId, of_loop: LoopId) -> Result<Term, Cause> {
        if self.scope.region.nodes[0] != Node::Loop(of_loop) {
            return self.evolution.arriving(phi, Node::Loop(of_loop));
        }
        let only = self.scope.sole_incoming(phi, |from| !self.scope.facts.flow.loops.contains(of_loop, from));
        let spelled_out = only.map(|value| self.evolution.term(value)).filter(|term| self.evolution.is_invariant(term));
        spelled_out.map(Rc::unwrap_or_clone).or_else(|| self.evolution.named(phi)).ok_or(Flaw::Unnamed.of(phi))
    }

    /// The readings that the step is likely to keep exact.
    fn hinted_flags(&self, phi: ValueId, of_loop: LoopId) -> Exact {
        let steps =
            self.scope.function.incoming(phi).filter(|(from, _)| self.scope.facts.flow.loops.contains(of_loop, *from));
        steps.fold(Exact::BOTH, |all, (_, step)| match self.scope.function[step].op {
            Op::Gep(_) => all.and(self.evolution.no_wrap(step)).and(Exact::only(Sign::Signed)),
            Op::Binary(_) if !self.scope.function[step].flags.contains(crate::ir::Flags::DISJOINT) => {
                all.and(self.evolution.no_wrap(step))
            }
            _ => all.and(Exact::only(Sign::Signed)),
        })
    }

    fn placeholder(&mut self, phi: ValueId, of_loop: LoopId, exact: Exact, initial: &Term) -> (Var, Term) {
        let bits = self.scope.bits(phi);
        let is_pointer = self.scope.function[phi].ty.is_pointer();
        let bounds = match (exact.signed, exact.unsigned) {
            _ if is_pointer => Interval::default(),
            (true, true) => Interval::unsigned(bits - 1),
            (true, false) => Interval::signed(bits),
            (false, true) => Interval::unsigned(bits),
            (false, false) => Interval::default(),
        };
        self.evolution.demand.placeholders += 1;
        let var = self.evolution.solver.var(
            VarKind::Placeholder(self.evolution.demand.placeholders),
            self.scope.loop_depth(of_loop),
            bounds,
        );
        (var, Term { base: initial.base, ..Term::plain(Poly::var(var), exact) })
    }

    /// The closed form, and the readings that the back edges keep exact.
    fn solve(&mut self, trial: &Trial) -> Result<(Term, Exact), Cause> {
        let header = Node::Block(self.scope.facts.flow.loops.header(trial.of_loop));
        let edges = self.scope.facts.regions.ways_in(header);
        let next: Vec<(Edge, Rc<Term>)> = edges.map(|edge| (edge, self.evolution.incoming(trial.phi, edge))).collect();
        let data = self
            .evolution
            .unknowns
            .cause_among(next.iter().flat_map(|(_, term)| term.vars()))
            .filter(|it| it.flaw != Flaw::Undefined);
        let failure = data.unwrap_or(Flaw::Recurrence.of(trial.phi));
        if next.iter().any(|(_, term)| term.base != trial.initial.base) {
            return Err(failure);
        }
        let mut obligations: Vec<_> = next.iter().map(|(edge, term)| (*edge, term.obligations.clone())).collect();
        let mut steps: Pieces = next.iter().flat_map(|(_, term)| term.pieces.iter().cloned()).collect();
        let is_settled = steps.iter().all(|step| step.value == steps[0].value);
        if !is_settled {
            steps = self.on_back_edges(trial, &next, &mut obligations).ok_or(failure)?;
        }
        self.drop_needless_floors(trial, &mut steps);
        let steps = self.evolution.merged(steps).ok_or(failure)?;
        let (variables, bits) = ([trial.placeholder, trial.counter], self.scope.function[trial.phi].ty.int_bits());
        let (pieces, kept) = (self.reloaded(trial, &steps, &mut obligations))
            .or_else(|| self.closed_form(trial, &steps))
            .or_else(|| self.cycling(trial.initial, &steps, variables, bits?))
            .or_else(|| self.steady(trial, &steps, &mut obligations))
            .ok_or(failure)?;
        let mut term = Term { pieces, ..trial.initial.clone() };
        for (edge, obligations) in obligations {
            let carried = self.carried(trial, &term.pieces, &obligations, edge);
            term.obligations.add_all(&carried);
        }
        Ok((term, kept))
    }

    /// A vector loop that leaves nothing over has advanced by `4 * floor(n / 4)`, which is the `n` of the other ways.
    fn drop_needless_floors(&mut self, trial: &Trial, steps: &mut [Piece]) {
        let given = self.evolution.given(Node::Loop(trial.of_loop));
        let solver = &mut self.evolution.solver;
        let (mut floored, plain): (Vec<_>, Vec<_>) =
            steps.iter_mut().partition(|step| step.value.vars().any(|var| solver.is_floor(var)));
        for step in &mut floored {
            let within = given.and(&step.when);
            let is_same = |other: &&&mut Piece| {
                solver.holds(&within, &(&step.value - &other.value))
                    && solver.holds(&within, &(&other.value - &step.value))
            };
            if let Some(same) = plain.iter().find(is_same) {
                step.value = same.value.clone();
            }
        }
    }

    fn closed_form(&mut self, trial: &Trial, steps: &[Piece]) -> Option<(Pieces, Exact)> {
        let kept = steps.iter().fold(Exact::BOTH, |all, step| all.and(step.exact));
        let pieces = (self.in_equal_steps(trial, steps, kept))
            .or_else(|| self.saturating(trial, steps, kept))
            .or_else(|| self.lagging(trial, steps))?;
        Some((self.evolution.merged(pieces)?, kept))
    }

    /// A load that the optimiser moved to the end of the previous iteration. The phi is that load's parameter, given
    /// that the load before the loop saw the same.
    fn reloaded(
        &mut self,
        trial: &Trial,
        steps: &[Piece],
        obligations: &mut [(Edge, Obligations)],
    ) -> Option<(Pieces, Exact)> {
        let mut changes = steps.iter().filter(|step| step.value != Poly::var(trial.placeholder));
        let (first, later) = (trial.initial.only()?, changes.next()?);
        let mut address = |value: &Poly| {
            let load = self.evolution.parameters.get(value.as_var()?)?.source;
            let address = (self.scope.function[load].op == Op::Load).then(|| self.evolution.operand(load, 0))?;
            Some((address.base, address.only()?.clone()))
        };
        if changes.any(|other| other.value != later.value) || address(first)? != address(&later.value)? {
            return None;
        }
        let is_same = self.evolution.solver.between(0, &(first - &later.value), 0);
        self.evolution.obligations.require(
            &mut obligations.first_mut()?.1,
            is_same,
            Purpose::FieldUntouched.at(trial.phi),
        );
        Some((Term::plain(later.value.clone(), Exact::only(Sign::Signed)).pieces, Exact::only(Sign::Signed)))
    }

    /// Guesses that one of several steps is the only one ever taken, as when another counter ends the loop before
    /// this one comes to rest. The guess becomes an obligation that must be proven.
    fn steady(
        &mut self,
        trial: &Trial,
        steps: &[Piece],
        obligations: &mut [(Edge, Obligations)],
    ) -> Option<(Pieces, Exact)> {
        let [(edge, obligations)] = obligations else { return None };
        let reach =
            |step: &&Piece| (&step.value - &Poly::var(trial.placeholder)).as_constant().map_or(i128::MAX, i128::abs);
        let is_data = |var| match self.evolution.solver.kind(var) {
            VarKind::Placeholder(_) => {
                var != trial.placeholder
                    && self.evolution.solver.depth(var) >= self.evolution.solver.depth(trial.counter)
            }
            _ => self
                .evolution
                .unknowns
                .cause_among([var].into_iter())
                .is_some_and(|cause| cause.flaw != Flaw::Undefined),
        };
        if steps
            .iter()
            .flat_map(|step| step.value.vars().chain(step.when.vars()))
            .any(|var| self.evolution.solver.involves(var, &is_data))
        {
            return None;
        }
        let is_address = |var| self.evolution.parameters.role(var) == Some(Role::Address);
        let plausible = steps.iter().filter(|step| {
            self.evolution.unknowns.cause_among(step.value.vars()).is_none() && !step.value.vars().any(is_address)
        });
        let guess = plausible.rev().max_by_key(reach).filter(|_| steps.len() > 1)?;
        let goes_round = self.evolution.paths().edge_path(Some(trial.of_loop), *edge).ok()?;
        let solution = self.closed_form(trial, &[Piece { when: Conjunction::default(), ..guess.clone() }])?;
        let formula =
            (!&self.evolution.solver.within_any(&goes_round.set)).or(self.evolution.solver.within(&guess.when));
        self.evolution.obligations.require(obligations, formula, Purpose::SteadyStep.at(trial.phi));
        Some(solution)
    }

    /// The pieces of the next value that can apply when the loop goes round.
    fn on_back_edges(
        &mut self,
        trial: &Trial,
        next: &[(Edge, Rc<Term>)],
        obligations: &mut [(Edge, Obligations)],
    ) -> Option<Pieces> {
        let mut paths = Vec::new();
        for (edge, obligations) in obligations {
            let path = match self.evolution.paths().edge_path(Some(trial.of_loop), *edge) {
                Err(_) if next.len() == 1 => return Some(next[0].1.pieces.clone()),
                path => path.ok()?,
            };
            obligations.add_all(&path.obligations);
            paths.push(path.set);
        }
        let any: Set = paths.iter().flat_map(Set::disjuncts).cloned().collect();
        let given = self.evolution.given(Node::Loop(trial.of_loop)).and(&any.hull());
        let mut steps = Pieces::new();
        for (path, (_, term)) in paths.iter().zip(next) {
            for piece in &term.pieces {
                let mut ways = path
                    .disjuncts()
                    .iter()
                    .filter(|way| self.evolution.solver.meet(&given.and(way), &piece.when).is_some());
                let step = |way: &Conjunction| Piece {
                    when: self.evolution.solver.gist(&way.and(&piece.when), &given),
                    ..piece.clone()
                };
                match next.len() {
                    1 => steps.extend(ways.next().map(|_| step(&Conjunction::default()))),
                    _ => steps.extend(ways.map(step)),
                }
            }
        }
        Some(steps)
    }

    /// Whether none of the variables changes while the loop runs.
    fn is_fixed_in(&self, trial: &Trial, mut vars: impl Iterator<Item = Var>) -> bool {
        vars.all(|var| self.evolution.solver.depth(var) < self.evolution.solver.depth(trial.counter))
    }

    /// `x += step`, where the step and the choice of step stay fixed.
    fn in_equal_steps(&mut self, trial: &Trial, steps: &[Piece], kept: Exact) -> Option<Pieces> {
        let (mut pieces, mut uncovered) =
            (Pieces::new(), Set::from(Conjunction::clone(&self.evolution.given(Node::Loop(trial.of_loop)))));
        for step in steps {
            let stride = &step.value - &Poly::var(trial.placeholder);
            if !self.is_fixed_in(trial, stride.vars().chain(step.when.vars())) {
                return None;
            }
            uncovered = if step.when.is_universe() {
                Set::default()
            } else {
                self.evolution.solver.subtract(&uncovered, &step.when)?
            };
            for start in &trial.initial.pieces {
                if let Some(when) = self.evolution.solver.meet(&start.when, &step.when) {
                    let value = &start.value + &(&stride * &Poly::var(trial.counter));
                    pieces.push(Piece { when, value, exact: start.exact.and(kept) });
                }
            }
        }
        if !uncovered.is_plainly_empty() {
            pieces.extend(self.first_iteration(trial));
        }
        Some(pieces)
    }

    fn first_iteration<'t>(&self, trial: &'t Trial) -> impl Iterator<Item = Piece> + use<'t> {
        let is_first = |start: &Piece| start.when.clone().with(Linear::at_most(trial.counter, 0));
        trial.initial.pieces.iter().map(move |start| Piece { when: is_first(start), ..start.clone() })
    }

    /// `x += 1` or `x -= 1` until a fixed limit, and no change from then on.
    fn saturating(&mut self, trial: &Trial, steps: &[Piece], kept: Exact) -> Option<Pieces> {
        let current = Poly::var(trial.placeholder);
        let [moving, resting] = steps else { return None };
        let (moving, resting) = if resting.value == current { (moving, resting) } else { (resting, moving) };
        let direction =
            (&moving.value - &current).as_constant().filter(|step| step.abs() == 1 && resting.value == current)?;
        // The pieces cover every back edge, so the phi rests wherever it has no room.
        let [room] = moving.when.constraints() else { return None };
        let rest = room.without(trial.placeholder);
        if i128::from(room.coefficient(trial.placeholder)) != -direction || !self.is_fixed_in(trial, rest.vars()) {
            return None;
        }
        let limit = self.evolution.solver.poly(&rest).plus(1).scaled(direction);
        let mut pieces = Pieces::new();
        for start in &trial.initial.pieces {
            let advanced = &start.value + &Poly::var(trial.counter).scaled(direction);
            let [can_move, is_moving] = [&start.value, &advanced]
                .map(|value| self.evolution.solver.constraint(&(&limit - value).scaled(direction)));
            let (can_move, is_moving) = (can_move?, is_moving?);
            let cases = [
                (vec![is_moving.clone()], advanced),
                (vec![is_moving.complement(), can_move.clone()], limit.clone()),
                (vec![can_move.complement()], start.value.clone()),
            ];
            for (constraints, value) in cases {
                let when = constraints.into_iter().fold(start.when.clone(), Conjunction::with);
                pieces.push(Piece { when, value, exact: start.exact.and(kept) });
            }
        }
        Some(pieces)
    }

    /// A value that does not depend on the phi, seen one iteration late.
    fn lagging(&mut self, trial: &Trial, steps: &[Piece]) -> Option<Pieces> {
        let is_own = |var| {
            self.evolution.solver.depth(var) >= self.evolution.solver.depth(trial.counter)
                && var != trial.counter
                && !matches!(self.evolution.solver.kind(var), VarKind::Floor(..))
        };
        if steps
            .iter()
            .flat_map(|step| step.value.vars().chain(step.when.vars()))
            .any(|var| self.evolution.solver.involves(var, &is_own))
        {
            return None;
        }
        let before = Poly::var(trial.counter).plus(-1);
        let mut pieces = Pieces::new();
        for step in steps {
            let when = self
                .evolution
                .solver
                .substitute_in(&step.when, trial.counter, &before)?
                .with(Linear::at_least(trial.counter, 1));
            pieces.push(Piece {
                when,
                value: self.evolution.solver.substitute(&step.value, trial.counter, &before)?,
                exact: step.exact,
            });
        }
        if let ([later], [start]) = (&mut pieces[..], &trial.initial.pieces[..])
            && self.evolution.solver.substitute(&later.value, trial.counter, &Poly::default())? == start.value
        {
            later.exact = later.exact.and(start.exact);
        } else {
            pieces.extend(self.first_iteration(trial));
        }
        Some(pieces)
    }

    /// The obligations of the next value, in terms of the solution. Those that vary must hold in every iteration.
    fn carried(&mut self, trial: &Trial, solution: &[Piece], obligations: &Obligations, edge: Edge) -> Obligations {
        self.evolution.obligations.adapted(&mut self.evolution.solver, obligations, |solver, formula, pinned| {
            let depth = solver.depth(trial.counter);
            if !solver.formula_involves(formula, &|var| solver.depth(var) >= depth) {
                return None;
            }
            let case = |piece: &Piece| {
                Some((piece.when.clone(), solver.substitute_in_formula(formula, trial.placeholder, &piece.value)?))
            };
            let formula = solution.iter().map(case).collect::<Option<_>>().map_or(Formula::FALSE, Formula::cases);
            Some((formula, pinned.or(Some(self.scope.facts.regions.holder(Some(trial.of_loop), edge.0)))))
        })
    }
}
