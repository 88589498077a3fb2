//! Hashes of guest memory, which are how writes that nobody announces are noticed.

use std::cell::Cell;
use std::ops::Range;

use puck_hardware::GuestAddress;
use puck_memory::AddressSpace;
use xxhash_rust::xxh3::xxh3_64;

use super::PAGE;
use super::shares::{in_shares, is_long};

#[derive(Default)]
pub(super) struct Digests {
    hashed: Cell<u64>,
    /// The last answer of [`Self::at_turn`], with its start, end and turn.
    last: Cell<Option<([u64; 3], u64)>>,
}

impl Digests {
    /// The bytes that have been hashed.
    pub fn hashed(&self) -> u64 {
        self.hashed.get()
    }

    /// The hash of a mapped range.
    pub fn of(&self, space: &AddressSpace, range: Range<u64>) -> u64 {
        self.hashed.set(self.hashed.get() + (range.end - range.start));
        if !is_long(&range) {
            return sum(space, range);
        }
        in_shares(range, |share| sum(space, share)).into_iter().fold(0, u64::wrapping_add)
    }

    /// What `hash` gives for `range` at some time in this turn of the CPU. The levels of a mip tail all ask for
    /// the same block.
    pub fn at_turn(&self, range: &Range<u64>, turn: u64, hash: impl FnOnce() -> u64) -> u64 {
        let key = [range.start, range.end, turn];
        let hash = self.last.get().filter(|last| last.0 == key).map_or_else(hash, |last| last.1);
        self.last.set(Some((key, hash)));
        hash
    }
}

/// Each page's worth is hashed with its address, so that the hashes add up in any order.
/// The bytes are copied first, since no reference to guest memory may exist.
fn sum(space: &AddressSpace, range: Range<u64>) -> u64 {
    let mut copy = [0; PAGE as usize];
    range.clone().step_by(copy.len()).fold(0, |total: u64, start| {
        let bytes = &mut copy[..(range.end - start).min(PAGE) as usize];
        let hash = space.read(GuestAddress::new(start), bytes).map_or(0, |()| xxh3_64(bytes));
        total.wrapping_add(xxh3_64(bytemuck::bytes_of(&[start, hash])))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_range_has_the_same_hash_on_several_threads_and_notices_any_byte() {
        let (mut space, digests, range) = (AddressSpace::default(), Digests::default(), 0x100..(3 << 20) + 7);
        space.map_zeroed(GuestAddress::new(0), 4 << 20).unwrap();
        let mut seen = vec![digests.of(&space, range.clone())];
        for address in [range.start, range.end / 2, range.end - 1] {
            space.write(GuestAddress::new(address), &[1]).unwrap();
            let hash = digests.of(&space, range.clone());
            assert!(hash == sum(&space, range.clone()) && !seen.contains(&hash));
            seen.push(hash);
        }
    }
}
