//! Edges that no run takes, judged from one block's instructions.

use crate::ir::{Attributes, BlockId, Function, Module, Op, ValueId};

/// Which successors of a block control can go to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LiveSuccessors {
    None,
    /// The one at this place among the block's successors.
    Only(usize),
    All,
}

impl LiveSuccessors {
    /// Where control can go from the start of `block`, given constant conditions, `noreturn` calls and `nounwind`
    /// invokes. It reads the whole block, so ask once for all of its edges.
    pub fn of_block(module: &Module, function: &Function, block: BlockId) -> Self {
        let terminator = function.terminator(block);
        if function[block].instructions.iter().any(|&id| id != terminator && never_returns(module, function, id)) {
            return Self::None;
        }
        Self::of_terminator(module, function, block)
    }

    /// Where control can go once it is at the terminator of `block`.
    pub fn of_terminator(module: &Module, function: &Function, block: BlockId) -> Self {
        let id = function.terminator(block);
        let terminator = &function[id];
        let condition = terminator.operands.first().and_then(|&operand| function.constant(operand));
        match (&terminator.op, condition) {
            (Op::Branch, Some(condition)) => Self::Only(usize::from(condition == 0)),
            (Op::Switch, Some(_)) => {
                let case = terminator.operands[1..].iter().position(|&case| function.constant(case) == condition);
                Self::Only(case.map_or(0, |case| case + 1))
            }
            (Op::Call(_), _) => {
                let attributes = module.call_attributes(function, id);
                match (attributes.contains(Attributes::NORETURN), attributes.contains(Attributes::NOUNWIND)) {
                    (true, true) => Self::None,
                    (true, false) => Self::Only(1),
                    (false, true) => Self::Only(0),
                    (false, false) => Self::All,
                }
            }
            _ => Self::All,
        }
    }

    /// Whether the successor at `place` is live.
    pub fn contains(self, place: usize) -> bool {
        self == Self::All || self == Self::Only(place)
    }

    /// Whether any edge from `block`, which this describes, to `target` is live.
    pub fn leads_to(self, function: &Function, block: BlockId, target: BlockId) -> bool {
        match self {
            Self::None => false,
            Self::Only(place) => function[block].successors[place] == target,
            Self::All => true,
        }
    }
}

/// Whether `instruction` is a call marked `noreturn`.
pub(crate) fn never_returns(module: &Module, function: &Function, instruction: ValueId) -> bool {
    module.call_attributes(function, instruction).contains(Attributes::NORETURN)
}
