// --groups 8
// With a uniform address, the compiler reduces across the wave and lets one lane do the atomic.
layout(local_size_x = 96) in;
void main() {
    uint i = gl_GlobalInvocationID.x, value = noise[i];
    atomicAdd(result[0], value);
    atomicMax(result[1], value);
    if ((value & 5) != 0) atomicXor(result[2], value);
    atomicAdd(result[16 + (value & 63)], 1);
    atomicOr(result[100 + i % 7], value & noise[i + 1] & noise[i + 2] & noise[i + 3] & noise[i + 4] & noise[i + 5]);
    result[200 + i] = atomicCompSwap(result[1000 + i], value & 1, value) + atomicExchange(result[1000 + i], i);
    if (value % 3 == 0) result[2000 + atomicAdd(result[3], 1)] = 7;
}
