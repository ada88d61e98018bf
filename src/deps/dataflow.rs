//! Finds the writes that an access may follow or precede directly, as in Maslov's lazy array dataflow analysis: the
//! writes are tried from the nearest outwards, and each must-write takes its share of the instances that are left.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::piece::{Order, Piece};
use super::site::Site;
use super::solver::{Side, Solver};
use crate::affine::{Conjunction, Linear, Var};
use crate::scop::Footprint;

/// Beyond these the answer would be of no use to a reader or a scheduler, and costs more than the coarser one.
const MAX_REGIONS: usize = 48;
const MAX_CONSTRAINTS: usize = 32;

/// Pairs of instances of a write and of the access that a search starts from. They still name the element.
pub(super) struct Link<'a> {
    pub write: Site<'a>,
    pub order: Order,
    pub piece: Piece,
}

/// What a search finds.
#[derive(Default)]
pub(super) struct Dataflow<'a> {
    pub links: Vec<Link<'a>>,
    /// The instances and elements that no must-write covers.
    pub exposed: Vec<Footprint>,
}

/// One side of the search for one part of an access.
struct Search<'a, 'p> {
    /// The writes' side.
    side: Side,
    anchor: &'p Footprint,
    open: Vec<Conjunction>,
    /// The nearest must-writes so far among those that are about equally near.
    taken: Vec<Link<'a>>,
}

impl<'a> Solver<'a> {
    /// Looks for `writes` on one `side` of `anchor`, within one iteration of the outer `depth` loops. `None` if that
    /// is too costly.
    pub(super) fn dataflow(
        &mut self,
        anchor: Site<'a>,
        writes: &[Site<'a>],
        side: Side,
        depth: usize,
    ) -> Option<Dataflow<'a>> {
        let mut candidates = Vec::new();
        self.space.spend(writes.len());
        for &write in writes.iter().filter(|write| !write.never_meets(&anchor)) {
            let [source, sink] = side.pair(write, anchor);
            for order in source.orders_before(&sink).filter(|order| order.level >= depth) {
                let place = if order.is_carried { 0 } else { i64::from(write.statement.order[order.level]) };
                candidates.push(((order, place * side.sign()), write));
            }
        }
        candidates.sort_unstable_by_key(|(nearness, write)| Reverse((*nearness, write.id.0 as i64 * side.sign())));
        let mut found = Dataflow::default();
        for part in &self.access(anchor.id, side.other()).parts {
            let mut search = Search { side, anchor: part, open: vec![part.when.clone()], taken: Vec::new() };
            for group in candidates.chunk_by(|a, b| a.0 == b.0) {
                if search.open.is_empty() {
                    break;
                }
                for is_exact in [true, false] {
                    for &((order, _), write) in group {
                        match self.is_exact(write.id) {
                            true if is_exact => self.take(&mut search, write, order)?,
                            false if !is_exact => self.link(&search, write, order, &mut found.links)?,
                            _ => {}
                        }
                    }
                }
                found.links.append(&mut search.taken);
            }
            let exposed = search.open.into_iter().map(|when| Footprint { when, subscripts: part.subscripts.clone() });
            found.exposed.extend(exposed);
        }
        Some(found)
    }

    /// The pairs in which a part of a write touches the anchor's element, with as much solved for the write as can be.
    pub(super) fn touching(
        &mut self,
        part: &Footprint,
        side: Side,
        anchor: &Footprint,
        order: Order,
        counters: &[Var],
    ) -> Option<Piece> {
        let is_given = |&(subscript, &element): &(&Linear, _)| subscript.coefficient(element) == 0;
        let elements = anchor.subscripts.iter().zip(&self.elements).filter(is_given).map(|(_, &element)| element);
        let unknowns: SmallVec<[_; 12]> = elements.chain(counters.iter().rev().copied()).collect();
        self.conflict(side.pair(part, anchor), order, &unknowns, Some(side.other()))
    }

    /// Gives a must-write the instances for which it is the nearest so far.
    fn take(&mut self, search: &mut Search<'a, '_>, write: Site<'a>, order: Order) -> Option<()> {
        let (side, counters) = (search.side, self.counters(search.side)[..write.depth()].to_vec());
        for part in &self.access(write.id, side).parts {
            let pairs = self.touching(part, side, search.anchor, order, &counters)?;
            if !self.space.may_meet(&search.anchor.when, &pairs.when) {
                continue;
            }
            for cell in self.nearest(&pairs, &counters, side)? {
                let mut won = Vec::new();
                for rival in std::mem::take(&mut search.taken) {
                    let mut kept = vec![rival.piece.when.clone()];
                    for nearer in self.nearer(side, (write, &cell), &rival)? {
                        let set = cell.when.and(&nearer);
                        for region in std::mem::take(&mut kept) {
                            won.extend(self.divide(region, &set, |outside| kept.push(outside)));
                        }
                    }
                    let values = &rival.piece.values;
                    search.taken.extend(
                        kept.into_iter().map(|when| Link { piece: Piece { values: values.clone(), when }, ..rival }),
                    );
                }
                for region in std::mem::take(&mut search.open) {
                    won.extend(self.divide(region, &cell.when, |outside| search.open.push(outside)));
                }
                let is_too_long = won.iter().any(|when| when.constraints().len() > MAX_CONSTRAINTS);
                search.taken.extend(won.into_iter().map(|when| Link {
                    write,
                    order,
                    piece: Piece { values: cell.values.clone(), when },
                }));
                if is_too_long || search.open.len() + search.taken.len() > MAX_REGIONS || self.space.is_exhausted() {
                    return None;
                }
            }
        }
        Some(())
    }

    /// Links a may-write to all instances for which no must-write is nearer.
    fn link(
        &mut self,
        search: &Search<'a, '_>,
        write: Site<'a>,
        order: Order,
        links: &mut Vec<Link<'a>>,
    ) -> Option<()> {
        let (side, counters) = (search.side, self.counters(search.side)[..write.depth()].to_vec());
        for part in &self.access(write.id, side).parts {
            let pairs = self.touching(part, side, search.anchor, order, &counters)?;
            if pairs.when.is_contradiction() {
                continue;
            }
            let mut won = Vec::new();
            for rival in &search.taken {
                won.extend(self.nearer(side, (write, &pairs), rival)?.iter().map(|it| rival.piece.when.and(it)));
            }
            let whens = search.open.iter().chain(&won).filter_map(|region| self.space.meet(region, &pairs.when));
            links.extend(whens.map(|when| Link { write, order, piece: Piece { values: pairs.values.clone(), when } }));
        }
        (!self.space.is_exhausted()).then_some(())
    }

    /// The disjoint conditions under which an instance of a write is nearer to the anchor than its rival.
    fn nearer(&mut self, side: Side, (write, piece): (Site<'a>, &Piece), rival: &Link<'a>) -> Option<Vec<Conjunction>> {
        let (mut ways, mut is_level) = (Vec::new(), Conjunction::default());
        for level in rival.order.level..write.shared_depth(&rival.write) {
            let counter = self.counters(side)[level];
            let lead = piece.value(counter).combine(side.sign(), &rival.piece.value(counter), -side.sign())?;
            ways.push(is_level.clone().with(self.space.normalized(lead.clone().plus(-1))));
            is_level.push(self.space.normalized(lead.negated()));
            is_level.push(self.space.normalized(lead));
        }
        let [later, earlier] = side.pair(write, rival.write);
        ways.extend(earlier.precedes(&later).then_some(is_level));
        ways.retain(|way| !way.is_contradiction());
        Some(ways)
    }
}
