// Prefix sums over subgroups. Those of each four lanes are taken from them, so that the size does not show.
void main() {
    uint lane = gl_SubgroupInvocationID, thread = THREAD - LOCAL + gl_SubgroupID * gl_SubgroupSize + lane;
    uint value = noise[thread];
    for (uint turn = 0; turn < uint(turns); turn++) {
        uint before = subgroupExclusiveAdd(value >> 12);
        value = value * 0x2c1b3c6du + before - subgroupShuffle(before, lane & ~3u);
    }
    result[thread] = value;
}
