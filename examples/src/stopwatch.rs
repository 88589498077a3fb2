//! GPU time, from timestamps.

use std::time::Duration;

use anyhow::Result;
use ash::vk;

use crate::Gpu;

/// Measures one stretch of commands at a time.
pub struct Stopwatch<'a> {
    gpu: &'a Gpu,
    pool: vk::QueryPool,
    is_software: bool,
}

impl Gpu {
    /// Makes a stopwatch.
    pub fn stopwatch(&self) -> Result<Stopwatch<'_>> {
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        // SAFETY: the pool is new, and no pass is open.
        unsafe {
            let pool = self.device.create_query_pool(&info, None)?;
            self.device.cmd_reset_query_pool(self.commands, pool, 0, 2);
            let kind = self.instance.get_physical_device_properties(self.physical).device_type;
            Ok(Stopwatch { gpu: self, pool, is_software: kind == vk::PhysicalDeviceType::CPU })
        }
    }
}

impl Stopwatch<'_> {
    /// Times the commands that `record` adds.
    pub fn around(&self, record: impl FnOnce()) {
        let (Gpu { device, commands, .. }, stage) = (self.gpu, vk::PipelineStageFlags2::ALL_COMMANDS);
        // SAFETY: the command buffer is recording, and the queries have been reset.
        let stamp = |query| unsafe { device.cmd_write_timestamp2(*commands, stage, self.pool, query) };
        stamp(0);
        // Lavapipe queues a timestamp for its rasteriser, which starts once the vertex stages of later draws have run.
        if self.is_software {
            self.gpu.barrier();
        }
        record();
        stamp(1);
    }

    /// The time, once [`Gpu::finish`] has returned. The stopwatch can then be used again.
    pub fn take(&self) -> Result<Duration> {
        let (Gpu { instance, physical, device, commands, .. }, mut ticks) = (self.gpu, [0u64; 2]);
        // SAFETY: the pool has two queries, and no pass is open.
        let period = unsafe {
            device.get_query_pool_results(self.pool, 0, &mut ticks, vk::QueryResultFlags::TYPE_64)?;
            device.cmd_reset_query_pool(*commands, self.pool, 0, 2);
            instance.get_physical_device_properties(*physical).limits.timestamp_period
        };
        Ok(Duration::from_nanos((ticks[1].saturating_sub(ticks[0]) as f64 * f64::from(period)) as u64))
    }
}
