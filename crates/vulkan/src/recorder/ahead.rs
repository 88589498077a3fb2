//! Compute work that runs ahead of the open render pass, so that it does not end the pass.
//!
//! A batch is a list of command buffers. The one before the pass's own stays open for such work, and the barrier
//! that every pass begins with parts the two.

use ash::vk;

use super::Recorder;
use crate::Result;

/// The command buffer before the pass's own.
#[derive(Clone, Copy)]
pub(super) struct Ahead {
    commands: vk::CommandBuffer,
    pipeline: vk::Pipeline,
}

impl Recorder {
    /// Whether the next work ahead may overlap the last, and the draws since that.
    pub fn is_ahead_open(&self) -> bool {
        self.ahead.is_some() && !self.barrier_due
    }

    /// The command buffer, with a compute pipeline bound, for a dispatch that precedes the next draw and
    /// follows all that a barrier parts it from.
    pub fn ahead_of_pass(&mut self, pipeline: vk::Pipeline) -> Result<vk::CommandBuffer> {
        let Ahead { commands, pipeline: bound } = match self.ahead.filter(|_| !self.barrier_due) {
            Some(ahead) => ahead,
            None => self.split()?,
        };
        if bound != pipeline {
            // SAFETY: the command buffer is recording outside a pass.
            unsafe { self.device.raw.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline) };
        }
        self.length += 1;
        self.ahead = Some(Ahead { commands, pipeline });
        Ok(commands)
    }

    #[cold]
    fn split(&mut self) -> Result<Ahead> {
        self.barrier();
        let commands = self.outside_pass()?;
        self.open.iter_mut().try_for_each(|batch| batch.begin_next(&self.device))?;
        Ok(Ahead { commands, pipeline: vk::Pipeline::null() })
    }
}
