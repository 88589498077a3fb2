#version 460
// Unpacks elements that are not one texel of plain channels. An invocation writes one texel of four or eight bytes.
#extension GL_GOOGLE_include_directive : require
#include "memory.glsl"
#include "bptc.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
// 1 to 7 for BC1 to BC7, or one of these.
layout(constant_id = 0) const uint KIND = 1;
const uint SUBSAMPLED = 8, FMASK = 9;

// `Push` in surface/decode.rs fills this in.
layout(push_constant) uniform Decode {
    uint64_t from;
    uint64_t to;
    Tables tables;
    uvec2 row_bytes;
    uvec2 plane_bytes;
    uvec2 element_bytes;
    uvec2 extent;
    // Whether blocks are signed, or green comes first. For FMASK, the samples and the fragments.
    uvec2 variant;
} decode;

uint bytes_of(uvec4 color) {
    return color.r | color.g << 8 | color.b << 16 | color.a << 24;
}

uvec3 from_565(uint bits) {
    uvec3 color = uvec3(bits >> 11, bits >> 5, bits) & uvec3(31, 63, 31);
    return color << uvec3(3, 2, 3) | color >> uvec3(2, 4, 2);
}

// The colours of BC1 to BC3. Only BC1 has a form with three colours and transparent black.
uvec4 colors(uvec2 block, uint texel) {
    uint first = block.x & 0xffff, second = block.x >> 16, index = field(block.y, 2 * texel, 2);
    uint steps = KIND == 1 && first <= second ? 2 : 3, weight = index == 0 ? 0 : index == 1 ? steps : index - 1;
    if (index > steps) return uvec4(0);
    return uvec4((from_565(first) * (steps - weight) + from_565(second) * weight + steps / 2) / steps, 255);
}

// The alpha of BC3, or a channel of BC4 or BC5.
float ramp(uvec2 block, uint texel) {
    bool is_signed = decode.variant.x != 0;
    ivec2 ends = ivec2(block.x, block.x >> 8);
    ends = is_signed ? bitfieldExtract(ends, 0, 8) : ends & 0xff;
    uint index = block_bits(block.xyxy, 16 + 3 * texel, 3), steps = ends.x > ends.y ? 7 : 5;
    if (index > steps) return index == 7 ? 1.0 : is_signed ? -1.0 : 0.0;
    vec2 values = max(vec2(ends) / (is_signed ? 127.0 : 255.0), -1.0);
    return mix(values.x, values.y, index < 2 ? float(index) : float(index - 1) / float(steps));
}

uint shorts_of(vec2 values) {
    return decode.variant.x != 0 ? packSnorm2x16(values) : packUnorm2x16(values);
}

// Shaders see four bits for each sample. With more samples than fragments, one more code says "unknown".
uvec2 fragments(uvec4 element) {
    uint samples = decode.variant.x, count = decode.variant.y;
    uint width = findMSB(count) + uint(samples > count);
    if (width > 2) return element.xy;
    uint64_t result = 0;
    for (uint index = 0; index < samples; index++) {
        uint fragment = field(element.x, index * width, width);
        result |= uint64_t(fragment < count ? fragment : 8) << 4 * index;
    }
    return unpackUint2x32(result);
}

uvec2 texel_of(uvec4 element, uvec2 at) {
    uint texel = at.y % 4 * 4 + at.x % 4;
    if (KIND == 1) return uvec2(bytes_of(colors(element.xy, texel)));
    if (KIND == 2) return uvec2(bytes_of(uvec4(colors(element.zw, texel).rgb, 17 * block_bits(element, 4 * texel, 4))));
    if (KIND == 3) return uvec2(bytes_of(uvec4(colors(element.zw, texel).rgb, ramp(element.xy, texel) * 255.0 + 0.5)));
    if (KIND <= 5) {
        vec2 values = vec2(ramp(element.xy, texel), KIND == 5 ? ramp(element.zw, texel) : 0.0);
        return uvec2(shorts_of(values), shorts_of(vec2(0, 1)));
    }
    if (KIND == 6) {
        uvec3 halves = bc6(decode.tables, element, texel, decode.variant.x != 0);
        return uvec2(halves.r | halves.g << 16, halves.b | packHalf2x16(vec2(0, 1)));
    }
    if (KIND == 7) return uvec2(bytes_of(bc7(decode.tables, element, texel)));
    if (KIND == FMASK) return fragments(element);
    uint green = decode.variant.x != 0 ? 0 : 8;
    return uvec2((element.x >> (8 - green) & 0xff00ff) | field(element.x, green + at.x % 2 * 16, 8) << 8);
}

void main() {
    uvec3 id = gl_GlobalInvocationID;
    if (any(greaterThanEqual(id.xy, decode.extent))) return;
    uvec2 at = id.xy / (KIND == FMASK ? uvec2(1) : KIND == SUBSAMPLED ? uvec2(2, 1) : uvec2(4));
    uvec2 offsets = uvec2(at.y, id.y) * decode.row_bytes + uvec2(at.x, id.x) * decode.element_bytes;
    uvec4 element = load_element(decode.from + uint64_t(id.z) * decode.plane_bytes.x + offsets.x, decode.element_bytes.x);
    uint64_t to = decode.to + uint64_t(id.z) * decode.plane_bytes.y + offsets.y;
    store_words(to, decode.element_bytes.y, texel_of(element, id.xy).xyxy);
}
