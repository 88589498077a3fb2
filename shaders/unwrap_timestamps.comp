#version 460
// Gives 64 bits to the timestamps of a host whose clock has fewer, so that they never run backwards.
#extension GL_GOOGLE_include_directive : require
#include "memory.glsl"

layout(local_size_x = 1) in;

// query/meter.rs fills these in.
layout(push_constant) uniform Timestamps {
    // The latest so far, and then `count` of the host's, in the order in which they were taken.
    uint64_t rows;
    uint64_t mask;
    uint count;
} timestamps;

void main() {
    uint64_t latest = packUint2x32(Bytes8(timestamps.rows).value);
    for (uint index = 1; index <= timestamps.count; index++) {
        Bytes8 row = Bytes8(timestamps.rows + 8 * min(index, timestamps.count));
        latest += (packUint2x32(row.value) - latest) & timestamps.mask;
        row.value = unpackUint2x32(latest);
    }
    Bytes8(timestamps.rows).value = unpackUint2x32(latest);
}
