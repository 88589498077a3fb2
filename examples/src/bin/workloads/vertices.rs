//! A draw that does little but fetch and unpack vertices.

use anyhow::Result;
use ash::vk;
use puck_examples::{Gpu, Raster, Resource};

use crate::{PRELUDE, Prepared, Workload, noise};

const SOURCE: &str = include_str!("../../../shaders/workloads/vertex-fetch.glsl");
const ATTRIBUTES: &[(vk::Format, u32)] = &[
    (vk::Format::R16G16B16A16_UNORM, 8),
    (vk::Format::R8G8B8A8_SNORM, 4),
    (vk::Format::R8G8B8A8_UNORM, 4),
    (vk::Format::R16G16_UINT, 4),
];

pub fn workloads() -> Vec<Workload> {
    vec![Workload { name: "vertex-fetch", fresh: false, prepare: Box::new(prepare) }]
}

/// There is a triangle for every four pixels.
fn prepare(gpu: &Gpu, side: u32) -> Result<Prepared<'_>> {
    let count = 3 * side * side / 4;
    let vertices = noise(gpu, count * ATTRIBUTES.iter().map(|(_, bytes)| bytes / 4).sum::<u32>())?;
    let targets = [gpu.target(vk::Format::R8G8B8A8_UNORM, [side; 2], 1)?];
    let raster = Raster { attributes: ATTRIBUTES, ..Raster::default() };
    // A descriptor pool cannot be empty.
    let pipeline =
        gpu.graphics(&[PRELUDE, SOURCE].concat(), &[Resource::Storage(&vertices)], &targets, raster)?;
    let constants = [side as f32, 0.0, 0.0, 0.0];
    Ok(Prepared {
        record: Box::new(move || {
            _ = gpu.pass(&targets, None).fetching(&vertices).draw(pipeline, constants, count, 1)
        }),
        result: Box::new(move || gpu.download(&targets[0], 4)),
        exact: false,
    })
}
