//! Many short lists in two allocations.

use std::ops::{Index, Range};

/// A list for each key in `0..len`, stored end to end.
#[derive(Clone, Debug)]
pub(crate) struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    /// Asks `fill` to append each key's list in turn.
    pub fn build(len: usize, mut fill: impl FnMut(usize, &mut Vec<T>)) -> Self {
        let mut lists = Self { starts: Vec::with_capacity(len + 1), items: Vec::with_capacity(2 * len) };
        lists.starts.push(0);
        for key in 0..len {
            fill(key, &mut lists.items);
            lists.starts.push(lists.items.len() as u32);
        }
        lists
    }

    /// Sorts items by their keys. Each list keeps the order in which its items came.
    pub fn group(len: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        // Counts sit two places late, so that filling moves each start into its own place.
        let mut starts = vec![0; len + 2];
        pairs.clone().for_each(|(key, _)| starts[key + 2] += 1);
        for key in 2..starts.len() {
            starts[key] += starts[key - 1];
        }
        let mut items = pairs.clone().next().map_or(Vec::new(), |(_, item)| vec![item; starts[len + 1] as usize]);
        pairs.for_each(|(key, item)| {
            items[starts[key + 1] as usize] = item;
            starts[key + 1] += 1;
        });
        starts.pop();
        Self { starts, items }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// The lists of consecutive keys, as one.
    pub fn joined(&self, keys: Range<usize>) -> &[T] {
        &self.items[self.starts[keys.start] as usize..self.starts[keys.end] as usize]
    }

    /// Every item with its key.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, T)> + Clone {
        (0..self.len()).flat_map(|key| self[key].iter().map(move |&item| (key, item)))
    }
}

impl<T: Copy> Index<usize> for Lists<T> {
    type Output = [T];

    fn index(&self, key: usize) -> &[T] {
        self.joined(key..key + 1)
    }
}
