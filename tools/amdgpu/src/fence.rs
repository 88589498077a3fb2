//! Fences. A ring completes its submissions in order, so any set of them is one count for each ring.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

/// How many submissions of one ring are done.
#[derive(Default)]
pub struct Progress {
    done: Mutex<u64>,
    advanced: Condvar,
}

impl Progress {
    /// Whoever asks this ring sees the new count and the effect of `together` as one step.
    pub fn advance_to(&self, sequence: u64, together: impl FnOnce()) {
        let mut done = self.done.lock();
        together();
        *done = sequence;
        self.advanced.notify_all();
    }

    fn has_reached(&self, sequence: u64) -> bool {
        *self.done.lock() >= sequence
    }

    pub fn wait_for(&self, sequence: u64) {
        self.advanced.wait_while(&mut self.done.lock(), |done| *done < sequence);
    }
}

/// Signals when some submissions are all done. The default fence has signalled.
#[derive(Clone, Default)]
pub struct Fence(SmallVec<[(Arc<Progress>, u64); 2]>);

impl Fence {
    pub fn new(ring: &Arc<Progress>, sequence: u64) -> Self {
        Self([(ring.clone(), sequence)].into_iter().collect())
    }

    pub fn is_signalled(&self) -> bool {
        self.0.iter().all(|(ring, sequence)| ring.has_reached(*sequence))
    }

    /// Makes this fence wait for `other` too.
    pub fn include(&mut self, other: &Self) {
        for (ring, sequence) in &other.0 {
            match self.0.iter_mut().find(|(ours, _)| Arc::ptr_eq(ours, ring)) {
                Some((_, ours)) => *ours = (*ours).max(*sequence),
                None => self.0.push((ring.clone(), *sequence)),
            }
        }
        self.0.retain(|(ring, sequence)| !ring.has_reached(*sequence));
    }

    /// Blocks until the submissions of all rings but `own` are done; a ring keeps its own order.
    pub fn wait_for_other_rings(&self, own: &Arc<Progress>) {
        for (ring, sequence) in self.0.iter().filter(|(ring, _)| !Arc::ptr_eq(ring, own)) {
            ring.wait_for(*sequence);
        }
    }
}
