// --vertices 70 --topology lines --blend
#ifdef VERTEX
layout(location = 0) out uint seed;
void main() {
    seed = noise[gl_VertexIndex];
}
#elif defined GEOMETRY
layout(lines, invocations = 3) in;
layout(triangle_strip, max_vertices = 12) out;
layout(location = 0) in uint seed[];
layout(location = 0) out vec4 tint;
void main() {
    // Up to three squares that overlap others, so their order shows.
    for (uint square = 0; square < (seed[0] >> 2 * gl_InvocationID & 3); square++) {
        vec2 origin = vec2(gl_PrimitiveIDIn % 6 * 9 + square * 3, gl_PrimitiveIDIn / 6 * 9 + gl_InvocationID * 3);
        for (int corner = 0; corner < 4; corner++) {
            gl_Position = vec4((origin + vec2(corner & 1, corner >> 1) * 7) / 32 - 1, 0.5, 1);
            tint = unpackUnorm4x8(seed[1] * (square * 3 + gl_InvocationID + 1));
            EmitVertex();
        }
        EndPrimitive();
    }
}
#else
layout(location = 0) in vec4 tint;
layout(location = 0) out vec4 color;
void main() {
    color = tint;
}
#endif
