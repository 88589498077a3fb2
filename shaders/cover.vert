#version 460
// A triangle that covers the viewport, once for each instance.

layout(location = 0) flat out uint instance;

void main() {
    instance = gl_InstanceIndex;
    gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1, 0, 1);
}
