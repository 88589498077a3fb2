// Steps through a height map until the ray lies under it.
#ifdef FRAGMENT
void main() {
    vec2 at = uv * 0.25;
    float depth = 1.0, under = 0.0;
    for (int turn = 0; turn < int(turns) && under < 1.0; turn++) {
        under += clamp(4.0 * (textureLod(picture, at, 3.0).a - depth), 0.0, 1.0 - under);
        at += (1.0 - under) * (uv - 0.5) / 512.0;
        depth -= 1.0 / turns;
    }
    color = vec4(textureLod(picture, at, 3.0).rgb * (0.5 + 0.5 * under), 1);
}
#endif
