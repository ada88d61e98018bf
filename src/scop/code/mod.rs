//! What a SCoP computes: a body for each statement, and the values that it leaves for later code.
//!
//! A body is a small program in SSA form. Values that follow from counters are computed again wherever they are used, so
//! a body needs nothing from another but through its accesses, and may run at any time that those allow.

mod body;
mod chains;
mod closed;
mod exits;
mod formulas;
mod operations;
mod text;

use std::ops::Range;

use smallvec::SmallVec;

pub(super) use self::body::{Sources, Unresolved};
pub(super) use self::closed::{Draft, SkippedLoad};
pub(crate) use self::text::{Dialect, Printer, c_type};
use super::{AccessId, ArrayId, LoopId};
use crate::affine::Set;
use crate::cfg::Exit;
use crate::expression::{Expression, Operator};
use crate::integer::Expr;
use crate::ir::{BlockId, Flags, GlobalId, Identity, Op, Type, ValueId};
use crate::normalize::Start;

/// The code of one SCoP. Its values and blocks are those of the function's working copy.
#[derive(Clone, Debug)]
pub(crate) struct Code {
    pub module: Identity,
    pub function: GlobalId,
    /// The function's own, as the input spells them.
    pub arguments: Vec<String>,
    /// From [`Normalized::reshaped_loops`](crate::normalize::Normalized::reshaped_loops), to make the same copy again.
    pub reshaped_loops: Vec<BlockId>,
    pub start: Start,
    pub exit: Option<Exit>,
    /// The blocks that lie in the SCoP whole, in order.
    pub blocks: Vec<BlockId>,
    /// Each loop's line in the source, or without debug information, that of its header in the IR.
    pub loop_lines: Vec<u32>,
    pub inputs: Vec<Input>,
    /// One for each statement.
    pub bodies: Vec<Body>,
    /// For each loop, the source's counters as formulas in the dimensions.
    pub counters: Vec<Vec<(String, Expr)>>,
    pub outputs: Vec<Output>,
    /// A run takes the first whose condition holds, or else the last. Empty if there are no outputs.
    pub ways_out: Vec<WayOut>,
    /// The values of the invariant loads. Any other load in an expression is of a stack slot.
    pub loaded: Vec<Expression>,
    /// The invariant loads that some runs skip, and whose addresses may then be invalid.
    pub guarded_loads: Vec<GuardedLoad>,
    /// An invariant load that is known to be safe on entry only if the arrays are disjoint.
    pub premature_load: Option<Expression>,
    flaw: Option<String>,
}

/// A value from before the SCoP that a body uses.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub name: String,
    pub value: Expression,
}

/// A value that code after the SCoP uses.
#[derive(Clone, Debug)]
pub(crate) struct Output {
    pub name: String,
    /// A value of the SCoP, a phi of its exit, or a `ret`.
    pub value: ValueId,
    pub ty: Type,
}

/// One edge by which the SCoP is left.
#[derive(Clone, Debug)]
pub(crate) struct WayOut {
    /// A condition on the parameters.
    pub when: Expr,
    /// It has no branch, and runs after all statements.
    pub body: Body,
    /// One for each output.
    pub values: Vec<NodeId>,
}

#[derive(Clone, Debug)]
pub(crate) struct GuardedLoad {
    /// Its index among the invariant loads.
    pub load: usize,
    pub value: Expression,
    /// The iterations, of these loops, in which the input makes it. `None` if data decides that.
    pub runs: Option<(Vec<LoopId>, Set)>,
}

impl GuardedLoad {
    /// Whether it reads a global, which is always there.
    pub fn is_of_global(&self) -> bool {
        let address = &self.value.args[0];
        address.op == Operator::Value && address.name.as_ref().is_some_and(|it| it.starts_with('@'))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Body {
    /// Each after its operands.
    pub nodes: Vec<Node>,
    /// It starts with the first, which no branch leads to, and ends by a branch to the index after the last.
    pub blocks: Vec<Block>,
    /// Why it cannot be run, if one of its nodes is [`Operation::Unknown`].
    pub flaw: Option<String>,
}

/// An index into [`Body::nodes`].
pub(crate) type NodeId = usize;

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub nodes: Range<NodeId>,
    /// What picks the target, if there are several.
    pub condition: Option<NodeId>,
    /// Those of a `switch`: the value that picks each target after the first. Without any, true picks the first.
    pub cases: Vec<i128>,
    pub targets: SmallVec<[usize; 2]>,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub operation: Operation,
    pub ty: Type,
    pub operands: SmallVec<[NodeId; 3]>,
    /// The value that it stands for.
    pub value: ValueId,
}

#[derive(Clone, Debug)]
pub(crate) enum Operation {
    /// An instruction or a constant, with the operands of the IR. `on_data` is false if it follows from the counters.
    Instruction { op: Op, flags: Flags, on_data: bool },
    /// A call that only computes, or that has the accesses of its pointers. The callee is no operand.
    Call { callee: String, accesses: Range<usize>, on_data: bool },
    /// Operand: the address. A pointer that chooses between arrays has an access for each.
    Load(Range<usize>),
    /// Operands: the value, the address.
    Store(Range<usize>),
    /// The address of the one element that an instance touches through these accesses.
    Element(SmallVec<[AccessId; 1]>),
    /// The value of a scalar. It has no access in a [`WayOut`].
    ReadScalar(ArrayId, Option<AccessId>),
    /// Sets a scalar to the operand, in the instances that the access has.
    WriteScalar(AccessId),
    /// The value of a phi within the body, which is [`Node::value`].
    ReadPhi,
    /// Gives that phi the operand, on the way to it.
    WritePhi,
    /// By its index in [`Code::inputs`].
    Input(usize),
    /// An integer modulo its width, or an address as an offset from the input `base`.
    Closed { base: Option<usize>, value: Expr },
    /// A value that cannot be computed here, by its name.
    Unknown(String),
}

impl Operation {
    /// The indices of the accesses to memory that it makes.
    pub fn memory_accesses(&self) -> Range<usize> {
        match self {
            Self::Load(accesses) | Self::Store(accesses) | Self::Call { accesses, .. } => accesses.clone(),
            _ => 0..0,
        }
    }
}

impl Code {
    /// Why new code cannot be made from it.
    pub fn flaw(&self) -> Option<&str> {
        let mut bodies = self.bodies.iter().chain(self.ways_out.iter().map(|way| &way.body));
        self.flaw.as_deref().or_else(|| bodies.find_map(|body| body.flaw.as_deref()))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.function == other.function && self.blocks.iter().any(|block| other.blocks.binary_search(block).is_ok())
    }
}
