//! Where Vulkan keeps each [`Feature`]. One table serves both the query and device creation.

use std::ffi::CStr;

use ash::{ext, khr, vk};
use puck_features::{Feature, Features};

use super::promoted::{self, find};

/// Features that are an extension and nothing more.
const PLAIN_EXTENSIONS: [(Feature, &CStr); 4] = [
    (Feature::ShaderStencilExport, ext::shader_stencil_export::NAME),
    (Feature::ExternalMemoryHost, ext::external_memory_host::NAME),
    (Feature::DepthRangeUnrestricted, ext::depth_range_unrestricted::NAME),
    (Feature::SampleLocations, ext::sample_locations::NAME),
];

macro_rules! structures {
    (
        core { $($core_feature:ident => $core_field:ident,)* }
        $($name:ident: $structure:ident, $extension:expr => { $($feature:ident => $field:ident,)* })*
    ) => {
        /// Every feature structure that Puck knows.
        #[derive(Default)]
        pub(super) struct Structures {
            core: vk::PhysicalDeviceFeatures,
            $($name: vk::$structure<'static>,)*
        }

        impl Structures {
            /// The structures that enable `features`, and the extensions that they need.
            pub(super) fn enabling(features: Features) -> (Self, Vec<&'static CStr>) {
                let mut this = Self::default();
                let plain = PLAIN_EXTENSIONS.iter().filter(|(feature, _)| features.has(*feature));
                let mut extensions: Vec<_> = plain.map(|&(_, name)| name).collect();
                $(this.core.$core_field = features.has(Feature::$core_feature).into();)*
                $(
                    $(this.$name.$field = features.has(Feature::$feature).into();)*
                    if $(features.has(Feature::$feature))||* {
                        extensions.extend::<Option<&CStr>>($extension);
                    }
                )*
                // The one extension that rests on another which Vulkan 1.3 lacks.
                if features.has(Feature::GraphicsPipelineLibrary) {
                    extensions.push(khr::pipeline_library::NAME);
                }
                (this, extensions)
            }

            /// Links the structures of the core and of `extensions`.
            pub(super) fn chain(&mut self, extensions: &[&CStr]) -> vk::PhysicalDeviceFeatures2<'_> {
                let mut chain = vk::PhysicalDeviceFeatures2::default().features(self.core);
                $(if Option::<&CStr>::is_none_or($extension, |name| extensions.contains(&name)) {
                    self.$name.p_next = std::ptr::null_mut();
                    chain = chain.push_next(&mut self.$name);
                })*
                chain
            }

            /// The structures in the chain of `info`, which must be valid, whose `extensions` it enables too.
            unsafe fn of(info: &vk::DeviceCreateInfo<'_>, extensions: &[&CStr]) -> Self {
                let has = |name: &CStr| extensions.contains(&name);
                // SAFETY: the caller vouches for the chain, and for the pointer to the core's features.
                unsafe {
                    let core = find::<vk::PhysicalDeviceFeatures2<'_>>(info).map(|all| all.features);
                    Self {
                        core: core.or(info.p_enabled_features.as_ref().copied()).unwrap_or_default(),
                        $($name: find(info).filter(|_| Option::is_none_or($extension, has)).unwrap_or_default(),)*
                    }
                }
            }

            fn flags(&self) -> Vec<(Feature, vk::Bool32)> {
                vec![
                    $((Feature::$core_feature, self.core.$core_field),)*
                    $($((Feature::$feature, self.$name.$field),)*)*
                ]
            }
        }
    };
}

structures! {
    core {
        RobustBufferAccess => robust_buffer_access,
        FullDrawIndexUint32 => full_draw_index_uint32,
        ImageCubeArray => image_cube_array,
        IndependentBlend => independent_blend,
        GeometryShader => geometry_shader,
        TessellationShader => tessellation_shader,
        SampleRateShading => sample_rate_shading,
        DualSrcBlend => dual_src_blend,
        LogicOp => logic_op,
        MultiDrawIndirect => multi_draw_indirect,
        DrawIndirectFirstInstance => draw_indirect_first_instance,
        DepthClamp => depth_clamp,
        DepthBiasClamp => depth_bias_clamp,
        FillModeNonSolid => fill_mode_non_solid,
        DepthBounds => depth_bounds,
        WideLines => wide_lines,
        LargePoints => large_points,
        MultiViewport => multi_viewport,
        SamplerAnisotropy => sampler_anisotropy,
        TextureCompressionBc => texture_compression_bc,
        OcclusionQueryPrecise => occlusion_query_precise,
        PipelineStatisticsQuery => pipeline_statistics_query,
        VertexPipelineStoresAndAtomics => vertex_pipeline_stores_and_atomics,
        FragmentStoresAndAtomics => fragment_stores_and_atomics,
        ShaderImageGatherExtended => shader_image_gather_extended,
        ShaderStorageImageExtendedFormats => shader_storage_image_extended_formats,
        ShaderStorageImageMultisample => shader_storage_image_multisample,
        ShaderStorageImageReadWithoutFormat => shader_storage_image_read_without_format,
        ShaderStorageImageWriteWithoutFormat => shader_storage_image_write_without_format,
        ShaderSampledImageArrayDynamicIndexing => shader_sampled_image_array_dynamic_indexing,
        ShaderStorageImageArrayDynamicIndexing => shader_storage_image_array_dynamic_indexing,
        ShaderClipDistance => shader_clip_distance,
        ShaderCullDistance => shader_cull_distance,
        ShaderFloat64 => shader_float64,
        ShaderInt64 => shader_int64,
        ShaderInt16 => shader_int16,
        ShaderResourceMinLod => shader_resource_min_lod,
        VariableMultisampleRate => variable_multisample_rate,
    }
    vulkan11: PhysicalDeviceVulkan11Features, None => {
        StorageBuffer16BitAccess => storage_buffer16_bit_access,
        ShaderDrawParameters => shader_draw_parameters,
    }
    vulkan12: PhysicalDeviceVulkan12Features, None => {
        SamplerMirrorClampToEdge => sampler_mirror_clamp_to_edge,
        DrawIndirectCount => draw_indirect_count,
        StorageBuffer8BitAccess => storage_buffer8_bit_access,
        ShaderBufferInt64Atomics => shader_buffer_int64_atomics,
        ShaderSharedInt64Atomics => shader_shared_int64_atomics,
        ShaderFloat16 => shader_float16,
        ShaderInt8 => shader_int8,
        ShaderSampledImageArrayNonUniformIndexing => shader_sampled_image_array_non_uniform_indexing,
        ShaderStorageImageArrayNonUniformIndexing => shader_storage_image_array_non_uniform_indexing,
        DescriptorBindingSampledImageUpdateAfterBind => descriptor_binding_sampled_image_update_after_bind,
        DescriptorBindingStorageImageUpdateAfterBind => descriptor_binding_storage_image_update_after_bind,
        DescriptorBindingPartiallyBound => descriptor_binding_partially_bound,
        RuntimeDescriptorArray => runtime_descriptor_array,
        SamplerFilterMinmax => sampler_filter_minmax,
        ScalarBlockLayout => scalar_block_layout,
        UniformBufferStandardLayout => uniform_buffer_standard_layout,
        ShaderSubgroupExtendedTypes => shader_subgroup_extended_types,
        SeparateDepthStencilLayouts => separate_depth_stencil_layouts,
        HostQueryReset => host_query_reset,
        TimelineSemaphore => timeline_semaphore,
        BufferDeviceAddress => buffer_device_address,
        VulkanMemoryModel => vulkan_memory_model,
        VulkanMemoryModelDeviceScope => vulkan_memory_model_device_scope,
        ShaderOutputViewportIndex => shader_output_viewport_index,
        ShaderOutputLayer => shader_output_layer,
        SubgroupBroadcastDynamicId => subgroup_broadcast_dynamic_id,
    }
    vulkan13: PhysicalDeviceVulkan13Features, None => {
        RobustImageAccess => robust_image_access,
        PipelineCreationCacheControl => pipeline_creation_cache_control,
        ShaderDemoteToHelperInvocation => shader_demote_to_helper_invocation,
        ShaderTerminateInvocation => shader_terminate_invocation,
        SubgroupSizeControl => subgroup_size_control,
        ComputeFullSubgroups => compute_full_subgroups,
        Synchronization2 => synchronization2,
        ShaderZeroInitializeWorkgroupMemory => shader_zero_initialize_workgroup_memory,
        DynamicRendering => dynamic_rendering,
        ShaderIntegerDotProduct => shader_integer_dot_product,
        Maintenance4 => maintenance4,
    }
    robustness: PhysicalDeviceRobustness2FeaturesEXT, Some(ext::robustness2::NAME) => {
        NullDescriptor => null_descriptor,
        RobustImageAccess2 => robust_image_access2,
    }
    border: PhysicalDeviceCustomBorderColorFeaturesEXT, Some(ext::custom_border_color::NAME) => {
        CustomBorderColors => custom_border_colors,
        CustomBorderColorWithoutFormat => custom_border_color_without_format,
    }
    border_swizzle: PhysicalDeviceBorderColorSwizzleFeaturesEXT, Some(ext::border_color_swizzle::NAME) => {
        BorderColorSwizzle => border_color_swizzle,
    }
    cube_seams: PhysicalDeviceNonSeamlessCubeMapFeaturesEXT, Some(ext::non_seamless_cube_map::NAME) => {
        NonSeamlessCubeMap => non_seamless_cube_map,
    }
    clip_enable: PhysicalDeviceDepthClipEnableFeaturesEXT, Some(ext::depth_clip_enable::NAME) => {
        DepthClipEnable => depth_clip_enable,
    }
    clip_control: PhysicalDeviceDepthClipControlFeaturesEXT, Some(ext::depth_clip_control::NAME) => {
        DepthClipControl => depth_clip_control,
    }
    provoking: PhysicalDeviceProvokingVertexFeaturesEXT, Some(ext::provoking_vertex::NAME) => {
        ProvokingVertexLast => provoking_vertex_last,
    }
    index_uint8: PhysicalDeviceIndexTypeUint8FeaturesEXT, Some(ext::index_type_uint8::NAME) => {
        IndexTypeUint8 => index_type_uint8,
    }
    list_restart: PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT, Some(ext::primitive_topology_list_restart::NAME) => {
        PrimitiveTopologyListRestart => primitive_topology_list_restart,
    }
    lines: PhysicalDeviceLineRasterizationFeaturesEXT, Some(ext::line_rasterization::NAME) => {
        BresenhamLines => bresenham_lines,
        RectangularLines => rectangular_lines,
        StippledBresenhamLines => stippled_bresenham_lines,
    }
    conditions: PhysicalDeviceConditionalRenderingFeaturesEXT, Some(ext::conditional_rendering::NAME) => {
        ConditionalRendering => conditional_rendering,
    }
    view_of_3d: PhysicalDeviceImage2DViewOf3DFeaturesEXT, Some(ext::image_2d_view_of_3d::NAME) => {
        Image2DViewOf3D => image2_d_view_of3_d,
    }
    libraries: PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT, Some(ext::graphics_pipeline_library::NAME) => {
        GraphicsPipelineLibrary => graphics_pipeline_library,
    }
    mesh: PhysicalDeviceMeshShaderFeaturesEXT, Some(ext::mesh_shader::NAME) => {
        MeshShader => mesh_shader,
    }
    barycentric: PhysicalDeviceFragmentShaderBarycentricFeaturesKHR, Some(khr::fragment_shader_barycentric::NAME) => {
        FragmentShaderBarycentric => fragment_shader_barycentric,
    }
    image_int64: PhysicalDeviceShaderImageAtomicInt64FeaturesEXT, Some(ext::shader_image_atomic_int64::NAME) => {
        ShaderImageInt64Atomics => shader_image_int64_atomics,
    }
    atomic_float: PhysicalDeviceShaderAtomicFloatFeaturesEXT, Some(ext::shader_atomic_float::NAME) => {
        ShaderBufferFloat32Atomics => shader_buffer_float32_atomics,
    }
    clock: PhysicalDeviceShaderClockFeaturesKHR, Some(khr::shader_clock::NAME) => {
        ShaderSubgroupClock => shader_subgroup_clock,
        ShaderDeviceClock => shader_device_clock,
    }
}

/// The features of a Vulkan 1.3 device that has `extensions`.
pub(super) fn supported(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    extensions: &[&CStr],
    controls: &vk::PhysicalDeviceVulkan12Properties<'_>,
) -> Features {
    let mut structures = Structures::default();
    let mut chain = structures.chain(extensions);
    // SAFETY: the chain holds only structures that the device knows.
    unsafe { instance.get_physical_device_features2(physical, &mut chain) };
    structures.core = chain.features;
    collect(structures.flags().into_iter().chain(float_controls(controls)), extensions)
}

/// The features that `info` enables, and those that need no enabling.
///
/// # Safety
/// `info` is valid, with all that it points to.
pub(super) unsafe fn declared(info: &vk::DeviceCreateInfo<'_>) -> Features {
    let properties = float_controls(&Default::default()).map(|(feature, _)| (feature, vk::TRUE));
    // SAFETY: the caller vouches for `info`.
    unsafe {
        let name = |at| CStr::from_ptr(*info.pp_enabled_extension_names.add(at));
        let extensions: Vec<_> = (0..info.enabled_extension_count as usize).map(name).collect();
        let flags = [Structures::of(info, &extensions).flags(), promoted::flags(info)].concat();
        collect(flags.into_iter().chain(properties), &extensions)
    }
}

fn collect(flags: impl Iterator<Item = (Feature, vk::Bool32)>, extensions: &[&CStr]) -> Features {
    let flagged = flags.filter(|&(_, flag)| flag == vk::TRUE).map(|(feature, _)| feature);
    let plain = PLAIN_EXTENSIONS.iter().filter(|(_, name)| extensions.contains(name));
    flagged.chain(plain.map(|&(feature, _)| feature)).chain([Feature::Subgroups]).collect()
}

fn float_controls(controls: &vk::PhysicalDeviceVulkan12Properties<'_>) -> [(Feature, vk::Bool32); 15] {
    use vk::ShaderFloatControlsIndependence as Independence;
    // Singles get a denormal mode of their own, which not every device allows.
    let apart = controls.denorm_behavior_independence != Independence::NONE;
    let if_apart = |flag| if apart { flag } else { vk::FALSE };
    // A module names the rounding of only the widths that it has.
    let rounds_apart = controls.rounding_mode_independence != Independence::NONE;
    let if_rounds_apart = |flag| if rounds_apart { flag } else { vk::FALSE };
    [
        (
            Feature::ShaderSignedZeroInfNanPreserveFloat16,
            controls.shader_signed_zero_inf_nan_preserve_float16,
        ),
        (
            Feature::ShaderSignedZeroInfNanPreserveFloat32,
            controls.shader_signed_zero_inf_nan_preserve_float32,
        ),
        (
            Feature::ShaderSignedZeroInfNanPreserveFloat64,
            controls.shader_signed_zero_inf_nan_preserve_float64,
        ),
        (Feature::ShaderDenormPreserveFloat16, controls.shader_denorm_preserve_float16),
        (Feature::ShaderDenormPreserveFloat32, if_apart(controls.shader_denorm_preserve_float32)),
        (Feature::ShaderDenormPreserveFloat64, if_apart(controls.shader_denorm_preserve_float64)),
        (Feature::ShaderDenormFlushToZeroFloat16, controls.shader_denorm_flush_to_zero_float16),
        (Feature::ShaderDenormFlushToZeroFloat32, if_apart(controls.shader_denorm_flush_to_zero_float32)),
        (Feature::ShaderDenormFlushToZeroFloat64, controls.shader_denorm_flush_to_zero_float64),
        (Feature::ShaderRoundingModeRteFloat16, controls.shader_rounding_mode_rte_float16),
        (Feature::ShaderRoundingModeRteFloat32, if_rounds_apart(controls.shader_rounding_mode_rte_float32)),
        (Feature::ShaderRoundingModeRteFloat64, if_rounds_apart(controls.shader_rounding_mode_rte_float64)),
        (Feature::ShaderRoundingModeRtzFloat16, controls.shader_rounding_mode_rtz_float16),
        (Feature::ShaderRoundingModeRtzFloat32, controls.shader_rounding_mode_rtz_float32),
        (Feature::ShaderRoundingModeRtzFloat64, controls.shader_rounding_mode_rtz_float64),
    ]
}
