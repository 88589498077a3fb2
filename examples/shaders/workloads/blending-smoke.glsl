// Soft textured discs, whose corners are discarded.
#ifdef FRAGMENT
void main() {
    vec2 offset = fract(uv * 4.0 + layer * 0.125) - 0.5;
    float cover = 1.0 - 4.0 * dot(offset, offset);
    if (cover <= 0.0) discard;
    color = vec4(textureLod(picture, uv * 0.25 + layer * 0.0625, 2.0).rgb, 0.5 * cover);
}
#endif
