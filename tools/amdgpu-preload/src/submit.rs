//! amdgpu's ioctls that submit work and wait for it. Layouts are `amdgpu_drm.h`'s.

use puck_amdgpu_protocol::{Handle, Point, Request, Sequence, Submission, SyncRequest, Target, Until};
use rustix::io::{Errno, Result};

use crate::device::Device;
use crate::drm::{new_sync, submitted, sync, sync_file, whole};
use crate::user::UserPointer;

#[repr(C)]
pub struct Submit {
    /// The context and the buffer list on the way in, the sequence number on the way out.
    context_then_sequence: u64,
    chunk_count: u32,
    _flags: u32,
    chunks: UserPointer<UserPointer<Chunk>>,
}

#[repr(C)]
struct Chunk {
    kind: u32,
    dwords: u32,
    data: UserPointer<u32>,
}

impl Chunk {
    fn items<T>(&self) -> impl Iterator<Item = T> + use<T> {
        self.data.cast::<T>().read(self.dwords / (size_of::<T>() / 4) as u32)
    }
}

#[repr(C)]
struct CommandBuffer {
    _padding: u32,
    _flags: u32,
    address: u64,
    bytes: u32,
    engine: u32,
    _instance: u32,
    _ring: u32,
}

#[repr(C)]
struct Dependency {
    engine: u32,
    _instance: u32,
    _ring: u32,
    _context: Handle,
    sequence: u64,
}

#[repr(C)]
struct TimelinePoint {
    handle: Handle,
    flags: u32,
    value: u64,
}

impl TimelinePoint {
    fn point(&self) -> Point {
        Point { handle: self.handle, value: self.value }
    }
}

fn sequence(engine: u32, number: u64) -> Target {
    Target::Sequence(Sequence { engine, number })
}

pub fn submit(device: Device, submit: &mut Submit) -> Result<()> {
    let mut submission =
        Submission { context: submit.context_then_sequence as Handle, ..Submission::default() };
    for chunk in submit.chunks.read(submit.chunk_count).flat_map(|chunk| chunk.read(1)) {
        add_chunk(device, &mut submission, &chunk)?;
    }
    submit.context_then_sequence = device.call_for_number(Request::Submit(submission))?;
    Ok(())
}

fn add_chunk(device: Device, submission: &mut Submission, chunk: &Chunk) -> Result<()> {
    const COMMAND_BUFFER: u32 = 1;
    const USER_FENCE: u32 = 2;
    const DEPENDENCIES: u32 = 3;
    const SYNC_IN: u32 = 4;
    const SYNC_OUT: u32 = 5;
    const BUFFER_LIST: u32 = 6;
    const SCHEDULED_DEPENDENCIES: u32 = 7;
    const TIMELINE_WAIT: u32 = 8;
    const TIMELINE_SIGNAL: u32 = 9;
    match chunk.kind {
        COMMAND_BUFFER => {
            let buffer = chunk.items::<CommandBuffer>().next().ok_or(Errno::INVAL)?;
            // One submission for several engines at once is a gang, which Mesa uses for task shaders.
            if !submission.buffers.is_empty() && submission.engine != buffer.engine {
                return Err(Errno::OPNOTSUPP);
            }
            submission.engine = buffer.engine;
            submission.buffers.push((buffer.address, buffer.bytes));
        }
        USER_FENCE => submission.user_fence = chunk.items::<[u32; 2]>().next().map(Into::into),
        DEPENDENCIES => {
            submission.after.extend(chunk.items().map(|on: Dependency| sequence(on.engine, on.sequence)))
        }
        SYNC_IN => submission.after.extend(chunk.items().map(whole).map(Target::Point)),
        SYNC_OUT => submission.signals.extend(chunk.items().map(whole)),
        TIMELINE_WAIT => {
            for wait in chunk.items::<TimelinePoint>() {
                submission.after.push(submitted(device, wait.point(), wait.flags)?);
            }
        }
        TIMELINE_SIGNAL => {
            submission.signals.extend(chunk.items().map(|signal: TimelinePoint| signal.point()))
        }
        // Every buffer is resident, and submissions start in the order in which they came.
        BUFFER_LIST | SCHEDULED_DEPENDENCIES => {}
        _ => return Err(Errno::INVAL),
    }
    Ok(())
}

fn is_busy(device: Device, target: Target, deadline: u64) -> Result<u64> {
    Ok(device.wait(vec![target], true, Until::Signalled, deadline)?.is_none().into())
}

pub fn wait_buffer(device: Device, [handle_then_busy, deadline]: &mut [u64; 2]) -> Result<()> {
    *handle_then_busy = is_busy(device, Target::Buffer(*handle_then_busy as Handle), *deadline)?;
    Ok(())
}

#[repr(C)]
pub struct WaitSubmission {
    sequence_then_busy: u64,
    deadline: u64,
    engine: u32,
}

pub fn wait_submission(device: Device, wait: &mut WaitSubmission) -> Result<()> {
    wait.sequence_then_busy = is_busy(device, sequence(wait.engine, wait.sequence_then_busy), wait.deadline)?;
    Ok(())
}

#[repr(C)]
struct Fence {
    context_then_result: u32,
    engine: u32,
    _instance: u32,
    _ring: u32,
    sequence: u64,
}

#[repr(C)]
pub union WaitSubmissions {
    request: WaitList,
    signalled_and_first: [u32; 2],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct WaitList {
    fences: UserPointer<Fence>,
    count: u32,
    all: u32,
    deadline: u64,
}

pub fn wait_submissions(device: Device, wait: &mut WaitSubmissions) -> Result<()> {
    // SAFETY: the union holds the request on the way in.
    let list = unsafe { wait.request };
    let targets = list.fences.read(list.count).map(|fence| sequence(fence.engine, fence.sequence)).collect();
    let reached = device.wait(targets, list.all != 0, Until::Signalled, list.deadline)?;
    wait.signalled_and_first = [reached.is_some().into(), reached.unwrap_or(u32::MAX)];
    Ok(())
}

#[repr(C)]
pub struct FenceToHandle {
    fence: Fence,
    what: u32,
}

pub fn fence_to_handle(device: Device, request: &mut FenceToHandle) -> Result<()> {
    const SYNC_OBJECT: u32 = 0;
    const SYNC_OBJECT_FILE: u32 = 1;
    const SYNC_FILE: u32 = 2;
    let target = sequence(request.fence.engine, request.fence.sequence);
    let new_object = || {
        let handle = new_sync(device)?;
        sync(device, SyncRequest::Transfer(target, whole(handle))).map(|()| handle)
    };
    request.fence.context_then_result = match request.what {
        SYNC_OBJECT => new_object()?,
        SYNC_OBJECT_FILE => {
            let handle = new_object()?;
            let file = sync_file(device, SyncRequest::Export(handle));
            sync(device, SyncRequest::Destroy(handle))?;
            file? as u32
        }
        SYNC_FILE => sync_file(device, SyncRequest::ExportFence(target))? as u32,
        _ => return Err(Errno::INVAL),
    };
    Ok(())
}
