#version 460
// Makes a list of primitives of the strips that a legacy geometry shader emitted to one stream.
#extension GL_GOOGLE_include_directive : require

// `Strips` in geometry/emitter.rs fills these in.
#define MAKER_CONSTANTS \
    uint most; uint thread_dwords; uint is_strip; uint provoking_last; \
    uint ring_start; uint ring_wave; uint ring_thread;
#include "make_primitives.glsl"

// The ring interleaves the dwords of this many threads.
const uint INTERLEAVE = 16;

// Reads a thread's log up to the end of primitive `index`. Returns how many primitives and vertices that took,
// and how many of those vertices are in the last strip.
uvec3 read_log(uint maker, uint element, uint index) {
    Words entry = Words(work.source + 4 * (maker * work.elements + element) * work.thread_dwords);
    uint count = min(entry.at[0], work.most), made = 0, vertex = 0, run = 0;
    for (; vertex < count && made <= index; vertex++) {
        bool starts_strip = (entry.at[1 + vertex / 32] >> vertex % 32 & 1) != 0;
        run = starts_strip || work.is_strip == 0 && run == work.each ? 1 : run + 1;
        made += run >= work.each ? 1 : 0;
    }
    return uvec3(made, vertex, run);
}

uint count_primitives(uint maker, uint element) {
    return read_log(maker, element, ~0u).x;
}

// The copy shader's vertex id is the dword of the ring at which the vertex starts.
void name_vertices(uint maker, uint element, uint index, out uvec2 names[3]) {
    uvec3 found = read_log(maker, element, index);
    uint within = element % INTERLEAVE;
    uint first = work.ring_start + maker * work.ring_wave + (element - within) * work.ring_thread + within;
    uvec3 order = uvec3(0, 1, 2);
    if (work.each == 3 && found.z % 2 == 0) order = work.provoking_last != 0 ? order.yxz : order.xzy;
    for (uint corner = 0; corner < 3; corner++) {
        names[corner] = uvec2(first + (found.y - work.each + order[corner]) * INTERLEAVE, 0);
    }
}

void write_vertex(uint place, uvec2 name) {
    Words(work.vertices).at[place] = name.x;
}
