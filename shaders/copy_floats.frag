#version 460
// Copies a plane of depth or stencil to a colour target, as numbers.
#extension GL_GOOGLE_include_directive : require
#include "samples.glsl"

layout(location = 0) flat in uint instance;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(depth_of(element_at(gl_FragCoord.xy, 0).x));
}
