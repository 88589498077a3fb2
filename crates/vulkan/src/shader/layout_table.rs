//! Descriptor sets as the recompiler lays them out.
//!
//! Set 0 has the long parameter blocks. Set 1 has the images and samplers of the vertex or compute shader, and
//! set 2 those of the pixel shader.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use puck_recompiler::{ImageAccess, PUSHED, Translation};
use rustc_hash::FxHashMap;

use crate::{Device, Owned, Result};

pub(super) const BLOCK: vk::DescriptorType = vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC;

/// The type and the count of some descriptors.
type Binding = (vk::DescriptorType, u32);

type SetLayouts = FxHashMap<(vk::ShaderStageFlags, Vec<Binding>), Owned<vk::DescriptorSetLayout>>;

/// The layouts that any thread has needed. Equal ones have one handle.
pub(crate) struct LayoutTable {
    device: Arc<Device>,
    pub parameters: Owned<vk::DescriptorSetLayout>,
    resources: Mutex<SetLayouts>,
    pipelines: Mutex<FxHashMap<[vk::DescriptorSetLayout; 2], Owned<vk::PipelineLayout>>>,
}

/// The type and the length of each binding of a module's images and samplers.
pub(super) fn resource_bindings(module: &Translation) -> impl Iterator<Item = Binding> {
    let images = module.images.iter().map(|image| match image.access {
        ImageAccess::Sampled { .. } => (vk::DescriptorType::SAMPLED_IMAGE, image.length),
        ImageAccess::Storage { .. } => (vk::DescriptorType::STORAGE_IMAGE, image.length),
    });
    images.chain(module.samplers.iter().map(|sampler| (vk::DescriptorType::SAMPLER, sampler.length)))
}

impl LayoutTable {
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
            resources: Mutex::default(),
            pipelines: Mutex::default(),
        })
    }

    /// The layout of a module's images and samplers.
    pub fn resources(
        &self,
        stage: vk::ShaderStageFlags,
        module: &Translation,
    ) -> Result<vk::DescriptorSetLayout> {
        self.of_types(stage, resource_bindings(module).collect())
    }

    fn of_types(&self, stage: vk::ShaderStageFlags, types: Vec<Binding>) -> Result<vk::DescriptorSetLayout> {
        let (key, mut resources) = ((stage, types), self.resources.lock());
        if let Some(layout) = resources.get(&key) {
            return Ok(**layout);
        }
        let layout = set_layout(&self.device, key.1.iter().map(|&kind| (kind, stage)))?;
        Ok(**resources.entry(key).or_insert(layout))
    }

    pub fn pipeline(
        &self,
        first: vk::DescriptorSetLayout,
        pixel: Option<vk::DescriptorSetLayout>,
    ) -> Result<vk::PipelineLayout> {
        let pixel = pixel.map_or_else(|| self.of_types(vk::ShaderStageFlags::FRAGMENT, Vec::new()), Ok)?;
        let mut pipelines = self.pipelines.lock();
        if let Some(layout) = pipelines.get(&[first, pixel]) {
            return Ok(**layout);
        }
        let pushed = [vk::ShaderStageFlags::VERTEX, vk::ShaderStageFlags::FRAGMENT].into_iter().zip(PUSHED);
        let pushed = pushed.map(|(stage_flags, bytes)| vk::PushConstantRange {
            stage_flags,
            offset: bytes.start,
            size: bytes.end - bytes.start,
        });
        let layout =
            self.device.pipeline_layout(&[*self.parameters, first, pixel], &pushed.collect::<Vec<_>>())?;
        Ok(**pipelines.entry([first, pixel]).or_insert(layout))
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
    device.set_layout(&bindings.zip(0..).map(binding).collect::<Vec<_>>())
}
