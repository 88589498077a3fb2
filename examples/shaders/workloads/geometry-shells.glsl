// A geometry shader lays up to four shifted copies over each triangle.
#ifdef VERTEX
layout(binding = 0) readonly buffer Noise { uint noise[]; };
layout(location = 0) out uint seed;

void main() {
    uint triangle = gl_VertexIndex / 3, corner = gl_VertexIndex % 3, columns = uint(size) / 4;
    vec2 cell = vec2(triangle % columns, triangle / columns) * 4.0 + vec2(corner & 1, corner >> 1) * 2.25;
    gl_Position = vec4(2.0 * cell / size - 1.0, 0.5, 1);
    seed = noise[gl_VertexIndex];
}
#elif defined GEOMETRY
layout(triangles) in;
layout(triangle_strip, max_vertices = 12) out;
layout(location = 0) in uint seed[];
layout(location = 0) out vec4 shade;

void main() {
    for (uint shell = 0; shell < seed[0] % 5; shell++) {
        for (int corner = 0; corner < 3; corner++) {
            gl_Position = gl_in[corner].gl_Position + vec4(vec2(shell & 1, shell >> 1) * 2.0 / size, 0, 0);
            shade = unpackUnorm4x8(seed[corner] * (shell + 1));
            EmitVertex();
        }
        EndPrimitive();
    }
}
#else
layout(location = 0) in vec4 shade;
layout(location = 0) out vec4 color;

void main() {
    color = shade;
}
#endif
