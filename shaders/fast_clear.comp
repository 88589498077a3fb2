#version 460
// Fills the tiles whose metadata key says that they are cleared. The blocks hold keys; the rows hold pixels.
#extension GL_GOOGLE_include_directive : require
#include "placement.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

// `extra` is the address of this. `Rules` in surface/fast_clear.rs fills it in.
layout(buffer_reference, buffer_reference_align = 16) readonly buffer Rules {
    uvec4 values[8];
    // The logarithm of a key's size in bits, those of a tile's width and height, and the kind below.
    uvec4 shape;
};

const uint DCC = 0, CMASK = 1, DEPTH = 2, STENCIL = 3;
// Places in `values`. DCC's four constants come first.
const uint REGISTER = 4, DEPTH_FAR = 5, FIRST_PIXEL = 6, FIRST_SAMPLE = 7, NOT_CLEARED = 8;

uint meaning(uint kind, uint key) {
    if (kind == DCC) {
        return (key & 0x3f) == 0 ? key >> 6 : key == 0x20 ? REGISTER : key == 0x10 ? FIRST_PIXEL : NOT_CLEARED;
    }
    // In CMASK, the low two bits say how many fragments a tile has, and the high two that it is not cleared.
    if (kind == CMASK && key == 0xc && sample_shift() != 0) return FIRST_SAMPLE;
    // HTILE has ZMask in bits 0 to 3, SMem in bits 8 and 9, and the top of the depth range in bit 31.
    if ((key & (kind == STENCIL ? 0x300 : 0xf)) != 0) return NOT_CLEARED;
    return kind == DEPTH && key >> 31 != 0 ? DEPTH_FAR : REGISTER;
}

void main() {
    Rules rules = Rules(packUint2x32(placement.extra));
    uvec4 shape = rules.shape;
    uvec2 extent = halves(placement.extent);
    // Tiles of more than 8x8 pixels can be split between two pipes.
    uvec2 size = min(shape.yz, 3);
    uvec4 at = uvec4(gl_GlobalInvocationID.xy << size, gl_GlobalInvocationID.z, 0);
    if (any(greaterThanEqual(at.xy, extent))) return;

    uint bit = place(at) << shape.x ^ placement.pipe_xor << 3;
    uint key = field(Bytes4(block_address(at) + (bit >> 5 << 2)).value, bit & 31, 1u << shape.x);
    uint index = meaning(shape.w, key);
    if (index == NOT_CLEARED) return;
    uint bytes = 1u << element_shift();
    uvec4 value = index == FIRST_PIXEL
        ? load_element(row_address(uvec4(at.xy >> shape.yz << shape.yz, at.zw)), bytes)
        : rules.values[index % 8];
    if (bytes < 4) value.x = (value.x & low_bits(bytes * 8)) * (bytes == 1 ? 0x01010101 : 0x00010001);
    if (bytes < 8) value.y = value.x;
    if (bytes < 16) value.zw = value.xy;

    uint width = min(bytes << size.x, placement.row_bytes - at.x * bytes);
    uint height = min(1u << size.y, extent.y - at.y);
    for (uint row = 0; row < height << sample_shift(); row++) {
        uvec4 line = at + uvec4(0, row >> sample_shift(), 0, row & low_bits(sample_shift()));
        uint64_t start = row_address(line), first_sample = row_address(uvec4(line.xyz, 0));
        for (uint byte = 0; byte < width; byte += 8) {
            uvec2 fill = (byte & 8) == 0 ? value.xy : value.zw;
            Bytes8(start + byte).value = index == FIRST_SAMPLE ? Bytes8(first_sample + byte).value : fill;
        }
    }
}
