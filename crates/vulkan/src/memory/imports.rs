//! Guest memory that the device reaches where it lies.

use std::ops::Range;
use std::sync::Arc;

use puck_memory::{AddressSpace, Sorted};

use super::ranges::round_out;
use crate::{Buffer, Device, Span};

/// Mappings are imported in aligned slices of this size, which every device can allocate.
const SLICE: u64 = 1 << 30;

/// The mappings that have been offered to the device. Each is offered at its first use, since a driver
/// may pin every page.
#[derive(Default)]
pub(super) struct Imports {
    /// None if the device would not take it. The box keeps short what an insertion has to move.
    sorted: Sorted<Option<Box<Buffer>>>,
}

impl Imports {
    /// The mapped slice that holds `address`, and where that slice starts on the device, if anywhere.
    pub fn at(
        &mut self,
        device: &Arc<Device>,
        space: &AddressSpace,
        address: u64,
    ) -> Option<(Range<u64>, Option<Span>)> {
        let byte = address..address + 1;
        if !self.sorted.overlaps(&byte) {
            let slice = round_out(&byte, SLICE);
            let before = self.sorted.last_before(address).map_or(0, |(range, _)| range.end);
            let after = self.sorted.first_after(address).map_or(u64::MAX, |(range, _)| range.start);
            let free = slice.start.max(before)..slice.end.min(after);
            let piece = space.mappings(byte).next()?.clip(free)?;
            let memory = &piece.memory;
            // SAFETY: a clone of the memory keeps it readable and writable.
            let import =
                || unsafe { Buffer::import(device, memory.pointer(), memory.size(), memory.clone()) };
            // Each is an allocation, of which a device may allow only 4096. Half are left for everything else.
            let most = device.properties.limits.max_memory_allocation_count as usize / 2;
            let buffer = (self.sorted.len() < most).then(import).flatten();
            if let Some(buffer) = &buffer {
                device.name(buffer.span().buffer, format_args!("memory {:#x?}", piece.range()));
            }
            self.sorted.insert(piece.range(), buffer.map(Box::new));
        }
        let (range, buffer) = self.sorted.first_after(address)?;
        Some((range.clone(), buffer.as_deref().map(Buffer::span)))
    }

    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        self.sorted.overlaps(range)
    }

    /// Drops the imports that overlap `range`, and returns what they covered. The GPU must be idle.
    pub fn remove(&mut self, range: &Range<u64>) -> Vec<Range<u64>> {
        let mut covered = Vec::new();
        self.sorted.splice(range, [], |(range, _)| covered.push(range));
        covered
    }
}
