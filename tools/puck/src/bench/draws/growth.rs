//! Time and memory at ten times the draws, and at ten times the shaders.

use std::time::Instant;

use anyhow::Result;
use puck_gpu::Gpu;

use super::stream::{Changes, GUEST, Stream};
use super::{WARM_UP, frontends};
use crate::bench::memory::MEBIBYTE;
use crate::bench::{Bench, Row, Unit, median};
use crate::resident::resident;

/// What there are many of, and the draws and the pixel shaders of a frame with some number of them.
type Kind = (&'static str, fn(u32) -> [u32; 2]);

const DRAWS: Kind = ("draws", |count| [count, 2]);
const SHADERS: Kind = ("shaders", |count| [4 * count, count]);

/// The figures of [`costs`].
const FIGURES: [(&str, Unit); 4] = [
    ("first frame", Unit::Milliseconds),
    ("recording a warm frame", Unit::Milliseconds),
    ("device memory", Unit::Mebibytes),
    ("host memory", Unit::Mebibytes),
];

/// What a new GPU takes for such frames, over what it takes for a single draw.
fn costs(bench: &Bench<'_>, [draws, shaders]: [u32; 2]) -> Result<(Gpu, [f64; 4])> {
    let (gpu, changes) = (Gpu::new(bench.config(GUEST))?, Changes { period: 4, shaders, textures: false });
    let (mut stream, samples) = (Stream::new(shaders), bench.samples.min(5) as usize);
    // Its pixel shader is none of those that are counted.
    stream.frames(Changes { textures: true, ..Changes::NOTHING }, 1, 1);
    frontends::play(&gpu, stream.steps.iter())?;
    let before = (gpu.memory_report()?.allocated, resident());
    stream.steps.clear();
    stream.frames(changes, draws, 1);
    let start = Instant::now();
    frontends::play(&gpu, stream.steps.iter())?;
    let first = start.elapsed();
    stream.steps.clear();
    stream.frames(changes, draws, WARM_UP + samples);
    let warm = median(frontends::play(&gpu, stream.steps.iter())?.split_off(WARM_UP));
    frontends::check(&gpu)?;
    let device = gpu.memory_report()?.allocated.saturating_sub(before.0) as f64 / MEBIBYTE;
    let host = before.1.zip(resident()).map_or(0, |(from, to)| to.saturating_sub(from)) as f64 / MEBIBYTE;
    Ok((gpu, [first.as_secs_f64() * 1e3, warm / 1e3, device, host]))
}

fn tenfold(bench: &Bench<'_>, (kind, frame): Kind, count: u32) -> Result<()> {
    // The first GPU lives on, so that the second cannot take over its memory unseen.
    let (_few, tenth) = costs(bench, frame(count.div_ceil(10)))?;
    let (_, all) = costs(bench, frame(count))?;
    for (((what, unit), figure), tenth) in FIGURES.into_iter().zip(all).zip(tenth) {
        let row = Row::new("growth", format_args!("{kind}: {what}"), count, figure, unit);
        bench.add(row.beside("ten times a tenth", 10.0 * tenth).target(1.0));
    }
    Ok(())
}

pub fn measure(bench: &Bench<'_>) -> Result<()> {
    let draws = bench.args.most_draws;
    let shaders = draws.min(if bench.quick { 100 } else { 1000.max(draws / 100) });
    for (kind, count) in [(DRAWS, draws), (SHADERS, shaders)] {
        bench.attempt(kind.0, || tenfold(bench, kind, count));
    }
    Ok(())
}
