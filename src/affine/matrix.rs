//! Fourier-Motzkin elimination with integer tightening, on a dense matrix.

use smallvec::SmallVec;

use super::gcd;
use super::linear::{COEFFICIENT_LIMIT, CONSTANT_LIMIT, times};

/// One bit of a mask stands for each column.
pub(super) const MAX_COLUMNS: usize = 64;
/// Further rows are dropped, which only widens the result.
const MAX_ROWS: usize = 96;

/// The proof that a system has no integer point.
pub(super) struct Infeasible;

/// A constraint. Its coefficients are in the matrix, from `at` on.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub constant: i128,
    /// Whether a marked row went into it.
    pub marked: bool,
    at: u32,
    /// A bit for each given row that went into it, and the columns that those have.
    sources: u64,
    source_columns: u64,
    positive: u64,
    negative: u64,
    /// The columns whose coefficient is neither 0, 1 nor -1.
    scaled: u64,
}

pub(super) struct Matrix {
    width: usize,
    /// Zero from `used` on.
    cells: Vec<i64>,
    used: usize,
    pub rows: Vec<Row>,
}

/// The places of a mask's bits.
pub(super) fn columns(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let column = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(column)
    })
}

impl Row {
    fn support(&self) -> u64 {
        self.positive | self.negative
    }

    fn cell(&self, column: usize) -> usize {
        self.at as usize + column
    }

    /// Whether the two bound one form from opposite sides.
    fn is_opposite_to(&self, other: &Self, cells: &[i64]) -> bool {
        (self.positive, self.negative) == (other.negative, other.positive) && self.is_multiple_of(other, -1, cells)
    }

    /// For rows whose signs agree with `sign`.
    fn is_multiple_of(&self, other: &Self, sign: i64, cells: &[i64]) -> bool {
        self.scaled == other.scaled
            && columns(self.scaled).all(|column| cells[self.cell(column)] == sign * cells[other.cell(column)])
    }
}

impl Matrix {
    pub fn new(width: usize, rows: usize) -> Self {
        Self { width, cells: vec![0; width * rows], used: 0, rows: Vec::with_capacity(rows) }
    }

    /// The columns that some row holds from below, and those held from above.
    pub fn held(&self) -> (u64, u64) {
        self.rows.iter().fold((0, 0), |(below, above), row| (below | row.positive, above | row.negative))
    }

    pub fn terms(&self, row: &Row) -> impl Iterator<Item = (usize, i64)> {
        columns(row.support()).map(|column| (column, self.cells[row.cell(column)]))
    }

    pub fn add(
        &mut self,
        terms: impl Iterator<Item = (usize, i64)>,
        constant: i128,
        marked: bool,
    ) -> Result<(), Infeasible> {
        let mut row = self.blank(constant, marked);
        terms.for_each(|(column, coefficient)| self.set(&mut row, column, coefficient));
        (row.sources, row.source_columns) = (1 << (self.rows.len() % 64), row.support());
        self.insert(row)
    }

    fn blank(&mut self, constant: i128, marked: bool) -> Row {
        let at = self.used;
        self.used += self.width;
        if self.used > self.cells.len() {
            self.cells.resize(2 * self.used, 0);
        }
        Row { constant, marked, at: at as u32, sources: 0, source_columns: 0, positive: 0, negative: 0, scaled: 0 }
    }

    fn set(&mut self, row: &mut Row, column: usize, coefficient: i64) {
        self.cells[row.cell(column)] = coefficient;
        row.positive |= u64::from(coefficient > 0) << column;
        row.negative |= u64::from(coefficient < 0) << column;
        row.scaled |= u64::from(coefficient.abs() > 1) << column;
    }

    fn insert(&mut self, mut row: Row) -> Result<(), Infeasible> {
        if row.support() == 0 {
            return if row.constant < 0 { Err(Infeasible) } else { Ok(()) };
        } else if row.scaled == row.support() {
            self.tighten(&mut row);
        }
        let mut parallel = None;
        for (index, old) in self.rows.iter().enumerate().filter(|(_, old)| old.support() == row.support()) {
            if old.positive == row.positive && old.is_multiple_of(&row, 1, &self.cells) {
                parallel = Some(index);
            } else if old.constant + row.constant < 0 && old.is_opposite_to(&row, &self.cells) {
                return Err(Infeasible);
            }
        }
        let Some(old) = parallel.map(|index| &mut self.rows[index]) else {
            if self.rows.len() < MAX_ROWS {
                self.rows.push(row);
            }
            return Ok(());
        };
        // The row that is kept must make all the sums that either would have.
        let (sources, source_columns) = (old.sources & row.sources, old.source_columns | row.source_columns);
        let marked = old.marked && (row.marked || row.constant > old.constant);
        *old =
            Row { sources, source_columns, ..if row.constant < old.constant { row } else { Row { marked, ..*old } } };
        Ok(())
    }

    fn tighten(&mut self, row: &mut Row) {
        let divisor = self.terms(row).fold(0, |divisor, term| gcd(divisor, term.1.into())) as i64;
        if divisor > 1 {
            let (constant, is_rounded) = match i64::try_from(row.constant) {
                Ok(small) => (small.div_euclid(divisor).into(), small % divisor != 0),
                Err(_) => (row.constant.div_euclid(divisor.into()), true),
            };
            // Once it is rounded, it says more than its sources.
            (row.constant, row.scaled, row.sources) = (constant, 0, if is_rounded { 0 } else { row.sources });
            for column in columns(row.support()) {
                self.set(row, column, self.cells[row.cell(column)] / divisor);
            }
        }
    }

    /// Adds the combination of two rows in which a column cancels, unless that overflows.
    fn add_sum(&mut self, low: &Row, high: &Row, cancelled: usize) -> Result<(), Infeasible> {
        let (rise, fall) = (i128::from(self.cells[low.cell(cancelled)]), -i128::from(self.cells[high.cell(cancelled)]));
        let constant = times(low.constant, fall).zip(times(high.constant, rise)).and_then(|(a, b)| a.checked_add(b));
        let Some(constant) = constant.filter(|sum| sum.unsigned_abs() < CONSTANT_LIMIT) else { return Ok(()) };
        let mut row = self.blank(constant, low.marked || high.marked);
        (row.sources, row.source_columns) = (low.sources | high.sources, low.source_columns | high.source_columns);
        for column in columns(low.support() | high.support()) {
            let sum =
                i128::from(self.cells[low.cell(column)]) * fall + i128::from(self.cells[high.cell(column)]) * rise;
            if sum.unsigned_abs() >= COEFFICIENT_LIMIT {
                return Ok(());
            }
            self.set(&mut row, column, sum as i64);
        }
        self.insert(row)
    }

    /// Projects out some columns. Once `spend` refuses a step, rows are dropped instead.
    pub fn eliminate(&mut self, eliminated: u64, spend: impl Fn(usize) -> bool) -> Result<(), Infeasible> {
        let (mut bounds, mut done) = (SmallVec::<[Row; 16]>::new(), 0);
        // A projection keeps its redundant rows, which may be the plainest or the only unmarked ones.
        let is_total = eliminated.count_ones() as usize == self.width;
        loop {
            let (positive, negative) = self.held();
            let (one_sided, two_sided) = ((positive ^ negative) & eliminated, positive & negative & eliminated);
            if one_sided != 0 {
                self.rows.retain(|row| row.support() & one_sided == 0);
                continue;
            }
            let Some((column, cost)) = self.cheapest(two_sided) else { return Ok(()) };
            let is_affordable = spend(self.rows.len() + cost);
            bounds.clear();
            self.rows.retain(|row| {
                let stays = row.support() >> column & 1 == 0;
                if is_affordable && !stays {
                    bounds.push(*row);
                }
                stays
            });
            done |= 1 << column;
            let lower = || bounds.iter().filter(|row| row.positive >> column & 1 == 1);
            let pairs = || {
                lower().flat_map(|low| {
                    bounds.iter().filter(|row| row.negative >> column & 1 == 1).map(move |high| (low, high))
                })
            };
            // With an equality, the other sums follow from those that substitute it.
            let is_equality = |(low, high): &(&Row, &Row)| {
                low.scaled >> column & 1 == 0 && low.constant == -high.constant && low.is_opposite_to(high, &self.cells)
            };
            let equality = (is_total && cost > 3).then(|| pairs().find(is_equality)).flatten();
            for (low, high) in pairs() {
                let is_redundant = match equality {
                    Some(equality) => low.at != equality.0.at && high.at != equality.1.at,
                    // Chernikov's rule: cancelling some columns never takes more than one row beyond their number.
                    None => {
                        let cancelled = (low.source_columns | high.source_columns) & done;
                        is_total && (low.sources | high.sources).count_ones() > cancelled.count_ones() + 1
                    }
                };
                if !is_redundant {
                    self.add_sum(low, high, column)?;
                }
            }
            if equality.is_some() {
                self.restart_sources();
            }
        }
    }

    /// Takes the present rows as the given ones.
    fn restart_sources(&mut self) {
        for (index, row) in self.rows.iter_mut().enumerate() {
            (row.sources, row.source_columns) = (1 << (index % 64), row.support());
        }
    }

    /// The column to eliminate next, and the rows that this makes: one that loses no integer information if
    /// possible, and then the cheapest.
    fn cheapest(&self, candidates: u64) -> Option<(usize, usize)> {
        let (mut lower, mut upper, mut scaled_lower, mut scaled_upper) = ([0u8; MAX_COLUMNS], [0u8; MAX_COLUMNS], 0, 0);
        for row in &self.rows {
            columns(row.positive & candidates).for_each(|column| lower[column] += 1);
            columns(row.negative & candidates).for_each(|column| upper[column] += 1);
            (scaled_lower, scaled_upper) =
                (scaled_lower | row.positive & row.scaled, scaled_upper | row.negative & row.scaled);
        }
        let costs = columns(candidates).map(|column| (column, usize::from(lower[column]) * usize::from(upper[column])));
        costs.min_by_key(|&(column, cost)| ((scaled_lower & scaled_upper) >> column & 1, cost))
    }
}
