//! Taking mirrors off the device, with all that was written to them.

use std::ops::Range;

use super::ranges::round_out;
use super::{GuestMemory, PAGE};
use crate::Result;
use crate::recorder::Recorder;

/// Past this many ranges that have moved, the page table is brought up to date between them too.
const MOST_MOVES: usize = 1 << 10;

impl GuestMemory {
    /// Comes before each piece of guest work, and keeps the mirrors within their budget.
    #[inline]
    pub fn begin_work(&mut self, recorder: &mut Recorder) -> Result<()> {
        if self.mirrors.size > self.budget {
            // Making more room than is needed spares the next mirrors the wait.
            self.evict(recorder, self.budget / 8 * 7)?;
        }
        self.mirrors.now += 1;
        Ok(())
    }

    /// Drops the least recently used mirrors until `bytes` are left, but none that the latest work uses.
    #[cold]
    fn evict(&mut self, recorder: &mut Recorder, bytes: u64) -> Result<()> {
        let surplus = self.mirrors.surplus(bytes);
        self.evicted += surplus.len() as u64;
        self.drop_mirrors(recorder, &surplus)
    }

    /// Between two pieces of work, frees every mirror and all that only waits for the GPU.
    pub fn free_device_memory(&mut self, recorder: &mut Recorder) -> Result<()> {
        self.mirrors.now += 1;
        self.evict(recorder, 0)?;
        self.drain(recorder)?;
        self.mirrors.spares = Default::default();
        recorder.tidy();
        Ok(())
    }

    /// Gives up what only mirrors have of whole pages. They get the guest's bytes again before their next use.
    pub fn discard(&mut self, pages: Range<u64>) {
        let kept: Vec<_> = self.mirrors.kept.within(&pages).collect();
        for (part, ()) in kept {
            self.mirrors.unload(&round_out(&part, PAGE));
            self.writes.touch(part);
        }
    }

    /// Whether the GPU may be using `range`, or owes it a write.
    pub fn is_placed(&self, range: &Range<u64>) -> bool {
        self.imports.overlaps(range) || self.mirrors.overlaps(range) || self.is_held(range)
    }

    /// Takes `range` off the device, because its mapping changes. If it is placed, the GPU must be idle.
    pub fn displace(&mut self, recorder: &mut Recorder, range: &Range<u64>) -> Result<()> {
        let mirrors: Vec<_> = self.mirrors.within(range).map(|(mirror, _)| mirror).collect();
        self.drop_mirrors(recorder, &mirrors)?;
        for moved in self.imports.remove(range).into_iter().chain([range.clone()]) {
            self.note_move(moved);
        }
        self.writes.touch(range.clone());
        Ok(())
    }

    fn drop_mirrors(&mut self, recorder: &mut Recorder, mirrors: &[Range<u64>]) -> Result<()> {
        let completed = recorder.completed();
        // All are claimed first, so that one wait serves them all.
        if mirrors.iter().filter(|mirror| self.claim(mirror, completed)).count() > 0 {
            self.drain(recorder)?;
        }
        for mirror in mirrors {
            self.mirrors.remove(mirror).into_iter().for_each(|buffer| recorder.discard(buffer));
            self.note_move(mirror.clone());
        }
        Ok(())
    }

    /// Notes that `range` has another place on the device, or none.
    pub(super) fn note_move(&mut self, range: Range<u64>) {
        for twin in self.aliases.twins(&range) {
            self.mirrors.doubt(&twin);
            self.moved.insert(twin);
        }
        self.moved.insert(range);
        self.moved.coarsen(MOST_MOVES, |(), ()| ());
        self.moves += 1;
    }
}
