#version 460
// Copies the size of an indirect dispatch. One that the host cannot take is left out, and counted.
#extension GL_GOOGLE_include_directive : require
#include "memory.glsl"

layout(local_size_x = 1) in;

// `Request` in late/dispatches.rs.
layout(push_constant) uniform Request {
    uint64_t source;
    uint64_t command;
    uint64_t oversized;
    uint limits[3];
} request;

void main() {
    uvec3 groups = load_element(request.source, 12).xyz;
    bool is_empty = any(equal(groups, uvec3(0)));
    bool fits = all(lessThanEqual(groups, uvec3(request.limits[0], request.limits[1], request.limits[2])));
    if (!fits && !is_empty) Bytes4(request.oversized).value++;
    store_words(request.command, 12, uvec4(fits ? groups : uvec3(0), 0));
}
