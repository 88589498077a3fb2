#version 460
// Covers the samples that have one bit of their stencil value set in the rows.
#extension GL_GOOGLE_include_directive : require
#include "write_samples.glsl"

void main() {
    if ((element().x & samples.stencil_bit) == 0) gl_SampleMask[0] = 0;
}
