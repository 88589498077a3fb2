// A bitwise CRC, a wide product and a remainder for each turn.
void main() {
    uint crc = ~noise[THREAD], modulus = crc >> 20 | 3, residue = 1;
    for (int turn = int(turns) / 4; turn > 0; turn--) {
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (0xedb88320u & -(crc & 1));
        uint high, low;
        umulExtended(crc, 0x9e3779b1u, high, low);
        residue = (residue * (high & 0xffff) + findMSB(low)) % modulus;
    }
    result[THREAD] = crc ^ bitfieldReverse(residue);
}
