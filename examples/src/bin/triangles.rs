//! Draws a million triangles with one indexed draw, and times it on the GPU.

use std::num::NonZeroU32;

use anyhow::Result;
use ash::vk;
use clap::Parser;
use puck_examples::{Gpu, Raster, Resource};

const SOURCE: &str = include_str!("../../shaders/torus.glsl");
const SIZE: [u32; 2] = [1024; 2];
const VERTEX_BYTES: u64 = 32;

/// Draws a torus with its back faces culled, and prints the median GPU time of the draw in microseconds.
#[derive(Parser)]
struct Arguments {
    /// How often it is drawn.
    #[arg(long, default_value = "101")]
    repeat: NonZeroU32,
    /// The base-2 logarithm of its segments, whose square is the number of triangles.
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(4..=11))]
    detail: u32,
}

fn main() -> Result<()> {
    let Arguments { repeat, detail } = Arguments::parse();
    let gpu = Gpu::open()?;
    let (quads, constants) = (1 << (2 * detail - 1), [(1 << detail) as f32, 0.0, 0.0, 0.0]);
    let vertices = gpu.device_buffer(VERTEX_BYTES * u64::from(quads))?;
    let indices = gpu.device_buffer(4 * 6 * u64::from(quads))?;
    let resources = [Resource::Storage(&vertices), Resource::Storage(&indices)];
    gpu.dispatch(gpu.compute(SOURCE, &resources)?, constants, quads / 64);

    let targets =
        [gpu.target(vk::Format::R8G8B8A8_UNORM, SIZE, 1)?, gpu.target(vk::Format::D32_SFLOAT, SIZE, 1)?];
    let raster = Raster { cull: vk::CullModeFlags::BACK, ..Raster::default() };
    let pipeline = gpu.graphics(SOURCE, &resources[..1], &targets, raster)?;
    let stopwatch = gpu.stopwatch()?;
    let time = |_| {
        let pass = gpu.pass(&targets, None);
        stopwatch.around(|| pass.draw_indexed(pipeline, constants, &indices, 6 * quads));
        drop(pass);
        gpu.finish()?;
        stopwatch.take()
    };
    let mut times = (0..repeat.get()).map(time).collect::<Result<Vec<_>>>()?;
    times.sort();
    println!("{:.1}", times[times.len() / 2].as_secs_f64() * 1e6);
    Ok(())
}
