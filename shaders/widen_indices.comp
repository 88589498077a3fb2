#version 460
// Copies an index buffer as 32-bit indices that restart on all ones, and pads it with zeroes.
#extension GL_GOOGLE_include_directive : require
#include "memory.glsl"

layout(local_size_x = 64) in;

// `Widening` in late/draws.rs.
layout(push_constant) uniform Widening {
    uint64_t source;
    uint64_t target;
    uint64_t is_needed;
    uint64_t restart;
    uint bytes;
    uint count;
} widening;

const uint PADDING = 4;

void main() {
    if (Bytes4(widening.is_needed).value == 0) return;
    uint step = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    for (uint at = gl_GlobalInvocationID.x; at < widening.count + PADDING; at += step) {
        uint index = 0;
        if (at < widening.count) index = load_element(widening.source + at * widening.bytes, widening.bytes).x;
        Bytes4(widening.target + 4 * at).value = index == widening.restart ? ~0u : index;
    }
}
