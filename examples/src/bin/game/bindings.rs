//! The buffers and textures, and the descriptor sets that every pipeline shares.

use anyhow::Result;
use ash::vk::{self, DescriptorType, ImageLayout};
use bytemuck::cast_slice;
use puck_examples::{Buffer, FRAMES_IN_FLIGHT, Gpu};

use crate::Size;
use crate::targets::{self, Target, Targets};
use crate::world::{self, BATCHES, Frame, MESHES, Object};

pub const COMMAND_BYTES: u32 = size_of::<vk::DrawIndexedIndirectCommand>() as u32;

/// What one binding holds.
enum Descriptors {
    Buffer(DescriptorType, vk::Buffer),
    Images(DescriptorType, Vec<vk::DescriptorImageInfo>),
}

impl Descriptors {
    fn size(&self) -> vk::DescriptorPoolSize {
        match self {
            &Self::Buffer(ty, _) => vk::DescriptorPoolSize { ty, descriptor_count: 1 },
            Self::Images(ty, images) => {
                vk::DescriptorPoolSize { ty: *ty, descriptor_count: images.len() as u32 }
            }
        }
    }
}

pub struct Bindings {
    pub layout: vk::PipelineLayout,
    /// For each frame in flight: its constants, which the CPU rewrites, and the two sets.
    pub frames: Vec<(Buffer, [vk::DescriptorSet; 2])>,
    pub vertices: Buffer,
    pub indices: Buffer,
    /// The indices and the vertices of one mesh.
    pub mesh: [u32; 2],
    pub commands: Buffer,
    pub counts: Buffer,
}

impl Bindings {
    pub fn new(gpu: &Gpu, size: &Size, objects: &[Object], targets: &Targets) -> Result<Self> {
        let (vertices, indices) = world::meshes(size.rings);
        let objects = gpu.upload(cast_slice(objects))?;
        let commands = gpu.device_buffer((BATCHES * size.batch_room() * COMMAND_BYTES).into())?;
        let counts = gpu.device_buffer((4 * BATCHES).into())?;
        let (materials_layout, materials) = set(gpu, &[textures(gpu, size)?])?;
        let (mut frames, mut frame_layout) = (Vec::new(), vk::DescriptorSetLayout::null());
        for _ in 0..FRAMES_IN_FLIGHT {
            let constants = gpu.buffer(&[0; size_of::<Frame>()])?;
            let mut all = vec![Descriptors::Buffer(DescriptorType::UNIFORM_BUFFER, constants.raw)];
            all.extend(
                [&objects, &commands, &counts]
                    .map(|it| Descriptors::Buffer(DescriptorType::STORAGE_BUFFER, it.raw)),
            );
            all.extend(samplers(gpu)?);
            all.push(image(DescriptorType::STORAGE_IMAGE, targets[Target::Lit].view, ImageLayout::GENERAL));
            all.extend(targets::ALL.map(|(target, ..)| {
                image(DescriptorType::SAMPLED_IMAGE, targets[target].view, ImageLayout::READ_ONLY_OPTIMAL)
            }));
            let (layout, set) = set(gpu, &all)?;
            frame_layout = layout;
            frames.push((constants, [set, materials]));
        }
        Ok(Self {
            layout: gpu.pipeline_layout(&[frame_layout, materials_layout])?,
            frames,
            mesh: [indices.len() as u32, vertices.len() as u32 / MESHES],
            vertices: gpu.upload(cast_slice(&vertices))?,
            indices: gpu.upload(cast_slice(&indices))?,
            commands,
            counts,
        })
    }
}

fn image(kind: DescriptorType, view: vk::ImageView, layout: ImageLayout) -> Descriptors {
    Descriptors::Images(kind, vec![vk::DescriptorImageInfo::default().image_view(view).image_layout(layout)])
}

fn textures(gpu: &Gpu, size: &Size) -> Result<Descriptors> {
    let texture = |index| {
        let texels = gpu.buffer(&world::texels(index, size.texels))?;
        let image = gpu.texture([size.texels; 2], size.texels.ilog2() + 1, &texels)?;
        gpu.transition(&image, ImageLayout::GENERAL, ImageLayout::READ_ONLY_OPTIMAL);
        Ok(vk::DescriptorImageInfo::default()
            .image_view(image.view)
            .image_layout(ImageLayout::READ_ONLY_OPTIMAL))
    };
    let images = (0..size.textures).map(texture).collect::<Result<_>>()?;
    Ok(Descriptors::Images(DescriptorType::SAMPLED_IMAGE, images))
}

/// One that repeats, one that clamps, and one that compares.
fn samplers(gpu: &Gpu) -> Result<Vec<Descriptors>> {
    let clamp = vk::SamplerAddressMode::CLAMP_TO_EDGE;
    let sampler = |(mode, compares)| {
        let info = vk::DescriptorImageInfo::default().sampler(gpu.sampler(compares, mode)?);
        Ok(Descriptors::Images(DescriptorType::SAMPLER, vec![info]))
    };
    [(vk::SamplerAddressMode::REPEAT, false), (clamp, false), (clamp, true)]
        .into_iter()
        .map(sampler)
        .collect()
}

fn set(gpu: &Gpu, bindings: &[Descriptors]) -> Result<(vk::DescriptorSetLayout, vk::DescriptorSet)> {
    let (layout, set) = gpu.descriptor_set(&bindings.iter().map(Descriptors::size).collect::<Vec<_>>())?;
    for (binding, descriptors) in (0..).zip(bindings) {
        let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding);
        let mut buffer = [vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE)];
        let write = match descriptors {
            &Descriptors::Buffer(kind, raw) => {
                buffer[0].buffer = raw;
                write.descriptor_type(kind).buffer_info(&buffer)
            }
            Descriptors::Images(kind, images) => write.descriptor_type(*kind).image_info(images),
        };
        // SAFETY: the set is new, and its layout was made from these bindings.
        unsafe { gpu.device.update_descriptor_sets(&[write], &[]) };
    }
    Ok((layout, set))
}
