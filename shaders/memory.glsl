// Device memory by address. Every width has its own type, so that wide accesses stay wide.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

layout(buffer_reference, buffer_reference_align = 4) buffer Bytes4 { uint value; };
layout(buffer_reference, buffer_reference_align = 8) buffer Bytes8 { uvec2 value; };
layout(buffer_reference, buffer_reference_align = 16) buffer Bytes16 { uvec4 value; };

uint low_bits(uint count) {
    return count >= 32 ? ~0u : (1u << count) - 1;
}

uint field(uint word, uint first, uint count) {
    return (word >> first) & low_bits(count);
}

// An element of 1, 2, 4, 8, 12 or 16 bytes, padded with zeros.
uvec4 load_element(uint64_t address, uint bytes) {
    uint skipped = uint(address) & 3;
    uvec4 element = uvec4(field(Bytes4(address - skipped).value, skipped * 8, bytes * 8), 0, 0, 0);
    if (bytes > 4) element.y = Bytes4(address + 4).value;
    if (bytes > 8) element.z = Bytes4(address + 8).value;
    if (bytes > 12) element.w = Bytes4(address + 12).value;
    return element;
}

void store_words(uint64_t address, uint bytes, uvec4 words) {
    Bytes4(address).value = words.x;
    if (bytes > 4) Bytes4(address + 4).value = words.y;
    if (bytes > 8) Bytes4(address + 8).value = words.z;
    if (bytes > 12) Bytes4(address + 12).value = words.w;
}

// Vulkan lets a division be off by more than a 24-bit value can bear, so the remainder corrects it.
float fraction(float part, float whole) {
    precise float rough = part / whole, remainder = fma(-rough, whole + 1.0, part) + rough;
    precise float exact = rough + remainder / whole;
    return exact;
}
