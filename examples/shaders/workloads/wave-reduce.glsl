// Reductions over subgroups, whose results are joined so that the size of a subgroup does not show.
shared uint total;

void main() {
    if (LOCAL == 0) total = 0;
    barrier();
    uint value = noise[THREAD], sum = 0;
    for (uint turn = 0; turn < uint(turns); turn++) {
        value = value * 0x2c1b3c6du + turn;
        sum += subgroupAdd(value >> 8) + subgroupBallotBitCount(subgroupBallot(value > 0x60000000u));
    }
    if (subgroupElect()) atomicAdd(total, sum);
    barrier();
    result[THREAD] = total + value;
}
