#version 460
// Deals a draw's list to workgroups of a primitive shader, each with one thread for each distinct index.
#extension GL_GOOGLE_include_directive : require
#include "words.glsl"
#include "workgroup.glsl"
#include "deal.glsl"

// `Sharing` in geometry/sharing.rs fills these in.
layout(push_constant) uniform Sharing {
    uint64_t indices;
    Words dispatch;
    uint64_t groups;
    Words vertices;
    Words corners;
    uint index_bytes;
    uint index_offset;
    uint instance_primitives;
    uint run;
    uint each;
    uint most_vertices;
} work;

void write_vertex(uint place, uvec2 name) {
    work.vertices.at[place] = name.x;
}

void main() {
    uint own = gl_LocalInvocationIndex, first = gl_WorkGroupID.x * work.run, row = gl_WorkGroupID.y;
    uint count = min(work.run, work.instance_primitives - first), place = own * work.each;
    for (uint corner = 0; corner < work.each && own < count; corner++) {
        uint64_t address = work.indices + (first * work.each + place + corner) * work.index_bytes;
        name_at[place + corner] = uvec2(load_element(address, work.index_bytes).x + work.index_offset, 0);
    }
    Run run = Run(row * work.instance_primitives + first, count, work.each, work.most_vertices, row);
    deal(run, work.corners, work.dispatch, work.groups);
}
