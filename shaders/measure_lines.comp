#version 460
// Gives each stippled line the length of its strip so far. A strip goes on while each line starts where the one
// before it ends.
#extension GL_GOOGLE_include_directive : require
#include "memory.glsl"

layout(local_size_x = 128) in;

layout(buffer_reference, buffer_reference_align = 16) buffer Segment {
    vec2 from;
    vec2 to;
    // Zero where no line is drawn.
    float pixels;
    float start;
};
const uint SEGMENT_BYTES = 32;

// The two triangles of a quad have this many hidden edges between the drawn ones.
const uint MOST_HIDDEN = 2;

// `Segments` in draw/stipple.rs.
layout(push_constant) uniform Segments {
    uint64_t address;
    uint count;
    float period;
} segments;

Segment segment(uint index) {
    return Segment(segments.address + uint64_t(index) * SEGMENT_BYTES);
}

bool is_drawn(uint index) {
    return index < segments.count && segment(index).pixels > 0;
}

// The nearest line in one direction.
uint neighbour(uint index, int step) {
    for (uint hidden = 0; hidden < MOST_HIDDEN && !is_drawn(index + step); hidden++) index += step;
    return index + step;
}

bool are_joined(uint first, uint second) {
    return is_drawn(first) && is_drawn(second) && segment(first).to == segment(second).from;
}

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (are_joined(neighbour(index, -1), index)) return;
    float start = 0;
    for (uint next = neighbour(index, 1); are_joined(index, next); next = neighbour(index, 1)) {
        start = mod(start + segment(index).pixels, segments.period);
        segment(next).start = start;
        index = next;
    }
}
