//! Host memory that is mapped at more than one guest address.
//!
//! Of the guest addresses of a byte, one is its home. The device reaches the byte there wherever it can.

use std::ops::Range;

use puck_memory::{AddressSpace, Mapping};

use super::EVERYTHING;
use super::intervals::Intervals;
use super::ranges::{RangeMap, RangeSet, intersection, shifted};

fn host_range(mapping: &Mapping) -> Range<u64> {
    let start = mapping.memory.pointer().addr().get() as u64;
    start..start + mapping.memory.size()
}

#[derive(Default)]
pub(crate) struct Aliases {
    /// For each mapped host address, the distance to its home.
    by_host: RangeMap<u64>,
    /// For each guest address that is not a home, the distance to its home.
    away: RangeMap<u64>,
    /// The same by the homes.
    by_home: Intervals,
    /// The guest addresses of all bytes that have several.
    shared: RangeSet,
}

impl Aliases {
    #[inline]
    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        self.shared.overlaps(range)
    }

    pub fn overlaps_any(&self, set: &RangeSet) -> bool {
        self.shared.has_any(set, |()| true)
    }

    /// The parts of `range` whose bytes have another address.
    pub fn shared(&self, range: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
        self.shared.within(range).map(|(part, ())| part)
    }

    /// `range` in parts, each with the range that is its home.
    #[inline]
    pub fn homes(&self, range: &Range<u64>) -> impl Iterator<Item = (Range<u64>, Range<u64>)> {
        self.away.parts(range).map(|(part, shift)| (part.clone(), shifted(&part, shift.unwrap_or(0))))
    }

    /// The home of `range` if that is one range, else `range`.
    #[inline]
    pub fn redirect(&self, range: &Range<u64>) -> Range<u64> {
        let whole = self.away.within(range).next().filter(|(part, _)| part == range);
        whole.map_or(range.clone(), |(_, shift)| shifted(range, shift))
    }

    /// The other addresses of the bytes of `range`.
    #[inline]
    pub fn twins(&self, range: &Range<u64>) -> Vec<Range<u64>> {
        if !self.overlaps(range) {
            return Vec::new();
        }
        let views = |(part, home)| self.views(home).filter(move |view| *view != part);
        self.homes(range).flat_map(views).collect()
    }

    /// The mapped ranges that hold bytes of `mapping`, which is not mapped yet.
    pub fn twins_of_new(&self, mapping: &Mapping) -> Vec<Range<u64>> {
        let host = host_range(mapping);
        self.by_host.within(&host).flat_map(|(part, shift)| self.views(shifted(&part, shift))).collect()
    }

    fn views(&self, home: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let all = self.by_home.overlapping(&home);
        [home.clone()]
            .into_iter()
            .chain(all.map(move |(homes, shift)| shifted(&intersection(&homes, &home), shift.wrapping_neg())))
    }

    pub fn add(&mut self, mapping: &Mapping) {
        let host = host_range(mapping);
        let own = mapping.address.get().wrapping_sub(host.start);
        for (part, known) in self.by_host.parts(&host).collect::<Vec<_>>() {
            match known {
                None => self.by_host.set(part, own),
                Some(home) => {
                    self.away.set(shifted(&part, own), home.wrapping_sub(own));
                    self.by_home.insert(&shifted(&part, home), home.wrapping_sub(own));
                    [own, home].into_iter().for_each(|shift| self.shared.insert(shifted(&part, shift)));
                }
            }
        }
    }

    /// Forgets a range that is about to be unmapped. Its bytes get new homes where they stay mapped.
    pub fn remove(&mut self, space: &AddressSpace, range: &Range<u64>) {
        let mut others = RangeSet::default();
        self.twins(range).into_iter().for_each(|twin| others.insert(twin));
        others.remove(range);
        let others: Vec<Mapping> =
            others.within(&EVERYTHING).flat_map(|(twin, ())| space.pieces(twin)).collect();
        for piece in space.pieces(range.clone()).chain(others.iter().cloned()) {
            self.by_host.remove(&host_range(&piece));
            self.remove_away(&piece.range());
            self.shared.remove(&piece.range());
        }
        others.iter().for_each(|piece| self.add(piece));
    }

    fn remove_away(&mut self, range: &Range<u64>) {
        for (part, shift) in self.away.within(range) {
            let gone = shifted(&part, shift);
            let cut: Vec<_> = self.by_home.overlapping(&gone).filter(|found| found.1 == shift).collect();
            for (homes, _) in cut {
                self.by_home.remove(&homes, shift);
                let rest = [homes.start..gone.start, gone.end..homes.end];
                rest.iter().filter(|rest| !rest.is_empty()).for_each(|rest| self.by_home.insert(rest, shift));
            }
        }
        self.away.remove(range);
    }
}
