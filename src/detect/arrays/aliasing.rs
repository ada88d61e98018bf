//! Which accesses may meet: bases that are one array, arrays that may overlap, and loads that may be overwritten.

use smallvec::SmallVec;

use super::ArrayShape;
use super::layout::scalar_size;
use crate::affine::{Conjunction, Formula, Var, gcd};
use crate::detect::accesses::{ByteAccess, Span};
use crate::detect::obligation::Purpose;
use crate::detect::speculation::Stop;
use crate::detect::{DetectionContext, DomainId};
use crate::facts::{Provenance, callee_name, is_intrinsic, is_uncaptured};
use crate::ir::{Op, ValueId};

/// A field this far beyond the start of a write is taken to follow an array within a struct.
const MIN_ARRAY_BYTES: i128 = 64;

impl DetectionContext<'_> {
    /// States the accesses through the end of a range in terms of its start. Gives each start with its end.
    pub(super) fn join_related_bases(&mut self, accesses: &mut [ByteAccess]) -> Vec<(Var, Var)> {
        let mut joined: Vec<(Var, Var)> = Vec::new();
        for (a, b, role) in std::mem::take(&mut self.evolution.distances.related_bases) {
            let members = || accesses.iter().filter(|access| access.base == a || access.base == b);
            let is_used = |base| members().any(|access| access.base == base);
            // An access must stay with the pointer that it is derived from, if that is known to have its own object.
            let has_own_object = |base| {
                let (flow, source) = (self.scope.facts.flow, self.evolution.parameters.get(base).map(|it| it.source));
                let provenance = source.map(|source| Provenance::of(flow.module, flow.function, source));
                !matches!(provenance, Some(Provenance::Argument | Provenance::Unknown))
            };
            if !is_used(a) || !is_used(b) || has_own_object(a) || has_own_object(b) {
                continue;
            }
            let mut distance = self.evolution.distance(a, b, role);
            let (mut end, mut start) = (a, b);
            if distance.as_var().is_none() {
                (distance, end, start) = (-&distance, b, a);
            }
            let element = members().filter_map(|access| access.scalar.map(scalar_size)).reduce(gcd).unwrap_or(1);
            let Some(whole) = self.evolution.solver.floor(&distance, element).map(|count| count.scaled(element)) else {
                continue;
            };
            let (is_aligned, site) = (self.evolution.solver.at_least(&whole, &distance), accesses[0].instruction);
            if self.ensure(&is_aligned, DomainId(0), &Conjunction::default(), Purpose::Aligned.at(site)) {
                for access in accesses.iter_mut().filter(|access| access.base == end) {
                    (access.base, access.is_rebased, access.partial) = (start, true, None);
                    access.spans.iter_mut().flatten().for_each(|span| span.offset = &span.offset + &whole);
                }
                joined.iter_mut().filter(|pair| pair.0 == end).for_each(|pair| pair.0 = start);
                joined.push((start, end));
            }
        }
        joined
    }

    /// Starts again if the region writes what an invariant load reads from the same array.
    pub(super) fn check_invariant_loads(&mut self, groups: &[Vec<ByteAccess>]) -> Result<(), Stop> {
        let before = self.failed.variant_loads.len();
        for group in groups.iter().filter(|group| group.iter().any(|access| access.is_write)) {
            for load in group {
                if self.invariant_loads.contains(&load.instruction)
                    && !group.iter().filter(|access| access.is_write).all(|write| self.spares(write, load))
                {
                    self.failed.variant_loads.push(load.instruction);
                }
            }
        }
        if self.failed.variant_loads.len() > before { Err(Stop::Retry) } else { Ok(()) }
    }

    fn spares(&mut self, write: &ByteAccess, load: &ByteAccess) -> bool {
        let field = &load.spans()[0];
        let spares_field = |span: &Span| {
            let solver = &self.evolution.solver;
            let follows = |late: &Span, early: &Span| solver.at_least(&late.offset, &(&early.offset + &early.length));
            let (after, before) = (follows(span, field), follows(field, span));
            let is_apart = after.clone().or(before.clone());
            if self.proves(&is_apart, write.domain, &span.when) {
                return true;
            }
            // A member of a struct lies outside that struct's array, which no subscript should leave.
            let Some(lead) = field.offset.as_constant().map(|at: i128| span.offset.constant() - at) else {
                return false;
            };
            let side: Option<Formula> = if lead > 0 {
                Some(after)
            } else {
                (lead <= -MIN_ARRAY_BYTES && is_member(self, load)).then_some(before)
            };
            side.is_some_and(|side| {
                self.ensure(&side, write.domain, &span.when, Purpose::FieldUntouched.at(load.instruction))
            })
        };
        write.spans.is_ok() && write.spans().iter().all(spares_field)
    }

    /// An array that was `joined` from several bases may lie in the object of any of them.
    pub(super) fn find_alias_pairs(&mut self, joined: &[(Var, Var)]) {
        let (evolution, flow) = (&self.evolution, self.scope.facts.flow);
        // Stack slots whose lifetimes start or end in the region may share memory.
        let is_transient = |slot: ValueId| {
            matches!(flow.function[slot].op, Op::Alloca(_))
                && evolution.scope.facts.users(slot).iter().any(|&user| {
                    evolution.scope.is_inside(user)
                        && callee_name(flow.module, flow.function, user)
                            .is_some_and(|name| is_intrinsic(&name, "lifetime"))
                })
        };
        let objects_of = |array: &ArrayShape| -> SmallVec<[_; 1]> {
            let ends = joined.iter().filter(|pair| pair.0 == array.base).map(|pair| pair.1);
            let bases = ends.chain([array.base]).filter_map(|base| evolution.parameters.get(base));
            bases
                .map(|base| (Provenance::of(flow.module, flow.function, base.source), is_transient(base.source)))
                .chain(array.pointers.map(|_| (Provenance::Unknown, false)))
                .collect()
        };
        let objects: Vec<_> = self.arrays.iter().map(objects_of).collect();
        let source = |array: &ArrayShape| {
            let is_single = joined.iter().all(|pair| pair.0 != array.base);
            evolution.parameters.get(array.base).map(|base| base.source).filter(|_| is_single)
        };
        let is_loaded = |array: &ArrayShape| {
            array.pointers.is_some() || source(array).is_some_and(|base| flow.function[base].op == Op::Load)
        };
        let is_loaded: Vec<_> = self.arrays.iter().map(is_loaded).collect();
        let has_loaded = is_loaded.contains(&true);
        let is_hidden = |array: &ArrayShape| {
            has_loaded
                && array.pointers.is_none()
                && source(array).is_some_and(|base| is_uncaptured(evolution.scope.facts, base))
        };
        let is_hidden: Vec<_> = self.arrays.iter().map(is_hidden).collect();
        let has_written_rows = |&at: &usize| self.arrays[at].pointers.is_some() && self.arrays[at].is_written;
        self.alias_pairs = (0..objects.len()).filter(has_written_rows).map(|at| (at, at)).collect();
        for (first, second) in
            (0..objects.len()).flat_map(|first| (first + 1..objects.len()).map(move |second| (first, second)))
        {
            let is_apart = objects[first]
                .iter()
                .all(|one| objects[second].iter().all(|other| one.0.is_apart_from(other.0) && !(one.1 && other.1)));
            let is_apart =
                is_apart || (is_hidden[first] && is_loaded[second]) || (is_loaded[first] && is_hidden[second]);
            if !is_apart && (self.arrays[first].is_written || self.arrays[second].is_written) {
                self.alias_pairs.push((first, second));
            }
        }
    }
}

/// Whether a load's address is a member of a struct, as far as the IR still shows, and not an element of an array.
fn is_member(context: &DetectionContext, load: &ByteAccess) -> bool {
    matches!(&context.scope.function[load.pointer].op, Op::Gep(gep) if gep.offset != 0 || gep.scales[..] == [1])
}
