//! The loop iterations of a trace, and their coordinates in the model.
//!
//! A model does not say where a dimension starts to count. One exact access in a loop reveals that, and with it the
//! instance of everything else in that run of the loop.

use rustc_hash::FxHashMap;

use crate::verify::machine::Spot;
use crate::verify::sets::Point;
use crate::verify::subject::Subject;

/// One iteration of a loop, or the SCoP as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Iteration(usize);

const TOP: Iteration = Iteration(0);

/// A loop, from its entry to its exit.
#[derive(Clone)]
struct Execution {
    header: Spot,
    parent: Iteration,
    depth: usize,
    /// The coordinate of its first iteration.
    start: Option<i128>,
    iterations: Vec<Iteration>,
}

#[derive(Clone)]
pub(super) struct Iterations {
    /// The number of loops around each header.
    depths: FxHashMap<Spot, usize>,
    executions: Vec<Execution>,
    by_parent: FxHashMap<(Iteration, Spot), usize>,
    /// The execution of each iteration, and its number there.
    places: Vec<Option<(usize, i128)>>,
    pub current: Iteration,
}

impl Iterations {
    pub fn new(subject: &Subject<'_>) -> Self {
        let nests = subject.statements.iter().filter_map(|statement| statement.counted_loops());
        let depths = nests.flat_map(|nest| nest.iter().copied().zip(0..)).collect();
        Self { depths, executions: Vec::new(), by_parent: FxHashMap::default(), places: vec![None], current: TOP }
    }

    pub fn enter(&mut self, header: Spot) {
        let Some(&depth) = self.depths.get(&header) else { return };
        let Some(parent) = self.ancestor(self.current, depth) else { return };
        let execution = *self.by_parent.entry((parent, header)).or_insert_with(|| {
            self.executions.push(Execution { header, parent, depth, start: None, iterations: Vec::new() });
            self.executions.len() - 1
        });
        let iterations = &mut self.executions[execution].iterations;
        self.current = Iteration(self.places.len());
        self.places.push(Some((execution, iterations.len() as i128)));
        iterations.push(self.current);
    }

    /// The iteration around `iteration` that lies in `depth` loops.
    pub fn ancestor(&self, mut iteration: Iteration, depth: usize) -> Option<Iteration> {
        loop {
            let execution = self.places[iteration.0].map(|(execution, _)| &self.executions[execution]);
            match execution {
                Some(execution) if execution.depth >= depth => iteration = execution.parent,
                _ => return (execution.map_or(0, |execution| execution.depth + 1) == depth).then_some(iteration),
            }
        }
    }

    /// The execution of each of `loops` around an iteration, with the number of its iteration.
    fn path(&self, iteration: Iteration, loops: &[Spot]) -> Option<Vec<(usize, i128)>> {
        let place = |(depth, header): (usize, &Spot)| {
            self.places[self.ancestor(iteration, depth + 1)?.0]
                .filter(|place| self.executions[place.0].header == *header)
        };
        loops.iter().enumerate().map(place).collect()
    }

    /// Notes the coordinates of an iteration. False if they contradict earlier ones.
    pub fn learn(&mut self, iteration: Iteration, loops: &[Spot], coordinates: &[i128]) -> bool {
        self.path(iteration, loops).is_some_and(|path| {
            path.into_iter().zip(coordinates).all(|((execution, number), coordinate)| {
                *self.executions[execution].start.get_or_insert(coordinate - number) == coordinate - number
            })
        })
    }

    pub fn coordinates(&self, iteration: Iteration, loops: &[Spot]) -> Option<Point> {
        let path = self.path(iteration, loops)?;
        path.into_iter().map(|(execution, number)| Some(self.executions[execution].start? + number)).collect()
    }

    /// Whether the trace is known to have no iteration with these coordinates.
    pub fn lacks(&self, loops: &[Spot], coordinates: &[i128]) -> bool {
        let mut iteration = TOP;
        for (&header, coordinate) in loops.iter().zip(coordinates) {
            let Some(&execution) = self.by_parent.get(&(iteration, header)) else { return true };
            let Execution { start: Some(start), iterations, .. } = &self.executions[execution] else { return false };
            let Some(&next) = usize::try_from(coordinate - start).ok().and_then(|at| iterations.get(at)) else {
                return true;
            };
            iteration = next;
        }
        false
    }
}
