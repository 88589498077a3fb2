//! The pages on which the frontend's CPU faults.
//!
//! A page that the device has a copy of is made read-only, so that a write announces itself. A page whose
//! newest bytes are only on the device is made unreadable, so that they are fetched when the CPU wants them.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use puck_hardware::GuestAddress;
use puck_memory::{Access, AddressSpace, Mapping};

use super::PAGE;
use super::ranges::{RangeMap, RangeSet, round_out};

/// The part of fault handling that needs no GPU. Clones share their state, and any thread may use them.
#[derive(Clone, Default)]
pub struct Guards(Arc<Mutex<Pages>>);

#[derive(Default)]
struct Pages {
    guarded: AddressSpace,
    /// What the CPU may do, where that is not everything.
    restricted: RangeMap<Access>,
    /// The pages that the CPU was let write, and that the back end has not heard of.
    written: RangeSet,
}

impl Pages {
    /// Gives `access` to those guarded pages of `range` whose present access `is_chosen`. Returns those.
    fn set(
        &mut self,
        range: &Range<u64>,
        access: Access,
        is_chosen: impl Fn(Access) -> bool,
    ) -> Vec<Range<u64>> {
        let pages = round_out(range, PAGE);
        let chosen = self.restricted.parts(&pages).filter(|(_, now)| is_chosen(now.unwrap_or_default()));
        let pieces: Vec<Mapping> = chosen.flat_map(|(part, _)| self.guarded.pieces(part)).collect();
        for piece in &pieces {
            piece.memory.guard().inspect(|guard| guard.allow(piece.address, piece.memory.size(), access));
            match access {
                Access::ReadWrite => self.restricted.remove(&piece.range()),
                _ => self.restricted.set(piece.range(), access),
            }
        }
        pieces.iter().map(Mapping::range).collect()
    }
}

impl Guards {
    /// Lets the CPU write a range, and says whether that was all there was to do about a fault in it.
    pub fn allow_writes(&self, address: GuestAddress, size: u64) -> bool {
        let (mut pages, range) = (self.0.lock(), super::range(address, size));
        let lifted = pages.set(&range, Access::ReadWrite, |now| now == Access::Read);
        let is_done = !lifted.is_empty() && !pages.restricted.overlaps(&range);
        lifted.into_iter().for_each(|range| pages.written.insert(range));
        is_done
    }

    /// Has the CPU fault on whatever `access` does not allow.
    pub(super) fn restrict(&self, range: &Range<u64>, access: Access) {
        self.0.lock().set(range, access, |now| now > access);
    }

    /// Has the CPU fault on any access. Returns whether the back end has heard of all its writes there.
    pub(super) fn seal(&self, range: &Range<u64>) -> bool {
        let mut pages = self.0.lock();
        pages.set(range, Access::None, |now| now > Access::None);
        !pages.written.overlaps(range)
    }

    /// Lets the CPU read pages that hold their newest bytes.
    pub(super) fn allow_reads(&self, range: &Range<u64>) {
        self.0.lock().set(range, Access::Read, |now| now == Access::None);
    }

    /// The whole runs of unreadable pages that reach into `range`.
    pub(super) fn unreadable(&self, range: &Range<u64>) -> Vec<Range<u64>> {
        let pages = self.0.lock();
        let runs = pages.restricted.touching(range).filter(|(_, access)| *access == Access::None);
        runs.map(|(run, _)| run.clone()).collect()
    }

    pub(super) fn take_written(&self) -> RangeSet {
        std::mem::take(&mut self.0.lock().written)
    }

    pub(super) fn add(&self, piece: Mapping) {
        // It is mapped in the guest's space, so it fits here, where `remove` has made room.
        let _ = self.0.lock().guarded.map(piece.address, piece.memory);
    }

    /// Stops guarding whole pages, and lets the CPU do anything to them.
    pub(super) fn remove(&self, range: &Range<u64>) {
        let mut pages = self.0.lock();
        pages.set(range, Access::ReadWrite, |now| now != Access::ReadWrite);
        let _ = pages.guarded.unmap(GuestAddress::new(range.start), range.end - range.start);
    }
}
