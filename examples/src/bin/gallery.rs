//! A puck over a rippling field of columns: compute, a shadow map, 4x MSAA in half floats, and bloom.

use anyhow::Result;
use ash::vk::{Format, SamplerAddressMode};
use clap::Parser;
use puck_examples::{Gpu, Image, Raster, Resource, Window};

const SIZE: [u32; 2] = [960, 540];
/// The field has this many columns along each side, as `common.glsl` says too.
const SIDE: u32 = 56;
/// The sides of a column and of the puck. Each side is three bands of two triangles.
const COLUMN_SIDES: u32 = 6;
const PUCK_SIDES: u32 = 96;
const VERTICES_PER_SIDE: u32 = 18;

macro_rules! shader {
    ($($name:literal),*) => {
        concat!(include_str!("../../shaders/common.glsl"), $(include_str!(concat!("../../shaders/", $name, ".glsl"))),*)
    };
}

/// Shows a puck over a rippling field of columns, in an X11 window.
#[derive(Parser)]
struct Arguments {
    /// How many frames to show.
    #[arg(long, default_value_t = 600)]
    frames: u32,
}

fn texture(image: &Image) -> Resource<'_> {
    Resource::Texture(image, SamplerAddressMode::CLAMP_TO_EDGE)
}

fn main() -> Result<()> {
    let Arguments { frames } = Arguments::parse();
    let gpu = Gpu::open()?;
    let window = Window::open(&gpu, SIZE)?;

    let hdr = |size, samples| gpu.target(Format::R16G16B16A16_SFLOAT, size, samples);
    let columns = gpu.buffer(&vec![0; (16 * SIDE * SIDE) as usize])?;
    let shadow = gpu.target(Format::D32_SFLOAT, [2048; 2], 1)?;
    let multisampled = [hdr(SIZE, 4)?, gpu.target(Format::D32_SFLOAT, SIZE, 4)?];
    let quarter = SIZE.map(|size| size / 4);
    let [lit, smeared, bloom] = [hdr(SIZE, 1)?, hdr(quarter, 1)?, hdr(quarter, 1)?];
    let frame = gpu.target(Format::R8G8B8A8_UNORM, SIZE, 1)?;

    let field = Resource::Storage(&columns);
    let graphics = |source, resources: &[Resource<'_>], targets: &[Image]| {
        gpu.graphics(source, resources, targets, Raster::default())
    };
    let ripple = gpu.compute(shader!("ripple"), &[field])?;
    let cast = graphics(shader!("solids", "shadow"), &[field], &[shadow])?;
    let light = graphics(shader!("solids", "light"), &[field, texture(&shadow)], &multisampled)?;
    let smear_across = graphics(shader!("screen", "blur"), &[texture(&lit)], &[smeared])?;
    let smear_down = graphics(shader!("screen", "blur"), &[texture(&smeared)], &[bloom])?;
    let develop = graphics(shader!("screen", "develop"), &[texture(&lit), texture(&bloom)], &[frame])?;

    for time in (0..frames).map(|frame| frame as f32 / 60.0) {
        gpu.dispatch(ripple, [time, 0.0, 0.0, 0.0], SIDE * SIDE / 64);
        for (pipeline, targets, resolved) in [(cast, &[shadow][..], None), (light, &multisampled, Some(&lit))]
        {
            let pass = gpu.pass(targets, resolved);
            for (sides, count) in [(PUCK_SIDES, 1), (COLUMN_SIDES, SIDE * SIDE)] {
                pass.draw(pipeline, [time, sides as f32, 0.0, 0.0], sides * VERTICES_PER_SIDE, count);
            }
        }
        let [across, down] = quarter.map(|size| 1.0 / size as f32);
        gpu.pass(&[smeared], None).draw(smear_across, [time, 0.0, across, 0.0], 3, 1);
        gpu.pass(&[bloom], None).draw(smear_down, [time, 0.0, 0.0, down], 3, 1);
        gpu.pass(&[frame], None).draw(develop, [time, 0.0, 0.0, 0.0], 3, 1);
        window.show(&gpu, &frame)?;
    }
    window.close();
    Ok(())
}
