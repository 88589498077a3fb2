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
    int band = int(gl_FragCoord.y) / 8;
    vec2 dx = dFdx(uv), dy = dFdy(uv);
    switch (band) {
        case 0: color = texture(picture, uv); break;
        case 1: color = texture(picture, uv * 8.0); break;
        case 2: color = texture(picture, uv * 4.0, 2.0); break;
        case 3: color = textureGrad(picture, uv, dx * 16.0, dy * 16.0); break;
        case 4: color = textureProj(picture, vec3(uv, 2.0 + uv.x)); break;
        case 5: color = textureOffset(picture, uv, ivec2(7, -8)); break;
        case 6: color = textureGatherOffset(picture, uv, ivec2(gl_FragCoord.xy) % 9 - 4, 1); break;
        default: color = vec4(textureQueryLod(picture, uv * 16.0) / 4.0, texture(picture, texture(picture, uv).xy * 0.02).xy);
    }
}
#endif
