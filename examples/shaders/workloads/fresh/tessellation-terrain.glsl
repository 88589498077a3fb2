// Quads of 32x32 pixels, with levels that fall off with distance.
// Colours are linear, so the picture does not depend on how a patch is cut.
layout(binding = 0) readonly buffer Noise { uint noise[]; };

#ifdef VERTEX
layout(location = 0) out vec4 tint;

void main() {
    uint cell = gl_VertexIndex / 3, corner = gl_VertexIndex % 3, columns = uint(size) / 32;
    gl_Position = vec4((vec2(cell % columns, cell / columns) + vec2(corner & 1, corner >> 1)) * 64.0 / size - 1.0, 0.5, 1);
    tint = 0.34 + unpackUnorm4x8(noise[gl_VertexIndex]) / 3.0;
}
#elif defined TESS_CONTROL
layout(vertices = 3) out;
layout(location = 0) in vec4 tint[];
layout(location = 0) out vec4 corner[];

void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    corner[gl_InvocationID] = tint[gl_InvocationID];
    float level = turns / (1.0 + 2.0 * length(gl_in[0].gl_Position.xy));
    gl_TessLevelOuter = float[](level, level, level, level);
    gl_TessLevelInner = float[](level, level);
}
#elif defined TESS_EVALUATION
layout(quads, fractional_even_spacing) in;
layout(location = 0) in vec4 corner[];
layout(location = 0) out vec4 shade;

void main() {
    vec3 weight = vec3(1.0 - gl_TessCoord.x - gl_TessCoord.y, gl_TessCoord.xy);
    gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * weight;
    uvec2 texel = uvec2(32.0 + 31.0 * gl_Position.xy);
    gl_Position.z += 0.25 * unpackUnorm4x8(noise[64 * texel.y + texel.x]).x;
    shade = mat3x4(corner[0], corner[1], corner[2]) * weight;
}
#else
layout(location = 0) in vec4 shade;
layout(location = 0) out vec4 color;

void main() {
    color = shade;
}
#endif
