#version 460
// Averages the samples of each pixel.
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform texture2DMS image;
layout(push_constant) uniform Resolve { int count; };
layout(location = 0) flat in uint instance;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(0);
    for (int index = 0; index < count; index++) {
        color += texelFetch(image, ivec2(gl_FragCoord.xy), index) / float(count);
    }
}
