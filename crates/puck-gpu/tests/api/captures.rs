use std::num::NonZeroU64;
use std::path::Path;

use puck_capture::Step;
use puck_hardware::registers::{ComputeUserData, Register, UserData};
use tempfile::NamedTempFile;

use super::*;

fn steps(path: &Path) -> Vec<Step> {
    Input::open(path).unwrap().steps().map(|step| step.unwrap().1).collect()
}

/// Replays a capture on a new GPU, and returns that with the frames and the count of checks.
pub fn replay(path: &Path) -> (Gpu, Vec<Vec<u8>>, u64) {
    let (gpu, input) = (Gpu::new(config()).unwrap(), Input::open(path).unwrap());
    let mut replay = Replay::new(&gpu, &input);
    let frames = std::iter::from_fn(|| replay.next_frame().unwrap()).map(|frame| frame.rgba).collect();
    let outcome = replay.finish().unwrap();
    assert_eq!(outcome.failures, [""; 0]);
    assert_clean(&gpu);
    (gpu, frames, outcome.expectations_held)
}

/// The CPU writes a colour, and the GPU copies it to the screen.
fn show(gpu: &Gpu, cpu: &AddressSpace, value: u8) {
    cpu.write(DATA + 0x8000, &[value; 4]).unwrap();
    submit(gpu, Queue::Graphics, 0, Commands::default().copy(DATA, DATA + 0x8000, 4)).wait().unwrap();
    assert_eq!(gpu.present(&row(1)).unwrap().rgba, [value; 4]);
}

#[test]
fn a_capture_holds_the_cpus_changes_and_checks_the_gpus() {
    let (gpu, file) = (start(config()), NamedTempFile::new().unwrap());
    gpu.start_capture(file.path(), CaptureOptions::default()).unwrap();
    let cpu = share(&gpu);
    [10, 20, 30].into_iter().for_each(|value| show(&gpu, &cpu, value));
    gpu.stop_capture().unwrap();
    show(&gpu, &cpu, 40);
    assert_clean(&gpu);

    let shared_writes = steps(file.path()).into_iter().filter_map(|step| match step {
        Step::Write { address, bytes } if address >= DATA => Some((address, bytes.len())),
        _ => None,
    });
    assert_eq!(shared_writes.collect::<Vec<_>>(), [(DATA + 0x8000, 256); 3]);
    let (_, frames, checks) = replay(file.path());
    assert_eq!((frames, checks), (vec![vec![10; 4], vec![20; 4], vec![30; 4]], 6));
}

#[test]
fn a_capture_covers_the_frames_asked_for() {
    let (gpu, file) = (start(config()), NamedTempFile::new().unwrap());
    let cpu = share(&gpu);
    let options = CaptureOptions { results: false, skip_frames: 2, frames: NonZeroU64::new(2) };
    gpu.start_capture(file.path(), options).unwrap();
    assert!(matches!(gpu.start_capture(file.path(), options), Err(Error::AlreadyCapturing)));
    (1..=6).for_each(|value| show(&gpu, &cpu, value));
    gpu.stop_capture().unwrap();
    let (_, frames, checks) = replay(file.path());
    assert_eq!((frames, checks), (vec![vec![3; 4], vec![4; 4]], 0));
}

#[test]
fn a_capture_starts_with_the_registers_and_stalled_work_of_the_moment() {
    const REGISTER_TO_MEMORY: u32 = 5 << 8;
    let (gpu, file) = (start(config()), NamedTempFile::new().unwrap());
    let cpu = share(&gpu);
    submit(&gpu, Queue::Compute(0), 0, Commands::default().user_data(UserData::Compute, &[0xfeed]));
    let (register, target) = (ComputeUserData::ROW.offset.absolute(), DATA.get() as u32 + 4);
    let mut commands = Commands::default();
    commands
        .wait(DATA, Comparison::Equal, 1)
        .packet(Opcode::CopyData, &[REGISTER_TO_MEMORY, register, 0, target, 0]);
    let fence = submit(&gpu, Queue::Compute(0), 1, &commands);

    gpu.start_capture(file.path(), CaptureOptions::default()).unwrap();
    cpu.write(DATA, &1u32.to_le_bytes()).unwrap();
    fence.wait().unwrap();
    assert_eq!(cpu_word(&cpu, DATA + 4), 0xfeed);
    drop(gpu);

    assert_eq!(Input::open(file.path()).unwrap().cut(), None);
    assert_eq!(word(&replay(file.path()).0, DATA + 4), 0xfeed);
}

#[test]
fn a_capture_that_is_never_stopped_replays_what_ran() {
    let (gpu, file) = (start(config()), NamedTempFile::new().unwrap());
    let cpu = share(&gpu);
    gpu.start_capture(file.path(), CaptureOptions::default()).unwrap();
    show(&gpu, &cpu, 1);
    submit(&gpu, Queue::Graphics, 1, Commands::default().fill(DATA, 4, 99)).wait().unwrap();
    assert!(Input::open(file.path()).unwrap().cut().is_some());
    let (replayed, frames, _) = replay(file.path());
    assert_eq!((frames, word(&replayed, DATA)), (vec![vec![1; 4]], 99));
}

#[test]
fn timestamps_are_not_kept_as_results() {
    const CLOCK_TO_MEMORY: u32 = 9 | 5 << 8 | 1 << 16;
    let (gpu, file) = (start(config()), NamedTempFile::new().unwrap());
    let cpu = share(&gpu);
    gpu.start_capture(file.path(), CaptureOptions::default()).unwrap();
    let mut commands = Commands::default();
    commands
        .fill(DATA, 24, 0x0101_0101)
        .packet(Opcode::CopyData, &[CLOCK_TO_MEMORY, 0, 0, DATA.get() as u32 + 8, 0]);
    submit(&gpu, Queue::Graphics, 0, &commands).wait().unwrap();
    assert_eq!(word(&gpu, DATA + 8), cpu_word(&cpu, DATA + 8));
    gpu.stop_capture().unwrap();
    assert_eq!(replay(file.path()).2, 2, "the bytes on either side of the timestamp");
}

#[test]
fn the_cpu_may_write_beside_the_gpu_while_capturing() {
    let (gpu, file) = (start(config()), NamedTempFile::new().unwrap());
    let cpu = share(&gpu);
    gpu.start_capture(file.path(), CaptureOptions { results: false, ..Default::default() }).unwrap();
    for index in 0..100 {
        let address = DATA + 8 * u64::from(index);
        submit(&gpu, Queue::Graphics, index.into(), Commands::default().fill(address, 4, 1000 + index));
        cpu.write(address + 4, &(2000 + index).to_le_bytes()).unwrap();
    }
    gpu.present(&row(1)).unwrap();
    gpu.stop_capture().unwrap();
    let replayed = replay(file.path()).0;
    for (index, address) in (0..100).map(|index| (index, DATA + 8 * u64::from(index))) {
        let expected = [1000 + index, 2000 + index];
        assert_eq!([cpu_word(&cpu, address), cpu_word(&cpu, address + 4)], expected);
        assert_eq!([word(&replayed, address), word(&replayed, address + 4)], expected);
    }
}
