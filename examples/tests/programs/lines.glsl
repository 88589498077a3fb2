// --vertices 16 --topology lines
#ifdef VERTEX
layout(location = 0) out vec4 tint;
void main() {
    int n = gl_InstanceIndex * 100 + gl_VertexIndex;
    vec4 random = unpackUnorm4x8(noise[n]);
    gl_Position = vec4(random.xy * 2.4 - 1.2, random.z, 1) * (1.0 + random.w);
    tint = unpackUnorm4x8(noise[n + 2000]);
    // Drivers may differ on sloping lines, so these run from left to right within a row.
    gl_Position.xy = (vec2((noise[n] & 31) + n % 2 * 32, n / 2 * 7) + 0.5 - vec2(0.25, 0)) / 32.0 * gl_Position.w - gl_Position.w;
}
#else
layout(location = 0) in vec4 tint;
layout(location = 0) out vec4 color;
void main() {
    color = tint;
}
#endif
