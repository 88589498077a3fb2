//! Tables: every descriptor that an instruction may be given, where a shader chooses it as it runs.
//!
//! The shader finds the one that it holds by its contents or by its address. So a table that has too many is
//! only slower, and one that has too few is noticed.

use puck_hardware::GuestAddress;
use puck_hardware::descriptor::Field;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::index::Places;
use super::{Guest, Sort};

/// The most places that are read for one table.
const MAX_PLACES: u64 = 1 << 16;

/// A walk of this many bytes has no end that the code shows.
pub(crate) const ENDLESS: u64 = 1 << 31;

/// A change to a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Patch<T = u32> {
    /// The bits that stay.
    pub keep: [T; 8],
    /// The bits that are then set.
    pub set: [T; 8],
}

impl Patch {
    pub const NONE: Self = Self { keep: [u32::MAX; 8], set: [0; 8] };

    pub fn put(&mut self, place: Field, value: u32) {
        place.set(&mut self.keep, 0);
        place.set(&mut self.set, value);
    }

    fn apply(&self, words: [u32; 8]) -> [u32; 8] {
        std::array::from_fn(|at| words[at] & self.keep[at] | self.set[at])
    }
}

/// Evenly spaced places in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Walk<T> {
    pub start: T,
    /// The bytes from the first place to the last.
    pub reach: T,
    /// Not zero.
    pub stride: u32,
    /// How much is read at each.
    pub dwords: u8,
}

/// Descriptors at the places of the last walk. Each walk before it finds pointers, which the next one starts
/// from. With no walk, the patch alone is the descriptor.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Source<T> {
    pub walks: Vec<Walk<T>>,
    pub patch: Patch<T>,
}

impl<T: Copy> Source<T> {
    pub fn map<U>(&self, mut convert: impl FnMut(T) -> U) -> Source<U> {
        let patch = Patch { keep: self.patch.keep.map(&mut convert), set: self.patch.set.map(&mut convert) };
        let walk = |&Walk { start, reach, stride, dwords }: &Walk<T>| Walk {
            start: convert(start),
            reach: convert(reach),
            stride,
            dwords,
        };
        Source { walks: self.walks.iter().map(walk).collect(), patch }
    }
}

/// Where the descriptors of a table are, for one draw or dispatch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    pub(crate) sources: Vec<Source<u64>>,
    pub(crate) sort: Sort,
    /// It has one source with one walk, and the module looks by the places of that.
    pub(crate) by_place: bool,
}

/// The different descriptors of a table, by class. A sampler's last four dwords are zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entries {
    pub(crate) classes: Vec<(u64, Vec<[u32; 8]>)>,
    pub(crate) places: Option<Places>,
}

impl Table {
    /// Reads the descriptors.
    pub fn read(&self, guest: &mut (impl Guest + ?Sized)) -> Entries {
        let (mut entries, mut seen) = (Entries::default(), FxHashSet::default());
        for source in &self.sources {
            let patch = Patch {
                keep: source.patch.keep.map(|word| word as u32),
                set: source.patch.set.map(|word| word as u32),
            };
            let guessed = source.walks.iter().any(|walk| walk.reach >= ENDLESS);
            let found =
                source.walks.iter().fold(vec![Some([0; 8])], |pointers, walk| walk.read(&pointers, guest));
            let found: Vec<_> = found.into_iter().map(|words| Some(patch.apply(words?))).collect();
            for &words in found.iter().flatten() {
                if self.sort.admits(words, guessed) && seen.insert(words) {
                    entries.add(self.sort.class(words), words);
                }
            }
            entries.places =
                self.by_place.then(|| Places::new(&found, self.sort, |words| seen.contains(words)));
        }
        entries
    }
}

impl Walk<u64> {
    /// What is at its places from each of `pointers`, where that is mapped.
    fn read(
        &self,
        pointers: &[Option<[u32; 8]>],
        guest: &mut (impl Guest + ?Sized),
    ) -> Vec<Option<[u32; 8]>> {
        let (stride, dwords) = (u64::from(self.stride), usize::from(self.dwords));
        let (mut found, mut seen, mut room) = (Vec::new(), FxHashSet::default(), MAX_PLACES);
        for &[low, high, ..] in pointers.iter().flatten().filter(|&&pointer| seen.insert(pointer)) {
            let start =
                GuestAddress::new(self.start.wrapping_add(u64::from(high) << 32 | u64::from(low)) & !3);
            let Some(last) = room.checked_sub(1) else { break };
            let wanted = self.reach.min(last * stride) + 4 * dwords as u64;
            let size = guest.table_size(start, wanted, self.reach >= ENDLESS);
            for offset in
                (0..size).step_by(self.stride as usize).take_while(|at| at + 4 * dwords as u64 <= size)
            {
                let mut words = [0; 8];
                room -= 1;
                found.push((guest.read(start + offset, &mut words[..dwords]) == dwords).then_some(words));
            }
        }
        found
    }
}

impl Entries {
    fn add(&mut self, class: u64, words: [u32; 8]) {
        match self.classes.iter_mut().find(|known| known.0 == class) {
            Some((_, members)) => members.push(words),
            None => self.classes.push((class, vec![words])),
        }
    }
}

/// A binding whose elements are one class of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Array {
    /// Its place in [`Bindings::tables`](super::Bindings::tables).
    pub table: u16,
    /// Which of the table's descriptors it has.
    pub class: u64,
    pub(crate) patch: Patch,
}

impl Array {
    /// The descriptors of the first elements. The others are never used.
    pub fn descriptors<'a>(&'a self, entries: &'a Entries) -> impl Iterator<Item = [u32; 8]> + 'a {
        let members = entries.classes.iter().filter(|(class, _)| *class == self.class);
        members.flat_map(|(_, members)| members).map(|&words| self.patch.apply(words))
    }
}
