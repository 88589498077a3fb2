// Trilinear taps along a spiral.
#ifdef FRAGMENT
void main() {
    vec4 sum = vec4(0);
    for (float tap = 0; tap < turns; tap++) {
        sum += texture(picture, uv * (1.0 + 0.25 * tap) + 0.01 * tap * vec2(cos(tap), sin(tap)));
    }
    color = sum / turns;
}
#endif
