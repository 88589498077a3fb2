#version 460
// Copies rows to the samples of a colour image.
#extension GL_GOOGLE_include_directive : require
#include "write_samples.glsl"

layout(location = 0) out uvec4 color;

void main() {
    color = element();
}
