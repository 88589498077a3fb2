// Follows four links to scattered dwords.
void main() {
    uint at = THREAD, sum = 0, mask = uint(size) - 1;
    for (int link = 0; link < 4; link++) {
        uint word = noise[at];
        sum += word;
        at = (THREAD + (word & 0xfff)) & mask;
    }
    result[THREAD] = sum;
}
