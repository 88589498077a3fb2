//! Draws that cover a target, once or in layers.

use anyhow::Result;
use ash::vk;
use puck_examples::{Gpu, Raster, Resource};

use crate::{PRELUDE, Prepared, Workload, noise};

const DECLARATIONS: &str = include_str!("../../../shaders/workloads/screen.glsl");
const PICTURE_SIDE: u32 = 512;

#[derive(Clone, Copy)]
struct Cover {
    name: &'static str,
    source: &'static str,
    fresh: bool,
    /// The turns of its loop.
    turns: u32,
    /// More than one are blended.
    layers: u32,
}

macro_rules! covers {
    ($($folder:literal, $name:literal, $turns:literal, $layers:literal;)*) => {
        &[$(Cover {
            name: $name,
            source: include_str!(concat!("../../../shaders/workloads/", $folder, $name, ".glsl")),
            fresh: !$folder.is_empty(),
            turns: $turns,
            layers: $layers,
        }),*]
    };
}

const COVERS: &[Cover] = covers! {
    "", "texturing-filter", 8, 1;
    "", "texturing-material", 0, 1;
    "", "blending-layers", 0, 16;
    "", "texturing-edges", 0, 1;
    "", "blending-smoke", 0, 6;
    "fresh/", "texturing-parallax", 12, 1;
    "fresh/", "blending-glass", 0, 8;
};

pub fn workloads() -> Vec<Workload> {
    let workload = |&cover: &Cover| Workload {
        name: cover.name,
        fresh: cover.fresh,
        prepare: Box::new(move |gpu, side| cover.prepare(gpu, side)),
    };
    COVERS.iter().map(workload).collect()
}

impl Cover {
    fn prepare(self, gpu: &Gpu, side: u32) -> Result<Prepared<'_>> {
        let texels = noise(gpu, PICTURE_SIDE * PICTURE_SIDE)?;
        let picture = gpu.texture([PICTURE_SIDE; 2], PICTURE_SIDE.ilog2() + 1, &texels)?;
        let targets = [gpu.target(vk::Format::R8G8B8A8_UNORM, [side; 2], 1)?];
        let pipeline = gpu.graphics(
            &[PRELUDE, DECLARATIONS, self.source].concat(),
            &[Resource::Texture(&picture, vk::SamplerAddressMode::REPEAT)],
            &targets,
            Raster { blend: self.layers > 1, ..Raster::default() },
        )?;
        let constants = [side as f32, self.turns as f32, 0.0, 0.0];
        Ok(Prepared {
            record: Box::new(move || _ = gpu.pass(&targets, None).draw(pipeline, constants, 3, self.layers)),
            result: Box::new(move || gpu.download(&targets[0], 4)),
            exact: false,
        })
    }
}
