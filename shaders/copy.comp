#version 460
// Copies 16 bytes for each invocation: the speed that tiling is measured against.
#extension GL_GOOGLE_include_directive : require
#include "memory.glsl"

layout(local_size_x = 256) in;
layout(push_constant) uniform Copy { uint64_t from; uint64_t to; uint64_t size; } copy;

void main() {
    uint offset = (gl_GlobalInvocationID.y * gl_NumWorkGroups.x * 256 + gl_GlobalInvocationID.x) * 16;
    if (offset < copy.size) Bytes16(copy.to + offset).value = Bytes16(copy.from + offset).value;
}
