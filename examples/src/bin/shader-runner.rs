//! Runs one GLSL program on fixed inputs and writes what it produced, so that two drivers can be compared.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use ash::vk;
use clap::{Parser, ValueEnum};
use puck_examples::{Buffer, Gpu, Raster, Resource};

const SIZE: [u32; 2] = [64; 2];
const WORDS: usize = 4096;

/// What every program starts with.
const PRELUDE: &str = "\
layout(binding = 0) readonly buffer Noise { uint noise[]; };
layout(binding = 1) buffer Result { uint result[]; };
layout(binding = 2) uniform sampler2D picture;
layout(binding = 3) uniform Table { uvec4 table[1024]; };
layout(binding = 4, rgba8) uniform image2D canvas;
layout(push_constant) uniform Constants { vec4 constants; };
";

/// Runs GLSL programs. For each, it writes to standard output the 4,096 words of `result`, the 64x64 RGBA8
/// pixels of `canvas`, and those of the colour target if it draws.
#[derive(Parser)]
struct Arguments {
    /// The programs. The first line of each is `//` and its options; `// --help` lists them.
    programs: Vec<PathBuf>,
    /// Use the mesh shader of each program that has one.
    #[arg(long)]
    mesh_shaders: bool,
}

/// The first line of a program.
#[derive(Parser)]
struct Options {
    /// Dispatch this many workgroups, rather than draw.
    #[arg(long)]
    groups: Option<u32>,
    /// The vertices to draw.
    #[arg(long, default_value_t = 3)]
    vertices: u32,
    /// The instances to draw.
    #[arg(long, default_value_t = 1)]
    instances: u32,
    /// How vertices make primitives.
    #[arg(long, value_enum, default_value_t = Topology::Triangles)]
    topology: Topology,
    /// The samples in a pixel.
    #[arg(long, default_value_t = 1)]
    samples: u32,
    /// Blend by alpha.
    #[arg(long)]
    blend: bool,
    /// Cull back faces.
    #[arg(long)]
    cull: bool,
    /// Keep the nearest surface.
    #[arg(long)]
    depth: bool,
    /// Capture into the quarters of `result`: the draw, the draw again, and then a vertex for each captured one.
    #[arg(long)]
    feedback: bool,
    /// The workgroups of the mesh shader that draws the same.
    #[arg(long)]
    meshes: Option<u32>,
}

/// The values are those of `VkPrimitiveTopology`.
#[derive(Clone, Copy, ValueEnum)]
enum Topology {
    Points = 0,
    Lines = 1,
    Triangles = 3,
    Strip = 4,
    Fan = 5,
    Patches = 10,
}

/// The same words on every run.
fn noise() -> Vec<u32> {
    let xorshift = |&state: &u32| {
        let state = state ^ state << 13;
        let state = state ^ state >> 17;
        Some(state ^ state << 5)
    };
    std::iter::successors(Some(0x9e37_79b9), xorshift).take(WORDS).collect()
}

fn draw(
    gpu: &Gpu,
    source: &str,
    (resources, result): (&[Resource<'_>], &Buffer),
    options: &Options,
) -> Result<Buffer> {
    let color = |samples| gpu.target(vk::Format::R8G8B8A8_UNORM, SIZE, samples);
    let mut targets = vec![color(options.samples)?];
    if options.depth {
        targets.push(gpu.target(vk::Format::D32_SFLOAT, SIZE, options.samples)?);
    }
    let resolved = (options.samples > 1).then(|| color(1)).transpose()?;
    let raster = Raster {
        topology: vk::PrimitiveTopology::from_raw(options.topology as i32),
        cull: if options.cull { vk::CullModeFlags::BACK } else { vk::CullModeFlags::NONE },
        blend: options.blend,
        meshes: options.meshes.is_some(),
        ..Raster::default()
    };
    let pipeline = gpu.graphics(source, resources, &targets, raster)?;
    let pass = || gpu.pass(&targets, resolved.as_ref());
    if options.feedback {
        let feedback = gpu.feedback(result)?;
        for vertices in [Some(options.vertices), Some(options.vertices), None] {
            feedback.draw(pass(), pipeline, CONSTANTS, vertices);
        }
    } else if let Some(groups) = options.meshes {
        pass().draw_meshes(pipeline, CONSTANTS, groups);
    } else {
        pass().draw(pipeline, CONSTANTS, options.vertices, options.instances);
    }
    gpu.download(&resolved.unwrap_or(targets[0]), 4)
}

const CONSTANTS: [f32; 4] = [0.25, -1.5, 3.0, 64.0];

fn run(gpu: &Gpu, text: &str, mesh_shaders: bool) -> Result<Vec<u8>> {
    let mut options = Options::try_parse_from(text.lines().next().unwrap_or_default().split_whitespace())?;
    options.meshes = options.meshes.filter(|_| mesh_shaders);
    // Extensions must be named before anything is declared.
    let (extensions, rest): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.starts_with("#extension"));
    let source =
        format!("{}\n{PRELUDE}#line {}\n{}", extensions.join("\n"), extensions.len() + 1, rest.join("\n"));

    let noise = gpu.buffer(bytemuck::cast_slice(&noise()))?;
    let result = gpu.buffer(&[0; 4 * WORDS])?;
    let (picture, canvas) = (gpu.texture([16; 2], 5, &noise)?, gpu.texture(SIZE, 1, &noise)?);
    let resources = [
        Resource::Storage(&noise),
        Resource::Storage(&result),
        Resource::Texture(&picture, vk::SamplerAddressMode::REPEAT),
        Resource::Uniform(&noise),
        Resource::Image(&canvas),
    ];
    let pixels = match options.groups {
        Some(groups) => {
            gpu.dispatch(gpu.compute(&source, &resources)?, CONSTANTS, groups);
            None
        }
        None => Some(draw(gpu, &source, (&resources, &result), &options)?),
    };
    let outputs = [Some(result), Some(gpu.download(&canvas, 4)?), pixels];
    gpu.finish()?;
    Ok(outputs.iter().flatten().flat_map(Buffer::bytes).collect())
}

fn main() -> Result<()> {
    let Arguments { programs, mesh_shaders } = Arguments::parse();
    let gpu = Gpu::open()?;
    for path in programs {
        let output = std::fs::read_to_string(&path)
            .map_err(Into::into)
            .and_then(|text| run(&gpu, &text, mesh_shaders));
        std::io::stdout().write_all(&output.with_context(|| path.display().to_string())?)?;
    }
    Ok(())
}
