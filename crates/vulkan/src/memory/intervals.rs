//! Ranges that may overlap each other, found by address.

use std::collections::BTreeSet;
use std::ops::Range;

/// Ranges, each with a number. They are sorted by the power of two of their length and then by start, so
/// those of one length that reach an address are neighbours.
#[derive(Default)]
pub(crate) struct Intervals {
    sorted: BTreeSet<(u32, u64, u64, u64)>,
    /// A bit for each power of two that has been seen.
    lengths: u64,
}

fn key(range: &Range<u64>, number: u64) -> (u32, u64, u64, u64) {
    ((range.end - range.start).next_power_of_two().ilog2(), range.start, range.end, number)
}

impl Intervals {
    pub fn insert(&mut self, range: &Range<u64>, number: u64) {
        let key = key(range, number);
        self.lengths |= 1 << key.0;
        self.sorted.insert(key);
    }

    pub fn remove(&mut self, range: &Range<u64>, number: u64) {
        self.sorted.remove(&key(range, number));
    }

    /// Those that share an address with `range`, in no order.
    pub fn overlapping(&self, range: &Range<u64>) -> impl Iterator<Item = (Range<u64>, u64)> + use<'_> {
        let (start, end, lengths) = (range.start, range.end, if range.is_empty() { 0 } else { self.lengths });
        let powers = (0..u64::BITS - lengths.leading_zeros()).filter(move |power| lengths >> power & 1 != 0);
        let near = move |power: u32| {
            self.sorted.range((power, start.saturating_sub(1 << power), 0, 0)..(power, end, 0, 0))
        };
        powers.flat_map(near).filter(move |key| key.2 > start).map(|key| (key.1..key.2, key.3))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_search_finds_what_a_scan_does(
            ranges in prop::collection::vec((0..64u64, 1..40u64), 0..24),
            (start, length) in (0..100u64, 1..20u64),
        ) {
            let (mut intervals, mut expected) = (Intervals::default(), Vec::new());
            for (number, (from, size)) in (0..).zip(ranges) {
                intervals.insert(&(from..from + size), number);
                if number % 3 == 0 {
                    intervals.remove(&(from..from + size), number);
                } else if from < start + length && start < from + size {
                    expected.push(number);
                }
            }
            let mut found: Vec<u64> = intervals.overlapping(&(start..start + length)).map(|it| it.1).collect();
            found.sort_unstable();
            prop_assert_eq!(found, expected);
        }
    }
}
