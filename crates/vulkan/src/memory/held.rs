//! Writes by packets, held back until the work before them has reached guest memory.
//!
//! Any such write may be a fence that the CPU polls, so the CPU makes it, after every write-back.

use std::collections::VecDeque;
use std::ops::Range;

use puck_hardware::GuestAddress;
use puck_memory::AddressSpace;

use super::ranges::RangeMap;
use crate::Ticket;

struct Write {
    range: Range<u64>,
    /// Where its bytes start among all bytes ever held.
    position: u64,
    /// The batch after which it is made, once that is known.
    after: Option<Ticket>,
}

/// A queue of writes, by the homes of their addresses.
#[derive(Default)]
pub(super) struct Held {
    writes: VecDeque<Write>,
    bytes: VecDeque<u8>,
    /// The position of the first of `bytes`.
    first: u64,
    /// The newest write to each address, as its position less its address.
    newest: RangeMap<u64>,
}

impl Held {
    /// The bytes that are held, and as many for each write as make up for the work of keeping it.
    pub fn size(&self) -> usize {
        self.bytes.len() + 256 * self.writes.len()
    }

    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        self.newest.overlaps(range)
    }

    pub fn covers(&self, range: &Range<u64>) -> bool {
        self.newest.covers(range)
    }

    pub fn push(&mut self, address: u64, bytes: &[u8]) {
        let range = address..address + bytes.len() as u64;
        let position = self.first + self.bytes.len() as u64;
        self.newest.set(range.clone(), position.wrapping_sub(address));
        self.bytes.extend(bytes);
        self.writes.push_back(Write { range, position, after: None });
    }

    /// Lays the held writes over `out`, which was read from `address`.
    pub fn overlay(&self, address: u64, out: &mut [u8]) {
        for (part, shift) in self.newest.within(&(address..address + out.len() as u64)) {
            let from = (part.start.wrapping_add(shift) - self.first) as usize;
            let to = &mut out[(part.start - address) as usize..(part.end - address) as usize];
            to.iter_mut().zip(self.bytes.range(from..)).for_each(|(to, from)| *to = *from);
        }
    }

    /// The first held bytes within `range`.
    pub fn first(&self, range: &Range<u64>) -> Option<(Range<u64>, Vec<u8>)> {
        let (part, _) = self.newest.within(range).next()?;
        let mut bytes = vec![0; (part.end - part.start) as usize];
        self.overlay(part.start, &mut bytes);
        Some((part, bytes))
    }

    /// Gives up the writes to `range`, which the GPU has made.
    pub fn forget(&mut self, range: &Range<u64>) {
        self.newest.remove(range);
    }

    /// Lets every write so far be made once `batch` has run.
    pub fn release(&mut self, batch: Ticket) {
        let unreleased = self.writes.iter_mut().rev().take_while(|write| write.after.is_none());
        unreleased.for_each(|write| write.after = Some(batch));
    }

    /// Makes the writes that are due, and tells `written` of each.
    pub fn retire(&mut self, completed: Ticket, space: &AddressSpace, mut written: impl FnMut(&Range<u64>)) {
        let is_due = |write: &Write| write.after.is_some_and(|batch| batch <= completed);
        while self.writes.front().is_some_and(is_due) {
            let Some(Write { range, position, .. }) = self.writes.pop_front() else { break };
            let mut rest = range.clone();
            loop {
                let Some((part, shift)) = self.newest.within(&rest).next() else { break };
                let cut = (part.start - range.start) as usize..(part.end - range.start) as usize;
                // The range was mapped when the write was held, and unmapping makes held writes first.
                let _ = space.write(GuestAddress::new(part.start), &self.bytes.make_contiguous()[cut]);
                if shift == position.wrapping_sub(range.start) {
                    self.newest.remove(&part);
                }
                rest.start = part.end;
            }
            written(&range);
            self.bytes.drain(..(range.end - range.start) as usize);
            self.first += range.end - range.start;
        }
    }
}
