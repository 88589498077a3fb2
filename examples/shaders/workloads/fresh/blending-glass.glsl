// Tinted panes, each with a texture and a highlight.
#ifdef FRAGMENT
void main() {
    vec3 normal = normalize(vec3(uv - 0.125 * layer, 0.75));
    float rim = pow(1.0 - normal.z, 3.0);
    color = vec4(mix(texture(picture, uv * 0.125 + layer * 0.1).rgb, vec3(1), rim), 0.25 + 0.5 * rim);
}
#endif
