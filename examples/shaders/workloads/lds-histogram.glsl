// Counts bytes with shared atomics, and sums the counts in a tree.
shared uint bins[256];

void main() {
    bins[LOCAL] = 0;
    barrier();
    uvec4 words = noise4[THREAD];
    for (int word = 0; word < 4; word++) {
        for (int shift = 0; shift < 32; shift += 8) atomicAdd(bins[words[word] >> shift & 255], 1);
    }
    barrier();
    uint count = bins[LOCAL];
    for (uint reach = 128; reach > 0; reach /= 2) {
        barrier();
        if (LOCAL < reach) bins[LOCAL] = max(bins[LOCAL], bins[LOCAL + reach]);
    }
    barrier();
    result[THREAD] = count << 16 | bins[0];
}
