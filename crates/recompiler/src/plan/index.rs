//! The index in which a module finds a descriptor of a table.

use std::ops::{BitXor, Shl, Shr};

use puck_hardware::descriptor::ImageDescriptor as Image;
use rustc_hash::FxHashMap;

use super::{Entries, Sort};

/// The dwords of a row of [`Entries::index`]: the descriptor, its class, and its place in the class.
pub(crate) const ROW_DWORDS: u32 = 12;

type Row = [u32; ROW_DWORDS as usize];

fn row(words: [u32; 8], class: u64, place: usize) -> Row {
    let rest = [class as u32, (class >> 32) as u32, place as u32, 0];
    std::array::from_fn(|at| if at < 8 { words[at] } else { rest[at - 8] })
}

impl Entries {
    /// The index, and its [size](crate::Supplied::TableMask). What `is_left_out`, by class and place, is not
    /// found there.
    pub fn index(&self, is_left_out: impl Fn(u64, usize) -> bool) -> (Vec<u32>, u32) {
        let mut rows = Vec::new();
        for &(class, ref members) in &self.classes {
            let kept = members.iter().enumerate().filter(|&(at, _)| !is_left_out(class, at));
            rows.extend(kept.map(|(at, &words)| row(words, class, at)));
        }
        match &self.places {
            Some(places) => places.index(&rows),
            None => by_contents(&rows),
        }
    }
}

/// A hash table, in which an empty row ends every search.
fn by_contents(members: &[Row]) -> (Vec<u32>, u32) {
    let mask = (2 * members.len()).next_power_of_two() - 1;
    let mut rows = vec![Row::default(); mask + 1];
    for member in members {
        let mut at = hash(&descriptor(member)) as usize & mask;
        while rows[at][8..10] != [0; 2] {
            at = (at + 1) & mask;
        }
        rows[at] = *member;
    }
    (rows.into_flattened(), mask as u32)
}

/// What is at each place of a table whose module looks by address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Places {
    /// The different descriptors. The first stands for any that the table lacks.
    descriptors: Vec<[u32; 8]>,
    /// Which of them each place has.
    choices: Vec<u32>,
}

impl Places {
    /// `found` has none where nothing is mapped.
    pub fn new(found: &[Option<[u32; 8]>], sort: Sort, is_member: impl Fn(&[u32; 8]) -> bool) -> Self {
        let (mut descriptors, mut known) = (vec![lacking()], FxHashMap::default());
        let mut choose = |words: [u32; 8]| {
            let words = if is_member(&words) { words } else { as_null(words, sort)? };
            Some(*known.entry(words).or_insert_with(|| {
                descriptors.push(words);
                descriptors.len() as u32 - 1
            }))
        };
        let choices = found.iter().map(|words| words.and_then(&mut choose).unwrap_or(0)).collect();
        Self { descriptors, choices }
    }

    /// The byte offset of each place's row, then of that for all other addresses, and then the rows.
    fn index(&self, members: &[Row]) -> (Vec<u32>, u32) {
        let members: FxHashMap<_, _> = members.iter().map(|row| (descriptor(row), *row)).collect();
        let first = (self.choices.len() + 1).next_multiple_of(4);
        let offset = |at| 4 * (first as u32 + ROW_DWORDS * self.choices.get(at).unwrap_or(&0));
        let row = |&words: &[u32; 8]| {
            let other = || row(if is_null(Image(words)) { words } else { lacking() }, 0, 0);
            members.get(&words).copied().unwrap_or_else(other)
        };
        (
            (0..first).map(offset).chain(self.descriptors.iter().flat_map(row)).collect(),
            self.choices.len() as u32,
        )
    }
}

fn is_null(image: Image) -> bool {
    image.image_kind().is_none() || image.format() == 0
}

/// An image that is not null, and reads as zero.
fn lacking() -> [u32; 8] {
    let mut words = [0; 8];
    Image::KIND.set(&mut words, 15);
    Image::FORMAT.set(&mut words, 1);
    words
}

/// As much of a null image as tells what it reads as.
fn as_null(words: [u32; 8], sort: Sort) -> Option<[u32; 8]> {
    let mut kept = [0; 8];
    if Image(words).image_kind().is_some() {
        [Image::KIND, Image::SELECTORS].into_iter().for_each(|field| field.set(&mut kept, field.get(&words)));
    }
    (matches!(sort, Sort::Image(_)) && is_null(Image(words))).then_some(kept)
}

fn descriptor(row: &Row) -> [u32; 8] {
    std::array::from_fn(|at| row[at])
}

/// Where the search for a descriptor starts, on the CPU and in a shader alike.
pub(crate) fn hash<T>(words: &[T; 8]) -> T
where
    T: Copy + BitXor<Output = T> + Shl<u32, Output = T> + Shr<u32, Output = T>,
{
    let stir = |bits: T| {
        let bits = bits ^ bits << 13;
        let bits = bits ^ bits >> 17;
        bits ^ bits << 5
    };
    words[1..5].iter().fold(stir(words[0]), |bits, &word| stir(bits ^ word))
}
