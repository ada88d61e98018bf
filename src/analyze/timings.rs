//! The time that each phase of an analysis takes.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

const PHASE_NAMES: [&str; 5] = ["control flow", "normalise", "detect", "model", "explain"];

/// Indexes [`PHASE_NAMES`].
#[derive(Clone, Copy, Debug)]
pub(super) enum Phase {
    ControlFlow,
    Normalize,
    Detect,
    Model,
    Explain,
}

/// The time spent in each phase of an analysis, summed over all threads.
#[derive(Debug, Default)]
pub struct Timings {
    nanoseconds: [AtomicU64; PHASE_NAMES.len()],
}

impl Timings {
    /// Each phase's name and time, in the order in which a function passes through them.
    pub fn phases(&self) -> Vec<(&'static str, Duration)> {
        let times = self.nanoseconds.iter().map(|total| Duration::from_nanos(total.load(Ordering::Relaxed)));
        PHASE_NAMES.into_iter().zip(times).collect()
    }

    pub(super) fn measure<T>(&self, phase: Phase, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.nanoseconds[phase as usize].fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
        result
    }
}
