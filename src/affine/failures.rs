//! Remembers the systems in which elimination found no contradiction, as many of them come up again.
//!
//! It keeps only hashes. A collision leaves a contradiction unseen, which the prover is always free to do.

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rustc_hash::FxHasher;

use super::Linear;

const SLOTS: usize = 512;

/// Atomic only so that a finished model can be shared.
#[derive(Debug, Default)]
pub(super) struct FailedProofs {
    hashes: OnceLock<Box<[AtomicU32]>>,
    /// Changes with each fact that is learnt, since a proof may then succeed.
    epoch: u64,
}

/// A copy may have more steps to spend, so it starts afresh.
impl Clone for FailedProofs {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl FailedProofs {
    pub fn forget(&mut self) {
        self.epoch += 1;
    }

    /// Runs `prove`, unless it has failed for these constraints.
    pub fn attempt(&self, constraints: &[&Linear], is_extreme: bool, prove: impl FnOnce() -> bool) -> bool {
        let mut hasher = FxHasher::with_seed(1);
        (self.epoch, is_extreme).hash(&mut hasher);
        constraints.iter().for_each(|constraint| (constraint.terms(), constraint.constant).hash(&mut hasher));
        let hashes = self.hashes.get_or_init(|| std::iter::repeat_with(AtomicU32::default).take(SLOTS).collect());
        let (hash, slot) = ((hasher.finish() >> 32) as u32, &hashes[hasher.finish() as usize % SLOTS]);
        slot.load(Relaxed) != hash && {
            let is_proven = prove();
            if !is_proven {
                slot.store(hash, Relaxed);
            }
            is_proven
        }
    }
}
