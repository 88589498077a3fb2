#version 460
// Takes the first sample of each pixel, as integers cannot be averaged.
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform utexture2DMS image;
layout(push_constant) uniform Resolve { int count; int first; };
layout(location = 0) flat in uint instance;
layout(location = 0) out uvec4 color;

void main() {
    color = texelFetch(image, ivec2(gl_FragCoord.xy), first);
}
