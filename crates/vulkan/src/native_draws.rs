//! Ordinary Vulkan draws, timed: what the recording of guest draws is measured against.

use std::io::Cursor;
use std::time::{Duration, Instant};

use ash::vk;
use puck_hardware::Guest;

use crate::recorder::Pass;
use crate::{Context, Error, Options, Owned, Result};

const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::VERTEX;
const PUSH_WORDS: usize = 16;
const PIXEL: vk::Extent2D = vk::Extent2D { width: 1, height: 1 };

/// Two pipelines that draw a triangle to no target, with 64 bytes of push constants.
pub struct NativeDraws {
    // First, because dropping it waits for the GPU.
    ctx: Context,
    pipelines: [Owned<vk::Pipeline>; 2],
    layout: Owned<vk::PipelineLayout>,
}

impl NativeDraws {
    /// Opens the device that `options` names.
    pub fn new(options: &Options) -> Result<Self> {
        let ctx = Context::new(Guest::default(), options)?;
        let push = vk::PushConstantRange { stage_flags: STAGE, offset: 0, size: 4 * PUSH_WORDS as u32 };
        let layout = ctx.device.pipeline_layout(&[], &[push])?;
        let [first, second] =
            [vk::CullModeFlags::NONE, vk::CullModeFlags::BACK].map(|cull| pipeline(&ctx, *layout, cull));
        Ok(Self { pipelines: [first?, second?], layout, ctx })
    }

    /// Runs `draws` draws with another pipeline every `period`, and returns how long it took to record them.
    pub fn time(&mut self, draws: u32, period: u32) -> Result<Duration> {
        let start = Instant::now();
        let (commands, _) = self.ctx.recorder.inside_pass(&Pass {
            extent: PIXEL,
            layers: 1,
            samples: 1,
            ..Pass::default()
        })?;
        let device = &self.ctx.device.raw;
        for draw in 0..draws {
            // SAFETY: the command buffer is recording inside a pass that the pipelines were made for.
            unsafe {
                if draw % period == 0 {
                    let pipeline = *self.pipelines[(draw / period % 2) as usize];
                    device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
                }
                device.cmd_push_constants(
                    commands,
                    *self.layout,
                    STAGE,
                    0,
                    bytemuck::bytes_of(&[draw; PUSH_WORDS]),
                );
                device.cmd_draw(commands, 3, 1, 0, 0);
            }
        }
        let time = start.elapsed();
        self.ctx.drain().map(|()| time)
    }
}

fn pipeline(
    ctx: &Context,
    layout: vk::PipelineLayout,
    cull: vk::CullModeFlags,
) -> Result<Owned<vk::Pipeline>> {
    let spirv = ash::util::read_spv(&mut Cursor::new(spirv!("cover.vert"))).map_err(Error::unsupported)?;
    let module = ctx.device.shader_module(&spirv)?;
    let stages = [vk::PipelineShaderStageCreateInfo::default().stage(STAGE).module(*module).name(c"main")];
    let (viewports, scissors) =
        ([vk::Viewport { width: 1.0, height: 1.0, ..Default::default() }], [PIXEL.into()]);
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let assembly =
        vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0).cull_mode(cull);
    let samples =
        vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let (vertices, depth, blend) = Default::default();
    let mut rendering = vk::PipelineRenderingCreateInfo::default();
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&vertices)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&raster)
        .multisample_state(&samples)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend)
        .layout(layout)
        .push_next(&mut rendering);
    // SAFETY: `info` outlives the call, and the new pipeline has no other owner.
    unsafe {
        let made = ctx.device.raw.create_graphics_pipelines(ctx.cache.pipelines(), &[info], None);
        Ok(ctx.device.own(made.map_err(|(_, error)| error)?[0]))
    }
}
