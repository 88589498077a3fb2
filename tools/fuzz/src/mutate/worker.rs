//! Replaying mutations in this process, under caps on time and memory. It aborts at the first failure.

use std::path::Path;
use std::ptr::NonNull;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::{Receiver, RecvTimeoutError};
use memmap2::{MmapOptions, MmapRaw};
use puck_capture::{CaptureWriter, Input, Step};
use puck_gpu::{
    Config, DeviceError, Error, Gpu, Guest, GuestAddress, HostMemory, Queue, Replay, ReplayError,
};
use rustix::mm::{MprotectFlags, mprotect};
use rustix::process::{Resource, Rlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};

use super::Args;
use super::edit::Original;

pub const CLEAN: &str = "clean";

/// A wait for nothing takes no CPU time, so time on the clock is capped too, at this multiple.
const SLACK: u64 = 20;
/// The pages on each side of a mapping, which nothing may touch.
const MOAT: usize = 16 << 20;

/// Aborts unless each message follows the last within the cap.
fn watch(progress: &Receiver<()>, seconds: u64) {
    let cpu = || clock_gettime(ClockId::ProcessCPUTime).tv_sec as u64;
    let (mut start, mut waited) = (cpu(), 0);
    loop {
        match progress.recv_timeout(Duration::from_secs(1)) {
            Ok(()) => (start, waited) = (cpu(), 0),
            Err(RecvTimeoutError::Timeout) => waited += 1,
            Err(RecvTimeoutError::Disconnected) => return,
        }
        assert!(cpu() - start <= seconds && waited <= SLACK * seconds, "a mutation hangs");
    }
}

/// Memory in which an access that strays past either end is a segmentation fault.
fn moated(size: u64) -> Result<HostMemory> {
    let pages = MmapRaw::from(MmapOptions::new().len(size as usize + 2 * MOAT).no_reserve_swap().map_anon()?);
    // SAFETY: the ranges lie within the new pages, to which nothing refers, and which the result owns.
    unsafe {
        let first = pages.as_mut_ptr().add(MOAT);
        for moat in [pages.as_mut_ptr(), first.add(size as usize)] {
            mprotect(moat.cast(), MOAT, MprotectFlags::empty())?;
        }
        Ok(HostMemory::new(NonNull::new_unchecked(first), size, Arc::new(pages)))
    }
}

/// Lavapipe is a thousand times slower than a GPU, so the limits that stand for seconds are that much lower.
fn config(guest: Guest, promote: bool) -> Config {
    Config {
        device: Some("llvmpipe".into()),
        loop_limit: 1 << 10,
        work_limit: 1 << 20,
        promote: Some(promote),
        memory_limit: Some(1 << 30),
        ..Config::new(guest)
    }
}

fn write(file: &Path, guest: Guest, steps: &[Step]) -> Result<Input> {
    let mut writer = CaptureWriter::create(file, guest)?;
    steps.iter().try_for_each(|step| writer.write(step))?;
    writer.finish()?;
    Ok(Input::open(file)?)
}

/// Returns whether nothing was refused or wrong. The mappings that the steps start with get moats.
fn replay(gpu: &Gpu, input: &Input, shared: bool) -> Result<bool> {
    let troubles = || {
        let report = gpu.report();
        report.skipped.iter().chain(&report.faults).map(|tally| tally.count).sum::<u64>()
    };
    let (before, mut first) = (troubles(), 0);
    for step in input.steps() {
        let Step::Map(range) = step?.1 else { break };
        gpu.map_host(range.address, moated(range.size)?.with_cpu_visible(shared))?;
        first += 1;
    }
    let outcome = Replay::new(gpu, input).after(first).finish();
    if let Err(ReplayError::Step {
        error: error @ (Error::Stopped | Error::Device(DeviceError::DeviceLost | DeviceError::Driver(_))),
        ..
    }) = &outcome
    {
        panic!("{error}");
    }
    Ok(outcome.is_ok() && troubles() == before)
}

/// Leaves a GPU as it was, but for its caches. Fails if it has stopped, as it may for want of memory.
fn clear(gpu: &Gpu) -> Result<(), Error> {
    gpu.finish()?;
    [Queue::Graphics, Queue::Compute(0)].into_iter().for_each(|queue| gpu.reset_queue(queue));
    gpu.wait_idle()?;
    // Puck's own addresses begin with the first queue's replacements.
    gpu.unmap(GuestAddress::new(0), Queue::Graphics.replacements().get())
}

pub fn run(args: &Args, file: &Path) -> Result<()> {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort()
    }));
    let bytes = Some(args.memory << 30);
    setrlimit(Resource::As, Rlimit { current: bytes, maximum: bytes })?;
    let mut originals = Vec::new();
    for path in &args.inputs {
        let input = Input::open(path)?;
        let steps = input.steps().map(|step| Ok(step?.1)).collect::<Result<_>>()?;
        originals.push((input.guest(), Original::new(steps)));
    }
    let ((progress, watched), seconds) = (crossbeam_channel::unbounded(), args.seconds);
    std::thread::spawn(move || watch(&watched, seconds));

    let mut gpus = std::collections::HashMap::new();
    for seed in args.from..args.from + args.count {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let (guest, original) = &originals[rng.usize(..originals.len())];
        let (shared, promote) = (rng.bool(), rng.bool());
        let input = write(file, *guest, &original.mutated(rng))?;
        let gpu = gpus.remove(&(*guest, promote)).map_or_else(|| Gpu::new(config(*guest, promote)), Ok)?;
        let is_clean = replay(&gpu, &input, shared)?;
        if clear(&gpu).is_ok() {
            gpus.insert((*guest, promote), gpu);
        }
        println!("{}", if is_clean { CLEAN } else { "reported" });
        progress.send(())?;
    }
    Ok(())
}
