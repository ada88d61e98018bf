//! The bytes that each instruction touches, as offsets from a base.

use std::ops::Range;
use std::rc::Rc;

use super::discharge::Wrap;
use super::evolution::{Sign, Target, Term};
use super::obligation::Obligations;
use super::speculation::Stop;
use super::{Cause, Code, DetectionContext, DomainId, Flaw, Obstacle, Step};
use crate::affine::{Conjunction, Interval, Monomial, Poly, Var, VarKind};
use crate::facts::{Effect, FunctionFacts, callee_name, is_intrinsic};
use crate::ir::{BlockId, Flags, Scalar, Type, ValueId};
use crate::normalize::{CallSummary, Extent};

/// An unknown part of an offset that can reach further is as good as unbounded.
const MAX_UNKNOWN_BYTES: i128 = 1 << 24;

/// The bytes from `offset` on, wherever `when` holds.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub when: Conjunction,
    pub offset: Poly,
    pub length: Poly,
}

/// An access, before its array has a shape.
#[derive(Clone, Debug)]
pub(super) struct ByteAccess {
    pub instruction: ValueId,
    pub pointer: ValueId,
    pub block: BlockId,
    pub is_write: bool,
    pub is_exact: bool,
    pub domain: DomainId,
    pub base: Var,
    /// Whether its pointer derives from another base, at some distance. The rows of its type then begin there.
    pub is_rebased: bool,
    /// The type of the value, or of each of its lanes.
    pub scalar: Option<Scalar>,
    /// If the access may touch any byte of its array, what made it so.
    pub spans: Result<Vec<Span>, Cause>,
    /// For such an access, what its offset still says.
    pub partial: Option<PartialOffset>,
    /// As in [`MemoryAccess`](super::MemoryAccess).
    pub sites: Range<u32>,
}

/// An offset of which a part is data.
#[derive(Clone, Debug)]
pub(super) struct PartialOffset {
    pub known: Poly,
    /// Each term has one unknown.
    pub data: Poly,
    /// Whether their sum is the offset outright, and not only modulo `2^w`.
    pub is_exact: bool,
}

impl ByteAccess {
    pub fn spans(&self) -> &[Span] {
        self.spans.as_deref().unwrap_or_default()
    }

    pub fn obstacle(&self, cause: Option<Cause>) -> Obstacle {
        Obstacle { code: Code::NonAffineSubscript, site: self.instruction, block: self.block, cause }
    }
}

/// What an instruction says of one of its accesses.
#[derive(Clone, Copy)]
struct Operands<'a> {
    pointer: usize,
    is_write: bool,
    /// The value that is moved. Without one or an extent, operand 2 is the length.
    data: Option<ValueId>,
    /// The part of a call's summary that it is.
    extent: Option<(&'a CallSummary, &'a Extent)>,
}

/// One access of an instruction, and when that runs.
#[derive(Clone, Copy)]
struct Site<'a> {
    id: ValueId,
    operands: Operands<'a>,
    block: BlockId,
    domain: DomainId,
    is_certain: bool,
}

impl DetectionContext<'_> {
    pub(super) fn find_accesses(&mut self) -> Result<Vec<ByteAccess>, Stop> {
        let (facts, region, mut blocks) = (self.scope.facts, self.scope.region, Vec::new());
        Step::for_each_block(&self.steps, &mut |block, domain, is_certain| blocks.push((block, domain, is_certain)));
        let mut accesses = Vec::new();
        for (block, domain, is_certain) in blocks.into_iter().filter(|&(block, ..)| region.contains(block)) {
            for &id in &facts.flow.function[block].instructions {
                let read = |pointer, data| Some(Operands { pointer, is_write: false, data, extent: None });
                let write = |pointer, data| Some(Operands { pointer, is_write: true, data, extent: None });
                let both = match facts.effect(id) {
                    Effect::Load | Effect::MaskedLoad => [read(0, Some(id)), None],
                    Effect::Store | Effect::MaskedStore => [write(1, Some(facts.flow.function[id].operands[0])), None],
                    Effect::Fill => [write(0, None), None],
                    Effect::Copy => [read(1, None), write(0, None)],
                    Effect::Summarised => [None, None],
                    Effect::None | Effect::Opaque(_) => continue,
                };
                for operands in both.into_iter().flatten().chain(summarised(facts, id)) {
                    let function = facts.flow.function;
                    let is_own = !function[id].flags.contains(Flags::SUMMARY) && !function.is_imported_field(id);
                    let is_certain = is_certain && is_own;
                    self.byte_accesses(Site { id, operands, block, domain, is_certain }, &mut accesses)?;
                }
            }
        }
        accesses.retain(|access| !self.invariant_loads.contains(&access.instruction));
        for at in 0..self.invariant_loads.len() {
            accesses.extend(self.hoisted_access(self.invariant_loads[at]));
        }
        Ok(accesses)
    }

    fn hoisted_access(&mut self, load: ValueId) -> Option<ByteAccess> {
        let (value, address) = (&self.scope.function[load], self.evolution.invariant_address(load)?);
        let span = Span {
            when: Conjunction::default(),
            offset: address.only()?.clone(),
            length: Poly::number(value.ty.store_size()?.into()),
        };
        Some(ByteAccess {
            instruction: load,
            pointer: value.operands[0],
            block: value.block?,
            is_write: false,
            is_exact: true,
            domain: DomainId(0),
            base: address.base?,
            is_rebased: false,
            scalar: lane_type(value.ty),
            spans: Ok(vec![span]),
            partial: None,
            sites: 0..0,
        })
    }

    /// One access for each array that the pointer may lead to.
    fn byte_accesses(&mut self, site: Site, accesses: &mut Vec<ByteAccess>) -> Result<(), Stop> {
        let Site { id, operands, block, .. } = site;
        let (facts, function) = (self.scope.facts, self.scope.function);
        let pointer = function[id].operands[operands.pointer];
        let is_scattered = matches!(facts.effect(id), Effect::MaskedLoad | Effect::MaskedStore)
            && callee_name(facts.flow.module, function, id)
                .is_some_and(|name| is_intrinsic(&name, "masked.gather") || is_intrinsic(&name, "masked.scatter"));
        let Some(bits) = function[pointer].ty.word_bits().filter(|_| !is_scattered) else {
            let root = Rc::unwrap_or_clone(self.evolution.origin(pointer).unwrap_or_default());
            let cause = self.evolution.unknowns.cause_among(root.vars());
            accesses.extend(self.byte_access(site, Target::sole(root, pointer), is_scattered, cause)?);
            return Ok(());
        };
        let address = self.evolution.operand(id, operands.pointer);
        let cause = self.evolution.unknowns.cause_among(address.vars().chain(address.base));
        let choices = address.base.is_none().then(|| self.evolution.targets(pointer, (block, block))).flatten();
        let Some(targets) = choices.filter(|targets| !targets.is_empty()) else {
            let target = Target::sole(self.evolution.read(&address, bits, Sign::Signed, id), pointer);
            accesses.extend(self.byte_access(site, target, false, cause)?);
            return Ok(());
        };
        for mut target in targets {
            target.address = self.evolution.read(&target.address, bits, Sign::Signed, id);
            let access = self.byte_access(site, target, false, cause)?;
            accesses.extend(access.filter(|access| !access.spans.as_ref().is_ok_and(Vec::is_empty)));
        }
        Ok(())
    }

    /// `cause` is what keeps the pointer from having a closed form, if anything does.
    fn byte_access(
        &mut self,
        Site { id, operands, block, domain, is_certain }: Site,
        mut target: Target,
        is_scattered: bool,
        cause: Option<Cause>,
    ) -> Result<Option<ByteAccess>, Stop> {
        let (facts, function) = (self.scope.facts, self.scope.function);
        let (address, pointer) = (&target.address, target.pointer);
        let variant_base = Obstacle { code: Code::VariantBase, site: id, block, cause };
        // After the loop that loads it, a row would be that of the last iteration.
        let loops = facts.flow.loops;
        let row_loop =
            self.evolution.unknowns.row_load(address).and_then(|load| loops.innermost(function[load].block?));
        let Some(base) = address.base.filter(|_| row_loop.is_none_or(|around| loops.contains(around, block))) else {
            return self.reject(variant_base).map(|()| None);
        };
        let mut is_unbounded = is_scattered;
        let length = match (operands.data, operands.extent) {
            (Some(data), _) => Term::number(function[data].ty.store_size().unwrap_or(0).into()),
            (None, Some((_, extent))) => {
                let known = extent.bytes.as_ref().zip(function[pointer].ty.word_bits());
                let bytes = known.and_then(|(bytes, bits)| self.evolution.summarised_bytes(id, (address, bits), bytes));
                is_unbounded = bytes.is_none();
                bytes.map_or_else(Term::default, |(start, length)| {
                    target.address = start;
                    length
                })
            }
            (None, None) => {
                let length = self.evolution.operand(id, 2);
                self.evolution.read(
                    &length,
                    function[function[id].operands[2]].ty.int_bits().unwrap_or(64).min(64),
                    Sign::Unsigned,
                    id,
                )
            }
        };
        let address = &target.address;
        let scalar = operands.data.and_then(|data| lane_type(function[data].ty));
        let spans = if is_unbounded { Err(Flaw::Data.of(pointer)) } else { self.spans(&target, &length, domain) };
        let is_masked = matches!(facts.effect(id), Effect::MaskedLoad | Effect::MaskedStore);
        let is_exact = is_certain && !is_masked && spans.as_ref().is_ok_and(|(_, is_exact)| *is_exact);
        let mut spans = spans.map(|(spans, _)| spans);
        if spans.is_ok()
            && let Err(reason) = self.discharge_all(&address.obligations.union(&length.obligations), domain)
        {
            if is_certain {
                self.retry_wrapping(reason)?;
            }
            spans = Err(reason.cause());
        }
        if spans.is_err() {
            let root = self.evolution.origin(pointer).filter(|root| root.base == Some(base));
            if self.discharge_all(&root.as_deref().unwrap_or(address).obligations, domain).is_err() {
                return self.reject(variant_base).map(|()| None);
            }
        }
        let is_exact = is_exact && spans.is_ok();
        let is_whole = pointer == function[id].operands[operands.pointer] && target.when.is_universe() && !is_scattered;
        let is_single = operands.data.is_some_and(|data| matches!(function[data].ty, Type::Scalar(_)));
        let partial = (spans.is_err() && is_whole && is_single)
            .then(|| self.partial_offset(id, operands, base, domain))
            .flatten();
        let access = ByteAccess {
            instruction: id,
            pointer,
            block,
            is_write: operands.is_write,
            is_exact,
            domain,
            base,
            is_rebased: false,
            scalar,
            spans,
            partial,
            sites: operands.extent.map_or(0..0, |(summary, extent)| summary.sites(extent)),
        };
        if self.settings.exact && !is_exact {
            self.reject(access.obstacle(access.spans.as_ref().err().copied().or(cause)))?;
        }
        Ok(Some(access))
    }

    fn partial_offset(
        &mut self,
        id: ValueId,
        operands: Operands,
        base: Var,
        domain: DomainId,
    ) -> Option<PartialOffset> {
        let (address, solver) = (self.evolution.operand(id, operands.pointer), &self.evolution.solver);
        let is_unknown = |var: &Var| matches!(solver.kind(*var), VarKind::Unknown(_));
        let offset = address.only().filter(|_| address.base == Some(base))?;
        let data = offset.filter(|monomial, _| monomial.factors().iter().any(is_unknown));
        let is_scaled =
            |term: &(Monomial, i128)| term.0.factors().iter().filter(|&&var| solver.depth(var) > 0).count() == 1;
        let is_exact = address.is_exact(Sign::Signed) || solver.interval(&data).is_within(Interval::signed(62));
        let mut known = Term::clone(&address);
        known.pieces[0].value = offset - &data;
        if data.is_zero() || !offset.terms().iter().all(|term| is_scaled(term) || !solver.varies(&term.0)) {
            return None;
        }
        let bits = self.scope.function[self.scope.function[id].operands[operands.pointer]].ty.word_bits()?;
        let known = self.evolution.read(&known, bits, Sign::Signed, id);
        self.discharge_all(&known.obligations, domain).ok()?;
        Some(PartialOffset {
            known: known.only()?.clone(),
            data,
            is_exact: is_exact && (bits == 64 || address.is_exact(Sign::Signed)),
        })
    }

    fn discharge_all(&mut self, obligations: &Obligations, domain: DomainId) -> Result<(), super::obligation::Reason> {
        obligations.iter().try_for_each(|obligation| self.discharge(obligation, domain, Wrap::IsDefined))
    }

    /// The spans that can occur on a domain, and whether the access touches all their bytes.
    fn spans(&mut self, target: &Target, length: &Term, domain: DomainId) -> Result<(Vec<Span>, bool), Cause> {
        let (mut spans, mut is_exact) = (Vec::new(), target.is_exact);
        let (pointer, pairs) = (target.pointer, self.evolution.pairs(&target.address, length));
        let cases = target.when.disjuncts().iter().flat_map(|chosen| pairs.iter().map(move |pair| (chosen, pair)));
        for (when, start, size) in cases.map(|(chosen, (when, start, size))| (when.and(chosen), start, size)) {
            let (solver, points) = (&self.evolution.solver, self.domain(domain));
            if !when.is_universe() && points.disjuncts().iter().all(|disjunct| !solver.may_meet(disjunct, &when)) {
                continue;
            }
            let cause = self.evolution.unknowns.cause_among(start.value.vars().chain(size.value.vars()));
            let is_unknown = |var: &Var| matches!(solver.kind(*var), VarKind::Unknown(_));
            let unknown = start.value.filter(|monomial, _| monomial.factors().iter().any(is_unknown));
            let reach = solver.interval(&unknown);
            let (min, max) = reach
                .min
                .zip(reach.max)
                .filter(|(min, max)| max - min < MAX_UNKNOWN_BYTES)
                .ok_or(cause.unwrap_or(Flaw::NotAffine.of(pointer)))?;
            let (offset, length) = ((&start.value - &unknown).plus(min), size.value.plus(max - min));
            let is_curved = |poly: &Poly| {
                poly.is_overflowed()
                    || poly
                        .terms()
                        .iter()
                        .any(|term| term.0.factors().iter().filter(|&&var| solver.depth(var) > 0).count() > 1)
            };
            if is_curved(&offset) || is_curved(&length) || length.vars().any(|var| is_unknown(&var)) {
                return Err(cause.unwrap_or(Flaw::NotAffine.of(pointer)));
            }
            is_exact &= cause.is_none();
            let when = if when.is_universe() { when } else { solver.gist(&when, &self.hulls[domain.0]) };
            if length.as_constant().is_none_or(|bytes| bytes > 0) {
                spans.push(Span { when, offset, length });
            }
        }
        Ok((spans, is_exact))
    }
}

fn summarised<'a>(facts: &'a FunctionFacts, call: ValueId) -> impl Iterator<Item = Operands<'a>> {
    let summary = facts.normalized.summary(call);
    summary.into_iter().flat_map(move |summary| {
        summary.extents.iter().map(move |extent| Operands {
            pointer: facts.flow.function.arguments(call).len() + extent.base,
            is_write: extent.is_write,
            data: None,
            extent: Some((summary, extent)),
        })
    })
}

fn lane_type(ty: Type) -> Option<Scalar> {
    match ty {
        Type::Scalar(scalar) => Some(scalar),
        Type::Vector { element, .. } if element.bits() % 8 == 0 => Some(element),
        _ => None,
    }
}
