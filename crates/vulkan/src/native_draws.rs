//! Ordinary Vulkan draws, timed: what the recording of guest draws is measured against.

use std::time::{Duration, Instant};

use ash::vk;
use puck_hardware::Guest;

use crate::device::PlainGraphics;
use crate::recorder::Pass;
use crate::surface::Blank;
use crate::{Buffer, Context, Location, Options, Owned, Result};

const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::VERTEX;
const POINT: vk::PipelineBindPoint = vk::PipelineBindPoint::GRAPHICS;
const BINDINGS: [vk::DescriptorType; 2] = [vk::DescriptorType::SAMPLED_IMAGE, vk::DescriptorType::SAMPLER];
const FORMAT: vk::Format = vk::Format::R32_SFLOAT;
const PUSH_WORDS: usize = 16;
const PIXEL: vk::Extent2D = vk::Extent2D { width: 1, height: 1 };

/// Pipelines that draw a triangle to one pixel, with 64 bytes of push constants and perhaps a texture.
pub struct NativeDraws {
    // First, because dropping it waits for the GPU.
    ctx: Context,
    /// The one that samples, and two whose pixel shaders add different constants.
    pipelines: [Owned<vk::Pipeline>; 3],
    layout: Owned<vk::PipelineLayout>,
    sets: Vec<vk::DescriptorSet>,
    target: Blank,
    vertices: Buffer,
    _set_owners: (Owned<vk::DescriptorSetLayout>, Blank, Owned<vk::Sampler>),
}

impl NativeDraws {
    /// How many descriptor sets take turns.
    pub const TEXTURES: u32 = 64;

    /// Opens the device that `options` names.
    pub fn new(options: &Options) -> Result<Self> {
        let mut ctx = Context::new(Guest::default(), options)?;
        let bindings = [0, 1].map(|at| {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(at).descriptor_count(1);
            binding.descriptor_type(BINDINGS[at as usize]).stage_flags(vk::ShaderStageFlags::FRAGMENT)
        });
        let set_layout = ctx.device.set_layout(&bindings)?;
        let push = vk::PushConstantRange { stage_flags: STAGE, offset: 0, size: 4 * PUSH_WORDS as u32 };
        let layout = ctx.device.pipeline_layout(&[*set_layout], &[push])?;
        let target = Blank::new(&mut ctx, FORMAT)?;
        let texture = Blank::for_usage(&mut ctx, FORMAT, vk::ImageUsageFlags::SAMPLED)?;
        // SAFETY: the default info is valid, and the new sampler has no other owner.
        let sampler = unsafe { ctx.device.own(ctx.device.raw.create_sampler(&Default::default(), None)?) };
        let sets = (0..Self::TEXTURES).map(|_| set(&mut ctx, *set_layout, texture.view, *sampler));
        let sets = sets.collect::<Result<_>>()?;
        let triangle = [[-1f32, -1.0, 0.5, 1.0], [3.0, -1.0, 0.5, 1.0], [-1.0, 3.0, 0.5, 1.0]];
        let mut vertices = Buffer::new(&ctx.device, size_of_val(&triangle) as u64, Location::Upload)?;
        vertices.bytes_mut()[..size_of_val(&triangle)].copy_from_slice(bytemuck::bytes_of(&triangle));
        let [sampling, first, second] = [0, 1, 2].map(|number| pipeline(&ctx, *layout, number));
        let (pipelines, _set_owners) = ([sampling?, first?, second?], (set_layout, texture, sampler));
        Ok(Self { pipelines, layout, sets, target, vertices, _set_owners, ctx })
    }

    /// Runs `draws` draws with another pipeline every `period`, and if so another descriptor set for each. Returns
    /// how long it took to record them.
    pub fn time(&mut self, draws: u32, period: u32, has_textures: bool) -> Result<Duration> {
        let mut pass = Pass { color_count: 1, extent: PIXEL, layers: 1, samples: 1, ..Pass::default() };
        pass.colors[0] = self.target.view;
        let (address, mut words) = (self.vertices.span().address, [0; PUSH_WORDS]);
        words[..2].copy_from_slice(bytemuck::cast_slice(&[address]));
        words[4..8].fill(1f32.to_bits());
        let start = Instant::now();
        let (commands, _) = self.ctx.recorder.inside_pass(&pass)?;
        let (device, layout) = (&self.ctx.device.raw, *self.layout);
        for draw in 0..draws {
            words[12] = (draw as f32).to_bits();
            // SAFETY: the command buffer is recording inside a pass that the pipelines were made for.
            unsafe {
                if draw % period == 0 {
                    let number = if has_textures { 0 } else { 1 + draw / period % 2 };
                    device.cmd_bind_pipeline(commands, POINT, *self.pipelines[number as usize]);
                }
                // All three pixel shaders name the set.
                if has_textures || draw == 0 {
                    let set = self.sets[(draw % Self::TEXTURES) as usize];
                    device.cmd_bind_descriptor_sets(commands, POINT, layout, 0, &[set], &[]);
                }
                device.cmd_push_constants(commands, layout, STAGE, 0, bytemuck::bytes_of(&words));
                device.cmd_draw(commands, 3, 1, 0, 0);
            }
        }
        let time = start.elapsed();
        self.ctx.drain().map(|()| time)
    }
}

/// So few sets never take the place of their pool.
fn set(
    ctx: &mut Context,
    layout: vk::DescriptorSetLayout,
    image_view: vk::ImageView,
    sampler: vk::Sampler,
) -> Result<vk::DescriptorSet> {
    let (set, _) = ctx.recorder.transient.descriptor_set(layout)?;
    let infos = [vk::DescriptorImageInfo { sampler, image_view, image_layout: vk::ImageLayout::GENERAL }];
    let write = vk::WriteDescriptorSet::default().dst_set(set).image_info(&infos);
    let writes = [0, 1].map(|at| write.dst_binding(at).descriptor_type(BINDINGS[at as usize]));
    // SAFETY: the set is new, and has these bindings.
    unsafe { ctx.device.raw.update_descriptor_sets(&writes, &[]) };
    Ok(set)
}

fn pipeline(ctx: &Context, layout: vk::PipelineLayout, number: u32) -> Result<Owned<vk::Pipeline>> {
    let vertex = ctx.device.builtin_module(spirv!("native_draw.vert"))?;
    let pixel = ctx.device.builtin_module(spirv!("native_draw.frag"))?;
    let entries = [vk::SpecializationMapEntry { constant_id: 0, offset: 0, size: 4 }];
    let constants = vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::bytes_of(&number));
    let stage = vk::PipelineShaderStageCreateInfo::default().name(c"main");
    let stages = &[
        stage.stage(STAGE).module(*vertex),
        stage.stage(vk::ShaderStageFlags::FRAGMENT).module(*pixel).specialization_info(&constants),
    ];
    let color = Some((FORMAT, vk::ColorComponentFlags::R));
    let graphics = PlainGraphics { stages, color, extent: Some(PIXEL), ..Default::default() };
    graphics.create(&ctx.device, ctx.cache.pipelines(), layout)
}
