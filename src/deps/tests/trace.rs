//! The oracle: every access of a model at one size, listed in order.

use std::collections::{BTreeMap, BTreeSet};

use crate::isl::{Context, Map, Result, Set, Val};
use crate::model::{Access, AccessKind, DependenceKind, ScopInfo};

const MOST_POINTS: usize = 10_000;

/// A statement's name and its counters.
pub type Instance = (String, Vec<i128>);

/// One access to one element.
pub struct Event<'a> {
    pub instance: Instance,
    pub loops: &'a [String],
    pub access: &'a Access,
}

impl Event<'_> {
    pub fn is_write(&self) -> bool {
        self.access.kind == AccessKind::Write
    }

    pub fn kills(&self) -> bool {
        self.is_write() && self.access.exact
    }

    /// Whether both are updates with one operator.
    pub fn commutes_with(&self, other: &Self) -> bool {
        self.access.reduction.zip(other.access.reduction).is_some_and(|(a, b)| a.operator == b.operator)
    }
}

pub struct Trace<'a> {
    pub instances: Vec<Instance>,
    /// The events on each element of each array.
    pub histories: BTreeMap<(&'a str, Vec<i128>), Vec<Event<'a>>>,
}

pub fn points(set: Set<'_>, n: &Val<'_>) -> Result<Vec<Vec<i128>>> {
    Ok(set.bind_parameter("n", n)?.points(MOST_POINTS)?.expect("the set is small"))
}

impl<'a> Trace<'a> {
    /// `None` if the model does not hold for `n`.
    pub fn new(scop: &'a ScopInfo, n: i128) -> Result<Option<Self>> {
        let context = Context::new(0);
        let n = Val::new(&context, n)?;
        if Set::parse(&context, &scop.assumptions)?.bind_parameter("n", &n)?.is_empty()? {
            return Ok(None);
        }
        let mut timeline = BTreeMap::new();
        for statement in &scop.statements {
            let schedule = Map::parse(&context, &statement.schedule)?;
            let relations = statement.accesses.iter().map(|access| Map::parse(&context, &access.relation));
            let relations = relations.collect::<Result<Vec<_>>>()?;
            for counters in points(Set::parse(&context, &statement.domain)?, &n)? {
                let elements =
                    relations.iter().map(|map| points(map.image(&counters)?, &n)).collect::<Result<Vec<_>>>()?;
                timeline.insert(points(schedule.image(&counters)?, &n)?, (statement, counters, elements));
            }
        }
        let mut trace = Self { instances: Vec::new(), histories: BTreeMap::new() };
        for (statement, counters, elements) in timeline.into_values() {
            let instance = (statement.name.clone(), counters);
            for (access, elements) in statement.accesses.iter().zip(elements) {
                for element in elements {
                    let event = Event { instance: instance.clone(), loops: &statement.loops, access };
                    trace.histories.entry((&access.array, element)).or_default().push(event);
                }
            }
            trace.instances.push(instance);
        }
        Ok(Some(trace))
    }

    /// Each pair of events on one element, in order, of which one is a write.
    pub fn conflicts(&self) -> impl Iterator<Item = (&Event<'a>, &Event<'a>)> {
        let pairs = self.histories.values().flat_map(|events| {
            events.iter().enumerate().flat_map(|(at, first)| events[at + 1..].iter().map(move |second| (first, second)))
        });
        pairs.filter(|(first, second)| first.instance != second.instance && (first.is_write() || second.is_write()))
    }

    /// The conflicts of one kind with no must-write between them.
    pub fn dependences(&self, kind: DependenceKind) -> BTreeSet<(Instance, Instance)> {
        let writes = (kind != DependenceKind::War, kind != DependenceKind::Raw);
        let mut found = BTreeSet::new();
        for events in self.histories.values() {
            for (at, source) in events.iter().enumerate() {
                for sink in &events[at + 1..] {
                    if (source.is_write(), sink.is_write()) == writes && source.instance != sink.instance {
                        found.insert((source.instance.clone(), sink.instance.clone()));
                    }
                    if sink.kills() {
                        break;
                    }
                }
            }
        }
        found
    }
}
