//! Submissions and their fences.

use std::ffi::c_void;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::NonNull;
use std::time::Duration;

use puck_gpu::{CommandBuffer, Fence, Queue};

use crate::arguments::{User, array, given};
use crate::gpu::on;
use crate::result::{Failure, call, release};
use crate::{PuckGpu, PuckResult};

/// A hardware queue. Each has its own registers, and runs its submissions in order.
pub type PuckQueue = u32;
/// The queue that can draw.
pub const PUCK_QUEUE_GRAPHICS: PuckQueue = 0;
/// The first of 256 compute queues: add the index of the one that is meant.
pub const PUCK_QUEUE_COMPUTE: PuckQueue = 1;

/// A timeout that never runs out.
pub const PUCK_FOREVER: u64 = 0xffff_ffff_ffff_ffff;

/// A wait with no end needs no timer.
#[inline]
pub(crate) fn timeout(nanoseconds: u64) -> Duration {
    if nanoseconds == PUCK_FOREVER { Duration::MAX } else { Duration::from_nanos(nanoseconds) }
}

#[inline]
fn to_queue(code: PuckQueue) -> Result<Queue, Failure> {
    let Some(index) = code.checked_sub(PUCK_QUEUE_COMPUTE) else { return Ok(Queue::Graphics) };
    u8::try_from(index)
        .map(Queue::Compute)
        .map_err(|_| Failure::argument(format_args!("queue {code} does not exist")))
}

pub(crate) fn queue_code(queue: Queue) -> PuckQueue {
    match queue {
        Queue::Graphics => PUCK_QUEUE_GRAPHICS,
        Queue::Compute(index) => PUCK_QUEUE_COMPUTE + u32::from(index),
    }
}

/// Commands in guest memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PuckCommandBuffer {
    /// The address of the first packet.
    pub address: u64,
    /// The length.
    pub dwords: u32,
}

/// Tells when a submission is done and all that it wrote is in guest memory. It may outlive its GPU.
pub struct PuckFence(());

/// A handle is the fence itself, so that a submission allocates no more than it does in Rust.
#[inline]
pub(crate) fn fence_handle(fence: Fence) -> *mut PuckFence {
    // SAFETY: a fence has the layout of a pointer.
    unsafe { std::mem::transmute::<Fence, *mut PuckFence>(fence) }
}

#[inline]
unsafe fn borrow(handle: *const PuckFence) -> Option<ManuallyDrop<Fence>> {
    // SAFETY: the caller's handle came from `fence_handle`, and has not been released.
    NonNull::new(handle.cast_mut())
        .map(|handle| unsafe { std::mem::transmute::<NonNull<PuckFence>, _>(handle) })
}

/// Queues command buffers, to run in order. This never blocks; a failed device fails the fence.
///
/// `fence` is optional. What is stored there goes to puck_fence_release in the end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_submit(
    gpu: Option<&PuckGpu>,
    queue: PuckQueue,
    buffers: *const PuckCommandBuffer,
    count: usize,
    fence: Option<&mut MaybeUninit<*mut PuckFence>>,
) -> PuckResult {
    let out = fence.map(|fence| fence.write(std::ptr::null_mut()));
    on(gpu, |gpu| {
        let convert = |buffer: &PuckCommandBuffer| CommandBuffer {
            address: buffer.address.into(),
            dwords: buffer.dwords,
        };
        // SAFETY: the caller has `count` buffers.
        let buffers = unsafe { array(buffers, count, "buffers") }?.iter().map(convert).collect();
        let fence = gpu.submit_owned(to_queue(queue)?, buffers);
        if let Some(out) = out {
            *out = fence_handle(fence);
        }
        Ok(())
    })
}

/// Resets a queue's registers and other state, once its submissions so far have run. This never blocks.
#[unsafe(no_mangle)]
pub extern "C" fn puck_reset_queue(gpu: Option<&PuckGpu>, queue: PuckQueue) -> PuckResult {
    on(gpu, |gpu| to_queue(queue).map(|queue| gpu.reset_queue(queue)))
}

/// Waits for all submitted work that can finish. The optional `stalled` counts the queues that wait for the CPU.
#[unsafe(no_mangle)]
pub extern "C" fn puck_wait_idle(
    gpu: Option<&PuckGpu>,
    stalled: Option<&mut MaybeUninit<usize>>,
) -> PuckResult {
    on(gpu, |gpu| {
        let stalls = gpu.wait_idle()?;
        if let Some(stalled) = stalled {
            stalled.write(stalls.len());
        }
        Ok(())
    })
}

/// Waits for all submitted work. A submission that waits for the CPU is dropped from there on, with a fault.
#[unsafe(no_mangle)]
pub extern "C" fn puck_finish(gpu: Option<&PuckGpu>) -> PuckResult {
    on(gpu, |gpu| Ok(gpu.finish()?))
}

/// Waits until the submission is done, or returns PUCK_TIMEOUT after `nanoseconds`. Zero polls.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_fence_wait(fence: *const PuckFence, nanoseconds: u64) -> PuckResult {
    call(|| {
        // SAFETY: the caller's handle is live or null.
        let is_done = given(unsafe { borrow(fence) }, "fence")?.wait_timeout(timeout(nanoseconds))?;
        if is_done { Ok(()) } else { Err(Failure(PuckResult::PuckTimeout)) }
    })
}

/// Calls `done` once the submission has ended: on the GPU's thread, or here if it already has.
///
/// The callback may use the GPU, but must not wait for it. The fence may be released before then.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_fence_on_complete(
    fence: *const PuckFence,
    done: Option<extern "C" fn(user: *mut c_void, result: PuckResult)>,
    user: *mut c_void,
) -> PuckResult {
    call(|| {
        // SAFETY: the caller's handle is live or null.
        let (fence, done, user) =
            (given(unsafe { borrow(fence) }, "fence")?, given(done, "done")?, User(user));
        fence.on_complete(move |outcome| done(user.get(), call(|| Ok(outcome?))));
        Ok(())
    })
}

/// Lets go of a fence. Its submission goes on. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_fence_release(fence: *mut PuckFence) {
    // SAFETY: the caller's handle is live or null, and is not used again.
    release(unsafe { borrow(fence) }.map(ManuallyDrop::into_inner));
}
