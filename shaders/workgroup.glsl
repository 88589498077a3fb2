// The workgroup of the geometry front end's own shaders, and sums over it that need no subgroups.

const uint THREADS = 128;
layout(local_size_x = THREADS) in;

const uint ROW = 8;
shared uvec2 terms[THREADS], row_sums[THREADS / ROW];

// The sum of the terms of the threads before this one. All threads must call it together.
uvec2 sum_before(uvec2 term, out uvec2 total) {
    uint own = gl_LocalInvocationIndex, row = own / ROW;
    terms[own] = term;
    barrier();
    uvec2 before = uvec2(0);
    for (uint at = 0; at < ROW - 1; at++) before += terms[row * ROW + at] * uint(at < own % ROW);
    if (own % ROW == ROW - 1) row_sums[row] = before + term;
    barrier();
    total = uvec2(0);
    for (uint at = 0; at < THREADS / ROW; at++) {
        before += total * uint(at == row);
        total += row_sums[at];
    }
    return before;
}
