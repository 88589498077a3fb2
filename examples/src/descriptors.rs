//! Descriptor sets, samplers and pipeline layouts.

use anyhow::Result;
use ash::vk;

use crate::{Buffer, Gpu, Image, Pipeline};

/// What a binding of set 0 holds.
#[derive(Clone, Copy)]
pub enum Resource<'a> {
    /// A storage buffer.
    Storage(&'a Buffer),
    /// A uniform buffer.
    Uniform(&'a Buffer),
    /// An image with a trilinear sampler, which compares if the image holds depth.
    Texture(&'a Image, vk::SamplerAddressMode),
    /// A storage image.
    Image(&'a Image),
}

impl Resource<'_> {
    fn kind(self) -> vk::DescriptorType {
        match self {
            Self::Storage(_) => vk::DescriptorType::STORAGE_BUFFER,
            Self::Uniform(_) => vk::DescriptorType::UNIFORM_BUFFER,
            Self::Texture(..) => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
            Self::Image(_) => vk::DescriptorType::STORAGE_IMAGE,
        }
    }
}

impl Gpu {
    /// Makes the layout and the descriptor set of a pipeline that is still to come.
    pub(crate) fn bind(&self, resources: &[Resource<'_>]) -> Result<Pipeline> {
        let size =
            |resource: &Resource<'_>| vk::DescriptorPoolSize { ty: resource.kind(), descriptor_count: 1 };
        let (set_layout, set) = self.descriptor_set(&resources.iter().map(size).collect::<Vec<_>>())?;
        let layout = self.pipeline_layout(&[set_layout])?;
        (0..).zip(resources).try_for_each(|(index, &resource)| self.describe(set, index, resource))?;
        Ok(Pipeline { raw: vk::Pipeline::null(), layout, set })
    }

    /// Makes a set, still to be written, with one binding for each of `sizes`.
    pub fn descriptor_set(
        &self,
        sizes: &[vk::DescriptorPoolSize],
    ) -> Result<(vk::DescriptorSetLayout, vk::DescriptorSet)> {
        let binding = vk::DescriptorSetLayoutBinding::default().stage_flags(vk::ShaderStageFlags::ALL);
        let bindings: Vec<_> = (0..)
            .zip(sizes)
            .map(|(index, size)| {
                binding.binding(index).descriptor_type(size.ty).descriptor_count(size.descriptor_count)
            })
            .collect();
        let layout = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let pool = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(sizes);
        // SAFETY: the pool has room for exactly this set.
        unsafe {
            let layouts = [self.device.create_descriptor_set_layout(&layout, None)?];
            let set = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(self.device.create_descriptor_pool(&pool, None)?);
            Ok((layouts[0], self.device.allocate_descriptor_sets(&set.set_layouts(&layouts))?[0]))
        }
    }

    /// Makes a layout of `sets`, and of 16 bytes of push constants for every stage.
    pub fn pipeline_layout(&self, sets: &[vk::DescriptorSetLayout]) -> Result<vk::PipelineLayout> {
        let constants = [vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::ALL).size(16)];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(sets).push_constant_ranges(&constants);
        // SAFETY: the set layouts were made on this device.
        Ok(unsafe { self.device.create_pipeline_layout(&info, None) }?)
    }

    fn describe(&self, set: vk::DescriptorSet, binding: u32, resource: Resource<'_>) -> Result<()> {
        let mut buffers = [vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE)];
        let mut images = [vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL)];
        match resource {
            Resource::Storage(buffer) | Resource::Uniform(buffer) => buffers[0].buffer = buffer.raw,
            Resource::Image(image) => images[0].image_view = image.view,
            Resource::Texture(image, mode) => {
                images[0] = images[0].image_view(image.view).sampler(self.sampler(image.is_depth(), mode)?)
            }
        }
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .dst_binding(binding)
            .descriptor_type(resource.kind());
        // SAFETY: the set is not in use, and Vulkan reads only the list that goes with the descriptor's type.
        unsafe {
            self.device.update_descriptor_sets(&[write.buffer_info(&buffers).image_info(&images)], &[])
        };
        Ok(())
    }

    /// Makes a trilinear sampler.
    pub fn sampler(&self, compares: bool, mode: vk::SamplerAddressMode) -> Result<vk::Sampler> {
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(vk::Filter::LINEAR)
            .min_filter(vk::Filter::LINEAR)
            .mipmap_mode(vk::SamplerMipmapMode::LINEAR)
            .max_lod(vk::LOD_CLAMP_NONE)
            .address_mode_u(mode)
            .address_mode_v(mode)
            .compare_enable(compares)
            .compare_op(vk::CompareOp::LESS);
        // SAFETY: nothing in the sampler needs a feature.
        Ok(unsafe { self.device.create_sampler(&info, None) }?)
    }
}
