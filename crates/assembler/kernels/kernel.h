/* Lets one C file run as a workgroup on the guest, and as a loop on the CPU.
 *
 * A kernel defines step(), which every thread runs once for each phase, with a barrier between
 * phases. The CPU's program reads the input from stdin and writes the output to stdout. */

typedef unsigned char u8;
typedef signed char i8;
typedef unsigned short u16;
typedef short i16;
typedef unsigned u32;
typedef int i32;
typedef unsigned long long u64;
typedef long long i64;

#ifndef PHASES
#define PHASES 1
#endif

#ifdef __AMDGCN__
#define GLOBAL __attribute__((address_space(1)))
#define SHARED __attribute__((address_space(3)))
#else
#define GLOBAL
#define SHARED
#endif

#define BITS(type, value) __builtin_bit_cast(type, value)

/* `in` and `out` are the thread's own WORDS words. */
static void step(const GLOBAL u32 *in, GLOBAL u32 *out, SHARED u32 *shared, u32 id, u32 phase);

#ifdef __AMDGCN__
__attribute__((used)) static void thread(const GLOBAL u32 *in, GLOBAL u32 *out, u32 id) {
    for (u32 phase = 0; phase < PHASES; phase++) {
        step(in + WORDS * id, out + WORDS * id, (SHARED u32 *)16, id, phase);
        __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
        __builtin_amdgcn_s_barrier();
    }
}

/* s[0:3] is the scratch descriptor, s[4:5] the input, s[6:7] the output and s9 the wave's scratch
 * offset. A function takes its arguments from v0 up, and its stack pointer in s32. */
__asm__(".pushsection .start, \"ax\"\n"
        "s_add_u32 s0, s0, s9\n"
        "s_addc_u32 s1, s1, 0\n"
        "s_and_b32 s9, s1, 0xffff\n"
        "s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s0\n"
        "s_setreg_b32 hwreg(HW_REG_FLAT_SCR_HI), s9\n"
        "s_mov_b32 s32, 0\n"
        "v_mov_b32 v4, v0\n"
        "v_mov_b32 v0, s4\n"
        "v_mov_b32 v1, s5\n"
        "v_mov_b32 v2, s6\n"
        "v_mov_b32 v3, s7\n"
        "s_getpc_b64 s[4:5]\n"
        "s_add_u32 s4, s4, thread@rel32@lo+4\n"
        "s_addc_u32 s5, s5, thread@rel32@hi+12\n"
        "s_swappc_b64 s[30:31], s[4:5]\n"
        "s_endpgm\n"
        ".popsection");
#else
#include <stdio.h>

int main(void) {
    static u32 in[THREADS * WORDS], out[THREADS * WORDS], shared[1024];
    if (fread(in, sizeof in, 1, stdin) != 1) return 1;
    for (u32 phase = 0; phase < PHASES; phase++)
        for (u32 id = 0; id < THREADS; id++) step(in + WORDS * id, out + WORDS * id, shared, id, phase);
    return fwrite(out, sizeof out, 1, stdout) != 1;
}
#endif
