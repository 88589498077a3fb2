#version 460
// Copies rows to the samples of a depth image.
#extension GL_GOOGLE_include_directive : require
#include "write_samples.glsl"

void main() {
    uint bits = element().x;
    gl_FragDepth = samples.depth_scale == 0.0 ? uintBitsToFloat(bits) : float(bits & 0xffffff) / samples.depth_scale;
}
