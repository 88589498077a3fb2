// Turns records of four dwords into four planes.
void main() {
    uint count = uint(size);
    for (uint field = 0; field < 4; field++) result[field * count + THREAD] = noise[4 * THREAD + field] ^ field;
}
