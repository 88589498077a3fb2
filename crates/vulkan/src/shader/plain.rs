//! Guest memory as it lies there, for translations that no GPU work comes before.

use puck_hardware::GuestAddress;
use puck_memory::AddressSpace;
use puck_recompiler::Guest;

use crate::memory::range;

/// A range that spans mappings has to be mirrored as a whole, so longer ones go through the page table.
const LONGEST_DIRECT_BUFFER: u64 = 1 << 30;

/// Shows the recompiler an address space.
pub struct Plain<'a>(pub &'a AddressSpace);

impl Guest for Plain<'_> {
    fn read(&mut self, address: GuestAddress, words: &mut [u32]) -> usize {
        let mapped = self.0.mapped_size(address, size_of_val(words) as u64) as usize / 4;
        self.0.read(address, bytemuck::cast_slice_mut(&mut words[..mapped])).map_or(0, |()| mapped)
    }

    #[inline]
    fn contiguous(&mut self, address: GuestAddress, size: u64) -> bool {
        size <= LONGEST_DIRECT_BUFFER && self.0.mapped_size(address, size) == size
    }

    fn writable(&mut self, address: GuestAddress, size: u64) -> bool {
        self.0.mappings(range(address, size)).all(|mapping| mapping.memory.protection().gpu_writes)
    }

    fn table_size(&mut self, address: GuestAddress, size: u64, end_is_unknown: bool) -> u64 {
        if !end_is_unknown {
            return size;
        }
        let mapping = self.0.mappings(range(address, 1)).next();
        size.min(mapping.map_or(0, |mapping| mapping.range().end - address.get()))
    }
}
