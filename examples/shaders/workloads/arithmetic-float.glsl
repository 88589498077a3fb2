// Lights one surface point with a row of lamps.
void main() {
    vec4 random = unpackUnorm4x8(noise[THREAD]);
    vec3 place = random.xyz * 4.0, normal = normalize(random.zxy + 0.25), eye = normalize(vec3(2, 2, 9) - place);
    vec3 sum = vec3(0);
    for (float lamp = 0; lamp < turns; lamp++) {
        vec3 toward = vec3(sin(lamp), cos(lamp), 5.0 + lamp / turns) * 1.5 - place;
        float falloff = 1.0 / (1.0 + dot(toward, toward));
        vec3 light = normalize(toward), halfway = normalize(light + eye);
        float gloss = pow(max(dot(normal, halfway), 0.01), 4.0 + 12.0 * random.w);
        sum += falloff * (max(dot(normal, light), 0.0) * random.rgb + gloss);
    }
    result[THREAD] = packUnorm4x8(vec4(sqrt(sum * 16.0 / turns), 1));
}
