//! Changes what one load of the SCoP reads, to see what depends on it outside memory.

use super::value::{Data, Lane, Taint};

#[derive(Clone, Default)]
pub(in crate::verify) struct Tampering {
    mark: Taint,
    /// The bits to invert, from the most significant down.
    flip: u128,
    /// The address and the result of each load in the run that changed nothing.
    loads: Vec<(u64, Data)>,
    loads_made: usize,
}

impl Tampering {
    /// For another run, after one with the default.
    pub fn of(&self, mark: Taint, flip: u128) -> Self {
        Self { mark, flip, loads: self.loads.clone(), loads_made: 0 }
    }

    /// Summaries of the values that an address has been seen to hold, in turn.
    pub fn values_at(&self, address: u64) -> Vec<u128> {
        let own = self.loads.iter().filter(|load| load.0 == address);
        let mut values: Vec<_> = own.map(|load| Lane::summary(load.1.iter().copied()).bits).collect();
        values.dedup();
        values
    }

    /// The bits to invert in what the load with this mark reads.
    pub(super) fn flip(&self, mark: Taint) -> u128 {
        if mark == self.mark { self.flip } else { 0 }
    }

    /// Gives a load the result that it first had, so that no change reaches it through memory.
    pub(super) fn repeat(&mut self, address: u64, data: &mut Data) {
        match self.loads.get(self.loads_made) {
            Some((old, first)) if *old == address && first.len() == data.len() => data.clone_from(first),
            Some(_) => {}
            None => self.loads.push((address, data.clone())),
        }
        self.loads_made += 1;
    }
}
