// Multiplies 16 x 16 tiles that the workgroup keeps in shared memory.
shared uint left[16][16], right[16][16];

void main() {
    uint x = LOCAL % 16, y = LOCAL / 16, sum = 0, mask = uint(size) - 1;
    for (uint tile = 0; tile < uint(turns); tile++) {
        left[y][x] = noise[(THREAD + 256 * tile) & mask];
        right[y][x] = noise[(THREAD + 4096 * tile + 512) & mask];
        barrier();
        for (uint k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        barrier();
    }
    result[THREAD] = sum;
}
