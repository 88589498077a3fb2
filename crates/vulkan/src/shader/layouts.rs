//! Descriptor sets as the recompiler lays them out.
//!
//! Set 0 has the parameter blocks. Set 1 has the images and samplers of the vertex or compute shader, and
//! set 2 those of the pixel shader.

use std::sync::Arc;

use ash::vk;
use puck_recompiler::{ImageAccess, Translation};
use rustc_hash::FxHashMap;

use crate::device::ALIGNMENT;
use crate::recorder::Transient;
use crate::{Device, Owned, Result};

const BLOCK: vk::DescriptorType = vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC;

/// The type and the count of some descriptors.
type Binding = (vk::DescriptorType, u32);

/// The layouts that have been needed, and a set of parameter blocks for each upload buffer.
pub(crate) struct Layouts {
    device: Arc<Device>,
    parameters: Owned<vk::DescriptorSetLayout>,
    parameter_sets: FxHashMap<(vk::Buffer, u64), (vk::DescriptorSet, Owned<vk::DescriptorPool>)>,
    resources: FxHashMap<(vk::ShaderStageFlags, Vec<Binding>), Owned<vk::DescriptorSetLayout>>,
    pipelines: FxHashMap<[vk::DescriptorSetLayout; 2], Owned<vk::PipelineLayout>>,
}

/// The type and the length of each binding of a module's images and samplers.
pub(super) fn resource_bindings(module: &Translation) -> impl Iterator<Item = Binding> {
    let images = module.images.iter().map(|image| match image.access {
        ImageAccess::Sampled { .. } => (vk::DescriptorType::SAMPLED_IMAGE, image.length),
        ImageAccess::Storage { .. } => (vk::DescriptorType::STORAGE_IMAGE, image.length),
    });
    images.chain(module.samplers.iter().map(|sampler| (vk::DescriptorType::SAMPLER, sampler.length)))
}

impl Layouts {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        use vk::ShaderStageFlags as Stages;
        let mesh = if device.enabled.has(puck_features::Feature::MeshShader) {
            Stages::MESH_EXT
        } else {
            Stages::empty()
        };
        let blocks = [(BLOCK, Stages::VERTEX | Stages::COMPUTE | mesh), (BLOCK, Stages::FRAGMENT)];
        Ok(Self {
            device: Arc::clone(device),
            parameters: set_layout(device, blocks.into_iter().map(|(kind, stages)| ((kind, 1), stages)))?,
            parameter_sets: FxHashMap::default(),
            resources: FxHashMap::default(),
            pipelines: FxHashMap::default(),
        })
    }

    /// The layout of a module's images and samplers.
    pub fn resources(
        &mut self,
        stage: vk::ShaderStageFlags,
        module: &Translation,
    ) -> Result<vk::DescriptorSetLayout> {
        self.of_types(stage, resource_bindings(module).collect())
    }

    fn of_types(
        &mut self,
        stage: vk::ShaderStageFlags,
        types: Vec<Binding>,
    ) -> Result<vk::DescriptorSetLayout> {
        let key = (stage, types);
        if let Some(layout) = self.resources.get(&key) {
            return Ok(**layout);
        }
        let layout = set_layout(&self.device, key.1.iter().map(|&kind| (kind, stage)))?;
        Ok(**self.resources.entry(key).or_insert(layout))
    }

    pub fn pipeline(
        &mut self,
        first: vk::DescriptorSetLayout,
        pixel: Option<vk::DescriptorSetLayout>,
    ) -> Result<vk::PipelineLayout> {
        let pixel = pixel.map_or_else(|| self.of_types(vk::ShaderStageFlags::FRAGMENT, Vec::new()), Ok)?;
        if let Some(layout) = self.pipelines.get(&[first, pixel]) {
            return Ok(**layout);
        }
        let layout = self.device.pipeline_layout(&[*self.parameters, first, pixel], &[])?;
        Ok(**self.pipelines.entry([first, pixel]).or_insert(layout))
    }

    /// The set through which dynamic offsets reach blocks of up to `longest` bytes in a shared upload buffer.
    #[inline]
    pub fn parameter_set(&mut self, buffer: vk::Buffer, longest: usize) -> Result<vk::DescriptorSet> {
        // A driver may copy the whole range for each draw, as llvmpipe does.
        let range = (longest as u64).next_power_of_two().max(ALIGNMENT);
        if let Some(&(set, _)) = self.parameter_sets.get(&(buffer, range)) {
            return Ok(set);
        }
        let pool =
            self.device.descriptor_pool(1, &[vk::DescriptorPoolSize { ty: BLOCK, descriptor_count: 2 }])?;
        let set = self.device.descriptor_set(*pool, *self.parameters)?;
        let limit = Transient::SHARED.min(self.device.enabled.limits.max_uniform_buffer_range.into());
        let block = [vk::DescriptorBufferInfo { buffer, offset: 0, range: range.min(limit) }];
        let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(BLOCK).buffer_info(&block);
        // SAFETY: the set is new, and the range lies within the buffer.
        unsafe { self.device.raw.update_descriptor_sets(&[write, write.dst_binding(1)], &[]) };
        self.parameter_sets.insert((buffer, range), (set, pool));
        Ok(set)
    }
}

fn set_layout(
    device: &Arc<Device>,
    bindings: impl Iterator<Item = (Binding, vk::ShaderStageFlags)>,
) -> Result<Owned<vk::DescriptorSetLayout>> {
    let binding = |(((kind, count), stages), index)| {
        let binding = vk::DescriptorSetLayoutBinding::default().binding(index).stage_flags(stages);
        binding.descriptor_type(kind).descriptor_count(count)
    };
    let bindings: Vec<_> = bindings.zip(0..).map(binding).collect();
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    // SAFETY: `info` outlives the call, and the new layout has no other owner.
    unsafe { Ok(device.own(device.raw.create_descriptor_set_layout(&info, None)?)) }
}
