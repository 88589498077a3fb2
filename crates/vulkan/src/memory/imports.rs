//! Guest memory that the device reaches where it lies.

use std::ops::Range;
use std::sync::Arc;

use puck_memory::{AddressSpace, Fingers};

use super::ranges::{overlapping, round_out};
use crate::{Buffer, Device, Span};

/// Mappings are imported in aligned slices of this size, which every device can allocate.
const SLICE: u64 = 1 << 30;

struct Import {
    range: Range<u64>,
    /// None if the device would not take it. The box keeps short what an insertion has to move.
    buffer: Option<Box<Buffer>>,
}

/// The mappings that have been offered to the device. Each is offered at its first use, since a driver
/// may pin every page.
#[derive(Default)]
pub(super) struct Imports {
    sorted: Vec<Import>,
    fingers: Fingers,
}

impl Imports {
    fn positions(&self, range: &Range<u64>) -> Range<usize> {
        overlapping((&self.sorted, &self.fingers), range, |import| &import.range)
    }

    /// The mapped slice that holds `address`, and where that slice starts on the device, if anywhere.
    pub fn at(
        &mut self,
        device: &Arc<Device>,
        space: &AddressSpace,
        address: u64,
    ) -> Option<(Range<u64>, Option<Span>)> {
        let byte = address..address + 1;
        let positions = self.positions(&byte);
        if positions.is_empty() {
            let slice = round_out(&byte, SLICE);
            let before = positions.start.checked_sub(1).map_or(0, |index| self.sorted[index].range.end);
            let after = self.sorted.get(positions.start).map_or(u64::MAX, |import| import.range.start);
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
            self.sorted
                .insert(positions.start, Import { range: piece.range(), buffer: buffer.map(Box::new) });
        }
        let import = &self.sorted[positions.start];
        Some((import.range.clone(), import.buffer.as_deref().map(Buffer::span)))
    }

    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        !self.positions(range).is_empty()
    }

    /// Drops the imports that overlap `range`, and yields what they covered. The GPU must be idle.
    pub fn remove(&mut self, range: &Range<u64>) -> impl Iterator<Item = Range<u64>> + use<'_> {
        let positions = self.positions(range);
        self.sorted.drain(positions).map(|import| import.range)
    }
}
