// --groups 4
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 64) in;
void main() {
    uint i = gl_GlobalInvocationID.x, at = i * 16;
    uint64_t a = pack64(table[i].xy), b = pack64(table[i].zw) >> (i & 63);
    double d = double(int(noise[i])) / 1024.0, e = double(noise[i + 300] >> 12);
    uint64_t values[7] = {
        a * b + a, a / (b | 1), uint64_t(int64_t(a) >> (b & 63)) - (b << (a & 63)), min(a, b) + uint64_t(abs(int64_t(a))),
        doubleBitsToUint64(fma(d, e, 0.5lf)), doubleBitsToUint64(floor(d) + fract(d) * 4.0 + max(trunc(-d), e)),
        uint64_t(int64_t(d * e))
    };
    for (int n = 0; n < 7; n++) {
        result[at++] = uint(values[n]);
        result[at++] = uint(values[n] >> 32);
    }
    result[at++] = floatBitsToUint(float(d)) + int(d);
    result[at++] = uint(d < e) + 2 * uint(int64_t(a) < int64_t(b));
}
