#version 460
// Copies between blocks and rows. An invocation writes 16 bytes, which it gathers from runs of the other side.
#extension GL_GOOGLE_include_directive : require
#include "placement.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(constant_id = 0) const uint TO_BLOCKS = 0;
// How many bytes are in the same order on both sides: 1, 2, 4, 8 or 16.
layout(constant_id = 1) const uint RUN = 16;

// For each of the four bits of a byte's number among the 16, `extra` holds 16 bits: what it flips on the side
// that is read. In blocks that is the place; in rows, four bits each of x, y, slice and sample.
uint flips_of_byte(uint byte) {
    uvec4 steps = uvec4(halves(placement.extra.x), halves(placement.extra.y));
    steps *= uvec4(byte, byte >> 1, byte >> 2, byte >> 3) & 1;
    return steps.x ^ steps.y ^ steps.z ^ steps.w;
}

uvec4 nibbles(uint word) {
    return uvec4(word, word >> 4, word >> 8, word >> 12) & 15;
}

void gather(inout uvec4 chunk, uint byte, uint64_t address) {
    if (RUN == 16) {
        chunk = Bytes16(address).value;
    } else if (RUN == 8) {
        uvec2 run = Bytes8(address).value;
        chunk[byte / 4] = run.x;
        chunk[byte / 4 + 1] = run.y;
    } else {
        chunk[byte / 4] |= load_element(address, RUN).x << (byte % 4 * 8);
    }
}

bool is_inside(uvec4 at) {
    return all(lessThan(at.xyz, uvec3(halves(placement.extent), halves(placement.slices).y)));
}

void to_rows() {
    uvec3 id = gl_GlobalInvocationID;
    uvec4 at = uvec4(id.x << 4 >> element_shift(), id.y, id.z >> sample_shift(), id.z & low_bits(sample_shift()));
    if (!is_inside(at)) return;
    uint64_t block = block_address(at);
    uint first = place(at) ^ placement.pipe_xor;
    uvec4 chunk = uvec4(0);
    [[unroll]] for (uint byte = 0; byte < 16; byte += RUN) {
        gather(chunk, byte, block + (first ^ flips_of_byte(byte)));
    }
    Bytes16(row_address(at)).value = chunk;
}

void to_blocks() {
    // The coordinate bits that vary inside a chunk are left out of the invocation's number.
    uvec4 varying_bits = nibbles(flips_of_byte(15));
    uvec4 skipped = uvec4(bitCount(varying_bits));
    uvec4 below = (varying_bits & -varying_bits) - 1;
    uint planes = sample_shift() - skipped.w;
    uvec4 id = uvec4(gl_GlobalInvocationID.xy, gl_GlobalInvocationID.z >> planes, gl_GlobalInvocationID.z & low_bits(planes));
    uvec4 at = (id & below) | (id & ~below) << skipped;
    if (!is_inside(at)) return;

    uvec4 chunk = uvec4(0), kept = uvec4(0);
    [[unroll]] for (uint byte = 0; byte < 16; byte += RUN) {
        uvec4 from = at + nibbles(flips_of_byte(byte));
        bool inside = is_inside(from);
        gather(chunk, byte, row_address(inside ? from : at));
        int valid = inside ? int((halves(placement.extent).x - from.x) << element_shift()) : 0;
        [[unroll]] for (uint word = 0; word < RUN; word += 4) {
            uint bits = low_bits(min(RUN, 4) * 8) & ~low_bits(max(valid - int(word), 0) * 8);
            kept[(byte + word) / 4] |= bits << (byte % 4 * 8);
        }
    }
    Bytes16 target = Bytes16(block_address(at) + (place(at) ^ placement.pipe_xor));
    // The padding around the surface may belong to something else.
    if (kept != uvec4(0)) chunk = (chunk & ~kept) | (target.value & kept);
    target.value = chunk;
}

void main() {
    if (TO_BLOCKS != 0) to_blocks(); else to_rows();
}
