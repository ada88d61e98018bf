//! Matches the accesses of a trace with those of the model: the exact ones in their order, and then the others.

use super::deferred::Deferred;
use super::instances::{Instance, Schedule};
use super::iterations::Iterations;
use super::{Comparison, Fault, verb};
use crate::verify::layout::Layout;
use crate::verify::machine::{Event, Taint, Touch};
use crate::verify::sets::{Point, Relation, TooHard};
use crate::verify::subject::Access;

/// Of a longer run of elements, only this many and the two ends are checked.
const LISTED_ELEMENTS: usize = 64;

/// An access of the trace, and what the model makes of it.
pub(super) struct Match<'a> {
    pub touch: &'a Touch,
    pub array: usize,
    /// `None` for an invariant load.
    pub access: Option<&'a Access<'a>>,
    /// An index into the schedule, if the access is a statement's and its instance is known.
    pub instance: Option<usize>,
    /// The elements that it is known to touch.
    pub elements: Vec<Point>,
    /// The marks that decide whether and where an inexact access happens.
    pub control_taint: Taint,
}

pub(super) struct Matching<'a> {
    pub matches: Vec<Match<'a>>,
    /// How many of the schedule's instances the trace has got to.
    pub instances: usize,
}

/// An exact access that the model predicts.
struct Expected<'a> {
    instance: usize,
    access: &'a Access<'a>,
    layout: &'a Layout,
    /// One more than are listed, if there are more.
    elements: Vec<Point>,
}

impl<'a> Comparison<'a> {
    pub(super) fn match_accesses(&self, schedule: &Schedule) -> Result<Matching<'a>, Fault> {
        let instances = &schedule.instances;
        let mut iterations = Iterations::new(self.subject);
        let mut predictions = self.predictions(instances);
        let mut expected = predictions.next().transpose()?;
        let (mut matches, mut deferred, mut latest) = (Vec::new(), Vec::new(), 0);
        for event in &self.trace.events {
            if expected.is_none() && !schedule.is_whole && !self.ended && !matches.is_empty() {
                break;
            }
            let iteration = iterations.current;
            match *event {
                Event::Enter(block) => iterations.enter(block),
                Event::Decide(block, taint) => deferred.push(Deferred::Decision { block, iteration, taint }),
                Event::Touch(ref touch) => {
                    if let Some(hit) = expected.take_if(|next| self.fits(next, &instances[next.instance], touch)) {
                        self.place_in_loops(&mut iterations, &instances[hit.instance], touch)?;
                        let Expected { instance, access, elements, .. } = hit;
                        matches.push(Match {
                            touch,
                            array: access.array,
                            access: Some(access),
                            instance: Some(instance),
                            elements,
                            control_taint: 0,
                        });
                        (latest, expected) = (instance, predictions.next().transpose()?);
                    } else if self.sites(touch).any(|(_, access, _)| !access.model.exact)
                        || self.may_be_invariant(touch)
                    {
                        let end = expected.as_ref().map_or(instances.len(), |next| next.instance + 1);
                        deferred.push(Deferred::Touch { touch, iteration, window: latest..end });
                    } else if self.sites(touch).next().is_none() {
                        return Err(Fault::Differs(format!(
                            "{}, which is missing from the model",
                            self.describe(touch)
                        )));
                    } else if expected.is_some() || schedule.is_whole {
                        let model =
                            expected.map_or("has no access left".into(), |next| self.prediction(&next, instances));
                        return Err(Fault::Differs(format!("{}, but the model {model}", self.describe(touch))));
                    }
                }
            }
        }
        if self.ended {
            if let Some(next) = &expected {
                return Err(Fault::Differs(format!(
                    "the run ends, but the model {}",
                    self.prediction(next, instances)
                )));
            }
            self.check_instances_happen(schedule, &iterations)?;
        }
        self.match_deferred(deferred, schedule, iterations, &mut matches)?;
        let furthest = matches.iter().filter_map(|found| found.instance).max().map_or(1, |last| last + 1);
        let is_over = self.ended || expected.is_none() && !schedule.is_whole;
        Ok(Matching { matches, instances: if is_over { instances.len() } else { furthest.min(instances.len()) } })
    }

    fn predictions(&self, instances: &[Instance]) -> impl Iterator<Item = Result<Expected<'a>, Fault>> {
        instances.iter().enumerate().flat_map(move |(index, instance)| {
            let exact = self.subject.statements[instance.statement].accesses.iter().filter(|access| access.model.exact);
            exact.filter_map(move |access| {
                let layout = self.binding.arrays[access.array].as_ref()?;
                match access
                    .relation
                    .image(&instance.variables)
                    .take(LISTED_ELEMENTS + 1)
                    .collect::<Result<Vec<_>, _>>()
                {
                    Ok(elements) if elements.is_empty() => None,
                    Ok(elements) => Some(Ok(Expected { instance: index, access, layout, elements })),
                    Err(too_hard) => Some(Err(too_hard.into())),
                }
            })
        })
    }

    /// Whether `touch` covers just the predicted elements.
    fn fits(&self, expected: &Expected<'_>, instance: &Instance, touch: &Touch) -> bool {
        let Expected { access, layout, elements, .. } = expected;
        let size = layout.element_size;
        let offsets = || elements.iter().map(|element| layout.address(element).wrapping_sub(touch.address));
        let is_inside = |offset: u64| offset < touch.bytes && offset.is_multiple_of(size);
        if !self.is_site_of(access, touch) || !touch.bytes.is_multiple_of(size) || !offsets().all(is_inside) {
            return false;
        }
        if elements.len() <= LISTED_ELEMENTS {
            let covered =
                offsets().fold(0_u64, |covered, offset| covered | 1_u64.unbounded_shl((offset / size) as u32));
            return u64::from(covered.count_ones()) * size == touch.bytes;
        }
        let holds = |address| elements_at(&access.relation, &instance.variables, layout, address).next();
        let (first, last) = (touch.address, touch.address + touch.bytes - 1);
        holds(first).is_some()
            && holds(last).is_some()
            && ![first - 1, last + 1].map(holds).iter().flatten().any(Result::is_ok)
    }

    fn prediction(&self, expected: &Expected<'_>, instances: &[Instance]) -> String {
        let Expected { access, layout, elements, .. } = expected;
        let name = |element: &Point| format!("{}{element:?}", self.array_name(access.array));
        let run = match elements.len() {
            1 => String::new(),
            ..=LISTED_ELEMENTS => format!(" to {}", name(&elements[elements.len() - 1])),
            _ => " and onwards".into(),
        };
        format!(
            "has {} next, whose line {} {} {}{run} {}",
            self.instance_name(&instances[expected.instance]),
            access.model.line,
            verb(access.model.kind),
            name(&elements[0]),
            self.place(access.array, layout.offset(layout.address(&elements[0]))),
        )
    }

    fn place_in_loops(&self, iterations: &mut Iterations, instance: &Instance, touch: &Touch) -> Result<(), Fault> {
        let loops = self.subject.statements[instance.statement].counted_loops();
        if loops.is_none_or(|loops| iterations.learn(iterations.current, loops, self.coordinates(instance))) {
            return Ok(());
        }
        let (access, instance) = (self.describe(touch), self.instance_name(instance));
        Err(Fault::Differs(format!("{access}, but in another iteration than that of {instance}")))
    }

    /// Catches surplus instances of statements that have no exact access to memory.
    fn check_instances_happen(&self, schedule: &Schedule, iterations: &Iterations) -> Result<(), Fault> {
        let is_surplus = |instance: &&Instance| {
            let statement = &self.subject.statements[instance.statement];
            let loops = statement.counted_loops().filter(|_| !statement.is_conditional);
            loops.is_some_and(|loops| iterations.lacks(loops, self.coordinates(instance)))
        };
        match schedule.instances.iter().find(is_surplus) {
            Some(instance) => {
                Err(Fault::Differs(format!("the run has no iteration for {}", self.instance_name(instance))))
            }
            None if schedule.is_whole => Ok(()),
            None => Err(Fault::Differs("the model has more instances than the run has iterations".into())),
        }
    }
}

/// The elements in the image of `given` that hold the byte at `address`.
pub(super) fn elements_at(
    relation: &Relation,
    given: &[i128],
    layout: &Layout,
    address: u64,
) -> impl Iterator<Item = Result<Point, TooHard>> {
    layout.windows(address).into_iter().flat_map(|windows| relation.image_within(given, &windows))
}
