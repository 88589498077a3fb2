use std::sync::Arc;

use super::*;

fn at(address: u64) -> GuestAddress {
    GuestAddress::new(address)
}

fn space(mappings: &[(u64, u64)]) -> AddressSpace {
    let mut space = AddressSpace::default();
    mappings.iter().for_each(|&(address, size)| space.map_zeroed(at(address), size).unwrap());
    space
}

fn read(space: &AddressSpace, address: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0xee; size];
    space.read(at(address), &mut bytes).unwrap();
    bytes
}

#[test]
fn an_access_crosses_adjacent_mappings() {
    let space = space(&[(0x1000, 0x1000), (0x2000, 0x1000)]);
    space.write(at(0x1ffe), &[1, 2, 3, 4]).unwrap();
    assert_eq!(read(&space, 0x1ffd, 6), [0, 1, 2, 3, 4, 0]);
}

#[test]
fn a_write_that_meets_a_hole_names_it_and_writes_nothing() {
    let space = space(&[(0x1000, 0x1000), (0x3000, 0x1000)]);
    assert_eq!(space.write(at(0x1ffe), &[1; 0x1008]).unwrap_err().unmapped, at(0x2000));
    assert_eq!(space.write(at(0x2ffe), &[1; 4]).unwrap_err().unmapped, at(0x2ffe));
    assert_eq!(space.write(at(0x9000), &[1; 4]).unwrap_err().unmapped, at(0x9000));
    assert_eq!(space.fill(at(0x1000), u64::MAX, 1).unwrap_err().unmapped, at(0x2000));
    assert_eq!([read(&space, 0x1ffe, 2), read(&space, 0x3000, 2)], [[0, 0], [0, 0]]);
}

#[test]
fn unmapping_the_middle_keeps_both_ends() {
    let mut space = space(&[(0x1000, 0x3000)]);
    space.fill(at(0x1000), 0x3000, 0x0403_0201).unwrap();
    space.write(at(0x3000), &[9]).unwrap();
    space.unmap(at(0x2000), 0x1000).unwrap();
    assert_eq!(space.mapped_size(at(0x1000), 0x3000), 0x1000);
    assert_eq!(read(&space, 0x3000, 5), [9, 2, 3, 4, 1]);
}

#[test]
fn memory_lives_until_its_last_user_lets_go() {
    let memory = HostMemory::zeroed(0x1000).unwrap();
    let owner = Arc::downgrade(memory.owner());
    let mut space = AddressSpace::default();
    space.map(at(0), memory).unwrap();
    let in_flight = space.mappings(0..1).next().cloned();
    space.unmap(at(0), 0x1000).unwrap();
    assert!(owner.upgrade().is_some());
    drop(in_flight);
    assert!(owner.upgrade().is_none());
}

#[test]
fn bad_ranges_are_refused() {
    let mut space = space(&[(0x2000, 0x2000)]);
    assert!(matches!(space.map_zeroed(at(0x10), 0x1000), Err(MapError::NotPages { .. })));
    assert!(matches!(space.map_zeroed(at(0), 0), Err(MapError::NotPages { .. })));
    assert!(matches!(space.map_zeroed(at(0x1000), 0x2000), Err(MapError::Overlap { .. })));
    assert!(matches!(space.map_zeroed(at(0x1000), 1 << 48), Err(MapError::OutOfSpace { .. })));
    assert!(matches!(space.map_zeroed(at(0x8000), 0xff << 40), Err(MapError::Allocation { .. })));
}

#[test]
fn overlapping_copies_match_memmove() {
    for (target, source) in [(5, 0), (0, 5)] {
        let space = space(&[(0, 0x4000)]);
        let mut expected: Vec<u8> = (0..0x4000).map(|i| (i % 251) as u8).collect();
        space.write(at(0), &expected).unwrap();
        space.copy(at(target as u64), at(source as u64), 0x2345).unwrap();
        expected.copy_within(source..source + 0x2345, target);
        assert_eq!(read(&space, 0, 0x4000), expected);
    }
}

#[test]
fn a_search_is_right_however_the_list_has_changed_since_the_last() {
    let fingers = fingers::Fingers::default();
    for (length, step) in [(40, 3), (5, 7), (0, 1), (41, 2), (3, 50), (40, 3)] {
        let ends: Vec<u64> = (1..=length).map(|index| index * step * PAGE_SIZE / 2).collect();
        for address in (0..130).chain((0..130).rev()).map(|half| half * PAGE_SIZE / 2) {
            let expected = ends.iter().filter(|&&end| end <= address).count();
            assert_eq!(fingers.first_after(&ends, address, |&end| end), expected);
        }
    }
}
