#version 460
// Deals runs of primitives to workgroups of a primitive shader, each with one thread for each distinct index.
//
// A run takes several workgroups if it has too many vertices for one. The workgroups come in any order.
#extension GL_GOOGLE_include_directive : require
#include "words.glsl"

// A thread for each primitive of a run.
const uint THREADS = 128;
layout(local_size_x = THREADS) in;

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

const uint SLOT_BITS = 10, SLOTS = 1 << SLOT_BITS, NONE = ~0u, MARK_WORDS = 3 * THREADS / 32;

// The index at each place of the run, a hash table of the first place that has each index, and a bit for each
// such place.
shared uint index_at[3 * THREADS], table[SLOTS], marks[MARK_WORDS];
shared uint group_end;

// Returns the slot of the index at `place`.
uint insert(uint place) {
    uint slot = index_at[place] * 0x9e3779b9u >> (32 - SLOT_BITS);
    for (bool is_found = false; !is_found;) {
        uint other = atomicCompSwap(table[slot], NONE, place);
        is_found = other == NONE || index_at[min(other, 3 * THREADS - 1)] == index_at[place];
        slot = (slot + (is_found ? 0 : 1)) % SLOTS;
    }
    atomicMin(table[slot], place);
    return slot;
}

uint vertices_before(uint place) {
    uint count = 0;
    for (uint word = 0; word < MARK_WORDS; word++) {
        count += bitCount(marks[word] & low_bits(max(place, 32 * word) - 32 * word));
    }
    return count;
}

void main() {
    uint own = gl_LocalInvocationIndex, first = gl_WorkGroupID.x * work.run, row = gl_WorkGroupID.y;
    uint count = min(work.run, work.instance_primitives - first), place = own * work.each;
    uint earlier = row * work.instance_primitives + first;
    for (uint corner = 0; corner < work.each && own < count; corner++) {
        uint64_t address = work.indices + (first * work.each + place + corner) * work.index_bytes;
        index_at[place + corner] = load_element(address, work.index_bytes).x + work.index_offset;
    }
    for (uint start = 0; start < count;) {
        for (uint slot = own; slot < SLOTS; slot += THREADS) table[slot] = NONE;
        if (own < MARK_WORDS) marks[own] = 0;
        if (own == 0) group_end = count;
        barrier();
        uint corners = own >= start && own < count ? work.each : 0;
        uvec3 slots = uvec3(0);
        for (uint corner = 0; corner < corners; corner++) slots[corner] = insert(place + corner);
        barrier();
        for (uint corner = 0; corner < corners; corner++) {
            uint at = table[slots[corner]];
            atomicOr(marks[at / 32], 1u << at % 32);
        }
        barrier();
        uint vertices = vertices_before(place + work.each);
        if (corners != 0 && vertices > work.most_vertices) atomicMin(group_end, own);
        barrier();
        uint end = group_end, packed = 0;
        for (uint corner = 0; corner < corners && own < end; corner++) {
            uint at = table[slots[corner]], vertex = vertices_before(at);
            if (at == place + corner) work.vertices.at[(earlier + start) * work.each + vertex] = index_at[at];
            packed |= vertex << 10 * corner;
        }
        if (corners != 0 && own < end) work.corners.at[earlier + own] = packed;
        if (own + 1 == end) {
            uint group = atomicAdd(work.dispatch.at[0], 1);
            Bytes16(work.groups + 16 * group).value = uvec4(earlier + start, end - start, vertices, row);
        }
        start = end;
        barrier();
    }
}
