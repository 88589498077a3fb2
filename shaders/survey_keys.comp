#version 460
// Chooses how an image is cleared in place: to one value if all keys are alike, and else tile by tile.
#extension GL_GOOGLE_include_directive : require
#include "keys.glsl"

layout(local_size_x = 64) in;

const uint BY_TILES = 6;

void main() {
    uvec4 shape = rules().shape;
    uint width = 1u << shape.x, key = field(Bytes4(placement.blocks).value, 0, width);
    uint all = key * (width == 4 ? 0x11111111 : width == 8 ? 0x01010101 : 1), index = meaning(shape.w, key);
    // There are no rows, and their place holds the length of the keys.
    uvec4 others = uvec4(0);
    for (uint at = 16 * gl_GlobalInvocationID.x; at < uint(placement.rows); at += 16 * 64 * gl_NumWorkGroups.x) {
        others |= Bytes16(placement.blocks + at).value ^ all;
    }
    if (others != uvec4(0)) {
        if (index < BY_TILES) rules().skips[index] = 1;
        rules().skips[BY_TILES] = 0;
    }
    uint own = gl_GlobalInvocationID.x;
    if (own < BY_TILES && own != index) rules().skips[own] = 1;
    if (own == 0 && index == FIRST_PIXEL) rules().skips[BY_TILES] = 0;
}
