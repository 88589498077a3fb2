//! Compute work that runs ahead of the open render pass, so that it does not end the pass.
//!
//! A batch is a list of command buffers. The one before the pass's own stays open for such work, and the barrier
//! that every pass begins with parts the two.

use ash::vk;

use super::{Recorder, Ticket};
use crate::Result;

/// Tells one such command buffer from all others: its batch, and its place in that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct AheadNumber(Ticket, usize);

/// The command buffer before the pass's own.
#[derive(Clone, Copy)]
pub(crate) struct Ahead {
    number: AheadNumber,
    commands: vk::CommandBuffer,
    pipeline: vk::Pipeline,
}

impl Recorder {
    /// Whether the next work ahead may overlap the last, and the draws since that.
    pub fn is_ahead_open(&self) -> bool {
        self.ahead_number().is_some()
    }

    /// Where it would then go.
    #[inline]
    pub fn ahead_number(&self) -> Option<AheadNumber> {
        self.ahead.filter(|_| !self.barrier_due).map(|ahead| ahead.number)
    }

    /// Counts work that was added to commands which had been recorded.
    #[inline]
    pub fn count_ahead(&mut self, commands: u32) {
        self.length += commands;
    }

    /// The command buffer, with a compute pipeline bound, for a dispatch that precedes the next draw and
    /// follows all that a barrier parts it from.
    pub fn ahead_of_pass(&mut self, pipeline: vk::Pipeline) -> Result<vk::CommandBuffer> {
        let Ahead { number, commands, pipeline: bound } = match self.ahead.filter(|_| !self.barrier_due) {
            Some(ahead) => ahead,
            None => self.split()?,
        };
        if bound != pipeline {
            // SAFETY: the command buffer is recording outside a pass.
            unsafe { self.device.raw.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline) };
        }
        self.length += 1;
        self.ahead = Some(Ahead { number, commands, pipeline });
        Ok(commands)
    }

    /// Opens `ahead` to work. Ordered steps of the same batch may have come since its split, which follow that work.
    pub fn go_ahead(&mut self, ahead: Ahead) -> AheadNumber {
        (self.ahead, self.barrier_due) = (Some(ahead), false);
        ahead.number
    }

    /// Sets aside a command buffer that follows all work so far, and precedes all that is recorded from now on.
    #[cold]
    pub fn split(&mut self) -> Result<Ahead> {
        self.barrier();
        let commands = self.outside_pass()?;
        self.open.iter_mut().try_for_each(|batch| batch.begin_next(&self.device))?;
        let number = AheadNumber(self.next(), self.open.as_ref().map_or(0, |batch| batch.begun));
        Ok(Ahead { number, commands, pipeline: vk::Pipeline::null() })
    }
}
