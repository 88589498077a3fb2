//! Noting where packets write, on their way to the back end.

use std::collections::BTreeSet;
use std::ops::Range;

use puck_vulkan::{Result, Vulkan};

use crate::observer::{COUNTER_BYTES, Observer, Store};

#[derive(Default)]
pub(crate) struct PacketLog {
    /// What packets wrote since the last look, in order. The CPU may be polling any of it.
    labels: Vec<Range<u64>>,
    /// Where timestamps and query counts have been written.
    counters: BTreeSet<u64>,
}

impl PacketLog {
    pub fn take_labels(&mut self) -> Vec<Range<u64>> {
        std::mem::take(&mut self.labels)
    }

    pub fn has_counter(&self, range: Range<u64>) -> bool {
        self.counters.range(range.start.saturating_sub(COUNTER_BYTES - 1)..range.end).next().is_some()
    }

    pub fn forget(&mut self, range: Range<u64>) {
        self.counters.retain(|address| !range.contains(address));
    }
}

impl Observer for PacketLog {
    fn store(&mut self, _: &mut Vulkan, range: Range<u64>, store: Store) -> Result<()> {
        self.counters.extend((store == Store::Counter).then_some(range.start));
        self.labels.extend((store != Store::Transfer).then_some(range));
        Ok(())
    }
}
