//! What a frontend can tell Puck about its CPU, to get the same results faster.

use std::thread;

use crate::gpu::STACK_BYTES;
use crate::{Access, Error, Gpu, GuestAddress, MemoryReport, Protection};

impl Gpu {
    /// Says what the guest's CPU and GPU may do to whole mapped pages from now on.
    ///
    /// Call it before the CPU gains a right, and after it has lost one. When it returns, all that finished
    /// work wrote there is in guest memory.
    pub fn protect(&self, address: GuestAddress, size: u64, protection: Protection) -> Result<(), Error> {
        self.with_engine(|engine| engine.protect(address, size, protection))
    }

    /// Says that a range's contents no longer matter, as before it is freed. They become undefined, and
    /// Puck need not write back what it has drawn there.
    pub fn discard(&self, address: GuestAddress, size: u64) -> Result<(), Error> {
        self.engine()?.discard(address, size)
    }

    /// What Puck holds on the device, and the bytes that it has moved and compared to keep its copies right.
    pub fn memory_report(&self) -> Result<MemoryReport, Error> {
        Ok(self.engine()?.memory_report())
    }

    /// Tells of an access that a [`PageGuard`](crate::PageGuard) stopped, or that the CPU is about to make,
    /// and waits until the range holds the right bytes and its pages allow the access.
    ///
    /// Returns `false` if the fault is not Puck's: the memory has no guard, or its protection forbids the
    /// access. A handler of the fault's signal or exception may call this, with 64 KiB of stack. The
    /// faulting thread must not be within a call to Puck, so pass Puck no buffer that lies in guarded pages.
    pub fn forward_fault(&self, address: GuestAddress, size: u64, access: Access) -> Result<bool, Error> {
        if access == Access::ReadWrite && self.guards.allow_writes(address, size) {
            return Ok(true);
        }
        // Writing an image back may run the host driver's compiler.
        thread::scope(|scope| {
            let resolve = || self.with_engine(|engine| engine.resolve_fault(address, size, access));
            let resolver = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, resolve);
            resolver.ok().and_then(|resolver| resolver.join().ok()).unwrap_or(Err(Error::Stopped))
        })
    }
}
