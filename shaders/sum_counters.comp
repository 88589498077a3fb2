#version 460
// Adds up the results of host queries, and stores them as the guest's counters.
#extension GL_GOOGLE_include_directive : require
#include "memory.glsl"

layout(local_size_x = 1) in;

// `Sum` in query/meter.rs fills these in.
layout(buffer_reference, buffer_reference_align = 8) readonly buffer Sum {
    uint64_t target;
    uint64_t constant;
    uint64_t first_term;
    uint terms;
    uint stride;
    // A factor for the terms, with 32 bits after the point.
    uint fraction;
    uint whole;
};
const uint SUM_BYTES = 40;

layout(push_constant) uniform Sums {
    uint64_t first;
    uint64_t count;
} sums;

void main() {
    for (uint64_t index = 0; index < sums.count; index++) {
        // Lavapipe 26 makes uniform loads in one more turn, with no invocation active.
        Sum sum = Sum(sums.first + min(uint(index), uint(sums.count) - 1) * SUM_BYTES);
        uint64_t total = 0;
        for (uint term = 0; term < sum.terms; term++) {
            total += packUint2x32(Bytes8(sum.first_term + min(term, max(sum.terms, 1) - 1) * sum.stride).value);
        }
        uint64_t part = (total >> 32) * sum.fraction + ((total & 0xffffffffUL) * sum.fraction >> 32);
        Bytes8(sum.target).value = unpackUint2x32(sum.constant + total * sum.whole + part);
    }
}
