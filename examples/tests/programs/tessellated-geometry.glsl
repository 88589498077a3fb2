// --vertices 36 --topology patches
// A geometry shader counts each patch's triangles by their winding. Its second invocation draws those of patch 0.
#ifdef VERTEX
layout(location = 0) out uint seed;
void main() {
    seed = noise[gl_VertexIndex];
}
#elif defined TESS_CONTROL
layout(vertices = 3) out;
layout(location = 0) in uint seed[];
void main() {
    gl_TessLevelOuter[gl_InvocationID] = 1.25 + seed[gl_InvocationID] % 9;
    gl_TessLevelInner[0] = 1.25 + seed[0] / 16 % 7;
}
#elif defined TESS_EVALUATION
layout(triangles, fractional_even_spacing, ccw) in;
layout(location = 0) out vec3 point;
void main() {
    point = vec3(gl_TessCoord.xy, gl_PrimitiveID);
}
#elif defined GEOMETRY
layout(triangles, invocations = 2) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) in vec3 point[];
layout(location = 0) out vec2 tint;
void main() {
    if (gl_InvocationID == 0) {
        bool is_positive = cross(point[1] - point[0], point[2] - point[0]).z > 0;
        atomicAdd(result[2 * uint(point[0].z) + uint(is_positive)], 1);
    } else if (point[0].z == 0) {
        for (int corner = 0; corner < 3; corner++) {
            tint = point[corner].xy;
            gl_Position = vec4(point[corner].xy * vec2(1.5, 1.25) - 0.75, 0.5, 1);
            EmitVertex();
        }
    }
}
#else
layout(location = 0) in vec2 tint;
layout(location = 0) out vec4 color;
void main() {
    color = vec4(tint, 0, 1);
}
#endif
