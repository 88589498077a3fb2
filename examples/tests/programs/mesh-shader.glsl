// --vertices 720 --meshes 6
// Each workgroup makes a strip of 40 triangles. A vertex shader draws the same.
vec4 place(uint strip, uint vertex) {
    return vec4(vertex / 2 * 0.09 - 0.9, (strip + vertex % 2 * 1.5) * 0.25 - 0.8, 0.5, 1);
}

bool is_culled(uint strip, uint triangle) {
    return noise[40 * strip + triangle] % 5 == 0;
}

#ifdef MESH
layout(local_size_x = 42) in;
layout(triangles, max_vertices = 42, max_primitives = 40) out;
layout(location = 0) out vec2 tint[];
layout(location = 1) perprimitiveEXT out vec2 shade[];
void main() {
    uint strip = gl_WorkGroupID.x, own = gl_LocalInvocationIndex, other = 41 - own;
    SetMeshOutputsEXT(42, 40);
    gl_MeshVerticesEXT[other].gl_Position = place(strip, other);
    tint[other] = unpackUnorm2x16(noise[1000 + 42 * strip + other]);
    if (own < 40) {
        gl_PrimitiveTriangleIndicesEXT[own] = own + uvec3(0, 1, 2);
        gl_MeshPrimitivesEXT[own].gl_CullPrimitiveEXT = is_culled(strip, own);
        shade[own] = unpackUnorm2x16(noise[40 * strip + own]);
    }
}
#elif defined VERTEX
layout(location = 0) out vec2 tint;
layout(location = 1) flat out vec2 shade;
void main() {
    uint strip = gl_VertexIndex / 120, triangle = gl_VertexIndex / 3 % 40, vertex = triangle + gl_VertexIndex % 3;
    gl_Position = place(strip, is_culled(strip, triangle) ? 0 : vertex);
    tint = unpackUnorm2x16(noise[1000 + 42 * strip + vertex]);
    shade = unpackUnorm2x16(noise[40 * strip + triangle]);
}
#else
layout(location = 0) in vec2 tint;
#ifdef AFTER_MESH
layout(location = 1) perprimitiveEXT in vec2 shade;
#else
layout(location = 1) flat in vec2 shade;
#endif
layout(location = 0) out vec4 color;
void main() {
    color = vec4(tint, shade);
}
#endif
