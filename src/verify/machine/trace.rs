//! What a run of a SCoP leaves behind.

use rustc_hash::{FxHashMap, FxHashSet};

use super::value::{Lane, Taint};
use crate::ir::BlockId;
use crate::model::AccessKind;

/// A load, a store, or one side of a `memcpy`.
#[derive(Clone, Copy, Debug)]
pub(in crate::verify) struct Touch {
    pub kind: AccessKind,
    pub line: u32,
    /// An index into [`Trace::call_chains`].
    pub calls: usize,
    pub address: u64,
    pub bytes: u64,
    /// The mark that a load puts on its result, if it was given one.
    pub mark: Taint,
    /// A summary of what a store writes.
    pub value: Lane,
    pub address_taint: Taint,
}

/// A block, as a chain of calls reaches it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::verify) struct Spot {
    /// An index into the chains that the trace was given, if it is one of those.
    pub chain: Option<usize>,
    pub block: BlockId,
}

impl Spot {
    /// A block of the SCoP's own function.
    pub fn own(block: BlockId) -> Self {
        Self { chain: Some(0), block }
    }
}

#[derive(Clone, Copy, Debug)]
pub(in crate::verify) enum Event {
    Enter(Spot),
    /// A block of the SCoP's own function ends with a choice that depends on marked loads.
    Decide(BlockId, Taint),
    Touch(Touch),
}

/// The events of a run, less those on stack slots that stand for SSA values.
#[derive(Debug)]
pub(in crate::verify) struct Trace {
    pub events: Vec<Event>,
    /// The lines of the calls in progress, innermost first.
    pub call_chains: Vec<Vec<u32>>,
    /// The chains of calls that a [`Spot`] tells apart, each outermost first.
    named_chains: Vec<Vec<u32>>,
    /// The zones of the stack objects that the model has arrays in.
    stack_arrays: FxHashSet<u64>,
    /// The one address that each line of the SCoP's own function may use as a slot.
    slot_addresses: FxHashMap<(u32, AccessKind), u64>,
    /// How many more marks the loads on a line may take. There are only 64 to share.
    quotas: FxHashMap<u32, u32>,
    marks_used: u32,
    dice: fastrand::Rng,
}

impl Trace {
    /// `loads` are the lines whose results are followed.
    pub fn new(stack_arrays: FxHashSet<u64>, named_chains: Vec<Vec<u32>>, loads: &[u32], seed: u64) -> Self {
        let mut dice = fastrand::Rng::with_seed(seed);
        let loads = dice.choose_multiple(loads, Taint::BITS as usize);
        let quota = Taint::BITS / loads.len().max(1) as u32;
        Self {
            events: Vec::new(),
            call_chains: Vec::new(),
            named_chains,
            stack_arrays,
            slot_addresses: FxHashMap::default(),
            quotas: loads.into_iter().map(|&line| (line, quota)).collect(),
            marks_used: 0,
            dice,
        }
    }

    pub(super) fn enter(&mut self, block: BlockId, calls: &[u32]) {
        let chain = self.named_chains.iter().position(|chain| chain == calls);
        self.events.push(Event::Enter(Spot { chain, block }));
    }

    /// Whether an access to the stack object in `zone` only stands for an SSA value.
    pub(super) fn is_slot(&mut self, zone: u64, touch: &Touch, in_callee: bool) -> bool {
        !self.stack_arrays.contains(&zone)
            && (in_callee
                || *self.slot_addresses.entry((touch.line, touch.kind)).or_insert(touch.address) == touch.address)
    }

    /// Notes an access, and returns the mark for what it reads. `calls` is outermost first.
    pub(super) fn record(&mut self, mut touch: Touch, calls: &[u32]) -> Taint {
        let known = self.call_chains.iter().position(|chain| chain.iter().eq(calls.iter().rev()));
        touch.calls = known.unwrap_or_else(|| {
            self.call_chains.push(calls.iter().rev().copied().collect());
            self.call_chains.len() - 1
        });
        if touch.kind == AccessKind::Read
            && let Some(quota @ 1..) = self.quotas.get_mut(&touch.line)
            && self.dice.u8(..4) > 0
        {
            *quota -= 1;
            touch.mark = 1 << self.marks_used;
            self.marks_used += 1;
        }
        self.events.push(Event::Touch(touch));
        touch.mark
    }

    pub fn touches(&self) -> impl Iterator<Item = &Touch> {
        self.events.iter().filter_map(|event| if let Event::Touch(touch) = event { Some(touch) } else { None })
    }
}
