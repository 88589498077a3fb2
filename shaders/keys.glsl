// What the keys of DCC, CMASK and HTILE stand for.
#include "placement.glsl"

// `extra` is the address of this. `Rules` in surface/fast_clear.rs fills it in.
layout(buffer_reference, buffer_reference_align = 16) buffer Rules {
    uvec4 values[8];
    // The logarithm of a key's size in bits, those of a tile's width and height, and the kind below.
    uvec4 shape;
    // The register's value and the far one, for a depth image.
    vec2 depths;
    // For each value, whether a clear of the whole image to it is skipped. The last is for the pass over the tiles.
    uint skips[7];
};

const uint DCC = 0, CMASK = 1, DEPTH = 2, STENCIL = 3, SAMPLED_DEPTH = 4;
// Places in `values`. DCC's four constants come first.
const uint REGISTER = 4, DEPTH_FAR = 5, FIRST_PIXEL = 6, FIRST_SAMPLE = 7, NOT_CLEARED = 8;

Rules rules() { return Rules(packUint2x32(placement.extra)); }

uint meaning(uint kind, uint key) {
    if (kind == DCC) {
        return (key & 0x3f) == 0 ? key >> 6 : key == 0x20 ? REGISTER : key == 0x10 ? FIRST_PIXEL : NOT_CLEARED;
    }
    // In CMASK, the low two bits say how many fragments a tile has, and the high two that it is not cleared.
    if (kind == CMASK && key == 0xc && sample_shift() != 0) return FIRST_SAMPLE;
    // HTILE has ZMask in bits 0 to 3, SMem in bits 8 and 9, and the top of the depth range in bit 31.
    if ((key & (kind == STENCIL ? 0x300 : 0xf)) != 0) return NOT_CLEARED;
    return kind == SAMPLED_DEPTH && key >> 31 != 0 ? DEPTH_FAR : REGISTER;
}

// The logarithms of the size of what has one key for sure. Tiles of more than 8x8 pixels can be split between two pipes.
uvec2 piece_shift(uvec4 shape) { return min(shape.yz, 3); }

// The meaning of the key of the piece that starts `at`.
uint meaning_at(uvec4 shape, uvec4 at) {
    uint bit = place(at) << shape.x ^ placement.pipe_xor << 3;
    return meaning(shape.w, field(Bytes4(block_address(at) + (bit >> 5 << 2)).value, bit & 31, 1u << shape.x));
}
