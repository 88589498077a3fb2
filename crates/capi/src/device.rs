//! Sharing the frontend's Vulkan device. Handles are plain pointers here, so that the header needs no other.

use std::cell::UnsafeCell;
use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Arc;

use parking_lot::MutexGuard;
use puck_gpu::ash::vk::Handle;
use puck_gpu::ash::{self, vk};
use puck_gpu::{DeviceHandles, DeviceRequest, SharedDevice};

use crate::PuckResult;
use crate::arguments::given;
use crate::gpu::create;
use crate::result::{Failure, call, release};

/// The frontend's Vulkan objects.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PuckVulkan {
    /// The PFN_vkGetInstanceProcAddr that Puck gets every Vulkan function from, cast to a PFN_vkVoidFunction.
    pub get_instance_proc_addr: Option<unsafe extern "C" fn()>,
    /// A VkInstance of Vulkan 1.3 or later.
    pub instance: *mut c_void,
    /// The VkPhysicalDevice.
    pub physical_device: *mut c_void,
    /// The VkDevice.
    pub device: *mut c_void,
    /// The VkQueue that Puck submits to. It must be able to draw and dispatch.
    pub queue: *mut c_void,
    /// The family of that queue.
    pub queue_family: u32,
}

fn handle<T: Handle>(pointer: *mut c_void, name: &str) -> Result<T, Failure> {
    given(NonNull::new(pointer), name).map(|pointer| T::from_raw(pointer.as_ptr() as u64))
}

impl PuckVulkan {
    unsafe fn lookup(&self) -> Result<vk::PFN_vkGetInstanceProcAddr, Failure> {
        let function = given(self.get_instance_proc_addr, "get_instance_proc_addr")?;
        // SAFETY: the caller cast it from this type.
        Ok(unsafe { std::mem::transmute::<unsafe extern "C" fn(), vk::PFN_vkGetInstanceProcAddr>(function) })
    }
}

/// What Puck would enable on a physical device.
#[repr(C)]
pub struct PuckDeviceRequest {
    /// A VkPhysicalDeviceFeatures2 for VkDeviceCreateInfo's pNext. The frontend may change and extend its chain.
    pub features: *mut c_void,
    /// The names of the device extensions.
    pub extensions: *const *const c_char,
    /// How many there are.
    pub extension_count: u32,
    /// A family whose queues can draw and dispatch.
    pub queue_family: u32,
}

/// The frontend's device, with what was enabled on it. Any number of GPUs can run on one.
pub struct PuckDevice {
    /// Only the thread that holds the queue touches this. It borrows from `device`, and so comes first.
    locked: UnsafeCell<Option<MutexGuard<'static, vk::Queue>>>,
    pub(crate) device: SharedDevice,
}

/// Shows `create` what Puck would enable, for it to call vkCreateDevice and puck_device_share with. The request
/// lasts until it returns. Of `vulkan`, the device and its queue are not read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_device_request(
    vulkan: Option<&PuckVulkan>,
    create: Option<extern "C" fn(user: *mut c_void, request: *const PuckDeviceRequest)>,
    user: *mut c_void,
) -> PuckResult {
    call(|| {
        let (vulkan, create) = (given(vulkan, "vulkan")?, given(create, "create")?);
        // SAFETY: the caller's handles are live, and belong together.
        let mut request = unsafe {
            let functions = ash::StaticFn { get_instance_proc_addr: vulkan.lookup()? };
            let instance = ash::Instance::load(&functions, handle(vulkan.instance, "instance")?);
            DeviceRequest::new(&instance, handle(vulkan.physical_device, "physical_device")?)?
        };
        let names: Vec<_> = request.extensions.iter().map(|name| name.as_ptr()).collect();
        let (queue_family, mut features) = (request.queue_family, request.features());
        let features = std::ptr::from_mut(&mut features).cast();
        create(
            user,
            &PuckDeviceRequest {
                features,
                extensions: names.as_ptr(),
                extension_count: names.len() as u32,
                queue_family,
            },
        );
        Ok(())
    })
}

/// Declares a device by the VkDeviceCreateInfo that it was created with. Puck uses only what that enables.
///
/// The Vulkan objects must outlive the handle, and every GPU that is created on it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_device_share(
    vulkan: Option<&PuckVulkan>,
    create_info: *const c_void,
    device: Option<&mut MaybeUninit<*mut PuckDevice>>,
) -> PuckResult {
    call(|| {
        // SAFETY: the caller's handles and create info are valid, and it keeps the objects for long enough.
        create(device, || unsafe {
            let vulkan = given(vulkan, "vulkan")?;
            let handles = DeviceHandles {
                get_instance_proc_addr: vulkan.lookup()?,
                instance: handle(vulkan.instance, "instance")?,
                physical_device: handle(vulkan.physical_device, "physical_device")?,
                device: handle(vulkan.device, "device")?,
                queue_family: vulkan.queue_family,
                queue: handle(vulkan.queue, "queue")?,
            };
            let info = given(create_info.cast::<vk::DeviceCreateInfo<'_>>().as_ref(), "create_info")?;
            Ok(PuckDevice {
                locked: UnsafeCell::new(None),
                device: SharedDevice::new(handles, info, Arc::new(()))?,
            })
        })
    })
}

/// Keeps Puck off the queue, which Vulkan lets one thread use at a time. Call no GPU until it is unlocked.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_device_lock_queue(device: Option<&'static PuckDevice>) -> PuckResult {
    call(|| {
        let device = given(device, "device")?;
        let guard = device.device.lock_queue();
        // SAFETY: this thread now holds the queue.
        unsafe { *device.locked.get() = Some(guard) };
        Ok(())
    })
}

/// Lets go of the queue, on the thread that locked it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_device_unlock_queue(device: Option<&PuckDevice>) -> PuckResult {
    call(|| {
        // SAFETY: the calling thread holds the queue, until the guard is dropped after this.
        let guard = unsafe { (*given(device, "device")?.locked.get()).take() };
        guard.map(drop).ok_or_else(|| Failure::new(PuckResult::PuckErrorOrder, "the queue is not locked"))
    })
}

/// Lets go of the handle. The GPUs that were created on it go on. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn puck_device_release(device: Option<Box<PuckDevice>>) {
    release(device);
}
