// --groups 4
layout(local_size_x = 16, local_size_y = 4, local_size_z = 4) in;
shared uint sums[256];
shared uvec4 tile[16][17];
shared uint counts[8];
void main() {
    uint i = gl_LocalInvocationIndex, global = gl_WorkGroupID.x * 256 + i;
    sums[i] = noise[global] & 0xffff;
    tile[i / 16][i % 16] = table[global];
    if (i < 8) counts[i] = 0;
    for (uint step = 1; step < 256; step *= 2) {
        barrier();
        uint left = i >= step ? sums[i - step] : 0;
        barrier();
        sums[i] += left;
    }
    atomicAdd(counts[noise[global] & 3], 1);
    atomicMax(counts[4], noise[global]);
    atomicXor(counts[5], noise[global]);
    atomicOr(counts[6], 1 << (noise[global] % 19));
    barrier();
    uvec4 turned = tile[i % 16][i / 16];
    result[global * 3] = sums[i];
    result[global * 3 + 1] = turned.x ^ turned.y + turned.z * turned.w;
    result[global * 3 + 2] = counts[i & 7] + gl_LocalInvocationID.y * gl_NumWorkGroups.x + gl_LocalInvocationID.z;
}
