//! Windows: the choice of OpenGL driver, and the frames that the program presents.
//!
//! An X server cannot import the stand-in device's buffers, so Vulkan presents by sending pixels from
//! a mapped buffer, and OpenGL reaches a window through zink, which does the same. Each exported
//! function has the contract of the libxcb function whose name it takes.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicI32, Ordering};

use puck_amdgpu_protocol::{GL_DRIVER_VARIABLE, Picture, Request, WINDOWLESS_GL_DRIVER};

use crate::device::{Device, settings};
use crate::next::next;

/// The device through which the program last mapped a buffer.
static MAPPING_DEVICE: AtomicI32 = AtomicI32::new(-1);

pub fn note_device(file: c_int) {
    MAPPING_DEVICE.store(file, Ordering::Relaxed);
}

/// RADV copies a frame to its buffer on the DMA engine even if the device has none, unless it is told not
/// to. Each process adds that setting for itself, since a script may have replaced the variable.
///
/// No other thread may be using the environment.
pub unsafe fn avoid_dma_engine() {
    const VARIABLE: &str = "RADV_DEBUG";
    const SETTING: &str = "nodma";
    let settings = std::env::var(VARIABLE).unwrap_or_default();
    if !settings.contains(SETTING) {
        // SAFETY: the caller rules out other threads.
        unsafe { std::env::set_var(VARIABLE, format!("{SETTING},{settings}")) };
    }
}

type Connection = *mut c_void;

/// Both `xcb_connect` and `XOpenDisplay` end up here.
#[unsafe(no_mangle)]
unsafe extern "C" fn xcb_connect_to_display_with_auth_info(
    display: *const c_char,
    authority: *mut c_void,
    screen: *mut c_int,
) -> Connection {
    type Connect = unsafe extern "C" fn(*const c_char, *mut c_void, *mut c_int) -> Connection;
    // SAFETY: the arguments are the caller's. The variable exists, so setting it swaps one pointer and
    // frees nothing that another thread could be reading.
    unsafe {
        let connection = next!("xcb_connect_to_display_with_auth_info", Connect, in c"libxcb.so.1")(
            display, authority, screen,
        );
        let has_error =
            next!("xcb_connection_has_error", unsafe extern "C" fn(Connection) -> c_int, in c"libxcb.so.1");
        if has_error(connection) == 0
            && std::env::var(GL_DRIVER_VARIABLE).is_ok_and(|driver| driver == WINDOWLESS_GL_DRIVER)
        {
            std::env::set_var(GL_DRIVER_VARIABLE, "zink");
        }
        connection
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn xcb_put_image(
    connection: Connection,
    format: u8,
    drawable: u32,
    context: u32,
    width: u16,
    height: u16,
    x: i16,
    y: i16,
    left_pad: u8,
    depth: u8,
    size: u32,
    data: *const u8,
) -> c_uint {
    type PutImage =
        unsafe extern "C" fn(Connection, u8, u32, u32, u16, u16, i16, i16, u8, u8, u32, *const u8) -> c_uint;
    let rows = Rows { address: data as u64, pitch: width.into(), first: y as u32, count: height.into() };
    let is_rows_of_dwords = x == 0 && y >= 0 && u64::from(size) == 4 * u64::from(width) * u64::from(height);
    // SAFETY: the arguments are the caller's, and go to the function that it meant.
    unsafe {
        if is_rows_of_dwords && settings().is_some_and(|settings| settings.frames) {
            announce(&rows, || window_size(connection, drawable));
        }
        next!("xcb_put_image", PutImage, in c"libxcb.so.1")(
            connection, format, drawable, context, width, height, x, y, left_pad, depth, size, data,
        )
    }
}

/// A band of a picture. A large picture does not fit in one X request.
struct Rows {
    address: u64,
    pitch: u32,
    first: u32,
    count: u32,
}

/// Tells the server of a picture in one of its buffers, when the band that reaches the window's last
/// row is sent. The server ignores memory that is not a buffer.
fn announce(rows: &Rows, window_size: impl FnOnce() -> Option<(u32, u32)>) -> Option<()> {
    let device = Device::from_raw(MAPPING_DEVICE.load(Ordering::Relaxed))?;
    let (inode, offset) = shared_file_at(rows.address)?;
    let (width, height) = window_size()?;
    if !(rows.first + 1..=rows.first + rows.count).contains(&height) {
        return None;
    }
    let offset = offset.checked_sub(4 * u64::from(rows.first) * u64::from(rows.pitch))?;
    let picture = Picture { inode, offset, width: width.min(rows.pitch), height, pitch: rows.pitch };
    device.call(Request::Present(picture)).ok().map(drop)
}

/// The inode of the shared file that is mapped at `address`, and the offset in that file.
fn shared_file_at(address: u64) -> Option<(u64, u64)> {
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    maps.lines().find_map(|line| {
        let mut fields = line.split(' ');
        let (start, end) = fields.next()?.split_once('-')?;
        let range = hex(start)?..hex(end)?;
        if !range.contains(&address) || !fields.next()?.ends_with('s') {
            return None;
        }
        let offset = hex(fields.next()?)? + (address - range.start);
        Some((fields.nth(1)?.parse().ok()?, offset))
    })
}

unsafe fn window_size(connection: Connection, drawable: u32) -> Option<(u32, u32)> {
    /// The start of `xcb_get_geometry_reply_t`.
    #[repr(C)]
    struct Geometry {
        _header: [u32; 4],
        width: u16,
        height: u16,
    }
    type Ask = unsafe extern "C" fn(Connection, u32) -> c_uint;
    type Collect = unsafe extern "C" fn(Connection, c_uint, *mut *mut c_void) -> *mut Geometry;
    // SAFETY: the caller passes an open connection. The reply and the error are null or from `malloc`.
    unsafe {
        let cookie = next!("xcb_get_geometry", Ask, in c"libxcb.so.1")(connection, drawable);
        let mut error = null_mut();
        let reply =
            next!("xcb_get_geometry_reply", Collect, in c"libxcb.so.1")(connection, cookie, &mut error);
        let size = reply.as_ref().map(|geometry| (geometry.width.into(), geometry.height.into()));
        libc::free(reply.cast());
        libc::free(error);
        size
    }
}
