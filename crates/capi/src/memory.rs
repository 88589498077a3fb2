//! Guest memory.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Arc;

use puck_gpu::{Access, Gpu, GuestAddress, HostMemory, PageGuard, Protection};

use crate::arguments::{User, array, bytes_mut, coded, given};
use crate::gpu::on;
use crate::result::{Failure, call};
use crate::{PuckGpu, PuckResult};

/// What the guest's CPU may do to memory directly.
pub type PuckAccess = u32;
/// Reads and writes.
pub const PUCK_ACCESS_READ_WRITE: PuckAccess = 0;
/// Only reads.
pub const PUCK_ACCESS_READ: PuckAccess = 1;
/// Nothing.
pub const PUCK_ACCESS_NONE: PuckAccess = 2;

const ACCESSES: [Access; 3] = [Access::ReadWrite, Access::Read, Access::None];

/// What the guest may do to a range. Zero allows everything.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PuckProtection {
    /// The frontend's promise about its CPU. Puck does not look for writes that the CPU cannot make, nor keep
    /// up to date what it cannot read.
    pub cpu: PuckAccess,
    /// Whether the GPU's writes are dropped and reported.
    pub gpu_read_only: bool,
}

impl PuckProtection {
    fn convert(self) -> Result<Protection, Failure> {
        Ok(Protection { cpu: coded(&ACCESSES, self.cpu, "access")?, gpu_writes: !self.gpu_read_only })
    }
}

/// The frontend's own memory. Only `pointer` and `size` need be set. The callbacks come on any thread, and
/// must not call Puck.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PuckHostMemory {
    /// The first byte. The pages stay readable and writable here until they are released.
    pub pointer: *mut c_void,
    /// The size in bytes: whole 4 KiB pages.
    pub size: u64,
    /// What the guest may do to it.
    pub protection: PuckProtection,
    /// Optional: makes the guest CPU's view of these pages fault on any access but `allowed`. Those faults go
    /// to puck_forward_fault.
    pub guard: Option<extern "C" fn(user: *mut c_void, address: u64, size: u64, allowed: PuckAccess)>,
    /// Optional: called once, when Puck is done with all of the memory, even if it could not be mapped.
    pub release: Option<extern "C" fn(user: *mut c_void)>,
    /// What the callbacks are given.
    pub user: *mut c_void,
}

/// Both the owner and the guard of the memory, so that it is released after the last use of either.
struct Lender {
    guard: Option<extern "C" fn(*mut c_void, u64, u64, PuckAccess)>,
    release: Option<extern "C" fn(*mut c_void)>,
    user: User,
}

impl PageGuard for Lender {
    fn allow(&self, address: GuestAddress, size: u64, allowed: Access) {
        let code = ACCESSES.iter().take_while(|&&access| access != allowed).count() as PuckAccess;
        self.guard.inspect(|guard| guard(self.user.get(), address.get(), size, code));
    }
}

impl Drop for Lender {
    fn drop(&mut self) {
        self.release.inspect(|release| release(self.user.get()));
    }
}

/// Maps whole 4 KiB pages of zeroes that Puck owns. The CPU reaches them by puck_read and puck_write.
#[unsafe(no_mangle)]
pub extern "C" fn puck_map(gpu: Option<&PuckGpu>, address: u64, size: u64) -> PuckResult {
    on(gpu, |gpu| Ok(gpu.map(address.into(), size)?))
}

/// Maps the frontend's memory, which its CPU may go on using directly.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_map_host(
    gpu: Option<&PuckGpu>,
    address: u64,
    memory: Option<&PuckHostMemory>,
) -> PuckResult {
    // SAFETY: the caller vouches for it.
    unsafe { lend(gpu, address, memory, Gpu::map_host) }
}

/// The same for memory that holds only zeroes. Pages that only the GPU can write are then never touched.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_map_host_zeroed(
    gpu: Option<&PuckGpu>,
    address: u64,
    memory: Option<&PuckHostMemory>,
) -> PuckResult {
    // SAFETY: the caller vouches for it.
    unsafe { lend(gpu, address, memory, Gpu::map_host_zeroed) }
}

/// # Safety
/// The pages stay valid until the lender releases them.
unsafe fn lend(
    gpu: Option<&PuckGpu>,
    address: u64,
    memory: Option<&PuckHostMemory>,
    map: fn(&Gpu, GuestAddress, HostMemory) -> Result<(), puck_gpu::Error>,
) -> PuckResult {
    call(|| {
        let PuckHostMemory { pointer, size, protection, guard, release, user } = *given(memory, "memory")?;
        let lender = Arc::new(Lender { guard, release, user: User(user) });
        // SAFETY: the caller keeps the pages until the lender releases them.
        let memory =
            unsafe { HostMemory::new(given(NonNull::new(pointer.cast()), "pointer")?, size, lender.clone()) };
        let memory = if guard.is_some() { memory.with_guard(lender) } else { memory };
        Ok(map(&given(gpu, "gpu")?.gpu, address.into(), memory.with_protection(protection.convert()?))?)
    })
}

/// Unmaps whatever is mapped in a range of pages, after waiting for the work in flight that uses it.
#[unsafe(no_mangle)]
pub extern "C" fn puck_unmap(gpu: Option<&PuckGpu>, address: u64, size: u64) -> PuckResult {
    on(gpu, |gpu| Ok(gpu.unmap(address.into(), size)?))
}

/// Says what the guest may do to whole mapped pages: before the CPU gains a right, and after it loses one.
#[unsafe(no_mangle)]
pub extern "C" fn puck_protect(
    gpu: Option<&PuckGpu>,
    address: u64,
    size: u64,
    protection: PuckProtection,
) -> PuckResult {
    on(gpu, |gpu| Ok(gpu.protect(address.into(), size, protection.convert()?)?))
}

/// Says that a range's contents no longer matter. They become undefined.
#[unsafe(no_mangle)]
pub extern "C" fn puck_discard(gpu: Option<&PuckGpu>, address: u64, size: u64) -> PuckResult {
    on(gpu, |gpu| Ok(gpu.discard(address.into(), size)?))
}

/// Tells of an access that a guard stopped, and waits until the range holds the right bytes and allows it.
///
/// `retry` becomes false if the fault is not Puck's. The fault's handler may call this, unless the faulting
/// thread is within a call to Puck.
#[unsafe(no_mangle)]
pub extern "C" fn puck_forward_fault(
    gpu: Option<&PuckGpu>,
    address: u64,
    size: u64,
    access: PuckAccess,
    retry: Option<&mut MaybeUninit<bool>>,
) -> PuckResult {
    on(gpu, |gpu| {
        let retry = given(retry, "retry")?.write(false);
        *retry = gpu.forward_fault(address.into(), size, coded(&ACCESSES, access, "access")?)?;
        Ok(())
    })
}

/// Reads guest memory as the CPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_read(
    gpu: Option<&PuckGpu>,
    address: u64,
    bytes: *mut c_void,
    size: usize,
) -> PuckResult {
    // SAFETY: the caller has room for `size` bytes.
    on(gpu, |gpu| Ok(gpu.read(address.into(), unsafe { bytes_mut(bytes, size, "bytes") }?)?))
}

/// Writes guest memory as the CPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_write(
    gpu: Option<&PuckGpu>,
    address: u64,
    bytes: *const c_void,
    size: usize,
) -> PuckResult {
    // SAFETY: the caller has `size` bytes.
    on(gpu, |gpu| Ok(gpu.write(address.into(), unsafe { array(bytes.cast(), size, "bytes") }?)?))
}
