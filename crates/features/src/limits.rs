//! The device limits that guest work can exceed.

use serde::{Deserialize, Serialize};

/// Part of `VkPhysicalDeviceLimits`. In a set of sample counts, each count is its own bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Limits {
    /// A memory barrier beyond the subgroup also waits for the whole workgroup, against the specification.
    /// Lavapipe's does, and needs no such barrier: its invocations are threads of the CPU.
    pub memory_barriers_block: bool,
    /// What an invocation loads in its last turn of a loop is lost if others go round again, unless a phi
    /// holds it. Lavapipe 22.3 has this fault.
    pub loops_lose_values: bool,
    /// Depth and stencil are tested early even though the shader stores through a device address. Lavapipe 22.3
    /// has this fault.
    pub tests_ignore_stores: bool,
    /// A load through a device address yields zero in a helper invocation. Lavapipe has this fault.
    pub helpers_load_zero: bool,
    /// A load from a uniform address is made even in a branch that is not taken. Lavapipes after 22 may do that.
    pub idle_branches_load: bool,
    /// The driver ends a shader's loops after this many turns between them. Older lavapipes do.
    pub max_loop_turns: Option<u32>,
    /// Vertex and fragment shaders are known to flush denormal singles unasked. Lavapipe's do.
    pub graphics_flushes_singles: bool,
    /// Comparisons, reciprocals and logarithms are known to take a denormal single for zero unasked. NVIDIA's do, but
    /// not its roundings to an integer.
    pub compares_flushed_singles: bool,
    /// Singles are rounded to nearest unasked. A module that asks would get denormals too, and slower division.
    pub rounds_singles_unasked: bool,
    /// Interpolated colours are truncated in a pass whose only attachment has four bytes of fixed point. Lavapipe
    /// has a faster rasteriser for such passes, with this fault.
    pub lone_target_truncates: bool,
    /// `maxImageDimension2D`
    pub max_image_dimension_2d: u32,
    /// `maxImageDimension3D`
    pub max_image_dimension_3d: u32,
    /// `maxImageArrayLayers`
    pub max_image_array_layers: u32,
    /// `maxUniformBufferRange`
    pub max_uniform_buffer_range: u32,
    /// `maxPerStageDescriptorSamplers`
    pub max_per_stage_descriptor_samplers: u32,
    /// `maxPerStageDescriptorSampledImages`
    pub max_per_stage_descriptor_sampled_images: u32,
    /// `maxPerStageDescriptorStorageImages`
    pub max_per_stage_descriptor_storage_images: u32,
    /// `maxVertexOutputComponents`
    pub max_vertex_output_components: u32,
    /// `maxFragmentInputComponents`
    pub max_fragment_input_components: u32,
    /// `maxFragmentDualSrcAttachments`
    pub max_fragment_dual_src_attachments: u32,
    /// `maxComputeSharedMemorySize`
    pub max_compute_shared_memory_size: u32,
    /// `maxComputeWorkGroupCount`
    pub max_compute_work_group_count: [u32; 3],
    /// `maxComputeWorkGroupInvocations`
    pub max_compute_work_group_invocations: u32,
    /// `maxComputeWorkGroupSize`
    pub max_compute_work_group_size: [u32; 3],
    /// `maxViewports`
    pub max_viewports: u32,
    /// The end of `pointSizeRange`, rounded down.
    pub max_point_size: u32,
    /// The end of `lineWidthRange`, rounded down.
    pub max_line_width: u32,
    /// `minTexelOffset`
    pub min_texel_offset: i32,
    /// `maxTexelOffset`
    pub max_texel_offset: u32,
    /// `minTexelGatherOffset`
    pub min_texel_gather_offset: i32,
    /// `maxTexelGatherOffset`
    pub max_texel_gather_offset: u32,
    /// `maxFramebufferWidth`
    pub max_framebuffer_width: u32,
    /// `maxFramebufferHeight`
    pub max_framebuffer_height: u32,
    /// `maxFramebufferLayers`
    pub max_framebuffer_layers: u32,
    /// `framebufferColorSampleCounts`
    pub framebuffer_color_sample_counts: u32,
    /// `framebufferDepthSampleCounts`
    pub framebuffer_depth_sample_counts: u32,
    /// `sampleLocationSampleCounts`, if each draw can put samples on any sixteenth of a pixel.
    pub sample_location_counts: u32,
    /// Whether `maxSampleLocationGridSize` is a multiple of two by two.
    pub sample_locations_by_quad: bool,
    /// `maxColorAttachments`
    pub max_color_attachments: u32,
    /// `maxClipDistances`
    pub max_clip_distances: u32,
    /// `maxCullDistances`
    pub max_cull_distances: u32,
    /// `maxCombinedClipAndCullDistances`
    pub max_combined_clip_and_cull_distances: u32,
}

impl Limits {
    /// The limits of a current desktop GPU.
    pub const TYPICAL: Self = Self {
        memory_barriers_block: false,
        loops_lose_values: false,
        tests_ignore_stores: false,
        helpers_load_zero: false,
        idle_branches_load: false,
        max_loop_turns: None,
        graphics_flushes_singles: false,
        compares_flushed_singles: false,
        rounds_singles_unasked: false,
        lone_target_truncates: false,
        max_image_dimension_2d: 16384,
        max_image_dimension_3d: 2048,
        max_image_array_layers: 2048,
        max_uniform_buffer_range: 65536,
        max_per_stage_descriptor_samplers: 1 << 20,
        max_per_stage_descriptor_sampled_images: 1 << 20,
        max_per_stage_descriptor_storage_images: 1 << 20,
        max_vertex_output_components: 128,
        max_fragment_input_components: 128,
        max_fragment_dual_src_attachments: 1,
        max_compute_shared_memory_size: 48 << 10,
        max_compute_work_group_count: [i32::MAX as u32, 65535, 65535],
        max_compute_work_group_invocations: 1024,
        max_compute_work_group_size: [1024, 1024, 64],
        max_viewports: 16,
        max_point_size: 2047,
        max_line_width: 64,
        min_texel_offset: -8,
        max_texel_offset: 7,
        min_texel_gather_offset: -32,
        max_texel_gather_offset: 31,
        max_framebuffer_width: 16384,
        max_framebuffer_height: 16384,
        max_framebuffer_layers: 2048,
        framebuffer_color_sample_counts: 0b1111,
        framebuffer_depth_sample_counts: 0b1111,
        sample_location_counts: 0b1111,
        sample_locations_by_quad: false,
        max_color_attachments: 8,
        max_clip_distances: 8,
        max_cull_distances: 8,
        max_combined_clip_and_cull_distances: 8,
    };
}
