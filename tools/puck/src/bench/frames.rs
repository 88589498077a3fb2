//! The time of a capture's frames, through Rust and through `puck replay`.

use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use puck_capture::Input;
use puck_gpu::{Gpu, Replay};

use super::{Bench, Interface, Row, Unit, child, median};

pub fn measure(bench: &Bench<'_>, name: &str, input: &Input) -> Result<()> {
    let times = replay(bench, input)?;
    ensure!(times.len() >= 2, "it has fewer than two frames");
    let size = format!("{} frames", times.len());
    // The first half loads the textures and compiles the shaders.
    let warm = median(times[times.len() / 2..].to_vec()) / 1e3;
    bench.add(Row::new("frames", format!("{name}, a warm frame"), &size, warm, Unit::Milliseconds));

    let start = Instant::now();
    let output = child::puck("replay", &[])?.arg(input.file()).stdin(Stdio::null()).output()?;
    ensure!(output.status.success(), "puck replay failed: {}", String::from_utf8_lossy(&output.stderr));
    let whole = start.elapsed().as_secs_f64() * 1e3;
    let row = Row::new("frames", format!("{name}, the whole replay"), size, whole, Unit::Milliseconds);
    bench.add(row.through(Interface::CommandLine));
    Ok(())
}

/// The time of each frame, from reading its steps to having its pixels. All must be as the capture expects.
pub fn replay(bench: &Bench<'_>, input: &Input) -> Result<Vec<Duration>> {
    let gpu = Gpu::new(bench.config(input.guest()))?;
    let (mut replay, mut ends) = (Replay::new(&gpu, input), vec![Instant::now()]);
    while replay.next_frame()?.is_some() {
        ends.push(Instant::now());
    }
    if let Some(failure) = replay.finish()?.failures.first() {
        bail!("{failure}");
    }
    ensure!(gpu.report().is_clean(), "it does not run cleanly");
    Ok(ends.windows(2).map(|pair| pair[1] - pair[0]).collect())
}
