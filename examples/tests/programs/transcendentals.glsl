//
#ifdef VERTEX
layout(location = 0) out vec2 uv;
void main() {
    uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0;
    gl_Position = vec4(uv * 2.0 - 1.0, 0, 1);
}
#else
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
void main() {
    vec2 p = uv * 2.0 - 1.0;
    color.r = sin(p.x * 9.0) * cos(p.y * 7.0) * 0.4 + tanh(p.x) * 0.1 + 0.5;
    color.g = atan(p.y, p.x) / 7.0 + asin(p.x * 0.9) * 0.05 + 0.5;
    color.b = pow(uv.x, 2.2) * exp(-uv.y) + log(1.0 + uv.y) * 0.4;
    color.a = smoothstep(0.2, 1.1, length(p)) * abs(refract(normalize(vec3(p, 1)), vec3(0, 0, -1), 0.7).z) / (1.0 + uv.x);
}
#endif
