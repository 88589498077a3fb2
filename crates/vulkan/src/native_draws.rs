//! Ordinary Vulkan draws, timed: what the recording of guest draws is measured against.

use std::time::{Duration, Instant};

use ash::vk;
use puck_hardware::Guest;

use crate::device::PlainGraphics;
use crate::recorder::Pass;
use crate::surface::Blank;
use crate::{Context, Options, Owned, Result};

const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::VERTEX;
const POINT: vk::PipelineBindPoint = vk::PipelineBindPoint::GRAPHICS;
const IMAGE: vk::DescriptorType = vk::DescriptorType::SAMPLED_IMAGE;
const PUSH_WORDS: usize = 16;
const PIXEL: vk::Extent2D = vk::Extent2D { width: 1, height: 1 };

/// Two pipelines that draw a triangle to no target, with 64 bytes of push constants and perhaps a texture.
pub struct NativeDraws {
    // First, because dropping it waits for the GPU.
    ctx: Context,
    pipelines: [Owned<vk::Pipeline>; 2],
    layout: Owned<vk::PipelineLayout>,
    sets: Vec<vk::DescriptorSet>,
    _set_owners: (Owned<vk::DescriptorSetLayout>, Blank),
}

impl NativeDraws {
    /// How many descriptor sets take turns.
    pub const TEXTURES: u32 = 64;

    /// Opens the device that `options` names.
    pub fn new(options: &Options) -> Result<Self> {
        let mut ctx = Context::new(Guest::default(), options)?;
        let binding = vk::DescriptorSetLayoutBinding::default().descriptor_type(IMAGE).descriptor_count(1);
        let set_layout = ctx.device.set_layout(&[binding.stage_flags(STAGE)])?;
        let push = vk::PushConstantRange { stage_flags: STAGE, offset: 0, size: 4 * PUSH_WORDS as u32 };
        let layout = ctx.device.pipeline_layout(&[*set_layout], &[push])?;
        let texture = Blank::for_usage(&mut ctx, vk::Format::R32_SFLOAT, vk::ImageUsageFlags::SAMPLED)?;
        let sets =
            (0..Self::TEXTURES).map(|_| set(&mut ctx, *set_layout, texture.view)).collect::<Result<_>>()?;
        let [first, second] =
            [vk::CullModeFlags::NONE, vk::CullModeFlags::BACK].map(|cull| pipeline(&ctx, *layout, cull));
        Ok(Self { pipelines: [first?, second?], layout, sets, _set_owners: (set_layout, texture), ctx })
    }

    /// Runs `draws` draws with another pipeline every `period`, and if so another descriptor set for each. Returns
    /// how long it took to record them.
    pub fn time(&mut self, draws: u32, period: u32, has_textures: bool) -> Result<Duration> {
        let (start, pass) =
            (Instant::now(), Pass { extent: PIXEL, layers: 1, samples: 1, ..Pass::default() });
        let (commands, _) = self.ctx.recorder.inside_pass(&pass)?;
        let (device, layout) = (&self.ctx.device.raw, *self.layout);
        for draw in 0..draws {
            // SAFETY: the command buffer is recording inside a pass that the pipelines were made for.
            unsafe {
                if draw % period == 0 {
                    device.cmd_bind_pipeline(commands, POINT, *self.pipelines[(draw / period % 2) as usize]);
                }
                if has_textures {
                    let set = self.sets[(draw % Self::TEXTURES) as usize];
                    device.cmd_bind_descriptor_sets(commands, POINT, layout, 0, &[set], &[]);
                }
                device.cmd_push_constants(
                    commands,
                    layout,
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

/// So few sets never take the place of their pool.
fn set(ctx: &mut Context, layout: vk::DescriptorSetLayout, view: vk::ImageView) -> Result<vk::DescriptorSet> {
    let (set, _) = ctx.recorder.transient.descriptor_set(layout)?;
    let images = [vk::DescriptorImageInfo::default().image_view(view).image_layout(vk::ImageLayout::GENERAL)];
    let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(IMAGE).image_info(&images);
    // SAFETY: the set is new, and has this binding.
    unsafe { ctx.device.raw.update_descriptor_sets(&[write], &[]) };
    Ok(set)
}

fn pipeline(
    ctx: &Context,
    layout: vk::PipelineLayout,
    cull: vk::CullModeFlags,
) -> Result<Owned<vk::Pipeline>> {
    let module = ctx.device.builtin_module(spirv!("cover.vert"))?;
    let stages = &[vk::PipelineShaderStageCreateInfo::default().stage(STAGE).module(*module).name(c"main")];
    let graphics = PlainGraphics { stages, cull, extent: Some(PIXEL), ..Default::default() };
    graphics.create(&ctx.device, ctx.cache.pipelines(), layout)
}
