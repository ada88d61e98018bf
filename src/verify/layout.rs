//! Where the elements of an array lie.

use std::rc::Rc;

use rustc_hash::FxHashMap;

/// An address that no object has.
const NOWHERE: u64 = 0;

#[derive(Clone)]
pub(super) struct Layout {
    start: Start,
    /// Those of the dimensions that follow the row's, if the array has rows.
    strides: Vec<i128>,
    pub element_size: u64,
}

#[derive(Clone)]
enum Start {
    Base(u64),
    Rows(Rc<Rows>),
}

/// Rows behind pointers, as far as a run has loaded them.
struct Rows {
    pointers: Layout,
    /// The start of each row, by the address of its pointer.
    starts: FxHashMap<u64, u64>,
    /// The same pairs reversed, in order.
    by_start: Vec<(u64, u64)>,
}

/// A weighted sum of an element's subscripts, with its inclusive bounds.
pub(super) type Window = (Vec<i128>, i128, i128);

impl Layout {
    pub fn flat(base: u64, strides: Vec<i128>, element_size: u64) -> Self {
        Self { start: Start::Base(base), strides, element_size }
    }

    /// The same dimensions behind pointers. `starts` has the values of those that are known, by their addresses.
    pub fn behind(&self, pointers: Self, starts: FxHashMap<u64, u64>) -> Self {
        let mut by_start: Vec<_> = starts.iter().map(|(&pointer, &start)| (start, pointer)).collect();
        by_start.sort_unstable();
        Self { start: Start::Rows(Rc::new(Rows { pointers, starts, by_start })), ..self.clone() }
    }

    /// How many subscripts choose the row.
    pub fn row_rank(&self) -> usize {
        match &self.start {
            Start::Base(_) => 0,
            Start::Rows(rows) => rows.pointers.row_rank() + rows.pointers.strides.len(),
        }
    }

    /// `None` for an array behind pointers.
    pub fn base(&self) -> Option<u64> {
        if let Start::Base(base) = self.start { Some(base) } else { None }
    }

    pub fn address(&self, element: &[i128]) -> u64 {
        let (row, rest) = element.split_at(self.row_rank().min(element.len()));
        let start = match &self.start {
            Start::Base(base) => *base,
            Start::Rows(rows) => rows.starts.get(&rows.pointers.address(row)).copied().unwrap_or(NOWHERE),
        };
        let offsets = rest.iter().zip(&self.strides).map(|(&index, &stride)| index.wrapping_mul(stride) as u64);
        offsets.fold(start, u64::wrapping_add)
    }

    /// The bytes to `address` from the base, or from the start of the nearest row.
    pub fn offset(&self, address: u64) -> i64 {
        let start = match &self.start {
            Start::Base(base) => *base,
            Start::Rows(rows) => {
                let next = rows.by_start.partition_point(|&(start, _)| start < address);
                let around = rows.by_start.iter().skip(next.saturating_sub(1)).take(2).map(|&(start, _)| start);
                around.min_by_key(|start| start.abs_diff(address)).unwrap_or(NOWHERE)
            }
        };
        address.wrapping_sub(start) as i64
    }

    /// How far off an address lies, in steps that no object spans.
    pub fn distance(&self, address: u64) -> u64 {
        self.offset(address).unsigned_abs() >> 32
    }

    /// Whether the element is so far from the base that its address wraps, or lies in a row that is not known.
    pub fn is_out_of_reach(&self, element: &[i128]) -> bool {
        let (row, rest) = element.split_at(self.row_rank().min(element.len()));
        rest.iter().zip(&self.strides).any(|(index, &stride)| i64::try_from(index.saturating_mul(stride)).is_err())
            || matches!(&self.start, Start::Rows(rows) if !rows.starts.contains_key(&rows.pointers.address(row)))
    }

    /// An element holds the byte at `address` if it lies in all windows of one of these lists.
    pub fn windows(&self, address: u64) -> Vec<Vec<Window>> {
        let own = |start: u64| {
            let offset = i128::from(address.wrapping_sub(start) as i64);
            let weights = std::iter::repeat_n(0, self.row_rank()).chain(self.strides.iter().copied());
            (weights.collect(), offset + 1 - i128::from(self.element_size), offset)
        };
        match &self.start {
            Start::Base(base) => vec![vec![own(*base)]],
            Start::Rows(rows) => {
                let nearest = self.offset(address).unsigned_abs() >> 32;
                let near = rows.by_start.iter().filter(|(start, _)| start.abs_diff(address) >> 32 <= nearest);
                let lists = |&(start, pointer): &(u64, u64)| {
                    rows.pointers.windows(pointer).into_iter().map(move |list| [list, vec![own(start)]].concat())
                };
                near.flat_map(lists).collect()
            }
        }
    }
}
