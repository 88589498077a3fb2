#version 460
// Takes the absent and culled primitives out of a list of indices, and keeps the order of the others.
//
// A first dispatch counts those that stay in each chunk. A second moves them. It has one more workgroup for each
// stretch of the list, which writes the command that draws what is left of that.
#extension GL_GOOGLE_include_directive : require
#include "words.glsl"
#include "workgroup.glsl"

layout(constant_id = 0) const bool MOVES = false;

// `Packing` in geometry/packing.rs fills these in.
layout(push_constant) uniform Packing {
    Words source;
    Words target;
    Words counts;
    Words commands;
    // How many primitives there are.
    Words primitives;
    // For each stretch, its first primitive and the host vertices that are drawn for one.
    Words stretches;
    uint each;
} work;

const uint PER_THREAD = 8, CHUNK = THREADS * PER_THREAD;

// A bit for each of this thread's primitives of a chunk that stays, and comes before `end`.
uint survivors(uint chunk, uint end) {
    uint first = chunk * CHUNK + gl_LocalInvocationIndex * PER_THREAD, kept = 0;
    for (uint at = 0; at < PER_THREAD; at++) {
        // An absent primitive has only zeroes, and any other has none.
        uint index = work.source.at[min(first + at, max(end, 1) - 1) * work.each];
        kept |= uint(index != 0 && first + at < end) << at;
    }
    return kept;
}

// This thread's share of those that stay in the chunks before one.
uint earlier(uint chunk) {
    uint sum = 0;
    for (uint other = gl_LocalInvocationIndex; MOVES && other < chunk; other += THREADS) sum += work.counts.at[other];
    return sum;
}

void main() {
    uint own = gl_LocalInvocationIndex, chunk = gl_WorkGroupID.x, primitives = work.primitives.at[0];
    uint chunks = (primitives + CHUNK - 1) / CHUNK, stretch = max(chunk, chunks) - chunks, kept = 0;
    bool is_stretch = MOVES && chunk >= chunks, is_last = chunk + 1 == gl_NumWorkGroups.x;
    uvec2 term = uvec2(0), total;
    for (uint side = 0; side < (is_stretch ? 2 : 1); side++) {
        uint start = work.stretches.at[2 * (stretch + (is_last ? 0 : side))];
        uint end = is_stretch && (side == 0 || !is_last) ? start : primitives, whole = is_stretch ? end / CHUNK : chunk;
        kept = survivors(whole, end);
        uint before = earlier(whole);
        term = is_stretch ? uvec2(term.y, bitCount(kept) + before) : uvec2(bitCount(kept), before);
    }
    uint place = sum_before(term, total).x + total.y, first = chunk * CHUNK + own * PER_THREAD;
    if (!MOVES) {
        if (own == 0) work.counts.at[chunk] = total.x;
        return;
    }
    for (kept = is_stretch ? 0 : kept; kept != 0; kept &= kept - 1, place++) {
        for (uint corner = 0; corner < work.each; corner++) {
            work.target.at[place * work.each + corner] = work.source.at[(first + findLSB(kept)) * work.each + corner];
        }
    }
    if (is_stretch && own < 5) {
        uvec2 drawn = uvec2(total.y - total.x, total.x) * work.stretches.at[2 * stretch + 1];
        work.commands.at[5 * stretch + own] = own == 0 ? drawn.x : own == 2 ? drawn.y : uint(own == 1);
    }
}
