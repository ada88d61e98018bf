//! The dependences that a run shows must be published.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::accesses::Matching;
use super::instances::Instance;
use super::{Comparison, Fault};
use crate::model::{AccessKind, DependenceKind, Distance};
use crate::verify::claims::Published;
use crate::verify::sets::{Pairs, Point};
use crate::verify::subject::Access;

/// Of the dependences of one run, about this many are looked up in the published ones.
const MOST_LOOKUPS: usize = 400;

/// An access by an instance, which is an index into the schedule.
#[derive(Clone, Copy)]
pub(super) struct Use<'a> {
    pub instance: usize,
    pub access: &'a Access<'a>,
}

/// Two uses of one element by different instances, with no write between them.
pub(super) struct Seen<'a> {
    pub kind: DependenceKind,
    pub source: Use<'a>,
    pub sink: Use<'a>,
}

/// How values flow through a run.
#[derive(Default)]
pub(super) struct Flow<'a> {
    pub seen: Vec<Seen<'a>>,
    /// Reads of what the SCoP has not written, and writes that it does not overwrite.
    pub first_reads: Vec<Use<'a>>,
    pub last_writes: Vec<Use<'a>>,
}

/// The last write of an element, and the reads since.
#[derive(Default)]
struct History<'a> {
    write: Option<Use<'a>>,
    reads: SmallVec<[Use<'a>; 2]>,
}

impl<'a> History<'a> {
    fn add(&mut self, sink: Use<'a>, flow: &mut Flow<'a>) {
        let mut note = |kind, source: Use<'a>| {
            flow.seen.extend((source.instance != sink.instance).then_some(Seen { kind, source, sink }));
        };
        if sink.access.model.kind == AccessKind::Read {
            self.write.into_iter().for_each(|write| note(DependenceKind::Raw, write));
            flow.first_reads.extend(self.write.is_none().then_some(sink));
            self.reads.push(sink);
        } else {
            self.reads.drain(..).for_each(|read| note(DependenceKind::War, read));
            self.write.replace(sink).into_iter().for_each(|write| note(DependenceKind::Waw, write));
        }
    }
}

impl<'a> Comparison<'a> {
    /// Returns how many dependences were looked up.
    pub(super) fn check_dependences(&self, instances: &[Instance], matching: &Matching<'a>) -> Result<u64, Fault> {
        let subject = self.subject;
        if subject.published.is_none() && subject.free_loops.is_empty() {
            return Ok(0);
        }
        let mut flow = self.memory_dependences(matching);
        self.add_scalar_dependences(instances, &mut flow);
        self.check_loops(&flow, instances)?;
        let Some(published) = &subject.published else { return Ok(0) };
        // An odd step does not fall into the rhythm of a loop's accesses as easily.
        let sample = flow.seen.iter().step_by((flow.seen.len() / MOST_LOOKUPS) | 1);
        sample.clone().try_for_each(|seen| self.check_is_published(published, seen, instances))?;
        Ok(sample.len() as u64)
    }

    fn memory_dependences(&self, matching: &Matching<'a>) -> Flow<'a> {
        let mut is_written = vec![false; self.binding.arrays.len()];
        matching.matches.iter().for_each(|found| is_written[found.array] |= found.touch.kind == AccessKind::Write);
        let mut matches: Vec<_> = matching.matches.iter().filter(|found| is_written[found.array]).collect();
        // The touches lie in one list, in the order of the run.
        matches.sort_by_key(|found| std::ptr::from_ref(found.touch));
        let mut histories: Vec<FxHashMap<&Point, History<'_>>> = is_written.iter().map(|_| <_>::default()).collect();
        let (mut flow, mut is_blurred) = (Flow::default(), vec![false; is_written.len()]);
        for found in matches {
            let listed_bytes = found.elements.len() as u64 * self.subject.scop.arrays[found.array].element_size;
            if found.touch.kind == AccessKind::Write && listed_bytes < found.touch.bytes {
                histories[found.array].clear();
                is_blurred[found.array] = true;
            }
            let (Some(instance), Some(access)) = (found.instance, found.access) else { continue };
            for element in &found.elements {
                histories[found.array].entry(element).or_default().add(Use { instance, access }, &mut flow);
            }
        }
        flow.first_reads.retain(|read| !is_blurred[read.access.array]);
        flow.last_writes.extend(histories.iter().flat_map(FxHashMap::values).filter_map(|history| history.write));
        flow
    }

    /// Scalars leave no trace, so their accesses are the model's. Any that may happen is taken to.
    fn add_scalar_dependences(&self, instances: &[Instance], flow: &mut Flow<'a>) {
        let mut histories: Vec<History<'_>> = self.binding.arrays.iter().map(|_| History::default()).collect();
        for (index, instance) in instances.iter().enumerate() {
            for access in &self.subject.statements[instance.statement].accesses {
                if !self.subject.is_memory(access.array) && access.relation.relates(&instance.variables) {
                    histories[access.array].add(Use { instance: index, access }, flow);
                }
            }
        }
        flow.last_writes.extend(histories.iter().filter_map(|history| history.write));
    }

    /// For each loop around both instances, how many iterations later the sink runs.
    pub(super) fn distances(&self, source: &Instance, sink: &Instance) -> impl Iterator<Item = i128> {
        let loops = |instance: &Instance| self.subject.statements[instance.statement].loops.iter().flatten();
        let shared = loops(source).zip(loops(sink)).take_while(|(first, second)| first == second).count();
        self.coordinates(source).iter().zip(self.coordinates(sink)).take(shared).map(|(from, to)| to - from)
    }

    fn check_is_published(&self, published: &Published<'_>, seen: &Seen<'_>, all: &[Instance]) -> Result<(), Fault> {
        let (source, sink) = (&all[seen.source.instance], &all[seen.sink.instance]);
        let [from, to] = [source, sink].map(|instance| self.subject.statements[instance.statement].name);
        let pair: SmallVec<[i128; 16]> = source.variables.iter().chain(self.coordinates(sink)).copied().collect();
        let fault =
            |what: &str| Err(Fault::Contradicts(format!("the run has {}, {what}", self.describe_seen(seen, all))));
        let has = |pairs: &Pairs<'_>| pairs.has([from, to], &published.parameters, &pair).map_err(Fault::Contradicts);
        if has(published.of_kind(seen.kind))? == Some(false) {
            return fault("which is missing from the dependences");
        }
        let is_update = |used: Use<'_>| used.access.model.reduction.is_some();
        if !(is_update(seen.source) && is_update(seen.sink)) && has(&published.reduction)? == Some(true) {
            return fault("which is said to only order a reduction");
        }
        if published.edges.is_empty() {
            return Ok(());
        }
        let edges = published.edges.get(&(seen.kind, self.array_name(seen.sink.access.array), from, to));
        let allows = |(bounds, distance): (&Distance, i128)| {
            bounds.min.is_none_or(|min| distance >= min.into()) && bounds.max.is_none_or(|max| distance <= max.into())
        };
        let mut flaw = "which is missing from the edges";
        for (edge, pairs) in edges.into_iter().flatten() {
            if has(pairs)? == Some(false) {
                continue;
            } else if edge.distance.iter().zip(self.distances(source, sink)).all(allows) {
                return Ok(());
            }
            flaw = "whose distance lies outside that of its edge";
        }
        fault(flaw)
    }

    /// Such as `RAW on A from S[0] (line 9) to S[1] (line 7)`.
    pub(super) fn describe_seen(&self, seen: &Seen<'_>, instances: &[Instance]) -> String {
        let end = |used: Use<'_>| {
            format!("{} (line {})", self.instance_name(&instances[used.instance]), used.access.model.line)
        };
        let array = self.array_name(seen.sink.access.array);
        format!("{} on {array} from {} to {}", seen.kind, end(seen.source), end(seen.sink))
    }
}
