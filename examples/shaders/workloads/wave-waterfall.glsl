// Handles one material at a time for the whole subgroup, so that its record is read once.
void main() {
    uint value = noise[THREAD];
    for (int turn = 0; turn < int(turns); turn++) {
        uint material = value & 3;
        for (bool done = false; !done;) {
            uint first = subgroupBroadcastFirst(material);
            done = first == material;
            if (done) value = scramble(value ^ noise[4 * turn + first]);
        }
    }
    result[THREAD] = value;
}
