#version 460
// Copies rows to the samples of a depth image.
#extension GL_GOOGLE_include_directive : require
#include "write_samples.glsl"

void main() {
    gl_FragDepth = depth_of(element().x);
}
