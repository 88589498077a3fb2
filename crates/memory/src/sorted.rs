//! Disjoint ranges in order. A look-up is as short as in an array, and a change moves few entries however many there are.

use std::ops::Range;

use crate::fingers::Fingers;

/// A chunk that grows past this many entries is cut in two.
const CHUNK: usize = if cfg!(test) { 4 } else { 128 };

type Entry<T> = (Range<u64>, T);

/// Ranges of addresses that are not empty and do not overlap, each with a value.
#[derive(Clone, Debug)]
pub struct Sorted<T> {
    /// Only a sole one may be empty.
    chunks: Vec<Vec<Entry<T>>>,
    length: usize,
    /// For the chunks, and for the entries of one.
    fingers: [Fingers; 2],
}

impl<T> Default for Sorted<T> {
    fn default() -> Self {
        Self { chunks: Vec::new(), length: 0, fingers: Default::default() }
    }
}

impl<T> Sorted<T> {
    /// How many entries there are.
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// All entries.
    pub fn iter(&self) -> impl Iterator<Item = &Entry<T>> {
        self.chunks.iter().flatten()
    }

    /// The chunk and the index of the first entry that ends after `address`, or else of the end of the last chunk.
    #[inline]
    fn place(&self, address: u64) -> Option<(usize, usize)> {
        let (_, others) = self.chunks.split_last()?;
        let end = |chunk: &Vec<Entry<T>>| chunk.last().map_or(0, |entry| entry.0.end);
        let chunk = self.fingers[0].first_after(others, address, end);
        Some((chunk, self.fingers[1].first_after(&self.chunks[chunk], address, |entry| entry.0.end)))
    }

    /// The first entry that ends after `address`, which is the one that may hold it.
    #[inline]
    pub fn first_after(&self, address: u64) -> Option<&Entry<T>> {
        let (chunk, index) = self.place(address)?;
        self.chunks[chunk].get(index)
    }

    /// Its value, to be changed.
    pub fn first_after_mut(&mut self, address: u64) -> Option<&mut T> {
        let (chunk, index) = self.place(address)?;
        self.chunks[chunk].get_mut(index).map(|entry| &mut entry.1)
    }

    /// The entry before that one.
    pub fn last_before(&self, address: u64) -> Option<&Entry<T>> {
        let (chunk, index) = self.place(address)?;
        self.chunks[chunk][..index].last().or_else(|| self.chunks[..chunk].last()?.last())
    }

    /// Whether any entry overlaps `range`.
    #[inline]
    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        self.first_after(range.start).is_some_and(|entry| entry.0.start < range.end && !range.is_empty())
    }

    /// The entries that overlap `range`, whole.
    #[inline]
    pub fn touching(&self, range: &Range<u64>) -> impl Iterator<Item = &Entry<T>> + use<'_, T> {
        let (place, end) = (self.place(range.start).filter(|_| !range.is_empty()), range.end);
        let (mut entries, mut later) = place.map_or_else(Default::default, |(chunk, index)| {
            (self.chunks[chunk][index..].iter(), self.chunks[chunk + 1..].iter())
        });
        std::iter::from_fn(move || {
            if entries.len() == 0 {
                entries = later.next()?.iter();
            }
            entries.next().filter(|entry| entry.0.start < end)
        })
    }

    /// Takes out those entries, which go to `removed`, and puts in their place a few `new` ones. These are in order,
    /// and lie between the same neighbours. `range` is not empty.
    pub fn splice(
        &mut self,
        range: &Range<u64>,
        new: impl IntoIterator<Item = Entry<T>>,
        mut removed: impl FnMut(Entry<T>),
    ) {
        let (first, index) = self.place(range.start).unwrap_or_else(|| {
            self.chunks.push(Vec::new());
            (0, 0)
        });
        let reached = |entries: &[Entry<T>]| entries.iter().take_while(|it| it.0.start < range.end).count();
        let chunk = &mut self.chunks[first];
        self.length -= chunk.len();
        chunk.splice(index..index + reached(&chunk[index..]), new).for_each(&mut removed);
        self.length += chunk.len();
        let mut has_empty = chunk.is_empty();
        for later in &mut self.chunks[first + 1..] {
            let count = reached(later);
            self.length -= count;
            later.drain(..count).for_each(&mut removed);
            if !later.is_empty() {
                break;
            }
            has_empty = true;
        }
        if self.chunks[first].len() > CHUNK {
            let half = self.chunks[first].split_off(CHUNK / 2);
            self.chunks.insert(first + 1, half);
        }
        if has_empty {
            self.drop_empty();
        }
    }

    /// Adds an entry where there is none.
    pub fn insert(&mut self, range: Range<u64>, value: T) {
        self.splice(&range.clone(), [(range, value)], drop);
    }

    /// Takes out the last entry.
    pub fn pop(&mut self) -> Option<Entry<T>> {
        let entry = self.chunks.last_mut()?.pop()?;
        self.length -= 1;
        let has_others = self.length > 0;
        self.chunks.pop_if(|chunk| chunk.is_empty() && has_others);
        Some(entry)
    }

    /// Keeps the entries whose value `is_kept`.
    pub fn retain(&mut self, is_kept: impl Fn(&T) -> bool) {
        self.chunks.iter_mut().for_each(|chunk| chunk.retain(|entry| is_kept(&entry.1)));
        self.length = self.chunks.iter().map(Vec::len).sum();
        self.drop_empty();
    }

    /// One chunk always stays, so that a short list allocates only once.
    fn drop_empty(&mut self) {
        if self.length == 0 { self.chunks.truncate(1) } else { self.chunks.retain(|chunk| !chunk.is_empty()) }
    }
}

/// The entries must come in order.
impl<T> FromIterator<Entry<T>> for Sorted<T> {
    fn from_iter<I: IntoIterator<Item = Entry<T>>>(entries: I) -> Self {
        let mut entries = entries.into_iter();
        let chunk = || Some(entries.by_ref().take(CHUNK).collect::<Vec<_>>()).filter(|it| !it.is_empty());
        let chunks: Vec<_> = std::iter::from_fn(chunk).collect();
        Self { length: chunks.iter().map(Vec::len).sum(), chunks, ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_agrees_with_an_array(
            steps in prop::collection::vec((0..12u8, 0..200u64, prop_oneof![9 => 1..3u64, 1 => 1..90u64]), 0..160),
        ) {
            let (mut sorted, mut array) = (Sorted::default(), Vec::<Entry<u64>>::new());
            for (kind, start, length) in steps {
                let range = start << 10..(start + length) << 10;
                let meets = |entry: &Entry<u64>| entry.0.start < range.end && range.start < entry.0.end;
                let met: Vec<_> = array.iter().filter(|entry| meets(entry)).cloned().collect();
                prop_assert!(sorted.touching(&range).eq(&met));
                prop_assert_eq!(sorted.overlaps(&range), !met.is_empty());
                prop_assert_eq!(sorted.first_after(range.start), array.iter().find(|it| it.0.end > range.start));
                prop_assert_eq!(sorted.last_before(range.start), array.iter().rfind(|it| it.0.end <= range.start));
                match kind {
                    0 => prop_assert_eq!(sorted.pop(), array.pop()),
                    1 if length > 2 => {
                        sorted.retain(|value| value % length > 20);
                        array.retain(|entry| entry.1 % length > 20);
                    }
                    1 => sorted = array.iter().cloned().collect(),
                    _ => {
                        let (new, mut removed) = ((kind > 2).then(|| (range.clone(), start)), Vec::new());
                        sorted.splice(&range, new.clone(), |entry| removed.push(entry));
                        prop_assert_eq!(removed, met);
                        array.retain(|entry| !meets(entry));
                        array.extend(new);
                        array.sort_by_key(|entry| entry.0.start);
                    }
                }
                prop_assert!(sorted.iter().eq(&array) && sorted.len() == array.len());
            }
        }
    }
}
