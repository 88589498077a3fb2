// Moves the values that pass a test to the front of the workgroup, by a prefix sum in shared memory.
shared uint sums[256], kept[256];

void main() {
    uint value = noise[THREAD];
    for (int turn = 0; turn < int(turns); turn++) {
        bool passes = (value >> turn & 3) != 0;
        sums[LOCAL] = uint(passes);
        kept[LOCAL] = 0;
        barrier();
        for (uint step = 1; step < 256; step *= 2) {
            uint below = LOCAL >= step ? sums[LOCAL - step] : 0;
            barrier();
            sums[LOCAL] += below;
            barrier();
        }
        if (passes) kept[sums[LOCAL] - 1] = value;
        barrier();
        value = scramble(value + kept[LOCAL]);
        barrier();
    }
    result[THREAD] = value;
}
