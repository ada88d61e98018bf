//! Ties each use of a local name to its definition, and checks what only the whole function can show.

use super::body::{BodyReader, Local};
use super::references::{DistantUse, ForwardUse};
use super::shapes::Described;
use crate::graph::{Digraph, DominatorTree, NONE};
use crate::ir::error::{FirstFault, Parsed, fail};
use crate::ir::{BlockId, Name, Op, Type, ValueId};

/// Set in an operand that is, until the function is linked, an index into `References::forward`.
const FORWARD: u32 = 1 << 31;

impl BodyReader<'_> {
    /// Reads `%name` as a value, of type `ty` if that is known.
    pub fn local(&mut self, ty: Option<Type>) -> Parsed<ValueId> {
        let offset = self.cursor.offset;
        let value = self.local_at(offset, ty)?;
        self.record(|recorder, cursor| recorder.current.locals.push((cursor.since(offset), value)));
        Ok(value)
    }

    #[inline]
    fn local_at(&mut self, offset: usize, ty: Option<Type>) -> Parsed<ValueId> {
        let name = self.cursor.name(b'%')?;
        let (block, phi_edge) = (self.current_block(), self.references.phi_edge);
        let value = if let Some(Local::Value(value)) = self.locals.get(name) {
            self.check_type(value, ty, offset)?;
            if self.function[value].block.is_none_or(|home| home == block && phi_edge.is_none()) {
                return Ok(value);
            }
            value
        } else {
            self.references.forward.push(ForwardUse { name, ty, offset });
            ValueId(FORWARD | (self.references.forward.len() as u32 - 1))
        };
        self.references.distant.push(DistantUse { value, block, phi_edge, offset });
        Ok(value)
    }

    /// Reads `%name` as a block.
    #[inline]
    pub fn label_name(&mut self) -> Parsed<BlockId> {
        let (label, offset) = (self.references.next_label(), self.cursor.offset);
        self.references.labels.push((self.cursor.name(b'%')?, offset));
        self.record(|recorder, cursor| recorder.current.labels.push((cursor.since(offset), label)));
        Ok(label)
    }

    #[inline]
    fn check_type(&mut self, value: ValueId, wanted: Option<Type>, offset: usize) -> Parsed<()> {
        match wanted {
            Some(ty) if ty != self.function[value].ty => self.adopt_type(value, ty, offset),
            _ => Ok(()),
        }
    }

    #[cold]
    fn adopt_type(&mut self, value: ValueId, ty: Type, offset: usize) -> Parsed<()> {
        if ty != Type::Void && self.untyped.remove(&value) {
            self.function[value].ty = ty;
            return Ok(());
        }
        let (name, actual) = (self.quote(self.function[value].name), Described(self.function[value].ty));
        fail(offset, format!("{name} is used as {}, but it is {actual}", Described(ty)))
    }

    pub fn link(&mut self) -> Parsed<()> {
        let references = std::mem::take(&mut self.references);
        let mut first = FirstFault::default();
        let values: Vec<_> = references.forward.iter().map(|used| first.note(self.forward_value(used))).collect();
        let blocks: Parsed<Vec<_>> = references.labels.iter().map(|&(name, at)| self.block_named(name, at)).collect();
        if let Some(blocks) = first.note(blocks) {
            let value = |id: ValueId| if id.0 & FORWARD == 0 { Some(id) } else { values[(id.0 ^ FORWARD) as usize] };
            self.record(|recorder, _| recorder.link(|id| value(id).unwrap_or(id), |label| blocks[label.index()]));
            for block in &mut self.function.blocks {
                for successor in &mut block.successors {
                    if blocks[successor.index()] == BlockId::ENTRY {
                        let offset = references.labels[successor.index()].1;
                        first.note(fail::<()>(offset, "nothing may branch to the entry block"));
                    }
                    *successor = blocks[successor.index()];
                }
            }
            if !values.is_empty() {
                for operand in self.function.values.iter_mut().flat_map(|user| &mut user.operands) {
                    *operand = value(*operand).unwrap_or(*operand);
                }
            }
            for &(phi, _) in &references.phis {
                if let Op::Phi(labels) = &mut self.function[phi].op {
                    labels.iter_mut().for_each(|label| *label = blocks[label.index()]);
                }
            }
            if !references.distant.is_empty() || !references.phis.is_empty() {
                let successors = |block| self.function[BlockId(block)].successors.iter().map(|next| next.0);
                let graph = Digraph::new(self.function.blocks.len(), successors);
                let dominators = DominatorTree::new(&graph, BlockId::ENTRY.0);
                first.note(self.check_phis(&references.phis, &graph));
                first.note(references.distant.iter().try_for_each(|used| {
                    let Some(value) = value(used.value) else { return Ok(()) };
                    let phi_edge = used.phi_edge.map(|label| blocks[label.index()]);
                    self.check_dominance(&DistantUse { value, phi_edge, ..*used }, &dominators)
                }));
            }
        }
        first.finish()?;
        for (name, variable) in references.variables {
            if let Some(Local::Value(value)) = self.locals.get(name) {
                self.function.variables.push((value, variable));
            }
        }
        Ok(())
    }

    fn forward_value(&mut self, used: &ForwardUse) -> Parsed<ValueId> {
        match self.locals.get(used.name) {
            Some(Local::Value(value)) => self.check_type(value, used.ty, used.offset).map(|()| value),
            Some(Local::Block(_)) => fail(used.offset, format!("{} is a label, not a value", self.quote(used.name))),
            None => fail(used.offset, format!("the value {} is not defined", self.quote(used.name))),
        }
    }

    fn block_named(&self, name: Name, offset: usize) -> Parsed<BlockId> {
        match self.locals.get(name) {
            Some(Local::Block(block)) => Ok(block),
            Some(Local::Value(_)) => fail(offset, format!("{} is a value, not a label", self.quote(name))),
            None => fail(offset, format!("the label {} is not defined", self.quote(name))),
        }
    }

    /// Each phi must have one value for each predecessor of its block, and no other.
    fn check_phis(&self, phis: &[(ValueId, usize)], graph: &Digraph<u32>) -> Parsed<()> {
        let function = &self.function;
        let label = |block: u32| self.quote(function[BlockId(block)].name);
        // For each block: the last phi that expects it, and the value which that phi gave it.
        let mut edges = vec![(ValueId(NONE), None); graph.len()];
        for &(phi, offset) in phis {
            let predecessors = function[phi].block.map_or(&[][..], |block| graph.predecessors(block.0));
            predecessors.iter().for_each(|&block| edges[block as usize] = (phi, None));
            for (block, value) in function.incoming(phi) {
                let (expecting, given) = &mut edges[block.index()];
                if *expecting != phi {
                    return fail(offset, format!("this phi names {}, which is no predecessor", label(block.0)));
                }
                if given.replace(value).is_some_and(|other| !self.may_be_same(value, other)) {
                    return fail(offset, format!("this phi has two different values for {}", label(block.0)));
                }
            }
            if let Some(&missing) = predecessors.iter().find(|&&block| edges[block as usize].1.is_none()) {
                return fail(offset, format!("this phi has no value for the predecessor {}", label(missing)));
            }
        }
        Ok(())
    }

    /// Only constants with operands, or without a kept value, are stored again each time that they are written.
    fn may_be_same(&self, left: ValueId, right: ValueId) -> bool {
        let constant = |id: ValueId| self.function.values.get(id.index()).filter(|value| value.name == Name::None);
        left == right || constant(left).zip(constant(right)).is_some_and(|(left, right)| left.op == right.op)
    }

    fn check_dominance(&self, used: &DistantUse, dominators: &DominatorTree<u32>) -> Parsed<()> {
        let Some(home) = self.function[used.value].block else { return Ok(()) };
        let place = used.phi_edge.unwrap_or(used.block);
        let is_invoke =
            matches!(self.function[used.value].op, Op::Call(_)) && self.function.terminator(home) == used.value;
        let is_defined = if is_invoke {
            // Its result exists only along the edge to its normal destination.
            let normal = self.function[home].successors[0];
            (used.phi_edge == Some(home) && used.block == normal)
                || (dominators.idom(normal.0) == Some(home.0) && dominators.dominates(normal.0, place.0))
        } else {
            dominators.dominates(home.0, place.0) && (home != place || used.phi_edge.is_some())
        };
        // As in LLVM, code that cannot run may use any value.
        if is_defined || !dominators.dominates(BlockId::ENTRY.0, place.0) {
            return Ok(());
        }
        let (name, line) = (self.quote(self.function[used.value].name), self.function[used.value].line);
        fail(used.offset, format!("{name} is used where its definition, on line {line}, has not always run"))
    }
}
