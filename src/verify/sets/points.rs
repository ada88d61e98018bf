//! Lists the points of a formula lazily, by narrowing and splitting boxes.

use super::Point;
use super::formula::{Bounds, Formula};

/// The search covers coordinates up to this magnitude.
const REACH: i128 = 1 << 72;
/// The boxes that may be tried between one point and the next.
const PATIENCE: usize = 3000;
const NARROWING_ROUNDS: usize = 4;

/// The next point is out of the search's reach.
#[derive(Clone, Copy, Debug)]
pub(in crate::verify) struct TooHard;

/// Points in lexicographic order.
pub(in crate::verify) struct Points<'a>(Source<'a>);

enum Source<'a> {
    Known(Option<Point>),
    Search(Search<'a>),
}

struct Search<'a> {
    formula: &'a Formula,
    filter: Option<Formula>,
    /// The number of variables that are fixed.
    given: usize,
    /// The boxes left, the lexicographically first on top.
    boxes: Vec<Vec<Bounds>>,
}

impl<'a> Points<'a> {
    pub(super) fn known(point: Option<Point>) -> Self {
        Self(Source::Known(point))
    }

    pub(super) fn search(formula: &'a Formula, filter: Option<Formula>, given: &[i128], free: usize) -> Self {
        Self(Source::Search(Search { formula, filter, given: given.len(), boxes: vec![whole_box(given, free)] }))
    }
}

fn whole_box(given: &[i128], free: usize) -> Vec<Bounds> {
    given.iter().map(|&value| (value, value)).chain(std::iter::repeat_n((-REACH, REACH), free)).collect()
}

pub(super) fn extent(formula: &Formula, given: &[i128], free: usize) -> i128 {
    let mut bounds = whole_box(given, free);
    let possible = (0..free.min(NARROWING_ROUNDS)).all(|_| formula.narrow(&mut bounds));
    bounds.iter().map(|(low, high)| high - low).max().filter(|_| possible).unwrap_or(0)
}

impl Iterator for Points<'_> {
    type Item = Result<Point, TooHard>;

    fn next(&mut self) -> Option<Self::Item> {
        match &mut self.0 {
            Source::Known(point) => point.take().map(Ok),
            Source::Search(search) => search.advance().transpose(),
        }
    }
}

impl Search<'_> {
    fn advance(&mut self) -> Result<Option<Point>, TooHard> {
        for _ in 0..PATIENCE {
            let Some(mut bounds) = self.boxes.pop() else { return Ok(None) };
            let first_open = |bounds: &[Bounds]| bounds.iter().position(|(low, high)| low < high);
            let is_row = first_open(&bounds).is_none_or(|at| at + 1 == bounds.len());
            if is_row && self.formulas().all(|formula| formula.holds(&|at| bounds[at].0)) {
                let point = bounds[self.given..].iter().map(|&(low, _)| low).collect();
                if let Some((low, _)) = bounds.last_mut().filter(|(low, high)| low < high) {
                    *low += 1;
                    self.boxes.push(bounds);
                }
                return Ok(Some(point));
            }
            if first_open(&bounds).is_none() || !self.narrow(&mut bounds) {
                continue;
            }
            let Some(at) = first_open(&bounds) else {
                self.boxes.push(bounds);
                continue;
            };
            let (low, high) = bounds[at];
            if at + 1 == bounds.len() && self.formulas().all(|formula| formula.holds(&|at| bounds[at].0)) {
                self.boxes.push(bounds);
                continue;
            }
            // The first value alone serves dense sets, and halving the rest crosses wide gaps.
            let middle = low.midpoint(high).min(high - 1);
            for part in [(middle + 1, high), (low + 1, middle), (low, low)] {
                if part.0 <= part.1 {
                    bounds[at] = part;
                    self.boxes.push(bounds.clone());
                }
            }
        }
        self.boxes.clear();
        Err(TooHard)
    }

    fn formulas(&self) -> impl Iterator<Item = &Formula> {
        std::iter::once(self.formula).chain(&self.filter)
    }

    fn narrow(&self, bounds: &mut [Bounds]) -> bool {
        let size = |bounds: &[Bounds]| bounds[self.given..].iter().map(|(low, high)| high - low).sum::<i128>();
        for _ in 0..NARROWING_ROUNDS {
            let before = size(bounds);
            if !self.formulas().all(|formula| formula.narrow(bounds)) {
                return false;
            }
            if size(bounds) == before {
                break;
            }
        }
        true
    }
}
