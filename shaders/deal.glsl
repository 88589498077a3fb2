// Deals a run of primitives, one for each thread, to workgroups that have one thread for each distinct vertex.
//
// A run takes several workgroups if it has too many vertices for one. The workgroups come in any order. The shader
// that includes this has included words.glsl and workgroup.glsl, and defines `write_vertex`.

struct Run {
    // The primitives of the dispatch before it, and its own.
    uint earlier;
    uint count;
    // The vertices of a primitive, and the most of a workgroup.
    uint each;
    uint most_vertices;
    // The last dword of each of its workgroups' entries.
    uint tag;
};

void write_vertex(uint place, uvec2 name);

const uint SLOT_BITS = 10, MARK_WORDS = 3 * THREADS / 32;
#include "names.glsl"

// A bit for the first place that has each name.
shared uint marks[MARK_WORDS], group_end;

// Returns the slot of the name at `place`, which will hold the first place with that name.
uint insert(uint place) {
    uint slot;
    enter(place, name_at[place], slot);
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

// Each thread has put the names of its primitive's vertices in `name_at`.
void deal(Run run, Words corners, Words dispatch, uint64_t groups) {
    uint own = gl_LocalInvocationIndex, place = own * run.each;
    for (uint start = 0; start < run.count;) {
        clear_table();
        if (own < MARK_WORDS) marks[own] = 0;
        if (own == 0) group_end = run.count;
        barrier();
        uint used = own >= start && own < run.count ? run.each : 0;
        uvec3 slots = uvec3(0);
        for (uint corner = 0; corner < used; corner++) slots[corner] = insert(place + corner);
        barrier();
        for (uint corner = 0; corner < used; corner++) {
            uint at = table[slots[corner]];
            atomicOr(marks[at / 32], 1u << at % 32);
        }
        barrier();
        uint vertices = vertices_before(place + run.each);
        if (used != 0 && vertices > run.most_vertices) atomicMin(group_end, own);
        barrier();
        uint end = group_end, packed = 0, first = (run.earlier + start) * run.each;
        for (uint corner = 0; corner < used && own < end; corner++) {
            uint at = table[slots[corner]], vertex = vertices_before(at);
            if (at == place + corner) write_vertex(first + vertex, name_at[at]);
            packed |= vertex << 10 * corner;
        }
        if (used != 0 && own < end) corners.at[run.earlier + own] = packed;
        if (own + 1 == end) {
            uint group = atomicAdd(dispatch.at[0], 1);
            Bytes16(groups + 16 * group).value = uvec4(run.earlier + start, end - start, vertices, run.tag);
        }
        start = end;
        barrier();
    }
}
