layout(push_constant) uniform Constants {
    float time;
    float sides; // of the solid being drawn
    vec2 stride; // between the taps of a blur
};

const int SIDE = 56;
const float PI = 3.14159265;
const vec3 SUN = normalize(vec3(-0.8, 0.42, -0.55));
const vec3 GLOW = vec3(0.05, 0.75, 1.0);
const vec3 EMBER = vec3(1.0, 0.3, 0.06);

float hash(uint n) {
    n = (n ^ n >> 16) * 0x7feb352du;
    n = (n ^ n >> 15) * 0x846ca68bu;
    return float(n >> 8) / 16777216.0;
}

// Rows are right, up and forward.
mat3 looking(vec3 forward) {
    vec3 right = normalize(cross(forward, vec3(0, 1, 0)));
    return transpose(mat3(right, cross(right, forward), forward));
}
