// --groups 2
// No result depends on the size of a subgroup.
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 128) in;
void main() {
    uint i = gl_GlobalInvocationID.x, value = noise[i] & 0xffff, first = i - gl_SubgroupInvocationID, at = 16 + i * 8;
    if ((value & 3) != 0) {
        uint sum = subgroupAdd(value), most = subgroupMax(value), count = subgroupBallotBitCount(subgroupBallot(value > 30000));
        if (subgroupElect()) {
            atomicAdd(result[0], sum);
            atomicMax(result[1], most);
            atomicAdd(result[2], count);
        }
        uint before = subgroupExclusiveAdd(value);
        for (uint other = first; other < i; other++) before -= (noise[other] & 3) != 0 ? noise[other] & 0xffff : 0;
        result[at] = before + 1;
    }
    result[at + 1] = subgroupShuffleXor(value, 5);
    result[at + 2] = subgroupShuffle(value, gl_SubgroupInvocationID ^ (value & 7));
    result[at + 3] = subgroupQuadSwapDiagonal(value) + subgroupQuadBroadcast(value, 2);
    result[at + 4] = uint(subgroupAny(i == first + 3)) + 2 * uint(subgroupAll(i != first)) + 4 * uint(subgroupAllEqual(first));
    result[at + 5] = subgroupBroadcastFirst(i) - first + subgroupInclusiveMin(i) - first + 1;
    uint other = gl_SubgroupInvocationID ^ value % gl_SubgroupSize, opposite = gl_SubgroupInvocationID ^ gl_SubgroupSize / 2;
    result[at + 6] = subgroupShuffle(value, other) - (noise[first + other] & 0xffff) + 1;
    result[at + 7] = subgroupShuffle(i, opposite) - first - opposite + 1;
}
