// --vertices 240 --instances 2 --topology patches --cull
// Each patch is a flat quad with linear colours, so the picture does not depend on how it is cut.
#ifdef VERTEX
layout(location = 0) out uint seed;
void main() {
    seed = noise[gl_InstanceIndex * 240 + gl_VertexIndex];
    gl_Position = vec4(gl_InstanceIndex);
}
#elif defined TESS_CONTROL
layout(vertices = 4) out;
layout(location = 0) in uint seed[];
layout(location = 0) out vec4 corner[];
layout(location = 1) patch out vec2 origin;
void main() {
    int i = gl_InvocationID;
    vec4 across = unpackUnorm4x8(seed[1]) * (i & 1), down = unpackUnorm4x8(seed[2]) * (i >> 1);
    corner[gl_InvocationID] = (unpackUnorm4x8(seed[0]) + across + down) / 3;
    origin = vec2(gl_PrimitiveID % 16, gl_PrimitiveID / 16 + gl_in[0].gl_Position.x * 5);
    // A level of zero drops the patch.
    gl_TessLevelOuter[i] = (seed[0] >> 4 * i & 15) * 0.5;
    if (i < 2) gl_TessLevelInner[i] = (seed[1] >> 4 * i & 15) * 0.5;
}
#elif defined TESS_EVALUATION
layout(quads, fractional_odd_spacing, cw) in;
layout(location = 0) in vec4 corner[];
layout(location = 1) patch in vec2 origin;
layout(location = 0) out vec4 tint;
void main() {
    vec2 at = gl_TessCoord.xy;
    tint = mix(mix(corner[0], corner[1], at.x), mix(corner[2], corner[3], at.x), at.y);
    // Every third patch is mirrored, and so faces the other way.
    if (gl_PrimitiveID % 3 == 0) at.x = 1 - at.x;
    gl_Position = vec4((origin + at) * vec2(4, 6) / 32 - 1, 0.5, 1);
}
#else
layout(location = 0) in vec4 tint;
layout(location = 0) out vec4 color;
void main() {
    color = tint;
}
#endif
