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

const uint SLOT_BITS = 10, SLOTS = 1 << SLOT_BITS, NONE = ~0u, MARK_WORDS = 3 * THREADS / 32;

// The name of the vertex at each place of the run, a hash table of the first place that has each name, and a bit
// for each such place.
shared uvec2 name_at[3 * THREADS];
shared uint table[SLOTS], marks[MARK_WORDS];
shared uint group_end;

// Returns the slot of the name at `place`.
uint insert(uint place) {
    uint slot = (name_at[place].x * 0x9e3779b9u + name_at[place].y * 0x85ebca6bu) >> (32 - SLOT_BITS);
    for (bool is_found = false; !is_found;) {
        uint other = atomicCompSwap(table[slot], NONE, place);
        is_found = other == NONE || name_at[min(other, 3 * THREADS - 1)] == name_at[place];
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

// Each thread has put the names of its primitive's vertices in `name_at`. If `groups` is null, `corners` gets a
// list of indices instead, for a vertex shader.
void deal(Run run, Words corners, Words dispatch, uint64_t groups) {
    uint own = gl_LocalInvocationIndex, place = own * run.each;
    for (uint start = 0; start < run.count;) {
        for (uint slot = own; slot < SLOTS; slot += THREADS) table[slot] = NONE;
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
            if (groups == 0) corners.at[run.earlier * run.each + place + corner] = first + vertex;
            packed |= vertex << 10 * corner;
        }
        if (groups != 0 && used != 0 && own < end) corners.at[run.earlier + own] = packed;
        if (groups != 0 && own + 1 == end) {
            uint group = atomicAdd(dispatch.at[0], 1);
            Bytes16(groups + 16 * group).value = uvec4(run.earlier + start, end - start, vertices, run.tag);
        }
        start = end;
        barrier();
    }
}
