// --vertices 19800 --meshes 1100
// More tasks than the ring has entries. Every ninth asks for up to three triangles, each a workgroup of the mesh shader.
// A vertex shader draws the same.
uint triangles(uint task) {
    return task % 9 == 0 ? noise[task] % 4 : 0;
}

vec4 place(uint task, uint triangle, uint corner) {
    vec2 cell = vec2(task / 9 % 12, task / 108) * 5 + triangle + vec2(corner & 1, corner >> 1) * 6.25;
    return vec4(cell / 32 - 1, 0.5, 1);
}

#ifdef AFTER_MESH
struct Payload {
    uint task;
    uint color;
};
#endif

#ifdef TASK
layout(local_size_x = 1) in;
taskPayloadSharedEXT Payload payload;
void main() {
    payload = Payload(gl_WorkGroupID.x, noise[2000 + gl_WorkGroupID.x]);
    EmitMeshTasksEXT(1, triangles(gl_WorkGroupID.x), 1);
}
#elif defined MESH
layout(local_size_x = 3) in;
layout(triangles, max_vertices = 3, max_primitives = 1) out;
taskPayloadSharedEXT Payload payload;
layout(location = 0) out vec4 tint[];
void main() {
    uint own = gl_LocalInvocationIndex;
    SetMeshOutputsEXT(3, 1);
    gl_MeshVerticesEXT[own].gl_Position = place(payload.task, gl_WorkGroupID.y, own);
    tint[own] = unpackUnorm4x8(payload.color * (gl_WorkGroupID.y + gl_NumWorkGroups.y));
    if (own == 0) gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
}
#elif defined VERTEX
layout(location = 0) out vec4 tint;
void main() {
    uint task = gl_VertexIndex / 18, triangle = gl_VertexIndex / 3 % 6;
    gl_Position = place(task, triangle, triangle < triangles(task) ? gl_VertexIndex % 3 : 0);
    tint = unpackUnorm4x8(noise[2000 + task] * (triangle + triangles(task)));
}
#else
layout(location = 0) in vec4 tint;
layout(location = 0) out vec4 color;
void main() {
    color = tint;
}
#endif
