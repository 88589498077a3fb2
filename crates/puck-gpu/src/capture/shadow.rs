//! Telling the CPU's writes to shared memory from the GPU's.
//!
//! The CPU writes at any time and says nothing, so while both use the same bytes a change could be either's.
//! During a capture the GPU works on a private copy instead. A third copy holds what both sides last agreed
//! on, and whatever differs from it was written by that side.

use std::ops::Range;

use puck_hardware::GuestAddress;
use puck_memory::{AddressSpace, HostMemory, Mapping, PAGE_SIZE};

use crate::Error;
use crate::backing::show_again;

/// How much is compared at a time; small enough to stay in the cache.
const CHUNK: u64 = 64 << 10;
/// CPU writes are recorded in whole blocks. A byte that the CPU overwrote with the value that the GPU had
/// left looks unchanged, and another GPU may leave another value there.
const BLOCK: usize = 256;

/// Three address spaces with the same pages mapped.
#[derive(Default)]
pub(crate) struct Shadow {
    pub cpu: AddressSpace,
    gpu: AddressSpace,
    agreed: AddressSpace,
}

/// The runs of `unit`-sized pieces in which two equally long slices differ.
fn runs<'a>(new: &'a [u8], old: &'a [u8], unit: usize) -> impl Iterator<Item = Range<usize>> + 'a {
    let mut pieces = new.chunks(unit).zip(old.chunks(unit)).map(|(new, old)| new != old).enumerate();
    std::iter::from_fn(move || {
        let (first, _) = pieces.find(|&(_, differs)| differs)?;
        let end = pieces.find(|&(_, differs)| !differs).map_or(new.len(), |(index, _)| index * unit);
        Some(first * unit..end)
    })
}

pub(crate) fn changed_blocks<'a>(new: &'a [u8], old: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
    runs(new, old, BLOCK)
}

impl Shadow {
    /// Takes on one of the frontend's mappings. The copies of a range that has a twin are that twin's.
    pub fn add(
        &mut self,
        mapping: &Mapping,
        ranges: &[(puck_capture::Range, Option<GuestAddress>)],
    ) -> Result<(), Error> {
        for space in [&mut self.gpu, &mut self.agreed] {
            for &(range, twin) in ranges {
                let copies = match twin {
                    Some(twin) => show_again(space, twin, range)?,
                    None => vec![Mapping { address: range.address, memory: HostMemory::zeroed(range.size)? }],
                };
                copies.into_iter().try_for_each(|copy| space.map(copy.address, copy.memory))?;
            }
        }
        Ok(self.cpu.map(mapping.address, mapping.memory.clone())?)
    }

    pub fn remove(&mut self, address: GuestAddress, size: u64) -> Result<(), Error> {
        Ok([&mut self.cpu, &mut self.gpu, &mut self.agreed]
            .into_iter()
            .try_for_each(|space| space.unmap(address, size))?)
    }

    pub fn is_one_mapping(&self, range: Range<u64>) -> bool {
        range.start / PAGE_SIZE == (range.end - 1) / PAGE_SIZE
            || self.gpu.mappings(range.clone()).next().is_some_and(|mapping| mapping.range().end >= range.end)
    }

    /// The GPU's bytes.
    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.gpu.read(GuestAddress::new(range.start), &mut bytes)?;
        Ok(bytes)
    }

    /// Copies the CPU's changes in `range` to the GPU, and tells `changed` of each.
    pub fn pull(&self, range: Range<u64>, mut changed: impl FnMut(GuestAddress, &[u8])) -> Result<(), Error> {
        self.compare(&self.cpu, range, |address, new, old| {
            for run in changed_blocks(new, old) {
                let (address, bytes) = (address + run.start as u64, &new[run]);
                self.gpu.write(address, bytes)?;
                self.agreed.write(address, bytes)?;
                changed(address, bytes);
            }
            Ok(())
        })
    }

    /// Copies the GPU's changes to the CPU, and tells `changed` of each, in order of address. The CPU may
    /// take any of the `labels` as the sign that the rest is there, so those go last, and are not told.
    pub fn push(&self, labels: &[Range<u64>], mut changed: impl FnMut(Range<u64>)) -> Result<(), Error> {
        for piece in labels.iter().flat_map(|label| self.copies(label.clone())) {
            self.agreed.write(piece.address, &self.read(piece.range())?)?;
        }
        self.compare(&self.gpu, 0..GuestAddress::LIMIT, |address, new, old| {
            self.agreed.write(address, new)?;
            // The CPU may be writing the neighbouring bytes, so only those that changed are stored.
            for block in changed_blocks(new, old) {
                let address = address + block.start as u64;
                let (new, old) = (&new[block.clone()], &old[block]);
                for run in runs(new, old, 1) {
                    self.cpu.write(address + run.start as u64, &new[run.clone()])?;
                    changed(address.get() + run.start as u64..address.get() + run.end as u64);
                }
            }
            Ok(())
        })?;
        labels.iter().try_for_each(|label| self.publish(label.clone()))
    }

    /// Makes the GPU's bytes in `range` everyone's.
    pub fn publish(&self, range: Range<u64>) -> Result<(), Error> {
        for piece in self.copies(range) {
            let bytes = self.read(piece.range())?;
            self.agreed.write(piece.address, &bytes)?;
            self.cpu.write(piece.address, &bytes)?;
        }
        Ok(())
    }

    /// The memory that the GPU uses in `range`.
    pub fn copies(&self, range: Range<u64>) -> impl Iterator<Item = Mapping> {
        self.gpu.pieces(range)
    }

    /// Calls `each` with the address, the bytes of `side` and the agreed bytes of every chunk where they differ.
    fn compare(
        &self,
        side: &AddressSpace,
        range: Range<u64>,
        mut each: impl FnMut(GuestAddress, &[u8], &[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (mut new, mut old) = (vec![0; CHUNK as usize], vec![0; CHUNK as usize]);
        for piece in self.copies(range) {
            let range = piece.range();
            for start in range.clone().step_by(CHUNK as usize) {
                let (address, size) = (GuestAddress::new(start), CHUNK.min(range.end - start) as usize);
                let (new, old) = (&mut new[..size], &mut old[..size]);
                side.read(address, new)?;
                self.agreed.read(address, old)?;
                if new != old {
                    each(address, new, old)?;
                }
            }
        }
        Ok(())
    }
}
