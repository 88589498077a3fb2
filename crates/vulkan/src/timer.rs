//! The GPU time of a stretch of commands.

use std::time::Duration;

use ash::vk;

use crate::{Context, Owned, Result};

/// A pair of timestamps. The GPU must be done with it when it is dropped.
pub(crate) struct Timer(Owned<vk::QueryPool>);

impl Timer {
    /// A timer that has not been started.
    pub fn new(context: &Context) -> Result<Self> {
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        // SAFETY: `info` is valid, and the new pool has no other owner.
        Ok(Self(unsafe { context.device.own(context.device.raw.create_query_pool(&info, None)?) }))
    }

    pub fn start(&self, context: &mut Context) -> Result<()> {
        let commands = context.commands()?;
        // SAFETY: the command buffer is recording outside a pass.
        unsafe { context.device.raw.cmd_reset_query_pool(commands, *self.0, 0, 2) };
        self.write(context, 0)
    }

    pub fn stop(&self, context: &mut Context) -> Result<()> {
        self.write(context, 1)
    }

    /// The timestamp waits for all earlier commands by itself.
    fn write(&self, context: &mut Context, query: u32) -> Result<()> {
        let (commands, stage) = (context.recorder.outside_pass()?, vk::PipelineStageFlags2::ALL_COMMANDS);
        // SAFETY: the command buffer is recording, and the query has been reset.
        unsafe { context.device.raw.cmd_write_timestamp2(commands, stage, *self.0, query) };
        Ok(())
    }

    /// The time from start to stop, both of which must have run.
    pub fn elapsed(&self, context: &Context) -> Result<Duration> {
        let (device, mut ticks) = (&context.device, [0u64; 2]);
        // SAFETY: the pool has two queries, of 64 bits each.
        unsafe { device.raw.get_query_pool_results(*self.0, 0, &mut ticks, vk::QueryResultFlags::TYPE_64) }?;
        let period = f64::from(device.properties.limits.timestamp_period);
        Ok(Duration::from_nanos((ticks[1].saturating_sub(ticks[0]) as f64 * period) as u64))
    }
}
