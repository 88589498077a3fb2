//! The draws and dispatches that do what Vulkan's copies cannot: reach single samples, and follow a mask.

use std::sync::Arc;

use ash::vk::{self, ImageAspectFlags as Aspect, ImageUsageFlags as Usage};
use bytemuck::{Pod, Zeroable};
use puck_hardware::samples::SampleOrder;

use super::fast_clear::MixedKeys;
use super::formats;
use super::image::{Image, ViewKey};
use super::plane::PlaneKey;
use super::programs::{Program, Programs, STAGES};
use super::rows::Rows;
use super::staging::Staging;
use crate::recorder::Pass;
use crate::{Context, Result};

/// The push constants of `samples.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Samples {
    rows: u64,
    extent: [u32; 2],
    row_bytes: u32,
    element_bytes: u32,
    depth_scale: f32,
    stencil_bit: u32,
    order: u32,
    unused: u32,
}

impl Samples {
    fn new(rows: &Rows, depth_scale: f32, order: SampleOrder) -> Self {
        let Rows { row_bytes, element_bytes, .. } = *rows;
        Self {
            rows: rows.span.address,
            extent: rows.size.extent,
            row_bytes,
            element_bytes,
            depth_scale,
            stencil_bit: 0,
            order: order.numbers(),
            unused: 0,
        }
    }
}

/// One layer of a colour target, to be written where a layer of a stencil mask is set.
pub struct Masked {
    pub program: Program,
    pub target: vk::ImageView,
    pub mask: vk::ImageView,
    pub extent: vk::Extent2D,
}

#[derive(Default)]
pub struct Passes {
    programs: Option<Programs>,
    pub staging: Staging,
    pub mixed_keys: MixedKeys,
}

impl Passes {
    fn programs(&mut self, ctx: &Context) -> Result<&mut Programs> {
        let programs = self.programs.take().map_or_else(|| Programs::new(&ctx.device), Ok)?;
        Ok(self.programs.insert(programs))
    }

    /// Copies the samples of one layer to rows.
    pub fn read_samples(
        &mut self,
        ctx: &mut Context,
        image: &mut Image,
        &PlaneKey { aspect, order, .. }: &PlaneKey,
        layer: u32,
        rows: &Rows,
    ) -> Result<()> {
        let push = Samples::new(rows, formats::depth_scale(image.shape.format), order);
        let view =
            image.view(&ctx.device, ViewKey::layer(image.shape.format, Usage::SAMPLED, aspect, layer))?;
        let commands = self.bind_compute(ctx, Program::Read(aspect), &[view], bytemuck::bytes_of(&push))?;
        let [x, y, z] = rows.groups_of_dwords();
        // SAFETY: the command buffer is recording outside a pass, and all that the pipeline uses is bound.
        unsafe { ctx.device.raw.cmd_dispatch(commands, x, y, z) };
        Ok(())
    }

    /// Binds a compute program and all that it uses, for a step that is in order with all other work.
    pub fn bind_compute(
        &mut self,
        ctx: &mut Context,
        program: Program,
        views: &[vk::ImageView],
        push: &[u8],
    ) -> Result<vk::CommandBuffer> {
        let programs = self.programs(ctx)?;
        let pipeline = programs.get(ctx, program)?;
        let (set, layout, commands) = (programs.set(ctx, views)?, *programs.layout, ctx.commands()?);
        let (device, point) = (&ctx.device.raw, vk::PipelineBindPoint::COMPUTE);
        // SAFETY: the command buffer is recording outside a pass, and the pipeline has this layout.
        unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline);
            device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set], &[]);
            device.cmd_push_constants(commands, layout, STAGES, 0, push);
        }
        Ok(commands)
    }

    /// Copies rows to the samples of one layer. Stencil takes a draw for each bit.
    pub fn write_samples(
        &mut self,
        ctx: &mut Context,
        image: &mut Image,
        &PlaneKey { aspect, order, .. }: &PlaneKey,
        layer: u32,
        rows: &Rows,
    ) -> Result<()> {
        let (format, samples) = (image.shape.format, image.shape.samples);
        let layer = ViewKey::layer(format, Usage::empty(), formats::aspects(format), layer);
        let pass = image.pass(&ctx.device, layer, aspect, rows.size.extent)?;
        let (commands, layout) = self.begin(ctx, Program::Write { aspect, format, samples }, &pass)?;
        let (device, push) =
            (Arc::clone(&ctx.device), Samples::new(rows, formats::depth_scale(format), order));
        // SAFETY: the command buffer is recording inside a pass that has this aspect, with a pipeline for it.
        unsafe {
            if aspect == Aspect::STENCIL {
                let zero = vk::ClearAttachment::default().aspect_mask(aspect);
                device.raw.cmd_clear_attachments(
                    commands,
                    &[zero],
                    &[vk::ClearRect::default().rect(pass.extent.into()).layer_count(1)],
                );
            }
            for stencil_bit in (0..if aspect == Aspect::STENCIL { 8 } else { 1 }).map(|bit| 1 << bit) {
                device.raw.cmd_set_stencil_write_mask(
                    commands,
                    vk::StencilFaceFlags::FRONT_AND_BACK,
                    stencil_bit,
                );
                device.raw.cmd_push_constants(
                    commands,
                    layout,
                    STAGES,
                    0,
                    bytemuck::bytes_of(&Samples { stencil_bit, ..push }),
                );
                device.raw.cmd_draw(commands, 3, samples, 0, 0);
            }
        }
        Ok(())
    }

    /// Resolves a layer of `samples` samples.
    pub fn resolve(
        &mut self,
        ctx: &mut Context,
        from: vk::ImageView,
        (samples, order): (u32, SampleOrder),
        to: &Masked,
    ) -> Result<()> {
        let set = self.programs(ctx)?.set(ctx, &[from])?;
        self.draw_masked(ctx, to, Some(set), bytemuck::bytes_of(&[samples, order.numbers() & 15]))
    }

    /// Copies a plane of rows, in which `scale` stands for one, or which hold floats if it is zero.
    pub fn copy_rows(&mut self, ctx: &mut Context, from: &Rows, scale: f32, to: &Masked) -> Result<()> {
        self.draw_masked(
            ctx,
            to,
            None,
            bytemuck::bytes_of(&Samples::new(from, scale, SampleOrder::default())),
        )
    }

    fn draw_masked(
        &mut self,
        ctx: &mut Context,
        to: &Masked,
        set: Option<vk::DescriptorSet>,
        push: &[u8],
    ) -> Result<()> {
        let mut pass =
            Pass { extent: to.extent, layers: 1, color_count: 1, stencil: to.mask, ..Pass::default() };
        pass.colors[0] = to.target;
        let (commands, layout) = self.begin(ctx, to.program, &pass)?;
        let (device, point) = (&ctx.device.raw, vk::PipelineBindPoint::GRAPHICS);
        // SAFETY: the command buffer is recording inside a pass, with a pipeline of this layout.
        unsafe {
            if let Some(set) = set {
                device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set], &[]);
            }
            device.cmd_push_constants(commands, layout, STAGES, 0, push);
            device.cmd_draw(commands, 3, 1, 0, 0);
        }
        Ok(())
    }

    /// Opens a pass that no other draw shares.
    pub fn open(ctx: &mut Context, pass: &Pass) -> Result<vk::CommandBuffer> {
        ctx.recorder.barrier();
        let (commands, _) = ctx.recorder.inside_pass(pass)?;
        ctx.recorder.barrier();
        Ok(commands)
    }

    /// The same, with `program` bound to cover it.
    pub fn begin(
        &mut self,
        ctx: &mut Context,
        program: Program,
        pass: &Pass,
    ) -> Result<(vk::CommandBuffer, vk::PipelineLayout)> {
        let programs = self.programs(ctx)?;
        let (pipeline, layout, extent) = (programs.get(ctx, program)?, *programs.layout, pass.extent);
        let commands = Self::open(ctx, pass)?;
        let viewport =
            vk::Viewport::default().width(extent.width as f32).height(extent.height as f32).max_depth(1.0);
        // SAFETY: the command buffer is recording, and the pipeline was made for this pass.
        unsafe {
            ctx.device.raw.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
            ctx.device.raw.cmd_set_viewport(commands, 0, &[viewport]);
            ctx.device.raw.cmd_set_scissor(commands, 0, &[extent.into()]);
            ctx.device.raw.cmd_set_stencil_write_mask(commands, vk::StencilFaceFlags::FRONT_AND_BACK, 0);
        }
        Ok((commands, layout))
    }
}
