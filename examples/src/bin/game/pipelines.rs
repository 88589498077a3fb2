//! Every pipeline, made on all cores while the game loads.

use std::fmt::Write;
use std::thread;

use anyhow::Result;
use ash::vk::{self, ShaderStageFlags};
use puck_examples::{Gpu, Image, Raster};

use crate::Size;
use crate::targets::{self, G_BUFFER, Target, Targets};

macro_rules! shader {
    ($name:literal) => {
        concat!(
            include_str!("../../../shaders/game/common.glsl"),
            include_str!(concat!("../../../shaders/game/", $name, ".glsl"))
        )
    };
}

const VERTEX: &[(vk::Format, u32)] =
    &[(vk::Format::R32G32B32_SFLOAT, 12), (vk::Format::R32G32B32_SFLOAT, 12), (vk::Format::R32G32_SFLOAT, 8)];

/// The steps after lighting: what `post.glsl` does, from where, to where, and whether it blends.
pub const POST: [(&str, Target, Target, bool); 9] = [
    ("BLUR", Target::Lit, Target::Bloom0, false),
    ("BLUR", Target::Bloom0, Target::Bloom1, false),
    ("BLUR", Target::Bloom1, Target::Bloom2, false),
    ("BLUR", Target::Bloom2, Target::Bloom3, false),
    ("BLUR", Target::Bloom3, Target::Bloom2, true),
    ("BLUR", Target::Bloom2, Target::Bloom1, true),
    ("BLUR", Target::Bloom1, Target::Bloom0, true),
    ("DEVELOP", Target::Lit, Target::Developed, false),
    ("SMOOTH", Target::Developed, Target::Picture, false),
];

pub struct Pipelines {
    pub cull: vk::Pipeline,
    pub shadow: vk::Pipeline,
    pub materials: Vec<vk::Pipeline>,
    pub light: vk::Pipeline,
    pub glow: vk::Pipeline,
    pub post: Vec<vk::Pipeline>,
}

impl Pipelines {
    pub fn new(gpu: &Gpu, size: &Size, layout: vk::PipelineLayout, targets: &Targets) -> Result<Self> {
        let macros = macros(gpu, size)?;
        let stage = |source: &str, stage| gpu.stage(&format!("{macros}{source}"), stage);
        let both = |source: &str| {
            anyhow::Ok([stage(source, ShaderStageFlags::VERTEX)?, stage(source, ShaderStageFlags::FRAGMENT)?])
        };
        let compute = |source| gpu.link_compute(stage(source, ShaderStageFlags::COMPUTE)?, layout);
        let solid = Raster { cull: vk::CullModeFlags::BACK, attributes: VERTEX, ..Raster::default() };
        let blended = |blend| Raster { blend, ..Raster::default() };
        let post = |index: u32| {
            let (step, from, to, blend) = POST[index as usize];
            let source = format!("#define {step}\n#define SOURCE {}\n{}", name(from), shader!("post"));
            gpu.link(&both(&source)?, layout, &[targets[to]], blended(blend))
        };
        let caster = stage(concat!("#define SHADOW\n", shader!("solid")), ShaderStageFlags::VERTEX)?;
        Ok(Self {
            cull: compute(shader!("cull"))?,
            shadow: gpu.link(&[caster], layout, &[targets[Target::Shadow0]], solid)?,
            materials: materials(
                gpu,
                size,
                both(shader!("solid"))?,
                layout,
                &targets.images(&G_BUFFER),
                solid,
            )?,
            light: compute(shader!("light"))?,
            glow: gpu.link(&both(shader!("glow"))?, layout, &[targets[Target::Lit]], blended(true))?,
            post: (0..POST.len() as u32).map(post).collect::<Result<_>>()?,
        })
    }
}

fn name(target: Target) -> String {
    format!("{target:?}").to_uppercase()
}

/// A device that cannot index textures gets a branch for each.
fn macros(gpu: &Gpu, size: &Size) -> Result<String> {
    let mut text = format!("#define TEXTURES {}\n#define BATCH_ROOM {}\n", size.textures, size.batch_room());
    for (target, ..) in targets::ALL {
        writeln!(text, "#define {} {}", name(target), targets::FIRST_BINDING + target as u32)?;
    }
    let each: String = (0..size.textures).map(|index| format!(" TEXTURE({index})")).collect();
    Ok(text
        + &if gpu.indexes_textures() {
            "#define BINDLESS\n".into()
        } else {
            format!("#define EACH_TEXTURE{each}\n")
        })
}

/// The same two modules, specialised for each material.
fn materials(
    gpu: &Gpu,
    size: &Size,
    stages: [vk::PipelineShaderStageCreateInfo<'_>; 2],
    layout: vk::PipelineLayout,
    targets: &[Image],
    raster: Raster,
) -> Result<Vec<vk::Pipeline>> {
    let link = |variant: &u32| {
        let entry = [vk::SpecializationMapEntry::default().size(4)];
        let constants =
            vk::SpecializationInfo::default().map_entries(&entry).data(bytemuck::bytes_of(variant));
        gpu.link(&stages.map(|stage| stage.specialization_info(&constants)), layout, targets, raster)
    };
    let variants: Vec<u32> = (0..size.materials).collect();
    let share = variants.len().div_ceil(thread::available_parallelism()?.get());
    thread::scope(|scope| {
        let start = |variants| scope.spawn(move || <[u32]>::iter(variants).map(link).collect::<Vec<_>>());
        let threads: Vec<_> = variants.chunks(share).map(start).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("linking does not panic")).collect()
    })
}
