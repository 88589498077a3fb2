// Expands four indices of a byte each through a small table.
void main() {
    uint indices = noise[THREAD];
    result4[THREAD] = uvec4(noise[indices & 255], noise[indices >> 8 & 255], noise[indices >> 16 & 255], noise[indices >> 24]);
}
