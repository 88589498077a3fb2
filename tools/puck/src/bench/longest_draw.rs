//! The GPU time of an input's longest draw beside that of a native program.

use std::ffi::OsString;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use puck_capture::{Input, Step};
use puck_gpu::{CommandBuffer, Config, Gpu, Queue, Replay};

use super::{Bench, Row, Unit, WARM_UP, median};

/// Replays the input up to its last submissions, and times those again and again.
pub fn measure(bench: &Bench<'_>, name: &str, input: &Input, native: (&OsString, &[OsString])) -> Result<()> {
    let (config, samples) = (bench.config(input.guest()), bench.samples);
    let (steps, submissions) = last_submissions(input)?;
    let gpu = Gpu::new(Config { time_draws: true, ..config })?;
    if let Some(failure) = Replay::new(&gpu, input).only(steps).finish()?.failures.first() {
        bail!("{failure}");
    }
    let time = |_| {
        gpu.take_draw_times()?;
        submissions.iter().for_each(|&(queue, buffer)| drop(gpu.submit(queue, &[buffer])));
        gpu.finish()?;
        ensure!(gpu.report().is_clean(), "the input does not run cleanly");
        gpu.take_draw_times()?.into_iter().max().context("the last submissions have no draw")
    };
    let mut times = (0..WARM_UP.saturating_add(samples)).map(time).collect::<Result<Vec<_>>>()?;
    let (puck, native) = (median(times.split_off(WARM_UP as usize)), native_time(native, &bench.device())?);
    let row =
        Row::new("longest draw", format!("{name}, {}", input.guest()), "1 draw", puck, Unit::Microseconds);
    bench.add(row.native(native).target(1.5));
    Ok(())
}

/// The last submissions that have no other step between them, and how many steps there are up to their end.
fn last_submissions(input: &Input) -> Result<(usize, Vec<(Queue, CommandBuffer)>)> {
    let (mut end, mut submissions) = (0, Vec::new());
    for (index, step) in input.steps().enumerate() {
        if let Step::Submit(queue, buffer) = step?.1 {
            if index != end {
                submissions.clear();
            }
            submissions.push((queue, buffer));
            end = index + 1;
        }
    }
    Ok((end, submissions))
}

fn native_time((program, arguments): (&OsString, &[OsString]), device: &str) -> Result<f64> {
    let name = program.display();
    let output =
        Command::new(program).args(arguments).env("BENCH_DEVICE", device).stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {name}"))?;
    ensure!(output.status.success(), "{name} failed: {}", output.status);
    let time = String::from_utf8_lossy(&output.stdout).trim().parse::<f64>().ok();
    time.filter(|&time| time > 0.0).with_context(|| format!("{name} did not print a time in microseconds"))
}
