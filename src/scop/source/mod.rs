//! Each loop as the source has it, which is what a directive must name: the variables that it assigns, whether or not
//! the model still has them. Only unoptimised IR with debug information shows these.

mod form;
mod registers;
mod spelling;
mod temporaries;
mod variables;

use rustc_hash::{FxHashMap, FxHashSet};

use self::form::Form;
pub(super) use self::temporaries::is_temporary;
use super::{ArrayId, LoopId, Scop};
use crate::affine::Linear;
use crate::cfg;
use crate::detect::{DetectionContext, DomainId, Step};
use crate::ir::{BlockId, Encoding, Function, Module, SourceLanguage, SourceType, ValueId};
use crate::normalize::{Normalized, Root};

/// A loop that is written in a form that OpenMP takes.
#[derive(Clone, Debug)]
pub(crate) struct SourceLoop {
    pub is_fortran: bool,
    /// Those that it writes and that outlive an iteration.
    pub variables: Vec<Variable>,
    /// Whether the last iteration runs a statement of the model whenever any iteration does.
    pub ends_with_a_statement: bool,
    /// The loop that is its whole body, if the bounds of that are the same in every iteration.
    pub nested: Option<LoopId>,
    /// What must hold for OpenMP to run the same iterations.
    pub condition: Option<&'static str>,
}

/// A variable, or memory that a pointer leads to.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub ty: SourceType,
    /// Why a clause cannot name it.
    pub objection: Option<&'static str>,
    /// Whether it comes from a Fortran `use`, which may rename it with no trace in the debug information.
    pub is_imported: bool,
    pub storage: Storage,
}

#[derive(Clone, Debug)]
pub(crate) enum Storage {
    /// The loop's own counter.
    Counter { is_used_later: bool },
    /// SSA values, one for each field.
    Registers(Vec<Role>),
    Memory {
        array: ArrayId,
        /// Whether every iteration writes all of it.
        is_always_set: bool,
        /// All that the loop touches of it, if it only updates that.
        section: Option<Section>,
    },
}

/// A run of elements, as a clause names it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Section {
    /// Such as `C[i][0:n]`.
    pub text: String,
    pub length: String,
    pub encoding: Encoding,
}

/// What passes through a field of a variable from one iteration to the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Nothing.
    Dead,
    /// Its value from before the loop, or one that has no effect.
    Initial,
    /// Each iteration restores the value from before the loop.
    Restored,
    /// Each iteration sets it, and only later code reads that.
    Last,
    /// It grows by this step.
    Linear(String),
    /// A value that the model keeps in a scalar.
    Carried { scalar: ArrayId, is_used_later: bool },
    /// A function of the counters that is not linear.
    Irregular,
}

/// What the builder of a model knows of the origins of its parts.
pub(super) struct Origins<'o> {
    pub loops: &'o FxHashMap<cfg::LoopId, LoopId>,
    /// The instruction of each access.
    pub instructions: &'o [ValueId],
    /// The base of each array in memory.
    pub bases: &'o [Option<ValueId>],
    pub scalar_of: &'o dyn Fn(ValueId) -> Option<ArrayId>,
}

/// One loop of the function, in the input and in the working copy.
struct Reader<'r> {
    context: &'r DetectionContext<'r>,
    scop: &'r Scop,
    origins: &'r Origins<'r>,
    domains: &'r FxHashMap<BlockId, DomainId>,
    module: &'r Module,
    normalized: &'r Normalized<'r>,
    input: &'r Function,
    id: cfg::LoopId,
    /// The loop that goes round once for each of the source's iterations, and has its phis. Unless it is a strip, it is `id`.
    inner: cfg::LoopId,
    header: BlockId,
    /// Those of the input.
    blocks: FxHashSet<BlockId>,
    /// The `DILocation` of the loop.
    start: u32,
    is_fortran: bool,
}

/// Each loop of the model that has a canonical form.
type Nest<'r> = [Result<(Reader<'r>, Form), &'static str>];

/// For each loop of the model, the source's, or else why it can have no directive.
pub(super) fn source_loops(
    context: &DetectionContext,
    scop: &Scop,
    origins: &Origins,
) -> Vec<Result<SourceLoop, &'static str>> {
    let facts = context.scope.facts;
    let (module, normalized, loops) = (facts.flow.module, facts.normalized, facts.flow.loops);
    let is_fortran = match is_fortran(context, origins) {
        Ok(is_fortran) => is_fortran,
        Err(reason) => return vec![Err(reason); scop.loops.len()],
    };
    let mut domains = FxHashMap::default();
    Step::for_each_block(&context.steps, &mut |block, domain, _| _ = domains.insert(block, domain));
    let reader = |id| {
        let (input, header) = (normalized.input(), loops.header(id));
        let start = match is_fortran {
            _ if facts.is_inlined(id) => return Err("it is a callee's loop"),
            true => input[input.terminator(header)].debug,
            false => facts.loop_hints(id).start,
        };
        let start = start.ok_or("it is not a loop statement of the source")?;
        let own = loops.blocks(id).iter().flat_map(|&block| normalized.absorbed(block).iter().copied().chain([block]));
        let blocks = own.map(|block| normalized.input_block(block)).collect();
        let domains = &domains;
        let reader = Reader {
            context,
            scop,
            origins,
            domains,
            module,
            normalized,
            input,
            id,
            inner: facts.innermost_strip(id),
            header,
            blocks,
            start,
            is_fortran,
        };
        reader.form().map(|form| (reader, form))
    };
    let mut readers: Vec<Result<(Reader, Form), _>> = scop.loops.iter().map(|_| Err("")).collect();
    origins.loops.iter().for_each(|(&id, own)| readers[own.0] = reader(id));
    let mut inner = FxHashMap::default();
    for (own, (reader, form)) in readers.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref().ok()?))) {
        inner.insert(loops.parent(reader.id), (LoopId(own), reader, form));
    }
    let describe = |(reader, form): &(Reader, Form)| {
        let written = reader.written();
        let nested = inner.get(&Some(reader.id)).filter(|it| reader.holds_only(form, &written, (it.1, it.2)));
        Ok(SourceLoop {
            is_fortran,
            variables: reader.variables(form, &written, &readers),
            ends_with_a_statement: reader.ends_with_a_statement(form),
            nested: nested.map(|it| it.0),
            condition: form.condition,
        })
    };
    readers.iter().map(|it| it.as_ref().map_err(|&reason| reason).and_then(describe)).collect()
}

/// Whether the function is Fortran's rather than C's or C++'s, or else why none of its loops can have a directive.
fn is_fortran(context: &DetectionContext, origins: &Origins) -> Result<bool, &'static str> {
    const NO_VARIABLES: &str = "the IR does not name the source's variables; compile with `-g`";
    let facts = context.scope.facts;
    let (module, input) = (facts.flow.module, facts.normalized.input());
    let subprogram = input.debug.ok_or(NO_VARIABLES)?;
    let is_thread_local = |&base: &ValueId| matches!(Root::of(facts.flow.function, base), Root::Global(global) if module.global(global).thread_local);
    match module.language(input) {
        SourceLanguage::Rust => Err("OpenMP is for C, C++ and Fortran"),
        _ if facts.normalized.is_serialised
            || module.plain_name(module.global(input.global).name).contains("omp_outlined") =>
        {
            Err("it is already inside a parallel region")
        }
        _ if facts.normalized.is_optimised() => Err("optimised IR does not show what the source assigns; use `-O0`"),
        _ if !module.describes_variables(subprogram) => Err(NO_VARIABLES),
        _ if module.has_flag(subprogram, "spFlags", "DISPFlagPure") => Err("a pure procedure cannot start threads"),
        _ if origins.bases.iter().flatten().any(is_thread_local) => {
            Err("other threads have other thread-local variables")
        }
        language => Ok(language == SourceLanguage::Fortran),
    }
}

impl Reader<'_> {
    /// The instructions of the input's loop, in no order.
    fn instructions(&self) -> impl Iterator<Item = ValueId> {
        self.blocks.iter().flat_map(|&block| self.input[block].instructions.iter().copied())
    }

    /// The block of the working copy that has the loop's phis.
    fn top(&self) -> BlockId {
        self.context.scope.facts.flow.loops.header(self.inner)
    }

    /// The domain of the block that ends each iteration.
    fn latch_domain(&self) -> Option<DomainId> {
        self.domains.get(self.context.scope.facts.flow.loops.latches(self.inner).first()?).copied()
    }

    fn ends_with_a_statement(&self, form: &Form) -> bool {
        let (context, Some(latch)) = (self.context, self.latch_domain()) else { return false };
        let function = context.scope.function;
        let counters = self.scop.dimensions(self.origins.loops[&self.id]).iter().map(|it| it.counter);
        let is_body = |block: &&BlockId| !form.test.contains(&self.normalized.input_block(**block));
        let body = context.scope.facts.flow.loops.blocks(self.inner).iter().filter(is_body);
        let mut body = body.filter_map(|block| Some((*block, *self.domains.get(block)?)));
        // An invariant load is in no statement, and the read of a counter in memory is no sign of an iteration.
        let counter_reads: FxHashSet<_> =
            self.scop.idioms.counter_reads.iter().map(|it| self.origins.instructions[it.0]).collect();
        let is_work = |id: &ValueId| context.accesses.contains_key(id) && !counter_reads.contains(id);
        let with_statement: FxHashSet<_> =
            self.accesses().map(|it| it.1).filter(is_work).filter_map(|id| function[id].block).collect();
        let [bounds] = context.domain(latch).disjuncts() else { return false };
        let is_same_throughout = |domain| {
            let mut constraints = context.domain(domain).disjuncts().iter().flat_map(|it| it.constraints());
            let varies = |it: &Linear| counters.clone().any(|var| context.evolution.solver.mentions(it.vars(), var));
            constraints.all(|it| !varies(it) || bounds.constraints().contains(it))
        };
        body.clone().any(|(block, domain)| domain == latch && with_statement.contains(&block))
            || body.all(|it| is_same_throughout(it.1))
    }
}
