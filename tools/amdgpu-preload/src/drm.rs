//! The ioctls that all DRM drivers share, and the dispatch of every ioctl. Layouts are `drm.h`'s.

use std::ffi::{c_ulong, c_void};
use std::os::fd::{IntoRawFd, OwnedFd};

use puck_amdgpu_protocol::{BufferRequest, Handle, Point, Reply, Request, SyncRequest, Target, Until};
use rustix::io::{Errno, Result};

use crate::device::{Device, NANOSECONDS, borrow, call_with_files, now, number};
use crate::user::UserPointer;
use crate::{amdgpu, submit};

pub fn is_drm_request(request: c_ulong) -> bool {
    (request >> 8) as u8 == b'd'
}

/// Serves one ioctl. `argument` must point to what `request` calls for.
pub unsafe fn ioctl(device: Device, request: c_ulong, argument: *mut c_void) -> Result<()> {
    macro_rules! dispatch {
        ($($number:literal => $handler:path,)*) => {
            match request as u8 {
                // SAFETY: the caller passes the argument of this request.
                $($number => unsafe { with_argument(request, argument, |argument| $handler(device, argument)) },)*
                _ => Err(Errno::INVAL),
            }
        };
    }
    dispatch! {
        0x00 => version,
        0x09 => close_buffer,
        0x0c => capability,
        0x2d => export_buffer,
        0x2e => import_buffer,
        0x40 => amdgpu::create_buffer,
        0x41 => amdgpu::map_offset,
        0x42 => amdgpu::context,
        0x43 => amdgpu::buffer_list,
        0x44 => submit::submit,
        0x45 => amdgpu::info,
        0x46 => amdgpu::metadata,
        0x47 => submit::wait_buffer,
        0x48 => amdgpu::map,
        0x49 => submit::wait_submission,
        0x50 => amdgpu::describe_buffer,
        0x51 => amdgpu::user_memory,
        0x52 => submit::wait_submissions,
        0x53 => amdgpu::reserve_vmid,
        0x54 => submit::fence_to_handle,
        0xbf => create_sync,
        0xc0 => destroy_sync,
        0xc1 => export_sync,
        0xc2 => import_sync,
        0xc3 => wait,
        0xc4 => reset,
        0xc5 => signal,
        0xca => wait_timeline,
        0xcb => query,
        0xcc => transfer,
        0xcd => signal_timeline,
    }
}

/// Does as the kernel does: the structure is zero-extended or cut to the size that `request` gives,
/// and goes back to the caller if `request` says so.
pub unsafe fn with_argument<T>(
    request: c_ulong,
    argument: *mut c_void,
    handler: impl FnOnce(&mut T) -> Result<()>,
) -> Result<()> {
    const COPIES_OUT: c_ulong = 1 << 31;
    let size = size_of::<T>().min((request >> 16) as usize & 0x3fff);
    if argument.is_null() {
        return Err(Errno::FAULT);
    }
    // SAFETY: every argument type is made of integers, and the caller passes `size` bytes or more.
    unsafe {
        let mut value: T = std::mem::zeroed();
        (&raw mut value).cast::<u8>().copy_from(argument.cast(), size);
        handler(&mut value)?;
        if request & COPIES_OUT != 0 {
            (&raw const value).cast::<u8>().copy_to(argument.cast(), size);
        }
    }
    Ok(())
}

#[repr(C)]
struct Version {
    numbers: [i32; 3],
    texts: [Text; 3],
}

#[repr(C)]
struct Text {
    length: usize,
    bytes: UserPointer<u8>,
}

fn version(_: Device, version: &mut Version) -> Result<()> {
    version.numbers = [3, 49, 0];
    for (field, text) in version.texts.iter_mut().zip(["amdgpu", "0", "Puck"]) {
        field.bytes.write(field.length, text.bytes());
        field.length = text.len();
    }
    Ok(())
}

fn capability(_: Device, [capability, value]: &mut [u64; 2]) -> Result<()> {
    const PRIME: u64 = 0x05;
    const TIMESTAMP_MONOTONIC: u64 = 0x06;
    const SYNCOBJ: u64 = 0x13;
    const SYNCOBJ_TIMELINE: u64 = 0x14;
    const IMPORT_AND_EXPORT: u64 = 3;
    *value = match *capability {
        PRIME => IMPORT_AND_EXPORT,
        TIMESTAMP_MONOTONIC | SYNCOBJ | SYNCOBJ_TIMELINE => 1,
        _ => return Err(Errno::OPNOTSUPP),
    };
    Ok(())
}

fn close_buffer(device: Device, handle: &mut Handle) -> Result<()> {
    device.call(Request::Buffer(BufferRequest::Close(*handle))).map(drop)
}

/// `drm_prime_handle`, and the start of `drm_syncobj_handle`.
#[repr(C)]
struct Shared {
    handle: Handle,
    flags: u32,
    file: i32,
}

fn export_buffer(device: Device, shared: &mut Shared) -> Result<()> {
    let file = device.call_for_file(Request::Buffer(BufferRequest::Export(shared.handle)))?;
    if shared.flags & libc::O_CLOEXEC as u32 == 0 {
        rustix::io::fcntl_setfd(&file, rustix::io::FdFlags::empty())?;
    }
    shared.file = file.into_raw_fd();
    Ok(())
}

fn import_buffer(device: Device, shared: &mut Shared) -> Result<()> {
    shared.handle =
        number(device.call_with_file(Request::Buffer(BufferRequest::Import), shared.file)?)? as Handle;
    Ok(())
}

/// The whole of a sync object, as the calls without timelines mean it.
pub fn whole(handle: Handle) -> Point {
    Point { handle, value: 0 }
}

pub fn sync(device: Device, request: SyncRequest) -> Result<()> {
    device.call(Request::Sync(request)).map(drop)
}

pub fn new_sync(device: Device) -> Result<Handle> {
    Ok(device.call_for_number(Request::Sync(SyncRequest::Create))? as Handle)
}

pub fn sync_file(device: Device, request: SyncRequest) -> Result<i32> {
    device.call_for_file(Request::Sync(request)).map(OwnedFd::into_raw_fd)
}

fn create_sync(device: Device, [handle, flags]: &mut [u32; 2]) -> Result<()> {
    const SIGNALED: u32 = 1;
    *handle = new_sync(device)?;
    if *flags & SIGNALED != 0 {
        sync(device, SyncRequest::Signal(vec![whole(*handle)]))?;
    }
    Ok(())
}

fn destroy_sync(device: Device, handle: &mut Handle) -> Result<()> {
    sync(device, SyncRequest::Destroy(*handle))
}

/// The descriptor stands for the object's fence, not for the object.
const SYNC_FILE: u32 = 1;

fn export_sync(device: Device, shared: &mut Shared) -> Result<()> {
    let request = match shared.flags & SYNC_FILE {
        0 => SyncRequest::Export(shared.handle),
        _ => SyncRequest::ExportFence(Target::Point(whole(shared.handle))),
    };
    shared.file = sync_file(device, request)?;
    Ok(())
}

fn import_sync(device: Device, shared: &mut Shared) -> Result<()> {
    if shared.flags & SYNC_FILE != 0 {
        return device
            .call_with_file(Request::Sync(SyncRequest::ImportFence(shared.handle)), shared.file)
            .map(drop);
    }
    shared.handle =
        number(device.call_with_file(Request::Sync(SyncRequest::Import), shared.file)?)? as Handle;
    Ok(())
}

/// `SYNC_IOC_MERGE`, an ioctl on a sync file.
pub const MERGE_SYNC_FILES: u32 = 0xc030_3e03;

#[repr(C)]
pub struct Merge {
    _name: [u8; 32],
    other: i32,
    merged: i32,
}

pub fn merge(file: i32, merge: &mut Merge) -> Result<()> {
    let files = [borrow(file)?, borrow(merge.other)?];
    merge.merged = call_with_files(Request::Sync(SyncRequest::MergeFences), &files)?.into_raw_fd();
    Ok(())
}

const WAIT_ALL: u32 = 1;
const WAIT_FOR_SUBMIT: u32 = 2;
const WAIT_AVAILABLE: u32 = 4;

/// The end of both `drm_syncobj_wait` and `drm_syncobj_timeline_wait`.
#[repr(C)]
struct WaitOptions {
    deadline: i64,
    count: u32,
    flags: u32,
    first_signalled: u32,
}

impl WaitOptions {
    fn wait(&mut self, device: Device, points: impl IntoIterator<Item = Point>) -> Result<()> {
        let until = match (self.flags & WAIT_AVAILABLE, self.flags & WAIT_FOR_SUBMIT) {
            (0, 0) => Until::Signalled,
            (0, _) => Until::SubmittedAndSignalled,
            _ => Until::Submitted,
        };
        let targets = points.into_iter().map(Target::Point).collect();
        let reached = device.wait(targets, self.flags & WAIT_ALL != 0, until, self.deadline.max(0) as u64)?;
        self.first_signalled = reached.ok_or(Errno::TIME)?;
        Ok(())
    }
}

#[repr(C)]
struct BinaryWait(UserPointer<Handle>, WaitOptions);

fn wait(device: Device, BinaryWait(handles, options): &mut BinaryWait) -> Result<()> {
    options.wait(device, handles.read(options.count).map(whole))
}

/// Handles, and a timeline point for each; with no points, each is 0.
#[repr(C)]
struct Points {
    handles: UserPointer<Handle>,
    values: UserPointer<u64>,
}

impl Points {
    fn read(&self, count: u32) -> Vec<Point> {
        let values = self.values.read(count).chain(std::iter::repeat(0));
        self.handles.read(count).zip(values).map(|(handle, value)| Point { handle, value }).collect()
    }
}

#[repr(C)]
struct TimelineWait(Points, WaitOptions);

fn wait_timeline(device: Device, TimelineWait(points, options): &mut TimelineWait) -> Result<()> {
    options.wait(device, points.read(options.count))
}

#[repr(C)]
struct Array {
    handles: UserPointer<Handle>,
    count: u32,
}

fn reset(device: Device, array: &mut Array) -> Result<()> {
    sync(device, SyncRequest::Reset(array.handles.read(array.count).collect()))
}

fn signal(device: Device, array: &mut Array) -> Result<()> {
    sync(device, SyncRequest::Signal(array.handles.read(array.count).map(whole).collect()))
}

#[repr(C)]
struct TimelineArray {
    points: Points,
    count: u32,
    flags: u32,
}

fn signal_timeline(device: Device, array: &mut TimelineArray) -> Result<()> {
    sync(device, SyncRequest::Signal(array.points.read(array.count)))
}

fn query(device: Device, array: &mut TimelineArray) -> Result<()> {
    const LAST_SUBMITTED: u32 = 1;
    let request =
        if array.flags & LAST_SUBMITTED != 0 { SyncRequest::Submitted } else { SyncRequest::Signalled };
    let handles = array.points.handles.read(array.count).collect();
    let Reply::Numbers(values) = device.call(Request::Sync(request(handles)))? else {
        return Err(Errno::PROTO);
    };
    array.points.values.write(array.count as usize, values);
    Ok(())
}

/// The target for a point whose fence is about to be used. If `flags` ask for it, the kernel gives
/// another thread five seconds to submit that fence.
pub fn submitted(device: Device, point: Point, flags: u32) -> Result<Target> {
    let target = Target::Point(point);
    if flags & WAIT_FOR_SUBMIT != 0 {
        device.wait(vec![target], true, Until::Submitted, now() + 5 * NANOSECONDS)?.ok_or(Errno::TIME)?;
    }
    Ok(target)
}

#[repr(C)]
struct Transfer {
    from: Handle,
    to: Handle,
    from_value: u64,
    to_value: u64,
    flags: u32,
}

fn transfer(device: Device, transfer: &mut Transfer) -> Result<()> {
    let from =
        submitted(device, Point { handle: transfer.from, value: transfer.from_value }, transfer.flags)?;
    sync(device, SyncRequest::Transfer(from, Point { handle: transfer.to, value: transfer.to_value }))
}
