//! Pipelines from GLSL. One source holds all stages, each under a macro from [`STAGES`].

use anyhow::{Context, Result};
use ash::vk;

use crate::glsl::STAGES;
use crate::{Gpu, Image, Resource};

const MESH_PRELUDE: &str = "#extension GL_EXT_mesh_shader : require\n#define AFTER_MESH\n";

/// The fixed-function state of a graphics pipeline.
#[derive(Clone, Copy)]
pub struct Raster {
    /// How vertices make primitives.
    pub topology: vk::PrimitiveTopology,
    /// Which faces are dropped.
    pub cull: vk::CullModeFlags,
    /// Whether the colour is laid over the target by its alpha.
    pub blend: bool,
    /// Whether primitives are dropped before the rasteriser.
    pub discard: bool,
    /// Whether a mesh shader takes the vertex shader's place. The source then also has `AFTER_MESH` defined.
    pub meshes: bool,
    /// The format and the size in bytes of each attribute, as they lie in a vertex of the vertex buffer.
    pub attributes: &'static [(vk::Format, u32)],
}

impl Default for Raster {
    fn default() -> Self {
        Self {
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            cull: vk::CullModeFlags::NONE,
            blend: false,
            discard: false,
            meshes: false,
            attributes: &[],
        }
    }
}

/// A pipeline with its resources. Every stage sees four floats of push constants.
#[derive(Clone, Copy)]
pub struct Pipeline {
    pub(crate) raw: vk::Pipeline,
    pub(crate) layout: vk::PipelineLayout,
    pub(crate) set: vk::DescriptorSet,
}

impl Gpu {
    /// Makes a compute pipeline.
    pub fn compute(&self, source: &str, resources: &[Resource<'_>]) -> Result<Pipeline> {
        let pipeline = self.bind(resources)?;
        let stage = self.stage(source, vk::ShaderStageFlags::COMPUTE)?;
        Ok(Pipeline { raw: self.link_compute(stage, pipeline.layout)?, ..pipeline })
    }

    /// Makes a compute pipeline of a stage and a layout from this device.
    pub fn link_compute(
        &self,
        stage: vk::PipelineShaderStageCreateInfo<'_>,
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline> {
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
        // SAFETY: the module and the layout were made on this device.
        let made = unsafe { self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        Ok(made.map_err(|(_, error)| error)?[0])
    }

    /// Makes a graphics pipeline that covers `targets`: a colour image, a depth image, or both.
    pub fn graphics(
        &self,
        source: &str,
        resources: &[Resource<'_>],
        targets: &[Image],
        raster: Raster,
    ) -> Result<Pipeline> {
        let pipeline = self.bind(resources)?;
        let first = if raster.meshes { vk::ShaderStageFlags::MESH_EXT } else { vk::ShaderStageFlags::VERTEX };
        let source = &if raster.meshes { format!("{MESH_PRELUDE}{source}") } else { source.to_owned() };
        let stages = [first, vk::ShaderStageFlags::FRAGMENT];
        let optional = STAGES[4..].iter().filter(|(_, name, _)| source.contains(name)).map(|row| row.0);
        let optional = optional.filter(|&stage| raster.meshes || stage != vk::ShaderStageFlags::TASK_EXT);
        let stages = stages
            .into_iter()
            .chain(optional)
            .map(|stage| self.stage(source, stage))
            .collect::<Result<Vec<_>>>()?;
        Ok(Pipeline { raw: self.link(&stages, pipeline.layout, targets, raster)?, ..pipeline })
    }

    /// Makes a graphics pipeline of stages and a layout from this device.
    pub fn link(
        &self,
        stages: &[vk::PipelineShaderStageCreateInfo<'_>],
        layout: vk::PipelineLayout,
        targets: &[Image],
        raster: Raster,
    ) -> Result<vk::Pipeline> {
        let Image { extent, samples, .. } = *targets.first().context("there is no target")?;
        let (width, height) = (extent.width as f32, extent.height as f32);
        let (viewports, scissors) =
            ([vk::Viewport { width, height, max_depth: 1.0, ..Default::default() }], [extent.into()]);
        let colors: Vec<_> =
            targets.iter().filter(|image| !image.is_depth()).map(|image| image.format).collect();
        let depth =
            targets.iter().find(|image| image.is_depth()).map_or(vk::Format::UNDEFINED, |image| image.format);
        let blends = vec![blend_state(raster.blend); colors.len()];

        let (attributes, buffers) = vertex_layout(raster.attributes);
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_attribute_descriptions(&attributes)
            .vertex_binding_descriptions(buffers.as_slice());
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(raster.topology);
        let patches = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(3);
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default()
            .rasterizer_discard_enable(raster.discard)
            .cull_mode(raster.cull)
            .line_width(1.0);
        let multisample = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(samples);
        let test = vk::PipelineDepthStencilStateCreateInfo::default().depth_compare_op(vk::CompareOp::LESS);
        let test = test.depth_test_enable(true).depth_write_enable(true);
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let mut formats = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&colors)
            .depth_attachment_format(depth);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .tessellation_state(&patches)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&test)
            .color_blend_state(&blend)
            .layout(layout)
            .push_next(&mut formats);
        // SAFETY: the modules and the layout were made on this device.
        let made = unsafe { self.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
        Ok(made.map_err(|(_, error)| error)?[0])
    }
}

fn vertex_layout(
    attributes: &[(vk::Format, u32)],
) -> (Vec<vk::VertexInputAttributeDescription>, Option<vk::VertexInputBindingDescription>) {
    let (mut described, mut stride) = (Vec::new(), 0);
    for (location, &(format, bytes)) in (0..).zip(attributes) {
        described.push(vk::VertexInputAttributeDescription { location, binding: 0, format, offset: stride });
        stride += bytes;
    }
    (described, (stride != 0).then(|| vk::VertexInputBindingDescription::default().stride(stride)))
}

fn blend_state(by_alpha: bool) -> vk::PipelineColorBlendAttachmentState {
    vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(by_alpha)
        .src_color_blend_factor(vk::BlendFactor::SRC_ALPHA)
        .dst_color_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
        .src_alpha_blend_factor(vk::BlendFactor::ONE)
        .dst_alpha_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
        .color_write_mask(vk::ColorComponentFlags::RGBA)
}
