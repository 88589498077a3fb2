#version 460
// Deals the lists of gathered draws to workgroups of their primitive shaders, each with one thread for each distinct index.
//
// A workgroup here takes a run of primitives, one for each thread, for all instances. The run is cut where it has too
// many vertices for one of the guest's workgroups. Those come in any order.
#extension GL_GOOGLE_include_directive : require
#include "words.glsl"
#include "workgroup.glsl"

const uint SLOT_BITS = 9;
#include "names.glsl"

// `Head` in geometry/sharing.rs. The draw's parameter block follows it.
layout(buffer_reference, buffer_reference_align = 16) readonly buffer Head {
    uvec4 indices_and_dispatch;
    uvec4 groups_and_starts;
    // The bytes of an index, what is added to it, the primitives of an instance and those of a run.
    uvec4 list;
    // The most vertices of a workgroup, and the instances.
    uvec2 sizes;
};
const uint HEAD_BYTES = 64;

// `Sharing` there.
layout(push_constant) uniform Sharing {
    uint64_t table;
    // For each run, where its draw's head is in the table.
    Words runs;
    Words vertices;
    Words corners;
    uint each;
} work;

// Two bits for each primitive: how many vertices it is the first to have.
shared uint tallies[THREADS / 16];
shared uint group_end, group_vertices, first_group;

uint vertices_before(uint primitive) {
    uint count = 0;
    for (uint word = 0; word < THREADS / 16; word++) {
        uint bits = tallies[word] & low_bits(2 * (max(primitive, 16 * word) - 16 * word));
        count += bitCount(bits) + bitCount(bits & 0xaaaaaaaau);
    }
    return count;
}

// Numbers the vertices of the primitives from `start` on, and lists those that fit in one workgroup. This thread's has
// `used` corners, and `first` is the run's first place in the lists. Returns where the workgroup ends.
uint fill_group(uint first, uint start, uvec3 indices, uint used, uint most_vertices) {
    uint own = gl_LocalInvocationIndex, place = own * work.each, news = 0, packed = 0;
    uvec3 slots = uvec3(0);
    for (uint corner = 0; corner < 3; corner++) {
        if (corner >= used) continue;
        enter(place + corner, uvec2(indices[corner], 0), slots[corner]);
        atomicMin(table[slots[corner]], place + corner);
    }
    barrier();
    for (uint corner = 0; corner < 3; corner++) news |= uint(corner < used && table[slots[corner]] == place + corner) << corner;
    atomicOr(tallies[own / 16], bitCount(news) << own % 16 * 2);
    barrier();
    uint vertices = vertices_before(own);
    bool fits = vertices + bitCount(news) <= most_vertices;
    for (uint corner = 0; corner < 3; corner++) {
        if ((news >> corner & 1) == 0) continue;
        if (fits) work.vertices.at[(first + start) * work.each + vertices] = indices[corner];
        table[slots[corner]] = vertices++;
    }
    if (used != 0 && !fits) atomicMin(group_end, own);
    barrier();
    uint end = group_end;
    for (uint corner = 0; corner < 3; corner++) packed |= corner < used ? table[slots[corner]] << 10 * corner : 0;
    if (used != 0 && fits) work.corners.at[first + own] = packed;
    if (own + 1 == end) group_vertices = vertices;
    return end;
}

void main() {
    uint own = gl_LocalInvocationIndex, offset = work.runs.at[gl_WorkGroupID.x];
    Head head = Head(work.table + offset);
    uvec4 addresses = head.indices_and_dispatch, starts = head.groups_and_starts, list = head.list;
    uvec2 sizes = head.sizes;
    uint first = (gl_WorkGroupID.x - starts.w) * list.w, count = min(list.w, list.z - first);
    uvec3 indices;
    for (uint corner = 0; corner < 3; corner++) {
        uint at = (first + min(own, count - 1)) * work.each + min(corner, work.each - 1);
        uint index = load_element(packUint2x32(addresses.xy) + at * list.x, min(list.x, 4)).x;
        indices[corner] = (list.x == 0 ? at : index) + list.y;
        if (corner < work.each) name_at[own * work.each + corner] = uvec2(indices[corner], 0);
    }
    Words dispatch = Words(packUint2x32(addresses.zw));
    if (own == 1 || own == 2) dispatch.at[own] = 1;
    for (uint start = 0; start < count;) {
        clear_table();
        if (own < THREADS / 16) tallies[own] = 0;
        if (own == 0) group_end = count;
        barrier();
        uint end = fill_group(starts.z + first, start, indices, own >= start && own < count ? work.each : 0, sizes.x);
        if (own == 0) first_group = atomicAdd(dispatch.at[0], sizes.y);
        barrier();
        for (uint instance = own; instance < sizes.y; instance += THREADS) {
            uvec4 entry = uvec4(instance * list.z + first + start, end - start, group_vertices, offset + HEAD_BYTES);
            Bytes16(packUint2x32(starts.xy) + 16 * (first_group + instance)).value = entry;
        }
        start = end;
    }
}
