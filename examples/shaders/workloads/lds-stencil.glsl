// Smooths a ring of 256 values, going to and fro between two shared arrays.
shared uint rings[2][256];

void main() {
    rings[0][LOCAL] = noise[THREAD] >> 8;
    for (uint pass = 0; pass < uint(turns); pass++) {
        barrier();
        uint from = pass & 1, sum = 0;
        for (int tap = -2; tap <= 2; tap++) sum += rings[from][(LOCAL + tap) & 255] * (3 - abs(tap));
        rings[from ^ 1][LOCAL] = sum / 9;
    }
    result[THREAD] = rings[uint(turns) & 1][LOCAL];
}
