//! A model with its names resolved against the IR and its sets parsed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::claims::{Band, FreeLoop, Published};
use super::expressions::{Expressions, Operand};
use super::index::FunctionIndex;
use super::machine::Spot;
use super::route::Route;
use super::sets::Relation;
use crate::analyze::LoopReport;
use crate::ir::{BlockId, Function, ValueId};
use crate::model::{self, AccessKind, Expression, ScopInfo};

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
    pub loops: Option<Vec<Spot>>,
    /// Whether some of its instances may not run.
    pub is_conditional: bool,
    /// For each of `loops`, its index into [`Subject::free_loops`] if it has one.
    pub free_loops: Vec<Option<usize>>,
    pub blocks: Vec<BlockId>,
    pub accesses: Vec<Access<'a>>,
}

pub(super) struct Invariant {
    pub line: u32,
    pub array: usize,
    pub elements: Relation,
}

/// Where an array lies. One behind pointers has no base, and the strides within a row.
pub(super) struct Placement {
    pub base: Option<Operand>,
    pub strides: Vec<Operand>,
}

pub(super) struct Subject<'a> {
    pub index: &'a FunctionIndex<'a>,
    pub function: &'a Function,
    pub scop: &'a ScopInfo,
    pub entry: BlockId,
    pub exit: Option<BlockId>,
    pub blocks: FxHashSet<BlockId>,
    pub route: Route,
    pub expressions: Expressions<'a>,
    pub parameters: Vec<Operand>,
    /// One for each array, unless it is an SSA value.
    pub placements: Vec<Option<Placement>>,
    pub context: Relation,
    pub trust_context: bool,
    pub assumptions: Relation,
    /// The chains of calls that lead to its loops, each outermost first. The first is empty.
    pub call_chains: Vec<Vec<u32>>,
    /// For each array behind row pointers, the earlier array that holds them.
    pub row_pointers: Vec<Option<usize>>,
    pub disjoint: FxHashSet<(usize, usize)>,
    pub invariants: Vec<Invariant>,
    pub statements: Vec<Statement<'a>>,
    /// The statement and the position of each access to memory, by its line.
    pub sites: FxHashMap<(u32, AccessKind), Vec<(usize, usize)>>,
    pub free_loops: Vec<FreeLoop<'a>>,
    pub bands: Vec<Band<'a>>,
    pub published: Option<Published<'a>>,
}

impl<'a> Subject<'a> {
    /// Fails with what is wrong with the model's form.
    pub fn new(index: &'a FunctionIndex<'a>, scop: &'a ScopInfo) -> Result<Self, String> {
        let parameters = scop.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        let mut resolver = Resolver {
            index,
            scop,
            parameters,
            call_chains: vec![Vec::new()],
            row_pointers: Vec::new(),
            ranks: Vec::new(),
        };
        scop.arrays.iter().try_for_each(|array| resolver.add_array(array))?;
        let entry = index.block(&scop.entry)?;
        let statements = scop.statements.iter().map(|statement| resolver.statement(statement));
        let statements = statements.collect::<Result<Vec<_>, _>>()?;
        let mut sites = FxHashMap::<_, Vec<_>>::default();
        for (index, statement) in statements.iter().enumerate() {
            for (position, access) in statement.accesses.iter().enumerate() {
                if scop.arrays[access.array].is_in_memory() {
                    sites.entry((access.model.line, access.model.kind)).or_default().push((index, position));
                }
            }
        }
        let pair =
            |(first, second): &(String, String)| Ok::<_, String>((find_array(scop, first)?, find_array(scop, second)?));
        let invariant = |load: &model::InvariantLoad| {
            let (array, elements) = resolver.elements(&load.array, &load.elements, 0)?;
            Ok(Invariant { line: load.line, array, elements })
        };
        resolver.check_example()?;
        let mut expressions = Expressions::default();
        let parameters = scop.parameters.iter().map(|parameter| expressions.add(index, &parameter.value));
        let parameters = parameters.collect::<Result<_, _>>()?;
        let placements = scop.arrays.iter().map(|array| Placement::of(array, |it| expressions.add(index, it)));
        let placements = placements.collect::<Result<_, _>>()?;
        Ok(Self {
            index,
            function: index.function,
            scop,
            entry,
            exit: scop.exit.as_ref().map(|exit| index.block(exit)).transpose()?,
            blocks: scop.blocks.iter().map(|block| index.block(block)).collect::<Result<_, _>>()?,
            route: Route::quick(index, entry),
            expressions,
            parameters,
            placements,
            context: resolver.relation(&scop.context, 0, Some(0))?,
            trust_context: false,
            assumptions: resolver.relation(&scop.assumptions, 0, Some(0))?,
            disjoint: scop.assumed_disjoint.iter().map(pair).collect::<Result<_, String>>()?,
            invariants: scop.invariant_loads.iter().map(invariant).collect::<Result<_, String>>()?,
            statements,
            sites,
            call_chains: resolver.call_chains,
            row_pointers: resolver.row_pointers,
            free_loops: Vec::new(),
            bands: Vec::new(),
            published: None,
        })
    }

    /// Adds the SCoP's dependences, and the verdicts on its loops, to what is checked.
    pub fn with_claims(mut self, loops: &[&'a LoopReport]) -> Result<Self, String> {
        let parameters: Vec<&str> = self.scop.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        self.published = self.scop.dependences.as_ref().map(|it| Published::new(it, parameters.clone())).transpose()?;
        let free_loops = loops.iter().filter_map(|report| FreeLoop::new(&self, report).transpose());
        self.free_loops = free_loops.collect::<Result<Vec<_>, String>>()?;
        // Whether loops are permutable depends on what is private to them.
        let bands = self.scop.dependences.iter().flat_map(|it| &it.permutable).filter(|_| !loops.is_empty());
        self.bands = bands.map(|loops| Band::new(self.scop, loops)).collect::<Result<_, _>>()?;
        for (statement, model) in self.statements.iter_mut().zip(&self.scop.statements) {
            let position = |header: &String| self.free_loops.iter().position(|free| free.report.header == *header);
            statement.free_loops = model.loops.iter().map(position).collect();
        }
        Ok(self)
    }

    pub fn array(&self, name: &str) -> Result<usize, String> {
        find_array(self.scop, name)
    }

    /// The index arrays that some verdict takes to hold no value twice.
    pub fn distinct_arrays(&self) -> impl Iterator<Item = usize> {
        self.free_loops.iter().flat_map(|free| &free.distinct).copied()
    }

    pub fn assumes_disjoint(&self, first: usize, second: usize) -> bool {
        self.disjoint.contains(&(first, second)) || self.disjoint.contains(&(second, first))
    }

    /// Whether an array lies in memory, and is no SSA value.
    pub fn is_memory(&self, array: usize) -> bool {
        self.scop.arrays[array].is_in_memory()
    }

    /// Whether control that is in the SCoP leaves it by going to `block`.
    pub fn ends_at(&self, block: BlockId) -> bool {
        Some(block) == self.exit || !self.blocks.contains(&block)
    }
}

impl Statement<'_> {
    /// Its loops, if the headers that a run passes tell their counters. They do not in a collapsed loop, which has several.
    pub fn counted_loops(&self) -> Option<&[Spot]> {
        self.loops.as_deref().filter(|loops| loops.array_windows().all(|[outer, inner]| outer != inner))
    }
}

impl Placement {
    fn of<'a>(
        array: &'a model::Array,
        mut add: impl FnMut(&'a Expression) -> Result<Operand, String>,
    ) -> Result<Option<Self>, String> {
        if !array.is_in_memory() {
            return Ok(None);
        } else if !(1..=u32::MAX.into()).contains(&array.element_size) {
            return Err(format!("the elements of `{}` cannot have {} bytes", array.name, array.element_size));
        }
        let base = array.base.as_ref().map(&mut add).transpose()?;
        let strides = array.rows.as_ref().map_or(&array.strides, |rows| &rows.strides);
        Ok(Some(Self { base, strides: strides.iter().map(add).collect::<Result<_, _>>()? }))
    }
}

fn find_array(scop: &ScopInfo, name: &str) -> Result<usize, String> {
    scop.arrays.iter().position(|array| array.name == name).ok_or_else(|| format!("the model has no array `{name}`"))
}

struct Resolver<'a> {
    index: &'a FunctionIndex<'a>,
    scop: &'a ScopInfo,
    parameters: Vec<&'a str>,
    call_chains: Vec<Vec<u32>>,
    row_pointers: Vec<Option<usize>>,
    ranks: Vec<usize>,
}

impl<'a> Resolver<'a> {
    fn add_array(&mut self, array: &model::Array) -> Result<(), String> {
        let (mut pointers, mut rank) = (None, array.strides.len());
        if let Some(model::Rows { pointers: name, strides, .. }) = &array.rows {
            let table = find_array(self.scop, name)?;
            let table_rank = self.ranks.get(table).filter(|_| self.scop.arrays[table].is_in_memory());
            let table_rank =
                table_rank.ok_or_else(|| format!("`{name}` must be in memory, and come before its rows"))?;
            (pointers, rank) = (Some(table), table_rank + strides.len());
        }
        self.row_pointers.push(pointers);
        self.ranks.push(rank);
        Ok(())
    }

    fn check_example(&self) -> Result<(), String> {
        let Some(values) = example(self.scop).transpose()? else { return Ok(()) };
        for (part, text) in [("context", &self.scop.context), ("assumptions", &self.scop.assumptions)] {
            if !self.relation(text, 0, Some(0))?.holds(&values) {
                return Err(format!("the example lies outside the {part}"));
            }
        }
        Ok(())
    }

    /// A header of the function's own, or a callee's followed by `@` and the line of each call, innermost first.
    fn loop_header(&mut self, name: &str) -> Result<Spot, String> {
        let error = match self.index.block(name) {
            Ok(block) => return Ok(Spot::own(block)),
            Err(error) => error,
        };
        let (module, mut function, mut header, mut calls) = (self.index.module, self.index.function, name, Vec::new());
        while let Some((rest, Ok(line))) = header.rsplit_once('@').map(|(rest, line)| (rest, line.parse::<u32>())) {
            let on_line = (0..).map(ValueId).zip(&function.values).filter(|(_, value)| value.line == line);
            let callee = on_line.filter_map(|(id, _)| module.body(function.callee(id)?)).next();
            function = callee.ok_or_else(|| format!("line {line} calls no function with a body"))?;
            header = rest;
            calls.push(line);
        }
        let is_header = |&block: &BlockId| header.strip_prefix('%') == Some(&module.spelling(function[block].name));
        let block = function.block_ids().find(is_header).ok_or(error)?;
        let chain = self.call_chains.iter().position(|known| *known == calls).unwrap_or_else(|| {
            self.call_chains.push(calls);
            self.call_chains.len() - 1
        });
        Ok(Spot { chain: Some(chain), block })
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
        let array = find_array(self.scop, array_name)?;
        let relation = self.relation(text, inputs, Some(self.ranks[array]))?;
        if relation.name != array_name && !relation.is_void() {
            return Err(format!("`{text}` does not lead to the array `{array_name}`"));
        }
        Ok((array, relation))
    }

    fn statement(&mut self, statement: &'a model::Statement) -> Result<Statement<'a>, String> {
        let domain = self.relation(&statement.domain, 0, None)?;
        let depth = if domain.is_void() { statement.loops.len() } else { domain.outputs };
        let loops = statement.loops.iter().map(|name| self.loop_header(name)).collect::<Result<Vec<_>, _>>()?;
        let access = |model: &'a model::Access| {
            let (array, relation) = self.elements(&model.array, &model.relation, depth)?;
            Ok(Access { model, array, relation })
        };
        Ok(Statement {
            name: &statement.name,
            schedule: self.relation(&statement.schedule, depth, None)?,
            domain,
            loops: Some(loops).filter(|loops| loops.len() == depth),
            is_conditional: statement.conditional,
            free_loops: vec![None; statement.loops.len()],
            blocks: statement.blocks.iter().map(|name| self.index.block(name)).collect::<Result<_, _>>()?,
            accesses: statement.accesses.iter().map(access).collect::<Result<_, String>>()?,
        })
    }
}

/// The values of the SCoP's example, in the order of its parameters.
pub(super) fn example(scop: &ScopInfo) -> Option<Result<Vec<i128>, String>> {
    let values = scop.example.as_ref()?;
    let value = |parameter: &model::Parameter| {
        let value = values.get(&parameter.name).map(|&value| value.into());
        value.ok_or_else(|| format!("the example has no value for `{}`", parameter.name))
    };
    Some(scop.parameters.iter().map(value).collect())
}
