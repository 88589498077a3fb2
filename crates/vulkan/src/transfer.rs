//! The reads, writes, fills and copies of packets.

use puck_hardware::GuestAddress;

use crate::executor::Executor;
use crate::memory::{Use, range};
use crate::surface::Surfaces;
use crate::{Context, Result};

/// A fill or a copy of at most this many bytes may be a fence, and is held back like one.
const LABEL_SIZE: usize = 8;

/// Past this many bytes of held writes, the stream waits for them to be made.
const MAX_HELD: usize = 16 << 20;

impl Context {
    /// Reads on the CPU what earlier packets, shaders and draws left at `address`.
    #[inline]
    pub(crate) fn read_newest(
        &mut self,
        surfaces: &mut Surfaces,
        address: GuestAddress,
        bytes: &mut [u8],
    ) -> Result<()> {
        let (now, range) =
            ((surfaces.stamp(self), self.recorder.completed()), range(address, bytes.len() as u64));
        if self.fast_paths && self.memory.is_quiet(now, &range, surfaces.dirty()) {
            return Ok(self.memory.space.read(address, bytes)?);
        }
        surfaces.flush(self, range)?;
        self.read(address, bytes)
    }
}

impl Executor {
    #[inline]
    pub fn read(&mut self, address: GuestAddress, bytes: &mut [u8]) -> Result<()> {
        self.context.read_newest(&mut self.surfaces, address, bytes)
    }

    /// A label that the stream itself wrote says nothing of the CPU.
    pub fn poll(&mut self, address: GuestAddress, bytes: &mut [u8]) -> Result<()> {
        self.read(address, bytes)?;
        self.barrier();
        if !self.context.memory.is_all_held(&range(address, bytes.len() as u64)) {
            self.context.memory.cpu_turn();
        }
        Ok(())
    }

    pub fn write(&mut self, address: GuestAddress, bytes: &[u8]) -> Result<()> {
        if self.context.memory.held_size() > MAX_HELD {
            self.finish()?;
        }
        self.surfaces.flush(&mut self.context, range(address, bytes.len() as u64))?;
        self.context.store_timestamps(&range(address, bytes.len() as u64))?;
        self.context.memory.hold(address, bytes)
    }

    pub fn fill(&mut self, address: GuestAddress, size: u64, value: u32) -> Result<()> {
        let pattern = [value.to_le_bytes(); LABEL_SIZE / 4];
        let pattern = pattern.as_flattened();
        if size <= LABEL_SIZE as u64 {
            return self.write(address, &pattern[..size as usize]);
        }
        // The host fills whole dwords, so the ends are written apart.
        let head = address.get().wrapping_neg() % 4;
        let body = (size - head) / 4 * 4;
        let tail = &pattern[head as usize..][..(size - head - body) as usize];
        self.settle(range(address, size))?;
        let span = self.context.writable(range(address, size))?;
        let recorder = &mut self.context.recorder;
        recorder.fill(span.at(head), body, value.rotate_right(8 * head as u32))?;
        for (offset, bytes) in [(0, &pattern[..head as usize]), (head + body, tail)] {
            if !bytes.is_empty() {
                recorder.write(span.at(offset), bytes)?;
            }
        }
        Ok(())
    }

    pub fn copy(&mut self, target: GuestAddress, source: GuestAddress, size: u64) -> Result<()> {
        let (to, from) = (range(target, size), range(source, size));
        if size <= LABEL_SIZE as u64 {
            let bytes = &mut [0; LABEL_SIZE][..size as usize];
            self.read(source, bytes)?;
            return self.write(target, bytes);
        }
        self.settle(from.clone())?;
        self.settle(to.clone())?;
        // Placing either range may move the other.
        self.context.memory.place(&mut self.context.recorder, &to, Use::Written)?;
        let mut from = self.context.readable(from)?;
        if target.get().abs_diff(source.get()) < size || self.context.memory.aliases.overlaps(&to) {
            let scratch = self.context.scratch(size)?;
            self.context.recorder.copy(from, scratch, size)?;
            from = scratch;
        }
        let to = self.context.writable(to)?;
        self.context.recorder.copy(from, to, size)
    }
}
