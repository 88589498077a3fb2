//! The regions whose newest bytes only images have.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::SmallVec;

use super::baseline::Baseline;
use super::cache::Id;
use super::tiler::Region;
use crate::memory::intervals::Intervals;
use crate::memory::ranges::{RangeMap, RangeSet, intersection};

/// Past this many ranges with a count of their own, neighbours share the later one.
const MOST_COUNTS: usize = 1 << 14;

/// A region that only an image has.
pub struct Dirty {
    pub id: Id,
    pub plane: usize,
    pub region: Region,
    pub range: Range<u64>,
    /// Present if something else may write the same addresses.
    pub baseline: Option<Baseline>,
}

/// Regions are numbered by the count of changes at which they became dirty, and written back in that order.
#[derive(Default)]
pub struct DirtyRegions {
    pub by_number: BTreeMap<u64, Dirty>,
    by_address: Intervals,
    pub addresses: RangeSet,
    /// Counts the times that a region became dirty or clean, or an image went.
    pub changes: u64,
    /// The count at which that last happened to a region at each address.
    counts: RangeMap<u64>,
}

impl DirtyRegions {
    pub fn insert(&mut self, dirty: Dirty) {
        self.note(&dirty.range);
        self.addresses.insert(dirty.range.clone());
        self.by_address.insert(&dirty.range, self.changes);
        self.by_number.insert(self.changes, dirty);
    }

    pub fn remove(&mut self, number: u64) -> Option<Dirty> {
        let taken = self.by_number.remove(&number)?;
        self.note(&taken.range);
        self.by_address.remove(&taken.range, number);
        self.addresses.remove(&taken.range);
        for (other, _) in self.by_address.overlapping(&taken.range) {
            self.addresses.insert(intersection(&other, &taken.range));
        }
        Some(taken)
    }

    fn note(&mut self, range: &Range<u64>) {
        self.changes += 1;
        self.counts.set(range.clone(), self.changes);
        self.counts.coarsen(MOST_COUNTS, u64::max);
    }

    /// The numbers of those that overlap `range`, in order.
    pub fn within(&self, range: &Range<u64>) -> SmallVec<[u64; 8]> {
        let mut numbers: SmallVec<_> = self.by_address.overlapping(range).map(|(_, number)| number).collect();
        numbers.sort_unstable();
        numbers
    }

    /// Whether no region in `range` has become dirty or clean after `changes`.
    #[inline]
    pub fn is_unchanged(&self, range: &Range<u64>, changes: u64) -> bool {
        changes == self.changes || self.counts.within(range).all(|(_, count)| count <= changes)
    }

    /// The same for a set of ranges.
    pub fn are_unchanged(&self, set: &RangeSet, changes: u64) -> bool {
        changes == self.changes || !self.counts.has_any(set, |count| count > changes)
    }
}
