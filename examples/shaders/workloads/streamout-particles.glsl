// Moves particles in fixed point and captures them, with the rasteriser off.
#ifdef VERTEX
layout(binding = 0) readonly buffer Noise { uvec4 noise[]; };
layout(location = 0, xfb_buffer = 0, xfb_stride = 16, xfb_offset = 0) out uvec4 place;
layout(location = 1, xfb_buffer = 1, xfb_stride = 16, xfb_offset = 0) out uvec4 speed;

void main() {
    uvec4 before = noise[gl_VertexIndex];
    speed = (before.yzwx >> 20) + scramble(gl_VertexIndex) % 16;
    place = before + speed;
    gl_Position = vec4(0, 0, 0, 1);
    gl_PointSize = 1.0;
}
#else
void main() {}
#endif
