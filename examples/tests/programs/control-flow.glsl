// --groups 3
layout(local_size_x = 70) in;
uint collatz(uint n) {
    for (uint steps = 0; steps < 60; steps++) {
        if (n == 1) return steps;
        n = (n & 1) == 0 ? n / 2 : 3 * n + 1;
    }
    return n;
}
void main() {
    uint i = gl_GlobalInvocationID.x, sum = 0, j = 0;
    bool found = false;
    if (noise[i] % 11 == 0) return;
    while (j++ < noise[i] % 9) {
        if ((noise[i + j] & 3) == 0) continue;
        for (uint k = 0; k < table[gl_WorkGroupID.x].x % 3 + 3; k++) {
            switch (noise[i + j + k] % 5) {
                case 0: sum += k;
                case 1: sum = sum * 3 + j; break;
                case 2: continue;
                case 3: found = !found; break;
                default: sum ^= collatz(i + k + 1);
            }
            if (sum % 7 == 3) break;
        }
        if (found && sum > 100) break;
    }
    do sum = sum * 5 + 1; while ((sum & 7) != 0);
    result[2 * i] = sum;
    result[2 * i + 1] = found ? j : ~j;
}
