//! What Puck holds on the device, and what keeping it right has cost.

use std::sync::atomic::Ordering;

use crate::Vulkan;

/// What is held now, and totals of bytes since the GPU was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryReport {
    /// The Vulkan objects that Puck has now.
    pub objects: u64,
    /// The bytes of its buffers and images now. Imported guest memory is not among them.
    pub allocated: u64,
    /// The most that this has been.
    pub most_allocated: u64,
    /// Guest memory that the CPU looked through for changes.
    pub compared: u64,
    /// Guest memory that the CPU copied for the device.
    pub uploaded: u64,
    /// Copies on the device that were read back to guest memory.
    pub read_back: u64,
    /// Surfaces that were loaded into images.
    pub loaded: u64,
    /// Surfaces in whose images fast clears were filled in.
    pub cleared: u64,
    /// Images that were written back to their surfaces.
    pub written_back: u64,
}

impl Vulkan {
    /// What is held on the device, and the bytes that have been moved and compared.
    pub fn memory_report(&self) -> MemoryReport {
        let crate::Context { device, memory, .. } = &self.executor.context;
        MemoryReport {
            objects: device.objects.load(Ordering::Relaxed),
            allocated: device.allocated.load(Ordering::Relaxed),
            most_allocated: device.most_allocated.load(Ordering::Relaxed),
            compared: memory.digests.hashed() + memory.mirrors.compared,
            read_back: memory.mirrors.read_back,
            ..memory.traffic
        }
    }
}
