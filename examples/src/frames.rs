//! Frames in flight: the CPU records one while the GPU draws the one before.

use anyhow::Result;
use ash::vk;

use crate::Gpu;

/// How many frames may be unfinished, with the one that is being recorded.
pub const FRAMES_IN_FLIGHT: usize = 2;

/// A second command buffer, which takes turns with the device's own.
pub struct Frames {
    other: vk::CommandBuffer,
    /// The fence of the buffer that is recording, and that of the other.
    fences: [vk::Fence; FRAMES_IN_FLIGHT],
}

impl Frames {
    /// Starts with nothing in flight.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let signalled = vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::SIGNALED);
        // SAFETY: the device is alive.
        let fence = || unsafe { gpu.device.create_fence(&signalled, None) };
        Ok(Self { other: crate::device::command_buffer(&gpu.device)?, fences: [fence()?, fence()?] })
    }

    /// Submits what was recorded, and waits for the frame before it.
    pub fn submit(&mut self, gpu: &mut Gpu) -> Result<()> {
        // SAFETY: each command buffer is begun, and its fence reset, only after that fence was waited for.
        unsafe {
            gpu.device.reset_fences(&self.fences[..1])?;
            gpu.submit(self.fences[0])?;
            std::mem::swap(&mut gpu.commands, &mut self.other);
            self.fences.reverse();
            gpu.device.wait_for_fences(&self.fences[..1], true, u64::MAX)?;
            Ok(gpu.device.begin_command_buffer(gpu.commands, &Default::default())?)
        }
    }
}
