// The solids as the camera sees them, lit by the sun, the sky and the puck's ring.

const vec3 EYE = vec3(0, 8.6, 13.5);

#ifdef VERTEX
layout(location = 0) out Point point;

void main() {
    point = this_vertex();
    vec3 view = looking(normalize(vec3(0, 1.3, 0) - EYE)) * (point.place - EYE);
    gl_Position = vec4(view.xy * vec2(9.0 / 16.0, -1) * 2.7, (view.z - 1.0) * 1.01, view.z);
}
#else
layout(binding = 1) uniform sampler2DShadow shadows;
layout(location = 0) in Point point;
layout(location = 0) out vec4 color;

float sunlight(vec3 normal) {
    vec3 at = seen_from_sun(point.place + normal * 0.07) * vec3(0.5, 0.5, 1) + vec3(0.5, 0.5, -0.0006);
    float sum = 0.0;
    for (int tap = 0; tap < 9; tap++) sum += texture(shadows, at + vec3(tap % 3 - 1, tap / 3 - 1, 0) / 2048.0);
    return sum / 9.0;
}

vec3 sky(vec3 direction) {
    vec3 dome = mix(vec3(0.06, 0.06, 0.17), vec3(0.02, 0.07, 0.22), sqrt(max(direction.y, 0.0)));
    return dome + EMBER * 0.3 * pow(max(dot(direction, SUN), 0.0), 5.0);
}

vec3 reflected(vec3 albedo, float gloss, vec3 normal, vec3 to_eye, vec3 to_light) {
    float highlight = pow(max(dot(normal, normalize(to_eye + to_light)), 0.0), gloss) * gloss * 0.012;
    return (albedo + highlight) * max(dot(normal, to_light), 0.0);
}

// 1 within `width` of the line where `offset` is zero, with soft edges.
float line(float offset, float width) {
    return 1.0 - smoothstep(width - fwidth(offset), width + fwidth(offset), abs(offset));
}

vec3 puck_glow() {
    float radius = length(point.local.xz), turn = atan(point.local.x, point.local.z) / (2.0 * PI);
    float dashes = line(abs(fract(turn * 12.0 + time * 0.3) - 0.5), 0.36);
    return GLOW * (9.0 * line(point.local.y + 0.7, 0.07) + 3.5 * line(radius - 1.85, 0.035) * dashes)
        + EMBER * (5.0 * line(radius - 0.8, 0.05) + 4.0 * line(radius, 0.22));
}

void main() {
    vec3 normal = normalize(point.normal), to_eye = normalize(EYE - point.place);
    vec3 albedo = is_puck() ? vec3(0.012) : mix(vec3(0.025, 0.04, 0.075), vec3(0.09, 0.115, 0.18), point.traits.y);
    float openness = is_puck() ? 1.0 : exp(point.local.y * 1.3);
    float fresnel = 0.06 + 0.94 * pow(1.0 - max(dot(normal, to_eye), 0.0), 4.0);

    vec3 light = (albedo * sky(normal) * 1.5 + sky(reflect(-to_eye, normal)) * fresnel * 2.0) * openness;
    light += vec3(3.6, 2.0, 1.1) * sunlight(normal) * reflected(albedo, 40.0, normal, to_eye, SUN);
    if (is_puck()) {
        light += puck_glow();
    } else {
        vec3 to_puck = puck_centre() - vec3(0, 0.9, 0) - point.place;
        light += GLOW * 85.0 / (2.0 + dot(to_puck, to_puck)) * openness
            * reflected(albedo, 24.0, normal, to_eye, normalize(to_puck));
        vec3 fire = mix(GLOW, EMBER, smoothstep(3.0, 5.0, length(point.place.xz)));
        light += fire * point.traits.x * 4.0 * smoothstep(0.0, 0.06, -point.local.y) * openness;
    }
    float haze = 1.0 - exp(-pow(distance(EYE, point.place) / 36.0, 4.0));
    color = vec4(mix(light, sky(normalize(point.place - EYE) * vec3(1, -0.2, 1)) * 0.7, haze), 1);
}
#endif
