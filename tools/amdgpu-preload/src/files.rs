//! libc's calls on files: `open`, `stat`, `ioctl` and `mmap`.
//!
//! Each function has the contract of the libc function whose name it takes. `open` and `ioctl` are
//! variadic in C; on 64-bit Linux their last argument is passed like a fixed one.

use std::ffi::{CStr, c_char, c_int, c_ulong, c_void};
use std::os::fd::{AsRawFd, IntoRawFd};

use puck_amdgpu_protocol::{BufferRequest, Request};
use rustix::io::{Errno, Result};

use crate::amdgpu::MAP_OFFSET_SHIFT;
use crate::device::{self, Device};
use crate::next::next;
use crate::{drm, window};

pub const RENDER_NODE: &CStr = c"/dev/dri/renderD128";
pub const RENDER_NODE_NUMBER: libc::dev_t = libc::makedev(226, 128);
/// The paths by which a program could reach a real GPU of AMD's.
const HIDDEN: [&[u8]; 2] = [b"/dev/dri/", b"/dev/kfd"];

/// Turns a result into libc's convention.
pub fn to_c(result: Result<c_int>) -> c_int {
    result.unwrap_or_else(|error| {
        // SAFETY: the location of `errno` is valid in every thread.
        unsafe { *libc::__errno_location() = error.raw_os_error() };
        -1
    })
}

/// `Ok` for the render node, an error for a hidden path, and `None` for any other.
unsafe fn find_node(path: *const c_char) -> Option<Result<()>> {
    // SAFETY: the caller passes null or a C string.
    let path = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) })?;
    if path == RENDER_NODE {
        return Some(Ok(()));
    }
    HIDDEN.iter().any(|hidden| path.to_bytes().starts_with(hidden)).then_some(Err(Errno::NOENT))
}

macro_rules! open_hooks {
    ($($name:ident($($directory:ident)?; $($mode:ident)?)),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($directory: c_int,)? path: *const c_char, flags: c_int $(, $mode: libc::mode_t)?) -> c_int {
            // SAFETY: the arguments are the caller's, and go to the function that it meant.
            unsafe {
                match find_node(path) {
                    Some(node) => to_c(node.and_then(|()| device::open(flags & libc::O_CLOEXEC != 0)).map(IntoRawFd::into_raw_fd)),
                    None => next!(stringify!($name), unsafe extern "C" fn($($directory: c_int,)? *const c_char, c_int, ...) -> c_int)($($directory,)? path, flags $(, $mode)?),
                }
            }
        }
    )*};
}

open_hooks!(
    open(; mode), open64(; mode), __open_2(;), __open64_2(;),
    openat(directory; mode), openat64(directory; mode), __openat_2(directory;), __openat64_2(directory;)
);

fn node_status() -> libc::stat {
    // SAFETY: the structure is made of integers.
    let mut status: libc::stat = unsafe { std::mem::zeroed() };
    status.st_mode = libc::S_IFCHR | 0o666;
    status.st_nlink = 1;
    status.st_rdev = RENDER_NODE_NUMBER;
    status
}

macro_rules! stat_hooks {
    ($($by_path:ident, $by_file:ident);*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $by_path(path: *const c_char, status: *mut libc::stat) -> c_int {
            // SAFETY: the caller passes a path and room for the status.
            unsafe {
                match find_node(path) {
                    Some(node) => to_c(node.map(|()| status.write(node_status())).map(|()| 0)),
                    None => next!(stringify!($by_path), unsafe extern "C" fn(*const c_char, *mut libc::stat) -> c_int)(path, status),
                }
            }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $by_file(file: c_int, status: *mut libc::stat) -> c_int {
            // SAFETY: the caller passes room for the status, which a call that succeeds has filled.
            unsafe {
                let result = next!(stringify!($by_file), unsafe extern "C" fn(c_int, *mut libc::stat) -> c_int)(file, status);
                if result == 0 && (*status).st_mode & libc::S_IFMT == libc::S_IFSOCK && Device::from_raw(file).is_some() {
                    status.write(node_status());
                }
                result
            }
        }
    )*};
}

stat_hooks!(stat, fstat; stat64, fstat64);

#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(file: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    // SAFETY: the caller passes the argument that `request` calls for.
    unsafe {
        if drm::is_drm_request(request) {
            // A real device's descriptor can be inherited or come from an X server; it stays unusable.
            let device = Device::from_raw(file).ok_or(Errno::NOTTY);
            return to_c(device.and_then(|device| drm::ioctl(device, request, argument)).map(|()| 0));
        }
        let result =
            next!("ioctl", unsafe extern "C" fn(c_int, c_ulong, ...) -> c_int)(file, request, argument);
        if result < 0 && request as u32 == drm::MERGE_SYNC_FILES {
            return to_c(drm::with_argument(request, argument, |merge| drm::merge(file, merge)).map(|()| 0));
        }
        result
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap(
    at: *mut c_void,
    size: usize,
    access: c_int,
    flags: c_int,
    file: c_int,
    offset: i64,
) -> *mut c_void {
    // Allocators map memory from inside `dlsym`, so the next `mmap` cannot be looked up.
    // SAFETY: the caller answers for the address range, as it does with libc's function.
    let map = |file: c_int, offset: i64| unsafe {
        libc::syscall(libc::SYS_mmap, at, size, i64::from(access), i64::from(flags), i64::from(file), offset)
            as *mut c_void
    };
    let shared_file = flags & libc::MAP_SHARED != 0 && flags & libc::MAP_ANONYMOUS == 0;
    let Some(device) = shared_file.then(|| Device::from_raw(file)).flatten() else {
        return map(file, offset);
    };
    window::note_device(file);
    match device.call_for_file(Request::Buffer(BufferRequest::Memory((offset >> MAP_OFFSET_SHIFT) as u32))) {
        Ok(memory) => map(memory.as_raw_fd(), offset & ((1 << MAP_OFFSET_SHIFT) - 1)),
        Err(error) => to_c(Err(error)) as isize as *mut c_void,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap64(
    at: *mut c_void,
    size: usize,
    access: c_int,
    flags: c_int,
    file: c_int,
    offset: i64,
) -> *mut c_void {
    // SAFETY: the two functions have one contract on a 64-bit system.
    unsafe { mmap(at, size, access, flags, file, offset) }
}
