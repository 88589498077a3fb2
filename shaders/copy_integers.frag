#version 460
// Copies a plane of depth or stencil to a colour target, as bits.
#extension GL_GOOGLE_include_directive : require
#include "samples.glsl"

layout(location = 0) flat in uint instance;
layout(location = 0) out uvec4 color;

void main() {
    color = uvec4(element_at(gl_FragCoord.xy, 0).x);
}
