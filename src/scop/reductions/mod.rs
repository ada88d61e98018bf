//! Marks the reads and writes of updates such as `x += y`.
//!
//! The marks on one *place*, a scalar or an address, say this of a statement: each marked write stores the place's
//! *running value* combined, by one operator, with something that does not depend on it, and nothing else that the
//! statement does depends on the running value. So all that depends on the place's reads is collected first, through
//! branches too, and then every write among it must be such an update.

mod addresses;
mod chain;
mod influence;
mod selections;

use self::chain::Chain;
use self::influence::Influence;
use self::selections::ScalarSelection;
use super::Reduction;
use super::effects::{RawAccess, Target};
use super::lagging::lags;
use super::scalars::Scalars;
use crate::affine::Var;
use crate::detect::{DetectionContext, MemoryAccess};
use crate::ir::{Function, Op, ValueId};

/// `counter` is that of the innermost loop around the statement. Returns the extrema that keep a position, which get no
/// marks.
pub(super) fn mark(
    context: &DetectionContext,
    scalars: &Scalars,
    statement: usize,
    counter: Option<Var>,
    touches: &mut [RawAccess],
) -> Vec<ScalarSelection> {
    let body = Body { context, function: context.scope.function, scalars, statement, counter, touches };
    let (places, mut marks, mut selections) = (body.places(), Vec::new(), Vec::new());
    for place in places.iter().filter(|place| !body.outlasts_update(place)) {
        match body.update_of(place) {
            Some(found) => marks.extend(found),
            None if places.len() > 1 => selections.extend(body.selection(place, &places)),
            None => {}
        }
    }
    marks.into_iter().for_each(|(at, mark)| touches[at].reduction = Some(mark));
    selections
}

/// One statement's code.
struct Body<'b> {
    context: &'b DetectionContext<'b>,
    function: &'b Function,
    scalars: &'b Scalars<'b>,
    statement: usize,
    counter: Option<Var>,
    touches: &'b [RawAccess<'b>],
}

/// The accesses of a statement to one scalar or one address, as indices into its touches.
#[derive(Default)]
struct Place {
    reads: Vec<usize>,
    writes: Vec<usize>,
}

impl<'b> Body<'b> {
    /// The places that are both read and written.
    fn places(&self) -> Vec<Place> {
        let mut places: Vec<(usize, Place)> = Vec::new();
        for at in (0..self.touches.len()).filter(|&at| self.value(at).is_some()) {
            let known = places.iter().position(|&(first, _)| self.is_same_place(first, at));
            match (known.map(|index| &mut places[index].1), self.touches[at].is_write) {
                (Some(place), true) => place.writes.push(at),
                (Some(place), false) => place.reads.push(at),
                (None, true) => {}
                (None, false) => places.push((at, Place { reads: vec![at], writes: Vec::new() })),
            }
        }
        places.into_iter().map(|(_, place)| place).filter(|place| !place.writes.is_empty()).collect()
    }

    /// Whether code after a loop uses a running value other than the final one, as in `previous = sum; sum += a[i];`.
    /// That value depends on which iteration is the last.
    fn outlasts_update(&self, place: &Place) -> bool {
        let values = || place.reads.iter().chain(&place.writes).filter_map(|&touch| self.value(touch));
        let mut sources = place.reads.iter().filter_map(|&read| self.value(read));
        sources.any(|source| values().any(|value| lags(self.context.scope.facts, source, value)))
    }

    /// The marks of a place, if the statement only updates it.
    fn update_of(&self, place: &Place) -> Option<Vec<(usize, Reduction)>> {
        let sources: Vec<_> = place.reads.iter().filter_map(|&read| self.value(read)).collect();
        let influence = Influence::of(self, &sources)?;
        let memory = self.memory(place.reads[0]);
        let may_loop = memory.is_none_or(|access| self.has_one_address(access));
        let mut chain = Chain::new(self, &influence, &sources, may_loop);
        let (mut marked, mut copies) = (place.reads.clone(), Vec::new());
        for at in (0..self.touches.len()).filter(|&at| self.touches[at].is_write && influence.reaches(self, at)) {
            if place.writes.contains(&at) {
                chain.write(at)?;
                marked.push(at);
            } else if memory.is_none() && self.copies_result(at, place, &sources) {
                copies.push(at);
            } else {
                return None;
            }
        }
        let mut mark = chain.mark().filter(|_| marked.len() > place.reads.len())?;
        if memory.is_some() {
            mark.variant |= self.layout_variant(place.reads[0])?;
        }
        let copies = copies.into_iter().map(|at| (at, Reduction { running_copy: true, ..mark }));
        Some(marked.into_iter().map(|at| (at, mark)).chain(copies).collect())
    }

    /// Whether a store, to one address throughout the innermost loop, runs whenever the scalar changes and stores the
    /// value with which the statement leaves it.
    fn copies_result(&self, store: usize, scalar: &Place, sources: &[ValueId]) -> bool {
        let last = &self.touches[scalar.writes[scalar.writes.len() - 1]];
        let (Some(access), Some(stored), Some(counter)) = (self.memory(store), self.value(store), self.counter) else {
            return false;
        };
        let (Target::Scalar { value: result, when: None, .. }, [footprint]) = (&last.target, &access.footprints[..])
        else {
            return false;
        };
        let vars = footprint.subscripts.iter().flat_map(|it| it.vars()).chain(footprint.when.vars());
        if !last.is_exact || !self.has_one_address(access) || self.context.evolution.solver.mentions(vars, counter) {
            return false;
        }
        if access.is_exact {
            return stored == *result;
        }
        let Some(block) = self.function[self.touches[store].instruction].block else { return false };
        let is_unchanged_elsewhere =
            |(from, value)| if from == block { value == stored } else { sources.contains(&value) };
        matches!(self.function[*result].op, Op::Phi(_))
            && self.function[*result].block.is_some_and(|join| self.function[block].successors[..] == [join])
            && self.function.incoming(*result).all(is_unchanged_elsewhere)
    }

    /// What is read or written, for a scalar and for a plain load or store. A pointer that chooses between arrays has
    /// an access for each, and marks could not say which belong together.
    fn value(&self, touch: usize) -> Option<ValueId> {
        let RawAccess { instruction, ref target, .. } = self.touches[touch];
        match (target, &self.function[instruction].op) {
            (Target::Scalar { value, .. }, _) => Some(*value),
            _ if self.context.accesses.get(&instruction)?.len() != 1 => None,
            (_, Op::Load) => Some(instruction),
            (_, Op::Store) => Some(self.function[instruction].operands[0]),
            _ => None,
        }
    }

    fn memory(&self, touch: usize) -> Option<&'b MemoryAccess> {
        if let Target::Memory(access) = self.touches[touch].target { Some(access) } else { None }
    }

    /// Whether an instruction is computed by this statement, and not on the way into it.
    fn computes(&self, id: ValueId) -> bool {
        self.scalars.statement(id) == Some(self.statement) && !self.scalars.is_inbound_phi(id)
    }
}
