// Spreads light along one axis.

#ifdef FRAGMENT
void main() {
    vec4 sum = vec4(0);
    for (float tap = -12.0; tap <= 12.0; tap += 0.5) {
        float weight = exp(-tap * tap / 6.0) + 0.35 * exp(-tap * tap / 50.0);
        sum += weight * vec4(texture(source, uv + tap * stride).rgb, 1);
    }
    color = sum / sum.a;
}
#endif
