//! Debug names, for tools such as RenderDoc and Nsight.

use std::ffi::CString;
use std::fmt;

use ash::{ext, vk};

use super::{Device, Instance};

/// The functions of VK_EXT_debug_utils, if the instance has them and `asked` or a debugger wants names.
pub(super) fn load(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    device: &ash::Device,
    asked: bool,
) -> Option<ext::debug_utils::Device> {
    (instance.debug_utils.is_some() && (asked || has_debugger(instance, physical)))
        .then(|| ext::debug_utils::Device::new(instance, device))
}

fn has_debugger(instance: &Instance, physical: vk::PhysicalDevice) -> bool {
    use vk::ToolPurposeFlags as Purpose;
    // SAFETY: the physical device belongs to the instance, and both are of Vulkan 1.3.
    unsafe {
        let count = instance.get_physical_device_tool_properties_len(physical).unwrap_or(0);
        let mut tools = vec![vk::PhysicalDeviceToolProperties::default(); count];
        instance.get_physical_device_tool_properties(physical, &mut tools).is_ok()
            && tools.iter().any(|tool| tool.purposes.intersects(Purpose::TRACING | Purpose::PROFILING))
    }
}

impl Device {
    /// Names an object that no other thread uses yet. The name is only formatted if names are wanted.
    pub(crate) fn name(&self, object: impl vk::Handle, name: fmt::Arguments<'_>) {
        let Some(names) = &self.names else { return };
        let name = CString::new(name.to_string()).unwrap_or_default();
        let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(&name);
        // SAFETY: the extension is enabled, and the object is this device's. An object without a name is usable.
        let _ = unsafe { names.set_debug_utils_object_name(&info) };
    }
}
