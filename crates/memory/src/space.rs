//! The set of mappings, and checked access through it.

use std::ops::Range;
use std::sync::OnceLock;

use puck_hardware::GuestAddress;

use crate::{AccessError, HostMemory, MapError, PAGE_SIZE, Protection, ReadLog, Sorted};

/// Fills and copies go through a buffer of this many bytes.
const CHUNK: usize = 4096;

/// Host memory at a guest address.
#[derive(Clone, Debug)]
pub struct Mapping {
    /// The first guest address.
    pub address: GuestAddress,
    /// The bytes. A clone keeps them alive after they are unmapped.
    pub memory: HostMemory,
}

impl Mapping {
    /// The guest addresses that it covers.
    pub fn range(&self) -> Range<u64> {
        self.address.get()..self.address.get() + self.memory.size()
    }

    /// The part within `range`, if there is one.
    pub fn clip(&self, range: Range<u64>) -> Option<Self> {
        let own = self.range();
        let (start, end) = (own.start.max(range.start), own.end.min(range.end));
        (start < end).then(|| Self {
            address: GuestAddress::new(start),
            memory: self.memory.slice(start - own.start, end - start),
        })
    }
}

/// The mappings of one guest. An access may cross from one mapping into the next.
#[derive(Clone, Debug, Default)]
pub struct AddressSpace {
    sorted: Sorted<Mapping>,
    reads: OnceLock<ReadLog>,
}

impl AddressSpace {
    /// Maps `memory` at `address`, where nothing may be mapped yet.
    pub fn map(&mut self, address: GuestAddress, memory: HostMemory) -> Result<(), MapError> {
        let range = self.free_pages(address, memory.size())?;
        self.sorted.insert(range, Mapping { address, memory });
        Ok(())
    }

    /// The addresses of a range, if it could be mapped.
    pub fn free_pages(&self, address: GuestAddress, size: u64) -> Result<Range<u64>, MapError> {
        let range = pages(address, size)?;
        match self.mappings(range.clone()).next() {
            Some(existing) => Err(MapError::Overlap { address, size, existing: existing.address }),
            None => Ok(range),
        }
    }

    /// Sets the protection of whatever is mapped in a range of pages.
    pub fn protect(
        &mut self,
        address: GuestAddress,
        size: u64,
        protection: Protection,
    ) -> Result<(), MapError> {
        let pieces: Vec<Mapping> = self.pieces(pages(address, size)?).collect();
        self.unmap(address, size)?;
        pieces
            .into_iter()
            .try_for_each(|piece| self.map(piece.address, piece.memory.with_protection(protection)))
    }

    /// Maps `size` bytes of zeroes at `address`.
    pub fn map_zeroed(&mut self, address: GuestAddress, size: u64) -> Result<(), MapError> {
        pages(address, size)?;
        self.map(address, HostMemory::zeroed(size)?)
    }

    /// Unmaps whatever is mapped in a range of pages. A mapping that sticks out keeps its other pages.
    pub fn unmap(&mut self, address: GuestAddress, size: u64) -> Result<(), MapError> {
        let range = pages(address, size)?;
        let sides = |mapping: &Mapping| [0..range.start, range.end..u64::MAX].map(|side| mapping.clip(side));
        let kept: Vec<Mapping> = self.mappings(range.clone()).flat_map(sides).flatten().collect();
        self.sorted.splice(&range, kept.into_iter().map(|piece| (piece.range(), piece)), drop);
        Ok(())
    }

    /// The mapping that holds all `size` bytes at `address`, if one does, and their offset in it.
    #[inline]
    fn holder(&self, address: GuestAddress, size: u64) -> Option<(&HostMemory, u64)> {
        let (range, mapping) = self.sorted.first_after(address.get())?;
        let offset = address.get().checked_sub(range.start)?;
        (size <= range.end - address.get()).then_some((&mapping.memory, offset))
    }

    /// The mappings that overlap `range`, whole and in order of address.
    pub fn mappings(&self, range: Range<u64>) -> impl Iterator<Item = &Mapping> {
        self.sorted.touching(&range).map(|(_, mapping)| mapping)
    }

    /// The mappings that overlap `range`, cut down to it.
    pub fn pieces(&self, range: Range<u64>) -> impl Iterator<Item = Mapping> {
        self.mappings(range.clone()).filter_map(move |mapping| mapping.clip(range.clone()))
    }

    /// How many of the `size` bytes at `address` come before the first unmapped one.
    pub fn mapped_size(&self, address: GuestAddress, size: u64) -> u64 {
        let mut end = address.get();
        for (range, _) in self.sorted.touching(&(end..end.saturating_add(size))) {
            if range.start > end {
                break;
            }
            end = range.end;
        }
        size.min(end - address.get())
    }

    /// Checks that every one of the `size` bytes at `address` is mapped.
    pub fn check(&self, address: GuestAddress, size: u64) -> Result<(), AccessError> {
        match self.mapped_size(address, size) {
            mapped if mapped == size => Ok(()),
            mapped => Err(AccessError { address, size, unmapped: address + mapped }),
        }
    }

    /// Reads the bytes at `address`.
    #[inline]
    pub fn read(&self, address: GuestAddress, bytes: &mut [u8]) -> Result<(), AccessError> {
        self.note_read(address, bytes.len() as u64);
        self.access(address, bytes.len(), |memory, offset, part| memory.read(offset, &mut bytes[part]))
    }

    /// Starts to note which pages are read.
    pub fn log_reads(&self) -> ReadLog {
        self.reads.get_or_init(ReadLog::default).clone()
    }

    /// Tells the log, if there is one, of a read that does not go through [`read`](Self::read).
    #[inline]
    pub fn note_read(&self, address: GuestAddress, size: u64) {
        if let Some(log) = self.reads.get() {
            log.add(address, size);
        }
    }

    /// Writes `bytes` at `address`.
    pub fn write(&self, address: GuestAddress, bytes: &[u8]) -> Result<(), AccessError> {
        self.access(address, bytes.len(), |memory, offset, part| memory.write(offset, &bytes[part]))
    }

    /// Repeats the dword `value` over the `size` bytes at `address`.
    pub fn fill(&self, address: GuestAddress, size: u64, value: u32) -> Result<(), AccessError> {
        self.check(address, size)?;
        let pattern = [value.to_le_bytes(); CHUNK / 4];
        chunks(size).try_for_each(|(at, length)| self.write(address + at, &pattern.as_flattened()[..length]))
    }

    /// Copies `size` bytes. Where the ranges overlap, the source is read as it was before.
    pub fn copy(&self, target: GuestAddress, source: GuestAddress, size: u64) -> Result<(), AccessError> {
        self.check(source, size)?;
        self.check(target, size)?;
        let mut buffer = [0; CHUNK];
        chunks(size).try_for_each(|(at, length)| {
            let at = if target > source { size - at - length as u64 } else { at };
            self.read(source + at, &mut buffer[..length])?;
            self.write(target + at, &buffer[..length])
        })
    }

    /// Calls `each` with the memory, the offset in it and the part of the access, for every mapping reached.
    #[inline]
    fn access(
        &self,
        address: GuestAddress,
        size: usize,
        mut each: impl FnMut(&HostMemory, u64, Range<usize>),
    ) -> Result<(), AccessError> {
        match self.holder(address, size as u64) {
            Some((memory, offset)) => each(memory, offset, 0..size),
            None => self.access_pieces(address, size as u64, &mut each)?,
        }
        Ok(())
    }

    #[cold]
    fn access_pieces(
        &self,
        address: GuestAddress,
        size: u64,
        each: &mut dyn FnMut(&HostMemory, u64, Range<usize>),
    ) -> Result<(), AccessError> {
        self.check(address, size)?;
        for piece in self.pieces(address.get()..address.get() + size) {
            let start = (piece.address.get() - address.get()) as usize;
            each(&piece.memory, 0, start..start + piece.memory.size() as usize);
        }
        Ok(())
    }
}

/// The addresses of a range, if it is whole pages within the address space.
pub fn pages(address: GuestAddress, size: u64) -> Result<Range<u64>, MapError> {
    if size == 0 || !(address.get() | size).is_multiple_of(PAGE_SIZE) {
        Err(MapError::NotPages { address, size })
    } else if size > GuestAddress::LIMIT - address.get() {
        Err(MapError::OutOfSpace { address, size })
    } else {
        Ok(address.get()..address.get() + size)
    }
}

/// The offset and length of each chunk of `size` bytes.
fn chunks(size: u64) -> impl Iterator<Item = (u64, usize)> {
    (0..size).step_by(CHUNK).map(move |at| (at, (size - at).min(CHUNK as u64) as usize))
}
