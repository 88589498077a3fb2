/* Floats of every width, by operations that IEEE 754 defines to the bit. */
#include "kernel.h"

typedef _Float16 half;
typedef half half2 __attribute__((ext_vector_type(2)));

/* A NaN's payload is not defined. */
static u32 of_single(float value) { return value != value ? 1 : BITS(u32, value); }
static u32 of_half(half value) { return value != value ? 1 : BITS(u16, value); }
static u32 of_double(double value) { return value != value ? 1 : BITS(u64, value) ^ BITS(u64, value) >> 32; }

static GLOBAL u32 *singles(GLOBAL u32 *out, float a, float b, float c, i32 n) {
    *out++ = of_single(a * b - __builtin_fabsf(c));
    *out++ = of_single(__builtin_fmaf(-a, b, c));
    *out++ = of_single(a / b);
    *out++ = of_single(c / a);
    *out++ = of_single(__builtin_sqrtf(__builtin_fabsf(a)));
    *out++ = of_single(__builtin_floorf(a) + __builtin_ceilf(b)) ^ of_single(__builtin_rintf(c) - __builtin_truncf(a));
    *out++ = of_single(__builtin_ldexpf(a, n >> 23));
    *out++ = of_single((float)n + (float)(u32)n * (float)(u8)(n >> 8));
    *out++ = __builtin_fabsf(a) < 2e9f ? (u32)(i32)a ^ (u32)__builtin_fabsf(a) : 7;
    *out++ = (a < b) | !(a >= c) << 1 | (b != c) << 2 | !!__builtin_isnormal(a) << 3 | !!__builtin_isinf(b) << 4;
    *out++ = of_single(__builtin_fminf(a * 2, b * 2) + __builtin_fmaxf(b * 3, c * 3) + 1);
    int exponent = 0;
    *out++ = __builtin_isfinite(a) ? of_single(__builtin_frexpf(a, &exponent)) + exponent : 0;
    return out;
}

static GLOBAL u32 *doubles(GLOBAL u32 *out, double a, double b, float c, i64 n) {
    *out++ = of_double(a * b + c);
    *out++ = of_double(__builtin_fma(a, c, -b));
    *out++ = of_double(a / b);
    *out++ = of_double(b / c);
    *out++ = of_double(__builtin_sqrt(__builtin_fabs(a)));
    *out++ = of_double(__builtin_floor(a) - __builtin_rint(b) + __builtin_trunc(c * 0.5));
    *out++ = of_single(a) ^ of_double(n) ^ of_single(n) ^ of_double(__builtin_ldexp(b, n >> 52));
    *out++ = __builtin_fabs(a) < 9e18 ? (i64)a % 1000003 : a <= b;
    return out;
}

static GLOBAL u32 *halves(GLOBAL u32 *out, half2 a, half2 b, float c) {
    half2 packed = a * b.yx - b;
    *out++ = of_half(packed.x) | of_half(packed.y) << 16;
    *out++ = of_half(a.x + b.y) | of_half(a.y * -b.x) << 16;
    *out++ = of_half(c) | of_half((i16)BITS(u32, c)) << 16;
    *out++ = of_single(__builtin_fmaf(a.x, b.y, c));
    *out++ = (a.x < b.y) | (a.y == b.x) << 1;
    return out;
}

static void step(const GLOBAL u32 *in, GLOBAL u32 *out, SHARED u32 *shared, u32 id, u32 phase) {
    const GLOBAL float *floats = (const GLOBAL float *)in;
    u64 wide[3] = {in[5] | (u64)in[4] << 32, in[7] | (u64)in[6] << 32, in[9] | (u64)in[8] << 32};
    out = singles(out, floats[0], floats[1], floats[2], in[3]);
    out = doubles(out, BITS(double, wide[0]), BITS(double, wide[1]), floats[10], wide[2]);
    out = halves(out, BITS(half2, in[11]), BITS(half2, in[12]), floats[13]);
    for (u32 i = 0; i < 7; i++) *out++ = of_single(floats[14 + i] / floats[21 + i]);
}
