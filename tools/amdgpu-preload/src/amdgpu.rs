//! amdgpu's ioctls on buffers, addresses and contexts. Layouts are `amdgpu_drm.h`'s; most arguments
//! are unions, whose first words take the result.

use std::os::fd::AsRawFd;

use puck_amdgpu_protocol::{BufferInfo, BufferRequest, Handle, MapOperation, MapRequest, Reply, Request};
use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};

use crate::device::{Device, number};
use crate::user::UserPointer;

/// An `mmap` offset is a handle above this many bits of offset into the buffer.
pub const MAP_OFFSET_SHIFT: u32 = 36;

#[repr(C)]
pub struct Info {
    result: UserPointer<u8>,
    size: u32,
    query: u32,
    arguments: [u32; 4],
}

pub fn info(device: Device, info: &mut Info) -> Result<()> {
    let bytes = device.call_for_bytes(Request::Info { query: info.query, arguments: info.arguments })?;
    info.result.write(info.size as usize, bytes);
    Ok(())
}

pub fn create_buffer(device: Device, info: &mut BufferInfo) -> Result<()> {
    info.size = device.call_for_number(Request::Buffer(BufferRequest::Create(*info)))?;
    Ok(())
}

pub fn map_offset(_: Device, handle_then_offset: &mut u64) -> Result<()> {
    *handle_then_offset = u64::from(*handle_then_offset as Handle) << MAP_OFFSET_SHIFT;
    Ok(())
}

#[repr(C)]
pub struct BufferOperation {
    handle: Handle,
    operation: u32,
    result: UserPointer<BufferInfo>,
}

pub fn describe_buffer(device: Device, request: &mut BufferOperation) -> Result<()> {
    const GET_CREATE_INFO: u32 = 0;
    let Reply::Buffer(info) = device.call(Request::Buffer(BufferRequest::Describe(request.handle)))? else {
        return Err(Errno::PROTO);
    };
    // The other operation moves a buffer between heaps, which are all one memory here.
    if request.operation == GET_CREATE_INFO {
        request.result.write(1, [info]);
    }
    Ok(())
}

#[repr(C)]
pub struct UserMemory {
    address: u64,
    size: u64,
    _flags: u32,
    handle: Handle,
}

pub fn user_memory(device: Device, memory: &mut UserMemory) -> Result<()> {
    let program = rustix::fs::open(c"/proc/self/mem", OFlags::RDWR | OFlags::CLOEXEC, Mode::empty())?;
    let request = Request::Buffer(BufferRequest::Pin { address: memory.address, size: memory.size });
    memory.handle = number(device.call_with_file(request, program.as_raw_fd())?)? as Handle;
    Ok(())
}

#[repr(C)]
pub struct Metadata {
    handle: Handle,
    operation: u32,
    /// Flags, tiling, a size and 64 words, all of which only drivers read.
    data: [u8; 276],
}

pub fn metadata(device: Device, metadata: &mut Metadata) -> Result<()> {
    const SET: u32 = 1;
    const GET: u32 = 2;
    match metadata.operation {
        SET => device
            .call(Request::Buffer(BufferRequest::SetMetadata(metadata.handle, metadata.data.into())))
            .map(drop),
        GET => {
            let stored = device.call_for_bytes(Request::Buffer(BufferRequest::Metadata(metadata.handle)))?;
            metadata.data = std::array::from_fn(|index| stored.get(index).copied().unwrap_or(0));
            Ok(())
        }
        _ => Err(Errno::INVAL),
    }
}

#[repr(C)]
pub struct Map {
    handle: Handle,
    _padding: u32,
    operation: u32,
    flags: u32,
    address: u64,
    offset: u64,
    size: u64,
}

pub fn map(device: Device, map: &mut Map) -> Result<()> {
    const PARTIALLY_RESIDENT: u32 = 1 << 4;
    let operation = match map.operation {
        1 => MapOperation::Map,
        2 => MapOperation::Unmap,
        3 => MapOperation::Clear,
        4 => MapOperation::Replace,
        _ => return Err(Errno::INVAL),
    };
    let source = (map.flags & PARTIALLY_RESIDENT == 0).then_some((map.handle, map.offset));
    device
        .call(Request::Map(MapRequest { operation, address: map.address, size: map.size, source }))
        .map(drop)
}

pub fn context(device: Device, words: &mut [u32; 4]) -> Result<()> {
    const ALLOCATE: u32 = 1;
    const FREE: u32 = 2;
    const QUERY_STATE: u32 = 3;
    const QUERY_STATE2: u32 = 4;
    const GET_POWER_STATE: u32 = 5;
    const SET_POWER_STATE: u32 = 6;
    const UNKNOWN_RESET: u32 = 3;
    const RESET_AND_MEMORY_LOST: u32 = 3;
    let [operation, _flags, handle, _priority] = *words;
    let lost = || device.call_for_number(Request::ContextLost(handle)).map(|lost| lost as u32);
    *words = match operation {
        ALLOCATE => [device.call_for_number(Request::CreateContext)? as Handle, 0, 0, 0],
        FREE => device.call(Request::FreeContext(handle)).map(|_| [0; 4])?,
        QUERY_STATE => [0, 0, 0, lost()? * UNKNOWN_RESET],
        QUERY_STATE2 => [lost()? * RESET_AND_MEMORY_LOST, 0, 0, 0],
        GET_POWER_STATE | SET_POWER_STATE => [0; 4],
        _ => return Err(Errno::INVAL),
    };
    Ok(())
}

/// A buffer list tells the kernel what to make resident. Every buffer always is, so one handle serves
/// for all lists.
pub fn buffer_list(_: Device, operation_then_handle: &mut u32) -> Result<()> {
    *operation_then_handle = 1;
    Ok(())
}

/// Every address space keeps its own GPU, so there is nothing to reserve.
pub fn reserve_vmid(_: Device, result: &mut u64) -> Result<()> {
    *result = 0;
    Ok(())
}
