//! Finds the maximal regions of a function that can be modelled, and falls back to those inside one that cannot.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Worksharing;
use super::survey::Survey;
use super::timings::{Phase, Timings};
use crate::cfg::{LoopId, Node};
use crate::detect::{Code, DetectionContext, KeepGoing, Obstacle, Region, Settings};
use crate::facts::{FlowGraph, FunctionFacts};
use crate::ir::{BlockId, Op, ValueId};
use crate::model::ScopInfo;
use crate::normalize::{Forwarding, Normalized};

/// The most loop nests that one SCoP holds side by side, which keeps the work linear in the function's size.
const MAX_NESTS: u32 = 64;

/// A modelled region.
pub(super) struct Found {
    pub entry: BlockId,
    pub model: Box<ScopInfo>,
    pub affine_loops: Vec<LoopId>,
    pub boxed_loops: Vec<(LoopId, Obstacle)>,
    has_shapeless_array: bool,
    /// The headers of the loops whose forwarded counters or strips the model bears out.
    confirmed: Vec<BlockId>,
    /// Present if the function has a loop under an OpenMP directive.
    pub sharing: Option<Worksharing>,
}

#[derive(Default)]
pub(super) struct Findings {
    pub scops: Vec<Found>,
    pub rejections: Vec<(LoopId, Vec<Obstacle>)>,
}

impl Findings {
    /// The headers of the loops whose forwarded counters or strips no model bears out.
    pub fn unconfirmed(&self, normalized: &Normalized) -> Vec<BlockId> {
        let confirmed: FxHashSet<_> = self.scops.iter().flat_map(|found| &found.confirmed).collect();
        normalized.reshaped_loops().filter(|header| !confirmed.contains(header)).collect()
    }
}

enum Task {
    /// The elements from this head on.
    Chain(Node),
    /// Consecutive elements with no obstacle in plain sight.
    Run(Vec<Node>),
    /// One loop and nothing else.
    Loop(LoopId),
}

/// What one task yields.
#[derive(Default)]
struct Progress {
    findings: Findings,
    tasks: Vec<Task>,
}

impl From<Vec<Task>> for Progress {
    fn from(tasks: Vec<Task>) -> Self {
        Self { findings: Findings::default(), tasks }
    }
}

pub(super) struct Search<'a> {
    pub facts: &'a FunctionFacts<'a>,
    pub survey: Survey<'a>,
    pub settings: &'a Settings,
    pub timings: &'a Timings,
}

impl Search<'_> {
    pub fn run(&self) -> Findings {
        let mut findings = self.finish(self.level(None));
        findings.scops.sort_by_key(|found| self.facts.normalized.input_block(found.entry));
        findings
    }

    /// Works in rounds, so that no nesting of the input makes it recurse.
    fn finish(&self, mut tasks: Vec<Task>) -> Findings {
        let mut findings = Findings::default();
        while !tasks.is_empty() {
            for (_, progress) in self.round(std::mem::take(&mut tasks)) {
                findings.scops.extend(progress.findings.scops);
                findings.rejections.extend(progress.findings.rejections);
                tasks.extend(progress.tasks);
            }
        }
        findings
    }

    /// Starts the tasks in the function's order. The ranges that each needs then follow quickly from those before, where
    /// one far ahead would make the others wait for it.
    fn round(&self, tasks: Vec<Task>) -> Vec<(usize, Progress)> {
        let (tasks, step) = (tasks.into_iter().enumerate(), |(place, task)| (place, self.step(task)));
        let mut round: Vec<_> =
            if tasks.len() > 1 { tasks.par_bridge().map(step).collect() } else { tasks.map(step).collect() };
        round.sort_unstable_by_key(|&(place, _)| place);
        round
    }

    fn step(&self, task: Task) -> Progress {
        match task {
            Task::Chain(head) => self.cut_into_runs(head).into(),
            Task::Run(heads) => self.try_run(&heads),
            Task::Loop(id) => self.try_loop(id),
        }
    }

    fn chains(&self, heads: impl Iterator<Item = Node>) -> Vec<Task> {
        heads.filter(|&head| self.survey.chain(head).nests > 0).map(Task::Chain).collect()
    }

    fn level(&self, level: Option<LoopId>) -> Vec<Task> {
        self.chains(self.facts.regions.heads(level).iter().copied())
    }

    /// The tasks for the parts of an element.
    fn parts(&self, head: Node) -> Vec<Task> {
        let mut tasks = self.chains(self.facts.regions.branches(head));
        if let Node::Loop(id) = head
            && !self.facts.is_inlined(id)
        {
            tasks.push(Task::Loop(id));
        }
        tasks
    }

    fn cut_into_runs(&self, first: Node) -> Vec<Task> {
        let regions = &self.facts.regions;
        let (mut tasks, mut run, mut nests) = (Vec::new(), Vec::new(), 0);
        for head in std::iter::successors(Some(first), |&head| regions.next(head)) {
            let tally = self.survey.element(head);
            // A region can start at a block's terminator, whatever comes before that.
            let can_only_start = matches!(head, Node::Block(_)) && self.survey.obstacle(head).is_some();
            let is_usable =
                regions.exit(head).is_some() && tally.blocked == u32::from(can_only_start) && tally.nests <= MAX_NESTS;
            if !is_usable || can_only_start || nests + tally.nests > MAX_NESTS {
                let ended = std::mem::take(&mut run);
                tasks.extend((std::mem::take(&mut nests) > 0).then_some(Task::Run(ended)));
            }
            if is_usable {
                run.push(head);
                nests += tally.nests;
            } else {
                tasks.extend(self.parts(head));
            }
        }
        tasks.extend((nests > 0).then_some(Task::Run(run)));
        tasks
    }

    fn try_run(&self, heads: &[Node]) -> Progress {
        let (regions, function) = (&self.facts.regions, self.facts.flow.function);
        let has_loop = |&head: &Node| self.survey.element(head).nests > 0;
        let Some((first, last)) = heads.iter().position(has_loop).zip(heads.iter().rposition(has_loop)) else {
            return Progress::default();
        };
        let heads = &heads[first..=last];
        let around = |culprits: Vec<usize>| match heads {
            &[only] => self.parts(only),
            _ => {
                let places: Vec<_> = (0..heads.len()).collect();
                let runs = places.chunk_by(|left, right| !culprits.contains(left) && !culprits.contains(right));
                runs.map(|run| Task::Run(run.iter().map(|&place| heads[place]).collect())).collect()
            }
        };
        if let Node::Block(block) = heads[0]
            && !(self.facts.normalized.has_input_terminator(block)
                && matches!(function[function.terminator(block)].op, Op::Branch | Op::Switch))
        {
            return self.parts(heads[0]).into_iter().chain([Task::Run(heads[1..].to_vec())]).collect::<Vec<_>>().into();
        }
        let region = Region::of_elements(regions, heads);
        let mut loops = region.nodes.iter().filter_map(|node| if let Node::Loop(id) = *node { Some(id) } else { None });
        if let (Some(only), None) = (loops.next(), loops.next())
            && regions.sole_exit(only).is_some()
        {
            return self.try_loop(only);
        }
        let holder =
            |block: BlockId| heads.iter().position(|&head| regions.holds(head, regions.holder(region.level, block)));
        let keep_going = if heads.len() > 2 { KeepGoing::PastAccesses } else { KeepGoing::Never };
        let settings = Settings { keep_going, ..self.settings.clone() };
        match self.attempt(&region, &settings) {
            Ok(found) if found.has_shapeless_array && heads.len() > 1 => {
                self.better_of(found, around((0..heads.len()).collect()))
            }
            Ok(found) => {
                let culprits: Vec<_> =
                    found.boxed_loops.iter().filter_map(|&(id, _)| holder(self.facts.flow.loops.header(id))).collect();
                self.better_of(found, if culprits.is_empty() { Vec::new() } else { around(culprits) })
            }
            Err(log) if heads.len() > 1 && log[0].code == Code::TooComplex && log[0].block == region.entry() => {
                around(vec![heads.len() / 2]).into()
            }
            Err(log) => around(log.iter().map(|obstacle| holder(obstacle.block).unwrap_or(0)).collect()).into(),
        }
    }

    fn try_loop(&self, id: LoopId) -> Progress {
        let region = || Region::of_loop(&self.facts.regions, id);
        let log = match self.survey.obstacle(Node::Loop(id)) {
            Some(first) if self.settings.keep_going != KeepGoing::Always => vec![first],
            Some(_) => {
                let mut log = self.survey.obstacles(id);
                if self.survey.can_be_walked(id) {
                    log.extend(
                        DetectionContext::detect(self.facts, &region(), self.settings).err().unwrap_or_default(),
                    );
                }
                log
            }
            None => match self.attempt(&region(), self.settings) {
                Ok(_) if self.facts.regions.sole_exit(id).is_none() => {
                    let last = self
                        .facts
                        .regions
                        .loop_exits(id)
                        .last()
                        .map_or(self.facts.flow.loops.header(id), |edge| edge.0);
                    vec![Obstacle::at_end(self.facts, Code::MultipleExits, last)]
                }
                Ok(found) if found.boxed_loops.is_empty() => return self.better_of(found, Vec::new()),
                Ok(found) => {
                    let (obstacle, mut progress) =
                        (found.boxed_loops[0].1, self.better_of(found, self.level(Some(id))));
                    if !progress.findings.scops.iter().any(|found| found.affine_loops.contains(&id)) {
                        progress.findings.rejections.push((id, vec![obstacle]));
                    }
                    return progress;
                }
                Err(log) => log,
            },
        };
        Progress { findings: Findings { scops: Vec::new(), rejections: vec![(id, log)] }, tasks: self.level(Some(id)) }
    }

    /// Keeps a SCoP that approximates, unless its parts on their own do better.
    fn better_of(&self, found: Found, parts: Vec<Task>) -> Progress {
        let (whole, apart) = (vec![found], self.finish(parts));
        let is_worse = !apart.scops.is_empty() && self.merit(&apart.scops) > self.merit(&whole);
        Progress {
            findings: if is_worse { apart } else { Findings { scops: whole, rejections: Vec::new() } },
            tasks: Vec::new(),
        }
    }

    /// More of the function's own loops are better, and then exactness.
    fn merit(&self, scops: &[Found]) -> (usize, bool) {
        let loops = scops.iter().flat_map(|found| &found.affine_loops).filter(|&&id| !self.facts.is_inlined(id));
        let mut accesses =
            scops.iter().flat_map(|found| &found.model.statements).flat_map(|statement| &statement.accesses);
        (loops.count(), accesses.all(|access| access.exact))
    }

    fn attempt(&self, region: &Region, settings: &Settings) -> Result<Found, Vec<Obstacle>> {
        let mut context =
            self.timings.measure(Phase::Detect, || DetectionContext::detect(self.facts, region, settings))?;
        let model = self.timings.measure(Phase::Model, || ScopInfo::new(&mut context).map(Box::new));
        let model = model.ok_or_else(|| vec![Obstacle::at_end(self.facts, Code::TooComplex, region.entry())])?;
        let forwardings = self.facts.normalized.forwardings.iter();
        let confirmed = forwardings
            .filter(|it| region.contains(it.header) && bears_out(&context, it))
            .map(|it| it.header)
            .chain(context.collapsed_loops())
            .collect();
        let sharing = (!self.facts.normalized.dealt_loops.is_empty()).then(|| Worksharing::new(&context, &model));
        let DetectionContext { affine_loops, boxed_loops, has_shapeless_array, .. } = context;
        Ok(Found { entry: region.entry(), model, affine_loops, boxed_loops, has_shapeless_array, confirmed, sharing })
    }
}

/// Whether each object that holds counters is an array of its own, to which their loop makes no other store. The model
/// then proves or assumes that no other array overlaps it.
fn bears_out(context: &DetectionContext, forwarding: &Forwarding) -> bool {
    let FlowGraph { function, loops, .. } = context.scope.facts.flow;
    let written =
        |id: &ValueId| context.accesses.get(id).into_iter().flatten().filter(|it| it.is_write).map(|it| it.array);
    let mut objects = FxHashMap::default();
    let are_distinct = (forwarding.stores.iter())
        .all(|(store, object)| written(store).all(|array| objects.entry(array).or_insert(object) == &object));
    let blocks = loops.headed_by(forwarding.header).into_iter().flat_map(|id| loops.blocks(id));
    are_distinct
        && blocks.flat_map(|&block| &function[block].instructions).all(|id| {
            written(id).all(|array| !objects.contains_key(&array))
                || forwarding.stores.iter().any(|(store, _)| store == id)
        })
}
