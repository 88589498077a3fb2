// --groups 2
// The large array goes to scratch memory, and the constants to the end of the code.
layout(local_size_x = 64) in;
const uint PRIMES[20] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71};
void main() {
    uint i = gl_GlobalInvocationID.x, large[300], small[6];
    for (uint n = 0; n < 300; n++) large[n] = noise[n + i];
    for (uint n = 0; n < 6; n++) small[n] = n * i;
    for (uint n = 0; n < 40; n++) {
        large[noise[i + n] % 300] += PRIMES[noise[n + i + 1] % 20];
        small[noise[i + n] % 6] ^= large[noise[2 * i + n] % 300];
    }
    result[i] = small[i % 6] + large[i * 2];
}
