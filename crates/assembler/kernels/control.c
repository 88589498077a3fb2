/* Divergent and irreducible control flow, calls, private arrays and constant tables. */
#include "kernel.h"

__attribute__((noinline)) static u32 collatz(u32 value) {
    u32 steps = 0;
    for (; value > 1 && steps < 20; steps++) value = value & 1 ? 3 * value + 1 : value / 2;
    return steps ^ value << 8;
}

static u32 irreducible(u32 a, u32 b) {
    u32 fuel = b % 9;
    if (a & 4) goto second;
first:
    a = a * 5 + b;
    if (a % 7 == 0) return a;
second:
    b ^= a >> 3;
    if (fuel-- == 0) return b;
    if (b & 16) goto first;
    goto second;
}

static u32 median(const GLOBAL u32 *in, u32 count) {
    u32 sorted[40];
    for (u32 i = 0; i < count; i++) {
        u32 place = i;
        for (; place > 0 && sorted[place - 1] > in[i]; place--) sorted[place] = sorted[place - 1];
        sorted[place] = in[i];
    }
    return sorted[count / 2];
}

static void step(const GLOBAL u32 *in, GLOBAL u32 *out, SHARED u32 *shared, u32 id, u32 phase) {
    static const u16 primes[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31};
    out[0] = collatz(in[0] & 0xfff) + (id % 3 ? collatz(id) : 0);
    out[1] = irreducible(in[1], in[2]);
    out[2] = median(in, 1 + in[3] % 6);
    out[3] = primes[in[4] % 11];
    for (u32 i = 0; i < in[5] % 8; i++) {
        switch (in[6 + i] % 5) {
        case 0: continue;
        case 1: out[4] += i;
        case 2: out[5 + i] = in[i]; break;
        case 3: if (in[i] & 1) return;
        default: out[4] ^= id;
        }
    }
    out[20] = 1;
}
