//! Draws Puck's image over a swapchain image, as large as fits.

use std::io::Cursor;

use puck_gpu::FrameImage;
use puck_gpu::ash::{self, vk};

use crate::Error;
use crate::device::Device;
use crate::swapchain::{Target, whole_image};

const SHADERS: [(vk::ShaderStageFlags, &[u8]); 2] = [
    (vk::ShaderStageFlags::VERTEX, include_bytes!("../shaders/frame.vert.spv")),
    (vk::ShaderStageFlags::FRAGMENT, include_bytes!("../shaders/frame.frag.spv")),
];
const TEXTURE: vk::DescriptorType = vk::DescriptorType::COMBINED_IMAGE_SAMPLER;

/// Handles that start out null, so that dropping a painter that is half made is right too.
#[derive(Default)]
struct Objects {
    sampler: vk::Sampler,
    set_layout: vk::DescriptorSetLayout,
    sets: vk::DescriptorPool,
    set: vk::DescriptorSet,
    layout: vk::PipelineLayout,
    modules: [vk::ShaderModule; 2],
    pipeline: vk::Pipeline,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    painted: vk::Fence,
}

/// Has one frame in flight.
pub(crate) struct Painter {
    device: Device,
    own: Objects,
    is_painting: bool,
}

impl Painter {
    pub fn new(device: &Device, format: vk::Format) -> Result<Self, Error> {
        let mut this = Self { device: device.clone(), own: Objects::default(), is_painting: false };
        this.create_set()?;
        this.create_pipeline(format)?;
        let own = &mut this.own;
        // SAFETY: each call is given what earlier ones returned.
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.queue_family);
            own.pool = device.create_command_pool(&info, None)?;
            let info =
                vk::CommandBufferAllocateInfo::default().command_pool(own.pool).command_buffer_count(1);
            own.commands = device.allocate_command_buffers(&info)?[0];
            own.painted = device.create_fence(&Default::default(), None)?;
        }
        Ok(this)
    }

    fn create_set(&mut self) -> Result<(), Error> {
        let (device, own, edge) = (&self.device, &mut self.own, vk::SamplerAddressMode::CLAMP_TO_EDGE);
        let sampler =
            vk::SamplerCreateInfo::default().mag_filter(vk::Filter::LINEAR).min_filter(vk::Filter::LINEAR);
        let binding = vk::DescriptorSetLayoutBinding::default().descriptor_type(TEXTURE).descriptor_count(1);
        let bindings = [binding.stage_flags(vk::ShaderStageFlags::FRAGMENT)];
        let sizes = [vk::DescriptorPoolSize { ty: TEXTURE, descriptor_count: 1 }];
        // SAFETY: each call is given what earlier ones returned.
        unsafe {
            own.sampler = device.create_sampler(&sampler.address_mode_u(edge).address_mode_v(edge), None)?;
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            own.set_layout = device.create_descriptor_set_layout(&info, None)?;
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            own.sets = device.create_descriptor_pool(&info, None)?;
            let layouts = [own.set_layout];
            let info =
                vk::DescriptorSetAllocateInfo::default().descriptor_pool(own.sets).set_layouts(&layouts);
            own.set = device.allocate_descriptor_sets(&info)?[0];
            own.layout = device.create_pipeline_layout(
                &vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts),
                None,
            )?;
        }
        Ok(())
    }

    fn create_pipeline(&mut self, format: vk::Format) -> Result<(), Error> {
        let (device, own, mut stages) = (&self.device, &mut self.own, Vec::new());
        for (module, (stage, bytes)) in own.modules.iter_mut().zip(SHADERS) {
            let code =
                ash::util::read_spv(&mut Cursor::new(bytes)).expect("the committed modules are SPIR-V");
            // SAFETY: the module is valid.
            *module = unsafe {
                device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)
            }?;
            stages.push(
                vk::PipelineShaderStageCreateInfo::default().stage(stage).module(*module).name(c"main"),
            );
        }
        let (formats, vertices) = ([format], Default::default());
        let mut rendering = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&formats);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let targets =
            [vk::PipelineColorBlendAttachmentState::default()
                .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&targets);
        let dynamic = [vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&vertices)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(own.layout)
            .push_next(&mut rendering);
        // SAFETY: `info` is complete, and Puck's request enabled dynamic rendering.
        let pipelines = unsafe { device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
        own.pipeline = pipelines.map_err(|(_, error)| error)?[0];
        Ok(())
    }

    /// Waits until the last frame has been drawn.
    pub fn wait(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.is_painting) {
            // SAFETY: the fence was submitted, and the commands are reset once they have run.
            unsafe {
                self.device.wait_for_fences(&[self.own.painted], true, u64::MAX)?;
                self.device.reset_fences(&[self.own.painted])?;
                self.device.reset_command_pool(self.own.pool, Default::default())?;
            }
        }
        Ok(())
    }

    /// Submits the drawing of a frame that Puck has lent. It follows a [`wait`](Self::wait).
    pub fn paint(&mut self, frame: &FrameImage, target: &Target) -> Result<(), Error> {
        let (device, own) = (&self.device, &self.own);
        let image = [vk::DescriptorImageInfo {
            sampler: own.sampler,
            image_view: frame.view,
            image_layout: vk::ImageLayout::GENERAL,
        }];
        let write =
            vk::WriteDescriptorSet::default().dst_set(own.set).descriptor_type(TEXTURE).image_info(&image);
        let (waits, stages) = ([target.acquired], [vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT]);
        let (commands, signals) = ([own.commands], [target.drawn]);
        let submission = vk::SubmitInfo::default().wait_semaphores(&waits).wait_dst_stage_mask(&stages);
        let submission = submission.command_buffers(&commands).signal_semaphores(&signals);
        // SAFETY: the set and the commands are idle, Puck keeps the view until they have run, and the queue is locked.
        unsafe {
            device.update_descriptor_sets(&[write], &[]);
            device.begin_command_buffer(own.commands, &Default::default())?;
            self.transition(target, vk::ImageLayout::UNDEFINED, vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL);
            self.draw(frame, target);
            self.transition(
                target,
                vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL,
                vk::ImageLayout::PRESENT_SRC_KHR,
            );
            device.end_command_buffer(own.commands)?;
            device.queue_submit(*device.shared.lock_queue(), &[submission], own.painted)?;
        }
        self.is_painting = true;
        Ok(())
    }

    fn transition(&self, target: &Target, old: vk::ImageLayout, new: vk::ImageLayout) {
        let (stage, access) =
            (vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT, vk::AccessFlags::COLOR_ATTACHMENT_WRITE);
        let barrier = vk::ImageMemoryBarrier::default().image(target.image).subresource_range(whole_image());
        let barrier = barrier.old_layout(old).new_layout(new).src_access_mask(access).dst_access_mask(access);
        // SAFETY: the command buffer is recording outside a pass.
        unsafe {
            self.device.cmd_pipeline_barrier(
                self.own.commands,
                stage,
                stage,
                Default::default(),
                &[],
                &[],
                &[barrier],
            )
        };
    }

    fn draw(&self, frame: &FrameImage, target: &Target) {
        let (device, own, point) = (&self.device, &self.own, vk::PipelineBindPoint::GRAPHICS);
        let attachments = [vk::RenderingAttachmentInfo::default()
            .image_view(target.view)
            .image_layout(vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .clear_value(vk::ClearValue { color: vk::ClearColorValue { float32: [0.0, 0.0, 0.0, 1.0] } })];
        let pass = vk::RenderingInfo::default().render_area(target.extent.into()).layer_count(1);
        // SAFETY: the command buffer is recording, and the target is in this layout.
        unsafe {
            device.cmd_begin_rendering(own.commands, &pass.color_attachments(&attachments));
            device.cmd_bind_pipeline(own.commands, point, own.pipeline);
            device.cmd_bind_descriptor_sets(own.commands, point, own.layout, 0, &[own.set], &[]);
            device.cmd_set_viewport(own.commands, 0, &[centred(frame.extent, target.extent)]);
            device.cmd_set_scissor(own.commands, 0, &[target.extent.into()]);
            device.cmd_draw(own.commands, 3, 1, 0, 0);
            device.cmd_end_rendering(own.commands);
        }
    }
}

/// The largest viewport within `window` that has the shape of `frame`.
fn centred(frame: vk::Extent2D, window: vk::Extent2D) -> vk::Viewport {
    let [frame, window] = [frame, window].map(|size| [size.width as f32, size.height as f32]);
    let scale = (window[0] / frame[0]).min(window[1] / frame[1]);
    let [width, height] = frame.map(|side| side * scale);
    vk::Viewport {
        x: (window[0] - width) / 2.0,
        y: (window[1] - height) / 2.0,
        width,
        height,
        min_depth: 0.0,
        max_depth: 1.0,
    }
}

impl Drop for Painter {
    fn drop(&mut self) {
        let (device, own) = (&self.device, &self.own);
        device.quiesce();
        // SAFETY: the queue is idle, and destroying a null handle does nothing.
        unsafe {
            device.destroy_fence(own.painted, None);
            device.destroy_command_pool(own.pool, None);
            device.destroy_pipeline(own.pipeline, None);
            own.modules.iter().for_each(|&module| device.destroy_shader_module(module, None));
            device.destroy_pipeline_layout(own.layout, None);
            device.destroy_descriptor_pool(own.sets, None);
            device.destroy_descriptor_set_layout(own.set_layout, None);
            device.destroy_sampler(own.sampler, None);
        }
    }
}
