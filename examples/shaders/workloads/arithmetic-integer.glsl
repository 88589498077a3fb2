// Rounds of a cipher's shape, and then a loop whose length differs between neighbours.
void main() {
    uvec4 state = noise[THREAD] + uvec4(0, 0x9e3779b9, 0x3c6ef372, 0xdaa66d2b);
    for (uint round = 0; round < uint(turns); round++) {
        state.xz += state.yw + round;
        state.yw = (state.yw << uvec2(7, 13) | state.yw >> uvec2(25, 19)) ^ state.zx;
        state.x = state.x * 0x2c1b3c6du + bitCount(state.w);
    }
    uint steps = 0;
    for (uint rest = (state.x & 255) + 1; rest != 1 && steps < 48; steps++) {
        rest = (rest & 1) != 0 ? 3 * rest + 1 : rest >> 1;
    }
    result[THREAD] = (state.x ^ state.y ^ state.z ^ state.w) + steps;
}
