#version 460
// Finds where a batch of one stream's primitives goes, and moves the buffers' offsets past those that fit.
#extension GL_GOOGLE_include_directive : require
#include "words.glsl"

layout(local_size_x = 1) in;

// `Advance` in geometry/streamout.rs fills these in. Offsets, sizes and strides count dwords.
layout(push_constant) uniform Advance {
    uvec4 sizes;
    // Of a whole primitive. A buffer that is not the stream's has none.
    uvec4 strides;
    uint64_t offsets[4];
    uint64_t place;
    // How many primitives reached the stream, and then how many were written.
    uint64_t counters;
    // The batch's primitives are the dword there, unless `primitives` is not zero.
    uint64_t counted;
    uint64_t primitives;
    uint stream;
} batch;

void main() {
    uint64_t needed = batch.primitives != 0 ? batch.primitives : Bytes4(batch.counted).value;
    uvec4 offsets = uvec4(0);
    uint room = batch.strides == uvec4(0) ? 0 : ~0u;
    for (uint at = 0; at < 4; at++) {
        if (batch.strides[at] == 0) continue;
        offsets[at] = Bytes4(batch.offsets[at]).value;
        room = min(room, (max(batch.sizes[at], offsets[at]) - offsets[at]) / batch.strides[at]);
    }
    uint written = needed < room ? uint(needed) : room;
    for (uint at = 0; at < 4; at++) {
        if (batch.strides[at] != 0) Bytes4(batch.offsets[at]).value = offsets[at] + written * batch.strides[at];
    }
    Bytes16(batch.place).value = offsets;
    Bytes16(batch.place + 16).value = uvec4(written, batch.stream, 0, 0);
    add_to_counter(batch.counters, needed);
    add_to_counter(batch.counters + 8, written);
}
