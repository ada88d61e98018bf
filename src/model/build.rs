//! Builds a [`ScopInfo`] from a [`DetectionContext`].

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::effects::{Target, Touch, touches};
use super::names::{identifier, stem};
use super::notation::Notation;
use super::scalars::Scalars;
use super::statements::{Outline, Outlines};
use super::{Access, AccessKind, Array, Assumption, InvariantLoad, ScopInfo, Statement, reductions};
use crate::affine::{Conjunction, Set};
use crate::cfg::{Exit, LoopId};
use crate::detect::{ArrayShape, DetectionContext, Footprint};
use crate::facts::FunctionFacts;
use crate::ir::{BlockId, FloatKind, Scalar, Type};
use crate::normalize::Start;

impl ScopInfo {
    /// `None` if a coefficient overflows as counters are shifted to their first values.
    pub(crate) fn new(context: &DetectionContext) -> Option<Self> {
        let outlines = Outlines::new(context);
        let scalars = Scalars::new(context, &outlines);
        let (scop, scalar_arrays) = Default::default();
        let facts = context.evolution.facts;
        let mut builder =
            Builder { context, facts, scalars: &scalars, notation: Notation::new(context), scop, scalar_arrays };
        outlines.list.iter().for_each(|outline| builder.notation.name_counters(&outline.loops));
        builder.add_extent();
        context.arrays.iter().for_each(|shape| builder.add_array(shape));
        builder.add_statements(&outlines)?;
        builder.add_invariant_loads()?;
        builder.add_conditions();
        Some(builder.scop)
    }
}

/// A block of the input, as the input spells it.
pub(crate) fn block_name(facts: &FunctionFacts, block: BlockId) -> String {
    format!("%{}", facts.flow.module.spelling(facts.flow.function[facts.normalized.input_block(block)].name))
}

struct Builder<'c> {
    context: &'c DetectionContext<'c>,
    facts: &'c FunctionFacts<'c>,
    scalars: &'c Scalars<'c>,
    notation: Notation<'c>,
    scop: ScopInfo,
    /// The index in `scop.arrays` of each scalar that has been accessed.
    scalar_arrays: FxHashMap<usize, usize>,
}

impl Builder<'_> {
    fn block_names(&self, blocks: impl Iterator<Item = BlockId>) -> Vec<String> {
        let normalized = self.facts.normalized;
        let with_arms =
            blocks.flat_map(|block| normalized.absorbed(block).iter().copied().chain([normalized.input_block(block)]));
        let mut blocks: Vec<_> = with_arms.collect();
        blocks.sort_unstable();
        blocks.dedup();
        blocks.into_iter().map(|block| block_name(self.facts, block)).collect()
    }

    fn add_extent(&mut self) {
        let (region, function) = (self.context.evolution.region, self.facts.flow.function);
        self.scop.entry = block_name(self.facts, region.entry());
        if let Start::Terminator(block) = region.start {
            self.scop.entry_line = Some(function[function.terminator(block)].line);
        }
        if let Some(Exit::Block(block)) = region.exit {
            self.scop.exit = Some(block_name(self.facts, block));
        }
        self.scop.blocks =
            self.block_names(region.nodes.iter().flat_map(|node| self.facts.regions.blocks(node)).copied());
    }

    fn add_array(&mut self, shape: &ArrayShape) {
        let (parameters, space) = (&self.context.evolution.parameters, &self.context.evolution.space);
        let source = parameters.get(space, shape.base).map(|base| stem(self.facts, base.source)).unwrap_or_default();
        let array = Array {
            name: self.notation.vocabulary.names.fresh(&identifier(&source, "A")),
            element_size: shape.element_size as u64,
            element_type: shape
                .scalar
                .map_or_else(|| format!("i{}", 8 * shape.element_size), |scalar| type_name(Type::Scalar(scalar))),
            base: Some(parameters.address(space, shape.base, &shape.origin)),
            strides: shape.strides.iter().map(|stride| parameters.expression(space, stride, 64)).collect(),
            sizes: Vec::new(),
            escapes: false,
        };
        self.scop.arrays.push(array);
    }

    fn scalar_array(&mut self, scalar: usize) -> usize {
        *self.scalar_arrays.entry(scalar).or_insert_with(|| {
            let values = self.scalars.sharers(scalar);
            let source =
                values.iter().map(|&value| stem(self.facts, value)).find(|name| !name.is_empty()).unwrap_or_default();
            let ty = self.facts.flow.function[values[0]].ty;
            self.scop.arrays.push(Array {
                name: self.notation.vocabulary.names.fresh(&identifier(&source, "t")),
                element_size: ty.store_size().unwrap_or(0),
                element_type: type_name(ty),
                base: None,
                strides: Vec::new(),
                sizes: Vec::new(),
                escapes: self.scalars.escapes(scalar),
            });
            self.scop.arrays.len() - 1
        })
    }

    fn add_statements(&mut self, outlines: &Outlines) -> Option<()> {
        let (mut domains, mut chosen) = (FxHashMap::default(), Vec::new());
        for (index, outline) in outlines.list.iter().enumerate() {
            let mut touches = touches(self.context, outlines, self.scalars, index);
            let simplified = || self.notation.simplified(self.context.domain(outline.domain));
            // A loop with no access still gets a statement, which says how it iterates.
            let is_last_chance = !outline.loops.is_empty()
                && outlines.list.get(index + 1).is_none_or(|next| !next.loops.starts_with(&outline.loops))
                && chosen.last().is_none_or(|(last, _): &(&Outline, _)| !last.loops.starts_with(&outline.loops));
            if (is_last_chance || !touches.is_empty())
                && !domains.entry(outline.domain).or_insert_with(simplified).is_void()
            {
                let counter = outline.loops.last().map(|&id| self.notation.counter(id));
                reductions::mark(self.context, self.scalars, index, counter, &mut touches);
                chosen.push((outline, touches));
            }
        }
        let depth = chosen.iter().map(|(outline, _)| outline.loops.len()).max().unwrap_or(0);
        let (mut order, mut before): (Vec<u32>, &[LoopId]) = (Vec::new(), &[]);
        for (outline, touches) in chosen {
            let shared = before.iter().zip(&outline.loops).take_while(|(old, new)| old == new).count();
            order.truncate(shared + 1);
            order.last_mut().into_iter().for_each(|place| *place += 1);
            order.resize(outline.loops.len() + 1, 0);
            before = &outline.loops;
            let statement = self.statement(outline, &domains[&outline.domain], &touches, &order, depth)?;
            self.scop.statements.push(statement);
        }
        Some(())
    }

    fn statement(
        &mut self,
        outline: &Outline,
        domain: &Set,
        touches: &[Touch],
        order: &[u32],
        depth: usize,
    ) -> Option<Statement> {
        let (function, loops) = (self.facts.flow.function, &outline.loops);
        let is_accessing =
            |block: &&(BlockId, bool)| touches.iter().any(|touch| function[touch.instruction].block == Some(block.0));
        let label = outline
            .blocks
            .iter()
            .find(is_accessing)
            .or(outline.blocks.first())
            .map(|&(block, _)| block_name(self.facts, block));
        let name = self
            .notation
            .vocabulary
            .names
            .fresh(&identifier(&format!("S_{}", label.as_deref().unwrap_or("init")), "S"));
        let tuple = self.notation.tuple(&name, loops);
        let (mut schedule, counters) = (format!("{{ {tuple} -> [{}", order[0]), self.notation.counter_names(loops));
        for level in 0..depth {
            let _ =
                write!(schedule, ", {}, {}", counters.get(level).unwrap_or(&"0"), order.get(level + 1).unwrap_or(&0));
        }
        Some(Statement {
            domain: self.notation.domain(&tuple, loops, domain)?,
            schedule: schedule + "] }",
            loops: loops.iter().map(|&id| block_name(self.facts, self.facts.flow.loops.header(id))).collect(),
            order: order.to_vec(),
            blocks: self.block_names(outline.blocks.iter().map(|&(block, _)| block)),
            accesses: touches.iter().map(|touch| self.access(touch, &tuple, loops)).collect::<Option<_>>()?,
            name,
        })
    }

    fn access(&mut self, touch: &Touch, tuple: &str, loops: &[LoopId]) -> Option<Access> {
        let conditions: Vec<Footprint>;
        let (array, footprints) = match touch.target {
            Target::Memory(access) => (access.array, &access.footprints),
            Target::Scalar { scalar, when, .. } => {
                let always = Set::universe();
                let footprint = |when: &Conjunction| Footprint { when: when.clone(), subscripts: Vec::new() };
                conditions = when.unwrap_or(&always).disjuncts().iter().map(footprint).collect();
                (self.scalar_array(scalar), &conditions)
            }
        };
        let array = &self.scop.arrays[array];
        Some(Access {
            kind: if touch.is_write { AccessKind::Write } else { AccessKind::Read },
            exact: touch.is_exact,
            line: self.facts.flow.function[touch.instruction].line,
            inlined_at: self.facts.normalized.inlined_at(touch.instruction),
            array: array.name.clone(),
            relation: self.notation.relation(Some(tuple), loops, &array.name, array.strides.len(), footprints)?,
            reduction: touch.reduction,
        })
    }

    fn add_invariant_loads(&mut self) -> Option<()> {
        let mut loads = self.context.invariant_loads.clone();
        loads.sort_unstable();
        for load in loads {
            let access = self.context.hoisted(load)?;
            let array = &self.scop.arrays[access.array];
            self.scop.invariant_loads.push(InvariantLoad {
                line: self.facts.flow.function[load].line,
                array: array.name.clone(),
                elements: self.notation.relation(None, &[], &array.name, array.strides.len(), &access.footprints)?,
                always_executed: self.context.evolution.always_runs(load),
            });
        }
        Some(())
    }

    fn add_conditions(&mut self) {
        let (context, scop, notation) = (self.context, &mut self.scop, &mut self.notation);
        for (array, shape) in scop.arrays.iter_mut().zip(&context.arrays) {
            array.sizes = (0..shape.strides.len()).map(|dimension| notation.formula(&shape.size(dimension)?)).collect();
        }
        let name = |array: usize| scop.arrays[array].name.clone();
        scop.assumed_disjoint =
            context.alias_pairs.iter().map(|&(first, second)| (name(first), name(second))).collect();
        for (excluded, motive) in context.evolution.assumptions.excluded() {
            let (reason, line) = (motive.description().into(), self.facts.flow.function[motive.site].line);
            scop.assumed_because.push(Assumption { condition: notation.exclusion(excluded), reason, line });
        }
        let cases = notation.simplified(&context.allowed.1);
        scop.assumptions = notation.parameter_set(&context.allowed.0, &cases);
        scop.context = notation.parameter_set(&notation.known_facts(), &Set::universe());
        scop.parameters = notation.parameters();
    }
}

fn type_name(ty: Type) -> String {
    match ty {
        Type::Scalar(Scalar::Int(bits)) => format!("i{bits}"),
        Type::Scalar(Scalar::Pointer { .. }) => "ptr".into(),
        Type::Scalar(Scalar::Float(kind)) => match kind {
            FloatKind::Half => "half",
            FloatKind::BFloat => "bfloat",
            FloatKind::Float => "float",
            FloatKind::Double => "double",
            FloatKind::X86Fp80 => "x86_fp80",
            FloatKind::Fp128 => "fp128",
            FloatKind::PpcFp128 => "ppc_fp128",
        }
        .into(),
        Type::Vector { lanes, element } => format!("<{lanes} x {}>", type_name(Type::Scalar(element))),
        _ => format!("[{} x i8]", ty.store_size().unwrap_or(0)),
    }
}
