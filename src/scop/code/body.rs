//! Makes a statement's body from its instructions.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Block, Body, Input, Node, NodeId, Operation};
use crate::affine::{Linear, VarKind};
use crate::cfg::Edge;
use crate::detect::{DetectionContext, source_name};
use crate::expression::entry_expression;
use crate::facts::{Effect, callee_name};
use crate::integer::Expr;
use crate::ir::{BlockId, Flags, Function, Op, Type, ValueId};
use crate::scop::effects::{RawAccess, Target};
use crate::scop::names::stem;
use crate::scop::scalars::Scalars;
use crate::scop::statements::Outline;
use crate::scop::{AccessId, ArrayId, Footprint, Scop};

/// A longer chain of operations on counters is not computed again.
const MAX_RECOMPUTED_DEPTH: u32 = 200;

/// What all the bodies of a SCoP are made from.
#[derive(Clone, Copy)]
pub(in crate::scop) struct Sources<'c> {
    pub context: &'c DetectionContext<'c>,
    pub scalars: &'c Scalars<'c>,
    /// The array of each scalar that is accessed.
    pub scalar_arrays: &'c FxHashMap<usize, ArrayId>,
}

/// The parts of a SCoP's code that wait for closed forms, which only a context that may change can give.
#[derive(Default)]
pub(in crate::scop) struct Unresolved {
    /// The statements' bodies, and then those of the ways out.
    pub bodies: Vec<Body>,
    pub inputs: Vec<Input>,
    /// A body, a node of it, and the edge on which that node's value is seen.
    pub(super) closed: Vec<(usize, NodeId, Edge)>,
}

pub(super) struct BodyBuilder<'b, 'c> {
    sources: Sources<'c>,
    function: &'c Function,
    unresolved: &'b mut Unresolved,
    /// The statement's touches, the index of the first one's access, and the model so far.
    touches: (&'b [RawAccess<'c>], usize, &'b Scop),
    body: Body,
    /// Each value's node, and the one block in which that is valid if it is not valid in all that it dominates.
    nodes: FxHashMap<ValueId, (NodeId, Option<usize>)>,
    /// Where the values that are being asked for are used.
    edge: Edge,
}

impl Unresolved {
    /// Adds the body of the statement whose accesses are the last of `scop`.
    pub fn add_statement<'c>(
        &mut self,
        sources: Sources<'c>,
        scop: &Scop,
        outline: &Outline,
        touches: &[RawAccess<'c>],
    ) {
        let entry = sources.context.scope.region.entry();
        let mut builder =
            BodyBuilder::new(sources, self, (touches, scop.accesses.len() - touches.len(), scop), (entry, entry));
        builder.add_outline(outline);
        builder.finish();
    }

    pub(super) fn input(&mut self, input: Input) -> usize {
        self.inputs.iter().position(|known| known.value == input.value).unwrap_or_else(|| {
            self.inputs.push(input);
            self.inputs.len() - 1
        })
    }
}

impl<'b, 'c> BodyBuilder<'b, 'c> {
    pub fn new(
        sources: Sources<'c>,
        unresolved: &'b mut Unresolved,
        touches: (&'b [RawAccess<'c>], usize, &'b Scop),
        edge: Edge,
    ) -> Self {
        let (function, body, nodes) = (sources.context.scope.function, Body::default(), FxHashMap::default());
        Self { sources, function, unresolved, touches, body, nodes, edge }
    }

    pub fn finish(mut self) {
        let first = self.body.blocks.last().map_or(0, |block| block.nodes.end);
        if first < self.body.nodes.len() || self.body.blocks.is_empty() {
            self.end_block(None, Vec::new(), smallvec![usize::MAX]);
        }
        let end = self.body.blocks.len();
        self.body.blocks.iter_mut().flat_map(|block| &mut block.targets).for_each(|target| *target = end.min(*target));
        self.unresolved.bodies.push(self.body);
    }

    fn add_outline(&mut self, outline: &Outline) {
        let (scope, function) = (self.sources.context.scope, self.function);
        let Some(&(first, _)) = outline.blocks.first() else { return self.add_first_values() };
        let position: FxHashMap<BlockId, usize> = outline.blocks.iter().map(|&(block, _)| block).zip(0..).collect();
        // A branch to the first block goes round the affine loop, unless that block heads a loop of the statement's own.
        let heads_own_loop = outline.head.is_none() && !outline.blocks[0].1;
        let inside = |to: BlockId| position.get(&to).copied().filter(|&at| at > 0 || heads_own_loop);
        if heads_own_loop {
            self.edge = (first, first);
            self.add_entry_values(first, |from| !position.contains_key(&from));
            self.end_block(None, Vec::new(), smallvec![1]);
        }
        // The body block at which each block starts, and the branches to it, whose targets are not known yet.
        let (mut starts, mut branches) = (Vec::new(), Vec::new());
        for (at, &(block, _)) in outline.blocks.iter().enumerate() {
            starts.push(self.body.blocks.len());
            self.edge = (block, block);
            if scope.region.contains(block) {
                outline.instructions(function, at).iter().for_each(|&id| self.add_instruction(id));
            }
            let is_last = at + 1 == outline.blocks.len();
            if is_last && !outline.has_last_terminator() {
                break;
            }
            let live = scope.facts.regions.successors(block);
            if is_last && !outline.ways.is_empty() {
                self.add_copies(block, live);
                break;
            }
            if let &[to] = live {
                self.add_edge(block, to, inside(to).is_some());
                if inside(to) == Some(at + 1) && scope.facts.flow.cfg.predecessors(to).len() == 1 {
                    continue;
                }
                branches.push((self.body.blocks.len(), 0, inside(to)));
                self.end_block(None, Vec::new(), smallvec![usize::MAX]);
                continue;
            }
            let terminator = &function[function.terminator(block)];
            let (chooser, successors) = (self.body.blocks.len(), &function[block].successors);
            let condition = (!live.is_empty()).then(|| self.value(terminator.operands[0]));
            let cases = terminator.operands.iter().skip(1).filter_map(|&case| function.constant(case)).collect();
            self.end_block(condition, cases, smallvec![usize::MAX; successors.len().max(1)]);
            for (way, &to) in successors.iter().enumerate().filter(|(_, to)| live.contains(to)) {
                let before = self.body.nodes.len();
                self.add_edge(block, to, inside(to).is_some());
                if self.body.nodes.len() == before {
                    branches.push((chooser, way, inside(to)));
                } else {
                    self.body.blocks[chooser].targets[way] = self.body.blocks.len();
                    branches.push((self.body.blocks.len(), 0, inside(to)));
                    self.end_block(None, Vec::new(), smallvec![usize::MAX]);
                }
            }
        }
        for (block, way, target) in branches {
            self.body.blocks[block].targets[way] = target.map_or(usize::MAX, |at| starts[at]);
        }
    }

    fn end_block(&mut self, condition: Option<NodeId>, cases: Vec<i128>, targets: SmallVec<[usize; 2]>) {
        let nodes = self.body.blocks.last().map_or(0, |block| block.nodes.end)..self.body.nodes.len();
        self.body.blocks.push(Block { nodes, condition, cases, targets });
    }

    /// The statement before the first loop gives the phis of its header their first values.
    fn add_first_values(&mut self) {
        let region = self.sources.context.scope.region;
        for (access, touch) in self.scalar_touches(true) {
            let mut entering = self.function.incoming(touch.instruction).filter(|way| !region.contains(way.0));
            let first = entering.next().map(|way| way.1).filter(|&first| entering.all(|way| way.1 == first));
            let value = match first.filter(|&first| self.function[first].block.is_none()) {
                Some(constant) => self.value(constant),
                None => self
                    .input(touch.instruction)
                    .or_else(|| Some(self.value(first?)))
                    .unwrap_or_else(|| self.unknown(touch.instruction)),
            };
            self.push(Operation::WriteScalar(access), Type::Void, smallvec![value], touch.instruction);
        }
    }

    fn add_entry_values(&mut self, header: BlockId, is_outside: impl Fn(BlockId) -> bool) {
        for phi in self.function.phis(header).filter(|&phi| self.sources.scalars.is_live(phi)) {
            let mut entering = self.function.incoming(phi).filter(|way| is_outside(way.0)).map(|way| way.1);
            let value = match entering.next().filter(|&first| entering.all(|other| other == first)) {
                Some(only) => self.value(only),
                None => self.unknown(phi),
            };
            self.push(Operation::WritePhi, Type::Void, smallvec![value], phi);
        }
    }

    fn add_edge(&mut self, from: BlockId, to: BlockId, is_inside: bool) {
        if !is_inside {
            return self.add_copies(from, &[to]);
        }
        let (function, scalars) = (self.function, self.sources.scalars);
        for phi in function.phis(to).filter(|&phi| scalars.is_live(phi)) {
            let Some((_, incoming)) = function.incoming(phi).find(|way| way.0 == from) else { continue };
            let value = self.value(incoming);
            if function[phi].operands.len() == 1 {
                self.nodes.insert(phi, (value, None));
            } else {
                self.push(Operation::WritePhi, Type::Void, smallvec![value], phi);
            }
        }
    }

    /// Gives the phis of other statements their values. All are read before any is written.
    fn add_copies(&mut self, from: BlockId, targets: &[BlockId]) {
        let (function, mut copies) = (self.function, Vec::new());
        for (access, touch) in self.scalar_touches(true) {
            let (phi, Target::Scalar { value, .. }) = (touch.instruction, &touch.target) else { continue };
            let is_on_edge = function[phi].block.is_some_and(|to| targets.contains(&to))
                && function.incoming(phi).any(|way| way == (from, *value));
            if is_on_edge && self.sources.scalars.is_inbound_phi(phi) {
                copies.push((access, self.value(*value), phi));
            }
        }
        for (access, value, phi) in copies {
            self.push(Operation::WriteScalar(access), Type::Void, smallvec![value], phi);
        }
    }

    fn scalar_touches(&self, is_write: bool) -> impl Iterator<Item = (AccessId, &'b RawAccess<'c>)> + use<'b, 'c> {
        let (touches, first, _) = self.touches;
        let all = touches.iter().zip(first..).map(|(touch, index)| (AccessId(index), touch));
        all.filter(move |(_, touch)| touch.is_write == is_write && matches!(touch.target, Target::Scalar { .. }))
    }

    fn add_instruction(&mut self, id: ValueId) {
        let Sources { context, scalars, .. } = self.sources;
        let (value, effect) = (&self.function[id], context.scope.facts.effect(id));
        let is_made_up = effect == Effect::Load && value.flags.intersects(Flags::SUMMARY | Flags::IMPORTED);
        if scalars.is_inbound_phi(id)
            || context.is_recomputable(id)
            || ((effect == Effect::None || is_made_up) && !scalars.is_live(id))
        {
            return;
        }
        let node = match self.nodes.get(&id) {
            Some(&(node, _)) => node,
            None if matches!(value.op, Op::Phi(_)) => self.push(Operation::ReadPhi, value.ty, SmallVec::new(), id),
            None if effect == Effect::None => self.operation(id, true, 0),
            None => self.access(id, effect),
        };
        self.nodes.insert(id, (node, None));
        if scalars.of(id).is_some()
            && let Some((access, _)) = self.scalar_touches(true).find(|(_, touch)| touch.instruction == id)
        {
            self.push(Operation::WriteScalar(access), Type::Void, smallvec![node], id);
        }
    }

    fn access(&mut self, id: ValueId, effect: Effect) -> NodeId {
        let (touches, first, _) = self.touches;
        let is_own = |touch: &RawAccess| touch.instruction == id && matches!(touch.target, Target::Memory(_));
        let start = touches.iter().position(is_own).unwrap_or(0);
        let accesses = first + start..first + start + touches[start..].iter().take_while(|touch| is_own(touch)).count();
        let value = &self.function[id];
        let (operation, operands) = match effect {
            Effect::Load => (Operation::Load(accesses.clone()), smallvec![self.address(value.operands[0], accesses)]),
            Effect::Store => {
                let operands =
                    smallvec![self.value(value.operands[0]), self.address(value.operands[1], accesses.clone())];
                (Operation::Store(accesses), operands)
            }
            _ => {
                let operands = self.function.arguments(id).iter().map(|&argument| self.value(argument)).collect();
                (Operation::Call { callee: self.callee(id), accesses, on_data: true }, operands)
            }
        };
        self.push(operation, value.ty, operands, id)
    }

    /// From the model where that names one element, and otherwise as the input computes it.
    fn address(&mut self, pointer: ValueId, accesses: Range<usize>) -> NodeId {
        let scop = self.touches.2;
        let own = &scop.accesses[accesses.clone()];
        let solver = &self.sources.context.evolution.solver;
        let is_element = |var| matches!(solver.kind(var), VarKind::Subscript(_));
        let is_run = |it: &Footprint| {
            it.when
                .vars()
                .chain(it.subscripts.iter().flat_map(Linear::vars))
                .any(|var| solver.involves(var, &is_element))
        };
        let touches = &self.touches.0[accesses.start - self.touches.1..accesses.end - self.touches.1];
        let has_runs =
            |touch: &RawAccess| matches!(touch.target, Target::Memory(access) if access.footprints.iter().any(is_run));
        let is_decided =
            own.iter().all(|access| access.is_exact) || matches!(own, [only] if only.footprints.len() == 1);
        if own.is_empty() || !is_decided || touches.iter().any(has_runs) {
            return self.value(pointer);
        }
        self.push(
            Operation::Element(accesses.map(AccessId).collect()),
            self.function[pointer].ty,
            SmallVec::new(),
            pointer,
        )
    }

    fn callee(&self, call: ValueId) -> String {
        callee_name(self.sources.context.scope.facts.flow.module, self.function, call).unwrap_or_default().into_owned()
    }

    pub fn value(&mut self, id: ValueId) -> NodeId {
        self.value_within(id, 0)
    }

    fn value_within(&mut self, id: ValueId, depth: u32) -> NodeId {
        let block = self.body.blocks.len();
        if let Some(&(node, _)) =
            self.nodes.get(&id).filter(|(_, home)| home.is_none_or(|home| home == 0 || home == block))
        {
            return node;
        }
        let (context, value) = (self.sources.context, &self.function[id]);
        let is_plain = !matches!(value.op, Op::Phi(_) | Op::Argument(_))
            && (value.block.is_none() || context.scope.facts.effect(id) == Effect::None);
        let node = if depth > MAX_RECOMPUTED_DEPTH {
            self.unknown(id)
        } else if !context.scope.is_inside(id) {
            self.input(id).unwrap_or_else(|| if is_plain { self.operation(id, false, depth) } else { self.unknown(id) })
        } else if !context.is_recomputable(id) {
            self.scalar(id)
        } else if is_plain && !context.is_row_or_column(id) {
            self.operation(id, false, depth)
        } else {
            self.unresolved.closed.push((self.unresolved.bodies.len(), self.body.nodes.len(), self.edge));
            self.push(Operation::Closed { base: None, value: Expr::Number(0) }, value.ty, SmallVec::new(), id)
        };
        self.nodes.insert(id, (node, Some(block)));
        node
    }

    fn input(&mut self, id: ValueId) -> Option<NodeId> {
        let (facts, start) = (self.sources.context.scope.facts, self.sources.context.scope.region.start);
        let ty = Some(self.function[id].ty).filter(|ty| matches!(ty, Type::Scalar(_) | Type::Vector { .. }))?;
        let value = entry_expression(facts.flow.module, facts.normalized, start, id)?;
        let input = self.unresolved.input(Input { name: stem(facts, id), value });
        Some(self.push(Operation::Input(input), ty, SmallVec::new(), id))
    }

    fn scalar(&mut self, id: ValueId) -> NodeId {
        let Some(scalar) = self.sources.scalars.of(id) else { return self.unknown(id) };
        let is_read =
            |(_, touch): &(_, &RawAccess)| matches!(touch.target, Target::Scalar { value, .. } if value == id);
        let access = self.scalar_touches(false).find(is_read).map(|(access, _)| access);
        match self.sources.scalar_arrays.get(&scalar).filter(|_| access.is_some() || self.touches.0.is_empty()) {
            Some(&array) => self.push(Operation::ReadScalar(array, access), self.function[id].ty, SmallVec::new(), id),
            None => self.unknown(id),
        }
    }

    fn operation(&mut self, id: ValueId, on_data: bool, depth: u32) -> NodeId {
        let value = &self.function[id];
        let (operation, operands) = match &value.op {
            Op::Call(_) => (
                Operation::Call { callee: self.callee(id), accesses: 0..0, on_data },
                &value.operands[..value.operands.len() - 1],
            ),
            op => (Operation::Instruction { op: op.clone(), flags: value.flags, on_data }, &value.operands[..]),
        };
        let operands = operands.iter().map(|&operand| self.value_within(operand, depth + 1)).collect();
        self.push(operation, value.ty, operands, id)
    }

    fn unknown(&mut self, id: ValueId) -> NodeId {
        let node = self.push(Operation::Unknown(String::new()), self.function[id].ty, SmallVec::new(), id);
        self.body.give_up_on(node, self.sources.context);
        node
    }

    fn push(&mut self, operation: Operation, ty: Type, operands: SmallVec<[NodeId; 3]>, value: ValueId) -> NodeId {
        self.body.nodes.push(Node { operation, ty, operands, value });
        self.body.nodes.len() - 1
    }
}

impl Body {
    pub(super) fn give_up_on(&mut self, node: NodeId, context: &DetectionContext) {
        let (facts, id) = (context.scope.facts, self.nodes[node].value);
        let line = facts.flow.function[id].line;
        let name =
            Some(source_name(facts, id)).filter(|name| !name.is_empty()).unwrap_or_else(|| format!("line_{line}"));
        self.flaw.get_or_insert_with(|| {
            format!("the value of `{name}`, from IR line {line}, cannot be computed in new code")
        });
        self.nodes[node].operation = Operation::Unknown(name);
    }
}
