//! The table of device limits that work is held to.

use puck_features::{Enabled, Limits, mesh};

use crate::Refusal;

macro_rules! limits {
    ($($variant:ident: $quantity:literal, $name:literal, $bound:expr;)*) => {
        /// A bound that the device sets.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Limit {
            $(#[doc = concat!("On ", $quantity, ".")] $variant,)*
        }

        impl Limit {
            pub(crate) fn quantity(self) -> &'static str {
                match self { $(Self::$variant => $quantity,)* }
            }

            pub(crate) fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            fn bound(self, limits: &Limits) -> i64 {
                match self { $(Self::$variant => i64::from(($bound as fn(&Limits) -> _)(limits)),)* }
            }
        }
    };
}

limits! {
    SharedMemory: "the size of shared memory", "maxComputeSharedMemorySize", |l| l.max_compute_shared_memory_size;
    Invocations: "the workgroup's size", "maxComputeWorkGroupInvocations", |l| l.max_compute_work_group_invocations;
    GroupWidth: "the workgroup's width", "maxComputeWorkGroupSize[0]", |l| l.max_compute_work_group_size[0];
    GroupHeight: "the workgroup's height", "maxComputeWorkGroupSize[1]", |l| l.max_compute_work_group_size[1];
    GroupDepth: "the workgroup's depth", "maxComputeWorkGroupSize[2]", |l| l.max_compute_work_group_size[2];
    GroupsX: "the workgroup count in X", "maxComputeWorkGroupCount[0]", |l| l.max_compute_work_group_count[0];
    GroupsY: "the workgroup count in Y", "maxComputeWorkGroupCount[1]", |l| l.max_compute_work_group_count[1];
    GroupsZ: "the workgroup count in Z", "maxComputeWorkGroupCount[2]", |l| l.max_compute_work_group_count[2];
    MeshSharedMemory: "the size of a mesh shader's shared memory", "maxMeshSharedMemorySize", |_| mesh::SHARED_BYTES;
    MeshInvocations: "the mesh workgroup's size", "maxMeshWorkGroupInvocations", |_| mesh::INVOCATIONS;
    MeshOutputs: "a mesh's vertex or primitive count", "maxMeshOutputVertices", |_| mesh::OUTPUTS;
    MeshComponents: "the mesh output component count", "maxMeshOutputComponents", |_| mesh::OUTPUT_COMPONENTS;
    Samplers: "the sampler count", "maxPerStageDescriptorSamplers", |l| l.max_per_stage_descriptor_samplers;
    SampledImages: "the sampled image count", "maxPerStageDescriptorSampledImages", |l| l.max_per_stage_descriptor_sampled_images;
    StorageImages: "the storage image count", "maxPerStageDescriptorStorageImages", |l| l.max_per_stage_descriptor_storage_images;
    UniformBlock: "the size of a uniform block", "maxUniformBufferRange", |l| l.max_uniform_buffer_range;
    VertexOutputs: "the vertex output component count", "maxVertexOutputComponents", |l| l.max_vertex_output_components;
    FragmentInputs: "the fragment input component count", "maxFragmentInputComponents", |l| l.max_fragment_input_components;
    ClipDistances: "the clip distance count", "maxClipDistances", |l| l.max_clip_distances;
    CullDistances: "the cull distance count", "maxCullDistances", |l| l.max_cull_distances;
    Distances: "the clip and cull distance count", "maxCombinedClipAndCullDistances", |l| l.max_combined_clip_and_cull_distances;
    LeastOffset: "a texel offset", "minTexelOffset", |l| l.min_texel_offset;
    GreatestOffset: "a texel offset", "maxTexelOffset", |l| l.max_texel_offset;
    LeastGatherOffset: "a gather offset", "minTexelGatherOffset", |l| l.min_texel_gather_offset;
    GreatestGatherOffset: "a gather offset", "maxTexelGatherOffset", |l| l.max_texel_gather_offset;
    Viewports: "the viewport count", "maxViewports", |l| l.max_viewports;
    PointSize: "the point size", "pointSizeRange", |l| l.max_point_size;
    LineWidth: "the line width", "lineWidthRange", |l| l.max_line_width;
    ColorTargets: "the color target count", "maxColorAttachments", |l| l.max_color_attachments;
    DualSourceTargets: "the dual-source target count", "maxFragmentDualSrcAttachments", |l| l.max_fragment_dual_src_attachments;
    TargetWidth: "the target's width", "maxFramebufferWidth", |l| l.max_framebuffer_width;
    TargetHeight: "the target's height", "maxFramebufferHeight", |l| l.max_framebuffer_height;
    TargetLayers: "the target's layer count", "maxFramebufferLayers", |l| l.max_framebuffer_layers;
}

impl Limit {
    /// Refuses a `value` that lies past this limit.
    pub(crate) fn check(self, value: impl TryInto<i64>, enabled: &Enabled) -> Result<(), Refusal> {
        let (value, bound) = (value.try_into().unwrap_or(i64::MAX), self.bound(&enabled.limits));
        let is_past = match self {
            Self::LeastOffset | Self::LeastGatherOffset => value < bound,
            _ => value > bound,
        };
        if is_past { Err(Refusal::PastLimit { limit: self, value, bound }) } else { Ok(()) }
    }

    /// Checks each of `values` against the limit in the same place.
    pub(crate) fn check_each<const N: usize>(
        limits: [Self; N],
        values: [u32; N],
        enabled: &Enabled,
    ) -> Result<(), Refusal> {
        limits.into_iter().zip(values).try_for_each(|(limit, value)| limit.check(value, enabled))
    }
}
