// --groups 4
// Every value has few enough bits that each operation is exact.
layout(local_size_x = 64) in;
void main() {
    uint i = gl_GlobalInvocationID.x, at = i * 16;
    vec4 v = vec4(ivec4(table[i]) >> 22) / 16.0;
    result[at++] = int(floor(v.x) * 4096.0 + ceil(v.y) * 64.0 + trunc(v.z));
    result[at++] = int(roundEven(v.x) * 256.0 + fract(v.y) * 16.0);
    result[at++] = int(dot(v, v.wzyx) * 256.0);
    result[at++] = int(mix(v.x, v.y, constants.x) * 64.0);
    result[at++] = int((clamp(v.x, 0.0, 1.0) + clamp(-v.y, -3.0, 5.0) + min(abs(v.z), v.w)) * 16.0);
    result[at++] = int(step(v.x, v.y) * 8.0 + sign(v.z));
    result[at++] = packHalf2x16(v.xy);
    result[at++] = packUnorm4x8(v / 16.0 + 1.0 / 1024.0);
    result[at++] = packSnorm2x16(v.zw / 16.0 + 1.0 / 1024.0);
    result[at++] = floatBitsToUint(unpackHalf2x16(noise[i] & 0xbfffbfffu | 0x04000400u).y);
    int exponent;
    result[at++] = floatBitsToUint(frexp(v.x + 1.0 / 32.0, exponent)) + exponent;
    result[at++] = floatBitsToUint(ldexp(abs(v.y) + 1.0, int(v.z)));
    result[at++] = uint(abs(v.x) * 1048576.0) + floatBitsToUint(float(noise[i]));
    float special = uintBitsToFloat(noise[i] & 0x80000001u | 0x7f800000u);
    result[at++] = uint(isnan(special)) + 2 * uint(isinf(special));
    result[at++] = int(mod(v.x, 4.0) * 16.0);
    result[at++] = int(determinant(mat2(v)) * 256.0);
}
