//! Guest memory as the device sees it.
//!
//! The guest's own bytes are the truth. The device reaches them in place where it can import them, and
//! through a mirror elsewhere. When a batch has run, its writes to mirrors are merged into guest memory,
//! and only then are the fences behind it written.

mod aliases;
mod held;
mod imports;
mod mirrors;
mod page_table;
mod placement;
pub(crate) mod ranges;
#[cfg(test)]
mod tests;
mod watch;
mod writes;

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use puck_hardware::GuestAddress;
use puck_memory::{AddressSpace, PAGE_SIZE as PAGE};

pub(crate) use placement::Use;
pub use watch::Watch;

use crate::recorder::Recorder;
use crate::{Result, Span, Ticket};

/// Every guest address.
pub(crate) const EVERYTHING: Range<u64> = 0..GuestAddress::LIMIT;

/// The `size` bytes at `address`, as far as the address space goes.
#[inline]
pub(crate) fn range(address: GuestAddress, size: u64) -> Range<u64> {
    address.get()..address.get().saturating_add(size).min(GuestAddress::LIMIT)
}

/// The parts of `range` that lie in one mapping each.
fn mapped(space: &AddressSpace, range: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
    space.mappings(range.clone()).map(|mapping| ranges::intersection(&mapping.range(), range))
}

/// The guest's address space, and all that keeps the device's view of it true.
#[derive(Default)]
pub(crate) struct GuestMemory {
    pub space: AddressSpace,
    /// Whether ranges that shaders use are mirrored although they could be imported.
    pub promote: bool,
    /// The unmapped addresses that shaders have met.
    pub faults: Vec<GuestAddress>,
    /// Counts the times that a placed range may have moved.
    pub moves: u64,
    /// The host addresses that are mapped, and perhaps some more.
    hosts: ranges::RangeSet,
    /// The ranges whose bytes have a second guest address. Copies of them would drift apart.
    pub aliased: ranges::RangeSet,
    imports: imports::Imports,
    mirrors: mirrors::Mirrors,
    page_table: Option<page_table::PageTable>,
    /// The ranges whose entries in the page table are out of date.
    moved: ranges::RangeSet,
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

    /// From here on, work must see whatever the CPU has written.
    pub fn cpu_turn(&mut self) {
        self.cpu_turn = self.writes.tick();
        self.mirrors.unchanged.clear();
    }

    /// From here on, work must see whatever earlier work has written.
    pub fn barrier(&mut self, recorder: &mut Recorder) {
        self.writes.barrier(recorder.latest());
        recorder.barrier();
    }

    /// Reads on the CPU what the stream has put at `address` so far, and waits if the GPU is still writing it.
    #[inline]
    pub fn read(&mut self, recorder: &mut Recorder, address: GuestAddress, out: &mut [u8]) -> Result<()> {
        let range = range(address, out.len() as u64);
        if self.writes.awaited(&range, recorder.completed()) && !self.held.covers(&range) {
            self.drain(recorder)?;
        }
        self.space.read(address, out)?;
        self.held.overlay(address.get(), out);
        Ok(())
    }

    /// Holds back a packet's write until [`Self::release`] and the end of the work before that.
    pub fn hold(&mut self, address: GuestAddress, bytes: &[u8]) -> Result<()> {
        self.space.check(address, bytes.len() as u64)?;
        self.held.push(address.get(), bytes);
        self.writes.touch(range(address, bytes.len() as u64));
        Ok(())
    }

    pub fn held(&self) -> &held::Held {
        &self.held
    }

    /// Has the GPU make the held writes to `range`, whose bytes are data and no fence.
    pub fn write_held(&mut self, recorder: &mut Recorder, range: &Range<u64>) -> Result<()> {
        while let Some((part, bytes)) = self.held.take(range) {
            let span = self.place(recorder, &part, Use::Once)?;
            self.mirrors.soil(&part);
            self.writes.in_batch(part, recorder.next());
            recorder.write(span, &bytes)?;
        }
        Ok(())
    }

    /// Places a range that the next ordered step writes.
    pub fn place_for_write(&mut self, recorder: &mut Recorder, range: Range<u64>) -> Result<Span> {
        let span = self.place(recorder, &range, Use::Once)?;
        self.mirrors.soil(&range);
        self.writes.ordered(range, recorder.next());
        Ok(span)
    }

    /// Notes that the guest shader just recorded may write a placed range.
    pub fn shader_writes(&mut self, range: Range<u64>) {
        self.mirrors.soil(&range);
        self.writes.unordered(range);
    }

    /// Sends off what has been recorded.
    pub fn submit(&mut self, recorder: &mut Recorder) -> Result<Ticket> {
        self.mirrors.read_back(recorder)?;
        self.barrier(recorder);
        recorder.submit()
    }

    /// Submits, and lets the held writes follow. Every image that the CPU can see must have been written back.
    pub fn release(&mut self, recorder: &mut Recorder) -> Result<Ticket> {
        let ticket = self.submit(recorder)?;
        self.held.release(ticket);
        self.wait(recorder, ticket, Duration::ZERO)?;
        Ok(ticket)
    }

    /// Submits, and waits until the GPU is idle.
    pub fn drain(&mut self, recorder: &mut Recorder) -> Result<()> {
        let ticket = self.submit(recorder)?;
        self.wait(recorder, ticket, Duration::MAX).map(drop)
    }

    /// Waits for a batch, and brings into guest memory the writes of every batch that has run.
    pub fn wait(&mut self, recorder: &mut Recorder, ticket: Ticket, timeout: Duration) -> Result<bool> {
        let start = Instant::now();
        loop {
            self.retire(recorder.completed());
            if !recorder.complete_one(ticket, timeout.saturating_sub(start.elapsed()))? {
                return Ok(recorder.completed() >= ticket);
            }
        }
    }

    fn retire(&mut self, completed: Ticket) {
        self.mirrors.retire(&self.space, completed);
        self.writes.retire(completed);
        self.hash_landings(completed);
        self.faults.extend(self.page_table.as_mut().and_then(|table| table.take_fault()));
        self.held.retire(completed, &self.space, &mut self.mirrors.unchanged);
    }
}
