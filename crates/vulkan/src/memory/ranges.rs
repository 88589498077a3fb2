//! Sets and maps of address ranges.

use std::ops::Range;

use puck_memory::Sorted;

/// The part that two ranges share, which may be empty.
pub(crate) fn intersection(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// The smallest range of whole `unit`s that holds `range`.
pub(crate) fn round_out(range: &Range<u64>, unit: u64) -> Range<u64> {
    range.start / unit * unit..range.end.next_multiple_of(unit)
}

/// `range`, moved by a distance that may be negative in two's complement.
pub(crate) fn shifted(range: &Range<u64>, distance: u64) -> Range<u64> {
    range.start.wrapping_add(distance)..range.end.wrapping_add(distance)
}

/// A value for each of some addresses. Neighbours of equal value are joined.
#[derive(Debug, Default)]
pub(crate) struct RangeMap<V> {
    entries: Sorted<V>,
}

/// A set of addresses.
pub(crate) type RangeSet = RangeMap<()>;

impl<V: Copy + PartialEq> RangeMap<V> {
    pub fn clear(&mut self) {
        self.entries.retain(|_| false);
    }

    /// The entries that overlap `range`, whole.
    #[inline]
    pub fn touching(&self, range: &Range<u64>) -> impl Iterator<Item = &(Range<u64>, V)> + use<'_, V> {
        self.entries.touching(range)
    }

    /// The entries, cut down to `range`.
    pub fn within(&self, range: &Range<u64>) -> impl Iterator<Item = (Range<u64>, V)> + use<'_, V> {
        let range = range.clone();
        self.touching(&range).map(move |(entry, value)| (intersection(entry, &range), *value))
    }

    /// All of `range`, in stretches that have one value or none.
    pub fn parts(&self, range: &Range<u64>) -> impl Iterator<Item = (Range<u64>, Option<V>)> + use<'_, V> {
        let (mut entries, mut rest) = (self.within(range).peekable(), range.clone());
        std::iter::from_fn(move || {
            let part = match entries.next_if(|(entry, _)| entry.start == rest.start) {
                Some((entry, value)) => (entry, Some(value)),
                None => (rest.start..entries.peek().map_or(rest.end, |(entry, _)| entry.start), None),
            };
            rest.start = part.0.end;
            (!part.0.is_empty()).then_some(part)
        })
    }

    /// Whether all of `range` has a value.
    pub fn covers(&self, range: &Range<u64>) -> bool {
        let mut rest = range.start;
        for (entry, _) in self.touching(range) {
            if entry.start > rest {
                break;
            }
            rest = entry.end;
        }
        rest >= range.end
    }

    /// Keeps the values of the addresses in `kept`.
    pub fn retain(&mut self, kept: &RangeSet) {
        if kept.entries.is_empty() {
            return self.clear();
        }
        let parts = |(entry, value): &(Range<u64>, V)| {
            let value = *value;
            kept.within(entry).map(move |(part, ())| (part, value))
        };
        self.entries = self.entries.iter().flat_map(parts).collect();
    }

    /// Keeps the entries whose value `is_kept`.
    pub fn keep(&mut self, is_kept: impl Fn(V) -> bool) {
        self.entries.retain(|&value| is_kept(value));
    }

    /// If there are more than `most` entries, makes one of each two and of the gap between them.
    pub fn coarsen(&mut self, most: usize, join: impl Fn(V, V) -> V) {
        if self.entries.len() > most {
            let mut entries = self.entries.iter().cloned();
            let joined = move || {
                let (first, value) = entries.next()?;
                let (last, other) = entries.next().unwrap_or((first.clone(), value));
                Some((first.start..last.end, join(value, other)))
            };
            self.entries = std::iter::from_fn(joined).collect();
        }
    }

    /// Takes out the entry with the highest addresses.
    pub fn pop(&mut self) -> Option<(Range<u64>, V)> {
        self.entries.pop()
    }

    #[inline]
    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        self.entries.overlaps(range)
    }

    /// Whether any address of `set` has a value that `is_wanted`.
    pub fn has_any(&self, set: &RangeSet, is_wanted: impl Fn(V) -> bool) -> bool {
        /// A search costs about as much as a look at this many entries.
        const SEARCH: usize = 16;
        if self.entries.len() <= SEARCH * set.entries.len() {
            return self.entries.iter().any(|(entry, value)| is_wanted(*value) && set.overlaps(entry));
        }
        set.entries.iter().flat_map(|(range, ())| self.touching(range)).any(|&(_, value)| is_wanted(value))
    }

    /// The first stretch of `range` that has no value.
    pub fn first_gap(&self, range: &Range<u64>) -> Option<Range<u64>> {
        self.parts(range).find_map(|(part, value)| value.is_none().then_some(part))
    }

    pub fn set(&mut self, mut range: Range<u64>, value: V) {
        let holds = |(entry, old): &(Range<u64>, V)| *old == value && intersection(entry, &range) == range;
        if range.is_empty() || self.entries.first_after(range.start).is_some_and(holds) {
            return;
        }
        let around = range.start.saturating_sub(1)..range.end.saturating_add(1);
        let [mut before, mut after] = self.sides(&around, &range);
        range.start = before.take_if(|it| it.1 == value).map_or(range.start, |it| it.0.start);
        range.end = after.take_if(|it| it.1 == value).map_or(range.end, |it| it.0.end);
        self.entries.splice(&around, before.into_iter().chain([(range, value)]).chain(after), drop);
    }

    pub fn remove(&mut self, range: &Range<u64>) {
        if self.overlaps(range) {
            let [before, after] = self.sides(range, range);
            self.entries.splice(range, before.into_iter().chain(after), drop);
        }
    }

    /// What the entries that overlap `around`, which all reach `range`, have before it and after it.
    fn sides(&self, around: &Range<u64>, range: &Range<u64>) -> [Option<(Range<u64>, V)>; 2] {
        let mut hit = self.touching(around);
        let first = hit.next();
        [
            first.filter(|it| it.0.start < range.start).map(|it| (it.0.start..range.start, it.1)),
            hit.last().or(first).filter(|it| it.0.end > range.end).map(|it| (range.end..it.0.end, it.1)),
        ]
    }
}

impl RangeSet {
    pub fn insert(&mut self, range: Range<u64>) {
        self.set(range, ());
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_map_agrees_with_an_array(
            steps in prop::collection::vec((0..32u64, 0..8u64, prop::option::of(0..3u8)), 0..24),
        ) {
            let mut map = RangeMap::default();
            let mut array = [None; 40];
            for (start, length, value) in steps {
                let range = start..start + length;
                let cells = start as usize..range.end as usize;
                let gap = array[cells.clone()].iter().position(Option::is_none);
                prop_assert_eq!(map.first_gap(&range).map(|gap| (gap.start - start) as usize), gap);
                prop_assert_eq!(map.overlaps(&range), array[cells.clone()].iter().any(Option::is_some));
                prop_assert_eq!(map.covers(&range), gap.is_none());
                array[cells].fill(value);
                match value {
                    Some(value) => map.set(range, value),
                    None => map.remove(&range),
                }
            }
            let mut seen = [None; 40];
            for (range, value) in map.within(&(0..40)) {
                seen[range.start as usize..range.end as usize].fill(Some(value));
            }
            prop_assert_eq!(seen, array);
            let runs = array.chunk_by(|a, b| a == b).filter(|run| run[0].is_some()).count();
            prop_assert_eq!(map.entries.len(), runs);
        }

        #[test]
        fn a_value_is_found_among_the_addresses_of_a_set(
            array in prop::collection::vec(prop::option::of(0..60u8), 100),
            addresses in prop::collection::vec(0..100u64, 0..8),
            least in 0..60u8,
        ) {
            let (mut map, mut set) = (RangeMap::default(), RangeSet::default());
            for (value, address) in array.iter().zip(0..) {
                value.iter().for_each(|&value| map.set(address..address + 1, value));
            }
            addresses.iter().for_each(|&address| set.insert(address..address + 1));
            let expected = addresses.iter().any(|&address| array[address as usize] >= Some(least));
            prop_assert_eq!(map.has_any(&set, |value| value >= least), expected);
        }
    }
}
