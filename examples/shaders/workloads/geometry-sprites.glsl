// A geometry shader makes a quad of 4x2 pixels of each point.
#ifdef VERTEX
layout(binding = 0) readonly buffer Noise { uint noise[]; };
layout(location = 0) out vec4 tint;

void main() {
    uint columns = uint(size) / 4;
    gl_Position = vec4(vec2(gl_VertexIndex % columns, gl_VertexIndex / columns) * vec2(8, 4) / size - 1.0, 0.5, 1);
    tint = unpackUnorm4x8(noise[gl_VertexIndex]);
}
#elif defined GEOMETRY
layout(points) in;
layout(triangle_strip, max_vertices = 4) out;
layout(location = 0) in vec4 tint[];
layout(location = 0) out vec4 shade;

void main() {
    for (int corner = 0; corner < 4; corner++) {
        vec2 step = vec2(corner & 1, corner >> 1);
        gl_Position = gl_in[0].gl_Position + vec4(step * vec2(8, 4) / size, 0, 0);
        shade = tint[0] * (1.0 - 0.25 * (step.x + step.y));
        EmitVertex();
    }
}
#else
layout(location = 0) in vec4 shade;
layout(location = 0) out vec4 color;

void main() {
    color = shade;
}
#endif
