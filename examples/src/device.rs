//! The device, and its one command buffer.

use std::ffi::{CStr, c_char};

use anyhow::{Result, bail};
use ash::{ext, khr, vk};

/// A device whose command buffer is always recording.
pub struct Gpu {
    pub(crate) entry: ash::Entry,
    pub(crate) instance: ash::Instance,
    pub(crate) physical: vk::PhysicalDevice,
    /// For what this library has no call for.
    pub device: ash::Device,
    pub(crate) queue: vk::Queue,
    /// The command buffer.
    pub commands: vk::CommandBuffer,
    pub(crate) name: String,
}

impl Gpu {
    /// Opens the device that `BENCH_DEVICE` names, or else the first, with every feature that it has.
    pub fn open() -> Result<Self> {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: this loads the system's Vulkan loader, and each call is given what earlier ones returned.
        unsafe {
            let entry = ash::Entry::load()?;
            let offered = entry.enumerate_instance_extension_properties(None)?;
            let extensions = among(&offered, &[khr::surface::NAME, khr::xlib_surface::NAME]);
            let instance = entry.create_instance(&info.enabled_extension_names(&extensions), None)?;
            let (physical, name) = choose(&instance)?;
            let device = create_device(&instance, physical)?;
            let commands = command_buffer(&device)?;
            device.begin_command_buffer(commands, &Default::default())?;
            Ok(Self {
                queue: device.get_device_queue(0, 0),
                entry,
                instance,
                physical,
                device,
                commands,
                name,
            })
        }
    }

    /// Orders all later commands, and the CPU's reads, after all earlier ones.
    pub fn barrier(&self) {
        let barrier = [vk::MemoryBarrier2::default()
            .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
            .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS | vk::PipelineStageFlags2::HOST)
            .dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)];
        let dependency = vk::DependencyInfo::default().memory_barriers(&barrier);
        // SAFETY: the command buffer is recording, and no pass is open.
        unsafe { self.device.cmd_pipeline_barrier2(self.commands, &dependency) };
    }

    /// Whether a shader can choose a texture by an index that differs from pixel to pixel.
    pub fn indexes_textures(&self) -> bool {
        let mut vulkan12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut vulkan12);
        // SAFETY: the device belongs to the instance.
        unsafe { self.instance.get_physical_device_features2(self.physical, &mut features) };
        vulkan12.shader_sampled_image_array_non_uniform_indexing == vk::TRUE
    }

    /// Ends the command buffer and submits it. The caller begins one again.
    pub(crate) fn submit(&self, fence: vk::Fence) -> Result<()> {
        let commands = [self.commands];
        // SAFETY: the command buffer is recording.
        unsafe {
            self.device.end_command_buffer(self.commands)?;
            let submission = vk::SubmitInfo::default().command_buffers(&commands);
            Ok(self.device.queue_submit(self.queue, &[submission], fence)?)
        }
    }

    /// Runs what was recorded, and waits for it.
    pub fn finish(&self) -> Result<()> {
        self.submit(vk::Fence::null())?;
        // SAFETY: the command buffer is begun again only once the queue is idle.
        unsafe {
            self.device.queue_wait_idle(self.queue)?;
            Ok(self.device.begin_command_buffer(self.commands, &Default::default())?)
        }
    }
}

pub(crate) fn command_buffer(device: &ash::Device) -> Result<vk::CommandBuffer> {
    let reusable = vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER;
    // SAFETY: the pool is new.
    unsafe {
        let pool = device.create_command_pool(&vk::CommandPoolCreateInfo::default().flags(reusable), None)?;
        let one = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        Ok(device.allocate_command_buffers(&one)?[0])
    }
}

fn choose(instance: &ash::Instance) -> Result<(vk::PhysicalDevice, String)> {
    let wanted = std::env::var("BENCH_DEVICE").unwrap_or_default();
    // SAFETY: the instance is alive.
    for physical in unsafe { instance.enumerate_physical_devices() }? {
        // SAFETY: the device belongs to the instance.
        let properties = unsafe { instance.get_physical_device_properties(physical) };
        let name = properties.device_name_as_c_str()?.to_string_lossy();
        if name.contains(&wanted) {
            return Ok((physical, name.into_owned()));
        }
    }
    bail!("there is no Vulkan device {wanted}")
}

/// Those of `wanted` that are on offer. A machine without a display may have no way to present.
fn among(offered: &[vk::ExtensionProperties], wanted: &[&'static CStr]) -> Vec<*const c_char> {
    let is_offered = |name: &&&CStr| offered.iter().any(|one| one.extension_name_as_c_str() == Ok(name));
    wanted.iter().filter(is_offered).map(|name| name.as_ptr()).collect()
}

fn create_device(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Result<ash::Device> {
    let mut vulkan11 = vk::PhysicalDeviceVulkan11Features::default();
    let mut vulkan12 = vk::PhysicalDeviceVulkan12Features::default();
    let mut vulkan13 = vk::PhysicalDeviceVulkan13Features::default();
    let features = vk::PhysicalDeviceFeatures2::default();
    let mut features = features.push_next(&mut vulkan11).push_next(&mut vulkan12).push_next(&mut vulkan13);
    // Mesa and NVIDIA both make the graphics family the first.
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    // SAFETY: the device belongs to the instance.
    let offered = unsafe { instance.enumerate_device_extension_properties(physical) }?;
    let extensions =
        among(&offered, &[khr::swapchain::NAME, ext::transform_feedback::NAME, ext::mesh_shader::NAME]);
    let mut feedback = vk::PhysicalDeviceTransformFeedbackFeaturesEXT::default();
    let mut mesh = vk::PhysicalDeviceMeshShaderFeaturesEXT::default().mesh_shader(true).task_shader(true);
    if !among(&offered, &[ext::transform_feedback::NAME]).is_empty() {
        features = features.push_next(&mut feedback);
    }
    let mut info =
        vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
    if !among(&offered, &[ext::mesh_shader::NAME]).is_empty() {
        info = info.push_next(&mut mesh);
    }
    // SAFETY: the device belongs to the instance, and only features that it reported are enabled.
    unsafe {
        instance.get_physical_device_features2(physical, &mut features);
        Ok(instance.create_device(physical, &info.push_next(&mut features), None)?)
    }
}
