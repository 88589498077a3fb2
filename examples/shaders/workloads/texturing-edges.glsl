// An edge filter from fetched texels and a gather, laid over a sharpened tap.
#ifdef FRAGMENT
void main() {
    ivec2 last = textureSize(picture, 0) - 1, center = ivec2(gl_FragCoord.xy) & last;
    vec2 slope = vec2(0);
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) slope += vec2(x, y) * texelFetch(picture, (center + ivec2(x, y)) & last, 0).g;
    }
    float around = dot(textureGather(picture, (vec2(center) + 0.75) / vec2(last + 1), 2), vec4(0.25));
    color = vec4(mix(texture(picture, uv * 0.5, -0.5).rgb, vec3(around), 0.25 * length(slope) / 3.0), 1);
}
#endif
