#version 460
// Copies the samples of a colour or stencil image to rows.
#extension GL_EXT_samplerless_texture_functions : require
#extension GL_GOOGLE_include_directive : require
#include "samples.glsl"

layout(binding = 0) uniform utexture2DMS image;

uvec4 fetch(ivec2 at, int index) {
    return texelFetch(image, at, index);
}

#include "read_samples.glsl"
