//! Copies of guest memory in device memory.
//!
//! Beside each copy lies a shadow: what guest memory held when the two last agreed. A page that differs
//! from its shadow was written by the CPU. A byte of the copy that differs from it was written by the GPU,
//! and only such bytes go back, so that the CPU's writes to their neighbours survive.

use std::collections::VecDeque;
use std::ops::Range;

use puck_hardware::GuestAddress;
use puck_memory::{AddressSpace, HostMemory};

use super::ranges::{RangeSet, intersection, overlapping};
use super::{PAGE, mapped};
use crate::recorder::Recorder;
use crate::{Buffer, Location, Result, Span, Ticket};

struct Mirror {
    range: Range<u64>,
    buffer: Buffer,
    shadow: Vec<u8>,
}

impl Mirror {
    fn span(&self, address: u64) -> Span {
        self.buffer.span().at(address - self.range.start)
    }

    fn shadow(&mut self, range: &Range<u64>) -> &mut [u8] {
        &mut self.shadow[(range.start - self.range.start) as usize..(range.end - self.range.start) as usize]
    }
}

/// A range of one mirror that a batch wrote, copied to where the CPU can read them.
struct Readback {
    batch: Ticket,
    range: Range<u64>,
    buffer: Buffer,
}

/// Disjoint mirrors of whole pages. While a mirror exists, the GPU reaches its range in no other way.
#[derive(Default)]
pub(super) struct Mirrors {
    sorted: Vec<Mirror>,
    /// The pages that have been copied to the device.
    loaded: RangeSet,
    /// The pages that have been compared since the CPU last had a turn.
    pub unchanged: RangeSet,
    /// What the open batch may write.
    dirty: RangeSet,
    readbacks: VecDeque<Readback>,
    /// The bytes of all mirrors together.
    pub size: u64,
}

impl Mirrors {
    fn positions(&self, range: &Range<u64>) -> Range<usize> {
        overlapping(&self.sorted, range, |mirror| &mirror.range)
    }

    /// The mirrors that overlap `range`, each with its start on the device.
    pub fn within(
        &self,
        range: &Range<u64>,
    ) -> impl DoubleEndedIterator<Item = (Range<u64>, Span)> + use<'_> {
        self.sorted[self.positions(range)].iter().map(|mirror| (mirror.range.clone(), mirror.buffer.span()))
    }

    /// Puts one mirror in the place of those within `range`. No write to the range may be under way.
    pub fn create(&mut self, recorder: &mut Recorder, range: Range<u64>) -> Result<Span> {
        let size = range.end - range.start;
        let buffer = Buffer::new(&recorder.device, size, Location::Device)?;
        let shadow = bytemuck::try_zeroed_vec(size as usize).map_err(|()| crate::Error::OutOfMemory)?;
        self.remove(recorder, &range);
        self.size += size;
        let span = buffer.span();
        self.sorted.insert(self.positions(&range).start, Mirror { range, buffer, shadow });
        Ok(span)
    }

    /// Drops the mirrors that overlap `range`. No write to them may be under way.
    pub fn remove(&mut self, recorder: &mut Recorder, range: &Range<u64>) {
        for mirror in self.sorted.drain(self.positions(range)) {
            self.loaded.remove(&mirror.range);
            self.unchanged.remove(&mirror.range);
            self.size -= mirror.buffer.size;
            recorder.transient.defer(mirror.buffer);
        }
    }

    /// The first run of `pages`, which one mirror holds, that the device has no current copy of.
    pub fn first_stale(&mut self, space: &AddressSpace, pages: &Range<u64>) -> Option<Range<u64>> {
        let index = self.positions(pages).start;
        let mirror = &mut self.sorted[index];
        while let Some(gap) = self.unchanged.first_gap(pages) {
            let mut now = [0; PAGE as usize];
            let mut is_stale = |start: u64| {
                let page = start..start + PAGE;
                !self.loaded.overlaps(&page)
                    || space.read(GuestAddress::new(start), &mut now).is_ok() && now != *mirror.shadow(&page)
            };
            let mut starts = gap.clone().step_by(PAGE as usize);
            let start = starts.find(|&page| is_stale(page)).unwrap_or(gap.end);
            let end = starts.find(|&page| !is_stale(page)).unwrap_or(gap.end);
            self.unchanged.insert(gap.start..start);
            if start < end {
                return Some(start..end);
            }
        }
        None
    }

    /// Copies `pages`, which one mirror holds, to the device. No write to them may be under way.
    pub fn load(&mut self, recorder: &mut Recorder, space: &AddressSpace, pages: Range<u64>) -> Result<()> {
        let index = self.positions(&pages).start;
        let mirror = &mut self.sorted[index];
        self.loaded.remove(&pages);
        for piece in mapped(space, &pages) {
            space.read(GuestAddress::new(piece.start), mirror.shadow(&piece))?;
        }
        recorder.write(mirror.span(pages.start), mirror.shadow(&pages))?;
        self.loaded.insert(pages.clone());
        self.unchanged.insert(pages);
        Ok(())
    }

    /// Notes that the open batch may write whatever is mirrored of `range`, all of which is loaded.
    pub fn soil(&mut self, range: &Range<u64>) {
        for mirror in &self.sorted[self.positions(range)] {
            self.dirty.insert(intersection(&mirror.range, range));
        }
    }

    /// Ends the open batch with copies of all that it may have written.
    pub fn read_back(&mut self, recorder: &mut Recorder) -> Result<()> {
        while let Some((dirty, ())) = self.dirty.pop() {
            for mirror in &self.sorted[self.positions(&dirty)] {
                let range = intersection(&mirror.range, &dirty);
                let buffer = Buffer::new(&recorder.device, range.end - range.start, Location::Readback)?;
                recorder.copy(mirror.span(range.start), buffer.span(), buffer.size)?;
                self.readbacks.push_back(Readback { batch: recorder.next(), range, buffer });
            }
        }
        Ok(())
    }

    /// Brings the GPU's writes of the batches up to `completed` into guest memory.
    pub fn retire(&mut self, space: &AddressSpace, completed: Ticket) {
        let due = self.readbacks.partition_point(|readback| readback.batch <= completed);
        for Readback { range, mut buffer, .. } in self.readbacks.drain(..due) {
            let index = overlapping(&self.sorted, &range, |mirror| &mirror.range).start;
            for piece in space.mappings(range.clone()).filter_map(|mapping| mapping.clip(range.clone())) {
                let written = &buffer.bytes_mut()[(piece.address.get() - range.start) as usize..];
                merge(written, self.sorted[index].shadow(&piece.range()), &piece.memory);
            }
        }
    }
}

/// Stores each byte of `written` that differs from its shadow, and no other.
fn merge(written: &[u8], shadow: &mut [u8], guest: &HostMemory) {
    const BLOCK: usize = 32;
    assert_eq!(shadow.len() as u64, guest.size());
    for (block, (written, shadow)) in written.chunks(BLOCK).zip(shadow.chunks_mut(BLOCK)).enumerate() {
        let written = &written[..shadow.len()];
        if written == shadow {
            continue;
        }
        for (at, (&new, old)) in written.iter().zip(shadow).enumerate() {
            if new != std::mem::replace(old, new) {
                // SAFETY: the byte lies within `guest`, which is as long as the shadow.
                unsafe { guest.pointer().add(block * BLOCK + at).write_volatile(new) };
            }
        }
    }
}
