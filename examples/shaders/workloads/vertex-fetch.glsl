// Small triangles on a grid, whose vertices each have four packed attributes.
#ifdef VERTEX
layout(location = 0) in vec4 jitter;
layout(location = 1) in vec4 normal;
layout(location = 2) in vec4 tint;
layout(location = 3) in uvec2 bones;
layout(location = 0) out vec4 shade;

void main() {
    uint triangle = gl_VertexIndex / 3, corner = gl_VertexIndex % 3, side = uint(size) / 2;
    vec2 cell = vec2(triangle % side, triangle / side) + vec2(corner & 1, corner >> 1) * 0.75 + 0.0625;
    gl_Position = vec4(2.0 * cell / side - 1.0, 0.25 + 0.5 * jitter.z, 1);
    shade = mix(tint, 0.5 + 0.5 * normal, jitter.x) * (0.5 + float((bones.x ^ bones.y) & 63) / 128.0);
}
#else
layout(location = 0) in vec4 shade;
layout(location = 0) out vec4 color;

void main() {
    color = shade;
}
#endif
