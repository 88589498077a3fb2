// --vertices 8 --topology strip --samples 4 --depth
// W is 1, since RADV extrapolates from the pixel centre as though it were.
#ifdef VERTEX
layout(location = 0) out vec4 tint;
layout(location = 1) noperspective out float straight;
void main() {
    int n = gl_InstanceIndex * 100 + gl_VertexIndex;
    vec4 random = unpackUnorm4x8(noise[n]);
    gl_Position = vec4(random.xy * 2.4 - 1.2, random.z, 1);
    tint = unpackUnorm4x8(noise[n + 2000]);
    straight = random.w;
}
#else
layout(location = 0) in vec4 tint;
layout(location = 1) noperspective in float straight;
layout(location = 0) out vec4 color;
void main() {
    vec2 offset = vec2(ivec2(gl_FragCoord.xy) % 8 - 4) / 8.0;
    color = vec4(interpolateAtOffset(tint.x, offset), interpolateAtOffset(straight, offset.yx), interpolateAtCentroid(tint.z),
        interpolateAtSample(tint.w, int(gl_FragCoord.x) & 3));
}
#endif
