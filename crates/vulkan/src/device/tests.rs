//! Failures of the driver, put in its place rather than provoked.

use std::ffi::{CStr, c_void};

use super::*;
use crate::Error;
use crate::recorder::Recorder;

/// A device on which `function` is `failing`.
fn device_with(function: &CStr, failing: *const c_void) -> Arc<Device> {
    let mut shared = Device::open(&Options::default()).unwrap();
    let device = Arc::get_mut(&mut shared).unwrap();
    let handle = device.raw.handle();
    // SAFETY: every other function is the driver's own, and the caller's has the right signature.
    device.raw = unsafe {
        let real = |name: &CStr| device.instance.get_device_proc_addr(handle, name.as_ptr());
        let address = |name: &CStr| real(name).map_or(std::ptr::null(), |real| real as *const c_void);
        ash::Device::load_with(|name| if name == function { failing } else { address(name) }, handle)
    };
    shared
}

#[test]
fn a_lost_device_is_an_error() {
    extern "system" fn submit(_: vk::Queue, _: u32, _: *const c_void, _: vk::Fence) -> vk::Result {
        vk::Result::ERROR_DEVICE_LOST
    }
    let mut recorder = Recorder::new(&device_with(c"vkQueueSubmit", submit as *const c_void));
    let scratch = recorder.transient.scratch(4).unwrap();
    recorder.fill(scratch, 4, 0).unwrap();
    assert!(matches!(recorder.submit(), Err(Error::DeviceLost)));
}

#[test]
fn a_lack_of_memory_is_an_error() {
    extern "system" fn bind(_: vk::Device, _: vk::Buffer, _: vk::DeviceMemory, _: u64) -> vk::Result {
        vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
    }
    let device = device_with(c"vkBindBufferMemory", bind as *const c_void);
    assert!(matches!(Buffer::new(&device, 4, Location::Device), Err(Error::OutOfMemory)));
}
