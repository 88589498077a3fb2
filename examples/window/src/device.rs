//! The frontend's own Vulkan device, made with what Puck asks for and then shared with it.

use std::sync::Arc;

use puck_gpu::ash::{self, ext, khr, vk};
use puck_gpu::{Config, DeviceHandles, DeviceRequest, SharedDevice};
use raw_window_handle::{HasDisplayHandle, RawDisplayHandle};

use crate::Error;

pub(crate) struct Instance {
    pub entry: ash::Entry,
    pub raw: ash::Instance,
}

/// The instance and the device, which go once neither the window nor any GPU has them.
pub(crate) struct Owner {
    pub device: ash::Device,
    pub instance: Instance,
}

#[derive(Clone)]
pub(crate) struct Device {
    pub owner: Arc<Owner>,
    pub physical: vk::PhysicalDevice,
    pub queue_family: u32,
    pub shared: SharedDevice,
}

pub(crate) fn display_of(window: &minifb::Window) -> Result<RawDisplayHandle, Error> {
    window.display_handle().map(|handle| handle.as_raw()).map_err(|cause| Error::Window(cause.to_string()))
}

impl Instance {
    fn new(display: RawDisplayHandle, validation: bool) -> Result<Self, Error> {
        let mut extensions = ash_window::enumerate_required_extensions(display)?.to_vec();
        let layers = [c"VK_LAYER_KHRONOS_validation".as_ptr()];
        let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
        let mut checks = vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        if validation {
            // With debug utils, Puck puts the layer's messages in its report.
            extensions.extend([ext::debug_utils::NAME.as_ptr(), ext::validation_features::NAME.as_ptr()]);
            info = info.enabled_layer_names(&layers).push_next(&mut checks);
        }
        // SAFETY: the system's Vulkan loader is trusted, and stays loaded while the instance lives.
        unsafe {
            let entry = ash::Entry::load()?;
            Ok(Self { raw: entry.create_instance(&info.enabled_extension_names(&extensions), None)?, entry })
        }
    }
}

impl Device {
    pub fn open(window: &minifb::Window, config: &Config) -> Result<Self, Error> {
        let instance = Instance::new(display_of(window)?, config.validation)?;
        // SAFETY: the instance is of Vulkan 1.3.
        let request =
            unsafe { DeviceRequest::choose(&instance.raw, config.device.as_deref(), &config.without) };
        let mut request = request.map_err(puck_gpu::Error::from)?;
        let (physical, queue_family) = (request.physical_device, request.queue_family);

        let names = request.extensions.iter().chain([&khr::swapchain::NAME]);
        let extensions: Vec<_> = names.map(|name| name.as_ptr()).collect();
        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family).queue_priorities(&[1.0])];
        let mut features = request.features();
        let info =
            vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        let info = info.push_next(&mut features);
        // SAFETY: the device is declared with what it was created with, and its owner keeps the handles valid.
        unsafe {
            let owner =
                Arc::new(Owner { device: instance.raw.create_device(physical, &info, None)?, instance });
            let handles = DeviceHandles {
                get_instance_proc_addr: owner.instance.entry.static_fn().get_instance_proc_addr,
                instance: owner.instance.raw.handle(),
                physical_device: physical,
                device: owner.device.handle(),
                queue_family,
                queue: owner.device.get_device_queue(queue_family, 0),
            };
            let shared = SharedDevice::new(handles, &info, owner.clone()).map_err(puck_gpu::Error::from)?;
            Ok(Self { owner, physical, queue_family, shared })
        }
    }

    /// Waits until the queue is idle or the device lost, after which anything may be destroyed.
    pub fn quiesce(&self) {
        // SAFETY: the queue is locked.
        let _ = unsafe { self.queue_wait_idle(*self.shared.lock_queue()) };
    }
}

impl std::ops::Deref for Device {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.owner.device
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: whatever was made from the device held its owner.
        unsafe { self.device.destroy_device(None) };
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the device and the surface are gone.
        unsafe { self.raw.destroy_instance(None) };
    }
}
