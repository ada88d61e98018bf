//! Builds a [`Scop`] from a [`DetectionContext`].

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::code::{Draft, SkippedLoad, Sources, Unresolved};
use super::dimensions::{Dimensions, Shifts};
use super::effects::{RawAccess, Target, touches};
use super::idioms::{self, Selection};
use super::lagging::lags;
use super::names::{block_name, identifier, is_member, stem};
use super::naming::Naming;
use super::scalars::Scalars;
use super::source::{Origins, is_temporary, source_loops};
use super::statements::{Outline, Outlines};
use super::{Access, Array, ArrayId, Footprint, InvariantLoad, Loop, LoopId, Scop, Statement, StatementId, reductions};
use crate::affine::{Conjunction, Linear, Point, Set};
use crate::cfg;
use crate::detect::DetectionContext;
use crate::facts::{FunctionFacts, Location, location};
use crate::ir::{BlockId, Flags, Type, ValueId, type_name};

/// What only the published view says of a model.
#[derive(Debug, Default)]
pub(crate) struct Provenance {
    /// The blocks of each statement.
    pub blocks: Vec<Vec<BlockId>>,
    /// The place of each statement in the source.
    pub sources: Vec<Option<Location>>,
    /// The instruction of each access.
    pub instructions: Vec<ValueId>,
    /// The same, but for a summarised call, the load or store of its callee.
    pub sites: Vec<ValueId>,
    /// The size of each dimension of each array in memory, where the strides imply one.
    pub sizes: Vec<Vec<Option<Linear>>>,
    /// A value for each variable, in a run that meets the assumptions.
    pub example: Option<Point>,
}

impl Scop {
    /// `None` if a coefficient overflows as counters are shifted to their first values.
    pub fn new(context: &mut DetectionContext) -> Option<(Self, Provenance)> {
        let (mut scop, provenance, draft) = Self::without_code(context)?;
        scop.code = Some(Arc::new(draft.resolve(context, &scop)));
        Some((scop, provenance))
    }

    fn without_code(context: &DetectionContext) -> Option<(Self, Provenance, Draft)> {
        let outlines = Outlines::new(context);
        let scalars = Scalars::new(context, &outlines);
        let mut builder = Builder {
            context,
            facts: context.scope.facts,
            scalars: &scalars,
            dimensions: Dimensions::new(context),
            naming: Naming::new(context),
            scop: Self::empty(),
            provenance: Provenance::default(),
            scalar_arrays: FxHashMap::default(),
            loops: FxHashMap::default(),
            values: Vec::new(),
            unresolved: Unresolved::default(),
        };
        for outline in &outlines.list {
            let counters: Vec<_> = outline.loops.iter().map(|&id| builder.dimensions.counter(id)).collect();
            builder.naming.name_counters(&outline.loops, &counters);
        }
        (0..context.arrays.len()).for_each(|index| builder.add_array(index));
        builder.add_statements(&outlines)?;
        let skipped_loads = builder.add_invariant_loads(&outlines)?;
        builder.add_conditions();
        builder.add_lagging_scalars();
        if !context.settings.published_only {
            builder.add_source_facts();
        }
        let Builder { dimensions, naming, mut scop, provenance, scalar_arrays, loops, mut unresolved, .. } = builder;
        let names = naming.finish(&dimensions.solver, &mut scop);
        let mut blocks: Vec<_> = context
            .scope
            .region
            .nodes
            .iter()
            .flat_map(|node| context.scope.facts.regions.blocks(node))
            .copied()
            .collect();
        let sources = Sources { context, scalars: &scalars, scalar_arrays: &scalar_arrays };
        let (outputs, ways_out) = unresolved.add_ways_out(sources, &scop, &blocks);
        blocks.retain(|&block| context.scope.region.contains(block));
        blocks.sort_unstable();
        let mut loops: Vec<_> = loops.into_iter().collect();
        loops.sort_unstable_by_key(|&(_, own)| own);
        let loops = loops.into_iter().map(|(id, _)| id).collect();
        Some((scop, provenance, Draft { unresolved, blocks, loops, outputs, ways_out, skipped_loads, names }))
    }
}

struct Builder<'c> {
    context: &'c DetectionContext<'c>,
    facts: &'c FunctionFacts<'c>,
    scalars: &'c Scalars<'c>,
    dimensions: Dimensions<'c>,
    naming: Naming<'c>,
    scop: Scop,
    provenance: Provenance,
    /// The array of each scalar that has been accessed.
    scalar_arrays: FxHashMap<usize, ArrayId>,
    loops: FxHashMap<cfg::LoopId, LoopId>,
    /// What each access to a scalar reads or writes.
    values: Vec<Option<ValueId>>,
    unresolved: Unresolved,
}

impl<'c> Builder<'c> {
    /// Rows go by the name of the pointer that leads to them all, and the arrays on the way get a suffix.
    fn add_array(&mut self, index: usize) {
        let (parameters, solver) = (&self.context.evolution.parameters, &self.context.evolution.solver);
        let (shapes, shape) = (&self.context.arrays, &self.context.arrays[index]);
        let root = std::iter::successors(Some(shape), |rows| Some(&shapes[rows.pointers?])).last().unwrap_or(shape);
        let source = parameters.get(root.base).map(|base| self.naming.stem(base.source)).unwrap_or_default();
        let suffix = match shapes.iter().any(|rows| rows.pointers == Some(index)) {
            true => "_rows",
            false if self.naming.holds_namesake(index, &source) => "_in_memory",
            false => "",
        };
        let array = Array {
            name: self.naming.names.fresh(&(identifier(&source, "A") + suffix)),
            rank: self.context.rank(index),
            element_size: shape.element_size as u64,
            element_type: shape
                .scalar
                .map_or_else(|| format!("i{}", 8 * shape.element_size), |scalar| type_name(Type::Scalar(scalar))),
            base: Some(parameters.address(solver, root.base, &root.origin)),
            rows: shape.pointers.map(ArrayId),
            strides: shape.strides.iter().map(|stride| parameters.expression(solver, stride, 64)).collect(),
            escapes: false,
            lags_in: Vec::new(),
            is_temporary: shape.pointers.is_none() && self.base(index).is_some_and(|it| is_temporary(self.context, it)),
        };
        self.scop.arrays.push(array);
    }

    /// The pointer from which an array in memory is reached.
    fn base(&self, index: usize) -> Option<ValueId> {
        let shapes = &self.context.arrays;
        let root = std::iter::successors(shapes.get(index), |rows| Some(&shapes[rows.pointers?])).last()?;
        Some(self.context.evolution.parameters.get(root.base)?.source)
    }

    /// The scalar that holds a value, if the model has one for it.
    fn scalar_of(&self, value: ValueId) -> Option<ArrayId> {
        self.scalar_arrays.get(&self.scalars.of(value)?).copied()
    }

    fn add_lagging_scalars(&mut self) {
        for id in self.context.affine_loops.iter().filter(|id| self.loops.contains_key(id)) {
            let header = self.facts.flow.loops.header(*id);
            for phi in self.facts.flow.function.phis(header) {
                if let Some(array) = self.scalar_of(phi).filter(|_| lags(self.facts, phi, phi)) {
                    self.scop[array].lags_in.push(block_name(self.facts, header));
                }
            }
        }
    }

    fn add_source_facts(&mut self) {
        idioms::find(self.context, self.scalars, &mut self.scop, (&self.provenance.instructions, &self.values));
        let bases: Vec<_> = (0..self.context.arrays.len()).map(|index| self.base(index)).collect();
        let origins = Origins {
            loops: &self.loops,
            instructions: &self.provenance.instructions,
            bases: &bases,
            scalar_of: &|value| self.scalar_of(value),
        };
        self.scop.source_loops = source_loops(self.context, &self.scop, &origins);
    }

    fn scalar_array(&mut self, scalar: usize) -> ArrayId {
        *self.scalar_arrays.entry(scalar).or_insert_with(|| {
            let values = self.scalars.sharers(scalar);
            let source =
                values.iter().map(|&value| stem(self.facts, value)).find(|name| !name.is_empty()).unwrap_or_default();
            let ty = self.facts.flow.function[values[0]].ty;
            let is_copy = !source.is_empty() && values.iter().all(|&value| is_member(self.facts, value));
            self.scop.arrays.push(Array {
                name: self.naming.names.fresh_or(&identifier(&source, "t"), if is_copy { "_value" } else { "" }),
                rank: 0,
                element_size: ty.store_size().unwrap_or(0),
                element_type: type_name(ty),
                base: None,
                rows: None,
                strides: Vec::new(),
                escapes: self.scalars.escapes(scalar),
                lags_in: Vec::new(),
                is_temporary: false,
            });
            ArrayId(self.scop.arrays.len() - 1)
        })
    }

    fn add_statements(&mut self, outlines: &Outlines<'c>) -> Option<()> {
        let (mut domains, mut chosen, mut selections) = (FxHashMap::default(), Vec::new(), Vec::new());
        let mut all: Vec<_> =
            (0..outlines.list.len()).map(|index| touches(self.context, outlines, self.scalars, index)).collect();
        super::guards::weaken_scalars(self.context, outlines, &mut all);
        for ((index, outline), mut touches) in outlines.list.iter().enumerate().zip(all) {
            let simplified = || self.dimensions.simplified(self.context.domain(outline.domain));
            // A loop with no access still gets a statement, which says how it iterates.
            let is_last_chance = !outline.loops.is_empty()
                && outlines.list.get(index + 1).is_none_or(|next| !next.loops.starts_with(&outline.loops))
                && chosen.last().is_none_or(|(last, _): &(&Outline, _)| !last.loops.starts_with(&outline.loops));
            if (is_last_chance || !touches.is_empty())
                && !domains.entry(outline.domain).or_insert_with(simplified).is_plainly_empty()
            {
                let counter = outline.loops.last().map(|&id| self.dimensions.counter(id));
                let found = reductions::mark(self.context, self.scalars, index, counter, &mut touches);
                selections.extend(found.into_iter().map(|it| (StatementId(chosen.len()), it)));
                chosen.push((outline, touches));
            }
        }
        let (mut order, mut before): (Vec<u32>, &[cfg::LoopId]) = (Vec::new(), &[]);
        for (outline, touches) in chosen {
            let shared = before.iter().zip(&outline.loops).take_while(|(old, new)| old == new).count();
            order.truncate(shared + 1);
            order.last_mut().into_iter().for_each(|place| *place += 1);
            order.resize(outline.loops.len() + 1, 0);
            before = &outline.loops;
            self.add_statement(outline, &domains[&outline.domain], &touches, order.clone())?;
        }
        for (statement, (mark, extremum, positions)) in selections {
            let positions = positions.into_iter().map(|scalar| self.scalar_array(scalar)).collect();
            let extremum = self.scalar_array(extremum);
            self.scop.idioms.selections.push(Selection { statement, extremum, mark, positions });
        }
        Some(())
    }

    fn add_statement(
        &mut self,
        outline: &Outline,
        domain: &Set,
        touches: &[RawAccess<'c>],
        order: Vec<u32>,
    ) -> Option<()> {
        let function = self.facts.flow.function;
        let is_accessing =
            |block: &&(BlockId, bool)| touches.iter().any(|touch| function[touch.instruction].block == Some(block.0));
        let labelled = outline.blocks.iter().find(is_accessing).or(outline.blocks.first());
        let label = labelled.map(|&(block, _)| block_name(self.facts, block));
        let name = self.naming.names.fresh(&match self.context.settings.source_statements {
            true => format!("S{}", self.scop.statements.len()),
            false => identifier(&format!("S_{}", label.as_deref().unwrap_or("init")), "S"),
        });
        let shifts = self.dimensions.shifts(&outline.loops);
        let domain = self.dimensions.domain(domain, &outline.loops, &shifts)?;
        self.naming.set(&self.dimensions.solver, &Conjunction::default(), &domain);
        let first = self.scop.accesses.len();
        touches.iter().try_for_each(|touch| self.add_access(touch, &shifts))?;
        let sources = Sources { context: self.context, scalars: self.scalars, scalar_arrays: &self.scalar_arrays };
        self.unresolved.add_statement(sources, &self.scop, outline, touches);
        let loops = outline.loops.iter().enumerate().map(|(level, &id)| self.loop_id(id, level)).collect();
        let accesses = first..self.scop.accesses.len();
        self.scop.statements.push(Statement {
            name,
            loops,
            order,
            domain,
            accesses,
            is_conditional: self.context.guard_of(outline.domain).is_some(),
            edited_schedule: None,
        });
        // An assignment stands where it writes. A copy for a phi has no place of its own.
        let (writes, reads) = (touches.iter().filter(|it| it.is_write), touches.iter().filter(|it| !it.is_write));
        let place =
            writes.chain(reads).find_map(|touch| location(self.facts.flow.module, function[touch.instruction].debug));
        self.provenance.sources.push(place.or_else(|| self.facts.loop_location(*outline.loops.last()?)));
        self.provenance.blocks.push(outline.blocks.iter().map(|&(block, _)| block).collect());
        Some(())
    }

    fn loop_id(&mut self, id: cfg::LoopId, level: usize) -> LoopId {
        *self.loops.entry(id).or_insert_with(|| {
            let (header, counter) =
                (block_name(self.facts, self.facts.flow.loops.header(id)), self.dimensions.counter(id));
            self.scop.loops.push(Loop { header, level, counter, name: self.naming.name(counter).into() });
            LoopId(self.scop.loops.len() - 1)
        })
    }

    fn add_access(&mut self, touch: &RawAccess, shifts: &Shifts) -> Option<()> {
        let conditions: Vec<Footprint>;
        let (array, footprints) = match touch.target {
            Target::Memory(access) => (ArrayId(access.array), &access.footprints),
            Target::Scalar { scalar, when, .. } => {
                let always = Set::universe();
                let footprint = |when: &Conjunction| Footprint { when: when.clone(), subscripts: Vec::new() };
                conditions = when.unwrap_or(&always).disjuncts().iter().map(footprint).collect();
                (self.scalar_array(scalar), &conditions)
            }
        };
        let footprints = self.footprints(array, footprints, shifts)?;
        self.scop.accesses.push(Access {
            statement: StatementId(self.scop.statements.len()),
            array,
            is_write: touch.is_write,
            is_exact: touch.is_exact,
            is_assumed_within_rows: matches!(touch.target, Target::Memory(access) if access.is_assumed_within_rows),
            footprints,
            reduction: touch.reduction,
            line: self.facts.flow.function[touch.site].line,
        });
        self.values.push(if let Target::Scalar { value, .. } = touch.target { Some(value) } else { None });
        self.provenance.instructions.push(touch.instruction);
        self.provenance.sites.push(touch.site);
        Some(())
    }

    fn footprints(&mut self, array: ArrayId, footprints: &[Footprint], shifts: &Shifts) -> Option<Vec<Footprint>> {
        let shifted = footprints.iter().map(|footprint| {
            let footprint = self.dimensions.footprint(footprint, self.scop[array].rank, shifts)?;
            self.naming.footprint(&self.dimensions.solver, &footprint);
            Some(footprint)
        });
        shifted.collect()
    }

    /// Returns those that some runs skip, in the order of their instructions.
    fn add_invariant_loads(&mut self, outlines: &Outlines) -> Option<Vec<SkippedLoad>> {
        let (mut loads, mut skipped) = (self.context.invariant_loads.clone(), Vec::new());
        loads.sort_unstable();
        for load in loads {
            let access = self.context.hoisted(load)?;
            let array = ArrayId(access.array);
            let footprints = self.footprints(array, &access.footprints, &self.dimensions.shifts(&[]))?;
            let (line, always_executed) = (self.facts.flow.function[load].line, self.context.scope.always_runs(load));
            if !always_executed {
                let (block, index) = (self.facts.flow.function[load].block?, self.scop.invariant_loads.len());
                let is_own = !self.facts.flow.function[load].flags.contains(Flags::SUMMARY);
                let runs = outlines.of(block).filter(|_| is_own).and_then(|at| self.runs_of(block, &outlines.list[at]));
                let place = |at: usize| (at, outlines.list[at].inside(self.context).position(|(id, _)| id == load));
                let place = outlines.of_instruction(load, block).map_or((usize::MAX, None), place);
                skipped.push((place, SkippedLoad { instruction: load, index, runs }));
            }
            self.scop.invariant_loads.push(InvariantLoad { line, array, footprints, always_executed });
        }
        skipped.sort_by_key(|&(place, _)| place);
        Some(skipped.into_iter().map(|(_, load)| load).collect())
    }

    /// The iterations in which a block runs, and their loops. `None` if data decides that.
    fn runs_of(&mut self, block: BlockId, outline: &Outline) -> Option<(Vec<LoopId>, Set)> {
        if !outline.blocks.contains(&(block, true)) || self.context.guard_of(outline.domain).is_some() {
            return None;
        }
        let loops = outline.loops.iter().map(|id| self.loops.get(id).copied()).collect::<Option<_>>()?;
        let (points, shifts) =
            (self.dimensions.simplified(self.context.domain(outline.domain)), self.dimensions.shifts(&outline.loops));
        Some((loops, self.dimensions.domain(&points, &outline.loops, &shifts)?))
    }

    fn add_conditions(&mut self) {
        let Self { context, dimensions, naming, scop, provenance, .. } = self;
        for shape in &context.arrays {
            let size = |dimension| {
                let size = dimensions.solver.linear(&shape.size(dimension)?)?;
                naming.form(&dimensions.solver, &size);
                Some(size)
            };
            let of_pointers = shape.pointers.map(|pointers| provenance.sizes[pointers].clone()).unwrap_or_default();
            provenance.sizes.push(of_pointers.into_iter().chain((0..shape.strides.len()).map(size)).collect());
        }
        scop.assumed_disjoint = context.alias_pairs.iter().map(|&(a, b)| (ArrayId(a), ArrayId(b))).collect();
        for (excluded, _) in context.evolution.premises.assumptions.excluded() {
            naming.exclusion(&dimensions.solver, excluded);
        }
        scop.assumptions = (context.allowed.0.clone(), dimensions.simplified(&context.allowed.1));
        naming.set(&dimensions.solver, &scop.assumptions.0, &scop.assumptions.1);
        provenance.example = context.example.as_ref().map(|example| dimensions.solver.point(|var| example.get(var)));
        scop.context = naming.known_facts(&dimensions.solver).into();
    }
}
