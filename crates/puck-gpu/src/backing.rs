//! The memory behind mappings: whose it is, where else it shows, and which of it is in use.

use puck_capture::Range;
use puck_hardware::GuestAddress;
use puck_memory::{AddressSpace, Mapping, PAGE_SIZE, pages};

use crate::Error;
use crate::capture::changed_blocks;

/// How much memory is read at a time when all of it is looked through.
const CHUNK: usize = 1 << 20;

/// The mappings that would show at `range` what `space` has at `source`.
pub(crate) fn show_again(
    space: &AddressSpace,
    source: GuestAddress,
    range: Range,
) -> Result<Vec<Mapping>, Error> {
    let shown = pages(source, range.size)?;
    space.check(source, range.size)?;
    let moved = |piece: Mapping| Mapping {
        address: range.address + (piece.address.get() - source.get()),
        memory: piece.memory.with_protection(Default::default()),
    };
    Ok(space.pieces(shown).map(moved).collect())
}

/// Cuts `mapping` into ranges, each with the address at which one of `others` has the same pages.
pub(crate) fn twins<'a>(
    mapping: &Mapping,
    others: impl IntoIterator<Item = &'a Mapping>,
) -> Vec<(Range, Option<GuestAddress>)> {
    let host = |mapping: &Mapping| mapping.memory.pointer().addr().get() as u64;
    let (start, end) = (host(mapping), host(mapping) + mapping.memory.size());
    let overlaps = |other: &&Mapping| {
        host(other) < end
            && start < host(other) + other.memory.size()
            && (host(other) ^ start) % PAGE_SIZE == 0
    };
    let mut others: Vec<_> = others.into_iter().filter(overlaps).collect();
    others.sort_by_key(|other| host(other));
    let (mut ranges, mut next) = (Vec::new(), start);
    let mut cut = |until: u64, twin: Option<&Mapping>| {
        if until > next {
            let range = Range { address: mapping.address + (next - start), size: until - next };
            ranges.push((range, twin.map(|twin| twin.address + (next - host(twin)))));
            next = until;
        }
    };
    for other in others {
        cut(host(other), None);
        cut(end.min(host(other) + other.memory.size()), Some(other));
    }
    cut(end, None);
    ranges
}

/// The address of each chunk of `range`, with room for its bytes.
pub(crate) fn chunks(Range { address, size }: Range) -> impl Iterator<Item = (GuestAddress, Vec<u8>)> {
    (0..size).step_by(CHUNK).map(move |at| (address + at, vec![0; (size - at).min(CHUNK as u64) as usize]))
}

/// The parts of a chunk at `address` that are not zero.
pub(crate) fn used_blocks(
    address: GuestAddress,
    chunk: &[u8],
) -> impl Iterator<Item = (GuestAddress, Vec<u8>)> {
    let runs: Vec<_> = changed_blocks(chunk, &vec![0; chunk.len()]).collect();
    runs.into_iter().map(move |run| (address + run.start as u64, chunk[run].to_vec()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_is_cut_where_its_twins_begin_and_end() {
        let at = |page: u64| GuestAddress::new(page * PAGE_SIZE);
        let whole =
            Mapping { address: at(0), memory: puck_memory::HostMemory::private(10 * PAGE_SIZE).unwrap() };
        let part = |first: u64, end: u64, page| Mapping {
            address: at(page),
            ..whole.clip(first * PAGE_SIZE..end * PAGE_SIZE).unwrap()
        };
        let found =
            twins(&part(1, 9, 100), &[part(6, 8, 60), part(0, 2, 20), part(5, 7, 40), part(9, 10, 80)]);
        let range = |first, pages: u64| Range { address: at(first), size: pages * PAGE_SIZE };
        let expected =
            [(100, 1, Some(21)), (101, 3, None), (104, 2, Some(40)), (106, 1, Some(61)), (107, 1, None)];
        assert_eq!(found, expected.map(|(first, pages, twin)| (range(first, pages), twin.map(at))));
    }
}
