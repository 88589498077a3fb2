//! Host memory that is mapped at more than one guest address.

use std::ops::Range;

use puck_memory::{HostMemory, Mapping};

use super::ranges::intersection;
use super::{EVERYTHING, GuestMemory};

fn host_range(memory: &HostMemory) -> Range<u64> {
    let start = memory.pointer().addr().get() as u64;
    start..start + memory.size()
}

impl GuestMemory {
    /// The mapped ranges that share bytes with `memory`, which is about to be mapped too.
    pub fn aliases(&mut self, memory: &HostMemory) -> Vec<Range<u64>> {
        let host = host_range(memory);
        let is_known = self.hosts.overlaps(&host);
        self.hosts.insert(host.clone());
        let shares = |mapping: &&Mapping| !intersection(&host_range(&mapping.memory), &host).is_empty();
        self.space
            .mappings(if is_known { EVERYTHING } else { 0..0 })
            .filter(shares)
            .map(Mapping::range)
            .collect()
    }

    /// Forgets the host memory behind a range that is about to be unmapped, unless it is mapped twice.
    pub fn forget_hosts(&mut self, range: &Range<u64>) {
        for piece in self.space.mappings(range.clone()).filter_map(|mapping| mapping.clip(range.clone())) {
            if !self.aliased.overlaps(&piece.range()) {
                self.hosts.remove(&host_range(&piece.memory));
            }
        }
        self.aliased.remove(range);
    }
}
