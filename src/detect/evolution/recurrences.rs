//! Closed forms for the phis of loop headers.
//!
//! A phi gets a placeholder, the value that it takes on the back edges is worked out in terms of that, and the
//! resulting recurrence is solved. What was learnt from the placeholder is then forgotten.

use std::rc::Rc;

use super::{Evolution, Exact, Piece, Pieces, Role, Sign, Term};
use crate::affine::{Conjunction, Formula, Interval, Linear, Poly, Set, Var, VarKind};
use crate::cfg::{Edge, LoopId, Node};
use crate::detect::need::{Needs, Purpose};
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

impl Evolution<'_> {
    pub(super) fn recurrence(&mut self, phi: ValueId, of_loop: LoopId) -> Result<Term, Cause> {
        let initial = self.initial(phi, of_loop)?;
        let mut hoped = initial.pieces.iter().fold(self.hinted_flags(phi, of_loop), |all, piece| all.and(piece.exact));
        let (counter, loops) = (self.counter(of_loop), self.facts.flow.loops);
        loop {
            let (placeholder, standing_in) = self.placeholder(phi, of_loop, hoped, &initial);
            let mark = self.memo.mark();
            self.memo.terms.put(phi, self.function[phi].block, Rc::new(standing_in));
            self.trials.push(of_loop);
            let solution = self.solve(&Trial { phi, of_loop, counter, placeholder, initial: &initial });
            self.trials.pop();
            let siblings = self.solved_phis(of_loop);
            self.memo.forget(mark, |block| loops.contains(of_loop, block));
            match solution {
                Ok((term, kept)) if kept.and(hoped) == hoped => {
                    // They may be harder to solve again once this phi has its closed form.
                    for (sibling, term) in siblings {
                        if self.memo.terms.get(sibling).is_none() {
                            self.memo.terms.put(sibling, self.function[phi].block, term);
                        }
                    }
                    return Ok(term);
                }
                Ok((_, kept)) => hoped = kept.and(hoped),
                // Another phi may depend on this one only in conditions that its back edge decides.
                Err(_) if self.trials.contains(&of_loop) => {
                    return Ok(self.placeholder(phi, of_loop, Exact::only(Sign::Signed), &Term::default()).1);
                }
                Err(cause) => return Err(cause),
            }
        }
    }

    /// The phis of a loop's header whose closed forms are known, and free of any placeholder.
    fn solved_phis(&self, of_loop: LoopId) -> Vec<(ValueId, Rc<Term>)> {
        let is_open = |var| matches!(self.space.kind(var), VarKind::Placeholder(_) | VarKind::Unknown(_));
        let known = self
            .function
            .phis(self.facts.flow.loops.header(of_loop))
            .filter_map(|phi| Some((phi, self.memo.terms.get(phi)?.clone())));
        known.filter(|(_, term)| !term.vars().any(|var| self.space.involves(var, &is_open))).collect()
    }

    pub(super) fn initial(&mut self, phi: ValueId, of_loop: LoopId) -> Result<Term, Cause> {
        if self.region.nodes[0] != Node::Loop(of_loop) {
            return self.arriving(phi, Node::Loop(of_loop));
        }
        let only = self.sole_incoming(phi, |from| !self.facts.flow.loops.contains(of_loop, from));
        let spelled_out = only.map(|value| self.term(value)).filter(|term| self.is_invariant(term));
        spelled_out.map(Rc::unwrap_or_clone).or_else(|| self.named(phi)).ok_or(Flaw::Unnamed.of(phi))
    }

    /// The readings that the step is likely to keep exact.
    fn hinted_flags(&self, phi: ValueId, of_loop: LoopId) -> Exact {
        let steps = self.function.incoming(phi).filter(|(from, _)| self.facts.flow.loops.contains(of_loop, *from));
        steps.fold(Exact::BOTH, |all, (_, step)| match self.function[step].op {
            Op::Gep(_) => all.and(self.no_wrap(step)).and(Exact::only(Sign::Signed)),
            Op::Binary(_) if !self.function[step].flags.contains(crate::ir::Flags::DISJOINT) => {
                all.and(self.no_wrap(step))
            }
            _ => all.and(Exact::only(Sign::Signed)),
        })
    }

    fn placeholder(&mut self, phi: ValueId, of_loop: LoopId, exact: Exact, initial: &Term) -> (Var, Term) {
        let bits = self.bits(phi);
        let is_pointer = self.function[phi].ty.is_pointer();
        let bounds = match (exact.signed, exact.unsigned) {
            _ if is_pointer => Interval::default(),
            (true, true) => Interval::unsigned(bits - 1),
            (true, false) => Interval::signed(bits),
            (false, true) => Interval::unsigned(bits),
            (false, false) => Interval::default(),
        };
        self.placeholders += 1;
        let var = self.space.var(VarKind::Placeholder(self.placeholders), self.loop_depth(of_loop), bounds);
        (var, Term { base: initial.base, ..Term::plain(Poly::var(var), exact) })
    }

    /// The closed form, and the readings that the back edges keep exact.
    fn solve(&mut self, trial: &Trial) -> Result<(Term, Exact), Cause> {
        let header = Node::Block(self.facts.flow.loops.header(trial.of_loop));
        let edges = self.facts.regions.ways_in(header);
        let next: Vec<(Edge, Rc<Term>)> = edges.map(|edge| (edge, self.incoming(trial.phi, edge))).collect();
        let data =
            self.cause_among(next.iter().flat_map(|(_, term)| term.vars())).filter(|it| it.flaw != Flaw::Undefined);
        let failure = data.unwrap_or(Flaw::Recurrence.of(trial.phi));
        if next.iter().any(|(_, term)| term.base != trial.initial.base) {
            return Err(failure);
        }
        let mut needs: Vec<_> = next.iter().map(|(edge, term)| (*edge, term.needs.clone())).collect();
        let mut steps: Pieces = next.iter().flat_map(|(_, term)| term.pieces.iter().cloned()).collect();
        let is_settled = steps.iter().all(|step| step.value == steps[0].value);
        if !is_settled {
            steps = self.on_back_edges(trial, &next, &mut needs).ok_or(failure)?;
        }
        let steps = self.merged(steps).ok_or(failure)?;
        let (variables, bits) = ([trial.placeholder, trial.counter], self.function[trial.phi].ty.int_bits());
        let (pieces, kept) = (self.reloaded(trial, &steps, &mut needs))
            .or_else(|| self.closed_form(trial, &steps))
            .or_else(|| self.cycling(trial.initial, &steps, variables, bits?))
            .or_else(|| self.steady(trial, &steps, &mut needs))
            .ok_or(failure)?;
        let mut term = Term { pieces, ..trial.initial.clone() };
        for (edge, needs) in needs {
            let carried = self.carried(trial, &term.pieces, &needs, edge);
            term.needs.add_all(&carried);
        }
        Ok((term, kept))
    }

    fn closed_form(&mut self, trial: &Trial, steps: &[Piece]) -> Option<(Pieces, Exact)> {
        let kept = steps.iter().fold(Exact::BOTH, |all, step| all.and(step.exact));
        let pieces = (self.in_equal_steps(trial, steps, kept))
            .or_else(|| self.saturating(trial, steps, kept))
            .or_else(|| self.lagging(trial, steps))?;
        Some((self.merged(pieces)?, kept))
    }

    /// A load that the optimiser moved to the end of the previous iteration. The phi is that load's parameter, given
    /// that the load before the loop saw the same.
    fn reloaded(&mut self, trial: &Trial, steps: &[Piece], needs: &mut [(Edge, Needs)]) -> Option<(Pieces, Exact)> {
        let mut changes = steps.iter().filter(|step| step.value != Poly::var(trial.placeholder));
        let (first, later) = (trial.initial.only()?, changes.next()?);
        let mut address = |value: &Poly| {
            let load = self.parameters.get(&self.space, value.as_var()?)?.source;
            let address = (self.function[load].op == Op::Load).then(|| self.operand(load, 0))?;
            Some((address.base, address.only()?.clone()))
        };
        if changes.any(|other| other.value != later.value) || address(first)? != address(&later.value)? {
            return None;
        }
        let is_same = self.space.between(0, &(first - &later.value), 0);
        self.require(&mut needs.first_mut()?.1, is_same, Purpose::FieldUntouched.at(trial.phi));
        Some((Term::plain(later.value.clone(), Exact::only(Sign::Signed)).pieces, Exact::only(Sign::Signed)))
    }

    /// Guesses that one of several steps is the only one ever taken, as when another counter ends the loop before
    /// this one comes to rest. The guess becomes a need that must be proven.
    fn steady(&mut self, trial: &Trial, steps: &[Piece], needs: &mut [(Edge, Needs)]) -> Option<(Pieces, Exact)> {
        let [(edge, needs)] = needs else { return None };
        let reach =
            |step: &&Piece| (&step.value - &Poly::var(trial.placeholder)).as_constant().map_or(i128::MAX, i128::abs);
        let is_data = |var| match self.space.kind(var) {
            VarKind::Placeholder(_) => {
                var != trial.placeholder && self.space.depth(var) >= self.space.depth(trial.counter)
            }
            _ => self.cause_among([var].into_iter()).is_some_and(|cause| cause.flaw != Flaw::Undefined),
        };
        if steps
            .iter()
            .flat_map(|step| step.value.vars().chain(step.when.vars()))
            .any(|var| self.space.involves(var, &is_data))
        {
            return None;
        }
        let is_address = |var| self.role(var) == Some(Role::Address);
        let plausible = steps
            .iter()
            .filter(|step| self.cause_among(step.value.vars()).is_none() && !step.value.vars().any(is_address));
        let guess = plausible.rev().max_by_key(reach).filter(|_| steps.len() > 1)?;
        let goes_round = self.edge_path(Some(trial.of_loop), *edge).ok()?;
        let solution = self.closed_form(trial, &[Piece { when: Conjunction::default(), ..guess.clone() }])?;
        let formula = (!&self.space.within_any(&goes_round.set)).or(self.space.within(&guess.when));
        self.require(needs, formula, Purpose::SteadyStep.at(trial.phi));
        Some(solution)
    }

    /// The pieces of the next value that can apply when the loop goes round.
    fn on_back_edges(
        &mut self,
        trial: &Trial,
        next: &[(Edge, Rc<Term>)],
        needs: &mut [(Edge, Needs)],
    ) -> Option<Pieces> {
        let mut paths = Vec::new();
        for (edge, needs) in needs {
            let path = match self.edge_path(Some(trial.of_loop), *edge) {
                Err(_) if next.len() == 1 => return Some(next[0].1.pieces.clone()),
                path => path.ok()?,
            };
            needs.add_all(&path.needs);
            paths.push(path.set);
        }
        let any: Set = paths.iter().flat_map(Set::disjuncts).cloned().collect();
        let given = self.given(Node::Loop(trial.of_loop)).and(&any.hull());
        let mut steps = Pieces::new();
        for (path, (_, term)) in paths.iter().zip(next) {
            for piece in &term.pieces {
                let mut ways =
                    path.disjuncts().iter().filter(|way| self.space.meet(&given.and(way), &piece.when).is_some());
                let step =
                    |way: &Conjunction| Piece { when: self.space.gist(&way.and(&piece.when), &given), ..piece.clone() };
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
        vars.all(|var| self.space.depth(var) < self.space.depth(trial.counter))
    }

    /// `x += step`, where the step and the choice of step stay fixed.
    fn in_equal_steps(&mut self, trial: &Trial, steps: &[Piece], kept: Exact) -> Option<Pieces> {
        let (mut pieces, mut uncovered) =
            (Pieces::new(), Set::from(Conjunction::clone(&self.given(Node::Loop(trial.of_loop)))));
        for step in steps {
            let stride = &step.value - &Poly::var(trial.placeholder);
            if !self.is_fixed_in(trial, stride.vars().chain(step.when.vars())) {
                return None;
            }
            uncovered =
                if step.when.is_universe() { Set::default() } else { self.space.subtract(&uncovered, &step.when)? };
            for start in &trial.initial.pieces {
                if let Some(when) = self.space.meet(&start.when, &step.when) {
                    let value = &start.value + &(&stride * &Poly::var(trial.counter));
                    pieces.push(Piece { when, value, exact: start.exact.and(kept) });
                }
            }
        }
        if !uncovered.is_void() {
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
        let ([room], [no_room]) = (moving.when.constraints(), resting.when.constraints()) else { return None };
        let rest = room.without(trial.placeholder);
        if i128::from(room.coefficient(trial.placeholder)) != -direction
            || *no_room != room.complement()
            || !self.is_fixed_in(trial, rest.vars())
        {
            return None;
        }
        let limit = self.space.poly(&rest).plus(1).scaled(direction);
        let mut pieces = Pieces::new();
        for start in &trial.initial.pieces {
            let advanced = &start.value + &Poly::var(trial.counter).scaled(direction);
            let [can_move, is_moving] =
                [&start.value, &advanced].map(|value| self.space.constraint(&(&limit - value).scaled(direction)));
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
            self.space.depth(var) >= self.space.depth(trial.counter)
                && var != trial.counter
                && !matches!(self.space.kind(var), VarKind::Floor(..))
        };
        if steps
            .iter()
            .flat_map(|step| step.value.vars().chain(step.when.vars()))
            .any(|var| self.space.involves(var, &is_own))
        {
            return None;
        }
        let before = Poly::var(trial.counter).plus(-1);
        let mut pieces = Pieces::new();
        for step in steps {
            let when =
                self.space.substitute_in(&step.when, trial.counter, &before)?.with(Linear::at_least(trial.counter, 1));
            pieces.push(Piece {
                when,
                value: self.space.substitute(&step.value, trial.counter, &before)?,
                exact: step.exact,
            });
        }
        if let ([later], [start]) = (&mut pieces[..], &trial.initial.pieces[..])
            && self.space.substitute(&later.value, trial.counter, &Poly::default())? == start.value
        {
            later.exact = later.exact.and(start.exact);
        } else {
            pieces.extend(self.first_iteration(trial));
        }
        Some(pieces)
    }

    /// The needs of the next value, in terms of the solution. Those that vary must hold in every iteration.
    fn carried(&mut self, trial: &Trial, solution: &[Piece], needs: &Needs, edge: Edge) -> Needs {
        self.adapted(needs, |this, formula, pinned| {
            let depth = this.space.depth(trial.counter);
            if !this.space.formula_involves(formula, &|var| this.space.depth(var) >= depth) {
                return None;
            }
            let case = |piece: &Piece| {
                Some((piece.when.clone(), this.space.substitute_in_formula(formula, trial.placeholder, &piece.value)?))
            };
            let formula = solution.iter().map(case).collect::<Option<_>>().map_or(Formula::FALSE, Formula::cases);
            Some((formula, pinned.or(Some(this.facts.regions.holder(Some(trial.of_loop), edge.0)))))
        })
    }
}
