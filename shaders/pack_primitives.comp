#version 460
// Takes the absent and culled primitives out of a list of indices, and keeps the order of the others.
//
// A first dispatch counts those that stay in each chunk. A second moves them, and writes the command that draws them.
#extension GL_GOOGLE_include_directive : require
#include "words.glsl"
#include "workgroup.glsl"

layout(constant_id = 0) const bool MOVES = false;

// `Packing` in geometry/packing.rs fills these in.
layout(push_constant) uniform Packing {
    Words source;
    Words target;
    Words counts;
    Words command;
    uint primitives;
    // The indices of a primitive, and the host vertices that are drawn for it.
    uint each;
    uint drawn;
} work;

const uint PER_THREAD = 8;

void main() {
    uint own = gl_LocalInvocationIndex, chunk = gl_WorkGroupID.x, first = gl_GlobalInvocationID.x * PER_THREAD;
    uint kept = 0, earlier = 0;
    for (uint at = 0; at < PER_THREAD; at++) {
        // An absent primitive has only zeroes, and any other has none.
        uint index = work.source.at[min(first + at, work.primitives - 1) * work.each];
        kept |= uint(index != 0 && first + at < work.primitives) << at;
    }
    for (uint other = own; MOVES && other < chunk; other += THREADS) earlier += work.counts.at[other];
    uvec2 total;
    uint place = sum_before(uvec2(bitCount(kept), earlier), total).x + total.y;
    if (!MOVES) {
        if (own == 0) work.counts.at[chunk] = total.x;
        return;
    }
    for (; kept != 0; kept &= kept - 1, place++) {
        for (uint corner = 0; corner < work.each; corner++) {
            work.target.at[place * work.each + corner] = work.source.at[(first + findLSB(kept)) * work.each + corner];
        }
    }
    if (own < 5 && chunk + 1 == gl_NumWorkGroups.x) {
        work.command.at[own] = own == 0 ? (total.x + total.y) * work.drawn : uint(own == 1);
    }
}
