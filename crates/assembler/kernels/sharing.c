/* LDS, barriers and atomics. LLVM turns an atomic on one address into a scan of the wave. */
#define PHASES 4
#include "kernel.h"

#define ATOMIC(operation, place, value) __atomic_fetch_##operation(place, value, __ATOMIC_RELAXED)

static void step(const GLOBAL u32 *in, GLOBAL u32 *out, SHARED u32 *shared, u32 id, u32 phase) {
    SHARED u32 *totals = shared + 4 * THREADS;
    GLOBAL u32 *first = out - WORDS * id;
    if (phase == 0) {
        for (u32 i = 0; i < 3; i++) shared[id + THREADS * i] = in[i];
        ((SHARED u8 *)(shared + 3 * THREADS))[id] = in[3];
        if (id < 32) totals[id] = id << 26;
    } else if (phase == 1) {
        u32 other = in[4] % THREADS;
        out[0] = shared[other] ^ shared[other + THREADS] + shared[other + 128];
        out[1] = ((SHARED i8 *)(shared + 3 * THREADS))[other] + ((SHARED u16 *)shared)[other];
        ATOMIC(add, &totals[0], in[5]);
        ATOMIC(xor, &totals[1], in[6]);
        if (in[7] & 2) ATOMIC(max, &totals[2], in[7] >> 3);
        if (in[8] & 1) ATOMIC(sub, &totals[3], 3);
        ATOMIC(min, (SHARED i32 *)&totals[4 + in[9] % 8], (i32)in[10]);
        ATOMIC(or, &totals[12 + in[11] % 8], 1u << id % 32);
        ATOMIC(add, (SHARED u64 *)&totals[20], (u64)in[12] << 7);
    } else if (phase == 2) {
        out[2] = totals[id % 32];
        ATOMIC(add, &first[8 + in[13] % 4], in[14]);
        ATOMIC(max, (GLOBAL u64 *)&first[12], (u64)in[15] * in[16]);
    } else {
        u32 expected = 0;
        __atomic_compare_exchange_n(&out[3], &expected, in[17], 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
        out[4] = __atomic_exchange_n(&shared[id], 0, __ATOMIC_RELAXED) + first[8 + id % 6];
    }
}
