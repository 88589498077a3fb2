//! Capabilities, and the needs that only instructions show.

use puck_features::{Feature, Stage, SubgroupOperation};
use puck_validator::Shader;

use crate::{assembled, assert_needs, everything, glsl, refusal};

const INT64: &str = "GL_EXT_shader_explicit_arithmetic_types_int64";
const ATOMIC64: &str = "GL_EXT_shader_atomic_int64";
const BALLOT: &str = "GL_KHR_shader_subgroup_ballot";
const BUFFER: &str = "layout(binding=0) buffer B { uint b; };";

#[test]
fn what_is_not_in_the_table_is_refused() {
    let with = |declaration| refusal(&assembled("Vertex", declaration, "", "Private", ""), everything());
    assert_eq!(
        with("OpCapability SparseResidency"),
        "the SparseResidency capability is not one that Puck accepts"
    );
    assert_eq!(
        with("OpExtension \"SPV_AMD_gcn_shader\""),
        "the SPIR-V extension \"SPV_AMD_gcn_shader\" is not one that Puck accepts"
    );
}

#[test]
fn a_capability_needs_its_feature() {
    for (capability, feature) in [
        ("Float64", "shaderFloat64"),
        ("Float16", "shaderFloat16"),
        ("Int16", "shaderInt16"),
        ("StorageBuffer8BitAccess", "storageBuffer8BitAccess"),
        ("Int64ImageEXT", "shaderImageInt64Atomics"),
        ("RuntimeDescriptorArray", "runtimeDescriptorArray"),
        ("StorageImageReadWithoutFormat", "shaderStorageImageReadWithoutFormat"),
        ("GroupNonUniformVote", "subgroups"),
    ] {
        let words = assembled("Vertex", &format!("OpCapability {capability}"), "", "Private", "");
        assert_needs(&words, &format!("the {capability} capability"), feature);
    }
}

#[test]
fn a_wide_atomic_needs_the_feature_for_its_memory() {
    for (declaration, call, feature) in [
        ("layout(binding=0) buffer B { uint64_t v; };", "atomicAdd(v, 1ul)", "shaderBufferInt64Atomics"),
        ("shared uint64_t v;", "atomicAdd(v, 1ul)", "shaderSharedInt64Atomics"),
        (
            "layout(binding=0, r64ui) uniform u64image2D v;",
            "imageAtomicAdd(v, ivec2(0), 1ul)",
            "shaderImageInt64Atomics",
        ),
    ] {
        let extensions = [INT64, ATOMIC64, "GL_EXT_shader_image_int64"];
        assert_needs(
            &glsl("comp", &extensions, &format!("{declaration} void main() {{ {call}; }}")),
            "a 64-bit atomic",
            feature,
        );
    }
}

#[test]
fn a_descriptor_table_needs_partial_binding() {
    let source = "layout(binding=0) uniform sampler2D t[]; void main() { gl_Position = texture(t[gl_VertexIndex], vec2(0)); }";
    let words = glsl("vert", &["GL_EXT_nonuniform_qualifier"], source);
    assert_needs(&words, "a descriptor array of unknown length", "descriptorBindingPartiallyBound");
    assert_needs(&words, "the RuntimeDescriptorArray capability", "runtimeDescriptorArray");
}

#[test]
fn stores_and_atomics_need_the_feature_for_their_stage() {
    let declarations = format!(
        "{BUFFER} layout(binding=1, r32ui) uniform uimage2D i;
         layout(buffer_reference) buffer P {{ uint v; }}; layout(binding=2) uniform U {{ P p; }};"
    );
    for (stage, name, feature) in [
        ("vert", "vertex", "vertexPipelineStoresAndAtomics"),
        ("frag", "fragment", "fragmentStoresAndAtomics"),
    ] {
        let with = |body| {
            glsl(stage, &["GL_EXT_buffer_reference"], &format!("{declarations} void main() {{ {body}; }}"))
        };
        for body in ["b = 1", "atomicOr(b, 1)", "p.v = 1", "imageStore(i, ivec2(0), uvec4(1))"] {
            assert_needs(&with(body), &format!("a store or atomic in a {name} shader"), feature);
        }
        let loads = with("uint local[2]; local[b] = p.v");
        Shader::validate(&loads, &everything().without(feature.parse().unwrap())).unwrap();
    }
}

#[test]
fn subgroup_operations_are_checked_by_stage_and_family() {
    let with_ballot =
        |stage| glsl(stage, &[BALLOT], &format!("{BUFFER} void main() {{ b = subgroupBallot(true).x; }}"));
    let mut enabled = everything();
    enabled.subgroup.stages = Stage::Compute as u32;
    Shader::validate(&with_ballot("comp"), &enabled).unwrap();
    assert!(refusal(&with_ballot("vert"), enabled).ends_with("which the device lacks in vertex shaders"));
    enabled.subgroup.operations = SubgroupOperation::Basic as u32;
    assert_eq!(
        refusal(&with_ballot("comp"), enabled),
        "the GroupNonUniformBallot capability needs Ballot subgroup operations, which the device lacks in compute shaders"
    );
}

#[test]
fn subgroup_operands_may_need_more() {
    let extensions = [BALLOT, INT64, "GL_EXT_shader_subgroup_extended_types_int64"];
    let with = |value| glsl("comp", &extensions, &format!("{BUFFER} void main() {{ b = uint({value}); }}"));
    let wide = "a subgroup operation on a type that is not 32 bits wide";
    assert_needs(&with("subgroupBroadcastFirst(uint64_t(b))"), wide, "shaderSubgroupExtendedTypes");
    assert_needs(
        &with("subgroupBroadcast(b, b)"),
        "a broadcast from a lane chosen at run time",
        "subgroupBroadcastDynamicId",
    );
    let plain = everything()
        .without(Feature::SubgroupBroadcastDynamicId)
        .without(Feature::ShaderSubgroupExtendedTypes);
    Shader::validate(&with("subgroupBroadcast(b, 3)"), &plain).unwrap();
}
