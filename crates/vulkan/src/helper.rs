//! Puck's own compute shaders.

use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Context, Device, Error, Owned, Result, Span};

/// Every device has this many bytes of push constants.
const PUSH_SIZE: u32 = 128;

/// A compute shader whose only inputs are push constants.
pub struct Helper {
    /// Its module.
    pub spirv: &'static [u8],
}

/// The push constants of a helper that has `own` ones behind those of the code that it includes.
pub(crate) fn constants(included: &[u8], own: &[u8]) -> SmallVec<[u8; PUSH_SIZE as usize]> {
    included.iter().chain(own).copied().collect()
}

/// A helper, by the address of its module, and its specialisation constants.
type Key = (usize, SmallVec<[u32; 16]>);

/// The pipelines of the helpers that have been asked for, or what the driver said instead.
pub(crate) struct Helpers {
    pipelines: FxHashMap<Key, Result<Owned<vk::Pipeline>, vk::Result>>,
    layout: Owned<vk::PipelineLayout>,
}

impl Helpers {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        let push =
            vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::COMPUTE, offset: 0, size: PUSH_SIZE };
        Ok(Self { pipelines: FxHashMap::default(), layout: device.pipeline_layout(&[], &[push])? })
    }
}

impl Context {
    /// Dispatches a helper, in order with all other work. Specialisation constants count from id 0.
    pub fn run(
        &mut self,
        helper: &Helper,
        specialisation: &[u32],
        push: &[u8],
        groups: [u32; 3],
    ) -> Result<()> {
        puck_validator::check_dispatch(groups, &self.device.enabled).map_err(Error::unsupported)?;
        let (commands, [x, y, z]) = (self.bind_helper(helper, specialisation, push)?, groups);
        // SAFETY: the command buffer is recording outside a pass, with the pipeline bound.
        unsafe { self.device.raw.cmd_dispatch(commands, x, y, z) };
        Ok(())
    }

    /// The same with Vulkan's indirect command, which must be within the device's limits.
    pub fn run_indirect(
        &mut self,
        helper: &Helper,
        specialisation: &[u32],
        push: &[u8],
        groups: Span,
    ) -> Result<()> {
        let commands = self.bind_helper(helper, specialisation, push)?;
        // SAFETY: the command buffer is recording outside a pass, with the pipeline bound.
        unsafe { self.device.raw.cmd_dispatch_indirect(commands, groups.buffer, groups.offset) };
        Ok(())
    }

    /// Whether the driver compiles a helper whose work the CPU could do instead.
    pub(crate) fn can_run(&mut self, helper: &Helper) -> Result<bool> {
        match self.known_pipeline(helper, &[]) {
            Err(Error::Driver(_)) => Ok(false),
            pipeline => pipeline.map(|_| true),
        }
    }

    fn known_pipeline(&mut self, helper: &Helper, specialisation: &[u32]) -> Result<vk::Pipeline> {
        let key = (helper.spirv.as_ptr().addr(), specialisation.into());
        let known = match self.helpers.pipelines.get(&key) {
            Some(known) => known,
            None => {
                let pipeline = match self.helper_pipeline(helper, specialisation) {
                    Err(Error::Driver(result)) => Err(result),
                    pipeline => Ok(pipeline?),
                };
                self.helpers.pipelines.entry(key).or_insert(pipeline)
            }
        };
        known.as_deref().copied().map_err(|&result| Error::Driver(result))
    }

    fn bind_helper(
        &mut self,
        helper: &Helper,
        specialisation: &[u32],
        push: &[u8],
    ) -> Result<vk::CommandBuffer> {
        let pipeline = self.known_pipeline(helper, specialisation)?;
        let commands = self.commands()?;
        let device = &self.device.raw;
        // SAFETY: the command buffer is recording outside a pass, and the pipeline has this layout.
        unsafe {
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
            device.cmd_push_constants(commands, *self.helpers.layout, vk::ShaderStageFlags::COMPUTE, 0, push);
        }
        Ok(commands)
    }

    fn helper_pipeline(&self, helper: &Helper, specialisation: &[u32]) -> Result<Owned<vk::Pipeline>> {
        let module = self.device.builtin_module(helper.spirv)?;
        let entry = |id| vk::SpecializationMapEntry { constant_id: id, offset: 4 * id, size: 4 };
        let entries: Vec<_> = (0..specialisation.len() as u32).map(entry).collect();
        let constants = vk::SpecializationInfo::default().map_entries(&entries);
        let constants = constants.data(bytemuck::cast_slice(specialisation));
        let stage =
            vk::PipelineShaderStageCreateInfo::default().module(*module).specialization_info(&constants);
        self.device.compute_pipeline(self.cache.pipelines(), Default::default(), stage, *self.helpers.layout)
    }
}
