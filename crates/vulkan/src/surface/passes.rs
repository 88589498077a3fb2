//! The draws and dispatches that reach into multisampled images, which Vulkan cannot copy.

use std::sync::Arc;

use ash::vk::{self, ImageAspectFlags as Aspect, ImageUsageFlags as Usage};
use bytemuck::{Pod, Zeroable};

use super::formats;
use super::image::{Image, ViewKey};
use super::programs::{Program, Programs, STAGES};
use super::rows::Rows;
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
}

impl Samples {
    fn new(image: &Image, rows: &Rows) -> Self {
        let Rows { row_bytes, element_bytes, .. } = *rows;
        let depth_scale = formats::depth_scale(image.shape.format);
        Self {
            rows: rows.span.address,
            extent: rows.size.extent,
            row_bytes,
            element_bytes,
            depth_scale,
            stencil_bit: 0,
        }
    }
}

/// One layer of a resolve.
pub struct Resolve {
    pub from: vk::ImageView,
    pub samples: u32,
    pub to: vk::ImageView,
    pub format: vk::Format,
    pub integer: bool,
    pub area: vk::Rect2D,
}

#[derive(Default)]
pub struct Passes {
    programs: Option<Programs>,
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
        aspect: Aspect,
        layer: u32,
        rows: &Rows,
    ) -> Result<()> {
        let view =
            image.view(&ctx.device, ViewKey::layer(image.shape.format, Usage::SAMPLED, aspect, layer))?;
        let programs = self.programs(ctx)?;
        let pipeline = programs.get(ctx, Program::Read(aspect))?;
        let (set, layout, commands) = (programs.set(ctx, view)?, *programs.layout, ctx.commands()?);
        let (device, point, [x, y, z]) =
            (&ctx.device.raw, vk::PipelineBindPoint::COMPUTE, rows.groups_of_dwords());
        // SAFETY: the command buffer is recording outside a pass, and the pipeline has this layout.
        unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline);
            device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set], &[]);
            device.cmd_push_constants(
                commands,
                layout,
                STAGES,
                0,
                bytemuck::bytes_of(&Samples::new(image, rows)),
            );
            device.cmd_dispatch(commands, x, y, z);
        }
        Ok(())
    }

    /// Copies rows to the samples of one layer. Stencil takes a draw for each bit.
    pub fn write_samples(
        &mut self,
        ctx: &mut Context,
        image: &mut Image,
        aspect: Aspect,
        layer: u32,
        rows: &Rows,
    ) -> Result<()> {
        let (format, samples, [width, height]) = (image.shape.format, image.shape.samples, rows.size.extent);
        let usage =
            if aspect == Aspect::COLOR { Usage::COLOR_ATTACHMENT } else { Usage::DEPTH_STENCIL_ATTACHMENT };
        let view = image.view(&ctx.device, ViewKey::layer(format, usage, formats::aspects(format), layer))?;
        let area = vk::Rect2D::from(vk::Extent2D { width, height });
        let (commands, layout) = self.begin(ctx, Program::Write { aspect, format, samples }, view, area)?;
        let (device, push) = (Arc::clone(&ctx.device), Samples::new(image, rows));
        // SAFETY: the command buffer is recording inside a pass that has this aspect, with a pipeline for it.
        unsafe {
            if aspect == Aspect::STENCIL {
                let zero = vk::ClearAttachment::default().aspect_mask(aspect);
                device.raw.cmd_clear_attachments(
                    commands,
                    &[zero],
                    &[vk::ClearRect::default().rect(area).layer_count(1)],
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

    pub fn resolve(&mut self, ctx: &mut Context, resolve: &Resolve) -> Result<()> {
        let set = self.programs(ctx)?.set(ctx, resolve.from)?;
        let program = Program::Resolve { format: resolve.format, integer: resolve.integer };
        let (commands, layout) = self.begin(ctx, program, resolve.to, resolve.area)?;
        let device = &ctx.device.raw;
        // SAFETY: the command buffer is recording inside a pass, with a pipeline of this layout.
        unsafe {
            device.cmd_bind_descriptor_sets(
                commands,
                vk::PipelineBindPoint::GRAPHICS,
                layout,
                0,
                &[set],
                &[],
            );
            device.cmd_push_constants(commands, layout, STAGES, 0, bytemuck::bytes_of(&resolve.samples));
            device.cmd_draw(commands, 3, 1, 0, 0);
        }
        Ok(())
    }

    /// Opens a pass that no other draw shares, and binds `program` to cover `area`.
    fn begin(
        &mut self,
        ctx: &mut Context,
        program: Program,
        view: vk::ImageView,
        area: vk::Rect2D,
    ) -> Result<(vk::CommandBuffer, vk::PipelineLayout)> {
        let programs = self.programs(ctx)?;
        let (pipeline, layout) = (programs.get(ctx, program)?, *programs.layout);
        let extent = vk::Extent2D {
            width: area.offset.x as u32 + area.extent.width,
            height: area.offset.y as u32 + area.extent.height,
        };
        let mut pass = Pass { extent, layers: 1, ..Pass::default() };
        match program.aspect() {
            Aspect::DEPTH => pass.depth = view,
            Aspect::STENCIL => pass.stencil = view,
            _ => (pass.colors[0], pass.color_count) = (view, 1),
        }
        ctx.recorder.barrier();
        let (commands, _) = ctx.recorder.inside_pass(&pass)?;
        ctx.recorder.barrier();
        let viewport =
            vk::Viewport::default().width(extent.width as f32).height(extent.height as f32).max_depth(1.0);
        // SAFETY: the command buffer is recording, and the pipeline was made for this pass.
        unsafe {
            ctx.device.raw.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
            ctx.device.raw.cmd_set_viewport(commands, 0, &[viewport]);
            ctx.device.raw.cmd_set_scissor(commands, 0, &[area]);
            ctx.device.raw.cmd_set_stencil_write_mask(commands, vk::StencilFaceFlags::FRONT_AND_BACK, 0);
        }
        Ok((commands, layout))
    }
}
