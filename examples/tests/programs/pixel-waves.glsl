//
// A waterfall loop, a vote and a count, in a pixel shader. No result depends on the size of a subgroup.
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require
#ifdef VERTEX
layout(location = 0) out vec2 uv;
void main() {
    uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0;
    gl_Position = vec4(uv * 2.0 - 1.0, 0, 1);
}
#else
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
void main() {
    uint index = uint(gl_FragCoord.y) * 64 + uint(gl_FragCoord.x), key = noise[index] % 5;
    uvec4 entry;
    for (bool done = false; !done;) {
        uint chosen = subgroupBroadcastFirst(key);
        if (chosen == key) {
            entry = table[chosen];
            done = true;
        }
    }
    uint count = subgroupBallotBitCount(subgroupBallot(key == 2)), sum = subgroupAdd(key);
    if (subgroupElect()) {
        atomicAdd(result[0], count);
        atomicAdd(result[1], sum);
    }
    color = unpackUnorm4x8(entry.y) * float(subgroupAny(key < 5));
}
#endif
