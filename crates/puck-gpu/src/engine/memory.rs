//! The frontend's side of guest memory: mapping it, and the CPU's reads and writes.

use std::ops::Range;

use puck_capture::Tolerance;
use puck_command_processor::Backend;
use puck_hardware::GuestAddress;
use puck_memory::{HostMemory, Mapping};

use super::Engine;
use crate::{Error, MAX_MAPPED_BYTES};

fn span(address: GuestAddress, size: u64) -> Range<u64> {
    address.get()..address.get().saturating_add(size)
}

impl Engine {
    pub fn map_zeroed(&mut self, address: GuestAddress, size: u64) -> Result<(), Error> {
        self.check_room(size)?;
        self.map(address, HostMemory::zeroed(size)?)?;
        self.record(|recorder| recorder.map(address, size));
        Ok(())
    }

    pub fn map_host(&mut self, address: GuestAddress, memory: HostMemory) -> Result<(), Error> {
        self.check_room(memory.size())?;
        self.map(address, memory.clone())?;
        if memory.is_cpu_visible() {
            self.shared.map(address, memory.clone())?;
        }
        self.record_mapping(&Mapping { address, memory })
    }

    fn check_room(&self, size: u64) -> Result<(), Error> {
        if size > MAX_MAPPED_BYTES - self.mapped_bytes { Err(Error::TooMuchMapped(size)) } else { Ok(()) }
    }

    fn map(&mut self, address: GuestAddress, memory: HostMemory) -> Result<(), Error> {
        let size = memory.size();
        self.vulkan.map(address, memory)?;
        self.mapped_bytes += size;
        Ok(())
    }

    pub fn unmap(&mut self, address: GuestAddress, size: u64) -> Result<(), Error> {
        let range = span(address, size);
        let pieces =
            self.vulkan.memory().mappings(range.clone()).filter_map(|mapping| mapping.clip(range.clone()));
        let freed: u64 = pieces.map(|piece| piece.memory.size()).sum();
        self.vulkan.unmap(address, size)?;
        self.mapped_bytes = self.mapped_bytes.saturating_sub(freed);
        self.shared.unmap(address, size)?;
        self.try_record(|recorder| recorder.unmap(address, size))
    }

    pub fn check_mapped(&self, address: GuestAddress, size: u64) -> Result<(), Error> {
        Ok(self.vulkan.memory().check(address, size)?)
    }

    /// Whether the back end keeps the whole range up to date for the CPU, and watches it for changes.
    fn is_cpu_visible(&self, address: GuestAddress, size: usize) -> bool {
        self.vulkan
            .memory()
            .mappings(span(address, size as u64))
            .all(|mapping| mapping.memory.is_cpu_visible())
    }

    pub(super) fn read(&mut self, address: GuestAddress, bytes: &mut [u8]) -> Result<(), Error> {
        self.check_mapped(address, bytes.len() as u64)?;
        if self.is_cpu_visible(address, bytes.len()) {
            Ok(self.vulkan.memory().read(address, bytes)?)
        } else {
            Ok(Backend::read(&mut self.vulkan, address, bytes)?)
        }
    }

    pub fn read_result(
        &mut self,
        address: GuestAddress,
        bytes: &mut [u8],
        within: Tolerance,
    ) -> Result<(), Error> {
        self.record_cpu_writes_in(span(address, bytes.len() as u64))?;
        self.read(address, bytes)?;
        self.record(|recorder| recorder.result(address, bytes, within));
        Ok(())
    }

    pub fn write(&mut self, address: GuestAddress, bytes: &[u8]) -> Result<(), Error> {
        self.check_mapped(address, bytes.len() as u64)?;
        if self.is_cpu_visible(address, bytes.len()) {
            self.vulkan.memory().write(address, bytes)?;
        } else {
            Backend::write(&mut self.vulkan, address, bytes)?;
            self.vulkan.finish()?;
        }
        self.try_record(|recorder| recorder.write(address, bytes))
    }
}
