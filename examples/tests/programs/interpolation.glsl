// --vertices 7 --instances 2 --topology fan --depth
#ifdef VERTEX
layout(location = 0) out vec4 tint;
layout(location = 1) noperspective out float straight;
layout(location = 2) flat out uvec2 ids;
layout(location = 3) out mat3 spare;
void main() {
    int n = gl_InstanceIndex * 100 + gl_VertexIndex;
    vec4 random = unpackUnorm4x8(noise[n]);
    gl_Position = vec4(random.xy * 2.4 - 1.2, random.z, 1) * (1.0 + random.w);
    tint = unpackUnorm4x8(noise[n + 2000]);
    straight = random.w;
    ids = uvec2(gl_VertexIndex, gl_InstanceIndex);
    spare = outerProduct(random.xyz, tint.xyz);
    gl_ClipDistance[0] = 0.9 - gl_Position.x;
}
#else
layout(location = 0) in vec4 tint;
layout(location = 1) noperspective in float straight;
layout(location = 2) flat in uvec2 ids;
layout(location = 3) in mat3 spare;
layout(location = 0) out vec4 color;
void main() {
    color = vec4(straight, ids.x * 0.1 + ids.y * 0.05, (spare * tint.xyz).y * 0.5, gl_FrontFacing ? gl_FragCoord.z : gl_FragCoord.w);
    gl_FragDepth = 1.0 - gl_FragCoord.z;
}
#endif
