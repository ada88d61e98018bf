//! Chooses the calls to inline or to summarise, and prepares their callees.
//!
//! A *small* callee has no loop and few instructions. It is inlined wherever that may help a loop. Any other is inlined
//! only into a loop that could then be modelled, since its own loops have their verdicts in its own report. A call in
//! such a loop that cannot be inlined is summarised.

use std::cell::LazyCell;
use std::sync::OnceLock;

use fixedbitset::FixedBitSet;

use super::call_graph::CallGraph;
use super::copy::Normalized;
use super::draft::Draft;
use super::forwarding::forward_counters;
use super::openmp::Worksharing;
use super::strip_mining::strip_mine;
use super::summary::{Summary, manages_stack};
use super::template::{Sites, Template};
use super::{inline, simplify};
use crate::cfg::{Cfg, Dominators, Loops};
use crate::ir::effects::{Effect, Opaque, callee_name, effect};
use crate::ir::{Attributes, BlockId, CastOp, Function, GlobalKind, Module, Op, Value, ValueId};

/// How many calls deep a callee may go.
const MAX_DEPTH: u32 = 64;
/// The most instructions in a small callee as it is written, and once it is normalised.
const SMALL: Size = Size { written: 600, normalized: 250 };
/// The same for any callee, with all that is inlined into it.
const LARGE: Size = Size { written: 10_000, normalized: 4_000 };
/// The most instructions that a function gains, besides a multiple of its own size.
const BASE_GROWTH: usize = 10_000;
const GROWTH_FACTOR: usize = 4;
/// The most instructions in a callee that is summarised, as it is written.
const MAX_SUMMARISED: usize = 200_000;
/// The most loads and stores that the summaries in one function stand for.
const MAX_SUMMARISED_SITES: usize = 50_000;

struct Size {
    written: usize,
    normalized: usize,
}

/// The callees of one module. Each is prepared when it is first needed, and the result does not depend on who asks.
pub(crate) struct Callees<'m> {
    module: &'m Module,
    graph: CallGraph,
    uses_openmp: bool,
    /// Indexed by global. Preparing one waits only for those below it in the call graph.
    prepared: Vec<Prepared>,
}

#[derive(Default)]
struct Prepared {
    template: OnceLock<Option<Box<Template>>>,
    summary: OnceLock<Option<Box<Summary>>>,
    is_closed: OnceLock<bool>,
    may_be_small: OnceLock<bool>,
}

impl<'m> Callees<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self {
            module,
            graph: CallGraph::new(module),
            uses_openmp: Worksharing::is_used_by(module),
            prepared: module.globals.iter().map(|_| Prepared::default()).collect(),
        }
    }

    /// The working copy of one of the module's functions, which `cfg`, `dominators` and `loops` describe. The loops whose
    /// headers are `refused` are not cut into strips, and their counters in memory are not forwarded.
    pub fn normalize(
        &self,
        input: &'m Function,
        cfg: &Cfg,
        dominators: &Dominators,
        loops: &Loops,
        refused: &[BlockId],
    ) -> Normalized<'m> {
        let leads_to_loop = blocks_leading_to(cfg, input, |block| loops.innermost(block).is_some());
        let hopeless = LazyCell::new(|| self.hopeless_loops(input, cfg, loops));
        let is_hopeful = |block| loops.innermost(block).is_some_and(|id| !hopeless[id.index()]);
        let sites = self.sites(input, cfg, &leads_to_loop, is_hopeful);
        let mut draft = Draft::new(self.module, input);
        let runtime = self.uses_openmp.then(|| Worksharing::find(self.module, input, cfg, dominators));
        let is_serialised = runtime.as_ref().is_some_and(|runtime| runtime.serialise(&mut draft));
        let dealt_loops = runtime.map(|runtime| runtime.loops(loops)).unwrap_or_default();
        inline::inline_calls(&mut draft, &sites, &leads_to_loop);
        let history = if sites.is_empty() {
            simplify::run(&mut draft, cfg, dominators)
        } else {
            simplify::run_afresh(&mut draft)
        };
        self.summarise_calls(&mut draft, is_hopeful);
        let forwardings = forward_counters(&mut draft, loops, refused);
        let may_be_cut = |header| forwardings.is_empty() && !refused.contains(&header) && is_hopeful(header);
        let strips = strip_mine(&mut draft, loops, may_be_cut);
        Normalized {
            forwardings,
            strips,
            is_serialised,
            dealt_loops,
            ..Normalized::new(draft, input, cfg, dominators, history)
        }
    }

    /// The loops that hold an obstacle which no inlining removes.
    fn hopeless_loops(&self, function: &Function, cfg: &Cfg, loops: &Loops) -> FixedBitSet {
        let stays_opaque = |&id: &ValueId| {
            matches!(effect(self.module, function, id), Effect::Opaque(_)) && self.body_for(function, id).is_none()
        };
        let mut hopeless = FixedBitSet::with_capacity(loops.len());
        for &block in cfg.reverse_postorder() {
            if let Some(id) = loops.innermost(block)
                && !hopeless[id.index()]
            {
                hopeless.set(id.index(), function[block].instructions.iter().any(stays_opaque));
            }
        }
        for id in loops.ids().rev() {
            if let Some(parent) = loops.parent(id).filter(|_| hopeless[id.index()]) {
                hopeless.insert(parent.index());
            }
        }
        hopeless
    }

    /// The calls of small callees that lie in a `wanted` block or keep a stack slot in memory, and then, as far as the
    /// budget lasts, those of others in the blocks that `takes_large`.
    fn sites(
        &self,
        function: &Function,
        cfg: &Cfg,
        wanted: &FixedBitSet,
        takes_large: impl Fn(BlockId) -> bool,
    ) -> Sites<'_> {
        let mut candidates = Vec::new();
        for (block, call) in calls(function, cfg) {
            let matters = wanted[block.index()] || function[call].operands.iter().any(|&it| is_on_stack(function, it));
            let Some(body) = self.body_for(function, call).filter(|_| matters) else { continue };
            let may_be_small = self.may_be_small(body);
            let is_needed = || takes_large(block) && effect(self.module, function, call) != Effect::None;
            let template = (may_be_small || is_needed()).then(|| self.template(body)).flatten();
            let Some(template) = template.filter(|template| template.returns(function[call].ty)) else { continue };
            let is_small = may_be_small && !template.has_loops && template.size <= SMALL.normalized;
            if is_small || is_needed() {
                candidates.push((!is_small, call, template));
            }
        }
        candidates.sort_by_key(|&(is_large, ..)| is_large);
        let (mut sites, mut budget) = (Sites::default(), BASE_GROWTH + GROWTH_FACTOR * function.values.len());
        for (_, call, template) in candidates {
            if let Some(rest) = budget.checked_sub(template.size) {
                budget = rest;
                sites.insert(call, template);
            }
        }
        sites
    }

    /// Judged as it is written, which spares most callees their preparation.
    fn may_be_small(&self, body: &Function) -> bool {
        let has_loops = || body.may_have_cycle() && has_cycle(body, &Cfg::new(body));
        *self.prepared[body.global.0 as usize].may_be_small.get_or_init(|| fits(body, SMALL.written) && !has_loops())
    }

    /// The body that a call is sure to run, if it could stand in the call's place.
    fn body_for(&self, function: &Function, call: ValueId) -> Option<&'m Function> {
        let body = self.module.body(function.callee(call)?)?;
        let (Op::Call(site), arguments) = (&function[call].op, function.arguments(call)) else { return None };
        let formals = &body.values[..body.argument_count as usize];
        let fits = arguments.len() == formals.len()
            && formals.iter().zip(arguments).all(|(formal, &actual)| formal.ty == function[actual].ty)
            && !site.attributes.contains(Attributes::BUNDLES)
            && !site.arguments.iter().any(|argument| argument.contains(Attributes::BYVAL));
        (fits && !self.graph.is_recursive(function, body) && self.graph.height(body) < MAX_DEPTH).then_some(body)
    }

    fn template(&self, body: &'m Function) -> Option<&Template> {
        self.prepared[body.global.0 as usize].template.get_or_init(|| self.prepare(body).map(Box::new)).as_deref()
    }

    fn prepare(&self, body: &'m Function) -> Option<Template> {
        // Assembly marks loops that were unrolled and blocked by hand, which would swamp its caller's model.
        let is_assembly =
            |it: &Value| matches!(&it.op, Op::Call(site) if site.attributes.contains(Attributes::COMMENT));
        if !is_candidate(self.module, body, LARGE.written)
            || body.may_have_cycle() && body.values.iter().any(is_assembly)
        {
            return None;
        }
        let cfg = Cfg::new(body);
        let returning = blocks_leading_to(&cfg, body, |block| body[body.terminator(block)].op == Op::Return);
        let needed: Vec<_> = calls(body, &cfg)
            .filter(|&(block, call)| returning[block.index()] && !is_transparent(self.module, body, call))
            .map(|(_, call)| Some((call, self.body_for(body, call)?)))
            .collect::<Option<_>>()?;
        let is_known = |&(_, callee): &(_, _)| self.template(callee).is_some() || self.summary(callee).is_some();
        if !returning[BlockId::ENTRY.index()] || !needed.iter().all(is_known) {
            return None;
        }
        let sites = self.sites(body, &cfg, &returning, |block| returning[block.index()]);
        let inlined: usize = sites.values().map(|template| template.size).sum();
        let is_served = |&(call, callee): &(_, _)| sites.contains_key(&call) || self.template(callee).is_none();
        if inlined > LARGE.written || !needed.iter().all(is_served) {
            return None;
        }
        let mut draft = Draft::new(self.module, body);
        inline::inline_calls(&mut draft, &sites, &FixedBitSet::new());
        let history = simplify::run_afresh(&mut draft);
        let new_cfg = Cfg::new(&draft.function);
        let blocks = new_cfg.reverse_postorder();
        let (size, has_loops) = (draft.instructions(blocks).count(), has_cycle(&draft.function, &new_cfg));
        let has_slot = draft.instructions(blocks).any(|it| matches!(draft.function[it].op, Op::Alloca(_)));
        let is_irreducible = || !Loops::new(&new_cfg, &Dominators::new(&new_cfg)).irreducible().is_empty();
        if size > LARGE.normalized || has_slot || (has_loops && is_irreducible()) {
            return None;
        }
        let (function, origins, variables) = if has_loops {
            let phis = draft.phis(blocks);
            let copy = Normalized::new(draft, body, &cfg, &Dominators::new(&cfg), history);
            let variables = phis.into_iter().filter_map(|phi| Some((phi, copy.variable_name(phi)?))).collect();
            (copy.function.into_owned(), copy.origins, variables)
        } else {
            (draft.function.into_owned(), draft.origins, Default::default())
        };
        Some(Template { function, origins, cfg: new_cfg, has_loops, size, variables })
    }

    /// Summarises the calls that are left in the `wanted` blocks of the input, as far as the budget lasts.
    fn summarise_calls(&self, draft: &mut Draft, wanted: impl Fn(BlockId) -> bool) {
        let function = &*draft.function;
        let mut chosen = Vec::new();
        for block in function.block_ids() {
            // An `invoke` is left alone, since a statement cannot end a block.
            let instructions = function[block].instructions.split_last().map_or(&[][..], |(_, others)| others);
            for &call in instructions.iter().filter(|&&id| matches!(function[id].op, Op::Call(_))) {
                if let Some(body) = self.body_for(function, call)
                    && wanted(draft.origins.input_block(block))
                    && effect(self.module, function, call) != Effect::None
                {
                    chosen.extend(self.summary(body).map(|summary| (call, summary)));
                }
            }
        }
        let mut budget = MAX_SUMMARISED_SITES;
        for (call, summary) in chosen {
            if let Some(rest) = budget.checked_sub(summary.size()) {
                budget = rest;
                summary.attach(draft, call);
            }
        }
    }

    fn summary(&self, body: &'m Function) -> Option<&Summary> {
        let summarise = || {
            let cfg = self.is_closed(body).then(|| Cfg::new(body))?;
            let (mut draft, every_block) = (Draft::new(self.module, body), blocks_leading_to(&cfg, body, |_| true));
            inline::inline_calls(&mut draft, &self.sites(body, &cfg, &every_block, |_| true), &FixedBitSet::new());
            simplify::run_afresh(&mut draft);
            self.summarise_calls(&mut draft, |_| true);
            Summary::new(draft).map(Box::new)
        };
        self.prepared[body.global.0 as usize].summary.get_or_init(summarise).as_deref()
    }

    /// Whether a function and all that it calls have no effects but their accesses, and no error paths.
    fn is_closed(&self, body: &'m Function) -> bool {
        let is_known = |&id: &ValueId| {
            !matches!(effect(self.module, body, id), Effect::Opaque(_))
                || manages_stack(self.module, body, id)
                || self.body_for(body, id).is_some_and(|callee| self.is_closed(callee))
        };
        *self.prepared[body.global.0 as usize].is_closed.get_or_init(|| {
            body.blocks.iter().flat_map(|block| &block.instructions).all(is_known)
                && is_candidate(self.module, body, MAX_SUMMARISED)
        })
    }
}

/// The blocks that are goals or have a path to one.
fn blocks_leading_to(cfg: &Cfg, function: &Function, is_goal: impl Fn(BlockId) -> bool) -> FixedBitSet {
    let mut leading = FixedBitSet::with_capacity(function.blocks.len());
    let mut stack: Vec<_> = cfg.reverse_postorder().iter().copied().filter(|&block| is_goal(block)).collect();
    while let Some(block) = stack.pop() {
        if !leading.put(block.index()) {
            stack.extend(cfg.predecessors(block));
        }
    }
    leading
}

fn calls<'a>(function: &'a Function, cfg: &'a Cfg) -> impl Iterator<Item = (BlockId, ValueId)> + 'a {
    let instructions = |&block: &BlockId| function[block].instructions.iter().map(move |&it| (block, it));
    cfg.reverse_postorder().iter().flat_map(instructions).filter(|&(_, it)| matches!(function[it].op, Op::Call(_)))
}

fn is_candidate(module: &Module, body: &Function, instructions: usize) -> bool {
    let global = module.global(body.global);
    let GlobalKind::Function { attributes, parameters, variadic, .. } = &global.kind else { return false };
    !global.interposable
        && !variadic
        && !attributes.contains(Attributes::RETURNS_TWICE)
        && !parameters.iter().any(|parameter| parameter.contains(Attributes::BYVAL))
        && !is_bulk_access(&module.spelling(global.name))
        && fits(body, instructions)
        && body.blocks.iter().flat_map(|block| &block.instructions).all(|&it| body[it].op != Op::Unknown)
}

fn fits(body: &Function, instructions: usize) -> bool {
    body.blocks.len() <= instructions
        && body.blocks.iter().map(|it| it.instructions.len()).sum::<usize>() <= instructions
}

fn is_bulk_access(name: &str) -> bool {
    matches!(name, "memcpy" | "memmove" | "memset")
}

fn has_cycle(function: &Function, cfg: &Cfg) -> bool {
    let mut seen = FixedBitSet::with_capacity(function.blocks.len());
    cfg.reverse_postorder().iter().any(|&block| {
        seen.insert(block.index());
        function[block].successors.iter().any(|successor| seen[successor.index()])
    })
}

/// Whether a call that stays a call may be held by a model, or is at least no mystery.
fn is_transparent(module: &Module, function: &Function, call: ValueId) -> bool {
    effect(module, function, call) != Effect::Opaque(Opaque::Call)
        || callee_name(module, function, call).is_some_and(|name| name.starts_with("llvm."))
}

fn is_on_stack(function: &Function, pointer: ValueId) -> bool {
    const MAX_STEPS: usize = 8;
    let base = |&value: &ValueId| {
        matches!(function[value].op, Op::Gep(_) | Op::Cast(CastOp::Bitcast | CastOp::AddressSpace))
            .then(|| function[value].operands[0])
    };
    std::iter::successors(Some(pointer), base).take(MAX_STEPS).any(|it| matches!(function[it].op, Op::Alloca(_)))
}
