// A rippled torus of SEGMENTS x SEGMENTS / 2 quads, made by compute and then drawn.
struct Vertex {
    vec4 position;
    vec4 normal;
};
layout(push_constant) uniform Constants { float segments; };

#ifdef COMPUTE
layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer Vertices { Vertex vertices[]; };
layout(binding = 1) writeonly buffer Indices { uint indices[]; };

void main() {
    uvec2 size = uvec2(segments, segments / 2);
    uint own = gl_GlobalInvocationID.x;
    uvec2 at = uvec2(own % size.x, own / size.x);
    vec2 angle = radians(360) * at / size;
    vec3 outward = vec3(cos(angle.x), sin(angle.x), 0);
    vec3 normal = outward * cos(angle.y) + vec3(0, 0, sin(angle.y));
    vertices[own] = Vertex(vec4(outward + normal * (0.4 + 0.02 * sin(24 * angle.x)), 1), vec4(normal, 0));
    const uvec2 CORNERS[] = { { 0, 0 }, { 1, 0 }, { 0, 1 }, { 0, 1 }, { 1, 0 }, { 1, 1 } };
    for (uint corner = 0; corner < 6; corner++) {
        uvec2 other = (at + CORNERS[corner]) % size;
        indices[6 * own + corner] = other.y * size.x + other.x;
    }
}
#elif defined VERTEX
layout(binding = 0) readonly buffer Vertices { Vertex vertices[]; };
layout(location = 0) out vec3 normal;

void main() {
    const mat3 TILT = mat3(1, 0, 0, 0, 0.8, 0.6, 0, -0.6, 0.8);
    vec3 seen = TILT * vertices[gl_VertexIndex].position.xyz + vec3(0, 0, 4);
    gl_Position = vec4(2.5 * seen.xy, seen.z - 1, seen.z);
    normal = TILT * vertices[gl_VertexIndex].normal.xyz;
}
#else
layout(location = 0) in vec3 normal;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(0.5 + 0.5 * normal, 1);
}
#endif
