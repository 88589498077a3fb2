// --vertices 62 --topology strip --feedback
// A strip goes to four buffers, three of them with gaps, until the first is full.
#ifdef VERTEX
layout(location = 0, xfb_buffer = 0, xfb_stride = 16, xfb_offset = 8) out uint first;
layout(location = 1, xfb_buffer = 1, xfb_stride = 12, xfb_offset = 4) out uint second;
layout(location = 2, xfb_buffer = 2, xfb_stride = 4, xfb_offset = 0) out uint third;
layout(location = 3, xfb_buffer = 3, xfb_stride = 12, xfb_offset = 0) out uvec2 fourth;
void main() {
    first = noise[gl_VertexIndex];
    second = ~first;
    third = gl_VertexIndex;
    fourth = first + uvec2(1, 2);
    gl_Position = vec4(0, 0, 0, 1);
}
#else
layout(location = 0) out vec4 color;
void main() {
    color = vec4(0);
}
#endif
