// Adds the bloom, darkens the corners and maps light to the display's range.

#ifdef FRAGMENT
layout(binding = 1) uniform sampler2D bloom;

void main() {
    vec3 light = texture(source, uv).rgb * 0.85 + texture(bloom, uv).rgb * 0.28;
    light *= 1.0 - 1.3 * dot(uv - 0.5, uv - 0.5);
    light = light * light / (light + 0.06);
    color = vec4(pow(1.0 - exp(-1.3 * light), vec3(1.0 / 2.2)), 1);
}
#endif
