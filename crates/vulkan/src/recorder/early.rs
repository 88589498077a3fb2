//! Uploads that run before the rest of their batch, so that they end no render pass.

use ash::vk;

use super::Recorder;
use crate::{Result, Span};

/// The copies that a batch begins with, and a command buffer for them.
pub(super) struct Early {
    commands: vk::CommandBuffer,
    copies: Vec<(Span, Span, u64)>,
}

impl Early {
    pub fn new(commands: vk::CommandBuffer) -> Self {
        Self { commands, copies: Vec::new() }
    }
}

impl Recorder {
    /// Writes bytes of the CPU's after all earlier batches, and before all of the open one. No two such
    /// writes of a batch may overlap.
    pub fn write_early(&mut self, to: Span, bytes: &[u8]) -> Result<()> {
        let from = self.transient.upload(bytes)?;
        self.commands()?;
        self.open.iter_mut().for_each(|batch| batch.early.copies.push((from, to, bytes.len() as u64)));
        Ok(())
    }

    /// The command buffer to submit first, if there are any copies.
    pub(super) fn record_early(&self, early: &mut Early) -> Result<Option<vk::CommandBuffer>> {
        if early.copies.is_empty() {
            return Ok(None);
        }
        let (device, commands) = (&self.device.raw, early.commands);
        let access = vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE;
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the command buffer is new or was reset with its pool, and spans lie within their buffers.
        unsafe {
            device.begin_command_buffer(commands, &info)?;
            self.record_barrier(commands, vk::PipelineStageFlags2::ALL_COMMANDS, access);
            for (from, to, size) in early.copies.drain(..) {
                let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size };
                device.cmd_copy_buffer(commands, from.buffer, to.buffer, &[region]);
            }
            self.record_barrier(commands, vk::PipelineStageFlags2::ALL_COMMANDS, access);
            device.end_command_buffer(commands)?;
        }
        Ok(Some(commands))
    }
}
