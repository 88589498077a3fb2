// --groups 4
layout(local_size_x = 64) in;
void main() {
    uint i = gl_GlobalInvocationID.x, a = noise[i], b = noise[i + 256] >> (i & 31), at = i * 16;
    int x = int(a), y = int(b) | 1;
    uint high, low, carry;
    umulExtended(a, b, high, low);
    result[at++] = high ^ uaddCarry(low, a, carry) + carry;
    result[at++] = usubBorrow(b, a, carry) - carry;
    result[at++] = a / (b | 1) + a % (b | 3);
    result[at++] = x / y + x / 7;
    result[at++] = findLSB(b) * 256 + findMSB(b) + findMSB(y - x);
    result[at++] = bitCount(a) + bitfieldReverse(b);
    result[at++] = bitfieldExtract(x, int(i & 15), int(b & 15)) ^ bitfieldExtract(a, int(b & 7), int(i % 25));
    result[at++] = bitfieldInsert(a, b, int(i & 15), int(b & 15));
    result[at++] = clamp(x, -1000, y & 0xffffff) + abs(y) * sign(x);
    result[at++] = min(a, min(b, i * 77777)) + max(x, max(y, -5));
    result[at++] = (a & 0xffffff) * (b & 0xffff) + (x >> 8) * (y >> 12);
    result[at++] = (a >> 8 & 0xff) + (b >> 16) * (a >> 24) + (x << 16 >> 24);
    result[at++] = a << (b & 31) | a >> (32 - b & 31);
    result[at++] = ~(a ^ b) & (a | ~i);
    imulExtended(x, y, x, y);
    result[at++] = x;
    result[at++] = a < b || x > y ? a - 3 * b : a == i ? 1 : b;
}
