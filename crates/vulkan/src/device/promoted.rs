//! The single-purpose structures through which a frontend may have enabled features of Vulkan 1.1 to 1.3.

use ash::vk::{self, TaggedStructure};
use puck_features::Feature;

/// The structure of type `T` in the chain of `info`.
///
/// # Safety
/// The chain is valid.
pub(super) unsafe fn find<T: TaggedStructure + Copy>(info: &vk::DeviceCreateInfo<'_>) -> Option<T> {
    // SAFETY: each link starts with its type and the next link, and one of `T`'s type is a `T`.
    unsafe {
        let first = info.p_next.cast::<vk::BaseInStructure<'_>>().as_ref();
        let mut links = std::iter::successors(first, |link| link.p_next.as_ref());
        links.find(|link| link.s_type == T::STRUCTURE_TYPE).map(|link| *std::ptr::from_ref(link).cast())
    }
}

macro_rules! promoted {
    ($($structure:ident { $($feature:ident => $field:ident),* })*) => {
        /// The flags of those structures that the chain of `info` has.
        ///
        /// # Safety
        /// The chain is valid.
        pub(super) unsafe fn flags(info: &vk::DeviceCreateInfo<'_>) -> Vec<(Feature, vk::Bool32)> {
            let mut flags = Vec::new();
            // SAFETY: the caller vouches for the chain.
            $(if let Some(found) = unsafe { find::<vk::$structure<'_>>(info) } {
                flags.extend([$((Feature::$feature, found.$field)),*]);
            })*
            flags
        }
    };
}

promoted! {
    PhysicalDevice16BitStorageFeatures { StorageBuffer16BitAccess => storage_buffer16_bit_access }
    PhysicalDevice8BitStorageFeatures { StorageBuffer8BitAccess => storage_buffer8_bit_access }
    PhysicalDeviceBufferDeviceAddressFeatures { BufferDeviceAddress => buffer_device_address }
    PhysicalDeviceDescriptorIndexingFeatures {
        ShaderSampledImageArrayNonUniformIndexing => shader_sampled_image_array_non_uniform_indexing,
        ShaderStorageImageArrayNonUniformIndexing => shader_storage_image_array_non_uniform_indexing,
        DescriptorBindingSampledImageUpdateAfterBind => descriptor_binding_sampled_image_update_after_bind,
        DescriptorBindingStorageImageUpdateAfterBind => descriptor_binding_storage_image_update_after_bind,
        DescriptorBindingPartiallyBound => descriptor_binding_partially_bound,
        RuntimeDescriptorArray => runtime_descriptor_array
    }
    PhysicalDeviceDynamicRenderingFeatures { DynamicRendering => dynamic_rendering }
    PhysicalDeviceHostQueryResetFeatures { HostQueryReset => host_query_reset }
    PhysicalDeviceImageRobustnessFeatures { RobustImageAccess => robust_image_access }
    PhysicalDeviceMaintenance4Features { Maintenance4 => maintenance4 }
    PhysicalDevicePipelineCreationCacheControlFeatures { PipelineCreationCacheControl => pipeline_creation_cache_control }
    PhysicalDeviceScalarBlockLayoutFeatures { ScalarBlockLayout => scalar_block_layout }
    PhysicalDeviceSeparateDepthStencilLayoutsFeatures { SeparateDepthStencilLayouts => separate_depth_stencil_layouts }
    PhysicalDeviceShaderAtomicInt64Features {
        ShaderBufferInt64Atomics => shader_buffer_int64_atomics,
        ShaderSharedInt64Atomics => shader_shared_int64_atomics
    }
    PhysicalDeviceShaderDemoteToHelperInvocationFeatures { ShaderDemoteToHelperInvocation => shader_demote_to_helper_invocation }
    PhysicalDeviceShaderDrawParametersFeatures { ShaderDrawParameters => shader_draw_parameters }
    PhysicalDeviceShaderFloat16Int8Features { ShaderFloat16 => shader_float16, ShaderInt8 => shader_int8 }
    PhysicalDeviceShaderIntegerDotProductFeatures { ShaderIntegerDotProduct => shader_integer_dot_product }
    PhysicalDeviceShaderSubgroupExtendedTypesFeatures { ShaderSubgroupExtendedTypes => shader_subgroup_extended_types }
    PhysicalDeviceShaderTerminateInvocationFeatures { ShaderTerminateInvocation => shader_terminate_invocation }
    PhysicalDeviceSubgroupSizeControlFeatures {
        SubgroupSizeControl => subgroup_size_control,
        ComputeFullSubgroups => compute_full_subgroups
    }
    PhysicalDeviceSynchronization2Features { Synchronization2 => synchronization2 }
    PhysicalDeviceTimelineSemaphoreFeatures { TimelineSemaphore => timeline_semaphore }
    PhysicalDeviceUniformBufferStandardLayoutFeatures { UniformBufferStandardLayout => uniform_buffer_standard_layout }
    PhysicalDeviceVulkanMemoryModelFeatures {
        VulkanMemoryModel => vulkan_memory_model,
        VulkanMemoryModelDeviceScope => vulkan_memory_model_device_scope
    }
    PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures { ShaderZeroInitializeWorkgroupMemory => shader_zero_initialize_workgroup_memory }
}
