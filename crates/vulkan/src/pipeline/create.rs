//! The calls that have the driver make a pipeline or a library.

use std::sync::Arc;

use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Subset};
use puck_features::Feature;

use crate::shader::Module;
use crate::state::{self, Baked};
use crate::{Device, Owned, Result};

/// All four subsets of the state.
pub(super) const WHOLE: Subset = Subset::from_raw(0b1111);

/// What every such call takes.
pub(super) struct Target<'a> {
    pub device: &'a Arc<Device>,
    pub cache: vk::PipelineCache,
    pub layout: vk::PipelineLayout,
    pub flags: vk::PipelineCreateFlags,
}

impl Target<'_> {
    pub fn compute(&self, module: &Module) -> Result<Owned<vk::Pipeline>> {
        let mut size = Default::default();
        // Always, since NVIDIA's driver takes a pipeline that differs only in this flag for the one it has.
        let flags = self.flags | vk::PipelineCreateFlags::DISPATCH_BASE;
        self.device.compute_pipeline(self.cache, flags, self.stage(module, &mut size), self.layout)
    }

    /// A pipeline if `subset` is [`WHOLE`], or else a library. Vulkan ignores the dynamic state of other subsets.
    pub fn graphics<'m>(
        &self,
        subset: Subset,
        modules: impl Iterator<Item = &'m Module>,
        state: &Baked,
    ) -> Result<Owned<vk::Pipeline>> {
        let Baked { topology, formats, blend, clipping, multisample, .. } = state;
        let mut sizes = [Default::default(); 2];
        let stages: Vec<_> = modules.zip(&mut sizes).map(|(module, size)| self.stage(module, size)).collect();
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
        let is_mesh = stages.iter().any(|it| it.stage == vk::ShaderStageFlags::MESH_EXT);
        let dynamic = dynamic_states(subset.contains(Subset::VERTEX_INPUT_INTERFACE) && !is_mesh);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&formats.colors[..formats.color_count])
            .depth_attachment_format(formats.depth)
            .stencil_attachment_format(formats.stencil);
        let mut library = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(subset);

        let mut info =
            vk::GraphicsPipelineCreateInfo::default().dynamic_state(&dynamic).push_next(&mut rendering);
        if subset != WHOLE {
            info = info.push_next(&mut library);
        }
        if !stages.is_empty() {
            info = info.stages(&stages);
        }
        if subset.contains(Subset::VERTEX_INPUT_INTERFACE) {
            info = info.vertex_input_state(&input).input_assembly_state(&assembly);
        }
        if subset.contains(Subset::PRE_RASTERIZATION_SHADERS) {
            info = info.viewport_state(&viewport).rasterization_state(&raster);
        }
        if subset.contains(Subset::FRAGMENT_SHADER) {
            info = info.depth_stencil_state(&depth).multisample_state(&samples);
        }
        if subset.contains(Subset::FRAGMENT_OUTPUT_INTERFACE) {
            info = info.color_blend_state(&color).multisample_state(&samples);
        }
        self.create(info)
    }

    /// Puts a library of each subset together, with no further optimisation.
    pub fn link(&self, libraries: &[vk::Pipeline]) -> Result<Owned<vk::Pipeline>> {
        let mut libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(libraries);
        self.create(vk::GraphicsPipelineCreateInfo::default().push_next(&mut libraries))
    }

    fn create(&self, info: vk::GraphicsPipelineCreateInfo<'_>) -> Result<Owned<vk::Pipeline>> {
        self.device.graphics_pipeline(self.cache, info.flags(self.flags).layout(self.layout))
    }

    /// A stage with the subgroups that its module was written for.
    fn stage<'a>(
        &self,
        module: &Module,
        size: &'a mut vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'static>,
    ) -> vk::PipelineShaderStageCreateInfo<'a> {
        let enabled = &self.device.enabled;
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .name(c"main")
            .stage(module.stage)
            .module(*module.handle);
        let Some(width) = module.translation.full_subgroups else { return stage };
        if enabled.has(Feature::ComputeFullSubgroups) {
            stage.flags = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
        }
        size.required_subgroup_size = width;
        let can_choose = enabled.subgroup.required_size_stages & module.stage.as_raw() != 0;
        if can_choose && enabled.has(Feature::SubgroupSizeControl) { stage.push_next(size) } else { stage }
    }
}

fn dynamic_states(takes_vertices: bool) -> Vec<vk::DynamicState> {
    let assembling = [vk::DynamicState::PRIMITIVE_TOPOLOGY, vk::DynamicState::PRIMITIVE_RESTART_ENABLE];
    state::DYNAMIC.iter().copied().filter(|state| takes_vertices || !assembling.contains(state)).collect()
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
