//! Noticing that the bytes behind a cached image or shader have changed.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use puck_memory::Access;

use super::{GuestMemory, mapped};
use crate::Ticket;

/// What a watched range held, as the CPU sees it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contents {
    Hash(u64),
    /// The watcher's own write is on its way. The hash is taken when it lands.
    Landing,
    /// No hash was taken, so any turn of the CPU counts as a write.
    Unknown,
}

pub(super) type Shared = Arc<Mutex<Contents>>;

/// A range of guest memory as it was at one time.
pub struct Watch {
    range: Range<u64>,
    contents: Shared,
    /// The range is known to be unchanged up to this time.
    checked: u64,
    changed: bool,
}

impl GuestMemory {
    pub fn watch(&self, range: Range<u64>, completed: Ticket) -> Watch {
        self.cpu.restrict(&range, Access::Read);
        // A write by the CPU could not be told from another's that is on its way.
        let is_moving =
            self.watched(&range).any(|part| self.writes.under_way(&part, completed) || self.is_held(&part));
        let contents = if is_moving { Contents::Unknown } else { Contents::Hash(self.hash(&range)) };
        self.watch_from(range, contents)
    }

    /// Watches a range whose copy is about to be written, so that a hash would be wasted.
    pub fn watch_briefly(&self, range: Range<u64>) -> Watch {
        self.cpu.restrict(&range, Access::Read);
        let is_announced = self.cpu.unwritten.covers(&range);
        self.watch_from(range, if is_announced { Contents::Hash(0) } else { Contents::Unknown })
    }

    /// Watches a range that the caller has just written in `batch`.
    pub fn watch_own_write(&mut self, range: Range<u64>, batch: Ticket) -> Watch {
        self.cpu.restrict(&range, Access::Read);
        let watch = self.watch_from(range.clone(), Contents::Landing);
        self.landings.push_back((batch, range, Arc::clone(&watch.contents)));
        watch
    }

    fn watch_from(&self, range: Range<u64>, contents: Contents) -> Watch {
        Watch {
            range,
            contents: Arc::new(Mutex::new(contents)),
            checked: self.writes.clock(),
            changed: false,
        }
    }

    #[inline]
    pub fn changed(&self, watch: &mut Watch) -> bool {
        let now = self.writes.clock();
        if !watch.changed && watch.checked != now {
            let by_cpu = || watch.checked < self.cpu_turn && self.differs(watch);
            watch.changed = self.writes.since(&watch.range, watch.checked) || by_cpu();
            watch.checked = now;
        }
        watch.changed
    }

    fn differs(&self, watch: &Watch) -> bool {
        match *watch.contents.lock() {
            Contents::Hash(hash) => {
                hash != self.digests.at_turn(&watch.range, self.cpu_turn, || self.hash(&watch.range))
            }
            Contents::Landing => false,
            Contents::Unknown => true,
        }
    }

    /// Hashes what has landed, before any fence tells the CPU that it may write there.
    pub(super) fn hash_landings(&mut self, completed: Ticket) {
        let due = self.landings.partition_point(|(batch, ..)| *batch <= completed);
        for (_, range, contents) in self.landings.range(..due) {
            if Arc::strong_count(contents) > 1 {
                *contents.lock() = Contents::Hash(self.hash(range));
            }
        }
        self.landings.drain(..due);
    }

    /// The parts of `range` that the CPU may write unannounced.
    fn watched(&self, range: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
        self.cpu.unwritten.parts(range).filter_map(|(part, unwritten)| unwritten.is_none().then_some(part))
    }

    fn hash(&self, range: &Range<u64>) -> u64 {
        let parts = self.watched(range).flat_map(|part| mapped(&self.space, &part));
        parts.fold(0, |total, part| total.wrapping_add(self.digests.of(&self.space, part)))
    }
}
