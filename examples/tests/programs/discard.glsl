//
#extension GL_EXT_demote_to_helper_invocation : require
#ifdef VERTEX
layout(location = 0) out vec2 uv;
void main() {
    uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0;
    gl_Position = vec4(uv * 2.0 - 1.0, 0, 1);
}
#else
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
void main() {
    uint random = noise[uint(gl_FragCoord.y) * 64 + uint(gl_FragCoord.x)];
    if (random % 5 == 0) demote;
    vec2 slopes = vec2(dFdxFine(uv.x * uv.y), dFdyFine(uv.x * uv.x + uv.y * uv.y)) * 24.0;
    float width = fwidth(uv.x + uv.y) * 8.0, level = 0.0;
    for (uint n = 0; n < random % 6; n++) {
        if (random >> 4 * n << 28 == 0) discard;
        level += 0.2;
    }
    atomicAdd(result[random & 15], 1);
    color = vec4(slopes, level, width);
}
#endif
