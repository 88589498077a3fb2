// Each instance covers the target with one triangle.
#ifdef VERTEX
layout(location = 0) out vec2 uv;
layout(location = 1) flat out float layer;

void main() {
    uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0;
    layer = gl_InstanceIndex;
    gl_Position = vec4(uv * 2.0 - 1.0, 0, 1);
}
#else
layout(location = 0) in vec2 uv;
layout(location = 1) flat in float layer;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D picture;
#endif
