//! Whether a loop's iterations may run in any order.

use super::edges::{Edge, Edges, Flow};
use super::piece::Order;
use super::privacy::Private;
use super::site::Site;
use super::solver::{Side, Solver};
use crate::scop::{ArrayId, LoopId, Reduction};

/// What the accesses of a loop allow.
pub(crate) enum Verdict<'a> {
    Reorderable(Reordering),
    Blocked(Conflict<'a>),
}

/// What it takes for any order of a loop's iterations to be right.
#[derive(Default)]
pub(crate) struct Reordering {
    /// The reductions that must be reassociated, one for each array and operator.
    pub reductions: Vec<LoopUpdate>,
    pub private: Vec<Private>,
    /// The index arrays that must hold no value twice.
    pub distinct: Vec<ArrayId>,
    /// Those of `private` that are counters in memory, which each iteration must compute for itself.
    pub counters: Vec<ArrayId>,
}

/// A reduction across a loop's iterations.
pub(crate) struct LoopUpdate {
    pub array: ArrayId,
    pub mark: Reduction,
    /// The scalars that are set whenever this minimum or maximum is.
    pub positions: Vec<ArrayId>,
}

/// Two accesses that may touch one element in different iterations of a loop.
pub(crate) struct Conflict<'a> {
    /// The source and the sink.
    pub sites: [Site<'a>; 2],
    id: LoopId,
    order: Order,
    /// Whether both touch all that is said of them, so that the conflict is certain.
    pub is_exact: bool,
    /// Whether it was only assumed, as the question was too costly.
    pub is_undecided: bool,
}

impl<'a> Solver<'a> {
    /// `arrays` has the accesses to each written array.
    pub fn judge(&mut self, arrays: &[Vec<Site<'a>>], id: LoopId) -> Verdict<'a> {
        let mut found = Reordering::default();
        for all in arrays.iter().filter(|all| all.iter().any(|site| site.is_write() && site.is_in(id))) {
            let mut own = Reordering::default();
            let conflict = self.carried_conflict(all, id, &mut own).or_else(|| self.hidden_conflict(all, id));
            // An SSA value needs its copies even if no two iterations touch it, as it is one register.
            let needs_copies = conflict.is_some() || (all[0].is_ssa() && own.reductions.is_empty());
            match (needs_copies.then(|| self.privacy(all, id)).flatten(), conflict) {
                (Some(copies), _) => found.private.push(copies),
                (None, Some(_)) if self.excuses(arrays, all, id, &mut found) => {}
                (None, Some(conflict)) => return Verdict::Blocked(conflict),
                (None, None) => {
                    found.reductions.append(&mut own.reductions);
                    found.distinct.append(&mut own.distinct);
                }
            }
        }
        found.distinct.sort_unstable();
        found.distinct.dedup();
        Verdict::Reorderable(found)
    }

    /// The further index arrays that would have to be distinct for a blocked loop to be reordered, if any would do.
    pub fn wanted_distinct(&mut self, arrays: &[Vec<Site<'a>>], conflict: &Conflict<'a>) -> Vec<ArrayId> {
        if conflict.sites[0].indices(&conflict.sites[1]).is_none() {
            return Vec::new();
        }
        let given = std::mem::replace(&mut self.distinct, (0..self.scop.arrays.len()).map(ArrayId).collect());
        let verdict = self.judge(arrays, conflict.id);
        self.distinct = given;
        match verdict {
            Verdict::Reorderable(found) => {
                found.distinct.into_iter().filter(|it| !self.distinct.contains(it)).collect()
            }
            Verdict::Blocked(_) => Vec::new(),
        }
    }

    /// A conflict among the accesses to one array, with no excuse for reductions or private copies. It is a certain one
    /// if there is any.
    pub fn plain_conflict(&mut self, all: &[Site<'a>], id: LoopId) -> Option<Conflict<'a>> {
        let (sites, mut uncertain) = (all.iter().filter(|site| site.is_in(id)), None);
        for write in sites.clone().filter(|site| site.is_write()) {
            for other in sites.clone().filter(|other| !other.is_write() || other.id >= write.id) {
                match self.carried_despite_facts([*write, *other], id, &mut Vec::new()) {
                    Some(conflict) if conflict.is_exact => return Some(conflict),
                    conflict => uncertain = uncertain.or(conflict),
                }
            }
        }
        uncertain
    }

    /// Finds a conflict among the accesses to one array that is no reduction, and notes what rules out the others.
    fn carried_conflict(&mut self, all: &[Site<'a>], id: LoopId, found: &mut Reordering) -> Option<Conflict<'a>> {
        let (level, sites) = (self.scop[id].level, all.iter().copied().filter(|it| it.is_in(id)).collect::<Vec<_>>());
        for write in sites.iter().filter(|site| site.is_write()) {
            for other in sites.iter().filter(|other| !other.is_write() || other.id >= write.id) {
                let is_reduction = write.reduction_scope(other).is_some_and(|scope| scope <= level);
                let Some(mut mark) = write.access.reduction.filter(|_| is_reduction) else {
                    match self.carried_despite_facts([*write, *other], id, &mut found.distinct) {
                        None => continue,
                        conflict => return conflict,
                    }
                };
                mark.needs_reassociation |= other.access.reduction.is_some_and(|theirs| theirs.needs_reassociation);
                let known = found.reductions.iter().position(|it| it.mark.operator == mark.operator);
                let is_news =
                    known.is_none_or(|at| mark.needs_reassociation && !found.reductions[at].mark.needs_reassociation);
                if is_news && self.carried_despite_facts([*write, *other], id, &mut found.distinct).is_some() {
                    match known {
                        Some(at) => found.reductions[at].mark = mark,
                        None => {
                            found.reductions.push(LoopUpdate { array: write.access.array, mark, positions: Vec::new() })
                        }
                    }
                }
            }
        }
        None
    }

    /// A value that leaves a loop one step behind passes between its iterations, even if only one of them writes it.
    fn hidden_conflict(&self, all: &[Site<'a>], id: LoopId) -> Option<Conflict<'a>> {
        let lags = all[0].array.lags_in.contains(&self.scop[id].header);
        let write = *all.iter().find(|site| lags && site.is_write() && site.is_in(id))?;
        let order = Order { level: self.scop[id].level, is_carried: true };
        Some(Conflict { sites: [write; 2], id, order, is_exact: false, is_undecided: false })
    }

    /// As [`Self::carried`], unless different iterations read different elements of a distinct index array, which is
    /// then added to `used`.
    fn carried_despite_facts(
        &mut self,
        sites: [Site<'a>; 2],
        id: LoopId,
        used: &mut Vec<ArrayId>,
    ) -> Option<Conflict<'a>> {
        let conflict = self.carried(sites, id)?;
        let is_distinct = |index: &Site| index.is_in(id) && self.distinct.contains(&index.access.array);
        match sites[0].indices(&sites[1]).filter(|indices| indices.iter().all(is_distinct)) {
            Some(indices) if self.carried_despite_facts(indices, id, used).is_none() => {
                used.push(indices[0].access.array);
                None
            }
            _ => Some(conflict),
        }
    }

    /// The conflict of two accesses in different iterations of a loop, in either order.
    fn carried(&mut self, sites: [Site<'a>; 2], id: LoopId) -> Option<Conflict<'a>> {
        let mut dimensions = (id.0..).map(LoopId).take(self.scop.dimensions(id).len());
        dimensions.find_map(|dimension| Some(Conflict { id, ..self.carried_by_dimension(sites, dimension)? }))
    }

    fn carried_by_dimension(&mut self, [first, second]: [Site<'a>; 2], id: LoopId) -> Option<Conflict<'a>> {
        if first.never_meets(&second) || first.keeps_apart(&second, id) {
            return None;
        }
        let order = Order { level: self.scop[id].level, is_carried: true };
        for sites @ [source, sink] in
            [[first, second], [second, first]].into_iter().take(1 + usize::from(first.id != second.id))
        {
            let (sources, sinks) = (self.access(source.id, Side::Source), self.access(sink.id, Side::Sink));
            let unknowns = self.unknowns(Side::Sink, source.array.rank, sink.depth());
            for parts in sources.parts.iter().flat_map(|first| sinks.parts.iter().map(move |second| [first, second])) {
                let (doubts, pairs) = (self.doubts, self.conflict(parts, order, &unknowns, None));
                if self.space.is_exhausted() || pairs.as_ref().is_none_or(|pairs| self.occurs(&pairs.when)) {
                    let is_undecided = pairs.is_none() || self.doubts > doubts || self.space.is_exhausted();
                    let is_exact = !is_undecided && self.is_exact(source.id) && self.is_exact(sink.id);
                    return Some(Conflict { sites, id, order, is_exact, is_undecided });
                }
            }
        }
        None
    }

    /// The dependence that best explains a conflict: a value-based one on the same array, and a flow of values before
    /// a reuse of storage.
    pub fn explain(&mut self, conflict: &Conflict<'a>, flow: &Flow<'a>) -> Option<Edge<'a>> {
        let order = conflict.order;
        let is_related = |edge: &&Edge<'a>| {
            !edge.reduction
                && edge.source.access.array == conflict.array()
                && edge.source.is_in(conflict.id)
                && edge.pieces.iter().any(|it| it.0 == order)
        };
        if let Some(edge) = flow.edges.iter().find(is_related) {
            return Some(Edge { pieces: edge.pieces.iter().filter(|it| it.0 == order).cloned().collect(), ..*edge });
        }
        let mut edges = Edges::default();
        self.add_conflicts(conflict.sites, Some(order), &mut edges)?;
        edges.into_values().next()
    }
}

impl Conflict<'_> {
    pub fn array(&self) -> ArrayId {
        self.sites[0].access.array
    }
}
