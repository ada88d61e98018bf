//! Fourier-Motzkin elimination with integer tightening, on a dense matrix.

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
    at: usize,
    positive: u64,
    negative: u64,
    /// The columns whose coefficient is neither 0, 1 nor -1.
    scaled: u64,
}

pub(super) struct Matrix {
    width: usize,
    cells: Vec<i64>,
    pub rows: Vec<Row>,
}

fn columns(mut mask: u64) -> impl Iterator<Item = usize> {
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
}

impl Matrix {
    pub fn new(width: usize, rows: usize) -> Self {
        Self { width, cells: Vec::with_capacity(2 * width * rows), rows: Vec::with_capacity(rows + 8) }
    }

    pub fn terms(&self, row: &Row) -> impl Iterator<Item = (usize, i64)> {
        columns(row.support()).map(|column| (column, self.cells[row.at + column]))
    }

    pub fn add(
        &mut self,
        terms: impl Iterator<Item = (usize, i64)>,
        constant: i128,
        marked: bool,
    ) -> Result<(), Infeasible> {
        let mut row = self.blank(constant, marked);
        terms.for_each(|(column, coefficient)| self.set(&mut row, column, coefficient));
        self.insert(row)
    }

    fn blank(&mut self, constant: i128, marked: bool) -> Row {
        let at = self.cells.len();
        self.cells.resize(at + self.width, 0);
        Row { constant, marked, at, positive: 0, negative: 0, scaled: 0 }
    }

    fn set(&mut self, row: &mut Row, column: usize, coefficient: i64) {
        self.cells[row.at + column] = coefficient;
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
        let cells = &self.cells;
        let is_multiple = |old: &Row, sign: i64| {
            old.scaled == row.scaled
                && columns(row.scaled).all(|column| cells[old.at + column] == sign * cells[row.at + column])
        };
        let mut parallel = None;
        for (index, old) in self.rows.iter().enumerate().filter(|(_, old)| old.support() == row.support()) {
            if old.positive == row.positive && is_multiple(old, 1) {
                parallel = Some(index);
            } else if old.positive == row.negative && old.constant + row.constant < 0 && is_multiple(old, -1) {
                return Err(Infeasible);
            }
        }
        match parallel.map(|index| &mut self.rows[index]) {
            Some(old) if row.constant < old.constant => *old = row,
            Some(old) => old.marked &= row.marked || row.constant > old.constant,
            None => self.rows.extend((self.rows.len() < MAX_ROWS).then_some(row)),
        }
        Ok(())
    }

    fn tighten(&mut self, row: &mut Row) {
        let divisor = self.terms(row).fold(0, |divisor, term| gcd(divisor, term.1.into())) as i64;
        if divisor > 1 {
            (row.constant, row.scaled) = (row.constant.div_euclid(divisor.into()), 0);
            for column in columns(row.support()) {
                self.set(row, column, self.cells[row.at + column] / divisor);
            }
        }
    }

    /// Adds the combination of two rows in which a column cancels, unless that overflows.
    fn add_sum(&mut self, low: &Row, high: &Row, cancelled: usize) -> Result<(), Infeasible> {
        let (rise, fall) = (i128::from(self.cells[low.at + cancelled]), -i128::from(self.cells[high.at + cancelled]));
        let constant = times(low.constant, fall).zip(times(high.constant, rise)).and_then(|(a, b)| a.checked_add(b));
        let Some(constant) = constant.filter(|sum| sum.unsigned_abs() < CONSTANT_LIMIT) else { return Ok(()) };
        let mut row = self.blank(constant, low.marked || high.marked);
        for column in columns(low.support() | high.support()) {
            let sum = i128::from(self.cells[low.at + column]) * fall + i128::from(self.cells[high.at + column]) * rise;
            if sum.unsigned_abs() >= COEFFICIENT_LIMIT {
                return Ok(());
            }
            self.set(&mut row, column, sum as i64);
        }
        self.insert(row)
    }

    /// Projects out some columns. Once `spend` refuses a step, rows are dropped instead.
    pub fn eliminate(&mut self, eliminated: u64, spend: impl Fn(usize) -> bool) -> Result<(), Infeasible> {
        let mut bounds = Vec::new();
        loop {
            let (positive, negative) =
                self.rows.iter().fold((0, 0), |(p, n), row| (p | row.positive, n | row.negative));
            let (one_sided, two_sided) = ((positive ^ negative) & eliminated, positive & negative & eliminated);
            if one_sided != 0 {
                self.rows.retain(|row| row.support() & one_sided == 0);
                continue;
            }
            let Some((column, cost)) = self.cheapest(two_sided) else { return Ok(()) };
            let is_affordable = spend(self.rows.len() + cost);
            bounds.clear();
            self.rows.retain(|row| {
                bounds.extend((is_affordable && row.support() >> column & 1 == 1).then_some(*row));
                row.support() >> column & 1 == 0
            });
            for low in bounds.iter().filter(|row| row.positive >> column & 1 == 1) {
                for high in bounds.iter().filter(|row| row.negative >> column & 1 == 1) {
                    self.add_sum(low, high, column)?;
                }
            }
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
