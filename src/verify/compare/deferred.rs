//! Matches the inexact accesses and invariant loads of a trace, once the exact accesses have placed its iterations.

use std::cell::LazyCell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::accesses::{Match, elements_at};
use super::instances::Schedule;
use super::iterations::{Iteration, Iterations};
use super::{Comparison, Fault};
use crate::ir::BlockId;
use crate::model::AccessKind;
use crate::verify::layout::Layout;
use crate::verify::machine::{Taint, Touch};
use crate::verify::sets::{Point, Relation};

/// Of a longer run of elements, only this many and the last are checked, as each takes a search.
const SEARCHED_ELEMENTS: usize = 8;
/// The most instances that are tried for an access whose own instance is not known.
const WIDEST_WINDOW: usize = 256;
/// The search for an element does not see an address that wraps, as a row of this length may.
const WRAPPING_PARAMETER: u128 = 1 << 44;

/// An event whose instance can only be told once all exact accesses are matched.
pub(super) enum Deferred<'a> {
    /// The window holds the instances from the last exact access to the next.
    Touch {
        touch: &'a Touch,
        iteration: Iteration,
        window: Range<usize>,
    },
    Decision {
        block: BlockId,
        iteration: Iteration,
        taint: Taint,
    },
}

/// What the events so far have shown.
struct Course<'s> {
    schedule: &'s Schedule,
    iterations: Iterations,
    /// The iterations as the accesses that are only assumed to stay within their rows tell them.
    assumed: Option<Iterations>,
    /// The latest decision of each block.
    decisions: FxHashMap<BlockId, (Iteration, Taint)>,
}

/// The index in the schedule of each statement's instance with given coordinates.
type InstanceIndex<'s> = FxHashMap<(usize, &'s [i128]), usize>;

/// The instances that allow one access.
#[derive(Default)]
struct Candidates<'a> {
    /// No more than two.
    fits: Vec<Match<'a>>,
    /// Whether some were not tried.
    is_undecided: bool,
    /// Whether it lies far from all the bases that its pointer chooses between, as behind the second of two joined
    /// pointers. It may then belong to any of them.
    is_stray: bool,
    /// The instance that its iteration stands for.
    own: Option<usize>,
}

impl<'a> Comparison<'a> {
    pub(super) fn match_deferred(
        &self,
        deferred: Vec<Deferred<'a>>,
        schedule: &Schedule,
        iterations: Iterations,
        matches: &mut Vec<Match<'a>>,
    ) -> Result<(), Fault> {
        let keys = schedule.instances.iter().map(|instance| (instance.statement, self.coordinates(instance)));
        let index = LazyCell::new(|| keys.zip(0..).collect());
        let mut course = Course { schedule, iterations, assumed: None, decisions: FxHashMap::default() };
        for event in deferred {
            match event {
                Deferred::Decision { block, iteration, taint } => {
                    _ = course.decisions.insert(block, (iteration, taint))
                }
                Deferred::Touch { touch, .. } if let Some(found) = self.match_invariant(touch) => matches.push(found),
                Deferred::Touch { touch, iteration, window } => {
                    let candidates = self.candidates(touch, iteration, window, &course, &index);
                    matches.extend(self.choose(touch, iteration, candidates, &mut course)?);
                }
            }
        }
        Ok(())
    }

    fn candidates(
        &self,
        touch: &'a Touch,
        iteration: Iteration,
        window: Range<usize>,
        course: &Course,
        index: &InstanceIndex,
    ) -> Candidates<'a> {
        let (schedule, mut found) = (course.schedule, Candidates::default());
        // "Any element" of each array that a pointer chooses between covers every address, so the nearest comes first.
        let mut sites: Vec<_> = self.sites(touch).filter(|(_, access, _)| !access.model.exact).collect();
        sites.sort_by_key(|(_, _, layout)| layout.offset(touch.address).unsigned_abs());
        found.is_stray = sites.first().is_some_and(|(_, nearest, layout)| {
            layout.distance(touch.address) > 0 && sites.iter().any(|(_, other, _)| other.array != nearest.array)
        });
        for (statement, access, layout) in sites {
            let loops = self.subject.statements[statement].counted_loops();
            let coordinates = loops.and_then(|loops| course.iterations.coordinates(iteration, loops));
            let tried = match coordinates.map(|own| index.get(&(statement, &own[..])).copied()) {
                Some(Some(own)) if window.contains(&own) => *found.own.insert(own)..own + 1,
                Some(_) => 0..0,
                None => window.start..window.end.min(window.start + WIDEST_WINDOW),
            };
            let is_last_resort = tried.len() != 1 || found.own.is_none();
            found.is_undecided |= is_last_resort && !schedule.is_whole && window.end == schedule.instances.len();
            found.is_undecided |= tried.len() == WIDEST_WINDOW;
            let fits = tried.filter(|&at| schedule.instances[at].statement == statement).filter_map(|at| {
                let elements = cover(&access.relation, &schedule.instances[at].variables, layout, touch)?;
                let control_taint = touch.address_taint | self.decided_by(statement, iteration, course);
                Some(Match {
                    touch,
                    array: access.array,
                    access: Some(access),
                    instance: Some(at),
                    elements,
                    control_taint,
                })
            });
            found.fits.extend(fits.take(2 - found.fits.len()));
        }
        found
    }

    /// The marks of the decisions that a statement has made so far in the instance around an iteration.
    fn decided_by(&self, statement: usize, iteration: Iteration, course: &Course) -> Taint {
        let statement = &self.subject.statements[statement];
        let around = |iteration| course.iterations.ancestor(iteration, statement.domain.outputs);
        let is_current = |then| statement.counted_loops().is_some() && around(then) == around(iteration);
        let decisions = statement.blocks.iter().filter_map(|block| course.decisions.get(block));
        decisions.filter(|&&(then, _)| is_current(then)).fold(0, |all, (_, taint)| all | taint)
    }

    /// `None` for an access of which nothing can be said.
    fn choose(
        &self,
        touch: &Touch,
        iteration: Iteration,
        Candidates { fits, is_undecided, is_stray, own }: Candidates<'a>,
        course: &mut Course,
    ) -> Result<Option<Match<'a>>, Fault> {
        let is_certain = fits.len() == 1 && !is_undecided;
        match fits.into_iter().next() {
            Some(found) if is_certain => self.learn_place(&found, iteration, course).map(|()| Some(found)),
            Some(_) if is_stray => Ok(None),
            Some(found) => Ok(Some(Match { instance: None, elements: Vec::new(), ..found })),
            None if is_undecided => Ok(None),
            None if self.sites(touch).any(|(_, access, _)| access.model.assumed_within_rows) => Err(Fault::Excused),
            None if self.binding.parameters.iter().any(|it| it.unsigned_abs() >= WRAPPING_PARAMETER) => {
                Err(Fault::TooHard)
            }
            None => {
                let who = own.map_or("the model".into(), |own| self.instance_name(&course.schedule.instances[own]));
                Err(Fault::Differs(format!("{}, which {who} does not allow at that point", self.describe(touch))))
            }
        }
    }

    /// A loop under a test of data has no exact access that would tell where it starts to count.
    fn learn_place(&self, found: &Match, iteration: Iteration, course: &mut Course) -> Result<(), Fault> {
        let Some((at, access)) = found.instance.zip(found.access) else { return Ok(()) };
        let instance = &course.schedule.instances[at];
        let Some(loops) = self.subject.statements[instance.statement].counted_loops() else { return Ok(()) };
        if !access.model.assumed_within_rows {
            course.iterations.learn(iteration, loops, self.coordinates(instance));
            return Ok(());
        }
        let assumed = course.assumed.get_or_insert_with(|| course.iterations.clone());
        if assumed.learn(iteration, loops, self.coordinates(instance)) { Ok(()) } else { Err(Fault::Excused) }
    }

    pub(super) fn may_be_invariant(&self, touch: &Touch) -> bool {
        touch.kind == AccessKind::Read && self.subject.invariants.iter().any(|load| load.line == touch.line)
    }

    fn match_invariant(&self, touch: &'a Touch) -> Option<Match<'a>> {
        let mut loads =
            self.subject.invariants.iter().filter(|load| (load.line, AccessKind::Read) == (touch.line, touch.kind));
        loads.find_map(|load| {
            let elements =
                cover(&load.elements, &self.binding.parameters, self.binding.arrays[load.array].as_ref()?, touch)?;
            Some(Match { touch, array: load.array, access: None, instance: None, elements, control_taint: 0 })
        })
    }
}

/// `None` unless the image of `given` holds each byte of `touch`. Lists the elements that alone hold a byte.
fn cover(relation: &Relation, given: &[i128], layout: &Layout, touch: &Touch) -> Option<Vec<Point>> {
    let (size, end) = (layout.element_size, touch.address + touch.bytes);
    if relation.is_explicit() {
        let element = relation.image(given).next()?.ok()?;
        let offset = touch.address.wrapping_sub(layout.address(&element));
        return (offset < size && touch.bytes <= size - offset).then(|| vec![element]);
    }
    let (mut elements, mut address) = (Vec::new(), touch.address);
    for listed in 0.. {
        if address >= end {
            break;
        }
        let byte = if listed < SEARCHED_ELEMENTS { address } else { end - 1 };
        let mut holders = elements_at(relation, given, layout, byte);
        let Ok(element) = holders.next()? else { break };
        address = layout.address(&element).wrapping_add(size).max(byte + 1);
        if holders.next().is_none() {
            elements.push(element);
        }
    }
    Some(elements)
}
