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
    // The primitives of each instance, and the instances. If they are zero, the two dwords at `counted` say.
    uint64_t counted;
    uvec2 size;
    uint stream;
} batch;

void main() {
    uvec2 size = batch.size.x != 0 ? batch.size : Bytes8(batch.counted).value;
    uint64_t needed = uint64_t(size.x) * size.y;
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
    Bytes16(batch.place + 16).value = uvec4(written, batch.stream, size.x, written / max(size.x, 1));
    add_to_counter(batch.counters, needed);
    add_to_counter(batch.counters + 8, written);
}
