// The steps after lighting, each a triangle over its whole target: BLUR, DEVELOP and SMOOTH.
#ifdef VERTEX
layout(location = 0) out vec2 uv;
void main() {
    uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0;
    gl_Position = vec4(2.0 * uv - 1.0, 0, 1);
}
#else
layout(binding = SOURCE) uniform texture2D source;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

vec3 beside(vec2 texels) {
    return textureLod(sampler2D(source, clamping), uv + texels / vec2(textureSize(source, 0)), 0.0).rgb;
}

#if defined(BLUR)
void main() {
    vec3 sum = 4.0 * beside(vec2(0));
    for (int i = 0; i < 4; i++) sum += beside(vec2(i & 1, i >> 1) * 2.0 - 1.0);
    result = vec4(sum / 8.0, 0.6);
}
#elif defined(DEVELOP)
layout(binding = BLOOM0) uniform texture2D bloom;
void main() {
    vec3 c = mix(beside(vec2(0)), textureLod(sampler2D(bloom, clamping), uv, 0.0).rgb, 0.2);
    c *= 1.0 - 0.6 * dot(uv - 0.5, uv - 0.5);
    result = vec4(sqrt(c / (c + 0.6)), 1);
}
#else
// Blurs along the edge that the four corners show.
void main() {
    vec4 corners;
    for (int i = 0; i < 4; i++) corners[i] = luma(beside(vec2(i & 1, i >> 1) - 0.5));
    vec2 along = vec2(dot(corners, vec4(-1, -1, 1, 1)), dot(corners, vec4(1, -1, 1, -1)));
    along /= length(along) + 0.1;
    result = vec4((beside(vec2(0)) + beside(along) + beside(-along)) / 3.0, 1);
}
#endif
#endif
