//! One stream, run through Rust, through the C API's exported functions, and by `puck replay`.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use puck_capture::{CaptureWriter, Step};
use puck_gpu::{CommandBuffer, Gpu, GuestAddress, Queue};

use super::stream::{GUEST, Stream};
use crate::bench::c_api::Handle;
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

impl Calls for Handle {
    fn map(&self, address: GuestAddress, size: u64) -> Result<()> {
        self.map(address, size)
    }

    fn write(&self, address: GuestAddress, bytes: &[u8]) -> Result<()> {
        self.write(address, bytes)
    }

    fn read(&self, address: GuestAddress, bytes: &mut [u8]) -> Result<()> {
        self.read(address, bytes)
    }

    fn run(&self, buffer: CommandBuffer) -> Result<()> {
        self.submit(Queue::Graphics, buffer).and_then(|()| self.finish())
    }

    fn recording_time(&self) -> Result<Duration> {
        self.recording_time()
    }
}

pub fn c(bench: &Bench<'_>, stream: &Stream) -> Result<Vec<Duration>> {
    let handle = Handle::new(bench, GUEST)?;
    let times = play(&handle, stream.steps.iter())?;
    handle.check().map(|()| times)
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
