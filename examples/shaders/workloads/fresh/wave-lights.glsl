// Goes once through the lights that any thread of the subgroup has in its mask, as clustered shading does.
void main() {
    uint value = noise[THREAD];
    for (int turn = 0; turn < int(turns); turn++) {
        uint own = value & (value >> 8) & 0xff;
        for (uint left = subgroupOr(own); left != 0; left &= left - 1) {
            int light = findLSB(left);
            uint record = noise[8 * turn + light];
            if ((own >> light & 1) != 0) value = scramble(value ^ record);
        }
    }
    result[THREAD] = value;
}
