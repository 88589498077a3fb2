//! The host device: choosing it, enabling features on it, and owning things made from it.

mod buffer;
mod features;
mod graphics;
mod instance;
mod names;
mod owned;
mod physical;
mod promoted;
mod shared;
mod spares;
#[cfg(test)]
mod tests;

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use ash::{ext, vk};
use gpu_allocator::AllocationSizes;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use parking_lot::Mutex;
use puck_features::{Enabled, Feature};

pub(crate) use buffer::{ALIGNMENT, Buffer, Location, Memory, Span};
pub(crate) use graphics::PlainGraphics;
use instance::Instance;
pub(crate) use owned::Owned;
pub use physical::{DeviceInfo, DeviceKind, devices};
pub use shared::{DeviceHandles, DeviceRequest, SharedDevice};
pub(crate) use spares::Spares;

use crate::{Options, Result};

/// Blocks of memory start small, since a driver may zero them, and double up to the larger size.
const BLOCK_SIZES: (u64, u64) = (4 << 20, 256 << 20);

/// An open device with one queue.
pub struct Device {
    /// The logical device.
    pub(crate) raw: ash::Device,
    /// The physical device.
    pub(crate) physical: vk::PhysicalDevice,
    /// A queue that can draw and dispatch. The frontend and other GPUs may use it too.
    pub(crate) queue: Arc<Mutex<vk::Queue>>,
    /// The family of that queue.
    pub(crate) queue_family: u32,
    /// The physical device's properties.
    pub(crate) properties: vk::PhysicalDeviceProperties,
    /// What the device is.
    pub info: DeviceInfo,
    /// What the device was created with.
    pub enabled: Enabled,
    /// How its driver makes pipelines.
    pub(crate) compiler: physical::HostCompiler,
    /// The size of the largest buffer.
    pub(crate) max_allocation: u64,
    /// The size of the largest heap of device memory, or as much of it as the frontend allows.
    pub(crate) local_memory: u64,
    /// How much more device memory the frontend allows.
    room: AtomicU64,
    /// How many handles Puck owns, and the bytes of all its allocations.
    pub(crate) objects: AtomicU64,
    /// How many views and samplers have been destroyed.
    pub(crate) destroyed_descriptors: AtomicU64,
    pub(crate) allocated: AtomicU64,
    pub(crate) most_allocated: AtomicU64,
    /// The functions for debug names, if they are wanted.
    pub(crate) names: Option<ext::debug_utils::Device>,
    conditions: Option<ext::conditional_rendering::Device>,
    host_import: Option<ext::external_memory_host::Device>,
    allocator: ManuallyDrop<Mutex<Allocator>>,
    /// The instance that the device came from.
    pub(crate) instance: Instance,
}

impl Device {
    /// Opens the device that `options` names or shares, with every feature that it does not leave out.
    pub fn open(options: &Options) -> Result<Arc<Self>> {
        if let Some(shared) = &options.shared {
            let (instance, enabled) =
                (Instance::lent(shared, options.validation)?, shared.enabled_without(&options.without)?);
            // SAFETY: the frontend vouched for the device.
            let raw = unsafe { ash::Device::load(instance.fp_v1_0(), shared.device) };
            return Self::new(
                instance,
                shared.physical.clone(),
                enabled,
                raw,
                Arc::clone(&shared.queue),
                options,
            );
        }
        let instance = Instance::new(options.validation)?;
        let physical = physical::choose(&instance, options.device.as_deref())?;
        let enabled = physical.info.supported.enable(&options.without)?;
        let raw = create(&instance, &physical, &enabled)?;
        // SAFETY: the device was created with this queue.
        let queue = unsafe { raw.get_device_queue(physical.queue_family, 0) };
        Self::new(instance, physical, enabled, raw, Arc::new(Mutex::new(queue)), options)
    }

    fn new(
        instance: Instance,
        physical: physical::Physical,
        enabled: Enabled,
        raw: ash::Device,
        queue: Arc<Mutex<vk::Queue>>,
        options: &Options,
    ) -> Result<Arc<Self>> {
        let memory_limit = options.memory_limit.unwrap_or(u64::MAX);
        let (first, last) = BLOCK_SIZES;
        let sizes = AllocationSizes::new(first, first);
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: ash::Instance::clone(&instance),
            device: raw.clone(),
            physical_device: physical.raw,
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes: sizes.with_max_device_memblock_size(last).with_max_host_memblock_size(last),
        });
        // SAFETY: nothing has been made from the device yet.
        let allocator = allocator.inspect_err(|_| unsafe { release(&instance, &raw) })?;
        let imports = enabled.has(Feature::ExternalMemoryHost);
        Ok(Arc::new(Self {
            queue,
            names: names::load(&instance, physical.raw, &raw, options.debug_names),
            conditions: enabled
                .has(Feature::ConditionalRendering)
                .then(|| ext::conditional_rendering::Device::new(&instance, &raw)),
            host_import: imports.then(|| ext::external_memory_host::Device::new(&instance, &raw)),
            raw,
            physical: physical.raw,
            queue_family: physical.queue_family,
            properties: physical.properties,
            info: physical.info,
            enabled,
            compiler: physical.compiler,
            max_allocation: physical.max_allocation,
            local_memory: physical.local_memory.min(memory_limit),
            room: memory_limit.into(),
            objects: 0.into(),
            destroyed_descriptors: 0.into(),
            allocated: 0.into(),
            most_allocated: 0.into(),
            allocator: ManuallyDrop::new(Mutex::new(allocator)),
            instance,
        }))
    }

    /// Has the draws, dispatches and clears that `record` adds skipped unless the dword at `skip` is zero.
    ///
    /// # Safety
    /// `commands` is recording with no condition, and conditional rendering is enabled.
    pub(crate) unsafe fn unless(&self, commands: vk::CommandBuffer, skip: Span, record: impl FnOnce()) {
        let conditions = self.conditions.as_ref().expect("the caller has checked for the feature").fp();
        let info = vk::ConditionalRenderingBeginInfoEXT::default().buffer(skip.buffer).offset(skip.offset);
        let info = info.flags(vk::ConditionalRenderingFlagsEXT::INVERTED);
        // SAFETY: the caller vouches for it, and every buffer may hold a condition.
        unsafe { (conditions.cmd_begin_conditional_rendering_ext)(commands, &info) };
        record();
        // SAFETY: it began just now, in the same pass if in any.
        unsafe { (conditions.cmd_end_conditional_rendering_ext)(commands) };
    }

    /// What an optimally tiled image of `format` can do.
    pub(crate) fn format_features(&self, format: vk::Format) -> vk::FormatFeatureFlags2 {
        let mut features = vk::FormatProperties3::default();
        let mut chain = vk::FormatProperties2::default().push_next(&mut features);
        // SAFETY: the physical device belongs to the instance, and both are of Vulkan 1.3.
        unsafe { self.instance.get_physical_device_format_properties2(self.physical, format, &mut chain) };
        features.optimal_tiling_features
    }

    /// Makes a module of SPIR-V that is valid for this device.
    pub(crate) fn shader_module(self: &Arc<Self>, spirv: &[u32]) -> Result<Owned<vk::ShaderModule>> {
        let info = vk::ShaderModuleCreateInfo::default().code(spirv);
        // SAFETY: `info` outlives the call, and the new module has no other owner.
        unsafe { Ok(self.own(self.raw.create_shader_module(&info, None)?)) }
    }

    /// Makes a module of one of Puck's own shaders.
    pub(crate) fn builtin_module(self: &Arc<Self>, spirv: &[u8]) -> Result<Owned<vk::ShaderModule>> {
        self.shader_module(&bytemuck::pod_collect_to_vec(spirv))
    }

    pub(crate) fn set_layout(
        self: &Arc<Self>,
        bindings: &[vk::DescriptorSetLayoutBinding<'_>],
    ) -> Result<Owned<vk::DescriptorSetLayout>> {
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(bindings);
        // SAFETY: `info` outlives the call, and the new layout has no other owner.
        unsafe { Ok(self.own(self.raw.create_descriptor_set_layout(&info, None)?)) }
    }

    pub(crate) fn pipeline_layout(
        self: &Arc<Self>,
        sets: &[vk::DescriptorSetLayout],
        push_constants: &[vk::PushConstantRange],
    ) -> Result<Owned<vk::PipelineLayout>> {
        let info =
            vk::PipelineLayoutCreateInfo::default().set_layouts(sets).push_constant_ranges(push_constants);
        // SAFETY: `info` outlives the call, and the new layout has no other owner.
        unsafe { Ok(self.own(self.raw.create_pipeline_layout(&info, None)?)) }
    }

    pub(crate) fn compute_pipeline(
        self: &Arc<Self>,
        cache: vk::PipelineCache,
        flags: vk::PipelineCreateFlags,
        stage: vk::PipelineShaderStageCreateInfo<'_>,
        layout: vk::PipelineLayout,
    ) -> Result<Owned<vk::Pipeline>> {
        let stage = stage.stage(vk::ShaderStageFlags::COMPUTE).name(c"main");
        let info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(stage).layout(layout);
        // SAFETY: `info` outlives the call, and the new pipeline has no other owner.
        unsafe {
            Ok(self
                .own(self.raw.create_compute_pipelines(cache, &[info], None).map_err(|(_, error)| error)?[0]))
        }
    }

    pub(crate) fn descriptor_pool(
        self: &Arc<Self>,
        sets: u32,
        sizes: &[vk::DescriptorPoolSize],
    ) -> Result<Owned<vk::DescriptorPool>> {
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(sets).pool_sizes(sizes);
        // SAFETY: `info` outlives the call, and the new pool has no other owner.
        unsafe { Ok(self.own(self.raw.create_descriptor_pool(&info, None)?)) }
    }

    /// Allocates one set, without the `Vec` that ash would return it in.
    pub(crate) fn descriptor_set(
        &self,
        pool: vk::DescriptorPool,
        layout: vk::DescriptorSetLayout,
    ) -> Result<vk::DescriptorSet, vk::Result> {
        let layouts = [layout];
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        let mut set = vk::DescriptorSet::null();
        // SAFETY: one layout is named, so one set is written.
        unsafe { (self.raw.fp_v1_0().allocate_descriptor_sets)(self.raw.handle(), &info, &mut set) }
            .result()?;
        Ok(set)
    }
}

fn create(instance: &Instance, physical: &physical::Physical, enabled: &Enabled) -> Result<ash::Device> {
    let mut request = DeviceRequest::enabling(physical, enabled);
    let names: Vec<_> = request.extensions.iter().map(|name| name.as_ptr()).collect();
    let mut chain = request.features();
    let queue = vk::DeviceQueueCreateInfo::default().queue_family_index(physical.queue_family);
    let queues = [queue.queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
    // SAFETY: only supported features and extensions are asked for.
    Ok(unsafe { instance.create_device(physical.raw, &info.push_next(&mut chain), None) }?)
}

/// Destroys a device unless it is the frontend's.
///
/// # Safety
/// All that Puck made from it is gone.
unsafe fn release(instance: &Instance, device: &ash::Device) {
    if !instance.is_lent() {
        // SAFETY: the caller vouches for it.
        unsafe { device.destroy_device(None) };
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: whatever was made from the device held a reference to it, so all of that is gone.
        unsafe {
            ManuallyDrop::drop(&mut self.allocator);
            release(&self.instance, &self.raw);
        }
    }
}
