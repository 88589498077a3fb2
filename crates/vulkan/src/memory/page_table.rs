//! The table through which shaders reach any guest address.
//!
//! It has two levels of 2^18 device addresses each, and 0 stands for an unmapped page. It is changed by
//! commands, so that each draw sees it as it was at that point of the stream.

use std::collections::hash_map::Entry;
use std::ops::Range;

use puck_hardware::GuestAddress;
use puck_memory::AddressSpace;
use rustc_hash::FxHashMap;

use super::PAGE;
use crate::recorder::Recorder;
use crate::{Buffer, Location, Result};

const ENTRIES: u64 = 1 << 18;
const ENTRY_SIZE: u64 = 8;

/// The guest addresses that one leaf covers.
const LEAF_REACH: u64 = ENTRIES * PAGE;

/// Set in the entry of a page that shaders may not write.
pub(super) const READ_ONLY: u64 = 1;

/// Set in a fault word, so that a fault at address 0 shows.
const FAULTED: u64 = 1 << 63;

pub(super) struct PageTable {
    root: Buffer,
    leaves: FxHashMap<u64, Buffer>,
    /// Where shaders leave an unmapped address that they met.
    fault: Buffer,
}

impl PageTable {
    pub fn new(recorder: &mut Recorder) -> Result<Self> {
        let mut fault = Buffer::new(&recorder.device, ENTRY_SIZE, Location::Readback)?;
        fault.bytes_mut().fill(0);
        Ok(Self { root: empty_level(recorder)?, leaves: FxHashMap::default(), fault })
    }

    pub fn root(&self) -> u64 {
        self.root.span().address
    }

    pub fn fault_pointer(&self) -> u64 {
        self.fault.span().address
    }

    /// An unmapped address that a shader has met since the last call.
    pub fn take_fault(&mut self) -> Option<GuestAddress> {
        let word = self.fault.bytes_mut();
        let fault: u64 = bytemuck::pod_read_unaligned(word);
        (fault & FAULTED != 0).then(|| {
            word.fill(0);
            GuestAddress::new(fault)
        })
    }

    /// Frees the leaves around `pages` under which nothing is mapped.
    pub fn prune(&mut self, recorder: &mut Recorder, space: &AddressSpace, pages: &Range<u64>) -> Result<()> {
        for index in pages.start / LEAF_REACH..pages.end.div_ceil(LEAF_REACH) {
            if self.leaves.contains_key(&index)
                && space.mappings(index * LEAF_REACH..(index + 1) * LEAF_REACH).next().is_none()
            {
                recorder.fill(self.root.span().at(index * ENTRY_SIZE), ENTRY_SIZE, 0)?;
                recorder.discard(self.leaves.remove(&index));
            }
        }
        Ok(())
    }

    /// Points `pages` at device memory from `target` on, or at nothing.
    pub fn set(&mut self, recorder: &mut Recorder, pages: Range<u64>, target: Option<u64>) -> Result<()> {
        for index in pages.start / LEAF_REACH..pages.end.div_ceil(LEAF_REACH) {
            let part = pages.start.max(index * LEAF_REACH)..pages.end.min((index + 1) * LEAF_REACH);
            let leaf = match self.leaves.entry(index) {
                Entry::Occupied(leaf) => leaf.get().span(),
                Entry::Vacant(_) if target.is_none() => continue,
                Entry::Vacant(place) => {
                    let leaf = empty_level(recorder)?;
                    let linked = recorder
                        .write(self.root.span().at(index * ENTRY_SIZE), &leaf.span().address.to_le_bytes());
                    match linked {
                        Ok(()) => place.insert(leaf).span(),
                        Err(error) => {
                            recorder.discard(leaf);
                            return Err(error);
                        }
                    }
                }
            };
            let entry = |page: u64| target.map_or(0, |target| target + (page - pages.start));
            let entries: Vec<u64> = part.clone().step_by(PAGE as usize).map(entry).collect();
            recorder.write(
                leaf.at(part.start % LEAF_REACH / PAGE * ENTRY_SIZE),
                bytemuck::cast_slice(&entries),
            )?;
        }
        Ok(())
    }
}

fn empty_level(recorder: &mut Recorder) -> Result<Buffer> {
    let level = Buffer::new(&recorder.device, ENTRIES * ENTRY_SIZE, Location::Device)?;
    recorder.fill(level.span(), level.size, 0)?;
    Ok(level)
}
