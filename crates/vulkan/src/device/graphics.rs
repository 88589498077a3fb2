//! Graphics pipelines that are Puck's own, and not a guest's.

use std::sync::Arc;

use ash::vk;

use super::{Device, Owned};
use crate::Result;

/// A pipeline that draws a list of triangles to one viewport, with at most one colour target.
#[derive(Default)]
pub(crate) struct PlainGraphics<'a> {
    pub stages: &'a [vk::PipelineShaderStageCreateInfo<'a>],
    pub vertices: vk::PipelineVertexInputStateCreateInfo<'a>,
    /// The format of the target, and the channels that are written.
    pub color: Option<(vk::Format, vk::ColorComponentFlags)>,
    pub depth: vk::Format,
    pub stencil: vk::Format,
    pub tests: vk::PipelineDepthStencilStateCreateInfo<'a>,
    /// Zero counts as one.
    pub samples: u32,
    /// The area that is drawn to. Without it, the viewport, the scissor and the stencil write mask are dynamic.
    pub extent: Option<vk::Extent2D>,
}

impl PlainGraphics<'_> {
    pub fn create(
        &self,
        device: &Arc<Device>,
        cache: vk::PipelineCache,
        layout: vk::PipelineLayout,
    ) -> Result<Owned<vk::Pipeline>> {
        use vk::DynamicState as Dynamic;
        let extent @ vk::Extent2D { width, height } = self.extent.unwrap_or_default();
        let viewports = [vk::Viewport::default().width(width as f32).height(height as f32)];
        let scissors = [extent.into()];
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let dynamic = [Dynamic::VIEWPORT, Dynamic::SCISSOR, Dynamic::STENCIL_WRITE_MASK];
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(if self.extent.is_some() { &[] } else { &dynamic });
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(self.samples.max(1)));
        let (format, channels) = self.color.unzip();
        let target = channels.map(|it| vk::PipelineColorBlendAttachmentState::default().color_write_mask(it));
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(target.as_slice());
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(format.as_slice())
            .depth_attachment_format(self.depth)
            .stencil_attachment_format(self.stencil);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(self.stages)
            .vertex_input_state(&self.vertices)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&self.tests)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(layout)
            .push_next(&mut rendering);
        device.graphics_pipeline(cache, info)
    }
}

impl Device {
    /// Makes a pipeline or a library of an `info` that is valid for this device.
    pub(crate) fn graphics_pipeline(
        self: &Arc<Self>,
        cache: vk::PipelineCache,
        info: vk::GraphicsPipelineCreateInfo<'_>,
    ) -> Result<Owned<vk::Pipeline>> {
        // SAFETY: `info` outlives the call, and the new pipeline has no other owner.
        unsafe {
            Ok(self.own(
                self.raw.create_graphics_pipelines(cache, &[info], None).map_err(|(_, error)| error)?[0],
            ))
        }
    }
}
