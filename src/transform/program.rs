//! All that is decided about one SCoP's new code before any IR is written.

use std::sync::Arc;

use super::copies::{Copies, with_copies};
use super::guards::{LoadGuard, load_guards};
use super::{NestReport, Order, TransformError, TransformOptions, Violation};
use crate::codegen::{self, Extent, Generator, LoopUse, Storage, Threads};
use crate::deps::{self, Polyhedra};
use crate::integer::Expr;
use crate::isl::{self, Ast, Context, Schedule, UnionSet};
use crate::model::ScopInfo;
use crate::schedule::{self, Nest, Precedences, Steps};
use crate::scop::code::Code;
use crate::scop::{ArrayId, Reduction, Scop};

/// Dependences, the search for an order, its check, loops, storage and extents.
const COSTLY_STEPS: u32 = 6;

pub(super) struct Program {
    /// With its scalars expanded, and the arrays of `copies`.
    pub scop: Scop,
    pub copies: Vec<Copies>,
    pub loops: Ast,
    pub uses: Vec<LoopUse>,
    pub storage: Vec<Option<Storage>>,
    /// For each array that is assumed apart from another.
    pub extents: Vec<Option<Extent>>,
    pub assumed: Expr,
    /// In the order in which they are evaluated.
    pub load_guards: Vec<LoadGuard>,
    pub reorders_reductions: bool,
    pub reassociates: bool,
    pub nests: Vec<NestReport>,
    pub remark: Option<String>,
    /// What the cost model expects, if that chose the order.
    cycles: f64,
}

/// Why a SCoP gets no program.
pub(super) enum Refusal {
    /// It stays as it is, for this reason.
    Kept(String),
    /// The order is at fault.
    Failed(TransformError),
}

impl From<isl::Error> for Refusal {
    fn from(error: isl::Error) -> Self {
        Self::Kept(error.to_string())
    }
}

/// The model with its scalars expanded.
pub(super) fn expanded(info: &ScopInfo, context: &Context) -> isl::Result<Scop> {
    let typed: Arc<Scop> = info.typed()?;
    Ok(deps::expand_scalars(&Polyhedra::new(&typed, context))?.0)
}

/// The precedences that are left if reductions are reordered, unless the options allow that for none of them.
pub(super) fn relaxed_precedences<'c>(
    polyhedra: &Polyhedra<'_, 'c>,
    options: &TransformOptions,
) -> isl::Result<Option<Precedences<'c>>> {
    let is_relaxed = |reduction: &Reduction| options.reassociate || !reduction.needs_reassociation;
    let has_any = polyhedra.scop.accesses.iter().flat_map(|access| &access.reduction).any(is_relaxed);
    has_any.then(|| Precedences::new(polyhedra, is_relaxed)).transpose()
}

/// The schedule that some steps give.
pub(super) fn stepped<'c>(
    polyhedra: &Polyhedra<'_, 'c>,
    code: &Code,
    steps: &str,
) -> Result<Schedule<'c>, TransformError> {
    Ok(schedule::to_schedule(polyhedra, &stepped_nests(polyhedra.scop, code, steps)?)?)
}

pub(super) fn stepped_nests(scop: &Scop, code: &Code, steps: &str) -> Result<Vec<Nest>, TransformError> {
    let steps: Steps = steps.parse().map_err(TransformError::Malformed)?;
    if let Some(line) = steps.unknown_line(&code.loop_lines) {
        return Err(TransformError::Malformed(format!("the SCoP has no loop at line {line}")));
    }
    steps.apply(Nest::original(scop), &code.loop_lines).map_err(TransformError::Malformed)
}

impl Program {
    pub fn code(&self) -> &Code {
        self.scop.code.as_deref().expect("a program is made only of a model with code")
    }

    pub fn copies_of(&self, array: ArrayId) -> Option<&Copies> {
        self.copies.iter().find(|it| it.array == array)
    }

    /// Copies cost memory and time, so only those arrays get them that are in the way of the order, or of threads.
    pub fn new(info: &ScopInfo, order: &Order, options: &TransformOptions) -> Result<Self, Refusal> {
        let context = || Context::with_deadline_for(COSTLY_STEPS, options.max_isl_operations);
        let scop = expanded(info, &context())?;
        let plain = Self::of_model(info, (scop.clone(), Vec::new()), order, options, &context());
        let broken: Vec<_> = match &plain {
            Err(Refusal::Failed(TransformError::Illegal(violations))) => {
                violations.iter().map(|it| &it.array).collect()
            }
            Ok(_) | Err(Refusal::Kept(_)) if options.parallel => Vec::new(),
            _ => return plain,
        };
        let copied = |is_wanted: &dyn Fn(ArrayId) -> bool| {
            let model = with_copies(&scop, &context(), is_wanted).ok().filter(|(_, copies)| !copies.is_empty())?;
            Some(Self::of_model(info, model, order, options, &context()))
        };
        let mut widest = copied(&|_| true);
        if let Some(Ok(program)) = &widest {
            let is_needed = |array: ArrayId| broken.contains(&&scop[array].name) || program.has_several_copies(array);
            if !program.copies.iter().all(|it| is_needed(it.array)) {
                widest = copied(&is_needed);
            }
        }
        match (widest, &plain) {
            (Some(Ok(program)), Ok(without)) if program.cycles > schedule::WORTHWHILE * without.cycles => plain,
            (Some(Ok(program)), _) => Ok(program),
            (Some(refusal), _) if !broken.is_empty() => refusal,
            _ => plain,
        }
    }

    fn has_several_copies(&self, array: ArrayId) -> bool {
        let (Some(copies), Some(storage)) = (self.copies_of(array), &self.storage[array.0]) else { return false };
        storage.is_kept[..copies.depth].contains(&true)
            || self.uses.iter().any(|it| it.has_threads && it.private.contains(&array))
    }

    fn of_model(
        info: &ScopInfo,
        (scop, copies): (Scop, Vec<Copies>),
        order: &Order,
        options: &TransformOptions,
        context: &Context,
    ) -> Result<Self, Refusal> {
        let code = scop
            .code
            .clone()
            .ok_or_else(|| Refusal::Kept("a model that was saved or edited has no statement bodies".into()))?;
        let (polyhedra, copied) = (Polyhedra::new(&scop, context), Vec::from_iter(copies.iter().map(|it| it.array)));
        let all = Precedences::new(&polyhedra, |_| false)?;
        let relaxed = if *order == Order::Original { None } else { relaxed_precedences(&polyhedra, options)? };
        let (precedences, reorders_reductions) = (relaxed.as_ref().unwrap_or(&all), relaxed.is_some());

        context.renew_quota();
        let (mut nests, mut remark, mut cycles) = (Vec::new(), None, 0.0);
        let schedule = match order {
            Order::Original => None,
            Order::Schedule(text) => {
                let domains = scop.statement_ids().map(|id| polyhedra.domain(id)).collect::<isl::Result<Vec<_>>>()?;
                Some(
                    schedule::read(context, &scop, &domains, &all.valid, text)
                        .map_err(|error| Refusal::Failed(error.into()))?,
                )
            }
            Order::Steps(steps) => Some(stepped(&polyhedra, &code, steps).map_err(Refusal::Failed)?),
            Order::Tile(size) => tiled(&polyhedra, precedences, size.get())
                .map_err(|error| remark = Some(format!("it has the original order, as no new one was found ({error})")))
                .ok(),
            Order::Auto => {
                // Threads need a loop without any dependence, so the search for them must see those of reductions too.
                let (order, choices) = schedule::choose(
                    &polyhedra,
                    &code,
                    if options.parallel { &all } else { precedences },
                    options.parallel,
                    &copied,
                )?;
                if choices.iter().all(|choice| choice.loops.is_none()) {
                    return Err(Refusal::Kept("no other order promises to be faster".into()));
                }
                cycles = choices.iter().map(|choice| choice.cycles).sum();
                nests.extend(choices.into_iter().map(|it| NestReport {
                    line: it.line,
                    loops: it.loops,
                    steps: it.steps,
                }));
                Some(schedule::to_schedule(&polyhedra, &order)?)
            }
        };
        // Even scopkit's own schedules are checked: a wrong one would be a wrong program.
        if let Some(schedule) = &schedule {
            context.renew_quota();
            let broken = schedule::broken_pairs(&scop, schedule, precedences, &all)?.into_iter();
            let violations = broken
                .map(|pairs| schedule::describe(info, &scop, &all.valid, pairs))
                .collect::<isl::Result<Vec<Violation>>>()?;
            match violations.first() {
                Some(_) if matches!(order, Order::Schedule(_) | Order::Steps(_)) => {
                    return Err(Refusal::Failed(TransformError::Illegal(violations)));
                }
                Some(first) => return Err(Refusal::Kept(format!("the schedule that was found breaks {first}"))),
                None => {}
            }
        }
        if let Some(flaw) = code.flaw() {
            return Err(Refusal::Kept(flaw.into()));
        }

        context.renew_quota();
        let original = || schedule::to_schedule(&polyhedra, &Nest::original(&scop));
        let schedule = schedule.map(Ok).or_else(|| (!copies.is_empty()).then(original)).transpose()?;
        let generator = match Generator::new(&polyhedra, schedule.as_ref()) {
            Err(error) if matches!(order, Order::Tile(_)) && copies.is_empty() => {
                remark = Some(format!("it has the original order, as no loops were found for the new one ({error})"));
                context.renew_quota();
                Generator::new(&polyhedra, None)?
            }
            generator => generator?,
        };
        context.renew_quota();
        let storage = generator.storage(&copied)?;
        let threads = if options.parallel && *order != Order::Auto { Threads::Outermost } else { Threads::Marked };
        let uses = generator.loop_uses(&all, &storage, threads)?;
        let mut extents = vec![None::<Extent>; scop.arrays.len()];
        for id in (0..extents.len())
            .map(ArrayId)
            .filter(|id| scop.assumed_disjoint.iter().any(|pair| [pair.0, pair.1].contains(id)))
        {
            context.renew_quota();
            let unbounded = || {
                Refusal::Kept(format!(
                    "it cannot be checked that {} overlaps no other array, as data decides its subscripts",
                    scop[id].name
                ))
            };
            let extent = extents[id.0].insert(generator.extent(id)?.ok_or_else(unbounded)?);
            extent.bounds.drain(..copies.iter().find(|it| it.array == id).map_or(0, |it| it.depth));
        }
        let (assumed, load_guards) =
            (codegen::assumed(&polyhedra)?, load_guards(&polyhedra, &code)?.map_err(Refusal::Kept)?);
        let (loops, reassociates) = (generator.ast, options.reassociate);
        Ok(Self {
            scop: scop.clone(),
            copies,
            loops,
            uses,
            storage,
            extents,
            assumed,
            load_guards,
            reorders_reductions,
            reassociates,
            nests,
            remark,
            cycles,
        })
    }
}

fn tiled<'c>(polyhedra: &Polyhedra<'_, 'c>, precedences: &Precedences<'c>, size: u32) -> isl::Result<Schedule<'c>> {
    let context = polyhedra.context;
    let domain =
        polyhedra.scop.statement_ids().try_fold(UnionSet::empty(context)?, |all, id| all.add(polyhedra.domain(id)?))?;
    let schedule = Schedule::compute(domain, precedences.union(context)?)?;
    Ok(schedule.tiled(size)?.unwrap_or(schedule))
}
