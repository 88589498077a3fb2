// Some slices of one mip level, both in blocks and in rows. `Placement` in surface/tiler.rs fills this in.
// In rows, each sample of each slice is a plane of its own.
#extension GL_EXT_control_flow_attributes : require
#include "memory.glsl"

layout(push_constant) uniform Placement {
    uint64_t blocks;    // The level in the first slice's slab.
    uint64_t rows;
    uvec2 extra;        // Each shader's own.
    uint flips[18];     // The equation, 16 bits each: x0 to x11, y0 to y11, z0 to z7, s0 to s3.
    uint extent;        // Width and height, 16 bits each.
    uint origin;        // The place in the mip tail, likewise.
    uint slices;        // The first and the count, likewise.
    uint pitch;         // Blocks in a row of blocks.
    uint stride;        // From slab to slab, in units of 256 bytes.
    uint shifts;        // The logarithms below, 5 bits each.
    uint pipe_xor;
    uint row_bytes;
} placement;

uvec2 halves(uint word) { return uvec2(word & 0xffff, word >> 16); }
uint shift(uint index) { return field(placement.shifts, index * 5, 5); }
uvec3 block_shift() { return uvec3(shift(0), shift(1), shift(2)); }
uint block_size_shift() { return shift(3); }
uint element_shift() { return shift(4); }
uint sample_shift() { return shift(5); }

// The XOR of the flips that a coordinate's bits select. The two halves are folded at the end.
uint flipped(uint coordinate, uint first, uint words) {
    uint place = 0;
    [[unroll]] for (uint word = 0; word < words; word++) {
        uint pair = coordinate >> (2 * word);
        place ^= placement.flips[first + word] & (((pair & 1) | (pair & 2) << 15) * 0xffff);
    }
    return place;
}

// The address bits that x, y, slice and sample flip together.
uint flips(uvec4 at) {
    uint both = flipped(at.x, 0, 6) ^ flipped(at.y, 6, 6) ^ flipped(at.z, 12, 4) ^ flipped(at.w, 16, 2);
    return (both ^ both >> 16) & 0xffff;
}

// The place inside its block of the element at x, y, slice and sample, counted from the first slice.
uint place(uvec4 at) {
    return flips(at + uvec4(halves(placement.origin), halves(placement.slices).x, 0));
}

uint64_t block_address(uvec4 at) {
    uvec3 block = at.xyz >> block_shift();
    uint units = block.z * placement.stride + ((block.y * placement.pitch + block.x) << (block_size_shift() - 8));
    return placement.blocks + (uint64_t(units) << 8);
}

uint row_number(uvec4 at) {
    return ((at.z << sample_shift()) + at.w) * halves(placement.extent).y + at.y;
}

uint64_t row_address(uvec4 at) {
    return placement.rows + (row_number(at) * placement.row_bytes + (at.x << element_shift()));
}
