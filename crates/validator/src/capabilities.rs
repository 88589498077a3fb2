//! The tables of capabilities and extensions. What has no row is refused.

use puck_features::{Enabled, Feature, Stage, SubgroupOperation};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Op};

use crate::module::Module;
use crate::{Refusal, Subject};

pub(crate) const ANY_STAGE: &[Stage] = &[Stage::Vertex, Stage::Fragment, Stage::Compute, Stage::Mesh];
pub(crate) const GRAPHICS: &[Stage] = &[Stage::Vertex, Stage::Fragment, Stage::Mesh];
pub(crate) const VERTEX: &[Stage] = &[Stage::Vertex];
pub(crate) const FRAGMENT: &[Stage] = &[Stage::Fragment];
pub(crate) const MESH: &[Stage] = &[Stage::Mesh];
pub(crate) const BEFORE_RASTERISER: &[Stage] = &[Stage::Vertex, Stage::Mesh];
pub(crate) const WORKGROUPS: &[Stage] = &[Stage::Compute, Stage::Mesh];

/// What the device must have.
#[derive(Clone, Copy)]
enum Need {
    /// Vulkan 1.3.
    Core,
    One(Feature),
    /// Any of these; the instructions that use the capability decide which.
    AnyOf(Feature, &'static [Feature]),
    Subgroup(SubgroupOperation),
}

#[rustfmt::skip]
const CAPABILITIES: &[(Capability, &[Stage], Need)] = {
    use Need::{AnyOf, Core, One, Subgroup};
    use {Capability as C, Feature as F, SubgroupOperation as S};
    &[
        (C::Matrix, ANY_STAGE, Core),
        (C::Shader, ANY_STAGE, Core),
        (C::Sampled1D, ANY_STAGE, Core),
        (C::Image1D, ANY_STAGE, Core),
        (C::SampledBuffer, ANY_STAGE, Core),
        (C::ImageBuffer, ANY_STAGE, Core),
        (C::ImageQuery, ANY_STAGE, Core),
        (C::DerivativeControl, ANY_STAGE, Core),
        (C::StorageImageExtendedFormats, ANY_STAGE, Core),
        (C::Geometry, FRAGMENT, One(F::GeometryShader)),
        (C::SampleRateShading, FRAGMENT, One(F::SampleRateShading)),
        (C::InterpolationFunction, FRAGMENT, One(F::SampleRateShading)),
        (C::DemoteToHelperInvocation, FRAGMENT, One(F::ShaderDemoteToHelperInvocation)),
        (C::StencilExportEXT, FRAGMENT, One(F::ShaderStencilExport)),
        (C::FragmentBarycentricKHR, FRAGMENT, One(F::FragmentShaderBarycentric)),
        (C::ClipDistance, GRAPHICS, One(F::ShaderClipDistance)),
        (C::CullDistance, GRAPHICS, One(F::ShaderCullDistance)),
        (C::MultiViewport, GRAPHICS, One(F::MultiViewport)),
        (C::ShaderLayer, VERTEX, One(F::ShaderOutputLayer)),
        (C::ShaderViewportIndex, VERTEX, One(F::ShaderOutputViewportIndex)),
        (C::DrawParameters, VERTEX, One(F::ShaderDrawParameters)),
        (C::TransformFeedback, VERTEX, One(F::TransformFeedback)),
        (C::MeshShadingEXT, MESH, One(F::MeshShader)),
        (C::Float16, ANY_STAGE, One(F::ShaderFloat16)),
        (C::Float64, ANY_STAGE, One(F::ShaderFloat64)),
        (C::Int8, ANY_STAGE, One(F::ShaderInt8)),
        (C::Int16, ANY_STAGE, One(F::ShaderInt16)),
        (C::Int64, ANY_STAGE, One(F::ShaderInt64)),
        (C::StorageBuffer8BitAccess, ANY_STAGE, One(F::StorageBuffer8BitAccess)),
        (C::StorageBuffer16BitAccess, ANY_STAGE, One(F::StorageBuffer16BitAccess)),
        (C::PhysicalStorageBufferAddresses, ANY_STAGE, One(F::BufferDeviceAddress)),
        (C::VulkanMemoryModel, ANY_STAGE, One(F::VulkanMemoryModel)),
        (C::VulkanMemoryModelDeviceScope, ANY_STAGE, One(F::VulkanMemoryModelDeviceScope)),
        (C::Int64ImageEXT, ANY_STAGE, One(F::ShaderImageInt64Atomics)),
        (C::Int64Atomics, ANY_STAGE,
            AnyOf(F::ShaderBufferInt64Atomics, &[F::ShaderSharedInt64Atomics, F::ShaderImageInt64Atomics])),
        (C::DotProduct, ANY_STAGE, One(F::ShaderIntegerDotProduct)),
        (C::DotProductInputAll, ANY_STAGE, One(F::ShaderIntegerDotProduct)),
        (C::DotProductInput4x8Bit, ANY_STAGE, One(F::ShaderIntegerDotProduct)),
        (C::DotProductInput4x8BitPacked, ANY_STAGE, One(F::ShaderIntegerDotProduct)),
        (C::ShaderClockKHR, ANY_STAGE, AnyOf(F::ShaderSubgroupClock, &[F::ShaderDeviceClock])),
        (C::ImageGatherExtended, ANY_STAGE, One(F::ShaderImageGatherExtended)),
        (C::ImageCubeArray, ANY_STAGE, One(F::ImageCubeArray)),
        (C::SampledCubeArray, ANY_STAGE, One(F::ImageCubeArray)),
        (C::MinLod, ANY_STAGE, One(F::ShaderResourceMinLod)),
        (C::StorageImageMultisample, ANY_STAGE, One(F::ShaderStorageImageMultisample)),
        (C::ImageMSArray, ANY_STAGE, One(F::ShaderStorageImageMultisample)),
        (C::StorageImageReadWithoutFormat, ANY_STAGE, One(F::ShaderStorageImageReadWithoutFormat)),
        (C::StorageImageWriteWithoutFormat, ANY_STAGE, One(F::ShaderStorageImageWriteWithoutFormat)),
        (C::SampledImageArrayDynamicIndexing, ANY_STAGE, One(F::ShaderSampledImageArrayDynamicIndexing)),
        (C::StorageImageArrayDynamicIndexing, ANY_STAGE, One(F::ShaderStorageImageArrayDynamicIndexing)),
        (C::RuntimeDescriptorArray, ANY_STAGE, One(F::RuntimeDescriptorArray)),
        (C::ShaderNonUniform, ANY_STAGE, Core),
        (C::SampledImageArrayNonUniformIndexing, ANY_STAGE, One(F::ShaderSampledImageArrayNonUniformIndexing)),
        (C::StorageImageArrayNonUniformIndexing, ANY_STAGE, One(F::ShaderStorageImageArrayNonUniformIndexing)),
        (C::SignedZeroInfNanPreserve, ANY_STAGE, AnyOf(F::ShaderSignedZeroInfNanPreserveFloat32,
            &[F::ShaderSignedZeroInfNanPreserveFloat16, F::ShaderSignedZeroInfNanPreserveFloat64])),
        (C::DenormPreserve, ANY_STAGE,
            AnyOf(F::ShaderDenormPreserveFloat32, &[F::ShaderDenormPreserveFloat16, F::ShaderDenormPreserveFloat64])),
        (C::DenormFlushToZero, ANY_STAGE, AnyOf(F::ShaderDenormFlushToZeroFloat32,
            &[F::ShaderDenormFlushToZeroFloat16, F::ShaderDenormFlushToZeroFloat64])),
        (C::RoundingModeRTE, ANY_STAGE, AnyOf(F::ShaderRoundingModeRteFloat32,
            &[F::ShaderRoundingModeRteFloat16, F::ShaderRoundingModeRteFloat64])),
        (C::RoundingModeRTZ, ANY_STAGE, AnyOf(F::ShaderRoundingModeRtzFloat32,
            &[F::ShaderRoundingModeRtzFloat16, F::ShaderRoundingModeRtzFloat64])),
        (C::GroupNonUniformVote, ANY_STAGE, Subgroup(S::Vote)),
        (C::GroupNonUniformBallot, ANY_STAGE, Subgroup(S::Ballot)),
        (C::GroupNonUniformArithmetic, ANY_STAGE, Subgroup(S::Arithmetic)),
        (C::GroupNonUniformShuffle, ANY_STAGE, Subgroup(S::Shuffle)),
        (C::GroupNonUniformShuffleRelative, ANY_STAGE, Subgroup(S::ShuffleRelative)),
        (C::GroupNonUniformClustered, ANY_STAGE, Subgroup(S::Clustered)),
        (C::GroupNonUniformQuad, ANY_STAGE, Subgroup(S::Quad)),
        (C::GroupNonUniform, ANY_STAGE, Subgroup(S::Basic)),
    ]
};

/// An extension that is part of Vulkan 1.3, or whose every use also declares a capability.
const EXTENSIONS: &[&str] = &[
    "SPV_KHR_8bit_storage",
    "SPV_KHR_16bit_storage",
    "SPV_KHR_float_controls",
    "SPV_KHR_fragment_shader_barycentric",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_physical_storage_buffer",
    "SPV_KHR_shader_clock",
    "SPV_KHR_shader_draw_parameters",
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_terminate_invocation",
    "SPV_KHR_vulkan_memory_model",
    "SPV_EXT_demote_to_helper_invocation",
    "SPV_EXT_descriptor_indexing",
    "SPV_EXT_mesh_shader",
    "SPV_EXT_shader_image_int64",
    "SPV_EXT_shader_stencil_export",
    "GLSL.std.450",
];

/// Checks every capability, extension and extended instruction set that `module` declares.
pub(crate) fn check_all(module: &Module<'_>, enabled: &Enabled) -> Result<(), Refusal> {
    for &capability in &module.capabilities {
        check(capability, Subject::Capability(capability), module.stage, enabled)?;
    }
    let declared = module.declared([Op::Extension, Op::ExtInstImport]);
    declared.flatten().try_for_each(|operand| match operand {
        Operand::LiteralString(name) if !EXTENSIONS.contains(&name.as_str()) => {
            Err(Refusal::UnknownExtension { name: name.clone() })
        }
        _ => Ok(()),
    })
}

/// Checks one capability. A refusal names `subject`, which is the capability or what it is declared for.
pub(crate) fn check(
    capability: Capability,
    subject: Subject,
    stage: Stage,
    enabled: &Enabled,
) -> Result<(), Refusal> {
    let &(_, stages, need) =
        CAPABILITIES.iter().find(|row| row.0 == capability).ok_or(Refusal::NotInTable { subject })?;
    if !stages.contains(&stage) {
        return Err(Refusal::WrongStage { subject, stage });
    }
    match need {
        Need::Core => Ok(()),
        Need::AnyOf(_, others) if others.iter().any(|&other| enabled.has(other)) => Ok(()),
        Need::One(feature) | Need::AnyOf(feature, _) => subject.needs(feature, enabled),
        Need::Subgroup(operation) if enabled.subgroup_operation(stage, operation) => Ok(()),
        Need::Subgroup(operation) => {
            subject.needs(Feature::Subgroups, enabled)?;
            Err(Refusal::NoSubgroups { subject, operation, stage })
        }
    }
}

/// Whether `module` declares `capability`, itself or through one that implies it.
pub(crate) fn is_declared(module: &Module<'_>, capability: Capability) -> bool {
    fn implies(declared: Capability, wanted: Capability) -> bool {
        let implied = || Operand::Capability(declared).required_capabilities();
        declared == wanted || implied().into_iter().any(|next| implies(next, wanted))
    }
    module.capabilities.iter().any(|&declared| implies(declared, capability))
}
