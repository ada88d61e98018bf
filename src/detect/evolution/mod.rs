//! Scalar evolution: the closed forms of one region's values and branches, worked out on demand.
//!
//! Sums and products are exact modulo `2^w` and ask for nothing. A proof obligation arises only where a value is read
//! as an integer, and travels with the result to each use. A flag such as `nsw` makes a value exact *unless it is
//! poison*, so it is relied on only by the branch or access that the poison would reach.

mod arithmetic;
mod bits;
mod chunks;
mod conditions;
mod cycles;
mod distances;
mod entry;
mod extents;
mod floats;
mod headroom;
mod invariants;
mod joins;
mod linearize;
mod memo;
mod obligations;
mod parameters;
mod paths;
mod patterns;
mod pointers;
mod premises;
mod readings;
mod recurrences;
mod scope;
mod strips;
mod summaries;
mod targets;
mod term;
mod unknowns;
mod user_facts;

use std::rc::Rc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use self::distances::Distances;
use self::memo::Memo;
use self::obligations::ObligationTable;
pub(crate) use self::parameters::{Parameters, Role};
use self::premises::Premises;
pub(crate) use self::scope::Scope;
pub(super) use self::targets::Target;
use self::term::{Exact, Piece, Pieces};
pub(super) use self::term::{Sign, Term, Truth};
use self::unknowns::Unknowns;
use super::speculation::FailedSpeculation;
use super::{Cause, Flaw, Settings};
use crate::affine::{Conjunction, Interval, Poly, Solver, Var, VarKind};
use crate::cfg::{LoopId, Node};
use crate::facts::origin;
use crate::ir::{BlockId, Op, ValueId};

/// How many values deep one demand may go, which bounds the stack.
const MAX_DEMAND_DEPTH: u32 = 120;
const MAX_PIECES: usize = 16;
const MAX_BITS: u32 = 120;
const EXPECTED_VARS: usize = 14;
/// A large region is often given up early, so room is made for only so many of its values and blocks.
const MAX_EXPECTED_TERMS: usize = 200;
const MAX_EXPECTED_BLOCKS: usize = 32;

/// Gives each integer and pointer of a region its [`Term`].
///
/// Values, branch conditions and trip counts depend on each other, so [`Self::conditions`], [`Self::paths`] and
/// [`Self::recurrences`] each borrow it in turn.
#[derive(Clone)]
pub(crate) struct ScalarEvolution<'a> {
    pub scope: Scope<'a>,
    pub solver: Solver,
    pub parameters: Parameters,
    pub unknowns: Unknowns,
    pub premises: Premises<'a>,
    pub(super) distances: Distances,
    pub(super) obligations: ObligationTable,
    failed: FailedSpeculation,
    /// Whether nothing may be approximated.
    is_exact: bool,
    boxed_loops: Vec<LoopId>,
    stored_addresses: FxHashSet<ValueId>,
    memo: Memo,
    demand: Demand,
}

/// Where the evaluation in progress stands.
#[derive(Clone, Default)]
struct Demand {
    depth: u32,
    /// How many of those values lie before the region.
    outside_depth: u32,
    /// Whether the operand of a `freeze` is being evaluated, which may not rely on flags.
    is_frozen: bool,
    /// The loops of the phis that are being solved for.
    trials: Vec<LoopId>,
    placeholders: u32,
}

impl<'a> ScalarEvolution<'a> {
    pub(super) fn new(scope: Scope<'a>, settings: &'a Settings, failed: FailedSpeculation, work: u64) -> Self {
        let function = scope.function;
        let instructions = scope.blocks().flat_map(|block| &function[block].instructions).map(|&id| &function[id]);
        let stores = instructions.clone().filter(|value| value.op == Op::Store);
        let mut evolution = Self {
            scope,
            solver: Solver::new(work),
            parameters: Parameters::default(),
            unknowns: Unknowns::default(),
            premises: Premises::new(&settings.context),
            distances: Distances::default(),
            obligations: ObligationTable::default(),
            failed,
            is_exact: settings.exact,
            boxed_loops: Vec::new(),
            stored_addresses: stores.map(|store| store.operands[1]).collect(),
            memo: Memo::default(),
            demand: Demand::default(),
        };
        evolution.solver.reserve(EXPECTED_VARS);
        evolution
            .memo
            .reserve(instructions.take(MAX_EXPECTED_TERMS).count(), scope.blocks().take(MAX_EXPECTED_BLOCKS).count());
        evolution.learn_entry_facts();
        evolution.premises.may_assume = true;
        evolution
    }

    pub fn counter(&mut self, id: LoopId) -> Var {
        self.solver.var(VarKind::Counter(id.0), self.scope.loop_depth(id), Interval::NATURAL)
    }

    /// The value where it is defined.
    pub(super) fn term(&mut self, id: ValueId) -> Rc<Term> {
        let thawed = self.demand.is_frozen && !self.scope.is_leaf(id);
        if let Some(term) = self.memo.terms.get(id).filter(|_| !thawed) {
            return if self.demand.is_frozen { Rc::new(self.without_flags(&term.clone(), id)) } else { term.clone() };
        }
        let was_frozen = std::mem::replace(&mut self.demand.is_frozen, thawed);
        let term = match self.deeper(|this| this.evaluate(id)).unwrap_or(Err(Flaw::TooComplex.of(id))) {
            Ok(term) => term,
            Err(cause) => self.opaque(id, cause),
        };
        self.demand.is_frozen = was_frozen;
        if thawed {
            return Rc::new(term);
        }
        let term = self.memo.terms.put(id, self.scope.function[id].block, Rc::new(term));
        if was_frozen { Rc::new(self.without_flags(&term, id)) } else { term }
    }

    /// Runs a step that demands other values, unless the stack or the budget is spent.
    fn deeper<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.demand.depth == MAX_DEMAND_DEPTH || !self.solver.spend(4) {
            return None;
        }
        self.demand.depth += 1;
        let result = step(self);
        self.demand.depth -= 1;
        Some(result)
    }

    fn evaluate(&mut self, id: ValueId) -> Result<Term, Cause> {
        match self.scope.function.constant(id) {
            _ if self.scope.bits(id) > MAX_BITS => Err(Flaw::Data.of(id)),
            Some(number) => Ok(Term::number(number)),
            None if self.scope.function[id].op == Op::Undefined => Err(Flaw::Undefined.of(id)),
            None if let Some(extent) = self.extent(id) => Ok(extent),
            None if !self.scope.is_inside(id) => self.outside(id),
            None => match self.scope.function[id].op {
                Op::Load => self.invariant_load(id).or_else(|cause| self.row(id, cause)),
                Op::Phi(_) => self.phi(id),
                _ => self.operation(id).or_else(|cause| self.invariant_operation(id).ok_or(cause)),
            },
        }
    }

    /// An operand as its user sees it, which is after its last iteration if the user lies outside its loop.
    pub(super) fn operand(&mut self, user: ValueId, position: usize) -> Rc<Term> {
        let id = self.scope.function[user].operands[position];
        match self.scope.function[user].block {
            Some(block) => self.term_on(id, (block, block)),
            None => self.term(id),
        }
    }

    /// All that is left to say of a value with no closed form: its range, or the base that it points into.
    fn opaque(&mut self, id: ValueId, cause: Cause) -> Term {
        let mut term = Term::plain(
            self.unknowns.add(&mut self.solver, cause, Interval::signed(self.scope.bits(id))),
            Exact::only(Sign::Signed),
        );
        if self.scope.function[id].ty.is_pointer() {
            term.pieces[0].exact = Exact::NEITHER;
            if let Some(root) = self.origin(id).filter(|_| self.demand.depth < MAX_DEMAND_DEPTH) {
                (term.base, term.obligations) = (root.base, root.obligations.clone());
            }
        }
        term
    }

    /// The pointer from which a pointer, or a vector of them, is derived.
    pub(super) fn origin(&mut self, pointer: ValueId) -> Option<Rc<Term>> {
        let root =
            origin(self.scope.function, pointer, |id| self.scope.is_inside(id)).filter(|&root| root != pointer)?;
        let (term, loops) = (self.term(root), self.scope.facts.flow.loops);
        // A phi of the loop that loads a row would hold the row of an earlier iteration.
        let carries = |id: ValueId| {
            let headed = self.scope.function[id].block.and_then(|block| loops.headed_by(block));
            headed.zip(self.scope.function[root].block).is_some_and(|(around, home)| loops.contains(around, home))
        };
        let is_current =
            || origin(self.scope.function, pointer, |id| self.scope.is_inside(id) && !carries(id)) == Some(root);
        (self.unknowns.row_load(&term).is_none() || is_current()).then_some(term)
    }

    /// Why an operation on these values has no closed form.
    fn blame(&self, id: ValueId, operands: &[&Term]) -> Cause {
        let flaw = if self.solver.is_exhausted() { Flaw::TooComplex } else { Flaw::NotAffine };
        self.unknowns.cause_among(operands.iter().flat_map(|term| term.vars())).unwrap_or(flaw.of(id))
    }

    fn is_invariant(&self, term: &Term) -> bool {
        term.vars().chain(term.base).all(|var| self.solver.depth(var) == 0)
    }

    /// Puts a polynomial into its simplest form for its width, and notes the readings that its bounds make exact.
    fn piece(&self, when: Conjunction, value: Poly, exact: Exact, bits: u32) -> Piece {
        if exact == Exact::BOTH {
            return Piece { when, value, exact };
        }
        let value = if exact == Exact::NEITHER { value.reduced(bits) } else { value };
        let (range, limit) = (self.solver.interval(&value), Interval::signed(bits));
        let signed =
            exact.signed || range.is_within(if exact.unsigned { Interval { min: None, ..limit } } else { limit });
        let unsigned =
            exact.unsigned || range.is_within(if signed { Interval::NATURAL } else { Interval::unsigned(bits) });
        Piece { when, value, exact: Exact { signed, unsigned } }
    }

    /// Joins the pieces that have one value. `None` if too many are left, or one has overflowed.
    fn merged(&self, pieces: Pieces) -> Option<Pieces> {
        if pieces.iter().any(|piece| piece.value.is_overflowed()) || pieces.len() > 4 * MAX_PIECES {
            return None;
        }
        if matches!(&pieces[..], [only] if only.when.is_universe()) {
            return Some(pieces);
        }
        let is_uniform = pieces.iter().all(|piece| piece.value == pieces[0].value);
        let mut kept = Pieces::new();
        for mut piece in pieces {
            let union = |old: &Piece| match is_uniform {
                true => Some(Conjunction::default()),
                false => (old.value == piece.value).then(|| self.solver.merged(&old.when, &piece.when))?,
            };
            if let Some((at, when)) = kept.iter().enumerate().find_map(|(at, old)| Some((at, union(old)?))) {
                piece = Piece { when, exact: piece.exact.and(kept.remove(at).exact), value: piece.value };
            }
            kept.push(piece);
        }
        if let [only] = &mut kept[..] {
            only.when = Conjunction::default();
        }
        (kept.len() <= MAX_PIECES).then_some(kept)
    }

    /// Each pair of pieces that can apply together.
    pub(super) fn pairs<'t>(&self, a: &'t Term, b: &'t Term) -> SmallVec<[(Conjunction, &'t Piece, &'t Piece); 1]> {
        let all = a.pieces.iter().flat_map(|left| b.pieces.iter().map(move |right| (left, right)));
        all.filter_map(|(left, right)| Some((self.solver.meet(&left.when, &right.when)?, left, right))).collect()
    }

    /// Records what holds whenever a node runs.
    pub(super) fn know(&mut self, node: Node, facts: Rc<Conjunction>) {
        self.memo.known.insert(node, facts);
    }

    /// What is known so far to hold whenever a node runs.
    fn given(&self, node: Node) -> Rc<Conjunction> {
        if let Some(known) = self.memo.known.get(&node) {
            return known.clone();
        }
        let outer = match self.scope.facts.regions.level(node).filter(|&level| Some(level) != self.scope.region.level) {
            Some(level) => match self.memo.known.get(&Node::Block(self.scope.facts.flow.loops.header(level))) {
                Some(known) => known.clone(),
                None => self.given(Node::Loop(level)),
            },
            None => Rc::default(),
        };
        match self.memo.paths.get(node) {
            Some(Ok(path)) if !path.set.is_universe() => Rc::new(outer.and(&path.set.hull())),
            _ => outer,
        }
    }

    fn given_at(&self, id: ValueId) -> Rc<Conjunction> {
        let block = self.scope.function[id].block.filter(|&block| self.scope.region.contains(block));
        block.map_or_else(Rc::default, |block| self.given(Node::Block(block)))
    }

    /// Takes a loop as part of one statement, so that nothing in it has a counter.
    pub(super) fn box_loop(&mut self, id: LoopId) {
        let loops = self.scope.facts.flow.loops;
        self.boxed_loops.push(id);
        self.memo.forget(Default::default(), |block| loops.contains(id, block));
    }

    fn is_in_boxed_loop(&self, block: BlockId) -> bool {
        self.boxed_loops.iter().any(|&id| self.scope.facts.flow.loops.contains(id, block))
    }
}
