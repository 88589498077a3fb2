#version 460
// Copies the samples of a depth image to rows.
#extension GL_EXT_samplerless_texture_functions : require
#extension GL_GOOGLE_include_directive : require
#include "samples.glsl"

layout(binding = 0) uniform texture2DMS image;

uvec4 fetch(ivec2 at, int index) {
    float depth = texelFetch(image, at, index).x;
    return uvec4(samples.depth_scale == 0.0 ? floatBitsToUint(depth) : uint(roundEven(depth * samples.depth_scale)));
}

#include "read_samples.glsl"
