// --vertices 70 --topology points --feedback
// Two invocations for each point write four streams. Buffers 0 and 1 have gaps, and buffer 3 overflows.
#ifdef VERTEX
layout(location = 0) out uint seed;
void main() {
    seed = noise[gl_VertexIndex];
}
#elif defined GEOMETRY
layout(points, invocations = 2) in;
layout(points, max_vertices = 4) out;
layout(location = 0) in uint seed[];
layout(location = 0, stream = 0, xfb_buffer = 0, xfb_stride = 16, xfb_offset = 8) out uint first;
layout(location = 1, stream = 1, xfb_buffer = 1, xfb_stride = 12, xfb_offset = 4) out uint second;
layout(location = 2, stream = 2, xfb_buffer = 2, xfb_stride = 4, xfb_offset = 0) out uint third;
layout(location = 3, stream = 3, xfb_buffer = 3, xfb_stride = 16, xfb_offset = 0) out uvec4 fourth;
void main() {
    uint own = seed[0] >> 8 * gl_InvocationID;
    if ((own & 3) == 0) {
        first = own;
        EmitStreamVertex(0);
    }
    if ((own & 12) == 0) {
        second = own + gl_PrimitiveIDIn;
        EmitStreamVertex(1);
    }
    if ((own & 16) == 0) {
        third = ~own;
        EmitStreamVertex(2);
    }
    fourth = own + uvec4(1, 2, 3, 4);
    EmitStreamVertex(3);
}
#else
layout(location = 0) out vec4 color;
void main() {
    color = vec4(0);
}
#endif
