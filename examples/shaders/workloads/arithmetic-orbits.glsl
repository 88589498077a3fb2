// Steps a damped particle between two attractors, and stops it once it is near one.
void main() {
    vec4 random = unpackSnorm4x8(noise[THREAD]);
    vec2 place = random.xy, speed = 0.1 * random.zw;
    float closest = 4.0;
    for (int step = 0; step < int(turns); step++) {
        vec2 a = vec2(0.5, 0.1) - place, b = vec2(-0.4, -0.2) - place;
        speed = 0.9 * speed + 0.01 * (a * inversesqrt(dot(a, a) + 0.5) + b * exp(-dot(b, b)));
        place += speed;
        closest = min(closest, min(length(a), length(b)));
        if (closest < 0.001) break;
    }
    result[THREAD] = packUnorm4x8(vec4(smoothstep(0.0, 1.0, closest), clamp(closest, 0.0, 1.0), 0, 1));
}
