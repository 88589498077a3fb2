//! Dispatches and render passes.

use ash::{ext, vk};

use crate::{Buffer, Gpu, Image, Pipeline};

/// An open render pass, which ends when it is dropped.
pub struct Pass<'a> {
    pub(crate) gpu: &'a Gpu,
}

impl Gpu {
    pub(crate) fn use_pipeline(&self, point: vk::PipelineBindPoint, pipeline: Pipeline, constants: [f32; 4]) {
        let (Self { device, commands, .. }, Pipeline { raw, layout, set }) = (self, pipeline);
        // SAFETY: the set and the constants are the ones that the layout was made for.
        unsafe {
            device.cmd_bind_pipeline(*commands, point, raw);
            device.cmd_bind_descriptor_sets(*commands, point, layout, 0, &[set], &[]);
            device.cmd_push_constants(
                *commands,
                layout,
                vk::ShaderStageFlags::ALL,
                0,
                bytemuck::bytes_of(&constants),
            );
        }
    }

    /// Runs `groups` workgroups along X.
    pub fn dispatch(&self, pipeline: Pipeline, constants: [f32; 4], groups: u32) {
        self.use_pipeline(vk::PipelineBindPoint::COMPUTE, pipeline, constants);
        // SAFETY: a compute pipeline and its resources are bound.
        unsafe { self.device.cmd_dispatch(self.commands, groups, 1, 1) };
        self.barrier();
    }

    /// Clears `targets` to black and the far plane, and starts drawing to them. At the end, the samples of
    /// the colour target are averaged into `resolved`.
    pub fn pass(&self, targets: &[Image], resolved: Option<&Image>) -> Pass<'_> {
        self.begin_pass(targets, resolved, vk::AttachmentLoadOp::CLEAR, vk::ImageLayout::GENERAL);
        Pass { gpu: self }
    }

    /// Starts drawing to `targets`, which are in `layout`. The caller ends the pass.
    pub fn begin_pass(
        &self,
        targets: &[Image],
        resolved: Option<&Image>,
        load: vk::AttachmentLoadOp,
        layout: vk::ImageLayout,
    ) {
        let attachment = |image: &Image| {
            let info = vk::RenderingAttachmentInfo::default().load_op(load);
            info.image_view(image.view).image_layout(layout)
        };
        let color = |image| match resolved {
            Some(resolved) => attachment(image)
                .resolve_mode(vk::ResolveModeFlags::AVERAGE)
                .resolve_image_view(resolved.view)
                .resolve_image_layout(vk::ImageLayout::GENERAL),
            None => attachment(image),
        };
        let colors: Vec<_> = targets.iter().filter(|image| !image.is_depth()).map(color).collect();
        let far = vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 } };
        let depth = targets
            .iter()
            .find(|image| image.is_depth())
            .map(attachment)
            .unwrap_or_default()
            .clear_value(far);
        let info = vk::RenderingInfo::default().render_area(targets[0].extent.into()).layer_count(1);
        // SAFETY: the command buffer is recording, and the images were made as targets.
        unsafe {
            self.device
                .cmd_begin_rendering(self.commands, &info.color_attachments(&colors).depth_attachment(&depth))
        };
    }
}

impl Pass<'_> {
    /// Has later draws fetch their attributes from `vertices`.
    pub fn fetching(&self, vertices: &Buffer) -> &Self {
        // SAFETY: the command buffer is recording, and every buffer is made to hold vertices.
        unsafe { self.gpu.device.cmd_bind_vertex_buffers(self.gpu.commands, 0, &[vertices.raw], &[0]) };
        self
    }

    /// Draws with a pipeline that was made for this pass's targets.
    pub fn draw(&self, pipeline: Pipeline, constants: [f32; 4], vertices: u32, instances: u32) -> &Self {
        self.gpu.use_pipeline(vk::PipelineBindPoint::GRAPHICS, pipeline, constants);
        // SAFETY: a graphics pipeline and its resources are bound.
        unsafe { self.gpu.device.cmd_draw(self.gpu.commands, vertices, instances, 0, 0) };
        self
    }

    /// Runs `groups` workgroups of a pipeline that has a mesh shader.
    pub fn draw_meshes(&self, pipeline: Pipeline, constants: [f32; 4], groups: u32) {
        let Gpu { instance, device, commands, .. } = self.gpu;
        self.gpu.use_pipeline(vk::PipelineBindPoint::GRAPHICS, pipeline, constants);
        // SAFETY: the pipeline and its resources are bound.
        unsafe {
            ext::mesh_shader::Device::new(instance, device).cmd_draw_mesh_tasks(*commands, groups, 1, 1)
        };
    }

    /// Draws the first `count` of a buffer of 32-bit indices.
    pub fn draw_indexed(&self, pipeline: Pipeline, constants: [f32; 4], indices: &Buffer, count: u32) {
        let Gpu { device, commands, .. } = self.gpu;
        assert!(4 * count as usize <= indices.size, "too few indices");
        self.gpu.use_pipeline(vk::PipelineBindPoint::GRAPHICS, pipeline, constants);
        // SAFETY: a graphics pipeline and its resources are bound, and the buffer holds the indices.
        unsafe {
            device.cmd_bind_index_buffer(*commands, indices.raw, 0, vk::IndexType::UINT32);
            device.cmd_draw_indexed(*commands, count, 1, 0, 0, 0);
        }
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        // SAFETY: this pass is open.
        unsafe { self.gpu.device.cmd_end_rendering(self.gpu.commands) };
        self.gpu.barrier();
    }
}
