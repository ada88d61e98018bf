//! Finds a value of the working copy in the input program.

use rustc_hash::FxHashMap;

use super::draft::Draft;
use super::origins::Origins;
use super::promote::{History, Timeline};
use crate::cfg::{Cfg, Dominators};
use crate::ir::{BlockId, Function, Op, ValueId};

/// The moment at which a SCoP starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// Just after the input's phis of this loop header, as first entered from outside.
    Header(BlockId),
    /// Just before this block's terminator, which must be the input's own.
    Terminator(BlockId),
}

/// Where the input program has a value when a SCoP starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryName {
    /// An argument, an instruction that dominates the start, or a phi of the header, all of the input.
    Value(ValueId),
    /// In memory, `offset` bytes into the input's `alloca`.
    Slot { slot: ValueId, offset: u64 },
}

/// A function before and after normalisation.
#[derive(Clone, Copy)]
pub(super) struct Versions<'a> {
    pub input: &'a Function,
    pub copy: &'a Function,
    pub origins: &'a Origins,
}

pub(super) struct Names {
    input_dominators: Dominators,
    /// Sorted: values of the copy, each with an instruction of the input that it replaced.
    aliases: Vec<(ValueId, ValueId)>,
    /// For each value, the one that stands for it.
    pub replacements: Vec<ValueId>,
    /// For each `invoke` of the input, the block from whose top on it has a value, if there is one.
    invokes: FxHashMap<ValueId, Option<BlockId>>,
    pub history: Option<History>,
    /// Sorted: values of the copy, each with the timeline of a field that holds it somewhere.
    holders: Vec<(ValueId, usize)>,
    /// Sorted: values of the copy, each with a `DILocalVariable` that it is the value of.
    debug_variables: Vec<(ValueId, u32)>,
}

impl Names {
    pub fn new(
        draft: &mut Draft,
        input: &Function,
        cfg: &Cfg,
        dominators: &Dominators,
        mut history: Option<History>,
    ) -> Self {
        let ids = (0..input.values.len() as u32).map(ValueId);
        let replacements: Vec<_> =
            (0..draft.function.values.len() as u32).map(|id| draft.resolve(ValueId(id))).collect();
        let mut aliases: Vec<_> = replacements.iter().copied().zip(ids).filter(|(value, id)| value != id).collect();
        aliases.sort_unstable();
        let mut invokes = FxHashMap::default();
        for &block in cfg.reverse_postorder() {
            if let (Op::Call(_), &[normal, ..]) = (&input[input.terminator(block)].op, &input[block].successors[..]) {
                let is_only_way = |&from: &BlockId| from == block || dominators.dominates(normal, from);
                let is_forward = normal != block && dominators.dominates(block, normal);
                let defined = is_forward && cfg.predecessors(normal).iter().all(is_only_way);
                invokes.insert(input.terminator(block), defined.then_some(normal));
            }
        }
        let holders = history.as_mut().map(|history| settle(draft, history)).unwrap_or_default();
        let mut debug_variables: Vec<_> =
            input.variables.iter().map(|&(value, node)| (draft.resolve(value), node)).collect();
        debug_variables.sort_by_key(|&(value, _)| value);
        Self { input_dominators: dominators.clone(), aliases, replacements, invokes, history, holders, debug_variables }
    }

    pub fn debug_variables(&self, value: ValueId) -> impl Iterator<Item = u32> {
        entries(&self.debug_variables, value)
    }

    /// The slots and offsets that ever hold a value, the most telling first.
    pub fn holders(&self, value: ValueId) -> impl Iterator<Item = (ValueId, u64)> {
        self.timelines(value).map(|timeline| (timeline.field.alloca, timeline.field.offset))
    }

    pub fn on_entry(&self, versions: Versions, value: ValueId, start: Start) -> Option<EntryName> {
        let is_defined = |candidate: &ValueId| self.is_defined(versions, *candidate, start);
        let in_slot = || {
            let holds = |timeline: &&Timeline| self.held(versions.copy, timeline, start).contains(&Some(value));
            let field = self.timelines(value).filter(holds).map(|it| it.field).find(|it| is_defined(&it.alloca))?;
            Some(EntryName::Slot { slot: field.alloca, offset: field.offset })
        };
        (Some(value).filter(is_defined).map(EntryName::Value))
            .or_else(in_slot)
            .or_else(|| entries(&self.aliases, value).find(is_defined).map(EntryName::Value))
    }

    fn timelines(&self, value: ValueId) -> impl Iterator<Item = &Timeline> {
        entries(&self.holders, value).filter_map(|index| self.history.as_ref()?.timelines.get(index))
    }

    /// Whether an instruction belongs to the input and has always run there by `start`.
    fn is_defined(&self, versions: Versions, instruction: ValueId, start: Start) -> bool {
        let (Start::Header(block) | Start::Terminator(block)) = start;
        let block = versions.origins.input_block(block);
        let Some(original) = versions.input.values.get(instruction.index()) else { return false };
        if let Some(top) = self.invokes.get(&instruction) {
            return top.is_some_and(|top| self.input_dominators.dominates(top, block));
        }
        original.block.is_some_and(|home| match start {
            Start::Header(_) if home == block => matches!(original.op, Op::Phi(_)),
            _ => self.input_dominators.dominates(home, block),
        })
    }

    /// What a field holds at `start`. If that is a phi of the header, also the value that all ways in give it.
    pub fn held(&self, copy: &Function, timeline: &Timeline, start: Start) -> [Option<ValueId>; 2] {
        let Some(history) = &self.history else { return [None; 2] };
        let header = match start {
            Start::Terminator(block) => return [timeline.at(history.bottom(block)), None],
            Start::Header(header) => header,
        };
        let held = timeline.at(history.top(header));
        let phi = held.filter(|&held| matches!(copy[held].op, Op::Phi(_)) && copy[held].block == Some(header));
        let is_outside = |&(from, _): &(BlockId, _)| !history.dominators.dominates(header, from);
        let mut entering = phi.into_iter().flat_map(|phi| copy.incoming(phi)).filter(is_outside).map(|(_, it)| it);
        [held, entering.next().filter(|&first| entering.all(|other| other == first))]
    }
}

/// Brings a history up to date with all replacements, and lists the holders of each value.
fn settle(draft: &mut Draft, history: &mut History) -> Vec<(ValueId, usize)> {
    for held in history.timelines.iter_mut().flat_map(|timeline| &mut timeline.changes).filter_map(|it| it.1.as_mut()) {
        *held = draft.resolve(*held);
    }
    // A phi that nothing uses still says what its field holds on entry to a loop.
    for &(phi, _) in &history.phis {
        if draft.is_removed(phi) {
            for position in 0..draft.function[phi].operands.len() {
                draft.edit()[phi].operands[position] = draft.operand(phi, position);
            }
        }
    }
    let mut holders = std::mem::take(&mut history.phis);
    holders.append(&mut history.stores);
    for (value, _) in &mut holders {
        *value = draft.resolve(*value);
    }
    holders.retain(|&(value, _)| draft.function[value].block.is_some() || value.0 < draft.function.argument_count);
    holders.sort_by_key(|&(value, _)| value);
    holders.dedup();
    holders
}

/// What a sorted table lists for one value.
fn entries<T: Copy>(table: &[(ValueId, T)], value: ValueId) -> impl Iterator<Item = T> {
    let rest = &table[table.partition_point(|&(key, _)| key < value)..];
    rest.iter().take_while(move |&&(key, _)| key == value).map(|&(_, entry)| entry)
}
