#version 460
// Converts rows of elements from one format to another, channel by channel.
#extension GL_GOOGLE_include_directive : require
#include "memory.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

// `Side` in surface/convert.rs fills this in.
struct Side {
    // For each channel, a byte each for its first bit, its width and its number type.
    uvec4 channels;
    uint64_t address;
    uint row_bytes;
    uint plane_bytes;
};

layout(push_constant) uniform Conversion {
    Side from;
    Side to;
    // The bits of the channels that have no source.
    uvec4 fill;
    uvec2 extent;
    uvec2 element_bytes;
} conversion;

const uint UNORM = 0, SNORM = 1, USCALED = 2, SSCALED = 3, UINT = 4, SINT = 5, FLOAT = 6, MANTISSA = 7;

int sign_extended(uint bits, uint width) {
    return bitfieldExtract(int(bits), 0, int(width));
}

// The value of a mantissa's lowest bit, in the format whose three mantissas share an exponent.
float unit_of(uint exponent) {
    return ldexp(1.0, int(exponent) - 24);
}

// Integers stay integers; everything else becomes the bits of a float.
uint decode(uint bits, uint width, uint number, uint exponent) {
    float value;
    if (number == UINT || (number == FLOAT && width == 32)) return bits;
    else if (number == SINT) return uint(sign_extended(bits, width));
    else if (number == UNORM) value = fraction(float(bits), float(low_bits(width)));
    else if (number == SNORM) value = max(float(sign_extended(bits, width)) / float(low_bits(width - 1)), -1.0);
    else if (number == USCALED) value = float(bits);
    else if (number == SSCALED) value = float(sign_extended(bits, width));
    else if (number == MANTISSA) value = float(bits) * unit_of(exponent);
    else value = unpackHalf2x16(bits << (width == 16 ? 0 : 15 - width)).x;
    return floatBitsToUint(value);
}

uint encode(uint bits, uint width, uint number, uint exponent) {
    float value = uintBitsToFloat(bits), top = float(low_bits(width)), signed_top = float(low_bits(width - 1));
    if (number == UINT) return min(bits, low_bits(width));
    if (number == SINT) return uint(clamp(int(bits), ~int(low_bits(width - 1)), int(low_bits(width - 1))));
    if (number == UNORM) return uint(roundEven(clamp(value, 0.0, 1.0) * top));
    if (number == SNORM) return uint(int(roundEven(clamp(value, -1.0, 1.0) * signed_top)));
    if (number == USCALED) return uint(clamp(value, 0.0, top));
    if (number == SSCALED) return uint(int(clamp(value, -signed_top - 1.0, signed_top)));
    if (number == MANTISSA) return uint(clamp(value / unit_of(exponent) + 0.5, 0.0, top));
    if (width == 32) return bits;
    return width == 16 ? packHalf2x16(vec2(value, 0)) : packHalf2x16(vec2(max(value, 0.0), 0)) >> (15 - width);
}

uvec4 convert(uvec4 element) {
    uvec4 result = conversion.fill;
    uint exponent = element.x >> 27;
    if (conversion.to.channels.x >> 16 == MANTISSA) {
        vec3 color = uintBitsToFloat(element.xyz);
        float largest = clamp(max(color.r, max(color.g, color.b)), 0.0, 65408.0);
        // Adding half of a mantissa's lowest bit allows for a carry when it is rounded.
        exponent = uint(max(int((floatBitsToUint(largest) + (1u << 14)) >> 23) - 111, 0));
        result.x = exponent << 27;
    }
    for (uint channel = 0; channel < 4; channel++) {
        uint from = conversion.from.channels[channel], to = conversion.to.channels[channel];
        uint from_width = field(from, 8, 8), to_width = field(to, 8, 8);
        if (from_width == 0 || to_width == 0) continue;
        uint bits = field(element[field(from, 5, 2)], from & 31, from_width);
        if (from >> 8 != to >> 8) {
            bits = encode(decode(bits, from_width, from >> 16, exponent), to_width, to >> 16, exponent);
        }
        result[field(to, 5, 2)] |= (bits & low_bits(to_width)) << (to & 31);
    }
    return result;
}

uint64_t row_of(Side side) {
    uvec3 id = gl_GlobalInvocationID;
    return side.address + uint64_t(id.z) * side.plane_bytes + id.y * side.row_bytes;
}

// An invocation writes whole dwords, so it takes several elements if they are smaller.
void main() {
    uvec2 bytes = conversion.element_bytes;
    uint count = max(4 / bytes.y, 1), first = gl_GlobalInvocationID.x * count;
    if (first >= conversion.extent.x || gl_GlobalInvocationID.y >= conversion.extent.y) return;
    uint64_t from = row_of(conversion.from), to = row_of(conversion.to);
    uvec4 words = uvec4(0);
    for (uint x = first; x < first + count; x++) {
        bool inside = x < conversion.extent.x;
        uvec4 element = load_element(inside ? from + x * bytes.x : to + x * bytes.y, inside ? bytes.x : bytes.y);
        words |= (inside ? convert(element) : element) << ((x - first) * bytes.y * 8);
    }
    store_words(to + first * bytes.y, bytes.y, words);
}
