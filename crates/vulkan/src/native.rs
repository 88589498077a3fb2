//! An ordinary Vulkan compute program, timed: what recompiled shaders are measured against.

use std::sync::Arc;
use std::time::Duration;

use ash::vk;

use crate::{Buffer, Device, Location, Options, Owned, Result};

const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
const ALL_COMMANDS: vk::PipelineStageFlags2 = vk::PipelineStageFlags2::ALL_COMMANDS;

/// A compute shader with storage buffers in device memory, at bindings 0 and up of set 0.
pub struct NativeCompute {
    device: Arc<Device>,
    pipeline: Owned<vk::Pipeline>,
    layout: Owned<vk::PipelineLayout>,
    set: vk::DescriptorSet,
    _set_owners: (Owned<vk::DescriptorPool>, Owned<vk::DescriptorSetLayout>),
    buffers: Vec<Buffer>,
    pool: Owned<vk::CommandPool>,
    commands: vk::CommandBuffer,
    timestamps: Owned<vk::QueryPool>,
}

impl NativeCompute {
    /// Opens the device that `options` names, and fills one buffer with each of `contents`.
    ///
    /// # Safety
    /// `spirv` is a valid module that uses no other resources, and stays within these buffers.
    pub unsafe fn new(options: &Options, spirv: &[u32], contents: &[&[u8]]) -> Result<Self> {
        let device = Device::open(options)?;
        let buffers = contents.iter().map(|bytes| Buffer::new(&device, bytes.len() as u64, Location::Device));
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        let (set_layout, set_pool, set) = describe(&device, &buffers)?;
        let layout = device.pipeline_layout(&[*set_layout], &[])?;
        let module = device.shader_module(spirv)?;
        let stage = vk::PipelineShaderStageCreateInfo::default().module(*module);
        let pipeline =
            device.compute_pipeline(vk::PipelineCache::null(), Default::default(), stage, *layout)?;
        let pool_info = vk::CommandPoolCreateInfo::default().queue_family_index(device.queue_family);
        let query_info =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        // SAFETY: the infos are valid, and the new pools have no other owner.
        let (pool, commands, timestamps) = unsafe {
            let pool = device.own(device.raw.create_command_pool(&pool_info, None)?);
            let info = vk::CommandBufferAllocateInfo::default().command_pool(*pool).command_buffer_count(1);
            let commands = device.raw.allocate_command_buffers(&info)?[0];
            (pool, commands, device.own(device.raw.create_query_pool(&query_info, None)?))
        };
        let _set_owners = (set_pool, set_layout);
        let native = Self { device, pipeline, layout, set, _set_owners, buffers, pool, commands, timestamps };
        for (buffer, bytes) in native.buffers.iter().zip(contents) {
            let mut staging = Buffer::new(&native.device, buffer.size, Location::Upload)?;
            staging.bytes_mut().copy_from_slice(bytes);
            native.copy(&staging, buffer)?;
        }
        Ok(native)
    }

    /// Runs the shader, and returns the time between timestamps on either side of it.
    pub fn dispatch(&self, [x, y, z]: [u32; 3]) -> Result<Duration> {
        puck_validator::check_dispatch([x, y, z], &self.device.enabled).map_err(crate::Error::unsupported)?;
        let (device, point) = (&self.device.raw, vk::PipelineBindPoint::COMPUTE);
        // SAFETY: the command buffer is recording, and the set fits the pipeline's layout.
        self.execute(|commands| unsafe {
            device.cmd_reset_query_pool(commands, *self.timestamps, 0, 2);
            device.cmd_bind_pipeline(commands, point, *self.pipeline);
            device.cmd_bind_descriptor_sets(commands, point, *self.layout, 0, &[self.set], &[]);
            device.cmd_write_timestamp2(commands, ALL_COMMANDS, *self.timestamps, 0);
            device.cmd_dispatch(commands, x, y, z);
            device.cmd_write_timestamp2(commands, ALL_COMMANDS, *self.timestamps, 1);
        })?;
        let mut ticks = [0u64; 2];
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: both queries were written.
        unsafe { device.get_query_pool_results(*self.timestamps, 0, &mut ticks, flags) }?;
        let period = f64::from(self.device.properties.limits.timestamp_period);
        Ok(Duration::from_nanos((ticks[1].saturating_sub(ticks[0]) as f64 * period) as u64))
    }

    /// The contents of the buffer at `binding`.
    pub fn read(&self, binding: usize) -> Result<Vec<u8>> {
        let buffer = &self.buffers[binding];
        let mut staging = Buffer::new(&self.device, buffer.size, Location::Readback)?;
        self.copy(buffer, &staging)?;
        Ok(staging.bytes_mut().to_vec())
    }

    fn copy(&self, source: &Buffer, target: &Buffer) -> Result<()> {
        let region = vk::BufferCopy::default().size(source.size);
        // SAFETY: the command buffer is recording, and the buffers have the same size.
        self.execute(|commands| unsafe {
            self.device.raw.cmd_copy_buffer(commands, source.raw, target.raw, &[region])
        })
    }

    /// Records commands, runs them, and waits until their writes are visible to everything.
    fn execute(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        let (device, commands) = (&self.device.raw, [self.commands]);
        let barrier = [vk::MemoryBarrier2::default()
            .src_stage_mask(ALL_COMMANDS)
            .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
            .dst_stage_mask(ALL_COMMANDS | vk::PipelineStageFlags2::HOST)
            .dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)];
        // SAFETY: the queue is idle between calls, so the pool is not in use.
        unsafe {
            device.reset_command_pool(*self.pool, vk::CommandPoolResetFlags::empty())?;
            device.begin_command_buffer(self.commands, &vk::CommandBufferBeginInfo::default())?;
            record(self.commands);
            device.cmd_pipeline_barrier2(
                self.commands,
                &vk::DependencyInfo::default().memory_barriers(&barrier),
            );
            device.end_command_buffer(self.commands)?;
            let submit = vk::SubmitInfo::default().command_buffers(&commands);
            device.queue_submit(*self.device.queue.lock(), &[submit], vk::Fence::null())?;
            Ok(device.queue_wait_idle(*self.device.queue.lock())?)
        }
    }
}

/// A descriptor set of `buffers`, with its layout and pool.
fn describe(
    device: &Arc<Device>,
    buffers: &[Buffer],
) -> Result<(Owned<vk::DescriptorSetLayout>, Owned<vk::DescriptorPool>, vk::DescriptorSet)> {
    let count = buffers.len() as u32;
    let binding = vk::DescriptorSetLayoutBinding::default().descriptor_type(STORAGE).descriptor_count(1);
    let bindings: Vec<_> =
        (0..count).map(|at| binding.binding(at).stage_flags(vk::ShaderStageFlags::COMPUTE)).collect();
    let layout = device.set_layout(&bindings)?;
    let pool =
        device.descriptor_pool(1, &[vk::DescriptorPoolSize { ty: STORAGE, descriptor_count: count }])?;
    let set = device.descriptor_set(*pool, *layout)?;
    for (at, buffer) in (0..).zip(buffers) {
        let whole = [vk::DescriptorBufferInfo::default().buffer(buffer.raw).range(vk::WHOLE_SIZE)];
        let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(at).descriptor_type(STORAGE);
        // SAFETY: the set has this binding, and is not in use yet.
        unsafe { device.raw.update_descriptor_sets(&[write.buffer_info(&whole)], &[]) };
    }
    Ok((layout, pool, set))
}
