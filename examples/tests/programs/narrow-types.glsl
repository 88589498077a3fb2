// --groups 4
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Shorts { int16_t shorts[]; };
layout(binding = 1) buffer Bytes { uint8_t bytes[]; };
void main() {
    uint i = gl_GlobalInvocationID.x, at = i * 8;
    u16vec2 a = unpack16(noise[i]), b = unpack16(noise[i + 256]);
    i16vec2 c = i16vec2(shorts[i * 3], shorts[i + 1]);
    f16vec2 h = f16vec2(c >> 11) * 0.5hf;
    u8vec4 q = unpack8(noise[i + 512]);
    result[at++] = pack32(a * b + a.yx);
    result[at++] = pack32(max(c, i16vec2(b)) - (c >> (i16vec2(a) & 15s)));
    result[at++] = pack32(min(a, b) << (b.yx & 15us));
    result[at++] = packFloat2x16(fma(h, h.yx, f16vec2(0.125hf)));
    result[at++] = packFloat2x16(clamp(h, -2.0hf, 3.0hf) + floor(h.x) + 0.25hf);
    result[at++] = pack32(q * q.wzyx + uint8_t(3));
    result[at++] = int(int8_t(q.y)) * int(c.x) + int(h.y);
    result[at++] = uint(h.x < h.y) + 2 * uint(c.x > c.y) + 4 * uint(a.x / (b.y >> 4 | 1us));
    bytes[8192 + i * 3] = q.z;
}
