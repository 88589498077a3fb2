//! The devices that a machine has, and the choice among them.

use std::ffi::CStr;
use std::fmt;

use ash::vk;
use puck_features::{Limits, Subgroups, Supported};

use super::{Instance, features};
use crate::{Error, Result};

/// What sort of device it is, in Puck's order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceKind {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that shares the CPU's memory.
    Integrated,
    /// A GPU behind a hypervisor, or of no known kind.
    Other,
    /// A software renderer.
    Cpu,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Discrete => "discrete GPU",
            Self::Integrated => "integrated GPU",
            Self::Other => "other",
            Self::Cpu => "CPU",
        })
    }
}

/// A host device of Vulkan 1.3 or later.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// The name that the driver gives it.
    pub name: String,
    /// What sort of device it is.
    pub kind: DeviceKind,
    /// The driver's name and version.
    pub driver: String,
    /// The Vulkan version, as `1.3.230`.
    pub vulkan_version: String,
    /// What could be enabled on it.
    pub supported: Supported,
}

/// A device that could be opened.
#[derive(Clone)]
pub(super) struct Physical {
    pub raw: vk::PhysicalDevice,
    pub info: DeviceInfo,
    pub properties: vk::PhysicalDeviceProperties,
    pub queue_family: u32,
    pub max_allocation: u64,
    pub local_memory: u64,
    pub compiler: HostCompiler,
}

/// How a driver goes about making pipelines.
#[derive(Clone, Copy)]
pub(crate) struct HostCompiler {
    /// Linking libraries is quick, and takes any two modules that make a whole pipeline.
    pub links_well: bool,
    /// It makes machine code when a pipeline is first used, the same for a linked and a whole one.
    pub is_lazy: bool,
}

/// Lists the devices of Vulkan 1.3 or later that can draw, the preferred one first.
pub fn devices() -> Result<Vec<DeviceInfo>> {
    Ok(enumerate(&*Instance::new(false)?)?.into_iter().map(|physical| physical.info).collect())
}

/// The preferred device among those whose name contains `name`.
pub(super) fn choose(instance: &ash::Instance, name: Option<&str>) -> Result<Physical> {
    let mut all = enumerate(instance)?;
    let Some(name) = name else {
        all.sort_by_key(|physical| physical.info.supported.enable(&[]).is_err());
        return all.into_iter().next().ok_or(Error::NoDevice);
    };
    let wanted = name.to_lowercase();
    match all.iter().position(|physical| physical.info.name.to_lowercase().contains(&wanted)) {
        Some(index) => Ok(all.swap_remove(index)),
        None => {
            let available = all.into_iter().map(|physical| physical.info.name).collect();
            Err(Error::NoSuchDevice { name: name.to_owned(), available })
        }
    }
}

fn enumerate(instance: &ash::Instance) -> Result<Vec<Physical>> {
    // SAFETY: the instance is alive.
    let handles = match unsafe { instance.enumerate_physical_devices() } {
        // This is how the loader says that its drivers found no hardware.
        Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Vec::new(),
        handles => handles?,
    };
    let mut all: Vec<_> = handles.into_iter().filter_map(|raw| describe(instance, raw)).collect();
    all.sort_by_key(|physical| physical.info.kind);
    Ok(all)
}

pub(super) fn is_universal(family: &vk::QueueFamilyProperties) -> bool {
    family.queue_flags.contains(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE)
}

/// `None` for a device that is older than Vulkan 1.3, or cannot draw.
pub(super) fn describe(instance: &ash::Instance, raw: vk::PhysicalDevice) -> Option<Physical> {
    // SAFETY: `raw` came from this instance.
    let (properties, memory, families, extensions) = unsafe {
        (
            instance.get_physical_device_properties(raw),
            instance.get_physical_device_memory_properties(raw),
            instance.get_physical_device_queue_family_properties(raw),
            instance.enumerate_device_extension_properties(raw).ok()?,
        )
    };
    if properties.api_version < vk::API_VERSION_1_3 {
        return None;
    }
    let queue_family = families.iter().position(is_universal)? as u32;
    let extensions: Vec<_> = extensions.iter().filter_map(|it| it.extension_name_as_c_str().ok()).collect();

    let mut vulkan11 = vk::PhysicalDeviceVulkan11Properties::default();
    let mut vulkan12 = vk::PhysicalDeviceVulkan12Properties::default();
    let mut vulkan13 = vk::PhysicalDeviceVulkan13Properties::default();
    let chain = vk::PhysicalDeviceProperties2::default();
    let mut chain = chain.push_next(&mut vulkan11).push_next(&mut vulkan12).push_next(&mut vulkan13);
    let mut locations = vk::PhysicalDeviceSampleLocationsPropertiesEXT::default();
    if extensions.contains(&ash::ext::sample_locations::NAME) {
        chain = chain.push_next(&mut locations);
    }
    let mut libraries = vk::PhysicalDeviceGraphicsPipelineLibraryPropertiesEXT::default();
    if extensions.contains(&ash::ext::graphics_pipeline_library::NAME) {
        chain = chain.push_next(&mut libraries);
    }
    // SAFETY: a Vulkan 1.3 device knows every structure of the chain.
    unsafe { instance.get_physical_device_properties2(raw, &mut chain) };

    let version = [vk::api_version_major, vk::api_version_minor, vk::api_version_patch];
    let info = DeviceInfo {
        name: text(properties.device_name_as_c_str()),
        kind: kind(properties.device_type),
        driver: [vulkan12.driver_name_as_c_str(), vulkan12.driver_info_as_c_str()].map(text).join(" "),
        vulkan_version: version.map(|part| part(properties.api_version).to_string()).join("."),
        supported: Supported {
            features: features::supported(instance, raw, &extensions, &vulkan12),
            limits: limits(&properties, &locations, vulkan12.driver_id),
            subgroup: subgroups(&vulkan11, &vulkan13),
        },
    };
    let max_allocation = vulkan11.max_memory_allocation_size.min(vulkan13.max_buffer_size);
    let heaps = memory.memory_heaps_as_slice().iter();
    let local = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
    let local_memory = local.map(|heap| heap.size).max()?;
    // Only pixel modules say how their inputs are interpolated.
    let links_well = libraries.graphics_pipeline_library_fast_linking == vk::TRUE
        && libraries.graphics_pipeline_library_independent_interpolation_decoration == vk::TRUE;
    let compiler = HostCompiler { links_well, is_lazy: vulkan12.driver_id == vk::DriverId::MESA_LLVMPIPE };
    Some(Physical { raw, info, properties, queue_family, max_allocation, local_memory, compiler })
}

fn text<E>(string: Result<&CStr, E>) -> String {
    string.unwrap_or_default().to_string_lossy().into_owned()
}

fn kind(device_type: vk::PhysicalDeviceType) -> DeviceKind {
    match device_type {
        vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::Discrete,
        vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::Integrated,
        vk::PhysicalDeviceType::CPU => DeviceKind::Cpu,
        _ => DeviceKind::Other,
    }
}

fn subgroups(
    vulkan11: &vk::PhysicalDeviceVulkan11Properties<'_>,
    vulkan13: &vk::PhysicalDeviceVulkan13Properties<'_>,
) -> Subgroups {
    Subgroups {
        size: vulkan11.subgroup_size,
        min_size: vulkan13.min_subgroup_size,
        max_size: vulkan13.max_subgroup_size,
        stages: vulkan11.subgroup_supported_stages.as_raw(),
        required_size_stages: vulkan13.required_subgroup_size_stages.as_raw(),
        operations: vulkan11.subgroup_supported_operations.as_raw(),
        quad_operations_in_all_stages: vulkan11.subgroup_quad_operations_in_all_stages == vk::TRUE,
    }
}

fn limits(
    properties: &vk::PhysicalDeviceProperties,
    locations: &vk::PhysicalDeviceSampleLocationsPropertiesEXT<'_>,
    driver: vk::DriverId,
) -> Limits {
    let (grid, [first, last]) =
        (locations.max_sample_location_grid_size, locations.sample_location_coordinate_range);
    let has_sixteenths = locations.sample_location_sub_pixel_bits >= 4 && first <= 0.0 && last >= 15.0 / 16.0;
    let places_freely = has_sixteenths && locations.variable_sample_locations == vk::TRUE;
    let (limits, release) = (&properties.limits, vk::api_version_major(properties.driver_version));
    Limits {
        memory_barriers_block: driver == vk::DriverId::MESA_LLVMPIPE,
        loops_lose_values: driver == vk::DriverId::MESA_LLVMPIPE,
        tests_ignore_stores: driver == vk::DriverId::MESA_LLVMPIPE,
        helpers_load_zero: driver == vk::DriverId::MESA_LLVMPIPE,
        idle_branches_load: driver == vk::DriverId::MESA_LLVMPIPE && release > 22,
        max_loop_turns: (driver == vk::DriverId::MESA_LLVMPIPE && release < 26).then_some(65_535),
        graphics_flushes_singles: driver == vk::DriverId::MESA_LLVMPIPE,
        compares_flushed_singles: driver == vk::DriverId::NVIDIA_PROPRIETARY,
        rounds_singles_unasked: driver == vk::DriverId::NVIDIA_PROPRIETARY,
        lone_target_truncates: driver == vk::DriverId::MESA_LLVMPIPE,
        max_image_dimension_2d: limits.max_image_dimension2_d,
        max_image_dimension_3d: limits.max_image_dimension3_d,
        max_image_array_layers: limits.max_image_array_layers,
        max_uniform_buffer_range: limits.max_uniform_buffer_range,
        max_per_stage_descriptor_samplers: limits.max_per_stage_descriptor_samplers,
        max_per_stage_descriptor_sampled_images: limits.max_per_stage_descriptor_sampled_images,
        max_per_stage_descriptor_storage_images: limits.max_per_stage_descriptor_storage_images,
        max_vertex_output_components: limits.max_vertex_output_components,
        max_fragment_input_components: limits.max_fragment_input_components,
        max_fragment_dual_src_attachments: limits.max_fragment_dual_src_attachments,
        max_compute_shared_memory_size: limits.max_compute_shared_memory_size,
        max_compute_work_group_count: limits.max_compute_work_group_count,
        max_compute_work_group_invocations: limits.max_compute_work_group_invocations,
        max_compute_work_group_size: limits.max_compute_work_group_size,
        max_viewports: limits.max_viewports,
        max_point_size: limits.point_size_range[1] as u32,
        max_line_width: limits.line_width_range[1] as u32,
        min_texel_offset: limits.min_texel_offset,
        max_texel_offset: limits.max_texel_offset,
        min_texel_gather_offset: limits.min_texel_gather_offset,
        max_texel_gather_offset: limits.max_texel_gather_offset,
        max_framebuffer_width: limits.max_framebuffer_width,
        max_framebuffer_height: limits.max_framebuffer_height,
        max_framebuffer_layers: limits.max_framebuffer_layers,
        framebuffer_color_sample_counts: limits.framebuffer_color_sample_counts.as_raw(),
        framebuffer_depth_sample_counts: limits.framebuffer_depth_sample_counts.as_raw(),
        sample_location_counts: if places_freely {
            locations.sample_location_sample_counts.as_raw()
        } else {
            0
        },
        sample_locations_by_quad: (grid.width | grid.height).is_multiple_of(2),
        max_color_attachments: limits.max_color_attachments,
        max_clip_distances: limits.max_clip_distances,
        max_cull_distances: limits.max_cull_distances,
        max_combined_clip_and_cull_distances: limits.max_combined_clip_and_cull_distances,
    }
}
