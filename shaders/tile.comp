#version 460
// Copies between blocks and rows. A workgroup moves a box of 8 KiB. An invocation writes four chunks of 16 bytes,
// each of which it gathers from runs of the other side.
#extension GL_GOOGLE_include_directive : require
#include "placement.glsl"

layout(local_size_x = 128) in;
// 1 to tile, and 2 to tile only what differs from the rows at `extra`.
layout(constant_id = 0) const uint TO_BLOCKS = 0;
// How many bytes are in the same order on both sides: 1, 2, 4, 8 or 16.
layout(constant_id = 1) const uint RUN = 16;
// The logarithm of an element's size.
layout(constant_id = 2) const uint ELEMENT = 0;
// The box, as `Walk` in surface/tiler.rs orders it. For each bit of a byte's number in it, a byte here names a
// coordinate bit: 16 times the axis, plus the bit. x counts bytes.
layout(constant_id = 3) const uint BITS_0 = 0;
layout(constant_id = 4) const uint BITS_4 = 0;
layout(constant_id = 5) const uint BITS_8 = 0;
layout(constant_id = 6) const uint BITS_12 = 0;

// Where the parts of a byte's number start.
const uint INVOCATION = 4, TURN = 11, END = 13;
const uint TURNS = 1 << (END - TURN);

uint coordinate_bit(uint index) {
    uint word = index < 4 ? BITS_0 : index < 8 ? BITS_4 : index < 12 ? BITS_8 : BITS_12;
    return field(word, index % 4 * 8, 8);
}

// The coordinates in the box of the byte with this number.
uvec4 coordinates(uint number) {
    uvec4 at = uvec4(0);
    [[unroll]] for (uint index = 0; index < END; index++) {
        uint bit = coordinate_bit(index);
        at |= uvec4(equal(uvec4(bit >> 4), uvec4(0, 1, 2, 3))) * ((number >> index & 1) << (bit & 15));
    }
    return at;
}

uvec4 in_elements(uvec4 at) {
    return uvec4(at.x >> ELEMENT, at.yzw);
}

// The address bits that a constant step inside the box flips.
uint flips_of(uvec4 step) {
    return flips(in_elements(step)) ^ (step.x & low_bits(ELEMENT));
}

uvec3 limits() {
    return uvec3(halves(placement.extent) << uvec2(ELEMENT, 0), halves(placement.slices).y);
}

bool is_inside(uvec4 at) {
    return all(lessThan(at.xyz, limits()));
}

uint row_offset(uvec4 at) {
    return row_number(at) * placement.row_bytes + at.x;
}

void gather(inout uvec4 chunk, uint byte, uint64_t base, uint offset) {
    if (RUN == 16) {
        chunk = Bytes16(base + offset).value;
    } else if (RUN == 8) {
        uvec2 run = Bytes8(base + offset).value;
        chunk[byte / 4] = run.x;
        chunk[byte / 4 + 1] = run.y;
    } else if (RUN == 4) {
        chunk[byte / 4] = Bytes4(base + offset).value;
    } else {
        chunk[byte / 4] |= field(Bytes4(base + (offset & ~3u)).value, offset % 4 * 8, RUN * 8) << (byte % 4 * 8);
    }
}

// Loads are unconditional, so that all of an invocation's are in flight together. Those past the edge of the
// surface read some other part of it.
uvec4 load(uvec4 at, uint place, uint64_t rows) {
    uint64_t block = is_inside(at) ? block_address(in_elements(at)) : placement.blocks;
    uint row = row_offset(at), last_run = row_offset(uvec4(0, 0, limits().z, 0)) - RUN;
    uvec4 chunk = uvec4(0);
    [[unroll]] for (uint byte = 0; byte < 16; byte++) {
        if (byte % RUN != 0) continue;
        if (TO_BLOCKS != 0) gather(chunk, byte, rows, min(row + row_offset(coordinates(byte)), last_run));
        else gather(chunk, byte, block, place ^ flips_of(coordinates(byte)));
    }
    return chunk;
}

// The bits of a chunk that are padding around the surface, which may belong to something else.
uvec4 padding(uvec4 at) {
    uvec4 bits = uvec4(0);
    [[unroll]] for (uint byte = 0; byte < 16; byte++) {
        uint size = min(1u << ELEMENT, 4);
        if (byte % size == 0 && !is_inside(at + coordinates(byte))) bits[byte / 4] |= low_bits(size * 8) << (byte % 4 * 8);
    }
    return bits;
}

// The bits of the elements that two chunks agree in. Each dword of a larger one counts on its own.
uvec4 alike(uvec4 a, uvec4 b) {
    uint width = 8 * min(1u << ELEMENT, 4);
    uvec4 bits = uvec4(0);
    [[unroll]] for (uint first = 0; first < 32; first += 8) {
        uint mask = low_bits(width) << first;
        if (first % width == 0) bits |= uvec4(equal((a ^ b) & mask, uvec4(0))) * mask;
    }
    return bits;
}

void store(uvec4 at, uint place, uvec4 chunk) {
    if (TO_BLOCKS == 0) {
        Bytes16(placement.rows + row_offset(at)).value = chunk;
        return;
    }
    uint64_t target = block_address(in_elements(at)) + place;
    uvec4 kept = TO_BLOCKS == 2 ? alike(chunk, load(at, place, packUint2x32(placement.extra))) : uvec4(0);
    if (ELEMENT < 4 && !is_inside(at + coordinates(15))) kept |= padding(at);
    if (kept == uvec4(0)) {
        Bytes16(target).value = chunk;
    } else if (kept != uvec4(~0u)) {
        // The CPU may be writing what is kept, so whole dwords of that are not touched.
        [[unroll]] for (uint dword = 0; dword < 4; dword++) {
            if (kept[dword] == ~0u) continue;
            Bytes4 word = Bytes4(target + 4 * dword);
            uint old = ELEMENT < 2 && kept[dword] != 0 ? word.value & kept[dword] : 0;
            word.value = chunk[dword] & ~kept[dword] | old;
        }
    }
}

void main() {
    uvec4 box = uvec4(bitCount(coordinates(low_bits(END))));
    uint planes = sample_shift() - box.w;
    uvec3 group = gl_WorkGroupID;
    uvec4 first = uvec4(group.xy, group.z >> planes, group.z & low_bits(planes)) << box;
    first |= coordinates(gl_LocalInvocationID.x << INVOCATION);
    uint first_place = place(in_elements(first)) ^ placement.pipe_xor;

    uvec4 chunks[TURNS];
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
        uvec4 step = coordinates(turn << TURN);
        chunks[turn] = load(first | step, first_place ^ flips_of(step), placement.rows);
    }
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
        uvec4 step = coordinates(turn << TURN);
        if (is_inside(first | step)) store(first | step, first_place ^ flips_of(step), chunks[turn]);
    }
}
