//! Host pipelines for guest shaders.

use ash::vk;
use puck_features::Feature;
use puck_hardware::registers::{DbShaderControl, Registers};
use puck_recompiler::Kind;
use rustc_hash::FxHashMap;

use crate::shader::{Layouts, Module};
use crate::state::{self, Baked};
use crate::{Context, Error, Owned, Result};

/// A pipeline and its layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pipeline {
    pub raw: vk::Pipeline,
    pub layout: vk::PipelineLayout,
}

/// Modules go by their ids.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Compute { module: u64 },
    Graphics { vertex: u64, pixel: Option<u64>, state: usize },
}

impl Key {
    pub fn graphics(vertex: &Module, pixel: Option<&Module>, state: usize) -> Self {
        Self::Graphics { vertex: vertex.id, pixel: pixel.map(|pixel| pixel.id), state }
    }
}

/// Every pipeline made so far.
#[derive(Default)]
pub(crate) struct Pipelines {
    made: FxHashMap<Key, (Owned<vk::Pipeline>, vk::PipelineLayout)>,
    /// A number for each distinct state, so that a change of shader alone hashes little.
    states: FxHashMap<Baked, usize>,
}

impl Pipelines {
    pub fn count(&self) -> u64 {
        self.made.len() as u64
    }

    fn get(
        &mut self,
        key: Key,
        make: impl FnOnce() -> Result<(Owned<vk::Pipeline>, vk::PipelineLayout)>,
    ) -> Result<Pipeline> {
        let (raw, layout) = match self.made.get(&key) {
            Some(made) => made,
            None => self.made.entry(key).or_insert(make()?),
        };
        Ok(Pipeline { raw: **raw, layout: *layout })
    }

    pub fn compute(&mut self, context: &Context, layouts: &mut Layouts, module: &Module) -> Result<Pipeline> {
        self.get(Key::Compute { module: module.id }, || {
            let device = &context.device;
            let layout = layouts.pipeline(module.layout, None)?;
            let mut size = Default::default();
            let stage = stage(context, vk::ShaderStageFlags::COMPUTE, module, &mut size);
            // Always, since NVIDIA's driver takes a pipeline that differs only in this flag for the one it has.
            let flags = vk::PipelineCreateFlags::DISPATCH_BASE;
            Ok((device.compute_pipeline(context.cache.pipelines(), flags, stage, layout)?, layout))
        })
    }

    /// The number that [`Self::graphics`] knows `state` by.
    pub fn number(&mut self, state: &Baked) -> usize {
        let next = self.states.len();
        *self.states.entry(*state).or_insert(next)
    }

    pub fn graphics(
        &mut self,
        context: &Context,
        layouts: &mut Layouts,
        registers: &Registers,
        (vertex, pixel): (&Module, Option<&Module>),
        (number, state): (usize, &Baked),
    ) -> Result<Pipeline> {
        self.get(Key::graphics(vertex, pixel, number), || {
            let tests_first = registers.get::<DbShaderControl>().depth_before_shader();
            puck_validator::check_stages(&vertex.checked, pixel.map(|pixel| &pixel.checked), tests_first)
                .map_err(|refusal| Error::invalid(&refusal, registers))?;
            let layout = layouts.pipeline(vertex.layout, pixel.map(|pixel| pixel.layout))?;
            let first =
                if vertex.is_mesh() { vk::ShaderStageFlags::MESH_EXT } else { vk::ShaderStageFlags::VERTEX };
            let mut sizes = [Default::default(); 2];
            let modules = [(first, Some(vertex)), (vk::ShaderStageFlags::FRAGMENT, pixel)];
            let stages = (modules.into_iter().zip(&mut sizes))
                .filter_map(|((kind, module), size)| Some(stage(context, kind, module?, size)));
            Ok((graphics(context, &stages.collect::<Vec<_>>(), layout, state)?, layout))
        })
    }
}

impl Module {
    #[inline]
    pub fn is_mesh(&self) -> bool {
        matches!(self.translation.kind, Kind::Mesh { .. })
    }
}

/// A stage with the subgroups that its module was written for.
fn stage<'a>(
    context: &Context,
    kind: vk::ShaderStageFlags,
    module: &Module,
    size: &'a mut vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'static>,
) -> vk::PipelineShaderStageCreateInfo<'a> {
    let enabled = &context.device.enabled;
    let mut stage =
        vk::PipelineShaderStageCreateInfo::default().name(c"main").stage(kind).module(*module.handle);
    let Some(width) = module.translation.full_subgroups else { return stage };
    if enabled.has(Feature::ComputeFullSubgroups) {
        stage.flags = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
    }
    size.required_subgroup_size = width;
    let can_choose = enabled.subgroup.required_size_stages & kind.as_raw() != 0;
    if can_choose && enabled.has(Feature::SubgroupSizeControl) { stage.push_next(size) } else { stage }
}

fn graphics(
    context: &Context,
    stages: &[vk::PipelineShaderStageCreateInfo<'_>],
    layout: vk::PipelineLayout,
    state: &Baked,
) -> Result<Owned<vk::Pipeline>> {
    let Baked { topology, formats, blend, clipping, multisample, .. } = state;
    let input = vk::PipelineVertexInputStateCreateInfo::default();
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(*topology);
    let mut clip_space =
        vk::PipelineViewportDepthClipControlCreateInfoEXT::default().negative_one_to_one(true);
    let mut viewport = vk::PipelineViewportStateCreateInfo::default();
    if clipping.negative_one_to_one {
        viewport = viewport.push_next(&mut clip_space);
    }
    let mut extensions = RasterExtensions::default();
    let raster = extensions.chain(state);
    let mut storage = state::MultisampleStorage::default();
    let samples = multisample.info(&mut storage);
    let depth = vk::PipelineDepthStencilStateCreateInfo::default();
    let attachments = blend.attachments();
    let color = vk::PipelineColorBlendStateCreateInfo::default()
        .attachments(&attachments[..formats.color_count])
        .logic_op_enable(blend.logic.is_some())
        .logic_op(blend.logic.unwrap_or(vk::LogicOp::COPY));
    let mut dynamic = state::DYNAMIC.to_vec();
    let is_mesh = stages[0].stage == vk::ShaderStageFlags::MESH_EXT;
    let assembling = [vk::DynamicState::PRIMITIVE_TOPOLOGY, vk::DynamicState::PRIMITIVE_RESTART_ENABLE];
    dynamic.retain(|state| !(is_mesh && assembling.contains(state)));
    let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
    let mut rendering = vk::PipelineRenderingCreateInfo::default()
        .color_attachment_formats(&formats.colors[..formats.color_count])
        .depth_attachment_format(formats.depth)
        .stencil_attachment_format(formats.stencil);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(stages)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&raster)
        .multisample_state(&samples)
        .depth_stencil_state(&depth)
        .color_blend_state(&color)
        .dynamic_state(&dynamic)
        .layout(layout)
        .push_next(&mut rendering);
    let device = &context.device;
    // SAFETY: the validator has accepted the modules and the state, and the new pipeline has no other owner.
    unsafe {
        let made = device.raw.create_graphics_pipelines(context.cache.pipelines(), &[info], None);
        Ok(device.own(made.map_err(|(_, error)| error)?[0]))
    }
}

/// The structures of extensions, each linked in only where the state differs from Vulkan's own.
#[derive(Default)]
struct RasterExtensions {
    clip: vk::PipelineRasterizationDepthClipStateCreateInfoEXT<'static>,
    provoking: vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT<'static>,
    lines: vk::PipelineRasterizationLineStateCreateInfoEXT<'static>,
}

impl RasterExtensions {
    fn chain(&mut self, state: &Baked) -> vk::PipelineRasterizationStateCreateInfo<'_> {
        let Baked { modes, clipping, .. } = state;
        let mut raster = vk::PipelineRasterizationStateCreateInfo::default()
            .depth_clamp_enable(clipping.clamp_depth)
            .polygon_mode(modes.polygon);
        if clipping.clip_depth == clipping.clamp_depth {
            self.clip.depth_clip_enable = clipping.clip_depth.into();
            raster = raster.push_next(&mut self.clip);
        }
        if modes.provoking_last {
            self.provoking.provoking_vertex_mode = vk::ProvokingVertexModeEXT::LAST_VERTEX;
            raster = raster.push_next(&mut self.provoking);
        }
        if modes.lines != vk::LineRasterizationModeEXT::DEFAULT {
            self.lines.line_rasterization_mode = modes.lines;
            raster = raster.push_next(&mut self.lines);
        }
        raster
    }
}
