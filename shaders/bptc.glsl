// One texel of a BC6H or BC7 block.

// surface/bptc.rs fills this in.
layout(buffer_reference, buffer_reference_align = 4) readonly buffer Tables {
    uint subsets[2][64];
    uint anchors[3][64];
    uint headers[32][32];
};

// Up to 16 bits of a block.
uint block_bits(uvec4 block, uint first, uint count) {
    uint64_t pair = packUint2x32(uvec2(block[first / 32 % 4], block[(first / 32 + 1) % 4]));
    return uint(pair >> first % 32) & low_bits(count);
}

uint subset_of(Tables tables, uint subsets, uint shape, uint texel) {
    return subsets == 1 ? 0 : field(tables.subsets[subsets - 2][shape], texel * (subsets - 1), subsets - 1);
}

// A texel's weight out of 64, from indices of `width` bits that start at `first`. Each subset has an anchor
// texel, whose index lacks its top bit.
uint weight_of(Tables tables, uvec4 block, uint first, uint width, uint subsets, uint shape, uint texel) {
    uvec3 anchors = uvec3(0, subsets > 1 ? tables.anchors[subsets - 2][shape] : 16, subsets > 2 ? tables.anchors[2][shape] : 16);
    uvec3 earlier = uvec3(lessThan(anchors, uvec3(texel)));
    first += texel * width - earlier.x - earlier.y - earlier.z;
    uint index = block_bits(block, first, width - uint(any(equal(anchors, uvec3(texel)))));
    return (index * 64 + low_bits(width) / 2) / low_bits(width);
}

// A property of BC7's modes, given as a hexadecimal digit for each from 0 to 7.
uint by_mode(uint mode, uint digits) {
    return field(digits, 28 - 4 * mode, 4);
}

uvec4 bc7(Tables tables, uvec4 block, uint texel) {
    if ((block.x & 0xff) == 0) return uvec4(0);
    uint mode = findLSB(block.x), subsets = by_mode(mode, 0x32321112u);
    uint shape_bits = by_mode(mode, 0x46660006u), rotation_bits = by_mode(mode, 0x00002200u), swap_bits = uint(mode == 4);
    uint color_bits = by_mode(mode, 0x46575775u), alpha_bits = by_mode(mode, 0x00006875u);
    // How many extra low bits a subset's two endpoints have between them.
    uint extra_bits = by_mode(mode, 0x21020022u);
    uvec2 index_bits = uvec2(by_mode(mode, 0x33222242u), by_mode(mode, 0x00003200u));

    uint shape = block_bits(block, mode + 1, shape_bits), rotation = block_bits(block, mode + 1, rotation_bits);
    uint first = mode + 1 + shape_bits + rotation_bits + swap_bits, subset = subset_of(tables, subsets, shape, texel);
    uint first_extra = first + 2 * subsets * (3 * color_bits + alpha_bits);
    uvec4 ends[2];
    for (uint end = 0; end < 2; end++) {
        uint has_extra = min(extra_bits, 1);
        uint extra = block_bits(block, first_extra + subset * extra_bits + end * (extra_bits / 2), has_extra);
        for (uint channel = 0; channel < 4; channel++) {
            uint width = channel < 3 ? color_bits : alpha_bits;
            uint value = block_bits(block, first + 2 * subsets * channel * color_bits + (2 * subset + end) * width, width);
            value = (value << has_extra | extra) << (8 - width - has_extra);
            ends[end][channel] = width == 0 ? 255 : value | value >> (width + has_extra);
        }
    }
    uint first_index = first_extra + subsets * extra_bits;
    uvec2 weights = uvec2(weight_of(tables, block, first_index, index_bits.x, subsets, shape, texel));
    if (index_bits.y != 0) weights.y = weight_of(tables, block, first_index + 16 * index_bits.x - 1, index_bits.y, 1, 0, texel);
    if (mode == 4 && (block.x & 0x80) != 0) weights = weights.yx;
    uvec4 color = (ends[0] * (64 - weights.xxxy) + ends[1] * weights.xxxy + 32) >> 6;
    return rotation == 1 ? color.agbr : rotation == 2 ? color.rabg : rotation == 3 ? color.rgab : color;
}

// Spreads an endpoint of `width` bits over 16.
int unquantised(int value, int width, bool is_signed) {
    if (is_signed) value = bitfieldExtract(value, 0, width--);
    else value &= (1 << width) - 1;
    int full = is_signed ? 15 : 16, size = abs(value);
    if (width >= full || size == 0) return value;
    return sign(value) * (size >= (1 << width) - 1 ? (1 << full) - 1 : ((size << full) + (1 << (full - 1))) >> width);
}

// Three halves.
uvec3 bc6(Tables tables, uvec4 block, uint texel, bool is_signed) {
    uint mode = block.x & ((block.x & 2) == 0 ? 3 : 31), subsets = (mode & 3) == 3 ? 1 : 2;
    uint shape = block_bits(block, 77, 5), subset = subset_of(tables, subsets, shape, texel);
    // The first endpoint, and the two of this texel's subset.
    ivec3 base = ivec3(0), ends[2] = {ivec3(0), ivec3(0)}, base_width = ivec3(0), width = ivec3(0);
    for (uint bit = 2; bit < 77; bit++) {
        uint name = field(tables.headers[mode][bit / 4], bit % 4 * 8, 8), end = name >> 6;
        ivec3 channel = ivec3(equal(uvec3(name >> 4 & 3), uvec3(0, 1, 2)));
        ivec3 value = channel * int(block_bits(block, bit, 1) << (name & 15));
        base |= value * int(end == 0);
        ends[0] |= value * int(end == 2 * subset);
        ends[1] |= value * int(end == 2 * subset + 1);
        base_width += channel * int(end == 0);
        width += channel * int(end == 1);
    }
    if (base_width.r == 0) return uvec3(0);
    int weight = int(weight_of(tables, block, subsets == 1 ? 65 : 82, 5 - subsets, subsets, shape, texel));
    uvec3 halves;
    for (uint channel = 0; channel < 3; channel++) {
        int sum = 32;
        for (uint end = 0; end < 2; end++) {
            int value = ends[end][channel];
            // Where the later endpoints are narrower than the first, they are distances from it.
            if (subset + end != 0 && width.r != base_width.r) value = base[channel] + bitfieldExtract(value, 0, width[channel]);
            sum += unquantised(value, base_width.r, is_signed) * (end == 0 ? 64 - weight : weight);
        }
        sum >>= 6;
        halves[channel] = uint(abs(sum) * 31 >> (is_signed ? 5 : 6)) | (sum < 0 ? 0x8000 : 0);
    }
    return halves;
}
