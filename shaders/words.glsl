// Arrays of dwords and counters in device memory.
//
// Lavapipe 26 loads from a uniform address even in a branch that is not taken, so none that is read may be null.
#include "memory.glsl"

layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };

// Adds to the qword at `address`, which no other invocation may use meanwhile.
void add_to_counter(uint64_t address, uint64_t amount) {
    Bytes8(address).value = unpackUint2x32(packUint2x32(Bytes8(address).value) + amount);
}
