// The bounds of the threads that pass a test, as a tiled renderer finds its depth range.
shared uint lowest, highest, flags;

void main() {
    if (LOCAL == 0) {
        lowest = ~0u;
        highest = flags = 0;
    }
    barrier();
    uint depth = noise[THREAD], low = ~0u, high = 0, seen = 0;
    for (int turn = 0; turn < int(turns); turn++) {
        depth = scramble(depth);
        if ((depth & 3) != 0) {
            low = min(low, subgroupMin(depth));
            high = max(high, subgroupMax(depth));
            seen |= subgroupOr(depth < 0x40000 ? 1u << (turn & 31) : 0);
        }
    }
    atomicMin(lowest, low);
    atomicMax(highest, high);
    atomicOr(flags, seen);
    barrier();
    result[THREAD] = lowest ^ highest ^ flags ^ depth;
}
