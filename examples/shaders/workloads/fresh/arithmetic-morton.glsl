// Morton codes and the lengths of their common prefixes, as a builder of bounding volumes finds them.
uint spread(uint x) {
    x = (x | x << 16) & 0x030000ffu;
    x = (x | x << 8) & 0x0300f00fu;
    x = (x | x << 4) & 0x030c30c3u;
    return (x | x << 2) & 0x09249249u;
}

void main() {
    uint cell = noise[THREAD], before = 0, sum = 0;
    for (int turn = 0; turn < int(turns); turn++) {
        uint code = spread(bitfieldExtract(cell, 0, 10)) | spread(bitfieldExtract(cell, 10, 10)) << 1
            | spread(bitfieldExtract(cell, 20, 10)) << 2;
        sum += uint(findMSB(code ^ before)) * bitCount(code);
        before = code;
        cell = bitfieldReverse(cell) + code;
    }
    result[THREAD] = sum ^ before;
}
