//! The descriptor sets through which shaders reach their parameter blocks.

use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHashMap;

use super::layout_table::BLOCK;
use crate::device::ALIGNMENT;
use crate::recorder::Transient;
use crate::{Context, Device, Owned, Result};

/// A set of parameter blocks for each upload buffer.
pub(crate) struct Layouts {
    device: Arc<Device>,
    parameters: vk::DescriptorSetLayout,
    parameter_sets: FxHashMap<(vk::Buffer, u64), (vk::DescriptorSet, Owned<vk::DescriptorPool>)>,
}

impl Layouts {
    pub fn new(context: &Context) -> Self {
        let (device, parameters) = (Arc::clone(&context.device), *context.compiler.layouts.parameters);
        Self { device, parameters, parameter_sets: FxHashMap::default() }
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
        let set = self.device.descriptor_set(*pool, self.parameters)?;
        let limit = Transient::SHARED.min(self.device.enabled.limits.max_uniform_buffer_range.into());
        let block = [vk::DescriptorBufferInfo { buffer, offset: 0, range: range.min(limit) }];
        let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(BLOCK).buffer_info(&block);
        // SAFETY: the set is new, and the range lies within the buffer.
        unsafe { self.device.raw.update_descriptor_sets(&[write, write.dst_binding(1)], &[]) };
        self.parameter_sets.insert((buffer, range), (set, pool));
        Ok(set)
    }
}
