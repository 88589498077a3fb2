//! The time that the driver takes to compile any modules, Puck's or native ones, in the same plain pipeline.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ash::{ext, vk};
use puck_features::Stage;
use puck_hardware::Guest;
use puck_validator::{Descriptor, Resource};

use crate::device::PlainGraphics;
use crate::recorder::Pass;
use crate::surface::Blank;
use crate::{Context, Error, Options, Owned, Result};

const COLOR: vk::Format = vk::Format::R8G8B8A8_UNORM;
const DEPTH: vk::Format = vk::Format::D16_UNORM;
const PIXEL: vk::Extent2D = vk::Extent2D { width: 1, height: 1 };
/// Every device has this many bytes of push constants.
const PUSH_SIZE: u32 = 128;

/// A device to compile on.
pub struct CompileRig {
    // First, because dropping it waits for the GPU.
    ctx: Context,
    targets: [Blank; 2],
    /// They are kept to the end, since destroying one takes time too.
    made: Vec<(Owned<vk::Pipeline>, Layout)>,
}

/// A layout that has all that some modules take.
struct Layout {
    raw: Owned<vk::PipelineLayout>,
    _sets: Vec<Owned<vk::DescriptorSetLayout>>,
    attributes: Vec<vk::VertexInputAttributeDescription>,
    stages: Vec<vk::ShaderStageFlags>,
}

impl CompileRig {
    /// Opens the device that `options` names, and has its compiler start up.
    pub fn new(options: &Options) -> Result<Self> {
        // A first use binds no descriptors, which the layer would not have even where nothing runs.
        let mut ctx = Context::new(Guest::default(), &Options { validation: false, ..options.clone() })?;
        let targets = [Blank::new(&mut ctx, COLOR)?, Blank::new(&mut ctx, DEPTH)?];
        let mut rig = Self { ctx, targets, made: Vec::new() };
        let read = bytemuck::pod_collect_to_vec::<u8, u32>;
        rig.time(&[read(spirv!("copy.comp"))])?;
        rig.time(&[read(spirv!("cover.vert")), read(spirv!("write_depth.frag"))])?;
        Ok(rig)
    }

    /// Compiles one pipeline: of a compute module, or of a vertex or mesh module and perhaps a fragment module.
    /// If the driver compiles at the first use, that counts too. No invocation runs.
    pub fn time(&mut self, modules: &[Vec<u32>]) -> Result<Duration> {
        let (layout, device) = (self.layout(modules)?, &self.ctx.device);
        let start = Instant::now();
        let handles = modules.iter().map(|words| device.shader_module(words)).collect::<Result<Vec<_>>>()?;
        let stage = vk::PipelineShaderStageCreateInfo::default().name(c"main");
        let stages: Vec<_> = handles
            .iter()
            .zip(&layout.stages)
            .map(|(handle, &kind)| stage.module(**handle).stage(kind))
            .collect();
        let pipeline = self.create(&stages, &layout)?;
        let (mut time, raw, first) = (start.elapsed(), *pipeline, stages[0].stage);
        self.made.push((pipeline, layout));
        if self.ctx.device.compiler.is_lazy {
            time += self.idle_use(raw, first)?.saturating_sub(self.idle_use(raw, first)?);
        }
        Ok(time)
    }

    fn create(
        &self,
        stages: &[vk::PipelineShaderStageCreateInfo<'_>],
        layout: &Layout,
    ) -> Result<Owned<vk::Pipeline>> {
        let (device, cache) = (&self.ctx.device, vk::PipelineCache::null());
        let first = *stages.first().ok_or_else(|| Error::unsupported("a pipeline has no module"))?;
        if first.stage == vk::ShaderStageFlags::COMPUTE {
            return device.compute_pipeline(cache, Default::default(), first, *layout.raw);
        }
        let buffers = [vk::VertexInputBindingDescription::default()];
        let vertices = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&buffers)
            .vertex_attribute_descriptions(&layout.attributes);
        let tests = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(true)
            .depth_write_enable(true)
            .depth_compare_op(vk::CompareOp::LESS);
        let (color, extent) = (Some((COLOR, vk::ColorComponentFlags::RGBA)), Some(PIXEL));
        let graphics =
            PlainGraphics { stages, vertices, color, depth: DEPTH, tests, extent, ..Default::default() };
        graphics.create(device, cache, *layout.raw)
    }

    /// Times a dispatch of no workgroups, or a draw of less than a triangle.
    fn idle_use(&mut self, pipeline: vk::Pipeline, first: vk::ShaderStageFlags) -> Result<Duration> {
        let (start, vertices) = (Instant::now(), self.ctx.upload(&[0; 16])?);
        let mut pass = Pass { color_count: 1, extent: PIXEL, layers: 1, samples: 1, ..Pass::default() };
        [pass.colors[0], pass.depth] = self.targets.each_ref().map(|target| target.view);
        let (commands, point) = match first {
            vk::ShaderStageFlags::COMPUTE => (self.ctx.commands()?, vk::PipelineBindPoint::COMPUTE),
            _ => (self.ctx.recorder.inside_pass(&pass)?.0, vk::PipelineBindPoint::GRAPHICS),
        };
        let (instance, device) = (&self.ctx.device.instance, &self.ctx.device.raw);
        // SAFETY: the command buffer is recording, in a pass that the pipeline was made for or outside any. Only
        // lavapipe gets here, and with no invocation it reads no descriptor.
        unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline);
            match first {
                vk::ShaderStageFlags::COMPUTE => device.cmd_dispatch(commands, 0, 0, 0),
                vk::ShaderStageFlags::MESH_EXT => {
                    ext::mesh_shader::Device::new(instance, device).cmd_draw_mesh_tasks(commands, 0, 0, 0)
                }
                _ => {
                    device.cmd_bind_vertex_buffers(commands, 0, &[vertices.buffer], &[vertices.offset]);
                    device.cmd_draw(commands, 1, 1, 0, 0);
                }
            }
        }
        self.ctx.drain().map(|()| start.elapsed())
    }

    fn layout(&self, modules: &[Vec<u32>]) -> Result<Layout> {
        let (device, mut attributes, mut stages) = (&self.ctx.device, Vec::new(), Vec::new());
        let mut bindings = BTreeMap::<_, vk::DescriptorSetLayoutBinding<'_>>::new();
        for words in modules {
            let (stage, resources) = puck_validator::resources(words).map_err(Error::unsupported)?;
            stages.push(flag(stage));
            for resource in resources {
                match resource {
                    Resource::Attribute(location) => attributes.push(vk::VertexInputAttributeDescription {
                        location,
                        format: vk::Format::R32G32B32A32_SFLOAT,
                        ..Default::default()
                    }),
                    Resource::Binding { set, binding, kind, count } => {
                        let entry = bindings.entry((set, binding)).or_default();
                        *entry = entry
                            .binding(binding)
                            .descriptor_type(descriptor_type(kind))
                            .descriptor_count(count);
                        entry.stage_flags |= flag(stage);
                    }
                    Resource::PushConstants(_) => {}
                }
            }
        }
        let count = bindings.last_key_value().map_or(0, |(&(set, _), _)| set + 1);
        let set = |set| {
            device.set_layout(&bindings.range((set, 0)..(set + 1, 0)).map(|it| *it.1).collect::<Vec<_>>())
        };
        let sets = (0..count).map(set).collect::<Result<Vec<_>>>()?;
        let push =
            vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::ALL, offset: 0, size: PUSH_SIZE };
        let raw = device.pipeline_layout(&sets.iter().map(|set| **set).collect::<Vec<_>>(), &[push])?;
        Ok(Layout { raw, _sets: sets, attributes, stages })
    }
}

fn flag(stage: Stage) -> vk::ShaderStageFlags {
    vk::ShaderStageFlags::from_raw(stage as u32)
}

fn descriptor_type(kind: Descriptor) -> vk::DescriptorType {
    match kind {
        Descriptor::UniformBlock(_) => vk::DescriptorType::UNIFORM_BUFFER,
        Descriptor::StorageBuffer => vk::DescriptorType::STORAGE_BUFFER,
        Descriptor::Sampler => vk::DescriptorType::SAMPLER,
        Descriptor::SampledImage => vk::DescriptorType::SAMPLED_IMAGE,
        Descriptor::StorageImage => vk::DescriptorType::STORAGE_IMAGE,
        Descriptor::CombinedImageSampler => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
    }
}
