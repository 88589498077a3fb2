#version 460
// Notes if any block of metadata holds more than one value.
#extension GL_GOOGLE_include_directive : require
#include "memory.glsl"

layout(local_size_x = 64) in;

// surface/fast_clear.rs fills these in. A workgroup takes one block.
layout(push_constant) uniform Push {
    uint64_t keys;
    uint64_t differ;
    uint64_t block_bytes;
} push;

void main() {
    uint64_t block = push.keys + (gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x) * push.block_bytes;
    uint first = (Bytes4(block).value & 0xff) * 0x01010101, others = 0;
    for (uint at = 4 * gl_LocalInvocationID.x; at < uint(push.block_bytes); at += 4 * gl_WorkGroupSize.x) {
        others |= Bytes4(block + at).value ^ first;
    }
    if (others != 0) Bytes4(push.differ).value = 1;
}
