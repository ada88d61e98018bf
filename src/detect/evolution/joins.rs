//! Values where paths meet, and after the loops that define them.

use std::iter;
use std::rc::Rc;

use super::{Exact, Piece, Pieces, ScalarEvolution, Term};
use crate::affine::{Conjunction, Poly};
use crate::cfg::{Edge, LoopId, Node};
use crate::detect::obligation::Obligations;
use crate::detect::{Cause, Flaw};
use crate::ir::{BlockId, Op, ValueId};

impl ScalarEvolution<'_> {
    pub(super) fn phi(&mut self, id: ValueId) -> Result<Term, Cause> {
        let block = self.scope.function[id].block.expect("a phi inside the region has a block");
        match self.scope.facts.flow.loops.headed_by(block) {
            Some(_) if self.is_in_boxed_loop(block) => Err(Flaw::Recurrence.of(id)),
            Some(headed) => self.recurrences().recurrence(id, headed),
            None => self.arriving(id, Node::Block(block)),
        }
    }

    pub(super) fn incoming(&mut self, phi: ValueId, edge: Edge) -> Rc<Term> {
        let (_, value) =
            self.scope.function.incoming(phi).find(|(from, _)| *from == edge.0).expect("phis match predecessors");
        self.term_on(value, edge)
    }

    /// The value that a phi takes as control enters its node.
    pub(super) fn arriving(&mut self, id: ValueId, node: Node) -> Result<Term, Cause> {
        let regions = &self.scope.facts.regions;
        let ways: Vec<_> = regions.ways_in(node).map(|edge| (edge, self.incoming(id, edge))).collect();
        if let [(_, first), others @ ..] = &ways[..]
            && others.iter().all(|(_, term)| term == first)
        {
            return Ok(Term::clone(first));
        }
        let (mut arms, mut obligations, mut guard) = (Vec::new(), Obligations::default(), None);
        for (edge, term) in &ways {
            let path = self
                .paths()
                .guarded_path(regions.level(node), *edge)
                .map_err(|blocked| blocked.cause.unwrap_or(Flaw::NotAffine.of(id)))?;
            if !path.set.is_plainly_empty() && *guard.get_or_insert(path.guard) != path.guard {
                return Err(path.guard.or(guard.flatten()).map_or(Flaw::Data.of(id), |(_, cause)| cause));
            }
            obligations.add_all(&path.obligations);
            arms.extend(path.set.disjuncts().iter().map(|when| (when.clone(), &**term)));
        }
        // The conditions that all the ways share say nothing about which was taken.
        let shared =
            self.paths().path(node).map(|path| (path.set.hull(), path.obligations.clone())).unwrap_or_default();
        let given = self.given(node).and(&shared.0);
        Ok(self.joined(&arms, &given, id)?.requiring(&obligations).requiring(&shared.1))
    }

    /// One term out of several, each of which applies on a set.
    pub(super) fn joined(
        &mut self,
        arms: &[(Conjunction, &Term)],
        given: &Conjunction,
        id: ValueId,
    ) -> Result<Term, Cause> {
        let arms: Vec<_> =
            arms.iter().filter_map(|(when, term)| Some((when, *term, self.solver.narrowed(given, when)?))).collect();
        let mut joined = Term { base: arms.iter().find_map(|arm| arm.1.base), ..Term::default() };
        for (when, term, within) in arms {
            let is_undefined =
                self.unknowns.cause_among(term.vars()).is_some_and(|cause| cause.flaw == Flaw::Undefined);
            let is_null = term.base.is_none() && term.only().is_some_and(Poly::is_zero);
            if term.base != joined.base && !is_null && !(is_undefined && term.base.is_none()) {
                return Err(Flaw::NotAffine.of(id));
            }
            for piece in term.pieces.iter().filter(|piece| self.solver.may_meet(&within, &piece.when)) {
                let when = self.solver.gist(&when.and(&piece.when), given);
                joined.pieces.push(match joined.base.filter(|_| is_null) {
                    Some(base) => Piece { when, value: -&Poly::var(base), exact: Exact::NEITHER },
                    None => Piece { when, ..piece.clone() },
                });
            }
            if !term.obligations.is_empty() {
                let guard = self.solver.within(&self.solver.gist(when, given));
                joined.obligations.add_all(&self.guarded(&term.obligations, &guard));
            }
        }
        joined.pieces = self.merged(joined.pieces).ok_or(Flaw::TooComplex.of(id))?;
        Ok(joined)
    }

    /// A value as control passes along an edge, or within a block if both ends are that block.
    pub(in crate::detect) fn term_on(&mut self, id: ValueId, edge: Edge) -> Rc<Term> {
        let (loops, mut term) = (self.scope.facts.flow.loops, self.term(id));
        let Some(home) =
            self.scope.function[id].block.filter(|&home| home != edge.1 && self.scope.region.contains(home))
        else {
            return term;
        };
        if self.may_hold_junk(&term, id)
            && let Some(chosen) = self.sole_arrival(id, home, edge)
        {
            return chosen;
        }
        let around = iter::successors(loops.innermost(home), |&inner| loops.parent(inner));
        for left in around.take_while(|&inner| !loops.contains(inner, edge.1) && Some(inner) != self.scope.region.level)
        {
            term = Rc::new(self.after(&term, left, home, edge, id).unwrap_or_else(|cause| self.opaque(id, cause)));
        }
        term
    }

    /// Whether a phi is unknown, null or left over from an earlier iteration on some of its ways.
    fn may_hold_junk(&self, term: &Term, id: ValueId) -> bool {
        let (function, loops) = (self.scope.function, self.scope.facts.flow.loops);
        let is_unknown = || self.unknowns.cause_among(term.vars()).is_some();
        let is_carried = |&way: &ValueId| {
            matches!(function[way].op, Op::Phi(_))
                && function[way].block.is_some_and(|it| loops.headed_by(it).is_some())
        };
        matches!(function[id].op, Op::Phi(_))
            && match term.pieces.len() {
                _ if !term.obligations.is_empty() && function[id].operands.iter().any(is_carried) => true,
                1 => function[id].ty.is_pointer() && term.base.is_none() && is_unknown(),
                _ => is_unknown() || term.vars().any(|var| Some(var) == term.base),
            }
    }

    /// What a phi takes from the only way into its block after which control can reach `edge`. An iterator's
    /// `Option` leaves anything in its payload on the way that then ends the loop.
    fn sole_arrival(&mut self, phi: ValueId, home: BlockId, edge: Edge) -> Option<Rc<Term>> {
        let (loops, regions) = (self.scope.facts.flow.loops, &self.scope.facts.regions);
        let is_same_iteration =
            loops.innermost(home).is_none_or(|around| loops.contains(around, edge.0) && loops.contains(around, edge.1));
        if loops.headed_by(home).is_some()
            || !is_same_iteration
            || edge.0 == home
            || !self.scope.region.contains(edge.0)
            || self.is_in_boxed_loop(home)
        {
            return None;
        }
        let (given, node) = (self.given(Node::Block(edge.0)), Node::Block(home));
        let onward = self.paths().path(regions.holder(regions.level(node), edge.0)).ok()?;
        let (mut possible, mut obligations) = (None, onward.obligations.clone());
        for way in regions.ways_in(node) {
            let path = self.paths().guarded_path(regions.level(node), way).ok()?;
            obligations.add_all(&path.obligations);
            let can_lead_here = path.set.disjuncts().iter().any(|when| {
                onward.set.disjuncts().iter().any(|then| !self.solver.is_empty(&given.and(when).and(then)))
            });
            if can_lead_here && possible.replace(way).is_some() {
                return None;
            }
        }
        let way = possible?;
        let term = self.deeper(|this| this.incoming(phi, way))?;
        let is_known = self.unknowns.cause_among(term.vars()).is_none()
            && term.base.is_some() == self.scope.function[phi].ty.is_pointer();
        is_known.then(|| Rc::new(Term::clone(&term).requiring(&obligations)))
    }

    /// The value that a term had in the last iteration of a loop.
    fn after(&mut self, term: &Term, left: LoopId, home: BlockId, edge: Edge, id: ValueId) -> Result<Term, Cause> {
        let counter = self.counter(left);
        let mut obligations = self.pinned(&term.obligations, Node::Block(home), Some(counter));
        if !self.solver.mentions(term.vars(), counter) {
            return Ok(Term { obligations, ..term.clone() });
        }
        let exits = self.scope.facts.regions.loop_exits(left);
        let (dominators, given) = (self.scope.facts.flow.dominators, self.given(Node::Loop(left)));
        let is_taken =
            |exit: &&Edge| if exits.contains(&edge) { **exit == edge } else { dominators.dominates(home, exit.0) };
        let mut pieces = Pieces::new();
        for &exit in exits.iter().filter(is_taken) {
            let last = self
                .paths()
                .last_iteration(left, exit)
                .map_err(|blocked| blocked.cause.unwrap_or(Flaw::NotAffine.of(id)))?;
            obligations.add_all(&last.obligations);
            for ((case, count), piece) in
                last.cases.iter().flat_map(|case| term.pieces.iter().map(move |piece| (case, piece)))
            {
                let when = self.solver.substitute_in(&piece.when, counter, count);
                let (when, value) =
                    when.zip(self.solver.substitute(&piece.value, counter, count)).ok_or(Flaw::NotAffine.of(id))?;
                let when = when.and(case);
                if self.solver.may_meet(&given, &when) && !self.solver.is_empty(&when) {
                    pieces.push(Piece { when: self.solver.gist(&when, &given), value, exact: piece.exact });
                }
            }
        }
        Ok(Term { pieces: self.merged(pieces).ok_or(Flaw::TooComplex.of(id))?, base: term.base, obligations })
    }
}
