//! Guest memory as the recompiler and its plans read it.

use puck_hardware::GuestAddress;

use crate::memory::range;
use crate::surface::Surfaces;
use crate::{Context, Error, Result};

/// A range that spans mappings has to be mirrored as a whole, so longer ones go through the page table.
const LONGEST_DIRECT_BUFFER: u64 = 1 << 30;

/// Shows a plan what earlier packets, shaders and draws wrote.
pub(super) struct Reader<'a> {
    pub context: &'a mut Context,
    surfaces: &'a mut Surfaces,
    failure: Option<Error>,
}

impl<'a> Reader<'a> {
    pub fn new(context: &'a mut Context, surfaces: &'a mut Surfaces) -> Self {
        Self { context, surfaces, failure: None }
    }

    /// Fails if a read has failed, which the recompiler took for unmapped memory.
    pub fn check(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    #[inline]
    fn read_all(&mut self, address: GuestAddress, words: &mut [u32]) -> Result<()> {
        self.surfaces.flush(self.context, range(address, size_of_val(words) as u64))?;
        self.context.read(address, bytemuck::cast_slice_mut(words))
    }
}

impl puck_recompiler::Guest for Reader<'_> {
    fn read(&mut self, address: GuestAddress, words: &mut [u32]) -> usize {
        match self.read_all(address, words) {
            Ok(()) => words.len(),
            Err(Error::Access(_)) => {
                let mapped =
                    self.context.memory.space.mapped_size(address, size_of_val(words) as u64) as usize / 4;
                if (1..words.len()).contains(&mapped) { self.read(address, &mut words[..mapped]) } else { 0 }
            }
            Err(error) => {
                self.failure = Some(error);
                0
            }
        }
    }

    fn contiguous(&mut self, address: GuestAddress, size: u64) -> bool {
        size <= LONGEST_DIRECT_BUFFER && self.context.memory.space.mapped_size(address, size) == size
    }

    fn writable(&mut self, address: GuestAddress, size: u64) -> bool {
        !self.context.memory.read_only.overlaps(&range(address, size))
    }
}
