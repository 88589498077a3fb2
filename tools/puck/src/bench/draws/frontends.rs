//! One stream, run through Rust, through the C API's exported functions, and by `puck replay`.

use std::ffi::{CStr, CString};
use std::mem::MaybeUninit;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use puck_capi::*;
use puck_capture::{CaptureWriter, Step};
use puck_gpu::{CommandBuffer, Gpu, GuestAddress, Queue};

use super::stream::{GUEST, Stream};
use crate::bench::{Bench, child};

/// What a stream asks of a frontend.
pub trait Calls {
    fn map(&self, address: GuestAddress, size: u64) -> Result<()>;
    fn write(&self, address: GuestAddress, bytes: &[u8]) -> Result<()>;
    fn read(&self, address: GuestAddress, bytes: &mut [u8]) -> Result<()>;
    /// Submits and waits.
    fn run(&self, buffer: CommandBuffer) -> Result<()>;
    fn recording_time(&self) -> Result<Duration>;
}

/// Takes the steps, and returns the recording time of each frame.
pub fn play<'a>(gpu: &impl Calls, steps: impl Iterator<Item = &'a Step>) -> Result<Vec<Duration>> {
    let (mut times, mut last) = (Vec::new(), gpu.recording_time()?);
    for step in steps {
        match step {
            Step::Map(range) => gpu.map(range.address, range.size)?,
            Step::Write { address, bytes } => gpu.write(*address, bytes)?,
            Step::Submit(_, buffer) => gpu.run(*buffer)?,
            Step::Present(..) => {
                let now = gpu.recording_time()?;
                times.push(now - std::mem::replace(&mut last, now));
            }
            Step::Expect(address, expected) => {
                let mut found = vec![0; expected.bytes.len()];
                gpu.read(*address, &mut found)?;
                expected.compare(&found).context("the last draw's pixel")?;
            }
            _ => bail!("the stream has a step that is not timed"),
        }
    }
    Ok(times)
}

impl Calls for Gpu {
    fn map(&self, address: GuestAddress, size: u64) -> Result<()> {
        Ok(self.map(address, size)?)
    }

    fn write(&self, address: GuestAddress, bytes: &[u8]) -> Result<()> {
        Ok(self.write(address, bytes)?)
    }

    fn read(&self, address: GuestAddress, bytes: &mut [u8]) -> Result<()> {
        Ok(self.read(address, bytes)?)
    }

    fn run(&self, buffer: CommandBuffer) -> Result<()> {
        Ok(self.submit(Queue::Graphics, &[buffer]).wait()?)
    }

    fn recording_time(&self) -> Result<Duration> {
        Ok(self.recording_time())
    }
}

/// Fails if any work was skipped or wrong.
pub fn check(gpu: &Gpu) -> Result<()> {
    child::check_report(&serde_json::to_value(gpu.report())?)
}

pub fn rust(bench: &Bench<'_>, stream: &Stream) -> Result<Vec<Duration>> {
    let gpu = Gpu::new(bench.config(GUEST))?;
    let times = play(&gpu, stream.steps.iter())?;
    check(&gpu).map(|()| times)
}

/// A live GPU of the C API.
struct Handle(*mut PuckGpu);

fn ok(result: PuckResult) -> Result<()> {
    // SAFETY: the message is a C string that lasts until this thread's next call.
    let message = || unsafe { CStr::from_ptr(puck_last_error()) }.to_string_lossy().into_owned();
    ensure!(result == PuckResult::PuckOk, message());
    Ok(())
}

impl Handle {
    fn gpu(&self) -> Option<&PuckGpu> {
        // SAFETY: the handle lives as long as `self`.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again.
        unsafe { puck_destroy(self.0) };
    }
}

impl Calls for Handle {
    fn map(&self, address: GuestAddress, size: u64) -> Result<()> {
        ok(puck_map(self.gpu(), address.get(), size))
    }

    fn write(&self, address: GuestAddress, bytes: &[u8]) -> Result<()> {
        // SAFETY: the pointer and the length are those of a slice.
        ok(unsafe { puck_write(self.gpu(), address.get(), bytes.as_ptr().cast(), bytes.len()) })
    }

    fn read(&self, address: GuestAddress, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: the pointer and the length are those of a slice.
        ok(unsafe { puck_read(self.gpu(), address.get(), bytes.as_mut_ptr().cast(), bytes.len()) })
    }

    fn run(&self, CommandBuffer { address, dwords }: CommandBuffer) -> Result<()> {
        let buffer = PuckCommandBuffer { address: address.get(), dwords };
        // SAFETY: there is one buffer.
        ok(unsafe { puck_submit(self.gpu(), PUCK_QUEUE_GRAPHICS, &raw const buffer, 1, None) })?;
        ok(puck_finish(self.gpu()))
    }

    fn recording_time(&self) -> Result<Duration> {
        let mut nanoseconds = MaybeUninit::uninit();
        ok(puck_recording_time(self.gpu(), Some(&mut nanoseconds)))?;
        // SAFETY: a call that succeeds has written it.
        Ok(Duration::from_nanos(unsafe { nanoseconds.assume_init() }))
    }
}

pub fn c(bench: &Bench<'_>, stream: &Stream) -> Result<Vec<Duration>> {
    let chosen = bench.config(GUEST);
    let without: Vec<_> = chosen.without.iter().map(ToString::to_string).collect();
    let [device, without] = [chosen.device, (!without.is_empty()).then(|| without.join(","))]
        .map(|text| text.and_then(|text| CString::new(text).ok()));
    let pointer = |text: &Option<CString>| text.as_ref().map_or(std::ptr::null(), |text| text.as_ptr());
    let (mut handle, mut counters) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: a config of zeroes is the default, its strings outlive the call, and a call that succeeds has
    // written its result.
    unsafe {
        let config = PuckConfig {
            guest: PUCK_GUEST_NAVI21,
            device: pointer(&device),
            without: pointer(&without),
            validation: chosen.validation,
            no_fast_paths: !chosen.fast_paths,
            ..std::mem::zeroed()
        };
        ok(puck_create(Some(&config), Some(&mut handle)))?;
        let handle = Handle(handle.assume_init());
        let times = play(&handle, stream.steps.iter())?;
        ok(puck_counters(handle.gpu(), Some(&mut counters)))?;
        let PuckCounters { skipped, faults, validation_messages, .. } = counters.assume_init();
        ensure!(skipped + faults + validation_messages == 0, "work was skipped or wrong");
        Ok(times)
    }
}

pub fn command_line(_: &Bench<'_>, stream: &Stream) -> Result<Vec<Duration>> {
    let folder = tempfile::tempdir()?;
    let [capture, report] = ["draws.puck", "report.json"].map(|name| folder.path().join(name));
    let mut writer = CaptureWriter::create(&capture, GUEST)?;
    stream.steps.iter().try_for_each(|step| writer.write(step))?;
    writer.finish()?;
    let output = child::puck("replay", &[])?.arg(&capture).arg("--report").arg(&report).output()?;
    ensure!(output.status.success(), "puck replay: {}", String::from_utf8_lossy(&output.stderr).trim());
    let mut report: serde_json::Value = serde_json::from_slice(&std::fs::read(report)?)?;
    let times: Vec<u64> = serde_json::from_value(report["recording_ns"].take())?;
    Ok(times.into_iter().map(Duration::from_nanos).collect())
}
