//! Every pipeline, made on all cores while the game loads.

use std::fmt::Write;
use std::thread;

use anyhow::{Context, Result};
use ash::vk::{self, ShaderStageFlags};
use puck_examples::{Gpu, Raster};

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

/// Every stage but the pixel shaders of [`POST`].
const STAGES: [(&str, ShaderStageFlags); 8] = [
    (shader!("cull"), ShaderStageFlags::COMPUTE),
    (concat!("#define SHADOW\n", shader!("solid")), ShaderStageFlags::VERTEX),
    (shader!("solid"), ShaderStageFlags::VERTEX),
    (shader!("solid"), ShaderStageFlags::FRAGMENT),
    (shader!("light"), ShaderStageFlags::COMPUTE),
    (shader!("glow"), ShaderStageFlags::VERTEX),
    (shader!("glow"), ShaderStageFlags::FRAGMENT),
    (shader!("post"), ShaderStageFlags::VERTEX),
];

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
        let step = |(step, from, ..): (&str, _, _, _)| {
            format!("#define {step}\n#define SOURCE {}\n{}", name(from), shader!("post"))
        };
        let sources = STAGES.map(|(source, stage)| (source.to_owned(), stage));
        let sources = [&sources[..], &POST.map(|post| (step(post), ShaderStageFlags::FRAGMENT))].concat();
        let stages =
            on_all_cores(&sources, |(source, stage)| gpu.stage(&format!("{macros}{source}"), *stage))?;
        let (&[cull, caster, solid_vertex, solid_pixel, light, glow_vertex, glow_pixel, screen], steps) =
            stages.split_first_chunk().context("a stage is missing")?;

        let solid = Raster { cull: vk::CullModeFlags::BACK, attributes: VERTEX, ..Raster::default() };
        let blended = |blend| Raster { blend, ..Raster::default() };
        let post =
            |(&step, (_, _, to, blend))| gpu.link(&[screen, step], layout, &[targets[to]], blended(blend));
        // Every material has the same two modules, specialised.
        let g_buffer = targets.images(&G_BUFFER);
        let material = |variant: &u32| {
            let entry = [vk::SpecializationMapEntry::default().size(4)];
            let constants =
                vk::SpecializationInfo::default().map_entries(&entry).data(bytemuck::bytes_of(variant));
            let stages = [solid_vertex, solid_pixel].map(|stage| stage.specialization_info(&constants));
            gpu.link(&stages, layout, &g_buffer, solid)
        };
        Ok(Self {
            cull: gpu.link_compute(cull, layout)?,
            shadow: gpu.link(&[caster], layout, &[targets[Target::Shadow0]], solid)?,
            materials: on_all_cores(&Vec::from_iter(0..size.materials), material)?,
            light: gpu.link_compute(light, layout)?,
            glow: gpu.link(&[glow_vertex, glow_pixel], layout, &[targets[Target::Lit]], blended(true))?,
            post: steps.iter().zip(POST).map(post).collect::<Result<_>>()?,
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

fn on_all_cores<T: Sync, R: Send>(items: &[T], make: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    let (share, make) = (items.len().div_ceil(thread::available_parallelism()?.get()), &make);
    thread::scope(|scope| {
        let start = |items| scope.spawn(move || <[T]>::iter(items).map(make).collect::<Vec<_>>());
        let threads: Vec<_> = items.chunks(share).map(start).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("making one does not panic")).collect()
    })
}
