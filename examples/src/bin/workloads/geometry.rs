//! Draws through a geometry shader, through the tessellator and into streamout buffers.

use anyhow::Result;
use ash::vk::{self, PrimitiveTopology as Topology};
use puck_examples::{Gpu, Raster, Resource};

use crate::{PRELUDE, Prepared, Workload, digest, noise};

/// The tessellation level that shaders find in `turns`.
const LEVEL: f32 = 16.0;

/// One draw.
#[derive(Clone, Copy)]
struct Draw {
    name: &'static str,
    source: &'static str,
    fresh: bool,
    topology: Topology,
    /// The pixels of the target for each point, triangle or patch.
    pixels: u32,
    fate: Fate,
}

/// What becomes of its vertices.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Drawn,
    Captured,
    Both,
}

macro_rules! draw {
    ($folder:literal, $name:literal, $topology:ident, $pixels:expr, $fate:ident) => {
        Draw {
            name: $name,
            source: include_str!(concat!("../../../shaders/workloads/", $folder, $name, ".glsl")),
            fresh: !$folder.is_empty(),
            topology: Topology::$topology,
            pixels: $pixels,
            fate: Fate::$fate,
        }
    };
}

const DRAWS: [Draw; 8] = [
    draw!("", "geometry-sprites", POINT_LIST, 8, Drawn),
    draw!("", "tessellation-quads", PATCH_LIST, 2048, Drawn),
    draw!("", "streamout-particles", POINT_LIST, 4, Captured),
    draw!("", "streamout-drawn", TRIANGLE_LIST, 16, Both),
    draw!("", "geometry-shells", TRIANGLE_LIST, 16, Drawn),
    draw!("", "tessellation-triangles", PATCH_LIST, 512, Drawn),
    draw!("fresh/", "geometry-wire", TRIANGLE_LIST, 32, Drawn),
    draw!("fresh/", "tessellation-terrain", PATCH_LIST, 1024, Drawn),
];

pub fn workloads() -> Vec<Workload> {
    let workload = |draw: Draw| Workload {
        name: draw.name,
        fresh: draw.fresh,
        prepare: Box::new(move |gpu, side| prepare(gpu, draw, side)),
    };
    DRAWS.map(workload).into()
}

fn prepare(gpu: &Gpu, draw: Draw, side: u32) -> Result<Prepared<'_>> {
    let count = side * side / draw.pixels * if draw.topology == Topology::POINT_LIST { 1 } else { 3 };
    let words = (4 * count).next_multiple_of(4096);
    let (inputs, targets) = (noise(gpu, words)?, [gpu.target(vk::Format::R8G8B8A8_UNORM, [side; 2], 1)?]);
    let raster =
        Raster { topology: draw.topology, discard: draw.fate == Fate::Captured, ..Raster::default() };
    let pipeline =
        gpu.graphics(&[PRELUDE, draw.source].concat(), &[Resource::Storage(&inputs)], &targets, raster)?;
    let constants = [side as f32, LEVEL, 0.0, 0.0];
    if draw.fate == Fate::Drawn {
        return Ok(Prepared {
            record: Box::new(move || _ = gpu.pass(&targets, None).draw(pipeline, constants, count, 1)),
            result: Box::new(move || gpu.download(&targets[0], 4)),
            exact: false,
        });
    }
    let captured = noise(gpu, 4 * words)?;
    let feedback = gpu.feedback(&captured)?.without_counters();
    Ok(Prepared {
        record: Box::new(move || feedback.draw(gpu.pass(&targets, None), pipeline, constants, Some(count))),
        result: Box::new(move || digest(gpu, &captured, true)),
        exact: true,
    })
}
