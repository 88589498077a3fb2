//! Modules at a device's limit pass, and modules just past it do not.

use puck_features::Limits;
use puck_validator::Shader;

use crate::{everything, glsl, refusal};

/// `source` holds `N`, which may be `most` and no further.
#[track_caller]
fn assert_bound(stage: &str, source: &str, most: i32, limits: Limits, message: &str) {
    let mut enabled = everything();
    enabled.limits = limits;
    let with = |n: i32| glsl(stage, &[], &format!("#define N {n}\n{source}"));
    Shader::validate(&with(most), &enabled).unwrap();
    assert_eq!(refusal(&with(most + most.signum()), enabled), message);
}

#[test]
fn workgroups() {
    assert_bound(
        "comp",
        "shared vec4 a[N]; shared uint b[4]; void main() { a[0].x = b[0]; }",
        3071,
        Limits::TYPICAL,
        "the size of shared memory is 49168, and the device's maxComputeSharedMemorySize is 49152",
    );
    assert_bound(
        "comp",
        "layout(local_size_x=32, local_size_y=N) in; void main() {}",
        32,
        Limits::TYPICAL,
        "the workgroup's size is 1056, and the device's maxComputeWorkGroupInvocations is 1024",
    );
}

#[test]
fn descriptors() {
    assert_bound(
        "frag",
        "layout(binding=0) uniform sampler a[N]; layout(binding=1) uniform sampler2D b; void main() {}",
        15,
        Limits { max_per_stage_descriptor_samplers: 16, ..Limits::TYPICAL },
        "the sampler count is 17, and the device's maxPerStageDescriptorSamplers is 16",
    );
    assert_bound(
        "frag",
        "layout(binding=0) uniform U { uvec4 a[N]; }; void main() {}",
        4096,
        Limits::TYPICAL,
        "the size of a uniform block is 65552, and the device's maxUniformBufferRange is 65536",
    );
}

#[test]
fn interfaces() {
    assert_bound(
        "vert",
        "layout(location=0) out vec4 a[N]; void main() {}",
        16,
        Limits { max_vertex_output_components: 64, ..Limits::TYPICAL },
        "the vertex output component count is 68, and the device's maxVertexOutputComponents is 64",
    );
}

#[test]
fn texel_offsets() {
    let sampling =
        |call| format!("layout(binding=0) uniform sampler2D t; void main() {{ gl_Position = {call}; }}");
    assert_bound(
        "vert",
        &sampling("textureGradOffset(t, vec2(0), vec2(0), vec2(0), ivec2(0, N))"),
        -4,
        Limits { min_texel_offset: -4, ..Limits::TYPICAL },
        "a texel offset is -5, and the device's minTexelOffset is -4",
    );
    assert_bound(
        "vert",
        &sampling("textureGatherOffset(t, vec2(0), ivec2(N, 0))"),
        31,
        Limits::TYPICAL,
        "a gather offset is 32, and the device's maxTexelGatherOffset is 31",
    );
}
