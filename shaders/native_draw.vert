#version 460
// The native counterpart of the vertex shader in the benchmark of draws.
#extension GL_EXT_buffer_reference : require

layout(buffer_reference) readonly buffer Vertices { vec4 positions[]; };
layout(push_constant) uniform Parameters { Vertices vertices; vec4 scale, shift, color; };

layout(location = 0) out vec4 passed;

void main() {
    gl_Position = vertices.positions[gl_VertexIndex] * scale + shift;
    passed = color;
}
