//! A device that the frontend made, and lends to Puck.

use std::any::Any;
use std::ffi::CStr;
use std::fmt;
use std::sync::Arc;

use ash::vk;
use parking_lot::{Mutex, MutexGuard};
use puck_features::{Enabled, Feature};

use super::features::{self, Structures};
use super::physical::{self, Physical};
use crate::{Error, Result};

/// What Puck would enable on a physical device, for the frontend's `vkCreateDevice`.
pub struct DeviceRequest {
    /// The physical device.
    pub physical_device: vk::PhysicalDevice,
    /// A family whose queues can draw and dispatch.
    pub queue_family: u32,
    /// The device extensions.
    pub extensions: Vec<&'static CStr>,
    structures: Structures,
}

impl DeviceRequest {
    /// The request for the device that Puck would choose, among those whose name contains `name`.
    ///
    /// # Safety
    /// `instance` is alive, and was made for Vulkan 1.3 or later.
    pub unsafe fn choose(instance: &ash::Instance, name: Option<&str>, without: &[Feature]) -> Result<Self> {
        let physical = physical::choose(instance, name)?;
        Ok(Self::enabling(&physical, &physical.info.supported.enable(without)?))
    }

    /// The request for a device of the frontend's choice.
    ///
    /// # Safety
    /// As for [`choose`](Self::choose), and `device` belongs to `instance`.
    pub unsafe fn new(instance: &ash::Instance, device: vk::PhysicalDevice) -> Result<Self> {
        let physical = physical::describe(instance, device).ok_or(Error::NoDevice)?;
        Ok(Self::enabling(&physical, &physical.info.supported.enable(&[])?))
    }

    pub(super) fn enabling(physical: &Physical, enabled: &Enabled) -> Self {
        let (structures, extensions) = Structures::enabling(enabled.features());
        Self { physical_device: physical.raw, queue_family: physical.queue_family, extensions, structures }
    }

    /// The chain of feature structures for `VkDeviceCreateInfo`. The frontend may add its own to it.
    pub fn features(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
        self.structures.chain(&self.extensions)
    }
}

/// The frontend's Vulkan objects.
#[derive(Clone, Copy, Debug)]
pub struct DeviceHandles {
    /// Where Puck gets every Vulkan function from.
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    /// An instance of Vulkan 1.3 or later.
    pub instance: vk::Instance,
    /// The physical device.
    pub physical_device: vk::PhysicalDevice,
    /// The logical device.
    pub device: vk::Device,
    /// The family of `queue`.
    pub queue_family: u32,
    /// The queue that Puck submits to. It must be able to draw and dispatch.
    pub queue: vk::Queue,
}

/// The frontend's device, with what was enabled on it. Any number of GPUs can run on clones of one.
#[derive(Clone)]
pub struct SharedDevice {
    pub(super) functions: ash::StaticFn,
    pub(super) instance: ash::Instance,
    pub(super) device: vk::Device,
    pub(super) physical: Physical,
    pub(super) enabled: Enabled,
    pub(super) queue: Arc<Mutex<vk::Queue>>,
    _owner: Arc<dyn Any + Send + Sync>,
}

impl SharedDevice {
    /// Declares a device by the `info` that it was created with. Puck uses only what that enables.
    ///
    /// # Safety
    /// The handles are valid until `owner` is dropped, and `info` is what `vkCreateDevice` was given. While
    /// any GPU lives, the queue is used only under [`lock_queue`](Self::lock_queue).
    pub unsafe fn new(
        handles: DeviceHandles,
        info: &vk::DeviceCreateInfo<'_>,
        owner: Arc<dyn Any + Send + Sync>,
    ) -> Result<Self> {
        let DeviceHandles { get_instance_proc_addr, physical_device, queue_family, .. } = handles;
        let functions = ash::StaticFn { get_instance_proc_addr };
        // SAFETY: the caller vouches for the handles and for `info`.
        let (instance, families, declared) = unsafe {
            let instance = ash::Instance::load(&functions, handles.instance);
            let families = instance.get_physical_device_queue_family_properties(physical_device);
            (instance, families, features::declared(info))
        };
        if !families.get(queue_family as usize).is_some_and(physical::is_universal) {
            return Err(Error::QueueFamily(queue_family));
        }
        let physical = physical::describe(&instance, physical_device).ok_or(Error::NoDevice)?;
        let supported = physical.info.supported;
        let left_out: Vec<_> = supported.features.iter().filter(|&feature| !declared.has(feature)).collect();
        Ok(Self {
            functions,
            instance,
            device: handles.device,
            enabled: supported.enable(&left_out)?,
            physical: Physical { queue_family, ..physical },
            queue: Arc::new(Mutex::new(handles.queue)),
            _owner: owner,
        })
    }

    /// The features that Puck found enabled.
    pub fn features(&self) -> impl Iterator<Item = Feature> {
        self.enabled.features().iter()
    }

    /// Keeps Puck off the queue, which Vulkan lets one thread use at a time. Call no GPU while holding it.
    pub fn lock_queue(&self) -> MutexGuard<'_, vk::Queue> {
        self.queue.lock()
    }

    /// What may be used if `without` is left out too.
    pub(super) fn enabled_without(&self, without: &[Feature]) -> Result<Enabled> {
        let declared =
            puck_features::Supported { features: self.enabled.features(), ..self.physical.info.supported };
        Ok(declared.enable(without)?)
    }
}

impl fmt::Debug for SharedDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedDevice").field(&self.physical.info.name).finish()
    }
}
