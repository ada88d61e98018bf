//! A model with its names resolved against the IR and its sets parsed.

use std::collections::VecDeque;

use foldhash::HashMap;
use rustc_hash::FxHashMap;

use super::sets::Relation;
use crate::ir::{BlockId, Function, GlobalId, Module, Name, Scalar, Type, ValueId};
use crate::model::{self, AccessKind, Expression, ScopInfo};

/// What an expression's name stands for.
#[derive(Clone, Copy)]
pub(super) enum Named {
    Local(ValueId),
    Global(GlobalId),
}

pub(super) struct Access<'a> {
    pub model: &'a model::Access,
    pub array: usize,
    pub relation: Relation,
}

pub(super) struct Statement<'a> {
    pub name: &'a str,
    pub domain: Relation,
    pub schedule: Relation,
    /// The header of the loop that each dimension counts, if the model says.
    pub loops: Option<Vec<BlockId>>,
    pub blocks: Vec<BlockId>,
    pub accesses: Vec<Access<'a>>,
}

pub(super) struct Invariant {
    pub line: u32,
    pub array: usize,
    pub elements: Relation,
}

pub(super) struct Subject<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub scop: &'a ScopInfo,
    pub entry: BlockId,
    pub exit: Option<BlockId>,
    /// For each block, whether it is in the SCoP.
    pub inside: Vec<bool>,
    /// For each block, the fewest edges that lead to the SCoP's entry.
    pub distance: Vec<Option<u32>>,
    /// The width of the function's narrowest pointer.
    pub pointer_bits: u32,
    pub names: HashMap<&'a str, Named>,
    pub context: Relation,
    pub trust_context: bool,
    pub assumptions: Relation,
    pub disjoint: Vec<(usize, usize)>,
    pub invariants: Vec<Invariant>,
    pub statements: Vec<Statement<'a>>,
    /// The statement and the position of each access to memory, by its line.
    pub sites: FxHashMap<(u32, AccessKind), Vec<(usize, usize)>>,
}

impl<'a> Subject<'a> {
    /// Fails with what is wrong with the model's form.
    pub fn new(module: &'a Module, function_name: &str, scop: &'a ScopInfo) -> Result<Self, String> {
        let is_named = |function: &&Function| module.plain_name(module.global(function.global).name) == function_name;
        let function = module.functions.iter().find(is_named);
        let function = function.ok_or_else(|| format!("the IR defines no function `{function_name}`"))?;
        let resolver = Resolver {
            scop,
            parameters: scop.parameters.iter().map(|parameter| parameter.name.as_str()).collect(),
            blocks: function.block_ids().map(|id| (format!("%{}", module.spelling(function[id].name)), id)).collect(),
        };
        let entry = resolver.block(&scop.entry)?;
        let mut inside = vec![false; function.blocks.len()];
        for block in &scop.blocks {
            inside[resolver.block(block)?.index()] = true;
        }
        let statements = scop.statements.iter().map(|statement| resolver.statement(statement));
        let statements = statements.collect::<Result<Vec<_>, _>>()?;
        let mut sites = FxHashMap::<_, Vec<_>>::default();
        for (index, statement) in statements.iter().enumerate() {
            for (position, access) in statement.accesses.iter().enumerate() {
                if scop.arrays[access.array].base.is_some() {
                    sites.entry((access.model.line, access.model.kind)).or_default().push((index, position));
                }
            }
        }
        let pair = |(first, second): &(String, String)| Ok((resolver.array(first)?, resolver.array(second)?));
        let invariant = |load: &model::InvariantLoad| {
            let (array, elements) = resolver.elements(&load.array, &load.elements, 0)?;
            Ok(Invariant { line: load.line, array, elements })
        };
        let pointers = function.values.iter().filter_map(|value| match value.ty {
            Type::Scalar(Scalar::Pointer { bits, .. }) => Some(bits.into()),
            _ => None,
        });
        Ok(Self {
            module,
            function,
            scop,
            entry,
            exit: scop.exit.as_ref().map(|exit| resolver.block(exit)).transpose()?,
            inside,
            distance: distances_to(function, entry),
            pointer_bits: pointers.min().unwrap_or(64),
            names: resolve_names(module, function, scop)?,
            context: resolver.relation(&scop.context, 0, Some(0))?,
            trust_context: false,
            assumptions: resolver.relation(&scop.assumptions, 0, Some(0))?,
            disjoint: scop.assumed_disjoint.iter().map(pair).collect::<Result<_, String>>()?,
            invariants: scop.invariant_loads.iter().map(invariant).collect::<Result<_, String>>()?,
            statements,
            sites,
        })
    }

    /// Whether control that is in the SCoP leaves it by going to `block`.
    pub fn ends_at(&self, block: BlockId) -> bool {
        Some(block) == self.exit || !self.inside[block.index()]
    }

    pub fn block_name(&self, block: BlockId) -> String {
        format!("%{}", self.module.spelling(self.function[block].name))
    }
}

struct Resolver<'a> {
    scop: &'a ScopInfo,
    parameters: Vec<&'a str>,
    blocks: HashMap<String, BlockId>,
}

impl<'a> Resolver<'a> {
    fn block(&self, name: &str) -> Result<BlockId, String> {
        self.blocks.get(name).copied().ok_or_else(|| format!("the function has no block `{name}`"))
    }

    fn array(&self, name: &str) -> Result<usize, String> {
        let index = self.scop.arrays.iter().position(|array| array.name == name);
        index.ok_or_else(|| format!("the model has no array `{name}`"))
    }

    fn relation(&self, text: &str, inputs: usize, outputs: Option<usize>) -> Result<Relation, String> {
        let relation = Relation::parse(text, &self.parameters)?;
        let fits = relation.inputs == inputs && outputs.is_none_or(|outputs| relation.outputs == outputs);
        if fits || relation.is_void() {
            Ok(relation)
        } else {
            Err(format!("`{text}` has the wrong number of dimensions"))
        }
    }

    fn elements(&self, array_name: &str, text: &str, inputs: usize) -> Result<(usize, Relation), String> {
        let array = self.array(array_name)?;
        let relation = self.relation(text, inputs, Some(self.scop.arrays[array].strides.len()))?;
        if relation.name != array_name && !relation.is_void() {
            return Err(format!("`{text}` does not lead to the array `{array_name}`"));
        }
        Ok((array, relation))
    }

    fn statement(&self, statement: &'a model::Statement) -> Result<Statement<'a>, String> {
        let domain = self.relation(&statement.domain, 0, None)?;
        let depth = if domain.is_void() { statement.loops.len() } else { domain.outputs };
        let blocks = |names: &[String]| names.iter().map(|name| self.block(name)).collect::<Result<Vec<_>, _>>();
        let access = |model: &'a model::Access| {
            let (array, relation) = self.elements(&model.array, &model.relation, depth)?;
            Ok(Access { model, array, relation })
        };
        Ok(Statement {
            name: &statement.name,
            schedule: self.relation(&statement.schedule, depth, None)?,
            domain,
            loops: Some(blocks(&statement.loops)?).filter(|loops| loops.len() == depth),
            blocks: blocks(&statement.blocks)?,
            accesses: statement.accesses.iter().map(access).collect::<Result<_, String>>()?,
        })
    }
}

fn resolve_names<'a>(
    module: &Module,
    function: &Function,
    scop: &'a ScopInfo,
) -> Result<HashMap<&'a str, Named>, String> {
    let layouts = scop.arrays.iter().flat_map(|array| array.base.iter().chain(&array.strides));
    let mut pending: Vec<&Expression> =
        scop.parameters.iter().map(|parameter| &parameter.value).chain(layouts).collect();
    let mut names = HashMap::default();
    while let Some(expression) = pending.pop() {
        pending.extend(&expression.args);
        let Some(name) = expression.name.as_deref().filter(|name| !names.contains_key(name)) else { continue };
        let (sigil, bare) = name.split_at_checked(1).unwrap_or_default();
        let number = bare.parse().ok();
        let matches = |candidate: Name| match candidate {
            Name::Number(candidate) => Some(candidate) == number,
            _ => module.spelling(candidate) == bare,
        };
        let found = match sigil {
            "%" => {
                function.values.iter().position(|value| matches(value.name)).map(|at| Named::Local(ValueId(at as u32)))
            }
            "@" => module
                .globals
                .iter()
                .position(|global| matches(global.name))
                .map(|at| Named::Global(GlobalId(at as u32))),
            _ => None,
        };
        names.insert(name, found.ok_or_else(|| format!("the IR has no value `{name}`"))?);
    }
    Ok(names)
}

fn distances_to(function: &Function, target: BlockId) -> Vec<Option<u32>> {
    let mut predecessors = vec![Vec::new(); function.blocks.len()];
    for block in function.block_ids() {
        function[block].successors.iter().for_each(|successor| predecessors[successor.index()].push(block));
    }
    let mut distance = vec![None; function.blocks.len()];
    let mut queue = VecDeque::from([(target, 0)]);
    while let Some((block, edges)) = queue.pop_front() {
        if distance[block.index()].is_none() {
            distance[block.index()] = Some(edges);
            queue.extend(predecessors[block.index()].iter().map(|&predecessor| (predecessor, edges + 1)));
        }
    }
    distance
}
