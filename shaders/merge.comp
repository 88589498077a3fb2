#version 460
// Stores the bytes in which two copies of a range differ, and leaves the others as they are.
#extension GL_GOOGLE_include_directive : require
#include "memory.glsl"

layout(local_size_x = 256) in;

// surface/baseline.rs fills these in.
layout(push_constant) uniform Push {
    uint64_t before;
    uint64_t after;
    uint64_t target;
    uint64_t bytes;
} push;

void main() {
    uint64_t row = uint64_t(gl_NumWorkGroups.x) * gl_WorkGroupSize.x;
    uint64_t at = (gl_GlobalInvocationID.y * row + gl_GlobalInvocationID.x) * 4;
    if (at >= push.bytes) return;
    uint after = Bytes4(push.after + at).value;
    uint difference = Bytes4(push.before + at).value ^ after;
    if (difference == 0) return;
    uint changed = 0;
    for (uint first = 0; first < 32; first += 8) {
        if (field(difference, first, 8) != 0) changed |= 0xffu << first;
    }
    Bytes4 target = Bytes4(push.target + at);
    target.value = after & changed | target.value & ~changed;
}
