#version 460
// Deals the lists of gathered draws to workgroups of their primitive shaders, each with one thread for each distinct index.
#extension GL_GOOGLE_include_directive : require
#include "words.glsl"
#include "workgroup.glsl"
#include "deal.glsl"

// `Head` in geometry/sharing.rs. The draw's parameter block follows it.
layout(buffer_reference, buffer_reference_align = 16) readonly buffer Head {
    uvec4 indices_and_dispatch;
    uvec4 groups_and_starts;
    // The bytes of an index, what is added to it, the primitives of an instance and those of a run.
    uvec4 list;
    uint most_vertices;
};
const uint HEAD_BYTES = 64;

// `Sharing` there.
layout(push_constant) uniform Sharing {
    uint64_t table;
    // For each run, where its draw's head is in the table.
    Words runs;
    uint64_t vertices;
    uint64_t corners;
    uint each;
} work;

Words vertices;

void write_vertex(uint place, uvec2 name) {
    vertices.at[place] = name.x;
}

void main() {
    uint own = gl_LocalInvocationIndex, offset = work.runs.at[gl_WorkGroupID.x];
    Head head = Head(work.table + offset);
    uvec4 addresses = head.indices_and_dispatch, starts = head.groups_and_starts, list = head.list;
    uint index_bytes = list.x, primitives = list.z, longest = list.w;
    uint number = gl_WorkGroupID.x - starts.w, width = (primitives + longest - 1) / longest;
    uint instance = number / width, first = (number - instance * width) * longest;
    uint count = min(longest, primitives - first), place = own * work.each;
    for (uint corner = 0; corner < work.each && own < count; corner++) {
        uint at = first * work.each + place + corner;
        uint index = load_element(packUint2x32(addresses.xy) + at * index_bytes, min(index_bytes, 4)).x;
        name_at[place + corner] = uvec2((index_bytes == 0 ? at : index) + list.y, 0);
    }
    Words dispatch = Words(packUint2x32(addresses.zw));
    if (own == 1 || own == 2) dispatch.at[own] = 1;
    vertices = Words(work.vertices + 4 * work.each * starts.z);
    Run run = Run(instance * primitives + first, count, work.each, head.most_vertices, offset + HEAD_BYTES);
    deal(run, Words(work.corners + 4 * starts.z), dispatch, packUint2x32(starts.xy));
}
