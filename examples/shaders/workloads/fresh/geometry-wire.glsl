// A geometry shader gives each triangle's corners their distances from its edges, for a wire frame.
#ifdef VERTEX
layout(binding = 0) readonly buffer Noise { uint noise[]; };
layout(location = 0) out vec3 tint;

void main() {
    uint cell = gl_VertexIndex / 3, corner = gl_VertexIndex % 3, columns = uint(size) / 8;
    vec2 pixel = vec2(cell % columns, cell / columns) * vec2(8, 4) + vec2(corner & 1, corner >> 1) * vec2(7.25, 3.75);
    gl_Position = vec4(2.0 * pixel / size - 1.0, 0.5, 1);
    tint = unpackUnorm4x8(noise[gl_VertexIndex]).rgb;
}
#elif defined GEOMETRY
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) in vec3 tint[];
layout(location = 0) out vec3 shade;
layout(location = 1) noperspective out vec3 edges;

void main() {
    vec2 at[3];
    for (int corner = 0; corner < 3; corner++) at[corner] = 0.5 * size * gl_in[corner].gl_Position.xy;
    float area = abs(determinant(mat2(at[1] - at[0], at[2] - at[0])));
    for (int corner = 0; corner < 3; corner++) {
        gl_Position = gl_in[corner].gl_Position;
        shade = tint[corner];
        edges = vec3(equal(ivec3(corner), ivec3(0, 1, 2))) * area / distance(at[(corner + 1) % 3], at[(corner + 2) % 3]);
        EmitVertex();
    }
}
#else
layout(location = 0) in vec3 shade;
layout(location = 1) noperspective in vec3 edges;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(shade * smoothstep(0.0, 1.5, min(edges.x, min(edges.y, edges.z))), 1);
}
#endif
