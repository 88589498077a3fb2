//! Vulkan handles that are destroyed when dropped.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::vk;

use super::Device;

/// A handle that a device can destroy.
pub trait Destroy: Copy + vk::Handle {
    /// Destroys the object.
    ///
    /// # Safety
    /// It came from `device`, and nothing uses it any more.
    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! destroy {
    ($($handle:ident => $function:ident,)*) => {$(
        impl Destroy for vk::$handle {
            unsafe fn destroy(self, device: &ash::Device) {
                // SAFETY: the caller vouches for it.
                unsafe { device.$function(self, None) }
            }
        }
    )*};
}

destroy! {
    Buffer => destroy_buffer,
    CommandPool => destroy_command_pool,
    DescriptorPool => destroy_descriptor_pool,
    DescriptorSetLayout => destroy_descriptor_set_layout,
    DeviceMemory => free_memory,
    Fence => destroy_fence,
    Image => destroy_image,
    ImageView => destroy_image_view,
    Pipeline => destroy_pipeline,
    PipelineCache => destroy_pipeline_cache,
    PipelineLayout => destroy_pipeline_layout,
    QueryPool => destroy_query_pool,
    Sampler => destroy_sampler,
    ShaderModule => destroy_shader_module,
}

/// A handle and the duty to destroy it.
pub struct Owned<T: Destroy> {
    raw: T,
    device: Arc<Device>,
}

impl Device {
    /// Takes charge of a handle.
    ///
    /// # Safety
    /// It came from this device, has no other owner, and the GPU will be done with it when it is dropped.
    pub(crate) unsafe fn own<T: Destroy>(self: &Arc<Self>, raw: T) -> Owned<T> {
        self.objects.fetch_add(1, Ordering::Relaxed);
        Owned { raw, device: Arc::clone(self) }
    }
}

impl<T: Destroy> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.raw
    }
}

impl<T: Destroy> Drop for Owned<T> {
    fn drop(&mut self) {
        self.device.objects.fetch_sub(1, Ordering::Relaxed);
        if matches!(T::TYPE, vk::ObjectType::IMAGE_VIEW | vk::ObjectType::SAMPLER) {
            self.device.destroyed_descriptors.fetch_add(1, Ordering::Relaxed);
        }
        // SAFETY: the caller of `own` vouched for it.
        unsafe { self.raw.destroy(&self.device.raw) }
    }
}
