//! What the checks of all SCoPs of one function look up in it.

use std::collections::VecDeque;

use foldhash::HashMap;

use crate::ir::{BlockId, Function, GlobalId, Module, Name, Op, Scalar, Type, ValueId};

/// What an expression's name stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Named {
    Local(ValueId),
    Global(GlobalId),
}

pub(super) struct FunctionIndex<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    blocks: HashMap<String, BlockId>,
    locals: HashMap<String, ValueId>,
    pub predecessors: Vec<Vec<BlockId>>,
    /// For each block, the one before it on a shortest path from the entry.
    pub nearer_to_entry: Vec<Option<BlockId>>,
    /// The width of the function's narrowest pointer.
    pub pointer_bits: u32,
    /// The numbers that the function compares with, in order.
    pub compared_constants: Vec<i128>,
    /// The sizes of the things that its addresses step over, in order.
    pub address_units: Vec<u64>,
}

impl<'a> FunctionIndex<'a> {
    pub fn new(module: &'a Module, name: &str) -> Result<Self, String> {
        let is_named = |function: &&Function| module.plain_name(module.global(function.global).name) == name;
        let function = module.functions.iter().find(is_named);
        let function = function.ok_or_else(|| format!("the IR defines no function `{name}`"))?;
        let spelled = |name| module.spelling(name).into_owned();
        let (mut locals, mut pointer_bits) = (HashMap::default(), None::<u32>);
        let (mut compared_constants, mut address_units) = (vec![0], vec![8]);
        for (value, id) in function.values.iter().zip((0..).map(ValueId)) {
            if value.name != Name::None {
                locals.entry(spelled(value.name)).or_insert(id);
            }
            if let Type::Scalar(Scalar::Pointer { bits, .. }) = value.ty {
                pointer_bits = Some(pointer_bits.unwrap_or(u32::MAX).min(bits.into()));
            }
            match &value.op {
                Op::ICmp(_) | Op::Switch => {
                    compared_constants.extend(value.operands.iter().filter_map(|&id| function.constant(id)));
                }
                Op::Gep(gep) => address_units.extend(gep.scales.last()),
                _ => {}
            }
        }
        compared_constants.sort_unstable();
        compared_constants.dedup();
        address_units.sort_unstable();
        address_units.dedup();
        Ok(Self {
            module,
            function,
            blocks: function.block_ids().map(|id| (spelled(function[id].name), id)).collect(),
            locals,
            predecessors: predecessors(function),
            nearer_to_entry: shortest_paths(function),
            pointer_bits: pointer_bits.unwrap_or(64),
            compared_constants,
            address_units,
        })
    }

    /// The block of a name that has its sigil.
    pub fn block(&self, name: &str) -> Result<BlockId, String> {
        let block = name.strip_prefix('%').and_then(|bare| self.blocks.get(bare));
        block.copied().ok_or_else(|| format!("the function has no block `{name}`"))
    }

    pub fn block_name(&self, block: BlockId) -> String {
        format!("%{}", self.module.spelling(self.function[block].name))
    }

    /// The value of a name that has its sigil.
    pub fn value(&self, name: &str) -> Result<Named, String> {
        let found = match name.split_at_checked(1) {
            Some(("%", bare)) => self.locals.get(bare).copied().map(Named::Local),
            Some(("@", bare)) => {
                let at = self.module.globals.iter().position(|global| self.module.spelling(global.name) == bare);
                at.map(|at| Named::Global(GlobalId(at as u32)))
            }
            _ => None,
        };
        found.ok_or_else(|| format!("the IR has no value `{name}`"))
    }
}

fn shortest_paths(function: &Function) -> Vec<Option<BlockId>> {
    let (mut before, mut queue) = (vec![None; function.blocks.len()], VecDeque::from([BlockId::ENTRY]));
    while let Some(block) = queue.pop_front() {
        for &next in &function[block].successors {
            if next != BlockId::ENTRY && before[next.index()].is_none() {
                before[next.index()] = Some(block);
                queue.push_back(next);
            }
        }
    }
    before
}

fn predecessors(function: &Function) -> Vec<Vec<BlockId>> {
    let mut predecessors = vec![Vec::new(); function.blocks.len()];
    for block in function.block_ids() {
        function[block].successors.iter().for_each(|successor| predecessors[successor.index()].push(block));
    }
    predecessors
}
