//! The time of a capture's frames, through Rust, through the C API and through `puck replay`.

use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use puck_capture::{Input, Step};
use puck_gpu::{Gpu, Replay};

use super::c_api::Handle;
use super::{Bench, Interface, Row, Unit, child, median};

pub fn measure(bench: &Bench<'_>, name: &str, input: &Input) -> Result<()> {
    let replays = replays(bench, input)?;
    let frames = replays[0].1.len();
    ensure!(frames >= 2, "it has fewer than two frames");
    let size = format!("{frames} frames");
    for (interface, mut times) in replays {
        // The first half loads the textures and compiles the shaders.
        let warm = median(times.split_off(frames / 2)) / 1e3;
        bench.add(
            Row::new("frames", format!("{name}, a warm frame"), &size, warm, Unit::Milliseconds)
                .through(interface),
        );
    }

    let start = Instant::now();
    let output = child::puck("replay", &[])?.arg(input.file()).stdin(Stdio::null()).output()?;
    ensure!(output.status.success(), "puck replay failed: {}", String::from_utf8_lossy(&output.stderr));
    let whole = start.elapsed().as_secs_f64() * 1e3;
    let row = Row::new("frames", format!("{name}, the whole replay"), size, whole, Unit::Milliseconds);
    bench.add(row.through(Interface::CommandLine));
    Ok(())
}

/// The time of each frame, from reading its steps to having its pixels, through each interface that can take all
/// the steps. All must be as the capture expects.
pub fn replays(bench: &Bench<'_>, input: &Input) -> Result<Vec<(Interface, Vec<Duration>)>> {
    let ends =
        [(Interface::Rust, Some(through_rust(bench, input)?)), (Interface::C, through_c(bench, input)?)];
    let times = |ends: Vec<Instant>| ends.windows(2).map(|pair| pair[1] - pair[0]).collect();
    Ok(ends.into_iter().filter_map(|(interface, ends)| Some((interface, times(ends?)))).collect())
}

/// The start, and the end of each frame.
fn through_rust(bench: &Bench<'_>, input: &Input) -> Result<Vec<Instant>> {
    let gpu = Gpu::new(bench.config(input.guest()))?;
    let (mut replay, mut ends) = (Replay::new(&gpu, input), vec![Instant::now()]);
    while replay.next_frame()?.is_some() {
        ends.push(Instant::now());
    }
    if let Some(failure) = replay.finish()?.failures.first() {
        bail!("{failure}");
    }
    ensure!(gpu.report().is_clean(), "it does not run cleanly");
    Ok(ends)
}

/// The same, unless the input has a step that is more than plain memory, submissions and results.
fn through_c(bench: &Bench<'_>, input: &Input) -> Result<Option<Vec<Instant>>> {
    let gpu = Handle::new(bench, input.guest())?;
    let (mut found, mut ends) = (Vec::new(), vec![Instant::now()]);
    for step in input.steps() {
        let (_, step) = step?;
        if !matches!(step, Step::Submit(..)) {
            gpu.wait_idle()?;
        }
        match step {
            Step::Map(range) => gpu.map(range.address, range.size)?,
            Step::Unmap(range) => gpu.unmap(range.address, range.size)?,
            Step::Write { address, bytes } => gpu.write(address, &bytes)?,
            Step::Submit(queue, buffer) => gpu.submit(queue, buffer)?,
            Step::Expect(address, expected) => {
                found.resize(expected.bytes.len(), 0);
                gpu.read(address, &mut found)?;
                expected.compare(&found).with_context(|| format!("through C, the memory at {address}"))?;
            }
            Step::Present(scanout, expected) => {
                gpu.present(&scanout, &mut found)?;
                expected.map_or(Ok(()), |pixels| pixels.compare(&found)).context("through C, a frame")?;
                ends.push(Instant::now());
            }
            _ => return Ok(None),
        }
    }
    gpu.finish()?;
    gpu.check().map(|()| Some(ends))
}
