// Columns and the puck are both a profile turned about an axis: a top, a bevel and a wall.

layout(binding = 0) readonly buffer Field { vec4 columns[]; };

const float PUCK_RADIUS = 2.5;

bool is_puck() { return sides > 6.0; }
vec3 puck_centre() { return vec3(0, 3.1 + 0.15 * sin(time * 1.5), 0); }

mat3 puck_tilt() {
    vec3 axis = normalize(vec3(0.22 * cos(time), 1, 0.2 + 0.1 * sin(time)));
    vec3 right = normalize(cross(axis, vec3(0, 0, 1)));
    return mat3(right, axis, cross(right, axis));
}

// X and Y are within -1 and 1, and Z within 0 and 1.
vec3 seen_from_sun(vec3 place) {
    return looking(-SUN) * (place - vec3(0, 0, -8)) / vec3(28, 18, 80) + vec3(0, 0, 0.5);
}

struct Point {
    vec3 place;
    vec3 normal;
    vec3 local;
    vec2 traits; // the column's burn, and a random number
};

#ifdef VERTEX
Point this_vertex() {
    const ivec2 CORNERS[6] = {{0, 0}, {1, 0}, {0, 1}, {1, 0}, {1, 1}, {0, 1}};
    const vec2 COLUMN[4] = {{0, 0}, {0.43, 0}, {0.475, -0.045}, {0.475, -4}};
    const vec2 PUCK[4] = {{0, 0}, {PUCK_RADIUS - 0.16, 0}, {PUCK_RADIUS, -0.16}, {PUCK_RADIUS, -1.25}};
    ivec2 corner = CORNERS[gl_VertexIndex % 6];
    int band = gl_VertexIndex / 6 % 3, side = gl_VertexIndex / 18;

    vec2 profile = is_puck() ? PUCK[band + corner.y] : COLUMN[band + corner.y];
    float angle = 2.0 * PI * float(side + corner.x) / sides;
    float facing = is_puck() ? angle : 2.0 * PI * (float(side) + 0.5) / sides;
    float slope = 0.25 * PI * float(is_puck() ? (band + corner.y) / 2 * 2 : band);
    vec3 local = vec3(sin(angle) * profile.x, profile.y, cos(angle) * profile.x);
    vec3 normal = vec3(sin(facing) * sin(slope), cos(slope), cos(facing) * sin(slope));

    if (is_puck()) return Point(puck_centre() + puck_tilt() * local, puck_tilt() * normal, local, vec2(0));
    vec4 column = columns[gl_InstanceIndex];
    return Point(column.xyz + local, normal, local, vec2(column.w, hash(uint(gl_InstanceIndex) + 31u)));
}
#endif
