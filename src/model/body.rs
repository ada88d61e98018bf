//! What a statement computes, as data that a program can walk.

use serde::{Deserialize, Serialize};

use crate::integer::Precedence;
use crate::ir::{Op, type_name};
use crate::scop::Scop;
use crate::scop::code::{self, Code, Operation, Printer};

/// A small program in SSA form, which one instance of a statement runs.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Body {
    /// Each after its operands.
    pub nodes: Vec<Node>,
    /// It starts with the first, and ends by a branch to the index after the last.
    pub blocks: Vec<Block>,
}

/// One operation of a [`Body`].
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Node {
    /// An LLVM opcode, `constant`, or one of these. `element` is the address of what its accesses touch. `read` and
    /// `write` access a scalar, or without an access, a variable of the body. `input` is a value from before the SCoP,
    /// `formula` one that follows from the dimensions, and `unknown` one that the body cannot compute.
    pub op: String,
    /// The LLVM type of its value.
    #[serde(rename = "type")]
    pub ty: String,
    /// Indices into [`Body::nodes`], in LLVM's order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub operands: Vec<usize>,
    /// The [ids](super::Access::id) of the accesses that it makes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accesses: Vec<usize>,
    /// The callee, the comparison, the name of an input or a variable, or the C of a constant or a formula. For an
    /// `fcmp`, a `getelementptr` and a part of an aggregate it is their C, with `$0`, `$1`, .. for the operands.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

/// Nodes of a [`Body`] that run one after the other.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Block {
    /// The index after its last node. It starts where the block before it ends.
    pub end: usize,
    /// The node that picks the target, if there are several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub condition: Option<usize>,
    /// The value that picks each target after the first, in decimal. Without any, true picks the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<String>,
    /// The blocks that may follow.
    pub targets: Vec<usize>,
}

impl Body {
    pub(super) fn new(scop: &Scop, code: &Code, printer: &mut Printer, body: &code::Body, dimensions: &[&str]) -> Self {
        let node = |(id, node): (usize, &code::Node)| {
            let variable = || Some(format!("phi{}", node.value.0));
            let (op, accesses, text) = match &node.operation {
                Operation::Instruction { op: Op::ICmp(test), .. } => {
                    ("icmp", Vec::new(), Some(format!("{test:?}").to_lowercase()))
                }
                Operation::Instruction { op, .. } => {
                    let is_spelled = node.operands.is_empty()
                        || matches!(op, Op::FCmp(_) | Op::Gep(_) | Op::ExtractValue(_) | Op::InsertValue(_));
                    (body.opcode(node, op), Vec::new(), is_spelled.then(|| printer.operation(body, id, dimensions)))
                }
                Operation::Call { callee, accesses, .. } => ("call", accesses.clone().collect(), Some(callee.clone())),
                Operation::Load(accesses) => ("load", accesses.clone().collect(), None),
                Operation::Store(accesses) => ("store", accesses.clone().collect(), None),
                Operation::Element(accesses) => ("element", accesses.iter().map(|id| id.0).collect(), None),
                Operation::ReadScalar(array, access) => {
                    ("read", access.iter().map(|id| id.0).collect(), Some(scop[*array].name.clone()))
                }
                Operation::WriteScalar(access) => {
                    ("write", vec![access.0], Some(scop[scop[*access].array].name.clone()))
                }
                Operation::ReadPhi => ("read", Vec::new(), variable()),
                Operation::WritePhi => ("write", Vec::new(), variable()),
                Operation::Input(index) => ("input", Vec::new(), Some(code.inputs[*index].name.clone())),
                Operation::Closed { base, value } => {
                    let mut text =
                        base.map(|base| format!("(char *){} + ", code.inputs[base].name)).unwrap_or_default();
                    printer.integer(
                        value,
                        dimensions,
                        if base.is_some() { Precedence::Product } else { Precedence::Choice },
                        &mut text,
                    );
                    ("formula", Vec::new(), Some(text))
                }
                Operation::Unknown(name) => ("unknown", Vec::new(), Some(name.clone())),
            };
            let ty = if node.ty == crate::ir::Type::Void { "void".into() } else { type_name(node.ty) };
            Node { op: op.into(), ty, operands: node.operands.to_vec(), accesses, text }
        };
        let block = |it: &code::Block| Block {
            end: it.nodes.end,
            condition: it.condition,
            cases: it.cases.iter().map(i128::to_string).collect(),
            targets: it.targets.to_vec(),
        };
        Self {
            nodes: body.nodes.iter().enumerate().map(node).collect(),
            blocks: body.blocks.iter().map(block).collect(),
        }
    }
}
