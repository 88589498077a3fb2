// A height map moves the coordinates of a colour, a normal and a mask.
#ifdef FRAGMENT
void main() {
    vec2 at = uv + 0.01 * (texture(picture, uv * 0.125).x - 0.5);
    vec3 albedo = texture(picture, at * 0.5).rgb, detail = texture(picture, at * 0.75 + 0.5).rgb;
    vec3 normal = normalize(vec3(texture(picture, at * 0.25).xy - 0.5, 0.5));
    float mask = textureLod(picture, at, 3.0).a;
    color = vec4(mix(albedo, detail, mask) * (0.2 + max(dot(normal, vec3(0.48, 0.6, 0.64)), 0.0)), 1);
}
#endif
