// Displaced triangles of 32x16 pixels, with levels that vary from edge to edge.
// Colours are linear, so the picture does not depend on how a patch is cut.
layout(binding = 0) readonly buffer Noise { uint noise[]; };

#ifdef VERTEX
layout(location = 0) out vec4 tint;

void main() {
    uint cell = gl_VertexIndex / 3, corner = gl_VertexIndex % 3, columns = uint(size) / 32;
    vec2 pixel = (vec2(cell % columns, cell / columns) + vec2(corner & 1, corner >> 1)) * vec2(32, 16);
    gl_Position = vec4(2.0 * pixel / size - 1.0, 0.5, 1);
    tint = 0.34 + unpackUnorm4x8(noise[gl_VertexIndex]) / 3.0;
}
#elif defined TESS_CONTROL
layout(vertices = 3) out;
layout(location = 0) in vec4 tint[];
layout(location = 0) out vec4 corner[];

void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    corner[gl_InvocationID] = tint[gl_InvocationID];
    gl_TessLevelOuter[gl_InvocationID] = turns * (tint[gl_InvocationID].x + 0.1);
    gl_TessLevelInner[0] = turns * tint[0].y;
}
#elif defined TESS_EVALUATION
layout(triangles, fractional_odd_spacing) in;
layout(location = 0) in vec4 corner[];
layout(location = 0) out vec4 shade;

void main() {
    vec3 weight = gl_TessCoord;
    gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * weight;
    gl_Position.z += 0.25 * sin(40.0 * gl_Position.x) * cos(30.0 * gl_Position.y);
    shade = mat3x4(corner[0], corner[1], corner[2]) * weight;
}
#else
layout(location = 0) in vec4 shade;
layout(location = 0) out vec4 color;

void main() {
    color = shade;
}
#endif
