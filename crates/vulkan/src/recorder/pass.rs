//! A dynamic render pass.

use ash::vk;

use crate::Device;

/// The view that a pass draws to, or null.
pub(crate) type Target = vk::ImageView;

/// What a render pass draws to. Draws to equal passes share one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pass {
    pub colors: [Target; 8],
    pub color_count: usize,
    pub depth: Target,
    pub stencil: Target,
    pub extent: vk::Extent2D,
    pub layers: u32,
    /// Even without targets, the draws of one pass must agree on this.
    pub samples: u32,
}

impl Pass {
    pub(super) fn begin(&self, device: &Device, commands: vk::CommandBuffer) {
        let attachment = |view| {
            vk::RenderingAttachmentInfo::default()
                .image_view(view)
                .image_layout(vk::ImageLayout::GENERAL)
                .load_op(vk::AttachmentLoadOp::LOAD)
                .store_op(vk::AttachmentStoreOp::STORE)
        };
        let (colors, depth, stencil) =
            (self.colors.map(attachment), attachment(self.depth), attachment(self.stencil));
        let mut info = vk::RenderingInfo::default()
            .render_area(self.extent.into())
            .layer_count(self.layers)
            .color_attachments(&colors[..self.color_count]);
        if self.depth != Target::null() {
            info = info.depth_attachment(&depth);
        }
        if self.stencil != Target::null() {
            info = info.stencil_attachment(&stencil);
        }
        // SAFETY: the command buffer is recording outside a pass, and the views outlive the batch.
        unsafe { device.raw.cmd_begin_rendering(commands, &info) };
    }
}
