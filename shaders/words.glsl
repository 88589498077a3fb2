// Arrays of dwords and counters in device memory.
#include "memory.glsl"

layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };

// Adds to the qword at `address`, unless that is null. No other invocation may use it meanwhile.
void add_to_counter(uint64_t address, uint64_t amount) {
    if (address != 0) Bytes8(address).value = unpackUint2x32(packUint2x32(Bytes8(address).value) + amount);
}
