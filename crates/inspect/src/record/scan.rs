//! Finding what a shader wrote at addresses that it computed, by comparing all memory.

use std::ops::Range;

use puck_command_processor::Backend;
use puck_hardware::GuestAddress;
use puck_vulkan::{Error, Result, Vulkan};

const PAGE: usize = 4096;
const BLOCK: u64 = 1 << 20;
/// More memory than this is not compared.
const MOST_BYTES: u64 = 1 << 30;

/// All mapped memory, in blocks. One of zeroes is empty.
pub(super) struct Snapshot(Vec<(Range<u64>, Vec<u8>)>);

/// A run of pages that changed.
pub(super) struct Run {
    pub address: GuestAddress,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

fn read(vulkan: &mut Vulkan, block: &Range<u64>) -> Result<Vec<u8>> {
    let mut bytes = vec![0; (block.end - block.start) as usize];
    vulkan.read(GuestAddress::new(block.start), &mut bytes).map(|()| bytes)
}

impl Snapshot {
    pub fn take(vulkan: &mut Vulkan) -> Result<Self> {
        let mapped: Vec<_> =
            vulkan.memory().mappings(0..GuestAddress::ON_CHIP.get()).map(|it| it.range()).collect();
        if mapped.iter().map(|range| range.end - range.start).sum::<u64>() > MOST_BYTES {
            return Err(Error::Unsupported(format!("more than {} MiB are mapped", MOST_BYTES >> 20)));
        }
        let blocks = mapped.into_iter().flat_map(|Range { start, end }| {
            (start..end).step_by(BLOCK as usize).map(move |start| start..end.min(start + BLOCK))
        });
        let kept = blocks.map(|block| {
            let bytes = read(vulkan, &block)?;
            Ok((block, if bytes.chunks(PAGE).all(|page| page == [0; PAGE]) { Vec::new() } else { bytes }))
        });
        kept.collect::<Result<_>>().map(Self)
    }

    pub fn size(&self) -> usize {
        self.0.iter().map(|(block, _)| (block.end - block.start) as usize).sum()
    }

    /// The pages that have changed since, but for those that `is_known` takes. A run lies within a block.
    pub fn changes(self, vulkan: &mut Vulkan, is_known: impl Fn(&Range<u64>) -> bool) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        for (block, mut old) in self.0 {
            let new = read(vulkan, &block)?;
            old.resize(new.len(), 0);
            let address = |page: usize| block.start + (page * PAGE) as u64;
            let pages = old.chunks(PAGE).zip(new.chunks(PAGE)).enumerate();
            let changed = pages
                .filter(|&(page, (old, new))| old != new && !is_known(&(address(page)..address(page + 1))));
            let changed: Vec<usize> = changed.map(|(page, _)| page).collect();
            if let Some((&first, &last)) = changed.first().zip(changed.last()) {
                let [old, new] = [old, new].map(|bytes| bytes[first * PAGE..(last + 1) * PAGE].to_vec());
                runs.push(Run { address: GuestAddress::new(address(first)), old, new });
            }
        }
        Ok(runs)
    }
}
