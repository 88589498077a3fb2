// Finds the corners that are the same vertex, among those of a run of primitives with one for each thread.
//
// The shader that includes this has included workgroup.glsl, and defined SLOT_BITS for more slots than names.

const uint SLOTS = 1 << SLOT_BITS, NONE = ~0u;

// The name of the vertex at each place of the run, and a hash table of one place that has each name.
shared uvec2 name_at[3 * THREADS];
shared uint table[SLOTS];

void clear_table() {
    for (uint first = 0; first < SLOTS; first += THREADS) table[first + gl_LocalInvocationIndex] = NONE;
}

// Enters `place`, which has `name`, unless another place with that name is there. Returns the one that is.
uint enter(uint place, uvec2 name, out uint slot) {
    uint other;
    slot = (name.x * 0x9e3779b9u + name.y * 0x85ebca6bu) >> (32 - SLOT_BITS);
    for (bool is_found = false; !is_found;) {
        other = atomicCompSwap(table[slot], NONE, place);
        other = other == NONE ? place : other;
        is_found = name_at[other] == name;
        slot = (slot + (is_found ? 0 : 1)) % SLOTS;
    }
    return other;
}
