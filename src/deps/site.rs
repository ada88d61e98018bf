//! An access together with its place in the loop nest, and the rule for which accesses form a reduction.

use super::piece::Order;
use crate::affine::{Linear, gcd};
use crate::model::DependenceKind;
use crate::scop::{Access, AccessId, Array, Footprint, LoopId, Reduction, Scop, Statement, StatementId, Variable};

/// Beyond so many accesses, not each pair gets a dependence of its own.
const LARGE_STATEMENT: usize = 128;

/// One access of one statement.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    scop: &'a Scop,
    pub id: AccessId,
    pub access: &'a Access,
    pub statement: &'a Statement,
    pub array: &'a Array,
}

pub(super) type Pattern<'a> = (StatementId, [bool; 3], Option<Reduction>, &'a [Footprint]);

/// The accesses to each array that is written, less those that would only repeat what others say.
pub(crate) fn written_arrays(scop: &Scop) -> Vec<Vec<Site<'_>>> {
    let mut arrays = vec![Vec::new(); scop.arrays.len()];
    (0..scop.accesses.len()).map(|id| Site::new(scop, AccessId(id))).for_each(|it| arrays[it.access.array.0].push(it));
    arrays.retain(|sites| sites.iter().any(Site::is_write));
    arrays.iter_mut().filter(|sites| !sites[0].is_ssa()).for_each(drop_repeats);
    arrays
}

/// Lets one inexact access of a large statement stand for those like it, up to the next exact one. The summary of a
/// call may have thousands.
fn drop_repeats(sites: &mut Vec<Site<'_>>) {
    let mut seen: Vec<Site> = Vec::new();
    sites.retain(|site| {
        let Access { statement, is_write, is_exact, reduction, footprints, .. } = site.access;
        if *is_exact || seen.first().is_some_and(|first| first.access.statement != *statement) {
            seen.clear();
        }
        let is_special = *is_exact || reduction.is_some() || site.scop.idioms.indirections.contains_key(&site.id);
        if is_special || site.statement.accesses.len() <= LARGE_STATEMENT {
            return true;
        }
        let is_new = !seen.iter().any(|it| it.is_write() == *is_write && it.access.footprints == *footprints);
        seen.extend(is_new.then_some(*site));
        is_new
    });
}

impl<'a> Site<'a> {
    pub fn new(scop: &'a Scop, id: AccessId) -> Self {
        let access = &scop[id];
        Self { scop, id, access, statement: &scop[access.statement], array: &scop[access.array] }
    }

    /// The accesses in a loop.
    pub fn all_in(scop: &'a Scop, id: LoopId) -> impl Iterator<Item = Self> + use<'a> {
        let statements = scop.statements.iter().filter(move |it| it.loops.get(scop[id].level) == Some(&id));
        statements.flat_map(|it| it.accesses.clone()).map(|at| Self::new(scop, AccessId(at)))
    }

    /// The reads of one index array that must give the same value for both to touch one element.
    pub(super) fn indices(&self, other: &Self) -> Option<[Self; 2]> {
        let [mine, theirs] =
            [self.scop.idioms.indirections.get(&self.id)?, self.scop.idioms.indirections.get(&other.id)?];
        mine.is_in_step_with(theirs).then(|| [mine, theirs].map(|it| Self::new(self.scop, it.index)))
    }

    /// Whether their subscripts differ by a parameter, whose value may keep them apart.
    pub fn is_offset_by_parameter(&self, other: &Self) -> bool {
        let is_parameter = |var| self.scop.solver.depth(var) == 0;
        let differ = |(a, b): (&Linear, &Linear)| {
            a.vars().chain(b.vars()).any(|var| is_parameter(var) && a.coefficient(var) != b.coefficient(var))
        };
        self.access.footprints.iter().any(|mine| {
            other.access.footprints.iter().any(|theirs| mine.subscripts.iter().zip(&theirs.subscripts).any(differ))
        })
    }

    /// Whether some loop of its model has a dimension of this name.
    pub fn has_dimension(&self, name: &str) -> bool {
        self.scop.loops.iter().any(|it| it.name == name)
    }

    /// All that its dependences rest on, but for its place among the other accesses to its array.
    pub(super) fn pattern(&self) -> Pattern<'a> {
        let Access { statement, is_write, is_exact, reduction, ref footprints, .. } = *self.access;
        (statement, [is_write, is_exact, self.is_ssa()], reduction, footprints)
    }

    pub fn is_write(&self) -> bool {
        self.access.is_write
    }

    pub fn is_must_write(&self) -> bool {
        self.is_write() && self.access.is_exact
    }

    /// Whether it touches an SSA value.
    pub fn is_ssa(&self) -> bool {
        self.array.base.is_none()
    }

    pub(super) fn depth(&self) -> usize {
        self.statement.loops.len()
    }

    /// The number of loops around both.
    pub fn shared_depth(&self, other: &Self) -> usize {
        self.statement.shared_depth(other.statement)
    }

    /// Whether it comes first in the program's text.
    pub fn precedes(&self, other: &Self) -> bool {
        (&self.statement.order, self.id) < (&other.statement.order, other.id)
    }

    pub fn is_in(&self, id: LoopId) -> bool {
        self.statement.loops.get(self.scop[id].level) == Some(&id)
    }

    /// The ways in which an instance of it can come before one of `sink`.
    pub(super) fn orders_before(&self, sink: &Self) -> impl Iterator<Item = Order> + use<> {
        let shared = self.shared_depth(sink);
        (0..shared + usize::from(self.precedes(sink))).map(move |level| Order { level, is_carried: level < shared })
    }

    pub(super) fn is_within_instance(&self, sink: &Self, order: Order) -> bool {
        !order.is_carried && self.access.statement == sink.access.statement
    }

    /// Whether each two footprints have a dimension whose subscripts pass a test.
    fn differs(&self, other: &Self, test: impl Fn(&Linear, &Linear) -> bool) -> bool {
        self.access.footprints.iter().all(|mine| {
            let differ = |theirs: &Footprint| mine.subscripts.iter().zip(&theirs.subscripts).any(|(a, b)| test(a, b));
            other.access.footprints.iter().all(differ)
        })
    }

    /// Whether the constants of the subscripts alone show that no element is touched by both.
    pub(super) fn never_meets(&self, other: &Self) -> bool {
        self.differs(other, |a, b| {
            a.constant != b.constant && a.is_parallel_to(b) && {
                let varying = a.terms().iter().filter(|term| self.scop.solver.depth(term.0) > 0);
                let step = varying.fold(0, |step, term| gcd(step, term.1.into()));
                step == 0 || (a.constant - b.constant) % step != 0
            }
        })
    }

    /// Whether both have a subscript that tells the iterations of a loop apart.
    pub(super) fn keeps_apart(&self, other: &Self, id: LoopId) -> bool {
        let (space, counter) = (&self.scop.solver, self.scop[id].counter);
        let is_fixed = |var| var == counter || space.depth(var) < space.depth(counter);
        self.differs(other, |a, b| a == b && a.coefficient(counter) != 0 && a.vars().all(is_fixed))
    }

    pub(super) fn is_running_copy(&self) -> bool {
        self.access.reduction.is_some_and(|mark| mark.running_copy)
    }

    /// `None` if both only read.
    pub(super) fn dependence_to(&self, sink: &Self) -> Option<DependenceKind> {
        match (self.is_write(), sink.is_write()) {
            (true, false) => Some(DependenceKind::Raw),
            (false, true) => Some(DependenceKind::War),
            (true, true) => Some(DependenceKind::Waw),
            (false, false) => None,
        }
    }

    /// If both are updates of one reduction, the number of outer loops across whose iterations they are not.
    pub fn reduction_scope(&self, other: &Self) -> Option<usize> {
        let (mine, theirs) = (self.access.reduction?, other.access.reduction?);
        if (mine.operator, mine.variant) != (theirs.operator, theirs.variant) {
            return None;
        }
        if mine.running_copy || theirs.running_copy {
            return self.copy_scope().filter(|_| self.id == other.id);
        }
        if self.is_ssa() && self.running_copies().chain(other.running_copies()).next().is_some() {
            return self.copy_scope().filter(|_| self.access.statement == other.access.statement);
        }
        Some(0)
    }

    /// What the running copies of its statement leave behind is a prefix of the updates. That is their total in the
    /// loops in which the copies stay in place and nothing else touches the scalars.
    fn copy_scope(&self) -> Option<usize> {
        let (scop, own) = (self.scop, self.access.statement);
        let is_summed = |array| scop.accesses_of(own).iter().any(|it| it.array == array && it.reduction.is_some());
        let others = scop.accesses.iter().filter(|it| it.statement != own || it.reduction.is_none());
        let rivals = others.filter(|it| scop[it.array].base.is_none() && is_summed(it.array));
        let shared = rivals.map(|it| self.statement.shared_depth(&scop[it.statement]));
        let footprints = self.running_copies().flat_map(|copy| &copy.footprints);
        let vars = footprints.flat_map(|it| it.when.vars().chain(it.subscripts.iter().flat_map(Linear::vars)));
        let moving = scop.with_dividends(vars).into_iter().map(|var| match scop.variable(var) {
            Variable::Counter(id) => scop[id].level + 1,
            _ => 0,
        });
        Some(shared.chain(moving).max().unwrap_or(0)).filter(|&scope| scope < self.depth())
    }

    fn running_copies(&self) -> impl Iterator<Item = &'a Access> + use<'a> {
        let accesses = self.scop.accesses_of(self.access.statement).iter();
        accesses.filter(|access| access.reduction.is_some_and(|mark| mark.running_copy))
    }
}
