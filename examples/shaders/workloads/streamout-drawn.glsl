// Draws small triangles on a grid, and captures their vertices.
#ifdef VERTEX
layout(binding = 0) readonly buffer Noise { uvec4 noise[]; };
layout(location = 0) out vec4 shade;
layout(location = 1, xfb_buffer = 0, xfb_stride = 16, xfb_offset = 0) out uvec4 kept;

void main() {
    uint triangle = gl_VertexIndex / 3, corner = gl_VertexIndex % 3, columns = uint(size) / 4;
    vec2 cell = vec2(triangle % columns, triangle / columns) * 4.0 + vec2(corner & 1, corner >> 1) * 3.25;
    gl_Position = vec4(2.0 * cell / size - 1.0, 0.5, 1);
    kept = noise[gl_VertexIndex] + triangle;
    shade = unpackUnorm4x8(kept.x);
}
#else
layout(location = 0) in vec4 shade;
layout(location = 0) out vec4 color;

void main() {
    color = shade;
}
#endif
