/* Integers of every width, packed ones too, and the idioms that have an instruction of their own. */
#include "kernel.h"

typedef u16 u16x2 __attribute__((ext_vector_type(2)));
typedef i16 i16x2 __attribute__((ext_vector_type(2)));

#define MIN __builtin_elementwise_min
#define MAX __builtin_elementwise_max
#define ADD_SAT __builtin_elementwise_add_sat
#define SUB_SAT __builtin_elementwise_sub_sat

static GLOBAL u32 *dwords(GLOBAL u32 *out, u32 a, u32 b, u32 c) {
    i32 x = a, y = b, z = c;
    *out++ = a * b + c - (a ^ ~b);
    *out++ = a / (b | 1) + a % (c | 1);
    *out++ = (u32)(x / (y >> 8 | 2)) + (u32)(x % (z >> 20 | 2));
    *out++ = (u64)a * b >> 32 ^ (u32)((i64)x * z >> 32);
    *out++ = (a & 0xffffff) * (b & 0xffffff) + (u32)((i64)((i32)(a << 8) >> 8) * ((i32)(c << 8) >> 8) >> 32);
    *out++ = (a << (b & 31)) + c ^ (u32)(x >> (c & 31)) ^ (a + b) << (c & 31);
    *out++ = __builtin_rotateright32(a, b) ^ __builtin_bswap32(c) ^ __builtin_bitreverse32(b);
    *out++ = (a ? __builtin_clz(a) : 32) | (b ? __builtin_ctz(b) : 32) << 8 | __builtin_popcount(c) << 16;
    *out++ = (a & b | ~a & c) + (a >> (b & 31) & (1u << (c & 31)) - 1) + (u32)((i32)(b << 5) >> 19);
    *out++ = MIN(MIN(x, y), z) ^ MAX(MAX(a, b), c) ^ MAX(MIN(x, y), MIN(MAX(x, y), z));
    *out++ = ADD_SAT(a, b) ^ SUB_SAT(a, c) ^ ADD_SAT(x, z) ^ SUB_SAT(y, z);
    *out++ = MAX(a, b) - MIN(a, b) + c;
    *out++ = a >> 8 & 0xff | b & 0xff00 | c >> 24 << 16 | a << 24;
    *out++ = (x < y) + 2 * (a <= c) + 4 * (b == c) + 8 * (y >= z);
    return out;
}

static GLOBAL u32 *qwords(GLOBAL u32 *words, u64 a, u64 b, u32 c) {
    GLOBAL u64 *out = (GLOBAL u64 *)words;
    *out++ = a * b + a - (b << (c & 63));
    *out++ = a / (b >> (c & 63) | 1);
    *out++ = (u64)((i64)a % ((i64)b >> (c & 63) & ~1ll | 4)) + (u64)((i64)(i32)a * (i32)c);
    *out++ = (a < b ? a : ~b) ^ (u64)((i64)a > (i64)b) ^ (u64)__builtin_popcountll(a) << 40;
    return (GLOBAL u32 *)out;
}

static GLOBAL u32 *halves(GLOBAL u32 *out, u32 a, u32 b, u32 c) {
    u16x2 p = BITS(u16x2, a), q = BITS(u16x2, b), r = BITS(u16x2, c);
    i16x2 s = BITS(i16x2, a), t = BITS(i16x2, b);
    *out++ = BITS(u32, p * q.yx + r.xx - q);
    *out++ = BITS(u32, (p << (q & 15)) ^ (r >> (p & 15)) ^ BITS(u16x2, s >> (t & 15)));
    *out++ = BITS(u32, MIN(p, q) + MAX(p.yx, r)) ^ BITS(u32, MAX(s, t)) ^ BITS(u32, MIN(s.yy, t));
    *out++ = BITS(u32, ADD_SAT(p, q)) ^ BITS(u32, SUB_SAT(s, t));
    *out++ = (u32)((i8)a * (i8)(b >> 8)) + (u8)(a >> 16) * (u16)(c >> 16) + (u32)(i16)(b >> 16);
    *out++ = (u16)((u32)p.x * q.y + r.x) | (u32)(u16)MAX(s.x, t.y) << 16;
    u32 dot = c;
    for (u32 i = 0; i < 32; i += 8) dot += (a >> i & 0xff) * (b >> i & 0xff);
    *out++ = dot;
    return out;
}

static void step(const GLOBAL u32 *in, GLOBAL u32 *out, SHARED u32 *shared, u32 id, u32 phase) {
    out = dwords(out, in[0], in[1], in[2]);
    out = qwords(out, in[3] | (u64)in[4] << 32, in[5] | (u64)in[6] << 32, in[7]);
    out = halves(out, in[8], in[9], in[10]);
    const volatile GLOBAL i8 *bytes = (const volatile GLOBAL i8 *)in;
    const volatile GLOBAL i16 *shorts = (const volatile GLOBAL i16 *)in;
    *out++ = bytes[id % 31] * (u8)bytes[3] + shorts[id % 7];
    *out++ = BITS(u32, ((i16x2){bytes[id % 5], shorts[9]}));
    ((GLOBAL u8 *)out)[id % 4] = in[11] >> 16;
}
