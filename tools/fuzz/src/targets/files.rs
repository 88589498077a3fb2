//! The readers of scenes, captures and saved states.

use std::fs;
use std::hint::black_box;
use std::path::Path;

use anyhow::Result;
use puck_capture::{CaptureWriter, Input, SavedState, SceneWriter, StateError, Step};
use tempfile::TempDir;
use xxhash_rust::xxh3::xxh3_64_with_seed as checksum;

/// The steps of a seed, and the bytes of data in each.
const SEED_STEPS: usize = 6;
const SEED_DATA: usize = 16;
/// The magic, version and guest that start a file.
const HEAD: usize = 16;

/// The steps of a file, or `None` if it is refused, which must be with a place and a cause.
fn read(path: &Path) -> Option<(Input, Vec<Step>)> {
    let opened = Input::open(path).inspect_err(|error| drop(black_box(error.to_string()))).ok()?;
    let steps = opened.steps().map(|step| step.expect("opening checks every step").1).collect();
    Some((opened, steps))
}

fn write_capture(path: &Path, input: &Input, steps: &[Step]) -> Result<()> {
    let mut writer = CaptureWriter::create(path, input.guest())?;
    steps.iter().try_for_each(|step| writer.write(step))?;
    Ok(writer.finish()?)
}

fn write_scene(path: &Path, input: &Input, steps: &[Step]) -> Result<()> {
    let mut writer = SceneWriter::create(path, input.guest())?;
    steps.iter().try_for_each(|step| writer.write(step))?;
    Ok(writer.finish()?)
}

/// Whatever is read must come back from the other format as it was.
fn convert(from: &Path, to: &Path, write: fn(&Path, &Input, &[Step]) -> Result<()>) {
    let Some((input, mut steps)) = read(from) else { return };
    // A scene leaves out a write of nothing.
    steps.retain(|step| !matches!(step, Step::Write { bytes, .. } if bytes.is_empty()));
    write(to, &input, &steps).expect("what was read can be written");
    assert_eq!(read(to).map(|(_, steps)| steps), Some(steps));
}

pub fn run_scene(text: &[u8]) {
    let folder = TempDir::new().unwrap();
    let file = |name| folder.path().join(name);
    for name in ["memory.bin", "expected.bin"] {
        fs::write(file(name), [7; 256]).unwrap();
    }
    fs::write(file("scene.toml"), text).unwrap();
    convert(folder.path(), &file("out.puck"), write_capture);
}

/// A file with one block of `records` and the right checksums, which a fuzzer would never find.
fn sealed(head: &[u8], records: &[u8]) -> Vec<u8> {
    let stored = zstd::bulk::compress(records, 1).unwrap();
    let block = |stored: &[u8], size: usize| {
        let sizes = [stored.len(), size].map(|size| (size as u32).to_le_bytes());
        [sizes.as_flattened(), &checksum(stored, 0).to_le_bytes()].concat()
    };
    let (mut file, mut seed) = (Vec::new(), 0);
    for (header, data) in [(head, &[][..]), (&block(&stored, records.len()), &stored), (&block(&[], 0), &[])]
    {
        seed = checksum(header, seed);
        file.extend([header, &seed.to_le_bytes(), data].concat());
    }
    file
}

/// The bytes are tried as a file, and as a head and records that are sealed into one.
pub fn run_capture(bytes: &[u8]) {
    let folder = TempDir::new().unwrap();
    let sealed = bytes.split_at_checked(HEAD).map(|(head, records)| sealed(head, records));
    for (name, bytes) in [("raw", bytes), ("sealed", &sealed.unwrap_or_default())] {
        let state = SavedState::new(bytes).and_then(|state| state.visit::<StateError>(|_| Ok(())));
        black_box(state.map_err(|error| error.to_string()).ok());
        let file = folder.path().join(name);
        fs::write(&file, bytes).unwrap();
        convert(&file, &file.with_extension("scene"), write_scene);
    }
}

/// Shows `seeds_of` a new folder for each few steps of the input, with their data cut short.
fn seeds(input: &Input, seeds_of: impl Fn(&Path, &[Step]) -> Result<Vec<Vec<u8>>>) -> Result<Vec<Vec<u8>>> {
    let mut steps =
        input.steps().take(50 * SEED_STEPS).map(|step| Ok(step?.1)).collect::<Result<Vec<_>>>()?;
    for step in &mut steps {
        match step {
            Step::Write { bytes, .. } => bytes.truncate(SEED_DATA),
            Step::Expect(_, expected) => expected.bytes.truncate(SEED_DATA),
            Step::Present(scanout, Some(expected)) => {
                (scanout.width, scanout.height) = (2, 2);
                expected.bytes.resize(SEED_DATA, 0);
            }
            Step::State(_, values) => values.truncate(2),
            _ => {}
        }
    }
    let seeds = steps.chunks(SEED_STEPS).map(|steps| seeds_of(TempDir::new()?.path(), steps));
    Ok(seeds.collect::<Result<Vec<_>>>()?.concat())
}

pub fn scene_seeds(input: &Input) -> Result<Vec<Vec<u8>>> {
    seeds(input, |folder, steps| {
        write_scene(folder, input, steps)?;
        Ok(vec![fs::read(folder.join("scene.toml"))?])
    })
}

pub fn capture_seeds(input: &Input) -> Result<Vec<Vec<u8>>> {
    const HEADER: usize = HEAD + 8;
    seeds(input, |folder, steps| {
        let path = folder.join("seed");
        write_capture(&path, input, steps)?;
        let file = fs::read(path)?;
        let records = zstd::decode_all(&file[2 * HEADER..file.len() - HEADER])?;
        let state = [&b"PUCKSTAT\x01\0\0\0\0\0\0\0"[..], &records].concat();
        Ok(vec![[&file[..HEAD], &records].concat(), state, file])
    })
}
