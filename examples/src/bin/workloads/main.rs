//! Small workloads that each load one part of a GPU, timed with its timestamps.

mod compute;
mod geometry;
mod pixels;
mod vertices;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use puck_examples::rows::{self, Outcome, Row};
use puck_examples::{Buffer, Gpu, Resource};

/// What every shader starts with.
const PRELUDE: &str = include_str!("../../../shaders/workloads/prelude.glsl");

/// Each file's workloads.
const GROUPS: [fn() -> Vec<Workload>; 4] =
    [compute::workloads, pixels::workloads, vertices::workloads, geometry::workloads];

const SMALL_SIDE: u32 = 128;

/// How long the GPU is kept busy before a row, and the most copies of the work in one submission.
const BUSY: (Duration, u32) = (Duration::from_millis(300), 256);

/// Times each workload, small and large.
#[derive(Parser)]
struct Arguments {
    /// Run only the workloads whose names start with one of these.
    names: Vec<String>,
    /// The large size has this many threads or pixels, squared. A desktop GPU is filled by 2048.
    #[arg(long, default_value_t = 512, value_parser = clap::value_parser!(u32).range(128..=2048))]
    side: u32,
    /// Run the second set, which is kept out of tuning.
    #[arg(long)]
    fresh: bool,
}

/// One row, in two sizes.
struct Workload {
    name: &'static str,
    /// It belongs to the second set.
    fresh: bool,
    prepare: Box<Prepare>,
}

/// Makes the resources for a side: the work is about that many threads, pixels or vertices, squared.
type Prepare = dyn for<'g> Fn(&'g Gpu, u32) -> Result<Prepared<'g>>;

/// A workload with its resources.
struct Prepared<'g> {
    /// Records the work that is timed.
    record: Box<dyn Fn() + 'g>,
    /// Records a copy of the result for the CPU.
    result: Box<dyn Fn() -> Result<Buffer> + 'g>,
    /// The result is the same on every device. If not, it is bytes that may differ by rounding.
    exact: bool,
}

/// A device buffer of words that are the same on every device.
fn noise(gpu: &Gpu, words: u32) -> Result<Buffer> {
    let buffer = gpu.device_buffer(4 * u64::from(words))?;
    let source = [PRELUDE, include_str!("../../../shaders/workloads/noise.glsl")].concat();
    gpu.dispatch(gpu.compute(&source, &[Resource::Storage(&buffer)])?, [0.0; 4], words.div_ceil(4096));
    Ok(buffer)
}

/// 1,024 words that stand for a device buffer: checksums of it if it is `exact`, or else a sample.
fn digest(gpu: &Gpu, buffer: &Buffer, exact: bool) -> Result<Buffer> {
    let digest = gpu.buffer(&[0; 4096])?;
    let source = [PRELUDE, include_str!("../../../shaders/workloads/digest.glsl")].concat();
    let pipeline = gpu.compute(&source, &[Resource::Storage(buffer), Resource::Storage(&digest)])?;
    gpu.dispatch(pipeline, [0.0, f32::from(exact), 0.0, 0.0], 4);
    Ok(digest)
}

/// A GPU that mostly waits for the CPU lowers its clock, to half on an H200.
fn raise_clock(gpu: &Gpu, record: &dyn Fn()) -> Result<()> {
    let run = |copies| {
        for _ in 0..copies {
            record();
            gpu.barrier();
        }
        gpu.finish()
    };
    // This one compiles.
    run(1)?;
    let (start, mut copies) = (Instant::now(), 1);
    while start.elapsed() < BUSY.0 {
        run(copies)?;
        copies = BUSY.1.min(2 * copies);
    }
    Ok(())
}

fn measure(gpu: &Gpu, workload: &Workload, size: &str, side: u32) -> Result<()> {
    let Prepared { record, result, exact } = (workload.prepare)(gpu, side)?;
    raise_clock(gpu, &record)?;
    let stopwatch = gpu.stopwatch()?;
    let time = rows::median(|| {
        stopwatch.around(&record);
        gpu.finish()?;
        stopwatch.take()
    })?;
    let result = result()?;
    gpu.finish()?;
    let bytes = result.bytes();
    let outcome = if exact { Outcome::Words(&bytes) } else { Outcome::Pixels(&bytes, 3, 0.002) };
    let set = if workload.fresh { "fresh shaders" } else { "shaders" };
    Row::time(&format!("{set}, {size}"), workload.name, &format!("{side}x{side}"), time)
        .target(1.5)
        .result(outcome)?
        .print(gpu);
    Ok(())
}

fn main() -> Result<()> {
    let Arguments { names, side, fresh } = Arguments::parse();
    ensure!(side.is_power_of_two(), "the side, {side}, is not a power of two");
    let gpu = Gpu::open()?;
    let is_wanted = |workload: &Workload| {
        workload.fresh == fresh && (names.is_empty() || names.iter().any(|it| workload.name.starts_with(it)))
    };
    let workloads: Vec<_> = GROUPS.into_iter().flat_map(|group| group()).filter(is_wanted).collect();
    ensure!(!workloads.is_empty(), "no workload has such a name");
    for workload in &workloads {
        if side > SMALL_SIDE {
            measure(&gpu, workload, "large", side)?;
        }
        measure(&gpu, workload, "small", SMALL_SIDE)?;
    }
    Ok(())
}
