//! The table of features, and sets of them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

macro_rules! features {
    ($($variant:ident = $name:literal,)*) => {
        /// Something that a device may lack.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Feature {
            $(#[doc = concat!("`", $name, "`")] #[serde(rename = $name)] $variant,)*
        }

        impl Feature {
            /// Every feature, in the order of the table.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name that Vulkan gives it.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

features! {
    // Vulkan 1.0
    RobustBufferAccess = "robustBufferAccess",
    FullDrawIndexUint32 = "fullDrawIndexUint32",
    ImageCubeArray = "imageCubeArray",
    IndependentBlend = "independentBlend",
    GeometryShader = "geometryShader",
    TessellationShader = "tessellationShader",
    SampleRateShading = "sampleRateShading",
    DualSrcBlend = "dualSrcBlend",
    LogicOp = "logicOp",
    MultiDrawIndirect = "multiDrawIndirect",
    DrawIndirectFirstInstance = "drawIndirectFirstInstance",
    DepthClamp = "depthClamp",
    DepthBiasClamp = "depthBiasClamp",
    FillModeNonSolid = "fillModeNonSolid",
    DepthBounds = "depthBounds",
    WideLines = "wideLines",
    LargePoints = "largePoints",
    MultiViewport = "multiViewport",
    SamplerAnisotropy = "samplerAnisotropy",
    TextureCompressionBc = "textureCompressionBC",
    OcclusionQueryPrecise = "occlusionQueryPrecise",
    PipelineStatisticsQuery = "pipelineStatisticsQuery",
    VertexPipelineStoresAndAtomics = "vertexPipelineStoresAndAtomics",
    FragmentStoresAndAtomics = "fragmentStoresAndAtomics",
    ShaderImageGatherExtended = "shaderImageGatherExtended",
    ShaderStorageImageExtendedFormats = "shaderStorageImageExtendedFormats",
    ShaderStorageImageMultisample = "shaderStorageImageMultisample",
    ShaderStorageImageReadWithoutFormat = "shaderStorageImageReadWithoutFormat",
    ShaderStorageImageWriteWithoutFormat = "shaderStorageImageWriteWithoutFormat",
    ShaderSampledImageArrayDynamicIndexing = "shaderSampledImageArrayDynamicIndexing",
    ShaderStorageImageArrayDynamicIndexing = "shaderStorageImageArrayDynamicIndexing",
    ShaderClipDistance = "shaderClipDistance",
    ShaderCullDistance = "shaderCullDistance",
    ShaderFloat64 = "shaderFloat64",
    ShaderInt64 = "shaderInt64",
    ShaderInt16 = "shaderInt16",
    ShaderResourceMinLod = "shaderResourceMinLod",
    VariableMultisampleRate = "variableMultisampleRate",
    // Vulkan 1.1
    StorageBuffer16BitAccess = "storageBuffer16BitAccess",
    ShaderDrawParameters = "shaderDrawParameters",
    // Vulkan 1.2
    SamplerMirrorClampToEdge = "samplerMirrorClampToEdge",
    DrawIndirectCount = "drawIndirectCount",
    StorageBuffer8BitAccess = "storageBuffer8BitAccess",
    ShaderBufferInt64Atomics = "shaderBufferInt64Atomics",
    ShaderSharedInt64Atomics = "shaderSharedInt64Atomics",
    ShaderFloat16 = "shaderFloat16",
    ShaderInt8 = "shaderInt8",
    ShaderSampledImageArrayNonUniformIndexing = "shaderSampledImageArrayNonUniformIndexing",
    ShaderStorageImageArrayNonUniformIndexing = "shaderStorageImageArrayNonUniformIndexing",
    DescriptorBindingSampledImageUpdateAfterBind = "descriptorBindingSampledImageUpdateAfterBind",
    DescriptorBindingStorageImageUpdateAfterBind = "descriptorBindingStorageImageUpdateAfterBind",
    DescriptorBindingPartiallyBound = "descriptorBindingPartiallyBound",
    RuntimeDescriptorArray = "runtimeDescriptorArray",
    SamplerFilterMinmax = "samplerFilterMinmax",
    ScalarBlockLayout = "scalarBlockLayout",
    UniformBufferStandardLayout = "uniformBufferStandardLayout",
    ShaderSubgroupExtendedTypes = "shaderSubgroupExtendedTypes",
    SeparateDepthStencilLayouts = "separateDepthStencilLayouts",
    HostQueryReset = "hostQueryReset",
    TimelineSemaphore = "timelineSemaphore",
    BufferDeviceAddress = "bufferDeviceAddress",
    VulkanMemoryModel = "vulkanMemoryModel",
    VulkanMemoryModelDeviceScope = "vulkanMemoryModelDeviceScope",
    ShaderOutputViewportIndex = "shaderOutputViewportIndex",
    ShaderOutputLayer = "shaderOutputLayer",
    SubgroupBroadcastDynamicId = "subgroupBroadcastDynamicId",
    // Vulkan 1.3
    RobustImageAccess = "robustImageAccess",
    PipelineCreationCacheControl = "pipelineCreationCacheControl",
    ShaderDemoteToHelperInvocation = "shaderDemoteToHelperInvocation",
    ShaderTerminateInvocation = "shaderTerminateInvocation",
    SubgroupSizeControl = "subgroupSizeControl",
    ComputeFullSubgroups = "computeFullSubgroups",
    Synchronization2 = "synchronization2",
    ShaderZeroInitializeWorkgroupMemory = "shaderZeroInitializeWorkgroupMemory",
    DynamicRendering = "dynamicRendering",
    ShaderIntegerDotProduct = "shaderIntegerDotProduct",
    Maintenance4 = "maintenance4",
    // Float controls, which Vulkan lists as properties
    ShaderSignedZeroInfNanPreserveFloat16 = "shaderSignedZeroInfNanPreserveFloat16",
    ShaderSignedZeroInfNanPreserveFloat32 = "shaderSignedZeroInfNanPreserveFloat32",
    ShaderSignedZeroInfNanPreserveFloat64 = "shaderSignedZeroInfNanPreserveFloat64",
    ShaderDenormPreserveFloat16 = "shaderDenormPreserveFloat16",
    ShaderDenormPreserveFloat32 = "shaderDenormPreserveFloat32",
    ShaderDenormPreserveFloat64 = "shaderDenormPreserveFloat64",
    ShaderDenormFlushToZeroFloat16 = "shaderDenormFlushToZeroFloat16",
    ShaderDenormFlushToZeroFloat32 = "shaderDenormFlushToZeroFloat32",
    ShaderDenormFlushToZeroFloat64 = "shaderDenormFlushToZeroFloat64",
    ShaderRoundingModeRteFloat16 = "shaderRoundingModeRTEFloat16",
    ShaderRoundingModeRteFloat32 = "shaderRoundingModeRTEFloat32",
    ShaderRoundingModeRteFloat64 = "shaderRoundingModeRTEFloat64",
    ShaderRoundingModeRtzFloat16 = "shaderRoundingModeRTZFloat16",
    ShaderRoundingModeRtzFloat32 = "shaderRoundingModeRTZFloat32",
    ShaderRoundingModeRtzFloat64 = "shaderRoundingModeRTZFloat64",
    // Features of extensions
    NullDescriptor = "nullDescriptor",
    RobustImageAccess2 = "robustImageAccess2",
    CustomBorderColors = "customBorderColors",
    CustomBorderColorWithoutFormat = "customBorderColorWithoutFormat",
    BorderColorSwizzle = "borderColorSwizzle",
    NonSeamlessCubeMap = "nonSeamlessCubeMap",
    DepthClipEnable = "depthClipEnable",
    DepthClipControl = "depthClipControl",
    ProvokingVertexLast = "provokingVertexLast",
    IndexTypeUint8 = "indexTypeUint8",
    PrimitiveTopologyListRestart = "primitiveTopologyListRestart",
    GraphicsPipelineLibrary = "graphicsPipelineLibrary",
    BresenhamLines = "bresenhamLines",
    RectangularLines = "rectangularLines",
    StippledBresenhamLines = "stippledBresenhamLines",
    Image2DViewOf3D = "image2DViewOf3D",
    TransformFeedback = "transformFeedback",
    MeshShader = "meshShader",
    FragmentShaderBarycentric = "fragmentShaderBarycentric",
    ShaderImageInt64Atomics = "shaderImageInt64Atomics",
    ShaderBufferFloat32Atomics = "shaderBufferFloat32Atomics",
    ShaderSubgroupClock = "shaderSubgroupClock",
    ShaderDeviceClock = "shaderDeviceClock",
    ConditionalRendering = "conditionalRendering",
    // Extensions that have no feature structure
    ShaderStencilExport = "VK_EXT_shader_stencil_export",
    ExternalMemoryHost = "VK_EXT_external_memory_host",
    DepthRangeUnrestricted = "VK_EXT_depth_range_unrestricted",
    SampleLocations = "VK_EXT_sample_locations",
    // Puck's own switch for every subgroup operation in every stage
    Subgroups = "subgroups",
}

impl Feature {
    /// What Puck cannot run without. All but `shaderInt64` come with Vulkan 1.3.
    pub const FLOOR: &[Self] = &[
        Self::BufferDeviceAddress,
        Self::ShaderInt64,
        Self::TimelineSemaphore,
        Self::Synchronization2,
        Self::DynamicRendering,
        Self::Maintenance4,
        Self::ShaderDemoteToHelperInvocation,
        Self::ShaderTerminateInvocation,
        Self::UniformBufferStandardLayout,
    ];

    /// What lets each invocation choose its own element of an array of images or samplers.
    pub const DESCRIPTOR_INDEXING: [Self; 4] = [
        Self::ShaderSampledImageArrayDynamicIndexing,
        Self::ShaderStorageImageArrayDynamicIndexing,
        Self::ShaderSampledImageArrayNonUniformIndexing,
        Self::ShaderStorageImageArrayNonUniformIndexing,
    ];

    /// The feature without which this one is of no use.
    pub(crate) const fn prerequisite(self) -> Option<Self> {
        match self {
            Self::RobustImageAccess2 => Some(Self::RobustImageAccess),
            Self::VulkanMemoryModelDeviceScope => Some(Self::VulkanMemoryModel),
            // Alone, it would forbid the scope that every module's atomics have.
            Self::VulkanMemoryModel => Some(Self::VulkanMemoryModelDeviceScope),
            Self::CustomBorderColorWithoutFormat => Some(Self::CustomBorderColors),
            Self::BorderColorSwizzle => Some(Self::CustomBorderColors),
            Self::StippledBresenhamLines => Some(Self::BresenhamLines),
            _ => None,
        }
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that is not in the table of features.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown feature {name:?}: use a Vulkan name such as geometryShader, or subgroups")]
pub struct UnknownFeature {
    /// The name as it was given.
    pub name: String,
}

impl FromStr for Feature {
    type Err = UnknownFeature;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.iter().find(|feature| feature.name() == name);
        found.copied().ok_or_else(|| UnknownFeature { name: name.to_owned() })
    }
}

/// A set of features.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Features([u64; Feature::ALL.len().div_ceil(64)]);

impl Features {
    /// Whether `feature` is in the set.
    pub const fn has(&self, feature: Feature) -> bool {
        self.0[feature as usize / 64] >> (feature as usize % 64) & 1 != 0
    }

    /// Adds `feature` to the set.
    pub const fn insert(&mut self, feature: Feature) {
        self.0[feature as usize / 64] |= 1 << (feature as usize % 64);
    }

    /// The members, in the order of the table.
    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |&feature| self.has(feature))
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        let mut set = Self::default();
        features.into_iter().for_each(|feature| set.insert(feature));
        set
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
