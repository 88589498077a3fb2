//! Changes of the address space, and the CPU's announced accesses, in order with the GPU's work.

use std::ops::Range;

use puck_hardware::GuestAddress;
use puck_memory::{Access, HostMemory, Mapping, Protection, pages};

use super::ranges::round_out;
use super::{Guards, PAGE, range};
use crate::executor::Executor;
use crate::{Context, Result, Vulkan};

/// A wait for the GPU also fetches what mirrors keep within this distance, since the CPU reads on.
const READ_AHEAD: u64 = 2 << 20;

impl Vulkan {
    /// Maps `memory` where nothing is mapped yet. None of it is touched before the GPU uses it.
    pub fn map(&mut self, address: GuestAddress, memory: HostMemory) -> Result<()> {
        let guest = &self.executor.context.memory;
        let range = guest.space.free_pages(address, memory.size())?;
        let mapping = Mapping { address, memory };
        let twins = guest.aliases.twins_of_new(&mapping);
        self.executor.change(range, twins, |guest| {
            guest.aliases.add(&mapping);
            Ok(guest.space.map(address, mapping.memory)?)
        })
    }

    /// Says that the pages which were mapped last hold only zeros.
    pub fn note_zeros(&mut self, address: GuestAddress, size: u64) {
        if self.executor.context.fast_paths {
            self.executor.context.memory.note_zeros(range(address, size));
        }
    }

    /// Unmaps a range of pages, after waiting for the work that may use it.
    pub fn unmap(&mut self, address: GuestAddress, size: u64) -> Result<()> {
        let range = pages(address, size)?;
        self.executor.context.foresight.close();
        let twins = self.executor.context.memory.aliases.twins(&range);
        self.executor.change(range.clone(), twins, |guest| {
            guest.aliases.remove(&guest.space, &range);
            Ok(guest.space.unmap(address, size)?)
        })
    }

    /// Sets the protection of a range of mapped pages, for the work from now on.
    pub fn protect(&mut self, address: GuestAddress, size: u64, protection: Protection) -> Result<()> {
        let range = pages(address, size)?;
        self.executor.context.memory.space.check(address, size)?;
        self.executor.fetch(&range)?;
        let guest = &mut self.executor.context.memory;
        guest.space.protect(address, size, protection)?;
        guest.classify(&range);
        guest.moved.insert(range.clone());
        guest.cpu_wrote(range);
        Ok(())
    }

    /// Gives up the contents of a range, so that what only the device has of it need not be written back.
    pub fn discard(&mut self, address: GuestAddress, size: u64) -> Result<()> {
        let (Executor { context, surfaces, .. }, range) = (&mut self.executor, range(address, size));
        surfaces.discard(context, &range)?;
        context.memory.discard(range.start.next_multiple_of(PAGE)..range.end / PAGE * PAGE);
        Ok(())
    }

    /// Brings into guest memory all that submitted work leaves in a range which the CPU announces its reads of.
    pub fn fetch(&mut self, address: GuestAddress, size: u64) -> Result<()> {
        let unread = self.executor.context.memory.cpu.unread.within(&range(address, size));
        let unread: Vec<_> = unread.map(|(part, ())| part).collect();
        unread.iter().try_for_each(|part| self.executor.fetch(part))
    }

    /// Reads as the CPU, whatever that may do directly.
    pub fn read_as_cpu(&mut self, address: GuestAddress, bytes: &mut [u8]) -> Result<()> {
        self.fetch(address, bytes.len() as u64)?;
        Ok(self.executor.context.memory.space.read(address, bytes)?)
    }

    /// Writes as the CPU, whatever that may do directly.
    pub fn write_as_cpu(&mut self, address: GuestAddress, bytes: &[u8]) -> Result<()> {
        let range = range(address, bytes.len() as u64);
        let announced: Vec<_> = self.executor.context.memory.cpu.unwritten.within(&range).collect();
        announced.iter().try_for_each(|(part, ())| self.executor.fetch(part))?;
        let guest = &mut self.executor.context.memory;
        guest.space.write(address, bytes)?;
        if !announced.is_empty() {
            guest.cpu_wrote(range);
        }
        Ok(())
    }

    /// What answers most write faults without this.
    pub fn guards(&self) -> Guards {
        self.executor.context.memory.cpu.guards.clone()
    }

    /// Makes the CPU's access to a range of guarded memory right, and lets it through.
    pub fn resolve_fault(&mut self, address: GuestAddress, size: u64, access: Access) -> Result<()> {
        let (guards, pages) = (self.guards(), round_out(&range(address, size), PAGE));
        if !guards.unreadable(&pages).is_empty() {
            self.executor.fetch(&pages)?;
            let Executor { context, surfaces, .. } = &self.executor;
            context.memory.reveal(&pages, surfaces.dirty(), context.recorder.completed());
        }
        if access == Access::ReadWrite {
            guards.allow_writes(address, size);
        }
        Ok(())
    }
}

impl Executor {
    /// Brings into guest memory all that work so far leaves in `range`.
    fn fetch(&mut self, range: &Range<u64>) -> Result<()> {
        self.context.memory.is_fetching = true;
        let flushed =
            self.with_room(|executor| executor.surfaces.flush(&mut executor.context, range.clone()));
        self.context.memory.is_fetching = false;
        flushed?;
        let Context { memory, recorder, .. } = &mut self.context;
        if memory.claim(range, recorder.completed()) || memory.is_held(range) {
            memory.mirrors.demand(&round_out(range, READ_AHEAD));
            self.with_room(Self::finish)?;
        }
        Ok(())
    }

    /// Has `edit` change what is mapped in `range`, with nothing on the device of that or of the `twins`
    /// that share its bytes before or after.
    fn change(
        &mut self,
        range: Range<u64>,
        mut twins: Vec<Range<u64>>,
        edit: impl FnOnce(&mut super::GuestMemory) -> Result<()>,
    ) -> Result<()> {
        twins.push(range);
        twins
            .iter()
            .try_for_each(|range| self.with_room(|it| it.surfaces.unmap(&mut it.context, range.clone())))?;
        for range in &twins {
            if self.context.memory.is_placed(range) {
                self.with_room(Self::finish)?;
            }
            self.context.memory.displace(&mut self.context.recorder, range)?;
        }
        self.context.recorder.tidy();
        edit(&mut self.context.memory)?;
        twins.iter().for_each(|range| self.context.memory.classify(range));
        Ok(())
    }
}
