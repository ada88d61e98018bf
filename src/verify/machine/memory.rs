//! Made-up memory. Objects lie far apart, and a byte gets its first value when it is first read.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Stop;
use super::bytes::{Bytes, Field, Lookup};
use super::inputs::{Input, Inputs, Origin};
use super::value::{Data, Lane, Shape, Taint, regroup, truncate};
use crate::ir::Scalar;

/// A longer `memset` or `memcpy` is traced, but leaves the contents as they are. No model depends on them.
pub(super) const LONGEST_FILL: u64 = 4096;
/// A stack slot up to this size starts undefined. A larger one holds made-up data, so that more runs are of use.
const LARGEST_UNDEFINED_SLOT: u64 = 8;
/// Real addresses leave their top bits clear, and models assume so.
const ADDRESS_BITS: u32 = 53;
const WIDEST_ZONE_BITS: u32 = 39;
/// So many adjacent integers differ if the inputs ask for that.
const DISTINCT_VALUES: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Storage {
    Stack,
    Constant,
    /// Other made-up pointers may point into it.
    Shared,
    /// Only the pointer that it was made for points into it.
    Private,
}

#[derive(Clone, Copy)]
struct Object {
    origin: Origin,
    storage: Storage,
    /// Whether unknown code may have initialised it.
    is_exposed: bool,
    /// `None` if it reaches far in both directions.
    bytes: Option<u64>,
}

#[derive(Clone, Copy)]
enum Cell {
    Written(Lane),
    /// Whatever this address held at first. Copying it leaves open whether it is part of a number or of a pointer.
    Initial(u64, Taint),
}

#[derive(Clone)]
pub(in crate::verify) struct Memory<'a> {
    pub inputs: &'a Inputs,
    big_endian: bool,
    pointer_bits: u32,
    /// Each object has an aligned zone of addresses to itself, and starts in its middle. Only the stack's zones, which
    /// are the even ones, are used again, so that no write to a dead object can pass for one to a lasting object.
    zone_bits: u32,
    objects: FxHashMap<u64, Object>,
    freed: FxHashMap<u64, Object>,
    addresses: FxHashMap<Origin, u64>,
    written: Bytes,
    /// For a byte that is not in `written`: the address whose first value was copied to it, and the copy's taint.
    copies: FxHashMap<u64, (u64, Taint)>,
    initial: Bytes,
    /// The inputs that the search may change, until [`Memory::forget_inputs`].
    asked: Option<Vec<Input>>,
    /// Whether data was made up for a stack slot that LLVM takes to be undefined.
    pub has_read_undefined_slot: bool,
    /// Whether such data is poison, which shows what depends on it.
    pub poisons_undefined_slots: bool,
    /// [`LONGEST_FILL`], unless the results of the run matter.
    pub longest_fill: u64,
}

impl<'a> Memory<'a> {
    pub(super) fn new(inputs: &'a Inputs, pointer_bits: u32, big_endian: bool) -> Self {
        let pointer_bits = pointer_bits.clamp(16, 64);
        Self {
            inputs,
            big_endian,
            pointer_bits,
            zone_bits: (pointer_bits * 23 / 32).min(WIDEST_ZONE_BITS),
            objects: FxHashMap::default(),
            freed: FxHashMap::default(),
            addresses: FxHashMap::default(),
            written: Bytes::default(),
            copies: FxHashMap::default(),
            initial: Bytes::default(),
            asked: Some(Vec::new()),
            has_read_undefined_slot: false,
            poisons_undefined_slots: false,
            longest_fill: LONGEST_FILL,
        }
    }

    /// Identifies the object that an address may lie in.
    pub fn zone(&self, address: u64) -> u64 {
        address >> self.zone_bits
    }

    fn start(&self, zone: u64) -> u64 {
        (2 * zone + 1) << (self.zone_bits - 1)
    }

    /// The address of the object that `origin` names, which is made if it is new.
    pub(super) fn object(&mut self, origin: Origin, storage: Storage, bytes: Option<u64>) -> Result<u64, Stop> {
        if let Some(&address) = self.addresses.get(&origin) {
            return Ok(address);
        }
        let mut dice = self.inputs.dice(origin);
        let zones = 1_u64 << (ADDRESS_BITS.min(self.pointer_bits - 1) - self.zone_bits);
        let mut tried = (0..64).map(|_| dice.u64(2..zones) & !1 | u64::from(storage != Storage::Stack));
        let free = tried.find(|zone| !self.objects.contains_key(zone) && !self.freed.contains_key(zone));
        let zone = free.ok_or(Stop::Unsupported("needs more objects than fit the address space"))?;
        let address = self.start(zone);
        self.objects.insert(zone, Object { origin, storage, is_exposed: false, bytes });
        self.addresses.insert(origin, address);
        if let (Storage::Stack, Some(bytes @ ..=LARGEST_UNDEFINED_SLOT)) = (storage, bytes) {
            self.fill(address, bytes, Lane::POISON);
        }
        Ok(address)
    }

    /// Takes over what another run on the same inputs has made up, which depends on the order of its reads.
    pub fn inherit(&mut self, other: &Self) {
        self.initial.clone_from(&other.initial);
        self.addresses.extend(&other.addresses);
        self.addresses.extend(other.freed.iter().map(|(&zone, object)| (object.origin, other.start(zone))));
        self.objects.extend(other.objects.iter().chain(&other.freed));
    }

    /// The input whose object `address` lies in, with its usual value. `None` unless it may point elsewhere.
    pub fn pointer_to(&self, address: u64) -> Option<(Origin, u64)> {
        let is_input = |origin: &Origin| matches!(origin, Origin::Argument(_) | Origin::Memory(_));
        let mut pointers = self.addresses.iter().map(|(&origin, &start)| (origin, start));
        pointers.find(|(origin, start)| self.zone(*start) == self.zone(address) && is_input(origin))
    }

    pub fn is_alive(&self, address: u64) -> bool {
        self.storage(address).is_some()
    }

    pub(super) fn free(&mut self, address: u64) -> Result<(), Stop> {
        let is_start = self.is_alive(address) && !self.is_stack(address) && address == self.start(self.zone(address));
        if address != 0 && !is_start {
            return Err(Stop::Undefined("frees what `malloc` cannot have given"));
        }
        self.release(address);
        Ok(())
    }

    pub(super) fn release(&mut self, address: u64) {
        let zone = self.zone(address);
        if let Some(object) = self.objects.remove(&zone) {
            self.addresses.remove(&object.origin);
            self.freed.extend((object.storage != Storage::Stack).then_some((zone, object)));
        }
    }

    fn storage(&self, address: u64) -> Option<Storage> {
        self.objects.get(&self.zone(address)).map(|object| object.storage)
    }

    pub fn is_stack(&self, address: u64) -> bool {
        self.storage(address) == Some(Storage::Stack)
    }

    /// Whether a made-up pointer may be given this address.
    pub fn is_shared(&self, address: u64) -> bool {
        self.storage(address) == Some(Storage::Shared)
    }

    /// Whether `bytes` from `address` lie in the object that `pointer` belongs to.
    pub(super) fn in_bounds(&self, pointer: u64, address: u64, bytes: u64) -> bool {
        let zone = self.zone(pointer);
        self.objects.get(&zone).is_some_and(|object| {
            let (start, reach) = (self.start(zone), 1 << (self.zone_bits - 2));
            let (low, high) =
                object.bytes.map_or((start - reach, start + reach), |size| (start, start + size.min(reach)));
            low <= address && address.saturating_add(bytes) <= high
        })
    }

    pub(super) fn check(&self, address: u64, bytes: u64, write: bool) -> Result<(), Stop> {
        if !self.in_bounds(address, address, bytes) {
            return Err(Stop::Undefined("accesses memory outside any object"));
        }
        if write && self.storage(address) == Some(Storage::Constant) {
            return Err(Stop::Undefined("writes to a constant"));
        }
        Ok(())
    }

    /// Makes up an input. A pointer gets an object of its own, unless the search has chosen otherwise.
    pub(super) fn make_up(
        &mut self,
        origin: Origin,
        ty: Scalar,
        range: Option<(i128, i128)>,
        storage: Storage,
    ) -> Result<Lane, Stop> {
        let is_pointer = matches!(ty, Scalar::Pointer { .. });
        let is_private = |object: &Object| object.storage == Storage::Stack && !object.is_exposed;
        let is_undefined =
            matches!(origin, Origin::Memory(address) if self.objects.get(&self.zone(address)).is_some_and(is_private));
        self.has_read_undefined_slot |= is_undefined;
        let is_data = self.asked.is_none() && range.is_none();
        let usual = match (ty, origin) {
            (Scalar::Pointer { .. }, _) => self.object(origin, storage, None)?.into(),
            (Scalar::Int(bits), Origin::Memory(address)) if is_data && self.inputs.has_distinct_data => {
                let position = address / u64::from(bits.div_ceil(8));
                ((position ^ self.inputs.dice(self.zone(address)).u64(..)) % DISTINCT_VALUES).into()
            }
            (Scalar::Int(_), _) if is_data && self.inputs.has_wide_data => {
                self.inputs.dice((origin, self.inputs.data_seed)).u128(..)
            }
            _ => self.inputs.number(origin, ty, range),
        };
        let bits = truncate(self.inputs.chosen.get(&origin).copied().unwrap_or(usual), ty.bits());
        let mut lane = Lane::new(bits).poison_if(is_undefined && self.poisons_undefined_slots);
        let is_free = if is_pointer { storage == Storage::Shared } else { matches!(ty, Scalar::Int(_)) };
        if let Some(asked) = self.asked.as_mut().filter(|_| is_free) {
            lane.taint = 1 << (asked.len() % Taint::BITS as usize);
            asked.push(Input { origin, ty, bits, taint: lane.taint });
        }
        Ok(lane)
    }

    pub fn asked(&self) -> &[Input] {
        self.asked.as_deref().unwrap_or_default()
    }

    /// Wipes the marks of the inputs, so that taint is free for another use.
    pub(super) fn forget_inputs(&mut self) {
        self.asked = None;
        self.initial.clear_taint();
        self.written.clear_taint();
        self.copies.values_mut().for_each(|(_, taint)| *taint = 0);
    }

    fn cell(&self, address: u64) -> Cell {
        self.written.byte(address).map(Cell::Written).unwrap_or_else(|| {
            let (source, taint) = self.copies.get(&address).copied().unwrap_or((address, 0));
            Cell::Initial(source, taint)
        })
    }

    /// Where a value lies, if it can be moved in one piece.
    fn field(&self, address: u64, shape: Shape) -> Option<Field> {
        Field::new(address, shape.bytes()).filter(|_| shape.lanes == 1 && !self.big_endian)
    }

    pub(super) fn read(&mut self, address: u64, shape: Shape, range: Option<(i128, i128)>) -> Result<Data, Stop> {
        let whole = |lane: Lane| Ok(Data::from_buf([lane.with(truncate(lane.bits, shape.width()))]));
        if let Some(field) = self.field(address, shape) {
            match self.written.get(field) {
                Lookup::Whole(lane) => return whole(lane),
                Lookup::Nothing if self.copies.is_empty() => match self.initial.get(field) {
                    Lookup::Whole(lane) => return whole(lane),
                    Lookup::Nothing => {
                        let lane = self.make_up(Origin::Memory(address), shape.element, range, Storage::Shared)?;
                        self.initial.set(field, lane);
                        return whole(lane);
                    }
                    Lookup::Part => {}
                },
                _ => {}
            }
        }
        let element = if shape.lanes > 1 && !shape.width().is_multiple_of(8) { Scalar::Int(8) } else { shape.element };
        let step = element.bits().div_ceil(8) as usize;
        let mut bytes = SmallVec::<[Lane; 8]>::new();
        for offset in 0..shape.bytes() {
            bytes.push(match self.cell(address + offset as u64) {
                Cell::Written(lane) => lane,
                Cell::Initial(source, taint) => {
                    let known = self.initial.byte(source);
                    let lane = known.map_or_else(|| self.initialise(source, offset % step, element, range), Ok)?;
                    Lane { taint: lane.taint | taint, ..lane }
                }
            });
        }
        Ok(regroup(&bytes, 8, shape.width(), shape.lanes, self.big_endian).collect())
    }

    /// Makes up the element whose byte number `offset` lies at `address`, and returns that byte.
    fn initialise(
        &mut self,
        address: u64,
        offset: usize,
        ty: Scalar,
        range: Option<(i128, i128)>,
    ) -> Result<Lane, Stop> {
        let start = address - offset as u64;
        let value = [self.make_up(Origin::Memory(start), ty, range, Storage::Shared)?];
        for (byte, at) in regroup(&value, ty.bits(), 8, ty.bits().div_ceil(8) as usize, self.big_endian).zip(start..) {
            if self.initial.byte(at).is_none() {
                self.initial.set(Field::byte(at), byte);
            }
        }
        Ok(self.initial.byte(address).expect("the element holds that byte"))
    }

    pub(super) fn write(&mut self, address: u64, shape: Shape, data: &[Lane]) {
        if let (Some(field), [lane]) = (self.field(address, shape), data) {
            return self.written.set(field, *lane);
        }
        for (byte, at) in regroup(data, shape.width(), 8, shape.bytes(), self.big_endian).zip(address..) {
            self.written.set(Field::byte(at), byte);
        }
    }

    pub(super) fn fill(&mut self, address: u64, bytes: u64, byte: Lane) {
        if bytes <= self.longest_fill {
            let word = byte.with(byte.bits * 0x0101_0101_0101_0101);
            Field::covering(address, bytes).for_each(|field| self.written.set(field, word));
        }
    }

    pub(super) fn summary(&self, address: u64, bytes: u64) -> Lane {
        Lane::summary((address..address + bytes.min(LONGEST_FILL)).map(|at| match self.cell(at) {
            Cell::Written(lane) => lane,
            Cell::Initial(source, taint) => Lane { taint, ..Lane::new(source.into()) },
        }))
    }

    /// Copies bytes. They keep their taint unless they are given another.
    pub(super) fn copy(&mut self, to: u64, from: u64, bytes: u64, taint: Option<Taint>) {
        if bytes > self.longest_fill {
            return;
        }
        let cells: Vec<_> = (from..from + bytes).map(|at| self.cell(at)).collect();
        for (cell, at) in cells.into_iter().zip(to..) {
            match cell {
                Cell::Written(lane) => {
                    self.written.set(Field::byte(at), Lane { taint: taint.unwrap_or(lane.taint), ..lane });
                }
                Cell::Initial(source, own) => {
                    self.written.remove(at);
                    self.copies.insert(at, (source, taint.unwrap_or(own)));
                }
            }
        }
    }

    /// Lets unknown code that was given `address` initialise the stack slot there, or change it if it `may_write`.
    pub(super) fn expose(&mut self, address: u64, may_write: bool) {
        let size = self.objects.get_mut(&self.zone(address)).and_then(|object| {
            object.is_exposed = true;
            object.bytes
        });
        let is_changed = may_write && self.is_stack(address) && size.is_some_and(|it| it <= LARGEST_UNDEFINED_SLOT);
        for at in address..address.saturating_add(LARGEST_UNDEFINED_SLOT) {
            if is_changed || self.written.byte(at).is_some_and(|byte| byte.poison) {
                self.written.remove(at);
            }
        }
    }
}
