//! The table of an address space: which buffer lies at which GPU address.

use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use puck_amdgpu_protocol::MapOperation;
use puck_gpu::GuestAddress;
use rustix::io::{Errno, Result};

use crate::buffer::Buffer;

pub const PAGE: u64 = 4096;
const ADDRESS_BITS: u32 = 48;

/// A buffer's bytes from `offset` on, at a range of addresses. The range is inside the buffer.
#[derive(Clone)]
pub struct Mapping {
    pub range: Range<u64>,
    pub buffer: Arc<Buffer>,
    pub offset: u64,
}

impl Mapping {
    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub fn address(&self) -> GuestAddress {
        GuestAddress::new(self.range.start)
    }

    /// Where the first byte lies in this process.
    pub fn pointer(&self) -> NonNull<u8> {
        self.buffer.bytes_at(self.offset, self.size()).expect("a mapping is checked when it is made")
    }

    fn part(&self, range: Range<u64>) -> Option<Self> {
        let offset = self.offset + (range.start - self.range.start);
        (!range.is_empty()).then(|| Self { range, buffer: self.buffer.clone(), offset })
    }
}

/// A step that keeps a GPU's address space equal to the table.
pub enum Change {
    Map(Mapping),
    Unmap(Mapping),
    /// The buffer has become visible outside the GPU.
    Show(Mapping),
}

#[derive(Default)]
pub struct Mappings(BTreeMap<u64, Mapping>);

/// The pages that a request names. Drivers sign-extend addresses; the GPU sees their low 48 bits.
pub fn pages(address: u64, size: u64) -> Result<Range<u64>> {
    let start = address & ((1 << ADDRESS_BITS) - 1);
    let end = start.checked_add(size).filter(|&end| end <= 1 << ADDRESS_BITS);
    let is_whole_pages = size != 0 && (start | size).is_multiple_of(PAGE);
    end.filter(|_| is_whole_pages).map(|end| start..end).ok_or(Errno::INVAL)
}

impl Mappings {
    pub fn iter(&self) -> impl Iterator<Item = &Mapping> {
        self.0.values()
    }

    /// Carries out one request. With no `source`, the range is left without memory.
    pub fn apply(
        &mut self,
        operation: MapOperation,
        range: Range<u64>,
        source: Option<(Arc<Buffer>, u64)>,
    ) -> Result<Vec<Change>> {
        let new = source.map(|(buffer, offset)| Mapping { range: range.clone(), buffer, offset });
        if let Some(new) = &new {
            new.buffer.bytes_at(new.offset, new.size())?;
            if !new.offset.is_multiple_of(PAGE) {
                return Err(Errno::INVAL);
            }
        }
        let mut changes = Vec::new();
        match operation {
            MapOperation::Map if self.last_overlapping(&range).is_some() => return Err(Errno::INVAL),
            MapOperation::Map => {}
            MapOperation::Unmap => {
                let old = self.0.remove(&range.start).ok_or(Errno::NOENT)?;
                changes.push(Change::Unmap(old));
            }
            MapOperation::Clear | MapOperation::Replace => self.clear(&range, &mut changes),
        }
        if let Some(new) = new {
            self.0.insert(range.start, new.clone());
            changes.push(Change::Map(new));
        }
        Ok(changes)
    }

    /// Removes every mapping of `buffer`, as the kernel does when its handle is closed.
    pub fn remove_buffer(&mut self, buffer: &Arc<Buffer>) -> Vec<Change> {
        let mut changes = Vec::new();
        // Drivers mostly unmap first, and then no scan is needed.
        if Arc::strong_count(buffer) > 1 {
            self.0.retain(|_, mapping| {
                let is_of_buffer = Arc::ptr_eq(&mapping.buffer, buffer);
                changes.extend(is_of_buffer.then(|| Change::Unmap(mapping.clone())));
                !is_of_buffer
            });
        }
        changes
    }

    /// Shows `buffer` wherever it is mapped.
    pub fn show(&self, buffer: &Arc<Buffer>) -> Vec<Change> {
        self.iter()
            .filter(|mapping| Arc::ptr_eq(&mapping.buffer, buffer))
            .cloned()
            .map(Change::Show)
            .collect()
    }

    /// The GPU address of `size` bytes of the buffer whose memory has this inode.
    pub fn address_of(&self, inode: u64, offset: u64, size: u64) -> Option<u64> {
        self.iter().filter(|mapping| mapping.buffer.inode == inode).find_map(|mapping| {
            let into = offset.checked_sub(mapping.offset)?;
            (size <= mapping.size().checked_sub(into)?).then(|| mapping.range.start + into)
        })
    }

    fn last_overlapping(&self, range: &Range<u64>) -> Option<u64> {
        let (&start, mapping) = self.0.range(..range.end).next_back()?;
        (mapping.range.end > range.start).then_some(start)
    }

    fn clear(&mut self, range: &Range<u64>, changes: &mut Vec<Change>) {
        while let Some(old) = self.last_overlapping(range).and_then(|start| self.0.remove(&start)) {
            changes.extend(
                old.part(old.range.start.max(range.start)..old.range.end.min(range.end)).map(Change::Unmap),
            );
            let kept = [old.part(old.range.start..range.start), old.part(range.end..old.range.end)];
            self.0.extend(kept.into_iter().flatten().map(|part| (part.range.start, part)));
        }
    }
}
