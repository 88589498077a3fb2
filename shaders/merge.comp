#version 460
// Stores to a linear surface the elements in which two copies of its rows differ, and leaves the others as they are.
#extension GL_GOOGLE_include_directive : require
#include "memory.glsl"

layout(local_size_x = 64) in;

// `Merge` in surface/baseline.rs. An invocation takes a dword of a row.
layout(push_constant) uniform Merge {
    uint64_t before;
    uint64_t after;
    uint64_t target;
    uvec2 row_bytes;    // Of the copies, and of the target.
    uvec2 plane_bytes;
    uint used_bytes;    // Of a row.
    uint height;
    uint element_bytes;
} merge;

void main() {
    uint number = (gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x) * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    uint dwords = (merge.used_bytes + 3) / 4, y = number / dwords, x = 4 * (number - y * dwords);
    if (y >= merge.height) return;
    uint from = gl_WorkGroupID.z * merge.plane_bytes.x + y * merge.row_bytes.x + x;
    uint after = Bytes4(merge.after + from).value;
    uint difference = (Bytes4(merge.before + from).value ^ after) & low_bits(8 * min(merge.used_bytes - x, 4));
    if (difference == 0) return;
    Bytes4 target = Bytes4(merge.target + uint64_t(gl_WorkGroupID.z) * merge.plane_bytes.y + (uint64_t(y) * merge.row_bytes.y + x));
    if (merge.element_bytes >= 4) {
        target.value = after;
        return;
    }
    uint changed = 0, width = 8 * merge.element_bytes;
    for (uint first = 0; first < 32; first += width) {
        if (field(difference, first, width) != 0) changed |= low_bits(width) << first;
    }
    target.value = after & changed | target.value & ~changed;
}
