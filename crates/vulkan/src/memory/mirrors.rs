//! Copies of guest memory in device memory.
//!
//! Beside each copy lies a shadow: what guest memory held when the two last agreed. A page that differs
//! from its shadow was written by the CPU. A byte of the copy that differs from it was written by the GPU,
//! and only such bytes go back, so that the CPU's writes to their neighbours survive.

use std::collections::VecDeque;
use std::ops::Range;

use puck_hardware::GuestAddress;
use puck_memory::{Access, AddressSpace, Sorted};

use super::cpu::Cpu;
use super::merge::merge;
use super::ranges::{RangeSet, intersection, round_out};
use super::shares::{in_shares, is_long};
use super::writes::Writes;
use super::{EVERYTHING, MIRROR_UNIT, PAGE, mapped, offsets};
use crate::device::Spares;
use crate::recorder::Recorder;
use crate::{Buffer, Location, Result, Span, Ticket};

/// Past this many bytes, the ranges that packets and plans have waited for are forgotten.
const MOST_WANTED: u64 = 4 << 20;

struct Mirror {
    range: Range<u64>,
    /// The box keeps short what an insertion has to move.
    buffer: Box<Buffer>,
    shadow: Vec<u8>,
    /// The last piece of work that used it.
    used: u64,
}

impl Mirror {
    fn span(&self, address: u64) -> Span {
        self.buffer.span().at(address - self.range.start)
    }

    fn shadow(&mut self, range: &Range<u64>) -> &mut [u8] {
        &mut self.shadow[offsets(range, self.range.start)]
    }

    /// Whether the page at `start` differs from its shadow. `now` is room for its bytes.
    fn is_changed(&self, space: &AddressSpace, start: u64, now: &mut [u8; PAGE as usize]) -> bool {
        space.read(GuestAddress::new(start), now).is_ok()
            && *now != self.shadow[offsets(&(start..start + PAGE), self.range.start)]
    }

    /// Returns whether the pages hold only zeros.
    fn copy_to_shadow(&mut self, space: &AddressSpace, pages: &Range<u64>) -> Result<bool> {
        let mut is_zero = true;
        for start in mapped(space, pages).flat_map(|piece| piece.step_by(PAGE as usize)) {
            let mut now = [0; PAGE as usize];
            space.read(GuestAddress::new(start), &mut now)?;
            is_zero &= now == [0; PAGE as usize];
            // A page of the shadow that is never written takes no memory.
            let shadow = self.shadow(&(start..start + PAGE));
            if *shadow != now {
                shadow.copy_from_slice(&now);
            }
        }
        Ok(is_zero)
    }
}

/// A range of one mirror that a batch wrote, copied to where the CPU can read it.
struct Readback {
    batch: Ticket,
    range: Range<u64>,
    buffer: Buffer,
}

/// Disjoint mirrors of whole pages. While a mirror exists, the GPU reaches its range in no other way.
#[derive(Default)]
pub(super) struct Mirrors {
    sorted: Sorted<Mirror>,
    /// The pages that have been copied to the device.
    loaded: RangeSet,
    /// The pages that have been compared since the CPU could last write them unannounced.
    unchanged: RangeSet,
    /// Whether that is all of them.
    pub are_current: bool,
    /// The pages that the open batch uploads.
    uploading: RangeSet,
    /// What the open batch ends by reading back.
    dirty: RangeSet,
    /// What the GPU may have written and nobody has asked for. The CPU cannot read it unannounced.
    pub kept: RangeSet,
    /// What was kept, and is on its way to guest memory with the open batch.
    demanded: RangeSet,
    /// What packets and plans have waited for. They will probably read it again, so it is not kept.
    wanted: RangeSet,
    readbacks: VecDeque<Readback>,
    pub spares: Spares,
    /// The bytes of all mirrors together.
    pub size: u64,
    /// Counts the pieces of guest work.
    pub now: u64,
    /// The last of them that used every mirror.
    pub all_used: Option<u64>,
    /// The bytes that have been compared with their shadows, and that have been read back.
    pub compared: u64,
    pub read_back: u64,
}

/// The mirror that holds `pages`.
fn holder<'a>(sorted: &'a mut Sorted<Mirror>, pages: &Range<u64>) -> &'a mut Mirror {
    sorted.first_after_mut(pages.start).expect("a mirror holds the pages")
}

impl Mirrors {
    /// The mirrors that overlap `range`, each with its start on the device.
    pub fn within(&self, range: &Range<u64>) -> impl Iterator<Item = (Range<u64>, Span)> + use<'_> {
        self.sorted.touching(range).map(|(range, mirror)| (range.clone(), mirror.buffer.span()))
    }

    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        self.sorted.overlaps(range)
    }

    /// The least recently used mirrors, without which `bytes` are left. The latest work keeps its own.
    pub fn surplus(&self, bytes: u64) -> Vec<Range<u64>> {
        if self.all_used == Some(self.now) {
            return Vec::new();
        }
        let mut idle: Vec<&Mirror> =
            self.sorted.iter().map(|it| &it.1).filter(|mirror| mirror.used != self.now).collect();
        idle.sort_by_key(|mirror| mirror.used);
        let mut left = self.size;
        let is_needless = |mirror: &&Mirror| {
            let before = left;
            left -= mirror.buffer.size;
            before > bytes
        };
        idle.into_iter().take_while(is_needless).map(|mirror| mirror.range.clone()).collect()
    }

    /// Puts one mirror in the place of those within `range`. No write to the range may be under way.
    pub fn create(&mut self, recorder: &mut Recorder, range: Range<u64>) -> Result<Span> {
        let size = range.end - range.start;
        let buffer = Buffer::new(&recorder.device, size, Location::Device)?;
        recorder.device.name(buffer.span().buffer, format_args!("copy of {range:#x?}"));
        let shadow = bytemuck::try_zeroed_vec(size as usize).map_err(|()| crate::Error::OutOfMemory)?;
        // The work in hand may yet record reads of the old ones.
        recorder.transient.defer(self.remove(&range));
        self.size += size;
        self.are_current = false;
        let span = buffer.span();
        self.sorted.insert(range.clone(), Mirror { range, buffer: Box::new(buffer), shadow, used: self.now });
        Ok(span)
    }

    /// Gives up the mirrors that overlap `range`. No write to them may be under way.
    pub fn remove(&mut self, range: &Range<u64>) -> Vec<Buffer> {
        let mut buffers = Vec::new();
        self.sorted.splice(range, [], |(_, mirror)| {
            self.loaded.remove(&mirror.range);
            self.unchanged.remove(&mirror.range);
            self.wanted.remove(&mirror.range);
            self.size -= mirror.buffer.size;
            buffers.push(*mirror.buffer);
        });
        buffers
    }

    /// Has the pages of `range` compared before they are used again.
    pub fn doubt(&mut self, range: &Range<u64>) {
        self.are_current &= !self.overlaps(range);
        self.unchanged.remove(&round_out(range, PAGE));
    }

    /// Forgets what the device has of whole pages.
    pub fn unload(&mut self, pages: &Range<u64>) {
        self.kept.remove(pages);
        self.loaded.remove(pages);
        self.doubt(pages);
    }

    /// Has all pages that are not `trusted` compared before they are used again.
    pub fn doubt_all_but(&mut self, trusted: &RangeSet) {
        self.are_current = false;
        self.unchanged.retain(trusted);
    }

    /// Finds on several threads what is unchanged in the long doubted runs of `pages`, which one mirror holds.
    pub fn compare_long_runs(&mut self, space: &AddressSpace, cpu: &Cpu, pages: &Range<u64>) {
        let mirror = &*holder(&mut self.sorted, pages);
        let doubted = self.unchanged.parts(pages).filter(|(_, known)| known.is_none());
        let runs = doubted.flat_map(|(gap, _)| self.loaded.within(&gap)).map(|(run, ())| run);
        for run in runs.filter(is_long).collect::<Vec<_>>() {
            cpu.restrict(&run, Access::Read);
            let shares = in_shares(run, |share| {
                let (mut now, mut same) = ([0; PAGE as usize], RangeSet::default());
                let starts =
                    share.step_by(now.len()).filter(|&start| !mirror.is_changed(space, start, &mut now));
                starts.for_each(|start| same.insert(start..start + PAGE));
                same
            });
            for (same, ()) in shares.iter().flat_map(|share| share.within(pages)) {
                self.compared += same.end - same.start;
                self.unchanged.insert(same);
            }
        }
    }

    /// The first run of `pages`, which one mirror holds, that the device has no current copy of.
    pub fn first_stale(&mut self, space: &AddressSpace, cpu: &Cpu, pages: &Range<u64>) -> Option<Range<u64>> {
        let mirror = holder(&mut self.sorted, pages);
        mirror.used = self.now;
        if self.unchanged.covers(pages) {
            return None;
        }
        while let Some(gap) = self.unchanged.first_gap(pages) {
            cpu.restrict(&gap, Access::Read);
            let mut now = [0; PAGE as usize];
            let mut is_stale = |start: u64| {
                !self.loaded.overlaps(&(start..start + PAGE)) || mirror.is_changed(space, start, &mut now)
            };
            let mut starts = gap.clone().step_by(PAGE as usize);
            let start = starts.find(|&page| is_stale(page)).unwrap_or(gap.end);
            let end = starts.find(|&page| !is_stale(page)).unwrap_or(gap.end);
            self.unchanged.insert(gap.start..start);
            self.compared +=
                self.loaded.within(&(gap.start..end)).map(|(part, ())| part.end - part.start).sum::<u64>();
            if start < end {
                return Some(start..end);
            }
        }
        None
    }

    /// Copies `pages`, which one mirror holds, to the device. No write to them may be under way. Without
    /// `space`, they have always held zeros.
    pub fn load(
        &mut self,
        recorder: &mut Recorder,
        space: Option<&AddressSpace>,
        pages: Range<u64>,
    ) -> Result<()> {
        let mirror = holder(&mut self.sorted, &pages);
        self.loaded.remove(&pages);
        let is_zero = space.map_or(Ok(true), |space| mirror.copy_to_shadow(space, &pages))?;
        let (to, size) = (mirror.span(pages.start), pages.end - pages.start);
        match self.uploading.overlaps(&pages) {
            _ if is_zero && size > MIRROR_UNIT => recorder.fill(to, size, 0),
            true => recorder.write(to, mirror.shadow(&pages)),
            // The CPU cannot know that any of the open batch has run, so that may see these bytes too.
            false => recorder.write_early(to, mirror.shadow(&pages)),
        }?;
        self.uploading.insert(pages.clone());
        self.loaded.insert(pages.clone());
        self.unchanged.insert(pages);
        Ok(())
    }

    /// Notes that the open batch may write whatever is mirrored of `range`, all of which is loaded.
    #[inline]
    pub fn soil(&mut self, range: &Range<u64>, cpu: &Cpu) {
        for (_, mirror) in self.sorted.touching(range) {
            for (part, unread) in cpu.unread.parts(&intersection(&mirror.range, range)) {
                for (part, wanted) in self.wanted.parts(&part) {
                    if unread.is_some() && wanted.is_none() { &mut self.kept } else { &mut self.dirty }
                        .insert(part);
                }
            }
        }
    }

    /// Whether some of `range` is kept, or has only just been demanded.
    #[inline]
    pub fn owes(&self, range: &Range<u64>) -> bool {
        self.kept.overlaps(range) || self.demanded.overlaps(range)
    }

    /// Has the open batch read back what is kept of `range`.
    #[inline]
    pub fn demand(&mut self, range: &Range<u64>) {
        if self.kept.overlaps(range) {
            let around = round_out(range, MIRROR_UNIT);
            self.kept.within(&around).for_each(|(part, ())| self.demanded.insert(part));
            self.kept.remove(&around);
        }
    }

    /// The same, and has each later batch that writes there read it back too.
    pub fn want(&mut self, range: &Range<u64>) {
        if !self.kept.overlaps(range) {
            return;
        }
        if self.wanted.within(&EVERYTHING).map(|(part, ())| part.end - part.start).sum::<u64>() > MOST_WANTED
        {
            self.wanted.clear();
        }
        self.kept.within(&round_out(range, MIRROR_UNIT)).for_each(|(part, ())| self.wanted.insert(part));
        self.demand(range);
    }

    /// Ends the open batch with copies of all that it may have written, but for what is kept.
    pub fn read_back(&mut self, recorder: &mut Recorder, writes: &mut Writes) -> Result<()> {
        self.uploading.clear();
        while let Some((range, ())) = self.demanded.pop() {
            writes.in_batch(range.clone(), recorder.next());
            self.dirty.insert(range);
        }
        loop {
            let Some((dirty, ())) = self.dirty.within(&EVERYTHING).next() else { break };
            let mirror = holder(&mut self.sorted, &dirty);
            let range = intersection(&mirror.range, &dirty);
            let size = range.end - range.start;
            let buffer = self.spares.take(&recorder.device, size, Location::Readback)?;
            recorder.copy(mirror.span(range.start), buffer.span(), size)?;
            self.dirty.remove(&range);
            self.read_back += size;
            self.readbacks.push_back(Readback { batch: recorder.next(), range, buffer });
        }
        Ok(())
    }

    /// Brings the GPU's writes of the batches up to `completed` into guest memory.
    pub fn retire(&mut self, space: &AddressSpace, cpu: &Cpu, completed: Ticket) {
        let due = self.readbacks.partition_point(|readback| readback.batch <= completed);
        for Readback { range, mut buffer, .. } in self.readbacks.drain(..due) {
            let mirror = holder(&mut self.sorted, &range);
            for piece in space.pieces(range.clone()) {
                let written = &buffer.bytes_mut()[(piece.address.get() - range.start) as usize..];
                let shadow = mirror.shadow(&piece.range());
                merge(written, shadow, &piece.memory, cpu.is_shut_out(&piece.range()));
            }
            self.spares.give_back(buffer).for_each(drop);
        }
    }
}
