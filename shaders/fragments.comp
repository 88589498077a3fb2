#version 460
// Gives each sample the colour that FMASK names for it. The blocks hold FMASK; the rows hold a plane for each
// fragment before, and for each sample after.
#extension GL_GOOGLE_include_directive : require
#include "placement.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(constant_id = 0) const uint SAMPLES = 4;

// An invocation writes whole dwords, so it takes several pixels if they are smaller.
void main() {
    uint bytes = 1u << element_shift(), count = max(4 / bytes, 1), width = SAMPLES / 2;
    uint key_shift = SAMPLES == 8 ? 2 : 0, identity = placement.extra.x;
    uvec4 first = uvec4(gl_GlobalInvocationID.x * count, gl_GlobalInvocationID.yz, 0);
    if (any(greaterThanEqual(first.xy, halves(placement.extent)))) return;

    uvec4 words[8] = uvec4[](uvec4(0), uvec4(0), uvec4(0), uvec4(0), uvec4(0), uvec4(0), uvec4(0), uvec4(0));
    uint keys[4], changed = 0;
    [[unroll]] for (uint pixel = 0; pixel < 4; pixel++) {
        uvec4 at = first + uvec4(min(pixel, count - 1), 0, 0, 0);
        keys[pixel] = load_element(block_address(at) + (place(at) << key_shift ^ placement.pipe_xor), 1u << key_shift).x;
        changed |= (keys[pixel] ^ identity) & low_bits(SAMPLES * width);
    }
    for (uint pixel = 0; pixel < count && changed != 0; pixel++) {
        [[unroll]] for (uint index = 0; index < 8; index++) {
            if (index >= SAMPLES) continue;
            uint fragment = field(keys[pixel], index * width, width) % SAMPLES;
            words[index] |= load_element(row_address(first + uvec4(pixel, 0, 0, fragment)), bytes) << (pixel * bytes * 8);
        }
    }
    [[unroll]] for (uint index = 0; index < 8; index++) {
        if (index < SAMPLES && changed != 0) store_words(row_address(first + uvec4(0, 0, 0, index)), bytes, words[index]);
    }
}
