//! Instructions that compute addresses and touch memory.

use super::effects::Write;
use super::trace::Touch;
use super::value::{Data, Lane, Shape, Taint, signed, truncate};
use super::{Machine, Stop};
use crate::ir::{Flags, Gep};
use crate::model::AccessKind;

/// A wide access counts as a step for so many of its bytes.
const BYTES_PER_STEP: u64 = 12;

/// Where the taint of an access goes.
enum Route {
    /// It stays with the bytes, which stand for an SSA value or lie outside the SCoP.
    Through,
    /// The access is in the trace. A read's result carries this mark alone.
    Traced(Taint),
}

impl Machine<'_> {
    /// One lane of a `getelementptr`. Each index comes with its width.
    pub(super) fn address(
        &self,
        gep: &Gep,
        flags: Flags,
        width: u32,
        base: Lane,
        indices: impl Iterator<Item = (Lane, u32)>,
    ) -> Lane {
        let fits = |value: i128| signed(value as u128, width) == value;
        let (mut result, mut offset, mut wraps, mut descends) = (base, i128::from(gep.offset), false, false);
        for ((index, index_width), &scale) in indices.zip(&gep.scales) {
            let step = signed(index.bits, index_width.min(width)).wrapping_mul(scale.into());
            offset = offset.wrapping_add(step);
            wraps |= !fits(step) || !fits(offset);
            descends |= step < 0;
            result = result.and(index);
        }
        let exact = (base.bits as i128).wrapping_add(offset) as u128;
        let address = truncate(exact, width);
        let inside = |at: u128| self.memory.in_bounds(base.bits as u64, at as u64, 0);
        result.with(address).poison_if(
            flags.contains(Flags::NSW) && (wraps || address != exact)
                || flags.contains(Flags::NUW) && (descends || address != exact)
                || flags.contains(Flags::INBOUNDS) && offset != 0 && !(inside(base.bits) && inside(address)),
        )
    }

    fn touch(&mut self, kind: AccessKind, pointer: Lane, shape: Shape, value: Lane) -> Result<Route, Stop> {
        let (address, bytes) = (pointer.defined()? as u64, shape.bytes() as u64);
        self.memory.check(address, bytes, kind == AccessKind::Write)?;
        if bytes <= self.memory.longest_fill || self.trace.is_some() {
            self.steps += bytes.min(self.memory.longest_fill) / BYTES_PER_STEP;
        }
        if let Some(team) = &mut self.team {
            team.note(kind, address, bytes)?;
        }
        while let Some(&dead) = self.dead.range(address..address + bytes).next() {
            self.dead.remove(&dead);
            self.late_read = self.late_read.or((kind == AccessKind::Read).then_some(self.line));
        }
        if let Some(effects) = &mut self.effects {
            effects.addresses.push(address);
            effects.rests_on_rounding |= pointer.rounded;
            effects.is_incomplete |= bytes > self.memory.longest_fill;
            if kind == AccessKind::Write && bytes <= self.memory.longest_fill {
                effects.writes.push(Write { line: self.line, address, shape, value });
            }
        }
        let Some(trace) = &mut self.trace else {
            self.observed.extend(Some(value).filter(|value| value.taint != 0 && !self.memory.is_stack(address)));
            return Ok(Route::Through);
        };
        let (line, address_taint) = (self.line, pointer.taint);
        let touch = Touch { kind, line, calls: 0, address, bytes, mark: 0, value, address_taint };
        let on_stack = self.memory.is_stack(address);
        if bytes == 0 || on_stack && trace.is_slot(self.memory.zone(address), &touch, !self.calls.is_empty()) {
            return Ok(Route::Through);
        }
        Ok(Route::Traced(trace.record(touch, &self.calls)))
    }

    fn flip(&self, mark: Taint) -> u128 {
        self.tampering.as_ref().map_or(0, |tampering| tampering.flip(mark))
    }

    pub(super) fn load(&mut self, pointer: Lane, shape: Shape, range: Option<(i128, i128)>) -> Result<Data, Stop> {
        let route = self.touch(AccessKind::Read, pointer, shape, Lane::default())?;
        let mut data = self.memory.read(pointer.bits as u64, shape, range)?;
        if let Route::Traced(mark) = route {
            if let Some(tampering) = &mut self.tampering {
                tampering.repeat(pointer.bits as u64, &mut data);
            }
            let flip = self.flip(mark) >> (128 - shape.width());
            data.iter_mut().for_each(|lane| *lane = Lane { taint: mark, ..lane.with(lane.bits ^ flip) });
        }
        if let Some(noise) = &mut self.noise
            && range.is_none()
        {
            noise.disturb(&self.memory, self.line, pointer.bits as u64, shape.element, &mut data);
        }
        Ok(data)
    }

    pub(super) fn store(&mut self, pointer: Lane, shape: Shape, mut data: Data) -> Result<(), Stop> {
        if let Route::Traced(_) = self.touch(AccessKind::Write, pointer, shape, Lane::summary(data.iter().copied()))? {
            data.iter_mut().for_each(|lane| lane.taint = 0);
        }
        self.memory.write(pointer.bits as u64, shape, &data);
        Ok(())
    }

    pub(super) fn fill(&mut self, pointer: Lane, mut byte: Lane, length: Lane) -> Result<(), Stop> {
        let bytes = length.defined()? as u64;
        if bytes > 0 {
            if let Route::Traced(_) =
                self.touch(AccessKind::Write, pointer.and(length), Shape::of_bytes(bytes), byte)?
            {
                byte.taint = 0;
            }
            self.memory.fill(pointer.bits as u64, bytes, byte.with(truncate(byte.bits, 8)));
        }
        Ok(())
    }

    pub(super) fn copy(&mut self, to: Lane, from: Lane, length: Lane, may_overlap: bool) -> Result<(), Stop> {
        let (target, source, bytes) = (to.bits as u64, from.bits as u64, length.defined()? as u64);
        if bytes == 0 {
            return Ok(());
        }
        if !may_overlap && (1..bytes).contains(&target.abs_diff(source)) {
            return Err(Stop::Undefined("copies between overlapping ranges"));
        }
        let read = self.touch(AccessKind::Read, from.and(length), Shape::of_bytes(bytes), Lane::default())?;
        let carried = match read {
            Route::Traced(taint) => Lane { taint, ..Lane::default() },
            Route::Through => self.memory.summary(source, bytes),
        };
        let taint = match (read, self.touch(AccessKind::Write, to.and(length), Shape::of_bytes(bytes), carried)?) {
            (_, Route::Traced(_)) => Some(0),
            (Route::Traced(mark), Route::Through) => Some(mark),
            (Route::Through, Route::Through) => None,
        };
        self.memory.copy(target, source, bytes, taint);
        if let Some(mark) = taint.filter(|&mark| self.flip(mark) != 0) {
            self.memory.fill(target, bytes, Lane { taint: mark, ..Lane::new(self.flip(mark) >> 120) });
        }
        Ok(())
    }
}
