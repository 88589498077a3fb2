//! What the GPU has written, and when.

use std::ops::Range;

use super::ranges::{RangeMap, RangeSet, round_out};
use super::{EVERYTHING, PAGE};
use crate::Ticket;

/// Past this many ranges with a time of their own, neighbours share the later one. That makes some views
/// stale that are not.
const MOST_TIMES: usize = 1 << 14;

/// The GPU's writes to guest memory.
#[derive(Default)]
pub(super) struct Writes {
    /// Counts the events after which a cached view of guest memory may be stale.
    clock: u64,
    /// The time of the last write to each address.
    times: RangeMap<u64>,
    /// The last batch that writes each address, until that has run.
    batches: RangeMap<Ticket>,
    newest: Ticket,
    retired: Ticket,
    /// What shaders wrote since the guest's last barrier. The guest cannot count on seeing it yet.
    unordered: RangeSet,
    /// Whether one of those shaders wrote through the page table.
    pub anywhere: bool,
    /// The pages that were mapped with zeros, and that nothing has written since.
    pub zeros: RangeSet,
}

impl Writes {
    pub fn clock(&self) -> u64 {
        self.clock
    }

    pub fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    /// Makes cached views of `range` stale.
    pub fn touch(&mut self, range: Range<u64>) {
        let now = self.tick();
        self.zeros.remove(&round_out(&range, PAGE));
        self.times.set(range, now);
        self.times.coarsen(MOST_TIMES, u64::max);
    }

    /// Notes a write that all later work must see.
    pub fn ordered(&mut self, range: Range<u64>, batch: Ticket) {
        self.in_batch(range.clone(), batch);
        self.touch(range);
    }

    /// Notes that `batch` makes a write which cached views already know of.
    pub fn in_batch(&mut self, range: Range<u64>, batch: Ticket) {
        self.batches.set(range, batch);
        self.newest = self.newest.max(batch);
    }

    /// Notes a write that later work must see only after a barrier.
    pub fn unordered(&mut self, range: Range<u64>) {
        self.zeros.remove(&round_out(&range, PAGE));
        if range == EVERYTHING { self.anywhere = true } else { self.unordered.insert(range) }
    }

    /// Whether a shader has written a buffer in `range` since the last barrier.
    pub fn is_unordered(&self, range: &Range<u64>) -> bool {
        self.unordered.overlaps(range)
    }

    /// Time passes even if no buffer was written, since a plan may read what was drawn to an image.
    pub fn barrier(&mut self, batch: Ticket) {
        self.tick();
        while let Some((range, ())) = self.unordered.pop() {
            self.ordered(range, batch);
        }
        if std::mem::take(&mut self.anywhere) {
            self.ordered(EVERYTHING, batch);
        }
    }

    pub fn since(&self, range: &Range<u64>, time: u64) -> bool {
        self.times.within(range).any(|(_, written)| written > time)
    }

    pub fn any_since(&self, set: &RangeSet, time: u64) -> bool {
        self.times.has_any(set, |written| written > time)
    }

    /// The parts of `range` that a write which the guest has ordered is still on its way to.
    pub fn pending(&self, range: &Range<u64>, completed: Ticket) -> impl Iterator<Item = Range<u64>> {
        self.batches.within(range).filter(move |(_, batch)| *batch > completed).map(|(part, _)| part)
    }

    /// The last batch that brings such a write, or else one that has run.
    pub fn last_batch(&self, range: &Range<u64>) -> Ticket {
        self.batches.within(range).map(|(_, batch)| batch).max().unwrap_or_default()
    }

    /// Whether a write that the guest has ordered is still on its way to `range`.
    pub fn awaited(&self, range: &Range<u64>, completed: Ticket) -> bool {
        self.pending(range, completed).next().is_some()
    }

    /// Whether any write is still on its way to `range`.
    pub fn under_way(&self, range: &Range<u64>, completed: Ticket) -> bool {
        self.anywhere || self.is_unordered(range) || self.awaited(range, completed)
    }

    pub fn retire(&mut self, completed: Ticket) {
        if completed >= self.newest {
            self.batches.clear();
        } else if completed > self.retired {
            self.batches.keep(|batch| batch > completed);
        }
        self.retired = completed;
    }
}
