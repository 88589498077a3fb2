//! Guest memory as the device sees it.
//!
//! The guest's own bytes are the truth. The device reaches them in place where it can import them, and
//! through a mirror elsewhere. When a batch has run, its writes to mirrors are merged into guest memory,
//! and only then are the fences behind it written.

mod aliases;
mod cpu;
mod digests;
mod eviction;
mod guards;
mod held;
mod imports;
pub(crate) mod intervals;
mod mapping;
mod merge;
mod mirrors;
mod page_table;
mod placement;
pub(crate) mod ranges;
mod report;
mod shares;
#[cfg(test)]
mod tests;
mod watch;
mod windows;
mod writes;

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use puck_hardware::GuestAddress;
use puck_memory::{Access, AddressSpace, PAGE_SIZE as PAGE};

pub use guards::Guards;
pub(crate) use placement::Use;
pub use report::MemoryReport;
pub use watch::Watch;

use crate::recorder::Recorder;
use crate::{Error, Result, Span, Ticket};

/// Every guest address.
pub(crate) const EVERYTHING: Range<u64> = 0..GuestAddress::LIMIT;

/// A new mirror grows to a multiple of this where memory is mapped, so that small buffers share one.
const MIRROR_UNIT: u64 = 64 << 10;

/// The `size` bytes at `address`, as far as the address space goes.
#[inline]
pub(crate) fn range(address: GuestAddress, size: u64) -> Range<u64> {
    address.get()..address.get().saturating_add(size).min(GuestAddress::LIMIT)
}

/// The parts of `range` that lie in one mapping each.
fn mapped<'a>(space: &'a AddressSpace, range: &Range<u64>) -> impl Iterator<Item = Range<u64>> + use<'a> {
    let range = range.clone();
    space.mappings(range.clone()).map(move |mapping| ranges::intersection(&mapping.range(), &range))
}

/// Where `part` lies in bytes that start at `start`.
fn offsets(part: &Range<u64>, start: u64) -> Range<usize> {
    (part.start - start) as usize..(part.end - start) as usize
}

/// The guest's address space, and all that keeps the device's view of it true.
#[derive(Default)]
pub(crate) struct GuestMemory {
    pub space: AddressSpace,
    /// Whether ranges that shaders use are mirrored although they could be imported.
    pub promote: bool,
    /// The bytes that mirrors may take.
    pub budget: u64,
    /// How many mirrors were dropped for lack of room.
    pub evicted: u64,
    /// The addresses that shaders could not reach.
    pub faults: Vec<GuestAddress>,
    /// Counts the times that a placed range may have moved.
    pub moves: u64,
    /// Counts the times that the CPU had to wait for the GPU to go on.
    pub waits: u64,
    pub aliases: aliases::Aliases,
    /// Where the GPU may not write.
    pub read_only: ranges::RangeSet,
    /// Where timestamps have yet to be stored.
    pub promised: ranges::RangeSet,
    /// The totals that no part keeps for itself.
    pub traffic: MemoryReport,
    /// Hears of each batch once its writes are in guest memory.
    pub listener: Option<Box<dyn FnMut(Ticket) + Send>>,
    /// What is written now is for the CPU, which waits for it.
    is_fetching: bool,
    cpu: cpu::Cpu,
    digests: digests::Digests,
    imports: imports::Imports,
    mirrors: mirrors::Mirrors,
    page_table: Option<page_table::PageTable>,
    /// The ranges whose entries in the page table are out of date.
    moved: ranges::RangeSet,
    windows: windows::Windows,
    quiet: windows::QuietPages,
    writes: writes::Writes,
    held: held::Held,
    /// The time from which the CPU's latest writes count.
    cpu_turn: u64,
    /// Watched ranges that their watchers are writing, by batch.
    landings: VecDeque<(Ticket, Range<u64>, watch::Shared)>,
}

impl GuestMemory {
    /// Changes whenever a watch may have changed.
    pub fn clock(&self) -> u64 {
        self.writes.clock()
    }

    /// From here on, work must see whatever earlier work has written.
    pub fn barrier(&mut self, recorder: &mut Recorder) {
        self.writes.barrier(recorder.latest());
        recorder.barrier();
    }

    /// Whether [`Self::read`] would wait for the GPU.
    #[inline]
    pub fn is_pending(&self, range: &Range<u64>, completed: Ticket) -> bool {
        (self.writes.awaited(range, completed) || self.mirrors.owes(range)) && !self.is_all_held(range)
    }

    /// Has all writes to `range` so far go to guest memory. Returns whether some have yet to arrive.
    #[inline]
    fn claim(&mut self, range: &Range<u64>, completed: Ticket) -> bool {
        self.mirrors.demand(range);
        self.mirrors.owes(range) || self.writes.under_way(range, completed)
    }

    /// Reads on the CPU what the stream has put at `address` so far, and waits if the GPU is still writing it.
    #[inline]
    pub fn read(&mut self, recorder: &mut Recorder, address: GuestAddress, out: &mut [u8]) -> Result<()> {
        let range = range(address, out.len() as u64);
        if self.is_pending(&range, recorder.completed()) {
            self.fetch(recorder, &range)?;
        }
        self.space.read(address, out)?;
        if self.held.size() > 0 {
            for (part, home) in self.aliases.homes(&range) {
                self.held.overlay(home.start, &mut out[offsets(&part, range.start)]);
            }
        }
        Ok(())
    }

    /// Waits for the last batch that writes `range`. Later ones run on, and keep the GPU busy while the CPU records.
    #[cold]
    fn fetch(&mut self, recorder: &mut Recorder, range: &Range<u64>) -> Result<()> {
        self.mirrors.want(range);
        self.waits += 1;
        let last = self.writes.last_batch(range);
        if self.mirrors.owes(range) || !self.wait(recorder, last, Duration::ZERO)? {
            self.submit(recorder)?;
            self.wait(recorder, self.writes.last_batch(range), Duration::MAX)?;
        }
        Ok(())
    }

    /// Refuses a write to pages that the GPU may only read.
    #[inline]
    pub fn check_writable(&self, range: &Range<u64>) -> Result<()> {
        self.read_only.within(range).next().map_or(Ok(()), |(part, ())| {
            Err(Error::unsupported(format_args!("address {} is read-only", GuestAddress::new(part.start))))
        })
    }

    /// Holds back a packet's write until [`Self::release`] and the end of the work before that.
    pub fn hold(&mut self, address: GuestAddress, bytes: &[u8]) -> Result<()> {
        let range = range(address, bytes.len() as u64);
        self.space.check(address, bytes.len() as u64)?;
        self.check_writable(&range)?;
        // What the GPU wrote there before must not arrive later.
        self.mirrors.demand(&range);
        for (part, home) in self.aliases.homes(&range) {
            self.held.push(home.start, &bytes[offsets(&part, range.start)]);
        }
        self.for_each_view(range, writes::Writes::touch);
        Ok(())
    }

    /// Notes that a timestamp will be stored in `range`, which cached views must not go on without.
    pub fn promise(&mut self, range: Range<u64>) {
        self.aliases.twins(&range).into_iter().for_each(|twin| self.promised.insert(twin));
        self.promised.insert(range.clone());
        self.for_each_view(range, writes::Writes::touch);
    }

    /// How many bytes of writes are held back.
    pub fn held_size(&self) -> usize {
        self.held.size()
    }

    /// Whether a write to any of `range` is held back, or promised.
    #[inline]
    pub fn is_held(&self, range: &Range<u64>) -> bool {
        self.promised.overlaps(range)
            || self.held.size() > 0 && self.aliases.homes(range).any(|(_, home)| self.held.overlaps(&home))
    }

    /// Whether a write to all of `range` is held back.
    pub fn is_all_held(&self, range: &Range<u64>) -> bool {
        self.aliases.homes(range).all(|(_, home)| self.held.covers(&home))
    }

    /// Has the GPU make the held writes to `range`, whose bytes are data and no fence.
    pub fn write_held(&mut self, recorder: &mut Recorder, range: &Range<u64>) -> Result<()> {
        loop {
            let held = self.aliases.homes(range).find_map(|(_, home)| self.held.first(&home));
            let Some((part, bytes)) = held else { return Ok(()) };
            let span = self.place(recorder, &part, Use::Written)?;
            self.soil(&part);
            recorder.write(span, &bytes)?;
            self.held.forget(&part);
            self.for_each_view(part, |writes, view| writes.in_batch(view, recorder.next()));
        }
    }

    /// Places a range that the next ordered step writes.
    pub fn place_for_write(&mut self, recorder: &mut Recorder, range: Range<u64>) -> Result<Span> {
        self.check_writable(&range)?;
        let span = self.place(recorder, &range, Use::Written)?;
        self.soil(&range);
        self.for_each_view(range, |writes, view| writes.ordered(view, recorder.next()));
        Ok(span)
    }

    /// Notes that the guest shader just recorded may write a placed range.
    pub fn shader_writes(&mut self, range: Range<u64>) {
        self.soil(&range);
        self.for_each_view(range, writes::Writes::unordered);
    }

    /// Comes before an image over `range` is loaded to be written. It will be written back whole, so it
    /// must first see what shaders have written there, though the guest has asked for no barrier.
    pub fn prepare_image_write(&mut self, recorder: &mut Recorder, range: &Range<u64>) -> Result<()> {
        if self.writes.is_unordered(range) {
            self.barrier(recorder);
        }
        self.check_writable(range)
    }

    /// Whether a shader has written through the page table since the last barrier.
    pub fn is_written_anywhere(&self) -> bool {
        self.writes.anywhere
    }

    /// Whether later work must see a write to `range` that the GPU made, or the CPU announced, after `time`.
    pub fn written_since(&self, range: &Range<u64>, time: u64) -> bool {
        self.writes.since(range, time)
    }

    /// Whether nothing that later work must see can have written `range` after `time`.
    #[inline]
    pub fn is_unchanged(&self, range: &Range<u64>, time: u64) -> bool {
        (time >= self.cpu_turn || self.cpu.unwritten.covers(range))
            && !self.writes.since(range, time)
            && !self.aliases.overlaps(range)
    }

    /// The same for a set of ranges, if the CPU has had no turn since.
    pub fn are_unchanged(&self, set: &ranges::RangeSet, time: u64) -> bool {
        time >= self.cpu_turn && !self.writes.any_since(set, time) && !self.aliases.overlaps_any(set)
    }

    /// Whether the newest bytes of `range` may stay on the device past a fence. If so, a CPU that can be
    /// made to fault on them now does.
    pub fn withhold(&self, range: &Range<u64>) -> bool {
        let is_unread = self.cpu.unread.covers(range);
        if is_unread {
            self.cpu.restrict(range, Access::None);
        }
        is_unread
    }

    #[inline]
    fn soil(&mut self, range: &Range<u64>) {
        self.mirrors.soil(&self.aliases.redirect(range), &self.cpu);
    }

    /// Notes a write at every address of the bytes of `range`.
    #[inline]
    fn for_each_view(&mut self, range: Range<u64>, note: impl Fn(&mut writes::Writes, Range<u64>)) {
        self.aliases.twins(&range).into_iter().for_each(|twin| note(&mut self.writes, twin));
        note(&mut self.writes, range);
    }

    /// Sends off what has been recorded.
    pub fn submit(&mut self, recorder: &mut Recorder) -> Result<Ticket> {
        self.mirrors.read_back(recorder, &mut self.writes)?;
        self.barrier(recorder);
        recorder.submit()
    }

    /// Submits, and lets the held writes follow. Every image must have been written back or withheld.
    pub fn release(&mut self, recorder: &mut Recorder) -> Result<Ticket> {
        let ticket = self.submit(recorder)?;
        self.cpu.hide(&self.mirrors.kept);
        self.mirrors.spares.age().for_each(drop);
        self.held.release(ticket);
        self.wait(recorder, ticket, Duration::ZERO)?;
        Ok(ticket)
    }

    /// Submits, and waits until the GPU is idle.
    pub fn drain(&mut self, recorder: &mut Recorder) -> Result<()> {
        let ticket = self.submit(recorder)?;
        self.waits += 1;
        self.wait(recorder, ticket, Duration::MAX).map(drop)
    }

    /// Waits for a batch, and brings into guest memory the writes of every batch that has run.
    pub fn wait(&mut self, recorder: &mut Recorder, ticket: Ticket, timeout: Duration) -> Result<bool> {
        let start = Instant::now();
        self.retire(recorder.completed());
        while recorder.complete_one(ticket, timeout.saturating_sub(start.elapsed()))? {
            self.retire(recorder.completed());
            self.listener.iter_mut().for_each(|listener| listener(recorder.completed()));
        }
        Ok(recorder.completed() >= ticket)
    }

    fn retire(&mut self, completed: Ticket) {
        self.mirrors.retire(&self.space, &self.cpu, completed);
        self.writes.retire(completed);
        self.hash_landings(completed);
        self.faults.extend(self.page_table.as_mut().and_then(|table| table.take_fault()));
        self.held.retire(completed, &self.space, |range| self.mirrors.doubt(range));
    }
}
