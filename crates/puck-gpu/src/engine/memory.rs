//! The frontend's side of guest memory: mapping it, and the CPU's reads and writes.

use std::ops::Range;

use puck_capture::Tolerance;
use puck_command_processor::Backend;
use puck_hardware::GuestAddress;
use puck_memory::{Access, HostMemory, Mapping, Protection, pages};
use puck_vulkan::{Guards, MemoryReport};

use super::Engine;
use crate::backing::show_again;
use crate::{Error, MAX_MAPPED_BYTES};

fn span(address: GuestAddress, size: u64) -> Range<u64> {
    address.get()..address.get().saturating_add(size)
}

/// Whether the frontend's CPU uses this memory directly.
fn is_shared(memory: &HostMemory) -> bool {
    memory.is_cpu_visible() && !memory.is_private()
}

impl Engine {
    pub fn map_zeroed(&mut self, address: GuestAddress, size: u64) -> Result<(), Error> {
        self.check_room(size)?;
        let memory = HostMemory::private(size)?;
        self.map(address, memory.clone())?;
        self.vulkan.note_zeros(address, size);
        self.try_record(|recorder| recorder.map(&Mapping { address, memory }, false).map(drop))
    }

    /// Maps at `range` the memory that is at `source`.
    pub fn map_alias(&mut self, range: puck_capture::Range, source: GuestAddress) -> Result<(), Error> {
        self.vulkan.memory().free_pages(range.address, range.size)?;
        self.check_room(range.size)?;
        let pieces = show_again(self.vulkan.memory(), source, range)?;
        pieces.into_iter().try_for_each(|piece| self.map_host(piece.address, piece.memory))
    }

    /// The mappings in `range`. While a capture runs, the back end has only copies of the shared ones.
    pub(super) fn frontends_view(&self, range: Range<u64>) -> Vec<Mapping> {
        let original = |piece: Mapping| self.shared.pieces(piece.range()).next().unwrap_or(piece);
        self.vulkan.memory().pieces(range).map(original).collect()
    }

    pub fn map_host(&mut self, address: GuestAddress, memory: HostMemory) -> Result<(), Error> {
        self.check_room(memory.size())?;
        self.map(address, memory.clone())?;
        if is_shared(&memory) {
            self.shared.map(address, memory.clone())?;
        }
        self.record_mapping(&Mapping { address, memory })
    }

    pub fn map_host_zeroed(&mut self, address: GuestAddress, memory: HostMemory) -> Result<(), Error> {
        let size = memory.size();
        self.map_host(address, memory).map(|()| self.vulkan.note_zeros(address, size))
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
        let pieces = self.vulkan.memory().pieces(span(address, size));
        let freed: u64 = pieces.map(|piece| piece.memory.size()).sum();
        self.vulkan.unmap(address, size)?;
        self.mapped_bytes = self.mapped_bytes.saturating_sub(freed);
        self.shared.unmap(address, size)?;
        self.try_record(|recorder| recorder.unmap(address, size))
    }

    pub fn check_mapped(&self, address: GuestAddress, size: u64) -> Result<(), Error> {
        Ok(self.vulkan.memory().check(address, size)?)
    }

    pub fn protect(&mut self, address: GuestAddress, size: u64, protection: Protection) -> Result<(), Error> {
        let range = pages(address, size)?;
        self.check_mapped(address, size)?;
        let pieces = self.frontends_view(range);
        let mut pieces =
            pieces.into_iter().map(|piece| (piece.address, piece.memory.with_protection(protection)));
        if self.recorder().is_some() {
            self.unmap(address, size)?;
            return pieces.try_for_each(|(address, memory)| self.map_host(address, memory));
        }
        self.vulkan.protect(address, size, protection)?;
        self.shared.unmap(address, size)?;
        pieces
            .filter(|(_, memory)| is_shared(memory))
            .try_for_each(|(address, memory)| Ok(self.shared.map(address, memory)?))
    }

    pub fn discard(&mut self, address: GuestAddress, size: u64) -> Result<(), Error> {
        // A replay would keep the contents, and a capture must not depend on the difference.
        if self.recorder().is_some() { Ok(()) } else { Ok(self.vulkan.discard(address, size)?) }
    }

    pub fn memory_report(&self) -> MemoryReport {
        self.vulkan.memory_report()
    }

    pub fn log_reads(&self) -> puck_memory::ReadLog {
        self.vulkan.memory().log_reads()
    }

    pub fn guards(&self) -> Guards {
        self.vulkan.guards()
    }

    /// Returns whether the access may be retried: it is to guarded memory, whose protection allows it.
    pub fn resolve_fault(&mut self, address: GuestAddress, size: u64, access: Access) -> Result<bool, Error> {
        self.vulkan.resolve_fault(address, size, access)?;
        let allows = |memory: &HostMemory| memory.guard().is_some() && memory.protection().cpu >= access;
        let mut mappings = self.shared.mappings(span(address, size));
        Ok(self.shared.check(address, size).is_ok() && mappings.all(|mapping| allows(&mapping.memory)))
    }

    pub(super) fn read(&mut self, address: GuestAddress, bytes: &mut [u8]) -> Result<(), Error> {
        self.check_mapped(address, bytes.len() as u64)?;
        Ok(self.vulkan.read_as_cpu(address, bytes)?)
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
        self.vulkan.write_as_cpu(address, bytes)?;
        self.try_record(|recorder| recorder.write(address, bytes))
    }
}
