use std::fs;

use puck_hardware::Guest;
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::*;

const VERSION_1: &[u8] = include_bytes!("version-1.puck");
const VERSION_2: &[u8] = include_bytes!("version-2.puck");

fn file(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(file.path(), bytes).unwrap();
    file
}

fn refusal(bytes: &[u8]) -> String {
    Input::open(file(bytes).path()).err().expect("the capture should be refused").to_string()
}

/// Every step in a block of its own, and the file's length after each.
fn written() -> (Vec<u8>, Vec<usize>) {
    let file = NamedTempFile::new().unwrap();
    let mut writer = CaptureWriter::create(file.path(), Guest::Navi10).unwrap();
    let mut ends = Vec::new();
    for step in every_step() {
        writer.write(&step).unwrap();
        writer.flush().unwrap();
        ends.push(file.path().metadata().unwrap().len() as usize);
    }
    writer.finish().unwrap();
    (fs::read(file.path()).unwrap(), ends)
}

/// A capture of one block with valid checksums, laid out as the manual says, that claims the given sizes.
fn forged(records: &[u32], stored_size: Option<u32>, size: Option<u32>) -> Vec<u8> {
    let records: Vec<u8> = records.iter().flat_map(|word| word.to_le_bytes()).collect();
    let stored = zstd::bulk::compress(&records, 1).unwrap();
    let header = *b"PUCKCAPT\x01\0\0\0\x02\0\0\0";
    let seed = xxh3_64_with_seed(&header, 0);
    let sizes = [stored_size.unwrap_or(stored.len() as u32), size.unwrap_or(records.len() as u32)];
    let block =
        [sizes.map(u32::to_le_bytes).concat(), xxh3_64_with_seed(&stored, 0).to_le_bytes().to_vec()].concat();
    [&header[..], &seed.to_le_bytes(), &block, &xxh3_64_with_seed(&block, seed).to_le_bytes(), &stored]
        .concat()
}

#[test]
fn every_released_version_still_reads() {
    for (bytes, steps) in [(VERSION_1, first_steps()), (VERSION_2, every_step())] {
        let file = file(bytes);
        let input = Input::open(file.path()).unwrap();
        assert_eq!((input.guest(), input.cut()), (Guest::Ps5, None));
        assert_eq!(read(file.path()).unwrap(), steps);
    }
}

#[test]
fn the_documented_layout_reads() {
    let steps = read(file(&forged(&[0, 0x1000, 0, 0x2000, 0], None, None)).path()).unwrap();
    assert_eq!(steps, [Step::Map(Range { address: at(0x1000), size: 0x2000 })]);
}

#[test]
fn a_cut_capture_reads_up_to_its_last_whole_block() {
    let (bytes, ends) = written();
    for length in 24..=bytes.len() {
        let file = file(&bytes[..length]);
        let whole = ends.iter().filter(|&&end| end <= length).count();
        assert_eq!(read(file.path()).unwrap(), every_step()[..whole]);
        assert_eq!(Input::open(file.path()).unwrap().cut().is_some(), length < bytes.len());
    }
    assert!(refusal(&bytes[..23]).contains("ends inside its header"));
}

#[test]
fn every_flipped_byte_is_refused_before_any_step() {
    let (bytes, _) = written();
    for index in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[index] ^= 1 << (index % 8);
        let message = Input::open(file(&flipped).path()).err().expect("a flip should be noticed").to_string();
        let cause = match index {
            0..8 => "not a capture",
            8..12 => "format version",
            _ => "checksum",
        };
        assert!(message.contains(cause), "byte {index}: {message}");
    }
}

#[test]
fn a_missing_block_and_trailing_bytes_are_refused() {
    let (bytes, ends) = written();
    let message = refusal(&[&bytes[..ends[0]], &bytes[ends[1]..]].concat());
    assert!(message.contains(&format!("block at byte {}: the capture is damaged", ends[0])), "{message}");
    assert!(refusal(&[&bytes[..], b"x"].concat()).contains("follow the end mark"));
}

#[test]
fn absurd_sizes_are_refused_by_name() {
    let map = [0, 0x1000, 0, 0x2000, 0];
    let cases = [
        (forged(&map, Some(u32::MAX), None), "for a block"),
        (forged(&map, None, Some(u32::MAX)), "for a block"),
        (forged(&map, None, Some(4)), "does not decompress"),
        (forged(&map, None, Some(400)), "does not decompress"),
        (forged(&[0, 0, 0, 0, 0x4000], None, None), "step 1: the size 0x400000000000 is over the limit"),
        (forged(&[2, 0, 0, u32::MAX], None, None), "for a step's data"),
        (forged(&[2, 0, 0, 5, 0], None, None), "past the end of its block"),
        (forged(&[7, 0, u32::MAX, 1, 2], None, None), "past the end of its block"),
        (forged(&[4, 0, 0, u32::MAX, u32::MAX, 0, 0, 0], None, None), "pixels is not possible"),
        (forged(&[3, 900, 0, 0, 0], None, None), "queue 900 is unknown"),
        (forged(&[99], None, None), "step 99 is unknown"),
    ];
    for (bytes, cause) in cases {
        let message = refusal(&bytes);
        assert!(message.contains(cause), "{cause}: {message}");
    }
}
