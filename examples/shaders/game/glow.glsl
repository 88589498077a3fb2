// A soft, blended particle around each light.
#ifdef VERTEX
layout(location = 0) out vec3 corner;
layout(location = 1) flat out vec3 colour;
void main() {
    Light light = lights[gl_InstanceIndex];
    vec2 at = vec2(0x16 >> gl_VertexIndex & 1, 0x34 >> gl_VertexIndex & 1) * 2.0 - 1.0;
    gl_Position = views[0] * vec4(light.place.xyz + 0.5 * (at.x * normalize(right.xyz) + at.y * normalize(up.xyz)), 1);
    corner = vec3(at, gl_Position.w);
    colour = light.colour.rgb;
}
#else
layout(binding = DEPTH) uniform texture2D depths;
layout(location = 0) in vec3 corner;
layout(location = 1) flat in vec3 colour;
layout(location = 0) out vec4 result;
void main() {
    float in_front = clamp(distance_of(texelFetch(depths, ivec2(gl_FragCoord.xy), 0).x) - corner.z, 0.0, 1.0);
    result = vec4(2.0 * colour, in_front * pow(max(1.0 - length(corner.xy), 0.0), 2.0));
}
#endif
