// A Walsh transform of each four lanes, by shuffles.
void main() {
    uint lane = gl_SubgroupInvocationID, thread = THREAD - LOCAL + gl_SubgroupID * gl_SubgroupSize + lane;
    uint value = noise[thread];
    for (int turn = 0; turn < int(turns); turn++) {
        for (uint across = 1; across < 4; across *= 2) {
            uint other = subgroupShuffleXor(value, across);
            value = (lane & across) != 0 ? other - value : other + value;
        }
        value ^= value >> 7;
    }
    result[thread] = value;
}
